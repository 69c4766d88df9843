"""Convolutions and pools in our kernels: their values, launches, and who runs them."""

import os
import random

import pytest
import torch
from calling import check, counted, fuse
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional
from torch.testing import assert_close

from mlir_fuse.torch import _driver, _machines, explain
from mlir_fuse.torch._convolutions import FORWARD, choose_convolutions, is_left
from mlir_fuse.torch._sizes import Examples

SEEDS = range(int(os.environ.get("FUSE_TEST_SEEDS", 6)))


def run(function, inputs):
    """The results, and the gradients of the first."""
    inputs = [x.detach().requires_grad_() for x in inputs]
    results = function(*inputs)
    results = [results] if torch.is_tensor(results) else list(results)
    seed = (torch.arange(results[0].numel()) % 7 - 3).view(results[0].shape)
    return results, torch.autograd.grad(results[0], inputs, seed.to(results[0]))


def whole(*shape):
    """Small integers, whose sums are exact in any order, and which often tie."""
    return torch.randint(-4, 5, shape).float()


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def check_twice(function, draw, seed):
    """One in three has symbolic sizes, and is called again with others."""
    dynamic = seed % 3 == 2
    compiled = fuse(function, strict=True, dynamic=dynamic)
    for extra in range(1 + dynamic):
        inputs = draw(3 * extra)
        # In channels-last, eager's 3-D pool puts minus infinity outside its window.
        expected = run(function, [x.contiguous() for x in inputs])
        assert_close(run(compiled, inputs), expected, equal_nan=True)


