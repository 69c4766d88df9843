"""Memory that is shared with NumPy, PyTorch and JAX."""

import ctypes
import weakref

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import mlir_fuse as mf
from checking import machines

pytestmark = pytest.mark.devices("real")


@pytest.fixture
def home(device):
    """What PyTorch calls the device."""
    return "cpu" if device.kind == "cpu" else "cuda"


def test_numpy_shares_both_ways():
    array = np.arange(12.0).reshape(3, 4)[::-1, 1::2]
    tensor = mf.from_dlpack(array)
    assert np.shares_memory(np.from_dlpack(tensor, copy=False), array)
    array[0, 0] = 100
    assert_array_equal(tensor + 1, array + 1)


def test_asarray_copies_both_ways():
    array = np.zeros(3)
    tensor = mf.asarray(array)
    array[0] = 1
    np.asarray(tensor)[1] = 1
    assert tensor.tolist() == [0, 0, 0]


def test_borrowed_memory_is_never_written_and_is_given_back():
    array = np.ones(64, np.float32)
    x = mf.from_dlpack(array)
    x += 1
    assert x.tolist() == [2] * 64
    assert array.tolist() == [1] * 64
    owner = weakref.ref(array)
    x = mf.from_dlpack(array) * 3
    del array
    assert owner() is not None
    assert x.tolist() == [3] * 64
    assert owner() is None


# PyTorch has no ops on 4-bit integers.
@pytest.mark.parametrize("dtype", [dtype for dtype in mf.DType if dtype.bits >= 8])
def test_torch_shares_every_type_both_ways(home, dtype, counts):
    source = torch.arange(6).reshape(2, 3).to(getattr(torch, dtype.name)).to(home).T
    tensor = mf.from_dlpack(source)
    back = torch.from_dlpack(tensor)
    assert (tensor.dtype, back.dtype) == (dtype, source.dtype)
    assert (back.data_ptr(), back.stride()) == (source.data_ptr(), source.stride())
    assert (counts.launches, counts.allocations) == (0, 0)


def test_exported_memory_outlives_its_tensor_and_is_not_reused(counts):
    x = mf.arange(8) * 2
    exported = torch.from_dlpack(x)
    x += 1
    assert x.tolist() == list(range(1, 16, 2))
    del x
    assert exported.tolist() == list(range(0, 16, 2))
    del exported
    assert counts.bytes_in_use == 0


def test_ops_from_before_an_export_do_not_see_later_writes():
    x = mf.asarray([1, 2])
    y = x + 1
    torch.from_dlpack(x).zero_()
    assert (x.tolist(), y.tolist()) == ([0, 0], [2, 3])


def test_a_reversed_or_empty_tensor_reaches_torch():
    x = mf.asarray([1, 2, 3])
    assert torch.from_dlpack(x[::-1]).tolist() == [3, 2, 1]
    assert torch.from_dlpack(x[:0] + 1).shape == (0,)


def test_work_is_ordered_with_another_stream(home):
    stream = torch.cuda.Stream() if home == "cuda" else None
    # On a GPU each side is far ahead of its kernels, so a missing wait shows.
    count = 1 << 26 if stream else 64
    with torch.cuda.stream(stream):
        theirs = torch.zeros(count, device=home)
        for _ in range(10):
            for _ in range(10):
                theirs += 1
            ours = mf.from_dlpack(theirs)
            del theirs
            for _ in range(10):
                ours = ours + 1
                mf.flush()
            theirs = torch.from_dlpack(ours) + 0
        assert theirs.min() == theirs.max() == 200


def test_jax_shares_both_ways(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp = pytest.importorskip("jax.numpy")
    tensor = mf.arange(1024.0) * 2
    array = jnp.from_dlpack(tensor)
    assert array.unsafe_buffer_pointer() == torch.from_dlpack(tensor).data_ptr()
    result = array + 1
    back = mf.from_dlpack(result)
    assert torch.from_dlpack(back).data_ptr() == result.unsafe_buffer_pointer()
    assert_array_equal(back - 1, np.arange(1024) * 2)


def get_flags(capsule):
    """Those of a DLManagedTensorVersioned, which follow three words."""
    find = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    return ctypes.c_uint64.from_address(find(capsule, b"dltensor_versioned") + 24).value


def test_a_capsule_says_if_it_is_read_only_or_a_copy():
    read_only, is_copied = 1, 2
    frozen = np.frombuffer(bytes(16), np.float32)
    own, lent = mf.from_dlpack(np.zeros(4)), mf.from_dlpack(frozen)
    cases = [
        (own, None, 0),
        (own, True, is_copied),
        (own[::-1], None, is_copied),
        (mf.broadcast_to(own, (2, 4)), None, read_only),
        (lent, None, read_only),
        (lent[1:], False, read_only),
        (lent, True, is_copied),
        (+lent, None, 0),
    ]
    flags = [get_flags(x.__dlpack__(max_version=(1, 0), copy=c)) for x, c, _ in cases]
    assert flags == [expected for _, _, expected in cases]
    assert not np.asarray(lent, copy=False).flags.writeable


def test_read_only_memory_is_copied_for_a_consumer_with_no_flags():
    frozen = np.frombuffer(bytes(16), np.float32)
    torch.from_dlpack(mf.from_dlpack(frozen).__dlpack__()).fill_(1)
    assert not frozen.any()
    with pytest.raises(BufferError, match="cannot say that memory is read-only"):
        mf.from_dlpack(frozen).__dlpack__(copy=False)


def test_a_result_that_equals_an_import_is_a_copy():
    buffer = np.arange(4, dtype=np.float32)
    x = mf.from_dlpack(buffer)
    source = "func.func @main(%x: T) -> T { return %x : T }".replace(
        "T", "tensor<4xf32>"
    )
    results = [mf.compile(source, device="cpu")(x), mf.elementwise(lambda x: x)(x)]
    mf.sync()
    buffer[:] = -1
    assert_array_equal(results, [[0, 1, 2, 3]] * 2)


@pytest.mark.devices("simulated")
def test_a_consumer_may_destroy_its_stream_before_it_lets_go(request, counts):
    hip = ctypes.CDLL(machines.simulator(request.config.option.prefix))
    stream, non_blocking = ctypes.c_void_p(), 1
    x = mf.asarray([1, 2]) + 1
    assert hip.hipStreamCreateWithFlags(ctypes.byref(stream), non_blocking) == 0
    capsule = x.__dlpack__(stream=stream.value)
    assert hip.hipStreamDestroy(stream) == 0
    calls = hip.fuseSimCallCount()
    del x, capsule
    # The consumer's kernels might still run, so the memory stays until a wait.
    assert (hip.fuseSimCallCount(), counts.bytes_in_use > 0) == (calls, True)
    mf.sync()
    assert counts.bytes_in_use == 0
