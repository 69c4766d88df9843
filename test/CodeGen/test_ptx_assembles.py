"""CUDA 12's assembler, which comes with Triton, takes the PTX of each generation."""

import importlib.util
import re
import subprocess
from pathlib import Path

import pytest

from harness import nests
from harness.builder import Type, build

TRITON = importlib.util.find_spec("triton")
CHIPS = ["sm_70", "sm_75", "sm_80", "sm_89", "sm_90", "sm_100", "sm_120", "sm_130"]


def product(xp, a, b):
    return xp.tanh(xp.cast(xp.matmul(a, b), "f32"))


def short_attention(xp, a, b):
    """Many heads, each of whose keys are one tile."""
    q, k = (xp.reshape(x, (1024, 128, 128)) for x in (a, b))
    return nests.attention(xp, q, k, k, 0.1)


def two_sweeps(xp, a, b):
    q, k = (xp.reshape(x, (128, 1024, 128)) for x in (a, b))
    return nests.attention_gradient(xp, q, k, -k, -q, 0.1)


def normalized(xp, a, b):
    return xp.softmax(xp.tanh(xp.cast(a, "f32")), 1) * xp.cast(b, "f32")


def quantized(xp, a, b):
    y = xp.cast(a, "f32") * xp.cast(xp.cast(b, "i4"), "f32")
    return xp.cast(y, "f8E5M2"), xp.cast(xp.sum(y, 1), "ui4"), xp.cast(y, "i4")


def ordered(xp, a, b):
    return xp.cumsum(xp.sort_rows(a), 1), xp.cumsum(b, 0)


def long_rows(xp, a, b):
    a, b = (xp.reshape(x, (128, 131072)) for x in (a, b))
    return xp.softmax(a, 1), xp.cumsum(b, 1), xp.sort_rows(b)


@pytest.mark.skipif(not TRITON, reason="needs Triton, for its ptxas")
@pytest.mark.parametrize(
    ("function", "dtype", "chips"),
    [
        (product, "bf16", ["sm_80", "sm_90", "sm_120"]),
        (short_attention, "bf16", ["sm_90"]),
        (two_sweeps, "bf16", ["sm_80", "sm_90"]),
        (product, "i8", ["sm_90"]),
        (normalized, "f16", CHIPS),
        (ordered, "f32", ["sm_70", "sm_90"]),
        (long_rows, "f32", ["sm_70", "sm_90", "sm_120"]),
        (quantized, "f8E4M3FN", ["sm_70", "sm_89", "sm_90"]),
    ],
)
def test_cuda_12_assembles(request, tmp_path, function, dtype, chips):
    ptxas = Path(TRITON.origin).parent / "backends" / "nvidia" / "bin" / "ptxas"
    assert "release 12." in subprocess.check_output([ptxas, "--version"], text=True)
    command = [request.config.option.prefix / "bin" / "fuse-compile", "-"]
    command += ["--target", ",".join(chips), "--fast-math", "--dump-dir", tmp_path]
    source = build(function, [Type(dtype, (4096, 4096))] * 2)
    subprocess.run(command, input=source, text=True, check=True)
    files = list(tmp_path.glob("*.ptx"))
    assert files
    for file in files:
        target = re.search(r"^\.target (\w+)", file.read_text(), re.MULTILINE)[1]
        output = file.with_suffix(".cubin")
        subprocess.run([ptxas, "-O0", "-arch", target, file, "-o", output], check=True)