# Seed 20 has nine axes of symbolic extent, which its indices divide by in turn.
@pytest.mark.parametrize("seed", sorted({*SEEDS, 20}))
def test_a_random_convolution_and_its_gradients(seed):
    choose = random.Random(seed)
    rank, is_transposed = choose.randint(1, 3), seed % 2

    def each(*choices):
        return tuple(choose.choices(choices, k=rank))

    sizes, extents = each(1, 2, 3, 4), each(7, 8, 9)
    groups, inputs, outputs = (choose.choice([1, 1, 2, 3, 8 // rank]) for _ in "gio")
    options = {"stride": each(1, 1, 2, 3), "padding": each(0, 1, 2)}
    options |= {"dilation": each(1, 1, 2), "groups": groups}
    if is_transposed:
        options["output_padding"] = tuple(map(choose.randrange, options["stride"]))
    name = f"conv{'_transpose' * is_transposed}{rank}d"
    lay_out = choose.choice([torch.clone, channels_last])

    def draw(extra):
        channels = groups * inputs, groups * outputs
        shape = (channels[0], outputs) if is_transposed else (channels[1], inputs)
        x = whole(2 + extra, channels[0], *(n + extra for n in extents))
        return lay_out(x), whole(*shape, *sizes), whole(channels[1])

    convolve = with_constants(getattr(functional, name), options)
    check_twice(lambda *x: convolve(*x), draw, seed)


def with_constants(function, options):
    """Dynamo would make symbols of the numbers in a closure."""
    return torch._dynamo.allow_in_graph(lambda *x: function(*x, **options))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_pool_and_its_gradient(seed):
    choose = random.Random(seed)
    rank, kind = choose.randint(1, 3), ["max", "avg"][seed % 2]
    sizes = choose.choices([1, 2, 3, 4], k=rank)
    options = {
        "kernel_size": sizes,
        "stride": choose.choices([1, 2, 3], k=rank),
        "padding": [choose.randint(0, size // 2) for size in sizes],
        "ceil_mode": choose.random() < 0.5,
    }
    if kind == "max":
        options |= {"dilation": choose.choices([1, 2], k=rank), "return_indices": True}
    else:
        options["count_include_pad"] = choose.random() < 0.5
    extents = choose.choices([7, 8, 9], k=rank)
    lay_out = choose.choice([torch.clone, channels_last, lambda x: x[0]])

    def draw(extra):
        x = whole(2, 3, *(n + extra for n in extents))
        x[:, 0][x[:, 0] > 2], x[:, 1][x[:, 1] < 3] = torch.nan, -torch.inf
        return [lay_out(x)]

    pool = with_constants(getattr(functional, f"{kind}_pool{rank}d"), options)
    check_twice(lambda x: pool(x), draw, seed)


def test_an_adaptive_pool_is_fused_if_its_windows_are_alike():
    def alike(x):
        pooled = functional.adaptive_max_pool2d(x, (2, 3))
        return pooled + functional.adaptive_avg_pool2d(x, (2, 3))

    x = whole(2, 3, 8, 6)
    assert_close(run(fuse(alike, strict=True), [x]), run(alike, [x]))
    check(lambda x: functional.adaptive_avg_pool2d(x, 5), x)
    assert [why for _, why in explain().fallbacks] == [
        "its windows may have several sizes"
    ]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_halves_are_summed_in_float32_and_rounded_once(dtype):
    def convolve(x, w, b):
        return functional.conv1d(x, w, b, padding=1)

    inputs = [whole(*shape) * 9 + 1 for shape in [(2, 16, 40), (8, 16, 3), (8,)]]
    actual = run(fuse(convolve, strict=True), [x.to(dtype) for x in inputs])
    expected = [[x.to(dtype) for x in part] for part in run(convolve, inputs)]
    assert_close(actual, expected, rtol=0, atol=0)


def test_an_infinity_reaches_only_the_elements_under_its_window():
    def spread(x, w):
        return functional.conv_transpose1d(x, w, stride=2, dilation=3)

    x = whole(1, 1, 9)
    x[0, 0, 4] = torch.inf
    results = fuse(spread, strict=True)(x, torch.ones(1, 1, 3))
    assert (results.isinf().sum(), results.isnan().sum()) == (3, 0)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, w: functional.conv1d(x, w.double()),
        lambda x, w: functional.conv1d(x, w, w[0, 0]),
        lambda x, w: functional.conv1d(x, w, padding=-1),
        lambda x, w: functional.conv_transpose1d(x, w, stride=2, output_padding=2),
        lambda x, w: functional.avg_pool2d(x, 2, divisor_override=0),
    ],
)
def test_what_eager_mode_refuses_is_refused(call):
    for function in [call, fuse(call, strict=True)]:
        with pytest.raises(RuntimeError):
            function(whole(2, 4, 9), whole(4, 4, 3))


@pytest.mark.parametrize(
    ("machine", "image", "weights", "activates", "is_taken"),
    [
        ("HOPPER", (32, 128, 56, 56), (128, 1, 3, 3), False, True),
        ("HOPPER", (32, 128, 2048), (128, 1, 4), True, True),
        # Its arithmetic takes longer than its own traffic, but not than the two ops'.
        ("HOPPER", (32, 128, 56, 56), (128, 1, 7, 7), False, False),
        ("HOPPER", (32, 128, 56, 56), (128, 1, 7, 7), True, True),
        ("HOPPER", (32, 128, 56, 56), (128, 1, 31, 31), True, False),
        ("HOPPER", (32, 128, 56, 56), (128, 128, 1, 1), True, False),
        ("HOPPER", (32, 3, 224, 224), (64, 3, 3, 3), True, False),
        ("CPU", (8, 64, 56, 56), (64, 1, 7, 7), True, False),
        ("CPU", (1, 1, 1024, 1024), (1, 1, 3, 3), False, True),
    ],
)
def test_who_runs_a_convolution(
    monkeypatch, machine, image, weights, activates, is_taken
):
    monkeypatch.setattr(_machines, "describe", lambda _: getattr(_machines, machine))

    def layer(x, w):
        convolve = getattr(functional, f"conv{x.dim() - 2}d")
        y = convolve(x, w, groups=x.size(1) // w.size(1))
        return y.relu() if activates else y

    dtype = torch.float32 if machine == "CPU" else torch.bfloat16
    with FakeTensorMode():
        inputs = [torch.empty(s, dtype=dtype) for s in (image, weights)]
        graph = make_fx(layer)(*inputs).graph
    choose_convolutions(graph, Examples(), takes_all=False)
    [node] = graph.find_nodes(op="call_function", target=FORWARD)
    assert is_left(node) != is_taken


@pytest.mark.parametrize(
    "finish",
    [
        lambda y, b: functional.silu(y),
        lambda y, b: functional.relu6(functional.batch_norm(y, b, b.abs() + 1, b, b)),
    ],
)
def test_a_depthwise_layer_is_one_launch_and_a_dense_one_atens(monkeypatch, finish):
    monkeypatch.setattr(_machines, "describe", lambda _: _machines.HOPPER)

    def block(x, w, b, dense):
        y = functional.conv2d(x, w, b, padding=1, groups=8)
        return functional.conv2d(finish(y, b), dense)

    dense = torch.eye(8).view(8, 8, 1, 1)
    inputs = whole(2, 8, 16, 16), whole(8, 1, 3, 3), whole(8), dense
    assert counted("launches", lambda: check(block, *inputs)) == 1
    assert explain().fallbacks.total() == 1


@pytest.mark.parametrize("is_parameter", [False, True])
def test_a_stencil_of_symbolic_size_is_atens(monkeypatch, is_parameter):
    monkeypatch.setattr(_machines, "describe", lambda _: _machines.HOPPER)
    w = whole(1, 1, 3)
    w = torch.nn.Parameter(w, requires_grad=False) if is_parameter else w
    check(lambda x, w: functional.conv1d(x, w), whole(2, 1, 9), w, dynamic=True)
    assert bool(explain().fallbacks) != is_parameter


def shift_and_add(x):
    y = x.clone()
    y[1:] += x[:-1]
    y[:, :-1] += x[:, 1:]
    return y


@pytest.mark.parametrize(
    "step",
    [
        lambda x: (
            x + functional.pad(x, (0, 1))[:, 1:] + functional.pad(x, (0, 0, 1, -1))
        ),
        lambda x: x + x.roll(1, 0) + x.roll((-1, 30), (1, 0)),
        lambda x: functional.conv2d(x[None], x.new_ones(1, 1, 3, 3), padding=1)[0],
        shift_and_add,
    ],
)
def test_steps_of_a_stencil_are_one_region_however_they_are_written(monkeypatch, step):
    monkeypatch.setattr(_machines, "describe", lambda _: _machines.HOPPER)
    regions = []
    monkeypatch.setattr(_driver, "_label", lambda nodes: regions.append(nodes) or "")
    check(lambda x: step(step(x)), whole(12, 16))
    assert len(regions) == 1
    assert not explain().fallbacks
