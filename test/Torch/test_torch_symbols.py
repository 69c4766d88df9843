"""What is right for a size or an integer stays right when that changes."""

import pytest
import torch
from calling import counted, fuse
from torch.testing import assert_close

from mlir_fuse.torch import FallbackError, explain


def test_numbers_from_sizes_keep_their_type():
    def function(x):
        n = x.size(0)
        return [
            x + torch.arange(0, 1, 1 / n),
            x + float(n % 2 == 0),
            x.long() + int(n > 4) * 3,
            x.long() * (n / 2 * 2),
            torch.full_like(x, -torch.inf) ** (2 / n),
        ]

    compiled = fuse(function, dynamic=True)
    for n in [8, 4, 7, 16]:
        x = torch.randn(n)
        assert_close(compiled(x), function(x), equal_nan=True)
    assert not explain().fallbacks


def put(x, i):
    return x.select_scatter(x[0] * 2, 0, i)


def test_a_position_may_change_its_sign_or_need_clamping():
    def function(x, i, j):
        rest = torch.ops.aten.slice_backward(x[:2], x.shape, 0, j, j + 2, 1)
        return put(x, i), rest, x.slice_scatter(x[:2], 0, i * 9 - 99, 2)

    compiled, x = fuse(function, dynamic=True, strict=True), torch.randn(6, 3)
    for i, j in [(2, 3), (3, 4), (-1, -3), (-6, -6), (0, 1)]:
        assert_close(compiled(x, i, j), function(x, i, j))
    assert explain().graphs == 1


def test_a_call_that_a_translation_does_not_cover_runs_in_aten():
    compiled, x = fuse(lambda x, n: (x + n).t(), dynamic=True), torch.ones(2, 3).char()
    for n, fallbacks in [(5, 0), (300, 1), (-128, 0), (-129, 1)]:
        results = []
        call = lambda: results.append(compiled(x, n))  # noqa: B023, E731
        assert counted("fallback_ops", call) == fallbacks
        assert_close(results, [(x + n).t()], check_stride=True)
    assert explain().graphs == 1


def test_the_first_call_may_be_a_bad_one():
    def gradient(x, i):
        return torch.ops.aten.select_backward(x[0], x.shape, 0, i) + x

    compiled, x = fuse(gradient, dynamic=True), torch.randn(6, 3)
    with pytest.raises((IndexError, RuntimeError), match="out of range"):
        compiled(x, 9)
    assert_close(compiled(x, -2), gradient(x, -2))


def test_strict_mode_raises_for_such_a_call():
    compiled, x = fuse(put, dynamic=True, strict=True), torch.randn(6, 3)
    compiled(x, 2)
    with pytest.raises(FallbackError, match="an index is out of range"):
        compiled(x, 6)


@pytest.mark.parametrize(
    ("function", "dtype", "good", "bad"),
    [
        (put, torch.float32, 2, -7),
        (lambda x, n: x.slice_scatter(x[:2], 0, n), torch.float32, 4, 3),
        (lambda x, n: torch.constant_pad_nd(x, [n, -n]), torch.float32, 2, 4),
        (lambda x, n: x.masked_fill(x > 0, n), torch.float16, 2, 70000),
        (lambda x, n: torch.full_like(x, n), torch.int8, 2, 300),
        (lambda x, n: x**n, torch.int64, 2, -2),
        (lambda x, n: x % n, torch.int64, 2, 0),
        (torch.celu, torch.float32, 2, 0),
    ],
    ids=["index", "shape", "crop", "half", "byte", "exponent", "divisor", "alpha"],
)
def test_a_later_integer_raises_eagers_error(function, dtype, good, bad):
    compiled, x = fuse(function, dynamic=True), (torch.randn(6, 3) * 9).to(dtype)
    assert_close(compiled(x, good), function(x, good))
    with pytest.raises((IndexError, RuntimeError)) as expected:
        function(x, bad)
    with pytest.raises(expected.type) as actual:
        compiled(x, bad)
    assert str(expected.value).splitlines()[0] in str(actual.value)
