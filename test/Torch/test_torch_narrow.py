"""Quantizing to 8-bit floats, and reading weights that are packed in bytes."""

import pytest
import torch
from calling import check, counted, fuse

FLOAT8S = [
    torch.float8_e4m3fn,
    torch.float8_e5m2,
    torch.float8_e4m3fnuz,
    torch.float8_e5m2fnuz,
]


def assert_same(actual, expected):
    assert (actual.dtype, actual.stride()) == (expected.dtype, expected.stride())
    torch.testing.assert_close(
        actual.double(), expected.double(), rtol=0, atol=0, equal_nan=True
    )


@pytest.mark.parametrize("dtype", FLOAT8S)
def test_casts_give_eagers_numbers_for_all_inputs(dtype):
    def function(halves, codes):
        wide = halves.view(torch.bfloat16).double() * (1 + 2**-40)
        narrowed = halves.to(dtype), wide.to(dtype), wide.half()
        return *narrowed, codes.bfloat16(), codes.to(FLOAT8S[1])

    halves = torch.arange(-(2**15), 2**15).short().view(torch.float16)
    codes = torch.arange(256).byte().view(dtype)
    results = fuse(function)(halves, codes)
    for actual, expected in zip(results, function(halves, codes), strict=True):
        assert_same(actual, expected)


def test_a_norm_and_its_quantization_are_one_launch():
    def function(x):
        y = x.float() * x.float().square().mean(-1, keepdim=True).rsqrt()
        scale = y.abs().amax(-1, keepdim=True) / 448
        return (y / scale).clamp(-448, 448).to(torch.float8_e4m3fn), scale

    x, results = torch.randn(16, 256).bfloat16(), []
    compiled = fuse(function, strict=True)
    assert counted("launches", lambda: results.extend(compiled(x))) == 1
    (codes, scale), (eager_codes, eager_scale) = results, function(x)
    torch.testing.assert_close(scale, eager_scale)
    # A sum's last bit may move a number across a tie.
    assert (codes.view(torch.int8) - eager_codes.view(torch.int8)).abs().max() <= 1


def test_views_joins_and_writes_of_an_8_bit_cache():
    def function(cache, x):
        cache[1:3] = x.to(cache.dtype)
        return torch.cat([cache.t(), torch.zeros_like(cache).t()]), cache.float() * 2

    cache, x = torch.randn(5, 6).to(torch.float8_e4m3fn), torch.randn(2, 6)
    own = cache.clone()
    actual = *fuse(function, strict=True)(own, x), own
    for pair in zip(actual, [*function(cache, x), cache], strict=True):
        assert_same(*pair)


def test_an_op_that_eager_mode_lacks_for_8_bit_floats_raises():
    x = torch.ones(3).to(torch.float8_e5m2)
    for call in [torch.sin, fuse(torch.sin)]:
        with pytest.raises(NotImplementedError):
            call(x)


def test_unpacking_nibbles_fuses_into_the_sum():
    def function(x, packed, scales):
        codes = torch.stack([packed & 15, packed >> 4], -1).flatten(1).float() - 8
        return ((codes.view(8, 4, 32) * scales).flatten(1) * x).sum(1)

    inputs = torch.randn(128), torch.randint(256, [8, 64]).byte(), torch.rand(8, 4, 1)
    inputs = [x if x.dtype == torch.uint8 else (x * 8).round() for x in inputs]
    assert counted("launches", lambda: check(function, *inputs, strict=True)) == 1
