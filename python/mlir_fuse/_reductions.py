"""Statistics, searches, products and norms: all that works along axes."""

import builtins
import math
from collections.abc import Callable, Sequence
from typing import Protocol

from mlir_fuse import _native
from mlir_fuse._dtypes import Operand
from mlir_fuse._manipulation import (
    Axes,
    concat,
    moveaxis,
    resolve_axes,
    slice_axis,
)
from mlir_fuse._native import ArgumentError, DType, Op, Tensor


class Reduction(Protocol):
    def __call__(
        self, x: Tensor, /, axis: Axes | None = None, *, keepdims: bool = False
    ) -> Tensor: ...


class Accumulation(Protocol):
    def __call__(
        self,
        x: Tensor,
        /,
        axis: Axes | None = None,
        *,
        dtype: DType | None = None,
        keepdims: bool = False,
    ) -> Tensor: ...


class Moment(Protocol):
    def __call__(
        self,
        x: Tensor,
        /,
        axis: Axes | None = None,
        *,
        correction: float = 0.0,
        keepdims: bool = False,
    ) -> Tensor: ...


class Scan(Protocol):
    def __call__(
        self,
        x: Tensor,
        /,
        axis: int | None = None,
        *,
        dtype: DType | None = None,
        include_initial: bool = False,
    ) -> Tensor: ...


def _label(function: Callable[..., Tensor], name: str, doc: str) -> None:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc


def _reduction(name: str, doc: str) -> Reduction:
    op = Op(name)

    def reduce(
        x: Tensor, /, axis: Axes | None = None, *, keepdims: bool = False
    ) -> Tensor:
        return _native.reduce(op, x, axis, keepdims)

    _label(reduce, name, doc)
    return reduce


def _accumulation(name: str, doc: str) -> Accumulation:
    op = Op(name)

    def accumulate(
        x: Tensor,
        /,
        axis: Axes | None = None,
        *,
        dtype: DType | None = None,
        keepdims: bool = False,
    ) -> Tensor:
        if dtype is None:
            return _native.reduce(op, x, axis, keepdims)
        total = _native.reduce(op, _native.cast(x, dtype), axis, keepdims)
        return _native.cast(total, dtype)

    _label(accumulate, name, doc)
    return accumulate


def _moment(name: str, doc: str) -> Moment:
    op = Op(name)

    def moment(
        x: Tensor,
        /,
        axis: Axes | None = None,
        *,
        correction: float = 0.0,
        keepdims: bool = False,
    ) -> Tensor:
        return _native.reduce(op, x, axis, keepdims, correction)

    _label(moment, name, doc)
    return moment


def _scan(name: str, op: Op, identity: int, doc: str) -> Scan:
    def scan(
        x: Tensor,
        /,
        axis: int | None = None,
        *,
        dtype: DType | None = None,
        include_initial: bool = False,
    ) -> Tensor:
        if axis is None and x.ndim != 1:
            raise ArgumentError(f"{name}: the shape {x.shape} needs an axis")
        (own,) = resolve_axes(axis or 0, x.ndim)
        x = sum(x, (), dtype=dtype)
        totals = _native.cast(_native.scan(op, x, own, False), x.dtype)
        if not include_initial:
            return totals
        shape = (*x.shape[:own], 1, *x.shape[own + 1 :])
        return concat([_native.full(x.device, x.dtype, shape, identity), totals], own)

    _label(scan, name, doc)
    return scan


sum = _accumulation("sum", "The sum. Integers widen to 64 bits.")
prod = _accumulation("prod", "The product. Integers widen to 64 bits.")
mean = _reduction("mean", "The mean.")
max = _reduction("max", "The largest element; NaN wins.")
min = _reduction("min", "The smallest element; NaN wins.")
argmax = _reduction("argmax", "Where the first NaN is, or else the first largest.")
argmin = _reduction("argmin", "Where the first NaN is, or else the first smallest.")
all = _reduction("all", "Whether no element is zero.")
any = _reduction("any", "Whether some element is not zero.")
logsumexp = _reduction("logsumexp", "`log(sum(exp(x)))` without overflow.")
var = _moment("var", "The squared deviations, summed, over `count - correction`.")
std = _moment("std", "The square root of `var`.")
cumulative_sum = _scan("cumulative_sum", Op("cumsum"), 0, "The running sums.")
cumulative_prod = _scan("cumulative_prod", Op("cumprod"), 1, "The running products.")

