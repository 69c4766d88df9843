"""The workloads' vocabulary in PyTorch and in JAX, as their users would write it."""

from collections.abc import Sequence

import torch
from torch.nn import functional

from harness.dtypes import DTYPES, FLOATS, name_of
from harness.ops import NORM_EPSILON, Array, Axes, Ops

TORCH_DTYPES = {name: getattr(torch, dtype.name) for name, dtype in DTYPES.items()}
_NAMES = {dtype: name for name, dtype in TORCH_DTYPES.items()}
_ACTIVATIONS = ("gelu", "silu", "relu")
# As PyTorch and NumPy call them.
_RENAMED = {
    "select": "where",
    "and": "bitwise_and",
    "shift_right": "bitwise_right_shift",
    "min": "amin",
    "max": "amax",
}


class TorchOps(Ops):
    def elementwise(self, name: str, *operands: Array) -> Array:
        library = functional if name in _ACTIVATIONS else torch
        return getattr(library, _RENAMED.get(name, name))(*operands)

    def reduce(self, name: str, x: Array, axes: Axes, keep: bool) -> Array:
        function = getattr(torch, _RENAMED.get(name, name))
        return function(x, axes[0] if len(axes) == 1 else axes, keep)

    def iota(self, like: Array, axis: int, dtype: str) -> Array:
        line = torch.arange(like.shape[axis], device=like.device)
        return self.cast(line, dtype).reshape(-1, *[1] * (like.ndim - 1 - axis))

    def dtype(self, x: Array) -> str:
        return _NAMES[x.dtype]

    def cast(self, x: Array, dtype: str) -> Array:
        return x.to(TORCH_DTYPES[dtype])

    def transpose(self, x: Array, axes: Axes) -> Array:
        return x.permute(axes)

    def concat(self, parts: Sequence[Array], axis: int) -> Array:
        return torch.cat(parts, axis)

    def pad(self, x: Array, value: float, low: Axes, high: Axes) -> Array:
        sides = [n for pair in zip(low[::-1], high[::-1], strict=True) for n in pair]
        return functional.pad(x, sides, value=value)

    def conv(self, x: Array, w: Array, stride: int) -> Array:
        x, w = x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2)
        return functional.conv2d(x, w, None, stride, w.shape[2] // 2).permute(
            0, 2, 3, 1
        )

    def depthwise_conv(self, x: Array, w: Array) -> Array:
        return functional.conv2d(x, w[:, None], None, 1, w.shape[1] // 2, 1, w.shape[0])

    def pick(self, x: Array, index: Array, axis: int) -> Array:
        return x.gather(axis, index.long().unsqueeze(axis)).squeeze(axis)

    def cumsum(self, x: Array, axis: int) -> Array:
        return torch.cumsum(x, axis)

    def sort_rows(self, x: Array) -> Array:
        return torch.sort(x).values

    def dropout(self, x: Array, rate: float) -> Array:
        return functional.dropout(x, rate)

    def top_k(self, x: Array, k: int) -> tuple[Array, Array]:
        values, positions = torch.topk(x, k)
        return values, positions

    def segment_sum(self, like: Array, ids: Array, rows: Array) -> Array:
        return torch.zeros_like(like).index_add(0, ids.long(), rows)

    def bin_rows(self, x: Array, ids: Array) -> Array:
        return torch.zeros_like(x).scatter_add(1, ids.long(), x)

    def lookup(self, table: Array, ids: Array) -> Array:
        return functional.embedding(ids, table)

    def softmax(self, x: Array, axis: int) -> Array:
        return torch.softmax(x, axis)

    def logsumexp(self, x: Array, axis: int) -> Array:
        return torch.logsumexp(x, axis)

    def variance_and_mean(self, x: Array, axes: Axes) -> tuple[Array, Array]:
        variance, mean = torch.var_mean(x, axes, correction=0)
        return variance, mean

    def layer_norm(self, x: Array, weight: Array, bias: Array) -> Array:
        return functional.layer_norm(x, x.shape[-1:], weight, bias, NORM_EPSILON)


class Float64Ops(TorchOps):
    """The reference. Given float64 inputs it never narrows, except that it rounds
    matrix products to `product_dtype`, if there is one."""

    def __init__(self, product_dtype: str = "") -> None:
        super().__init__()
        self.product_dtype = product_dtype or "f64"

    def matmul(self, a: Array, b: Array) -> Array:
        return (a @ b).to(TORCH_DTYPES[self.product_dtype]).double()

    def cast(self, x: Array, dtype: str) -> Array:
        return super().cast(x, "f64" if dtype in FLOATS else dtype)


class JaxOps(Ops):
    def __init__(self) -> None:
        import jax

        self.jax = jax

    def elementwise(self, name: str, *operands: Array) -> Array:
        if name == "gelu":
            (x,) = operands
            return self.jax.nn.gelu(self.widen(x), approximate=False).astype(x.dtype)
        if name in _RENAMED:
            return getattr(self.jax.numpy, _RENAMED[name])(*operands)
        library = self.jax.nn if name in _ACTIVATIONS else self.jax.lax
        return getattr(library, name)(*operands)

    def reduce(self, name: str, x: Array, axes: Axes, keep: bool) -> Array:
        axis = axes[0] if len(axes) == 1 else axes
        return getattr(self.jax.numpy, name)(x, axis=axis, keepdims=keep)

    def iota(self, like: Array, axis: int, dtype: str) -> Array:
        return self.jax.lax.broadcasted_iota(DTYPES[dtype], like.shape, axis)

    def dtype(self, x: Array) -> str:
        return name_of(x.dtype)

    def cast(self, x: Array, dtype: str) -> Array:
        return x.astype(DTYPES[dtype])

    def transpose(self, x: Array, axes: Axes) -> Array:
        return x.transpose(axes)

    def concat(self, parts: Sequence[Array], axis: int) -> Array:
        return self.jax.numpy.concatenate(parts, axis)

    def pad(self, x: Array, value: float, low: Axes, high: Axes) -> Array:
        sides = list(zip(low, high, strict=True))
        return self.jax.numpy.pad(x, sides, constant_values=value)

    def conv(self, x: Array, w: Array, stride: int) -> Array:
        border, axes = [(w.shape[1] // 2,) * 2] * 2, ("NHWC", "OHWI", "NHWC")
        return self.jax.lax.conv_general_dilated(
            x, w, (stride, stride), border, dimension_numbers=axes
        )

    def depthwise_conv(self, x: Array, w: Array) -> Array:
        return self.jax.lax.conv_general_dilated(
            x, w[:, None], (1, 1), "SAME", feature_group_count=w.shape[0]
        )

    def pick(self, x: Array, index: Array, axis: int) -> Array:
        jnp = self.jax.numpy
        return jnp.take_along_axis(x, jnp.expand_dims(index, axis), axis).squeeze(axis)

    def cumsum(self, x: Array, axis: int) -> Array:
        return self.jax.numpy.cumsum(x, axis)

    def sort_rows(self, x: Array) -> Array:
        return self.jax.numpy.sort(x)

    def dropout(self, x: Array, rate: float) -> Array:
        keeps = self.jax.random.bernoulli(self.jax.random.key(0), 1 - rate, x.shape)
        return self.jax.numpy.where(keeps, x / (1 - rate), 0)

    def top_k(self, x: Array, k: int) -> tuple[Array, Array]:
        values, positions = self.jax.lax.top_k(x, k)
        return values, positions

    def segment_sum(self, like: Array, ids: Array, rows: Array) -> Array:
        return self.jax.ops.segment_sum(rows, ids, like.shape[0])

    def bin_rows(self, x: Array, ids: Array) -> Array:
        return self.jax.vmap(lambda row, own: self.segment_sum(row, own, row))(x, ids)

    def softmax(self, x: Array, axis: int) -> Array:
        return self.jax.nn.softmax(self.widen(x), axis).astype(x.dtype)

    def logsumexp(self, x: Array, axis: int) -> Array:
        return self.jax.nn.logsumexp(x, axis)
