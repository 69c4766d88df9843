"""Some workloads as one would write them in Triton, compiled with no GPU."""

from dataclasses import dataclass
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def chain_sum(
    x: tl.tensor, out: tl.tensor, length: tl.constexpr, rows: tl.constexpr
) -> None:
    row = tl.program_id(0) * rows + tl.arange(0, rows)
    values = tl.load(x + row[:, None] * length + tl.arange(0, length)[None, :])
    tl.store(out + row, tl.sum(tl.extra.libdevice.tanh(tl.log(values + 5)) * 3, 1))


@triton.jit
def bias_gelu(
    x: tl.tensor, bias: tl.tensor, out: tl.tensor, block: tl.constexpr
) -> None:
    at = tl.program_id(0) * block + tl.arange(0, block)
    total = (tl.load(x + at) + tl.load(bias + at % 4096)).to(tl.float32)
    tl.store(out + at, total * 0.5 * (1 + tl.erf(total * 0.7071067811865476)))


@triton.jit
def swiglu(
    x: tl.tensor, out: tl.tensor, half: tl.constexpr, block: tl.constexpr
) -> None:
    at = tl.program_id(0) * block + tl.arange(0, block)
    gate = tl.load(x + at // half * half + at).to(tl.float32)
    up = tl.load(x + at // half * half + at + half).to(tl.float32)
    tl.store(out + at, gate * tl.sigmoid(gate) * up)


@triton.jit
def softmax(x: tl.tensor, out: tl.tensor, length: tl.constexpr) -> None:
    at = tl.program_id(0) * length + tl.arange(0, length)
    row = tl.load(x + at).to(tl.float32)
    weights = tl.exp(row - tl.max(row))
    tl.store(out + at, weights * (1 / tl.sum(weights)))


@triton.jit
def rmsnorm(
    x: tl.tensor, weight: tl.tensor, out: tl.tensor, length: tl.constexpr
) -> None:
    columns = tl.arange(0, length)
    row = tl.load(x + tl.program_id(0) * length + columns).to(tl.float32)
    scale = tl.rsqrt(tl.sum(row * row) / length + 1e-6)
    scaled = row * scale * tl.load(weight + columns).to(tl.float32)
    tl.store(out + tl.program_id(0) * length + columns, scaled)


@triton.jit
def linear(
    x: tl.tensor,
    w: tl.tensor,
    bias: tl.tensor,
    out: tl.tensor,
    size: tl.constexpr,
    side: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * side + tl.arange(0, side)[:, None]
    columns = tl.program_id(1) * side + tl.arange(0, side)[None, :]
    sums = tl.zeros((side, side), tl.float32)
    for start in range(0, size, 64):
        depth = start + tl.arange(0, 64)
        lhs = tl.load(x + rows * size + depth[None, :])
        sums = tl.dot(lhs, tl.load(w + depth[:, None] * size + columns), sums)
    tl.store(out + rows * size + columns, tl.maximum(sums + tl.load(bias + columns), 0))


@triton.jit
def attention(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    tokens: tl.constexpr,
    size: tl.constexpr,
) -> None:
    head = tl.program_id(1) * tokens * size + tl.arange(0, size)[None, :]
    rows = head + (tl.program_id(0) * 256 + tl.arange(0, 256))[:, None] * size
    queries = tl.load(q + rows)
    top = tl.full((256,), -float("inf"), tl.float32)
    total, sums = tl.zeros((256,), tl.float32), tl.zeros((256, size), tl.float32)
    for start in range(0, tokens, 64):
        keys = head + (start + tl.arange(0, 64))[:, None] * size
        scores = tl.dot(queries, tl.trans(tl.load(k + keys))) * (1.442695 / size**0.5)
        new_top = tl.maximum(top, tl.max(scores, 1))
        weights, kept = tl.exp2(scores - new_top[:, None]), tl.exp2(top - new_top)
        top, total = new_top, total * kept + tl.sum(weights, 1)
        sums = tl.dot(weights.to(tl.bfloat16), tl.load(v + keys), sums * kept[:, None])
    tl.store(out + rows, sums / total[:, None])


@dataclass
class Job:
    kernel: Any
    sizes: dict[str, int]
    waves: int = 4
    element: str = "bf16"

    def compile(self, chip: str) -> str:
        """Its assembly, for aligned tensors of under 2 GB."""
        names = self.kernel.arg_names
        types = {
            x: "constexpr" if x in self.sizes else f"*{self.element}" for x in names
        }
        facts = [["tt.divisibility", 16], ["tt.pointer_range", 32]]
        pointers = {(i,): facts for i, x in enumerate(names) if x not in self.sizes}
        compiled = triton.compile(
            triton.compiler.ASTSource(self.kernel, types, self.sizes, pointers),
            target=GPUTarget("hip", chip, 64),
            options={"num_warps": self.waves},
        )
        return str(compiled.asm["amdgcn"])


# By the names of the workloads.
JOBS = {
    "chain_sum_axis2": Job(chain_sum, {"length": 64, "rows": 64}, element="fp32"),
    "bias_gelu": Job(bias_gelu, {"block": 2048}),
    "swiglu": Job(swiglu, {"half": 14336, "block": 2048}),
    "softmax_4k": Job(softmax, {"length": 4096}),
    "rmsnorm": Job(rmsnorm, {"length": 4096}),
    "linear_relu_bf16/4096x4096x4096": Job(linear, {"size": 4096, "side": 256}, 8),
    "attention/64x4096x64": Job(attention, {"tokens": 4096, "size": 64}, 8),
    "attention/64x4096x128": Job(attention, {"tokens": 4096, "size": 128}, 8),
}
