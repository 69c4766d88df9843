"""Sorting, searching and sets."""

import math
from typing import Literal, NamedTuple

from mlir_fuse import _native
from mlir_fuse._dtypes import isdtype, result_type
from mlir_fuse._elementwise import isnan, minimum, where
from mlir_fuse._manipulation import concat, take
from mlir_fuse._native import ArgumentError, DType, Op, Tensor
from mlir_fuse._reductions import cumulative_sum, diff

_SORT, _ARGSORT = Op("sort"), Op("argsort")


def _precedes(a: Tensor, b: Tensor) -> Tensor:
    """`a < b`, with NaN after all numbers."""
    if a.dtype == DType.bool:
        return ~a & b
    if not isdtype(a.dtype, "real floating"):
        return a < b
    return ~(a >= b) & ~isnan(a)


def _sort(
    x: Tensor, axis: int, descending: bool, first: int = -1
) -> tuple[Tensor, Tensor]:
    """The sorted elements and where each was. The two share one sort."""
    values = _native.sort(_SORT, x, axis, descending, first)
    return values, _native.sort(_ARGSORT, x, axis, descending, first)


def sort(
    x: Tensor, /, axis: int = -1, *, descending: bool = False, stable: bool = True
) -> Tensor:
    """The elements in order along `axis`. NaN is the largest. It is always stable."""
    return _native.sort(_SORT, x, axis, descending, -1)


def argsort(
    x: Tensor, /, axis: int = -1, *, descending: bool = False, stable: bool = True
) -> Tensor:
    """The positions along `axis` from which `sort` takes its elements."""
    return _native.sort(_ARGSORT, x, axis, descending, -1)


def top_k(
    x: Tensor, k: int, /, axis: int = -1, *, largest: bool = True
) -> tuple[Tensor, Tensor]:
    """The `k` largest or smallest along `axis`, in order, and their positions."""
    if k < 0:
        raise ArgumentError(f"top_k: expected a count that is not negative, got {k}")
    return _sort(x, axis, largest, k)


def _advance(
    ordered: Tensor, values: Tensor, places: Tensor, step: int, side: str
) -> Tensor:
    """One step of a binary search: `places + step`, where that is not too far."""
    further = minimum(places + step, ordered.size)
    last = take(ordered, further - 1)
    passes = _precedes(last, values) if side == "left" else ~_precedes(values, last)
    return where(passes, further, places)


def searchsorted(
    x1: Tensor,
    x2: Tensor | int | float,
    /,
    *,
    side: Literal["left", "right"] = "left",
    sorter: Tensor | None = None,
) -> Tensor:
    """Where each of `x2` would go in the sorted vector `x1`, or in `x1[sorter]`."""
    if side not in ("left", "right"):
        raise ArgumentError(f"searchsorted: expected 'left' or 'right', got {side!r}")
    if x1.ndim != 1:
        raise ArgumentError(f"searchsorted: expected a vector, got shape {x1.shape}")
    dtype = result_type(x1, x2)
    if not isinstance(x2, Tensor):
        x2 = _native.full(
            x1.device, DType.float64 if dtype != x1.dtype else dtype, (), x2
        )
    if isdtype(x1.dtype, "real floating") != isdtype(x2.dtype, "real floating"):
        # A narrower float would round the integers.
        dtype = DType.float64
    ordered = _native.cast(x1 if sorter is None else take(x1, sorter), dtype)
    values = _native.reshape(_native.cast(x2, dtype), x2.size)
    places = _native.full(x1.device, DType.int64, values.shape, 0)
    for level in reversed(range(ordered.size.bit_length())):
        _native.flush()
        places = _advance(ordered, values, places, 1 << level, side)
    _native.flush()
    return _native.reshape(places, x2.shape)


def flat_nonzero(x: Tensor) -> Tensor:
    """The row-major positions of the elements that are not zero."""
    counts = cumulative_sum(_native.reshape(_native.cast(x, DType.bool), x.size))
    _native.flush()
    total = int(counts[-1]) if x.size else 0
    return searchsorted(counts, _native.iota(x.device, total), side="right")


def nonzero(x: Tensor, /) -> tuple[Tensor, ...]:
    """For each axis, the positions of the elements that are not zero. It waits."""
    if x.ndim == 0:
        raise ArgumentError("nonzero: expected at least one axis")
    flat = flat_nonzero(x)
    if x.ndim == 1:
        return (flat,)
    return tuple(
        flat // math.prod(x.shape[axis + 1 :]) % extent
        for axis, extent in enumerate(x.shape)
    )


class UniqueAllResult(NamedTuple):
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class UniqueCountsResult(NamedTuple):
    values: Tensor
    counts: Tensor


class UniqueInverseResult(NamedTuple):
    values: Tensor
    inverse_indices: Tensor


class _Runs:
    """The elements of a tensor, sorted into runs of equal ones."""

    def __init__(self, x: Tensor) -> None:
        self.x = x
        ordered, self.origins = _sort(_native.reshape(x, x.size), 0, False)
        first = _native.full(x.device, DType.bool, min(x.size, 1), True)
        self.starts = flat_nonzero(concat([first, ordered[1:] != ordered[:-1]]))
        self.values = take(ordered, self.starts)

    def count(self) -> Tensor:
        end = _native.full(self.x.device, DType.int64, 1, self.x.size)
        return diff(self.starts, append=end)

    def invert(self) -> Tensor:
        ranks = _native.reshape(argsort(self.origins), self.x.shape)
        return searchsorted(self.starts, ranks, side="right") - 1


def unique_values(x: Tensor, /) -> Tensor:
    """The distinct elements, in order. Each NaN is distinct. It waits."""
    return _Runs(x).values


def unique_counts(x: Tensor, /) -> UniqueCountsResult:
    """`unique_values`, and how often each occurs."""
    runs = _Runs(x)
    return UniqueCountsResult(runs.values, runs.count())


def unique_inverse(x: Tensor, /) -> UniqueInverseResult:
    """`unique_values`, and which of them each element is."""
    runs = _Runs(x)
    return UniqueInverseResult(runs.values, runs.invert())


def unique_all(x: Tensor, /) -> UniqueAllResult:
    """`unique_values`, where each first occurs, `unique_inverse` and the counts."""
    runs = _Runs(x)
    firsts = take(runs.origins, runs.starts)
    return UniqueAllResult(runs.values, firsts, runs.invert(), runs.count())
