"""The workloads' vocabulary in PyTorch and in JAX, as their users would write it."""

from collections.abc import Sequence

import torch
from torch.nn import functional

from harness.dtypes import DTYPES, FLOATS, name_of
from harness.ops import NORM_EPSILON, Array, Axes, Ops

TORCH_DTYPES = {name: getattr(torch, dtype.name) for name, dtype in DTYPES.items()}
_NAMES = {dtype: name for name, dtype in TORCH_DTYPES.items()}
_ACTIVATIONS = ("gelu", "silu", "relu")


class TorchOps(Ops):
    def elementwise(self, name: str, *operands: Array) -> Array:
        return getattr(functional if name in _ACTIVATIONS else torch, name)(*operands)

    def reduce(self, name: str, x: Array, axes: Axes, keep: bool) -> Array:
        return getattr(torch, name)(x, axes[0] if len(axes) == 1 else axes, keep)

    def dtype(self, x: Array) -> str:
        return _NAMES[x.dtype]

    def cast(self, x: Array, dtype: str) -> Array:
        return x.to(TORCH_DTYPES[dtype])

    def transpose(self, x: Array, axes: Axes) -> Array:
        return x.permute(axes)

    def concat(self, parts: Sequence[Array], axis: int) -> Array:
        return torch.cat(parts, axis)

    def pick(self, x: Array, index: Array, axis: int) -> Array:
        return x.gather(axis, index.long().unsqueeze(axis)).squeeze(axis)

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
    """The reference: given float64 inputs, it never narrows."""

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
        library = self.jax.nn if name in _ACTIVATIONS else self.jax.lax
        return getattr(library, name)(*operands)

    def reduce(self, name: str, x: Array, axes: Axes, keep: bool) -> Array:
        axis = axes[0] if len(axes) == 1 else axes
        return getattr(self.jax.numpy, name)(x, axis=axis, keepdims=keep)

    def dtype(self, x: Array) -> str:
        return name_of(x.dtype)

    def cast(self, x: Array, dtype: str) -> Array:
        return x.astype(DTYPES[dtype])

    def transpose(self, x: Array, axes: Axes) -> Array:
        return x.transpose(axes)

    def concat(self, parts: Sequence[Array], axis: int) -> Array:
        return self.jax.numpy.concatenate(parts, axis)

    def pick(self, x: Array, index: Array, axis: int) -> Array:
        jnp = self.jax.numpy
        return jnp.take_along_axis(x, jnp.expand_dims(index, axis), axis).squeeze(axis)

    def softmax(self, x: Array, axis: int) -> Array:
        return self.jax.nn.softmax(self.widen(x), axis).astype(x.dtype)

    def logsumexp(self, x: Array, axis: int) -> Array:
        return self.jax.nn.logsumexp(x, axis)
