"""The programs of Inputs/stablehlo, which JAX 0.12 wrote, against XLA's results."""

from pathlib import Path

import numpy as np
import pytest

from harness.dtypes import DTYPES, name_of
from harness.workloads import TOLERANCES

PROGRAMS = Path(__file__).parent / "Inputs" / "stablehlo"
REFUSED = {
    "32-custom-call-cholesky": "'stablehlo.custom_call' of 'lapack_spotrf_ffi'",
    "33-complex-fft": "'stablehlo.fft'",
}
TAKEN = sorted({folder.name for folder in PROGRAMS.iterdir()} - set(REFUSED))


def find_arrays(name, prefix):
    count = len(list((PROGRAMS / name).glob(f"{prefix}*.npy")))
    return [PROGRAMS / name / f"{prefix}{i}.npy" for i in range(count)]


def load(path):
    array = np.load(path)
    return array.view(DTYPES["bf16"]) if array.dtype.kind == "V" else array


def verify(name, results):
    for path, actual in zip(find_arrays(name, "out"), results, strict=True):
        expected = load(path)
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        if expected.dtype.kind in "biu":
            np.testing.assert_array_equal(actual, expected, path.name)
            continue
        tolerance = TOLERANCES[name_of(expected.dtype)]
        actual, expected = actual.astype(float), expected.astype(float)
        largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(
            actual, expected, 0, tolerance * largest, err_msg=path.name
        )


@pytest.mark.parametrize("name", TAKEN)
def test_results_are_those_of_xla(machine, name):
    source = (PROGRAMS / name / "program.mlir").read_text()
    outcome = machine.run(source, *map(load, find_arrays(name, "in")))
    verify(name, outcome.results)
    assert outcome.counters["host_ops"] == 0


@pytest.mark.devices("real")
def test_dynamic_shapes_ahead_of_time(commands):
    name = "34-dynamic-layernorm-softmax"
    source = PROGRAMS / name / "program.mlir"
    commands.succeed(
        "fuse-compile", source, "--target", commands.target, "-o", "p.fuse"
    )
    inputs = find_arrays(name, "in")
    results, report = commands.fuse_run("p.fuse", inputs, 1)
    verify(name, results)
    assert report["traces"] == 1

    short = commands.write("short.npy", np.ones(1, np.float32))
    flags = [x for path in (inputs[0], short, inputs[2]) for x in ("--input", path)]
    assert "polymorphic shapes" in commands.fail("fuse-run", "p.fuse", *flags)


def test_a_shape_may_be_data(machine):
    source = """func.func @main(%shape: tensor<2xui8>) -> tensor<?x?xi32> {
      %y = "stablehlo.dynamic_iota"(%shape) <{iota_dimension = 1 : i64}>
          : (tensor<2xui8>) -> tensor<?x?xi32>
      return %y : tensor<?x?xi32>
    }"""
    outcome = machine.run(source, np.uint8([2, 200]))
    assert outcome.results[0].tolist() == [list(range(200))] * 2


@pytest.mark.devices("real")
@pytest.mark.parametrize("name", REFUSED)
def test_refused_by_name(commands, name):
    source = PROGRAMS / name / "program.mlir"
    errors = commands.fail("fuse-compile", source, "--target", "gfx942", "-o", "p.fuse")
    assert f"cannot import {REFUSED[name]}" in errors
