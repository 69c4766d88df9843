"""Memory that is shared with NumPy, PyTorch and JAX."""

import weakref

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import mlir_fuse as mf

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


@pytest.mark.parametrize("dtype", mf.DType)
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
