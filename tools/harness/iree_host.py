"""IREE as the host of our passes. Its LLVM is not ours, so modules pass as text."""

import re
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import iree.compiler
import iree.runtime
import numpy as np
from numpy.typing import NDArray

from harness.dtypes import DTYPES

TESTS = Path(__file__).parents[2] / "test"
# IREE's MLIR has no linalg.add and its kin, and spells some TOSA ops otherwise.
TO_GENERIC = (
    "func.func(tosa-to-linalg-named,tosa-to-linalg,tosa-to-tensor,tosa-to-arith),"
    "linalg-generalize-named-ops"
)
COMMON = ("--iree-input-demote-f64-to-f32=false", "--mlir-disable-threading")
CPU = (
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
)
GFX942 = ("--iree-hal-target-device=hip", "--iree-rocm-target=gfx942")

Array = NDArray[Any]


@dataclass
class Program:
    name: str
    source: str
    arguments: list[Array]
    # Empty for a layer, which has no stored results.
    expected: list[Array]


def load_layer(path: Path) -> Program:
    """Its arguments are static float tensors, and get normal random numbers."""
    source = path.read_text()
    aliases = dict(re.findall(r"^(!\w+) = (.*)$", source, re.M))
    header = source.partition("@main(")[2].partition(")")[0]
    header = re.sub(r"!\w+", lambda alias: aliases[alias[0]], header)
    rng = np.random.default_rng(0)
    arguments = [
        rng.standard_normal([int(n) for n in shape.split("x")]).astype(DTYPES[element])
        for shape, element in re.findall(r"tensor<([\dx]+)x(f\d+)>", header)
    ]
    return Program(path.stem, source, arguments, [])


def load_example(path: Path) -> Program:
    inputs, outputs = (
        [np.load(file) for file in sorted(path.parent.glob(pattern))]
        for pattern in ("in*.npy", "out*.npy")
    )
    return Program(path.parent.name, path.read_text(), inputs, outputs)


def load_programs() -> dict[str, Program]:
    """The layers of test/Embedding/Inputs, then test/Programs."""
    programs = [
        *map(load_layer, sorted(TESTS.glob("Embedding/Inputs/*.mlir"))),
        *map(load_example, sorted(TESTS.glob("Programs/*/program.mlir"))),
    ]
    return {program.name: program for program in programs}


def optimize(prefix: Path, source: str, passes: str) -> str:
    command = [f"{prefix}/bin/fuse-opt", f"--pass-pipeline=builtin.module({passes})"]
    return subprocess.check_output(command, input=source, text=True)


def with_our_passes(prefix: Path, source: str) -> str:
    return optimize(prefix, source, "fuse-fusion-pipeline,fuse-to-linalg")


def without_our_passes(prefix: Path, source: str) -> str:
    """`source` itself, or if IREE cannot read it, as upstream generalizes it."""
    try:
        iree.compiler.compile_str(source, extra_args=[*COMMON, "--compile-to=input"])
    except iree.compiler.CompilerToolError:
        return optimize(prefix, source, TO_GENERIC)
    return source


def compile_for_cpu(source: str) -> bytes:
    binary: bytes = iree.compiler.compile_str(source, extra_args=[*COMMON, *CPU])
    return binary


def count_gfx942(source: str) -> tuple[int, int]:
    """The kernels in the code for gfx942, and their matrix instructions."""
    with tempfile.TemporaryDirectory() as folder:
        dump = f"--iree-hal-dump-executable-intermediates-to={folder}"
        iree.compiler.compile_str(source, extra_args=[*COMMON, *GFX942, dump])
        code = "".join(path.read_text() for path in Path(folder).glob("*.rocmasm"))
    return code.count(".amdhsa_kernel "), len(re.findall(r"\bv_mfma_", code))


class Call:
    """`main` of a binary for the CPU, on its arguments. It runs on this thread."""

    def __init__(self, binary: bytes, arguments: Sequence[Array]) -> None:
        config = iree.runtime.Config("local-sync")
        module = iree.runtime.VmModule.copy_buffer(config.vm_instance, binary)
        self.device = config.device
        self.context = iree.runtime.SystemContext([module], config).vm_context
        self.function = module.lookup_function("main")
        self.arguments = [iree.runtime.asdevicearray(self.device, x) for x in arguments]

    def results(self) -> list[Array]:
        call = iree.runtime.FunctionInvoker(self.context, self.device, self.function)
        results = call(*self.arguments)
        many = isinstance(results, (tuple, list))
        return [np.array(x.to_host()) for x in (results if many else [results])]

    def seconds(self, calls: int) -> float:
        """The thread's CPU time for one of `calls` calls."""
        arguments = iree.runtime.VmVariantList(len(self.arguments))
        for argument in self.arguments:
            arguments.push_ref(argument._buffer_view)
        start = time.thread_time()
        for _ in range(calls):
            self.context.invoke(self.function, arguments, iree.runtime.VmVariantList(4))
        return (time.thread_time() - start) / calls
