"""One vocabulary for a computation, whoever is to print, run or check it."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from harness.dtypes import FLOAT8S

Array = Any
Axes = tuple[int, ...]

REDUCTIONS = ("sum", "prod", "mean", "min", "max", "any", "all", "argmin", "argmax")
NORM_EPSILON = 1e-5


class Ops:
    """The dialect's named ops, as methods.

    `xp.tanh(x)` and every other name that is not defined here is elementwise.
    `xp.sum(x, axes, keep=False)` and the rest of REDUCTIONS take one axis or
    several. Arrays also have Python's arithmetic operators.
    """

    def __getattr__(self, name: str) -> Callable[..., Array]:
        if name.startswith("_"):
            raise AttributeError(name)
        method = self._reduce if name in REDUCTIONS else self.elementwise
        return functools.partial(method, name)

    def _reduce(self, name: str, x: Array, axes: int | Axes, keep: bool = False) -> Any:
        return self.reduce(name, x, (axes,) if isinstance(axes, int) else axes, keep)

    def elementwise(self, name: str, *operands: Array) -> Array:
        raise NotImplementedError

    def reduce(self, name: str, x: Array, axes: Axes, keep: bool) -> Array:
        raise NotImplementedError

    def dtype(self, x: Array) -> str:
        raise NotImplementedError

    def cast(self, x: Array, dtype: str) -> Array:
        raise NotImplementedError

    def transpose(self, x: Array, axes: Axes) -> Array:
        raise NotImplementedError

    def concat(self, parts: Sequence[Array], axis: int) -> Array:
        raise NotImplementedError

    def reshape(self, x: Array, shape: Axes) -> Array:
        return x.reshape(shape)

    def slice(self, x: Array, axis: int, start: int, size: int, step: int = 1) -> Array:
        return x[(*[slice(None)] * axis, slice(start, start + size * step, step))]

    def pad(self, x: Array, value: float, low: Axes, high: Axes) -> Array:
        raise NotImplementedError

    def conv(self, x: Array, w: Array, stride: int) -> Array:
        """Of images [n, h, w, c] with filters [f, h, w, c], padded by half a filter."""
        raise NotImplementedError

    def depthwise_conv(self, x: Array, w: Array) -> Array:
        """Of images [n, c, h, w] with filters [c, h, w], padded likewise."""
        raise NotImplementedError

    def pick(self, x: Array, index: Array, axis: int) -> Array:
        """One element along `axis`, which `index` and the result lack."""
        raise NotImplementedError

    def iota(self, like: Array, axis: int, dtype: str) -> Array:
        """Each element's position along `axis`, in a shape that broadcasts."""

    def cumsum(self, x: Array, axis: int) -> Array:
        raise NotImplementedError

    def sort_rows(self, x: Array) -> Array:
        raise NotImplementedError

    def dropout(self, x: Array, rate: float) -> Array:
        """Each library draws a mask of its own."""
        raise NotImplementedError

    def top_k(self, x: Array, k: int) -> tuple[Array, Array]:
        """The largest along the last axis, in order, and their positions."""
        raise NotImplementedError

    def segment_sum(self, like: Array, ids: Array, rows: Array) -> Array:
        """Zeros like the matrix `like`, with each of `rows` added at its ID."""
        raise NotImplementedError

    def bin_rows(self, x: Array, ids: Array) -> Array:
        """Zeros like the matrix `x`, with each element added at its ID in its row."""
        raise NotImplementedError

    def lookup(self, table: Array, ids: Array) -> Array:
        """The rows `table[ids]`."""
        return table[ids]

    def halves(self, x: Array) -> tuple[Array, Array]:
        """The two halves of the last axis."""
        half = x.shape[-1] // 2
        return x[..., :half], x[..., half:]

    def widen(self, x: Array) -> Array:
        """`x` in the type that its arithmetic is done in."""
        is_narrow = self.dtype(x) in ("f16", "bf16", *FLOAT8S)
        return self.cast(x, "f32") if is_narrow else x

    # What follows are definitions, for whoever has no op of that name.

    def matmul(self, a: Array, b: Array) -> Array:
        return a @ b

    def softmax(self, x: Array, axis: int) -> Array:
        wide = self.widen(x)
        e = self.exp(wide - self.max(wide, axis, keep=True))
        return self.cast(e / self.sum(e, axis, keep=True), self.dtype(x))

    def logsumexp(self, x: Array, axis: int) -> Array:
        wide = self.widen(x)
        total = self.sum(self.exp(wide - self.max(wide, axis, keep=True)), axis)
        return self.cast(self.log(total) + self.max(wide, axis), self.dtype(x))

    def var(self, x: Array, axes: Axes, keep: bool = False) -> Array:
        wide = self.widen(x)
        centered = wide - self.mean(wide, axes, keep=True)
        return self.cast(self.mean(self.square(centered), axes, keep), self.dtype(x))

    def variance_and_mean(self, x: Array, axes: Axes) -> tuple[Array, Array]:
        return self.var(x, axes), self.mean(x, axes)

    def layer_norm(self, x: Array, weight: Array, bias: Array) -> Array:
        """Over the last axis."""
        wide, last = self.widen(x), (len(x.shape) - 1,)
        scale = self.rsqrt(self.var(wide, last, keep=True) + NORM_EPSILON)
        normal = (wide - self.mean(wide, last, keep=True)) * scale
        return self.cast(normal * self.widen(weight) + self.widen(bias), self.dtype(x))


class Operators:
    """Gives a class of arrays Python's operators, through its `xp`."""

    xp: Ops

    def __add__(self, other: Array) -> Array:
        return self.xp.add(self, other)

    def __sub__(self, other: Array) -> Array:
        return self.xp.sub(self, other)

    def __rsub__(self, other: Array) -> Array:
        return self.xp.sub(other, self)

    def __mul__(self, other: Array) -> Array:
        return self.xp.mul(self, other)

    def __truediv__(self, other: Array) -> Array:
        return self.xp.div(self, other)

    def __neg__(self) -> Array:
        return self.xp.neg(self)


def as_tuple(results: Array) -> tuple[Array, ...]:
    return tuple(results) if isinstance(results, tuple | list) else (results,)
