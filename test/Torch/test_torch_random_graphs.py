"""Random mixes of fused ops, views, writes and ATen nodes, beside eager mode."""

import os
import random

import pytest
import torch
from random_calls import Case
from torch.nn import functional

from mlir_fuse.torch import _machines

SIDE = 6
# Each makes a square matrix of two others.
STEPS = [
    lambda x, y: x * y,
    lambda x, y: (x + y).tanh(),
    lambda x, y: x.double().sin().float(),
    lambda x, y: x.clone(),
    lambda x, y: x.t(),
    lambda x, y: x[1].expand_as(y) - y[:, :1],
    lambda x, y: x.flip(0).reshape(-1).roll(1).view_as(y),
    lambda x, y: x.softmax(0),
    lambda x, y: x - y.mean(),
    lambda x, y: x * y.max(1, keepdim=True).values,
    lambda x, y: functional.layer_norm(x + torch.eye(x.size(0)) * 3, x.shape[1:], y[0]),
    lambda x, y: torch.cat([x.split([2, x.size(0) - 2])[1], y[:2]]),
    lambda x, y: torch.stack(x.unbind(1)[:2] + y.unbind(0)[2:]),
    lambda x, y: x @ y / SIDE,
    lambda x, y: x.t().cumsum(0) / SIDE,
    lambda x, y: x.diagonal() + y,
    lambda x, y: functional.conv2d(x[None], y[None, None, :3, :3] / 3, padding=1)[0],
    lambda x, y: functional.conv_transpose1d(x, y[:, None, :2], None, 2, groups=SIDE)[
        :, 3 : 3 + SIDE
    ],
    lambda x, y: functional.avg_pool2d(x[None], 3, 1, 1, count_include_pad=False)[0],
]
WRITES = [
    lambda x, y: x.add_(y.clone()),
    lambda x, y: x.copy_(y.clone()),
    lambda x, y: (x[1:].mul_(y[:-1].cos()), x)[1],
    lambda x, y: x.index_put_((torch.tensor([0, 3]),), y[:2].clone()),
]


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUSE_TEST_GRAPHS", 9))))
def test_a_random_graph_matches_eager(monkeypatch, seed):
    # Every other graph has its products and stencils fused, as on a GPU.
    if seed % 2:
        monkeypatch.setattr(_machines, "describe", lambda _: _machines.HOPPER)
    choose, trains = random.Random(seed), seed % 3 == 0
    steps = [
        (
            choose.choice(STEPS if trains else STEPS + WRITES * 2),
            choose.randrange(max(count - 6, 0), count),
            choose.randrange(count),
        )
        for count in range(3, 17)
    ]
    kept = [*choose.sample(range(16), 3), 16]

    def function(*inputs):
        values = list(inputs)
        for step, x, y in steps:
            values.append(step(values[x], values[y]))
        return [values[index] for index in kept]

    def run(call):
        torch.manual_seed(seed)
        x, y, z = (torch.randn(SIDE, n, requires_grad=trains) for n in [SIDE, SIDE, 9])
        results = call(x, y.t(), z[:, 1 : SIDE + 1])
        if trains:
            sum(result.sin().sum() for result in results).backward()
        return results, [(t, 0 * t if t.grad is None else t.grad) for t in (x, y, z)]

    compiled = torch.compile(
        function, backend="fuse", fullgraph=True, dynamic=seed % 4 == 1
    )
    torch.testing.assert_close(run(compiled), run(function), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_a_random_graph_is_right_when_called_again(seed):
    assert Case(seed).judge() == ("right", None)
