"""A half-precision value is rounded where eager mode rounds it, for all readers."""

import pytest
import torch
from calling import check, fuse
from torch.nn import functional
from torch.testing import assert_close

halves = pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])


@halves
def test_arithmetic_gives_eagers_bits(dtype):
    def function(x, y, scalar, whole):
        scaled, product = x / 48**0.5, x * y
        return [
            scaled - scaled.amax(1, keepdim=True),
            product.float() == product.amax(1, keepdim=True).float(),
            (product + y).cummax(0).values + product,
            [x + 0.1, 0.1 - x, x * 0.1, x // 0.1, torch.add(x, y, alpha=0.3)],
            [x + scalar, x * scalar, scalar * x, x / scalar, scalar / x],
            [x + whole, x * whole],
            torch.div(x, 0.1, rounding_mode="trunc"),
            functional.avg_pool2d(x[None], 3),
        ]

    inputs = *torch.randn(2, 32, 64).to(dtype), torch.tensor(0.3), torch.arange(64) * 67
    assert_close(fuse(function)(*inputs), function(*inputs), rtol=0, atol=0)


def test_casts_and_comparisons_see_rounded_values():
    def function(x, half):
        return x.half().float() + 1, half + 1 == half

    check(function, torch.tensor([2049.0, 7e4]), torch.tensor([2048.0]).half())


@pytest.mark.parametrize("fast_math", [False, True])
def test_a_softmax_by_hand_of_a_masked_row_is_finite(fast_math):
    def weights(scores, keep):
        masked = scores * 0.125 + (1 - keep) * -1e9
        powers = (masked - masked.amax(-1, keepdim=True)).exp()
        return powers / powers.sum(-1, keepdim=True)

    keep = torch.tensor([[1], [0], [1], [1]]).bfloat16()
    check(weights, torch.randn(4, 16).bfloat16(), keep, fast_math=fast_math)


@halves
def test_a_compensated_sum_keeps_small_updates(dtype):
    def step(weight, carry, update):
        carry.add_(update)
        before = weight.clone()
        weight.add_(carry)
        carry.add_(before - weight)

    def train(function):
        weight, carry = torch.ones(4, dtype=dtype), torch.zeros(4, dtype=dtype)
        for _ in range(100):
            function(weight, carry, torch.full_like(carry, torch.finfo(dtype).eps / 8))
        return weight, carry

    actual = train(fuse(step))
    assert_close(actual, train(step), rtol=0, atol=0)
    assert (actual[0] > 1).all()
