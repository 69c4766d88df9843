"""Traces that travel, files that are called, and functions of numbers."""

import math
import numbers
import subprocess
from math import sqrt

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mlir_fuse as mf
from harness.builder import Type, build
from harness.ops import as_tuple
from harness.streams import StreamOps, make_inputs
from harness.workloads import MAIN, TOLERANCES

real = pytest.mark.devices("real")

SCALE = """
func.func @main(%x: tensor<?xf32> {fuse.donated}, %s: f32) -> tensor<?xf32> {
  %y = fuse.mul %x, %s : (tensor<?xf32>, f32) -> tensor<?xf32>
  return %y : tensor<?xf32>
}
"""


@pytest.fixture
def tool(request):
    folder = request.config.option.prefix / "bin"
    return lambda name, *arguments: subprocess.check_output([folder / name, *arguments])


@real
def test_a_saved_trace_runs_in_the_tools(tool, tmp_path, counts):
    x = mf.asarray(np.linspace(0, 1, 24, dtype=np.float32).reshape(4, 6))
    y = mf.concat([mf.reshape(x * (1 / 7), (6, 4)), mf.full((1, 4), -math.inf)])
    y[1, ::2] = mf.arange(2) - 3
    half = mf.astype(y[::-1], mf.float16) * 0.1
    results = mf.softmax(y, axis=0), mf.astype(half > 0, mf.uint8) + 200, x
    path = tmp_path / "trace.mlir"
    inputs = mf.save(path, *results)
    assert path.read_text() == mf.to_mlir(*results)
    assert counts.launches == 0
    assert b"fuse.stream" in tool("fuse-opt", path)
    outputs = [tmp_path / f"out{i}.npy" for i in range(3)]
    flags = [f"--input={x}" for x in inputs] + [f"--output={x}" for x in outputs]
    tool("fuse-run", path, *flags)
    for output, result in zip(outputs, results, strict=True):
        assert_allclose(np.load(output), result, rtol=1e-6)


def test_explain_says_what_would_run_and_runs_nothing(counts):
    y = mf.sum(mf.exp(mf.asarray(np.zeros((4, 8), np.float32))), axis=1)
    assert mf.explain(y).startswith("2 ops in 1 launch\n")
    assert counts.launches == 0
    assert y.tolist() == [8] * 4


def test_files_are_called_and_leave_their_arguments(tool, tmp_path, device):
    source, compiled = tmp_path / "scale.mlir", tmp_path / "scale.fuse"
    source.write_text(SCALE)
    tool("fuse-compile", source, "--target", device.target, "-o", compiled)
    x = mf.arange(4.0)
    for program in (mf.compile(SCALE), mf.load(source), mf.load(compiled)):
        assert (program(x, 2) + 1).tolist() == [1, 3, 5, 7]
        assert x.tolist() == [0, 1, 2, 3]
    with pytest.raises(TypeError, match="expected 2 arguments, got 1"):
        program(x)
    with pytest.raises(RuntimeError, match=r"broken\.mlir:1"):
        mf.compile("func.func @", name="broken.mlir")


@real
@pytest.mark.parametrize("workload", MAIN, ids=lambda workload: workload.name)
def test_a_workload_fuses_as_its_file_does(workload, counts):
    xp, small = StreamOps(), workload.scaled(2**-14)
    inputs = make_inputs(small)
    types = [Type(xp.dtype(x), x.shape) for x in inputs]
    counts.reset()
    expected = as_tuple(mf.compile(build(small.function, types))(*inputs))
    launches = counts.launches
    counts.reset()
    results = as_tuple(small.function(xp, *inputs))
    mf.sync()
    assert counts.launches == launches
    for got, want in zip(results, expected, strict=True):
        wide = np.asarray(want, np.float64)
        bound = TOLERANCES.get(xp.dtype(got), 0) * abs(wide).max()
        assert_allclose(np.asarray(got, np.float64), wide, rtol=0, atol=bound)


def _smooth(x):
    return sqrt(abs(x)) + math.log(1 + x * x, 2)


@mf.elementwise
def piecewise(x, y, slope=0.5):
    if x > y and not y < -1:
        return _smooth(x) * math.pi
    total = 0
    for k in range(3):
        total += min(x, k, y) if x < k else (x > 0) + (y > 0)
    return max(total * slope, math.tanh(y))


def test_a_function_of_numbers_fuses_like_an_op(counts):
    a, b = np.linspace(-3, 3, 13)[:, None], np.linspace(-2, 2, 7)
    x, y = mf.asarray(a), mf.asarray(b)
    counts.reset()
    result = mf.sum(piecewise(x * 2, y, slope=0.25), axis=1)
    expected = np.vectorize(piecewise, [float])(a * 2, b, slope=0.25).sum(1)
    assert_allclose(result, expected, rtol=1e-12)
    assert (counts.launches, counts.allocations) == (1, 1)


def test_a_function_of_numbers_may_return_several_and_constants():
    order = mf.elementwise(lambda x, y: (x, y, 1) if x < y else (y, x, 0))
    results = order(mf.asarray([1, 5]), 3)
    assert_array_equal(results, [[1, 3], [3, 5], [1, 0]])
    assert mf.elementwise(lambda x: 2.5)(results[0]).tolist() == [2.5, 2.5]


@pytest.mark.parametrize(
    "function",
    [
        lambda x, n: x if x > 2 else 0.1 if x > 1 else 0.2,
        lambda x, n: x + (x > 1) * 0.1 + n / 3,
        lambda x, n: x * math.sqrt(n) + float(n),
        lambda x, n: 0.1,
        lambda x, n: (x > 1) * 2**20 * 2**20,
    ],
)
@real
def test_a_function_of_numbers_keeps_64_bits(function):
    xs, ns = [3.0, 1.5, 0.5], [2**24 + 1, 2, 7]
    result = mf.elementwise(function)(mf.asarray(xs, dtype=mf.float64), mf.asarray(ns))
    assert result.tolist() == list(map(function, xs, ns))


def test_a_function_of_numbers_calls_those_of_the_package():
    clip = mf.clip
    function = mf.elementwise(lambda x: mf.sigmoid(x) if x > 0 else clip(x, min=-1))
    assert_allclose(function(mf.asarray([1.0, -3.0])), [0.7310586, -1], rtol=1e-6)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x in {1, 3},
        lambda x: {1: 5}.get(x, 0),
        lambda x: len(f"{x}"),
        lambda x: isinstance(x, numbers.Real),
    ],
)
def test_a_stand_in_does_not_answer_for_its_number(function):
    with pytest.raises(TypeError, match="needs its value"):
        mf.elementwise(function)(mf.ones(2))


def test_a_function_that_cannot_be_recorded_says_why():
    def halve(x):
        while x > 1:
            x /= 2
        return x

    x = mf.ones(2)
    with pytest.raises(TypeError, match="a loop cannot depend on its arguments"):
        mf.elementwise(halve)(x)
    with pytest.raises(TypeError, match="needs its value"):
        mf.elementwise(lambda x: math.gamma(x))(x)
    with pytest.raises(TypeError, match="each path must return"):
        mf.elementwise(lambda x: x if x > 0 else None)(x)


@real
def test_the_example_in_the_docs(request, capsys, counts):
    page = (request.config.rootpath / "docs" / "python.md").read_text()
    exec(page.partition("```python\n")[2].partition("```")[0], {})
    printed = capsys.readouterr().out
    assert printed.startswith("5 ops in 1 launch")
    assert "Tensor(-0.25," in printed
    assert counts.launches == 2
