"""Masks that follow from sizes alone reach attention in their cheapest form."""

import math

import pytest
import torch
from calling import check, fuse
from torch.nn.functional import scaled_dot_product_attention as sdpa
from torch.testing import assert_close

from mlir_fuse.torch import explain

TOKENS = 24


def looked_up(rule, queries=TOKENS, length=TOKENS):
    """As models write it: with the sequence that each packed token belongs to."""
    rows, columns = (torch.arange(n) for n in (queries, TOKENS))
    positions = columns % length
    sequence = (positions.diff(prepend=positions[:1] - 1) != 1).cumsum(0)
    is_own = sequence[rows[:, None]] == sequence[columns]
    return (is_own & rule(rows[:, None], columns)).expand(2, 1, -1, -1)


# Each with whether a flag can stand for it.
RULES = {
    "causal": (lambda i, j: i >= j, True),
    "everything": (lambda i, j: i >= 0, True),
    "window": (lambda i, j: (i >= j) & (i - j < 5), False),
    "one ahead": (lambda i, j: i + 1 >= j, False),
    "anticausal": (lambda i, j: i <= j, False),
    "one hole": (lambda i, j: (i >= j) & ((i != 9) | (j != 4)), False),
    "stripes": (lambda i, j: (i - j) % 2 == 0, False),
}


def heads(queries=TOKENS, **options):
    return [torch.randn(2, 3, n, 8, **options) for n in (queries, TOKENS, TOKENS)]


@pytest.mark.parametrize("name", RULES)
def test_a_flag_stands_for_the_mask_in_both_halves(name):
    rule, has_flag = RULES[name]
    attend, inputs = lambda *x: sdpa(*x, looked_up(rule)), heads(requires_grad=True)
    explain(reset=True)
    results = [function(*inputs) for function in (fuse(attend), attend)]
    grad = torch.randn_like(results[0])
    assert_close(*[(x, *torch.autograd.grad(x, inputs, grad)) for x in results])
    assert bool(explain().kernels) != has_flag


@pytest.mark.parametrize("queries", [1, 7])
def test_a_causal_mask_of_fewer_queries_is_kept(queries):
    def mask():
        return looked_up(lambda i, j: i + TOKENS - queries >= j, queries)

    check(lambda *x: sdpa(*x, mask()), *heads(queries))


@pytest.mark.parametrize("bias", [-2.0, -65504.0])
def test_a_bias_is_kept_unless_it_hides(bias):
    def attend(*inputs):
        return sdpa(*inputs, torch.where(looked_up(torch.ge), 0.0, bias))

    explain(reset=True)
    check(attend, *heads())
    assert bool(explain().kernels) == (bias == -2)


def test_a_mask_that_an_argument_has_a_part_in_is_kept():
    def attend(length, *x):
        return sdpa(*x, looked_up(lambda i, j: j < length))

    compiled, inputs = fuse(attend), heads()
    for length in torch.tensor([TOKENS, 5]):
        assert_close(compiled(length, *inputs), attend(length, *inputs))


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize("length", [TOKENS, 10])
def test_only_packed_sequences_need_lookups(name, length):
    def mask():
        return looked_up(RULES[name][0], length=length)

    explain(reset=True)
    check(
        lambda x: x.masked_fill(~mask(), -math.inf).softmax(-1),
        torch.randn(2, 3, TOKENS, TOKENS),
    )
    assert ("aten.index.Tensor" in explain().fused) == (length < TOKENS)


@pytest.mark.parametrize(
    ("rule", "selects"),
    [
        (RULES["causal"][0], True),
        (RULES["window"][0], True),
        (RULES["stripes"][0], False),
        (lambda i, j: i > j, False),
        (lambda i, j: i < j, False),
    ],
)
def test_a_bias_before_a_softmax_becomes_a_select(rule, selects):
    def weigh(scores):
        bias = torch.where(looked_up(rule), 0.0, torch.finfo(scores.dtype).min)
        return (scores + bias).softmax(-1)

    scores = torch.randn(2, 3, TOKENS, TOKENS, requires_grad=True)
    explain(reset=True)
    results = [function(scores) for function in (fuse(weigh), weigh)]
    grad = torch.randn_like(scores)
    assert_close(*[(x, *torch.autograd.grad(x, scores, grad)) for x in results])
    assert ("aten.add.Tensor" not in explain().fused) == selects


@pytest.mark.parametrize("dtype", [torch.bool, torch.int64])
def test_ones_that_are_added_to_scores_hide_nothing(dtype):
    check(
        lambda x: (x + looked_up(torch.ge).to(dtype)).softmax(-1),
        torch.randn(2, 3, TOKENS, TOKENS),
    )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_strided_mask_stores_no_scores():
    mask = torch.randn(TOKENS, TOKENS, 3, device="cuda").bfloat16().permute(2, 0, 1)
    inputs = heads(device="cuda", dtype=torch.bfloat16)
    explain(reset=True)
    result = fuse(lambda *x: sdpa(*x))(*inputs, mask)
    assert "aten.bmm.default" not in {op for op, _ in explain().fallbacks}
    assert_close(result, sdpa(*inputs, mask), atol=2e-2, rtol=2e-2)
