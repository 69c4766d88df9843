"""Moving ATen's convolutions to channels-last changes no result."""

import copy
import os
import random

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional
from torch.testing import assert_close

from mlir_fuse.torch import _channels_last, _donate, _machines
from mlir_fuse.torch._sizes import Examples

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


@pytest.fixture(params=DEVICES)
def device(request, monkeypatch):
    monkeypatch.setattr(_channels_last, "_DEVICE_TYPES", DEVICES)
    monkeypatch.setattr(_donate, "_MIN_BYTES", 0)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield request.param


def convolve(x, w, b):
    return functional.conv2d(x, w, b, padding=1)


# Each keeps the shape of `x`. Most would notice strides other than the traced ones.
LAYERS = [
    *[lambda x, y, w, b: convolve(x, w, b)] * 4,
    lambda x, y, w, b: convolve(x.relu(), w, None) + x.relu().flatten(1).view_as(x),
    lambda x, y, w, b: functional.conv2d(x, w[:, :1], b, padding=1, groups=4),
    lambda x, y, w, b: functional.conv2d(x, w[:, :, :1, :1].contiguous()) + y,
    lambda x, y, w, b: functional.conv_transpose2d(x, w, b, padding=1),
    lambda x, y, w, b: y * functional.conv2d(x, w[:1], padding=1).sigmoid(),
    lambda x, y, w, b: x * convolve(y.mean((2, 3), keepdim=True), w, b),
    lambda x, y, w, b: x + functional.conv2d(y[:, :, :3, :3], w),
    lambda x, y, w, b: (x + y).tanh(),
    lambda x, y, w, b: x.contiguous().clone() - y.flatten(2).cumsum(2).view_as(x) / 9,
    lambda x, y, w, b: functional.batch_norm(x, None, None, b, b, training=True),
    lambda x, y, w, b: functional.group_norm(x, 2, b, b),
    lambda x, y, w, b: x.permute(0, 2, 3, 1).softmax(-1).permute(0, 3, 1, 2),
    lambda x, y, w, b: functional.max_pool2d(x, 3, 1, 1),
    lambda x, y, w, b: functional.avg_pool2d(x, 5, 1, 2),
    lambda x, y, w, b: torch.cat([x, y], 1)[:, ::2],
    lambda x, y, w, b: x.contiguous(memory_format=torch.channels_last),
]


# Seed 17 has the gradient of a padded average.
SEEDS = sorted({*range(int(os.environ.get("FUSE_TEST_SEEDS", 5))), 17})


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_network_gives_eagers_results_and_strides(monkeypatch, device, seed):
    # As on a GPU, the depthwise convolutions are ours and the others ATen's.
    monkeypatch.setattr(_machines, "describe", lambda _: _machines.HOPPER)
    choices = random.Random(seed)
    layers = [(choices.choice(LAYERS), choices.randint(0, i)) for i in range(6)]

    def network(x, w, b):
        values = [convolve(x, w, b)]
        for layer, other in layers:
            values.append(layer(values[-1], values[other], w, b))
        return values[-1], values[seed % 6]

    # With equal extents, tensors of two layouts can take each other's place.
    shapes = choices.choice([(2, 4, 5, 6), (2, 4, 4, 4)]), (4, 4, 3, 3), (4,)
    trains, dynamic = seed % 2 == 1, seed % 3 == 0
    inputs = [
        torch.randn(s, device=device).div(3).requires_grad_(trains) for s in shapes
    ]

    def run(function, inputs):
        results = function(*inputs)
        if trains:
            sum(x.sin().sum() for x in results).backward()
        return results, [x.grad for x in inputs]

    expected = run(network, copy.deepcopy(inputs))
    actual = run(torch.compile(network, backend="fuse", dynamic=dynamic), inputs)
    assert_close(actual, expected, rtol=1e-4, atol=1e-4)
    traced = run(torch.compile(network, backend="aot_eager", dynamic=dynamic), inputs)
    assert [x.stride() for x in actual[0]] == [x.stride() for x in traced[0]]


def test_convolutions_get_channels_last_and_no_bias(device):
    def network(x, w, b):
        y = convolve(x, w, b).relu()
        return convolve(convolve(y, w, b).relu(), w, b) + y

    shapes = (2, 4, 5, 6), (4, 4, 3, 3), (4,)
    inputs = [torch.randn(s, device=device) for s in shapes]
    compiled = torch.compile(network, backend="fuse")
    seen, inputs_at, results_at = [], [], []
    compiled(*inputs)

    class Spy(torch.utils._python_dispatch.TorchDispatchMode):
        @classmethod
        def ignore_compile_internals(cls):
            return True

        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            result = op(*args, **kwargs or {})
            if op is torch.ops.aten.convolution.default:
                seen.append((args[0].stride(1), args[1].stride(1), args[2]))
                inputs_at.append(args[0].data_ptr())
                results_at.append(result.data_ptr())
            return result

    with Spy():
        assert compiled(*inputs).is_contiguous()
    assert seen == [(1, 1, None)] * 3
    assert inputs_at[1:] == results_at[:-1], "an activation took new memory"


@pytest.mark.parametrize("asked", ["0", "1"])
def test_rocm_gets_channels_last_only_if_pytorch_keeps_it(monkeypatch, asked):
    inputs = [torch.randn(s) for s in [(2, 4, 5, 6), (4, 4, 3, 3), (4,)]]
    graph = make_fx(convolve, tracing_mode="fake")(*inputs).graph
    monkeypatch.setattr(_channels_last, "_DEVICE_TYPES", ["cpu"])
    monkeypatch.setattr(torch.version, "hip", "7.0")
    monkeypatch.setenv("PYTORCH_MIOPEN_SUGGEST_NHWC", asked)
    _channels_last.arrange_convolutions(graph, Examples())
    assert ("channels_last" in str(graph)) == (asked == "1")
