"""The standard's creation functions. Floats are float32 unless told otherwise."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from mlir_fuse import _exchange, _native
from mlir_fuse._dtypes import Scalar, default_dtype, numpy_dtype
from mlir_fuse._elementwise import where
from mlir_fuse._native import ArgumentError, DType, Tensor
from mlir_fuse._session import DeviceLike, resolve_device

Shape = int | Sequence[int]


def _convert(x: Tensor, dtype: DType | None, copy: bool | None) -> Tensor:
    if dtype is None or dtype == x.dtype:
        return x
    if copy is False:
        raise ValueError(f"asarray: only a copy of {x.dtype.name} is {dtype.name}")
    return _native.cast(x, dtype)


def _find_kinds(obj: Any) -> set[object]:
    """Python's types of the plain numbers in nested lists, and NumPy's of the rest."""
    if isinstance(obj, Tensor):
        return {numpy_dtype(obj.dtype)}
    if isinstance(obj, int | float) and not isinstance(obj, np.generic):
        return {int if isinstance(obj, int) else float}
    if not isinstance(obj, Sequence) or hasattr(obj, "itemsize"):
        return {np.asarray(obj).dtype}
    kinds: set[object] = set(map(type, obj))
    return kinds if kinds <= {int, float} else set().union(*map(_find_kinds, obj))


def asarray(
    obj: Any,
    /,
    *,
    dtype: DType | None = None,
    device: DeviceLike = None,
    copy: bool | None = None,
) -> Tensor:
    """A tensor with the values of a number, of nested lists, or of an array.

    Another library's array is copied unless `copy` is False, as a tensor's ops
    run later and would see what is written to it meanwhile.
    """
    if isinstance(obj, Tensor):
        moved = obj if device is None else obj.to_device(device)
        if moved is not obj and copy is False:
            raise ValueError(f"asarray: a tensor leaves {obj.device} only as a copy")
        return _convert(_exchange.snapshot(moved) if copy else moved, dtype, copy)
    if hasattr(obj, "__dlpack__") and (
        copy is False or not isinstance(obj, np.ndarray)
    ):
        tensor = _exchange.from_dlpack(obj, device=device, copy=copy is not False)
        return _convert(tensor, dtype, copy)
    if copy is False:
        raise ValueError(f"asarray: a {type(obj).__name__} needs a copy")
    array = np.asarray(obj, None if dtype is None else numpy_dtype(dtype))
    if dtype is None and array.dtype == np.float64:
        kinds = _find_kinds(obj)
        if kinds == {int}:
            raise ArgumentError("asarray: no integer type holds all these numbers")
        if not kinds or (float in kinds and array.dtype not in kinds):
            array = array.astype(np.float32)
    return _exchange.from_numpy(array, resolve_device(device))


def full(
    shape: Shape,
    fill_value: Scalar,
    *,
    dtype: DType | None = None,
    device: DeviceLike = None,
) -> Tensor:
    """A tensor of one value."""
    dtype = default_dtype(fill_value) if dtype is None else dtype
    return _native.full(resolve_device(device), dtype, shape, fill_value)


def zeros(
    shape: Shape, *, dtype: DType | None = None, device: DeviceLike = None
) -> Tensor:
    """A tensor of zeros."""
    return full(shape, 0.0, dtype=dtype, device=device)


def ones(
    shape: Shape, *, dtype: DType | None = None, device: DeviceLike = None
) -> Tensor:
    """A tensor of ones."""
    return full(shape, 1.0, dtype=dtype, device=device)


def full_like(
    x: Tensor,
    /,
    fill_value: Scalar,
    *,
    dtype: DType | None = None,
    device: DeviceLike = None,
) -> Tensor:
    """A tensor of one value, otherwise like `x`."""
    dtype = x.dtype if dtype is None else dtype
    return full(x.shape, fill_value, dtype=dtype, device=device or x.device)


def zeros_like(
    x: Tensor, /, *, dtype: DType | None = None, device: DeviceLike = None
) -> Tensor:
    """A tensor of zeros, otherwise like `x`."""
    return full_like(x, 0, dtype=dtype, device=device)


def ones_like(
    x: Tensor, /, *, dtype: DType | None = None, device: DeviceLike = None
) -> Tensor:
    """A tensor of ones, otherwise like `x`."""
    return full_like(x, 1, dtype=dtype, device=device)


# Zeros that are overwritten before they are read are never stored.
empty = zeros
empty_like = zeros_like


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DType | None = None,
    device: DeviceLike = None,
) -> Tensor:
    """The values from `start` in steps of `step`, up to but without `stop`."""
    if stop is None:
        start, stop = 0, start
    if step == 0:
        raise ArgumentError("arange: the step is 0")
    exact = all(isinstance(x, int | np.integer) for x in (start, stop, step))
    count = -((start - stop) // step) if exact else math.ceil((stop - start) / step)
    values = _native.iota(resolve_device(device), max(int(count), 0))
    if not exact:
        values = _native.cast(values, DType.float64)
    if step != 1:
        values = values * step
    if start != 0:
        values = values + start
    return _native.cast(values, dtype or (DType.int64 if exact else DType.float32))


def linspace(
    start: float,
    stop: float,
    /,
    num: int,
    *,
    dtype: DType | None = None,
    device: DeviceLike = None,
    endpoint: bool = True,
) -> Tensor:
    """`num` evenly spaced values from `start` to `stop`."""
    index = _native.iota(resolve_device(device), num)
    steps = max(num - endpoint, 1)
    values = _native.cast(index, DType.float64) * ((stop - start) / steps) + start
    return _native.cast(where(index == steps, stop, values), dtype or DType.float32)


def _diagonals(rows: int, columns: int, device: DeviceLike) -> Tensor:
    """The number of the diagonal that each element of a matrix is on."""
    target = resolve_device(device)
    row = _native.reshape(_native.iota(target, rows), (rows, 1))
    return _native.iota(target, columns) - row


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType | None = None,
    device: DeviceLike = None,
) -> Tensor:
    """A matrix with ones on diagonal `k`."""
    diagonals = _diagonals(n_rows, n_rows if n_cols is None else n_cols, device)
    return _native.cast(diagonals == k, dtype or DType.float32)


def _diagonals_of(x: Tensor) -> Tensor:
    if x.ndim < 2:
        raise ArgumentError(f"expected a matrix, got the shape {x.shape}")
    return _diagonals(x.shape[-2], x.shape[-1], x.device)


def tril(x: Tensor, /, *, k: int = 0) -> Tensor:
    """The matrices of `x` with zeros above diagonal `k`."""
    return where(_diagonals_of(x) <= k, x, False)


def triu(x: Tensor, /, *, k: int = 0) -> Tensor:
    """The matrices of `x` with zeros below diagonal `k`."""
    return where(_diagonals_of(x) >= k, x, False)


def meshgrid(*arrays: Tensor, indexing: Literal["xy", "ij"] = "xy") -> list[Tensor]:
    """Each vector, repeated along the axes of the others."""
    if indexing not in ("xy", "ij"):
        raise ArgumentError(f"meshgrid: expected 'xy' or 'ij', got {indexing!r}")
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    shape = [arrays[axis].size for axis in axes]
    return [
        _native.broadcast(
            _native.reshape(+x, [x.size if own == axis else 1 for own in sorted(axes)]),
            shape,
        )
        for x, axis in zip(arrays, axes, strict=True)
    ]
