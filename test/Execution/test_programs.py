"""The programs of test/Programs, by every way that there is to run one."""

import re
from pathlib import Path

import numpy as np
import pytest

from harness.dtypes import DTYPES
from harness.workloads import TOLERANCES

PROGRAMS = Path(__file__).parents[1] / "Programs"
# Their stored results were summed in order in f32 (Programs/README.md).
LONG_SUMS, LONG_SUM_TOLERANCE = ("05", "24", "27"), 5e-4


def typed(array):
    return array.view(DTYPES["bf16"]) if array.dtype.kind == "V" else array


class Example:
    def __init__(self, folder):
        self.name, self.path = folder.name, folder / "program.mlir"
        self.source = self.path.read_text()
        self.inputs = sorted(folder.glob("in*.npy"))
        self.outputs = sorted(folder.glob("out*.npy"))
        self.traces = re.search(r"// kernels: (\w+)", self.source)[1]
        self.host_ops = int("// on the host: " in self.source)
        types = re.findall(r"(?<=[x<])(?:b?f16|f32|f64)\b", self.source)
        self.tolerance = max((TOLERANCES[name] for name in types), default=0)
        if self.name.startswith(LONG_SUMS):
            self.tolerance = max(self.tolerance, LONG_SUM_TOLERANCE)

    def run(self, machine, text, **options):
        program = machine.compile(text, **options)
        arrays = (typed(np.load(path)) for path in self.inputs)
        arguments = [
            x[()] if declared["scalar"] else x
            for x, declared in zip(arrays, program.signature["arguments"], strict=True)
        ]
        return machine.call(program, *arguments)

    def fuse_run(self, commands, program):
        return commands.fuse_run(program, self.inputs, len(self.outputs))

    def verify(self, results):
        for path, actual in zip(self.outputs, map(typed, results), strict=True):
            expected = typed(np.load(path))
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
            if expected.dtype.kind in "biu":
                np.testing.assert_array_equal(actual, expected, path.name)
                continue
            actual, expected = actual.astype(float), expected.astype(float)
            largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
            np.testing.assert_allclose(
                actual, expected, 0, self.tolerance * largest, err_msg=path.name
            )


def each(examples):
    return pytest.mark.parametrize("example", examples, ids=lambda x: x.name)


EXAMPLES = [Example(folder) for folder in sorted(PROGRAMS.iterdir()) if folder.is_dir()]
NATIVE = [example for example in EXAMPLES if not example.host_ops]


@pytest.mark.devices("all")
@each(EXAMPLES)
def test_fused_in_the_fewest_traces(machine, example):
    outcome = example.run(machine, example.source)
    example.verify(outcome.results)
    assert 1 <= outcome.counters["traces"] <= int(example.traces)
    assert outcome.counters["host_ops"] == example.host_ops


@each(EXAMPLES)
def test_unfused(machine, example):
    outcome = example.run(machine, example.source, fusion=False)
    example.verify(outcome.results)
    assert outcome.counters["traces"] >= int(example.traces)


@each(EXAMPLES)
def test_compiled_ahead_of_time(commands, example):
    target = ("--target", commands.target)
    commands.succeed("fuse-compile", example.path, *target, "-o", "program.fuse")
    results, report = example.fuse_run(commands, "program.fuse")
    example.verify(results)
    assert report["compilations"] == 0
    assert 1 <= report["traces"] <= int(example.traces)


@each(NATIVE)
def test_output_of_the_gpu_pipeline(machine, commands, example):
    pipeline = f"--fuse-gpu-pipeline=target={commands.target}"
    printed = commands.succeed("fuse-opt", example.path, pipeline)
    assert "gpu.binary" in printed
    example.verify(example.run(machine, printed).results)


@pytest.mark.devices("real")
@each(EXAMPLES)
def test_source_on_the_command_line(commands, example):
    results, report = example.fuse_run(commands, example.path)
    example.verify(results)
    assert 1 <= report["traces"] <= int(example.traces)
