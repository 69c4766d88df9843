"""Tensors of 8-bit floats and of 4-bit integers, beside ml_dtypes."""

import pickle

import ml_dtypes
import numpy as np
import pytest

import mlir_fuse as mf

FLOAT8S = ["float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz"]
NIBBLES = ["int4", "uint4"]


def assert_same(tensor, array):
    assert (tensor.dtype.name, tensor.shape) == (array.dtype.name, array.shape)
    np.testing.assert_array_equal(np.float64(np.asarray(tensor)), np.float64(array))


def sample(name, shape):
    values = np.random.default_rng(0).integers(-8, 8, shape)
    return values.astype(getattr(ml_dtypes, name))


@pytest.mark.parametrize("name", ["float8_e4m3fn", *NIBBLES])
def test_views_updates_and_arithmetic(name):
    array = sample(name, (5, 7))
    x = mf.asarray(array)
    for key in [np.s_[1], np.s_[2:], np.s_[::-1, 1::2], np.s_[4, 6]]:
        assert_same(x[key], np.asarray(array[key]))
    assert_same(x.T * x.T + 1, array.T * array.T + array.dtype.type(1))
    assert_same(mf.sort(x), np.sort(np.float32(array)).astype(array.dtype))
    x[1, 2:5], array[1, 2:5] = 3, 3
    assert_same(pickle.loads(pickle.dumps(x)), array)
    assert x.tolist() == array.tolist()


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("name", FLOAT8S)
def test_a_scalar_rounds_as_a_tensor_does(name):
    dtype = mf.DType[name]
    numbers = np.float32([-0.0, -1e-9, 3e-3, 1.0625, 1.1875, 247, 464, 465, 6e4, 7e4])
    numbers = [*numbers.tolist(), -np.inf, np.nan]
    with np.errstate(all="ignore"):
        expected = np.float32(numbers).astype(getattr(ml_dtypes, name))
    assert_same(mf.stack([mf.full((), x, dtype=dtype) for x in numbers]), expected)
    assert_same(mf.astype(mf.asarray(numbers), dtype), expected)
    assert mf.finfo(dtype).max == ml_dtypes.finfo(expected.dtype).max


def test_4_bit_weights_stay_packed_and_dequantize_in_the_product():
    codes = sample("int4", (256, 512))
    before = mf.stats()
    weights = mf.asarray(codes)
    assert mf.stats()["bytes_in_use"] - before["bytes_in_use"] == codes.size // 2
    y = (mf.astype(weights, mf.float32) * 0.5) @ mf.ones(512)
    assert_same(y, np.float32(codes).sum(1) * np.float32(0.5))
    assert mf.stats()["launches"] - before["launches"] == 1


def test_4_bit_integers_are_shared_packed():
    x = mf.asarray(sample("int4", (3, 5)))
    assert_same(mf.from_dlpack(x) + 0, np.asarray(x))


@pytest.mark.devices("cpu")
def test_promotion():
    assert mf.result_type(mf.int4, mf.uint4) == mf.int8
    assert mf.result_type(mf.uint4, mf.int8) == mf.int8
    assert mf.result_type(mf.int4, mf.uint8) == mf.int16
    assert mf.result_type(mf.float8_e5m2, mf.bfloat16) == mf.bfloat16
    assert not mf.can_cast(mf.float8_e5m2, mf.float8_e4m3fn)
    assert (mf.iinfo(mf.int4).min, mf.iinfo(mf.uint4).max) == (-8, 15)
    with pytest.raises(mf.ArgumentError, match="no type holds both"):
        mf.result_type(mf.float8_e5m2, mf.float8_e4m3fn)
    with pytest.raises(mf.ArgumentError, match="8 does not fit i4"):
        mf.zeros(3, dtype=mf.int4) + 8


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("name", FLOAT8S)
def test_pytorch_shares_8_bit_floats(name):
    torch = pytest.importorskip("torch")
    theirs = torch.arange(-4.0, 4).to(getattr(torch, name))
    back = torch.from_dlpack(-mf.from_dlpack(theirs))
    assert back.dtype == theirs.dtype
    assert back.float().equal(-theirs.float())
