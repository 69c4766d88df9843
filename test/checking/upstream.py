"""Runs a module with upstream's tools alone: mlir-opt, mlir-translate and clang."""

import ctypes
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness.dtypes import DTYPES
from harness.runtime import DEFAULT_PREFIX

TOOLS = Path("/usr/lib/llvm-22/bin")
PLUGIN = DEFAULT_PREFIX / "lib" / "MLIRFusePlugin.so"

# A release is also tested on machines that have no LLVM.
needed = pytest.mark.skipif(not TOOLS.exists(), reason="LLVM is not installed")

FROM_TOSA = (
    "func.func(tosa-to-linalg-named,tosa-to-linalg,tosa-to-tensor,"
    "tosa-to-arith{include-apply-rescale})"
)
TO_LOOPS = (
    "convert-elementwise-to-linalg,"
    "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops "
    "function-boundary-type-conversion=identity-layout-map},convert-linalg-to-loops"
)
TO_LLVM = (
    f"{TO_LOOPS},expand-strided-metadata,lower-affine,convert-scf-to-cf,"
    "arith-expand,"
    "convert-math-to-funcs,func.func(llvm-request-c-wrappers),convert-to-llvm,"
    "convert-math-to-libm,convert-to-llvm,reconcile-unrealized-casts"
)


def tool(name, *arguments, text=None):
    done = subprocess.run(
        [TOOLS / name, *arguments], input=text, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def mlir_opt(source, passes, *flags):
    pipeline = f"--pass-pipeline=builtin.module({passes})"
    return tool("mlir-opt", *flags, pipeline, text=source)


def with_plugin(source, passes):
    flags = (f"--load-dialect-plugin={PLUGIN}", f"--load-pass-plugin={PLUGIN}")
    return mlir_opt(source, passes, *flags)


def signature(source, name):
    """Of the arguments and of the results: (element, shape), with no shape for a
    scalar and None for a dynamic extent."""
    header = re.search(rf"func\.func @{name}\((.*?)\)\s*->(.*?){{\n", source, re.S)
    element = r"(?:[su]?i\d+|b?f\d+)"
    pattern = rf"tensor<((?:[\d?]+x)*)({element})>|\b({element})\b"

    def describe(sizes, inside, scalar):
        shape = [None if n == "?" else int(n) for n in sizes.split("x")[:-1]]
        return (scalar, None) if scalar else (inside, shape)

    return [
        [describe(*found) for found in re.findall(pattern, text)]
        for text in header.groups()
    ]


def _read(words, element, rank):
    """The array of the memref descriptor at the start of `words`."""
    dtype = DTYPES[element]
    shape, strides = words[3 : 3 + rank], words[3 + rank : 3 + 2 * rank]
    if 0 in shape:
        return np.empty(shape, dtype)
    count = int(words[2] + (shape - 1) @ strides + 1)
    memory = ctypes.string_at(int(words[1]), count * dtype.itemsize)
    start, steps = words[2] * dtype.itemsize, strides * dtype.itemsize
    return np.ndarray(shape, dtype, memory, start, steps).copy()


class Module:
    """Its functions return tensors. Their memory is never freed."""

    def __init__(self, source, library, passes=TO_LLVM, link=()):
        self.source = mlir_opt(source, FROM_TOSA)
        lowered = mlir_opt(self.source, passes)
        code = tool("mlir-translate", "--mlir-to-llvmir", text=lowered)
        support = TOOLS.parent / "lib"
        flags = [f"-L{support}", f"-Wl,-rpath,{support}", "-lmlir_c_runner_utils"]
        flags += [*link, "-shared", "-fPIC", "-o", library]
        tool("clang", *flags, "-xir", "-", text=code)
        self.library = ctypes.CDLL(str(library))

    def call(self, name, *arguments):
        _, results = signature(self.source, name)
        out = np.zeros(sum(3 + 2 * len(shape) for _, shape in results), np.int64)
        # The function may write to its arguments.
        copies = [x.copy() for x in arguments]
        values = [out.ctypes]
        for x in copies:
            if isinstance(x, np.ndarray):
                strides = [stride // x.itemsize for stride in x.strides]
                words = [x.ctypes.data, x.ctypes.data, 0, *x.shape, *strides]
                values.append((ctypes.c_int64 * len(words))(*words))
            else:
                values.append(np.ctypeslib.as_ctypes_type(x.dtype)(x))
        getattr(self.library, f"_mlir_ciface_{name}")(*values)
        arrays = []
        for element, shape in results:
            arrays.append(_read(out, element, len(shape)))
            out = out[3 + 2 * len(shape) :]
        return arrays
