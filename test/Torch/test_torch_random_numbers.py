"""Random ops fuse, follow PyTorch's seed, and are drawn again for the gradients."""

import math

import pytest
import torch
from calling import counted, fuse
from torch.nn import functional
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

from mlir_fuse.torch import explain


def seeded(function, *inputs, seed=1):
    torch.manual_seed(seed)
    return function(*inputs)


@pytest.mark.parametrize("dynamic", [False, True])
def test_each_op_has_its_distribution_and_eagers_layout(dynamic):
    def function(x):
        """Each result comes with its mean and its variance."""
        uniform, normal = (0.5, 1 / 12), (0, 1)
        return [
            (torch.rand(x.shape), *uniform),
            (torch.rand_like(x, dtype=torch.float16), *uniform),
            (torch.empty_like(x).uniform_(), *uniform),
            (torch.randn(x.shape, dtype=torch.float64), *normal),
            (torch.randn_like(x), *normal),
            (torch.empty_like(x).normal_(), *normal),
            (torch.empty_like(x).uniform_(-1, x.size(0)), 2.5, 49 / 12),
            (torch.empty_like(x).half().normal_(3, 0.5), 3, 0.25),
            (torch.normal(-1.0, 2.0, x.shape), -1, 4),
            (torch.randint(-3, x.size(0), x.shape), 1, 80 / 12),
            (torch.randint(2, x.shape, dtype=torch.bool), 0.5, 0.25),
            (torch.randint_like(x, 10), 4.5, 99 / 12),
            (torch.bernoulli(x), 0.25, 3 / 16),
            (torch.bernoulli(x, 0.1), 0.1, 0.09),
            (x.int().bernoulli_(x[0] * 2), 0.5, 0.25),
            (functional.dropout(x * 4, 0.2), 1, 0.25),
            (functional.dropout(x, 1.0), 0, 0),
        ]

    x = torch.full((6, 5, 31, 23), 0.25).to(memory_format=torch.channels_last)
    results = fuse(function, dynamic=dynamic, strict=True)(x)
    for (values, mean, variance), (like, *_) in zip(results, function(x), strict=True):
        assert (values.dtype, values.stride()) == (like.dtype, like.stride())
        error = 4 * math.sqrt(variance / x.numel())
        assert values.double().mean().item() == pytest.approx(mean, abs=error)
        assert values.double().var().item() == pytest.approx(variance, rel=0.08)


def test_numbers_follow_the_seed_and_differ_between_ops_and_calls():
    compiled = fuse(lambda x: torch.stack([torch.rand_like(x), torch.rand_like(x)]))
    x = torch.empty(50, dtype=torch.float64)
    first, second, other = seeded(compiled, x), compiled(x), seeded(compiled, x, seed=2)
    assert seeded(compiled, x).equal(first)
    assert torch.cat([first, second, other]).unique().numel() == 300


def test_rounding_does_not_reach_the_upper_bound():
    x = torch.empty(2000, dtype=torch.bfloat16)
    values = fuse(lambda x: x.uniform_(254, 256), strict=True)(x)
    assert values.unique().tolist() == [254, 255]


def test_a_normal_with_a_tensor_of_means_keeps_them():
    means = torch.arange(4.0) * 100
    assert_close(fuse(lambda m: torch.normal(m, 1.0))(means), means, rtol=0, atol=6)


def test_dropout_before_a_norm_is_one_launch():
    compiled = fuse(
        lambda x, r: functional.layer_norm(functional.dropout(x, 0.1) + r, [512])
    )
    x, r = torch.randn(2, 64, 512).bfloat16()
    assert counted("launches", lambda: compiled(x, r)) == 1
    assert not explain().fallbacks


def drop_twice(x):
    return functional.dropout(functional.dropout(x, 0.5) * 3, 0.25)


@pytest.mark.parametrize(
    "make",
    [
        lambda: fuse(drop_twice),
        lambda: fuse(drop_twice, dynamic=True),
        lambda: fuse(lambda x: checkpoint(drop_twice, x, use_reentrant=False)),
        lambda: lambda x: checkpoint(fuse(drop_twice), x, use_reentrant=False),
        lambda: lambda x: checkpoint(fuse(drop_twice), x, use_reentrant=True),
    ],
    ids=["plain", "dynamic", "checkpoint inside", "outside", "reentrant"],
)
def test_the_gradient_has_the_masks_of_the_forward_pass(make):
    x, saved = torch.ones(33, 20).t().requires_grad_(), []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda tensor: saved.append(tensor) or tensor, lambda tensor: tensor
    ):
        y = make()(x)
    y.sum().backward()
    assert y.unique().tolist() == [0, 8]
    assert x.grad.equal(y)
    others = [t for t in saved if t.data_ptr() != x.data_ptr()]
    assert sum(tensor.numel() for tensor in others) <= 1
    assert not explain().fallbacks


def test_a_gradient_may_draw_numbers_of_its_own():
    class Noisy(torch.autograd.Function):
        forward = staticmethod(lambda _, x: x * 2)
        backward = staticmethod(lambda _, grad: grad + torch.rand_like(grad))

    x = torch.ones(9, requires_grad=True)
    loss = fuse(lambda x: Noisy.apply(x), strict=True)(x).sum()
    gradients = [torch.autograd.grad(loss, x, retain_graph=True)[0] for _ in range(2)]
    assert torch.cat(gradients).unique().numel() == 18


def test_layers_share_a_program():
    def function(x, w):
        for _ in range(4):
            x = functional.dropout(x @ w, 0.3)
        return x

    x = torch.randn(13, 13)
    assert counted("compilations", lambda: fuse(function)(x, x)) <= 1


def test_a_call_that_runs_in_aten_draws_the_same_numbers():
    def function(x, p, n):
        return x + n, torch.randn_like(p), torch.bernoulli(p), torch.randint(n, [3])

    compiled = fuse(function, dynamic=True)
    x, p = torch.ones(2).char(), torch.rand(7, 5).t()
    fused, results = seeded(compiled, x, p, 5), []
    assert counted("fallback_ops", lambda: results.extend(seeded(compiled, x, p, 300)))
    assert_close(results[1:3], fused[1:3], rtol=0, atol=0, check_stride=True)
    with pytest.raises(RuntimeError, match="'from' to be less than 'to'"):
        compiled(x, p, -4)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: torch.bernoulli(x * 2),
        lambda x: torch.bernoulli(x, 1.5),
        lambda x: x.clone().uniform_(2, 1),
        lambda x: x.clone().normal_(0, -1),
        lambda x: torch.randint_like(x, 300, dtype=torch.uint8),
    ],
)
def test_a_bad_parameter_raises(function):
    for call in [function, fuse(function)]:
        with pytest.raises(RuntimeError):
            call(torch.ones(3))


def test_one_option_keeps_eagers_numbers():
    def function(x):
        return functional.dropout(x + torch.rand_like(x), 0.5) * torch.randn(8)

    x = torch.ones(8, requires_grad=True)
    assert_close(seeded(fuse(function, fallback_random=True), x), seeded(function, x))
