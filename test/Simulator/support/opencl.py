"""Builds OpenCL C with clang, for a chip and for the host, and runs it on both."""

import ctypes
import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from Simulator.support.hip import WAVE_SIZES, simulator

INPUTS = Path(__file__).parents[1] / "Inputs"
LIBCLC = "/usr/lib/clc/amdgcn-amd-amdhsa.bc"

# Both sides round every operation as IEEE 754 says, and wrap on overflow.
LANGUAGE = (
    *("-x", "cl", "-cl-std=CL2.0", "-include", INPUTS / "prelude.h", "-w"),
    *("-ffp-contract=off", "-cl-fp32-correctly-rounded-divide-sqrt", "-fwrapv"),
    *("-Xclang", "-fbfloat16-excess-precision=none"),
)
# Internalizing drops the callable copy of each kernel, which halves the time.
AMDGPU = (
    *("--target=amdgcn-amd-amdhsa", "-nogpulib", "-O2"),
    *("-mllvm", "-amdgpu-internalize-symbols"),
)
# The simulator wants wide accesses aligned, so LLVM must not make any by merging.
NO_MERGING = (
    *("-Xclang", "-target-feature", "-Xclang", "-unaligned-access-mode"),
    *("-Xclang", "-target-feature", "-Xclang", "-load-store-opt"),
    *("-mllvm", "-amdgpu-load-store-vectorizer=0"),
    *("-fno-vectorize", "-fno-slp-vectorize"),
)


def _clang(source: str, output: str, *flags) -> None:
    command = ["clang-22", "-fno-crash-diagnostics", *flags, "-", "-o", output]
    result = subprocess.run(command, input=source, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[:400]


@functools.cache
def build_for_chip(source: str, chip: str, *flags: str) -> bytes:
    if "MATH(" in source:
        flags += ("-Xclang", "-mlink-builtin-bitcode", "-Xclang", LIBCLC)
    target = (*AMDGPU, f"-mcpu={chip}")
    wave = f"-DWAVE={WAVE_SIZES[chip]}"
    with tempfile.TemporaryDirectory() as folder:
        output = f"{folder}/kernel.hsaco"
        _clang(source, output, *target, *NO_MERGING, wave, *flags, *LANGUAGE)
        return Path(output).read_bytes()


@functools.cache
def _build_for_host(source: str, wave: int) -> ctypes.CDLL:
    flags = ("-shared", "-fPIC", "-fuse-ld=lld", f"-DWAVE={wave}", "-lm")
    with tempfile.TemporaryDirectory() as folder:
        kernels, library = f"{folder}/kernels.o", f"{folder}/kernels.so"
        _clang(source, kernels, "-c", *flags, *LANGUAGE, "-O0")
        _clang((INPUTS / "host.c").read_text(), library, *flags, kernels, "-x", "c")
        return ctypes.CDLL(library)


def run_on_host(source, kernel, arrays, grid, block, *, wave=1) -> list[np.ndarray]:
    library = _build_for_host(source, wave)
    results = [array.copy() for array in arrays]
    pointers = (ctypes.c_void_p * 4)(*(array.ctypes.data for array in results))
    cooperates = "BARRIER" in source or "FROM_LANE" in source
    library.launch(getattr(library, kernel), pointers, grid, block, cooperates)
    return results


def check_against_host(source, kernel, arrays, grid, block, chip, *flags) -> None:
    """Every array must hold the same on the simulated `chip` as on the host."""
    expected = run_on_host(source, kernel, arrays, grid, block, wave=WAVE_SIZES[chip])
    assert any((a != b).any() for a, b in zip(arrays, expected, strict=True))
    code = build_for_chip(source, chip, *flags)
    actual = simulator(chip).run(code, kernel, arrays, grid, block)
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(got, wanted)
