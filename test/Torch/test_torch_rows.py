"""Scans, sorts and scatters are translated, and give what eager mode does."""

import pytest
import torch
from calling import check, counted, fuse
from torch.nn import functional

CALLS = {
    "scans": lambda x, ids: [x.exp().cumsum(1), x.cumprod(0), x.logcumsumexp(-1)],
    "extremes": lambda x, ids: [*x.round().cummax(1), *ids.cummin(0)],
    "sorts": lambda x, ids: [*x.round().sort(stable=True, descending=True)],
    "top-k": lambda x, ids: [*x.softmax(1).topk(3), *x.topk(14, 0, largest=False)],
    "elements": lambda x, ids: [
        x.scatter_add(1, ids, x * 2),
        x.scatter(1, ids[:, :1], 1.5),
        x.scatter_reduce(1, ids, -x, "amax", include_self=False),
    ],
    "slices": lambda x, ids: [
        x.index_add(0, ids[:, 0], x, alpha=2),
        x.index_put((ids[:, 1] - 9,), x[0], accumulate=True),
        x.index_copy(1, ids[0].argsort(stable=True)[:5], x[:, :5] * 2),
        x.index_put((ids[:, 0].argsort(stable=True) - 20, -ids[:, 1]), x[:, 0]),
    ],
}


@pytest.mark.parametrize("name", CALLS)
def test_nothing_is_left_to_aten(name):
    torch.manual_seed(0)
    inputs = torch.randn(20, 18), torch.randint(18, (20, 18))
    assert counted("fallback_ops", lambda: check(CALLS[name], *inputs)) == 0


def test_an_embeddings_gradient():
    def gradient(function):
        return torch.autograd.grad(function(table, ids).square().sum(), table)

    def lookup(table, ids):
        return functional.embedding(ids, table, padding_idx=2)

    table, ids = torch.randn(7, 4, requires_grad=True), torch.randint(7, (5, 6))
    compiled = fuse(lookup, strict=True)
    torch.testing.assert_close(gradient(compiled), gradient(lookup))


def test_a_long_sort_is_left_to_aten():
    x = torch.randn(5000)
    assert counted("fallback_ops", lambda: check(lambda x: x.sort().values, x)) == 1