_SOFTMAX, _LOG_SOFTMAX = Op("softmax"), Op("log_softmax")
_LAYER_NORM, _RMS_NORM = Op("layer_norm"), Op("rms_norm")


def count_nonzero(
    x: Tensor, /, axis: Axes | None = None, *, keepdims: bool = False
) -> Tensor:
    """How many elements are not zero."""
    return sum(_native.cast(x, DType.bool), axis, keepdims=keepdims)


def diff(
    x: Tensor,
    /,
    n: int = 1,
    axis: int = -1,
    *,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
) -> Tensor:
    """The differences of neighbours along `axis`, taken `n` times."""
    if n < 0:
        raise ArgumentError(f"diff: expected n of 0 or more, got {n}")
    (axis,) = resolve_axes(axis, x.ndim)
    x = concat([part for part in (prepend, x, append) if part is not None], axis)
    for _ in range(builtins.min(n, x.shape[axis])):
        x = slice_axis(x, axis, 1, None) - slice_axis(x, axis, 0, -1)
    return x


def softmax(x: Tensor, /, axis: int = -1) -> Tensor:
    """Exponentiate `x`, and scale each slice along `axis` to sum to one."""
    return _native.softmax(_SOFTMAX, x, axis)


def log_softmax(x: Tensor, /, axis: int = -1) -> Tensor:
    """`x - logsumexp(x)` along `axis`."""
    return _native.softmax(_LOG_SOFTMAX, x, axis)


def layer_norm(
    x: Tensor,
    /,
    weight: Operand | None = None,
    bias: Operand | None = None,
    *,
    axis: Axes = -1,
    eps: float = 1e-5,
) -> Tensor:
    """`(x - mean(x)) / sqrt(var(x) + eps) * weight + bias` along `axis`."""
    if weight is None and bias is not None:
        weight = 1
    operands = [operand for operand in (x, weight, bias) if operand is not None]
    return _native.normalize(_LAYER_NORM, operands, axis, eps)


def rms_norm(
    x: Tensor, /, weight: Operand | None = None, *, axis: Axes = -1, eps: float = 1e-6
) -> Tensor:
    """`x / sqrt(mean(x * x) + eps) * weight` along `axis`."""
    operands = [x] if weight is None else [x, weight]
    return _native.normalize(_RMS_NORM, operands, axis, eps)


def matmul(x1: Tensor, x2: Tensor, /) -> Tensor:
    """`x1 @ x2`."""
    return _native.matmul(x1, x2)


def vecdot(x1: Tensor, x2: Tensor, /, *, axis: int = -1) -> Tensor:
    """The dot products along `axis`. The other axes broadcast."""
    rows, columns = moveaxis(x1, axis, -1), moveaxis(x2, axis, -1)
    return matmul(rows[..., None, :], columns[..., None])[..., 0, 0]


def tensordot(
    x1: Tensor, x2: Tensor, /, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Tensor:
    """The products, summed over the last `axes` of `x1` and the first of `x2`."""
    left, right = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    count = len(left)
    a = moveaxis(x1, tuple(left), tuple(range(-count, 0)))
    b = moveaxis(x2, tuple(right), tuple(range(count)))
    rows, inner = a.shape[: a.ndim - count], a.shape[a.ndim - count :]
    if inner != b.shape[:count]:
        raise ArgumentError(f"tensordot: {inner} differs from {b.shape[:count]}")
    columns = b.shape[count:]
    product = matmul(
        _native.reshape(a, (math.prod(rows), math.prod(inner))),
        _native.reshape(b, (math.prod(inner), math.prod(columns))),
    )
    return _native.reshape(product, rows + columns)
