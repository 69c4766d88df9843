"""The standard's functions that move elements."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from mlir_fuse import _native
from mlir_fuse._dtypes import Operand
from mlir_fuse._elementwise import maximum, minimum
from mlir_fuse._exchange import from_numpy
from mlir_fuse._native import ArgumentError, Op, Tensor

Axes = int | tuple[int, ...]

_TAKE, _TAKE_ALONG_AXIS = Op("take"), Op("take_along_axis")


def resolve_axes(axes: Axes, rank: int) -> tuple[int, ...]:
    """The same axes counted from 0. The error is an IndexError and a ValueError."""
    return tuple(np.lib.array_utils.normalize_axis_tuple(axes, rank))


def slice_axis(x: Tensor, axis: int, start: int | None, stop: int | None) -> Tensor:
    return x[(slice(None),) * axis + (slice(start, stop),)]


def reshape(
    x: Tensor, /, shape: int | Sequence[int], *, copy: bool | None = None
) -> Tensor:
    """The elements in row-major order under another shape, where one may be -1."""
    return _native.reshape(_native.copy(x) if copy else x, shape)


def permute_dims(x: Tensor, /, axes: Sequence[int]) -> Tensor:
    """Axis `i` of the result is axis `axes[i]` of `x`."""
    return _native.transpose(x, axes)


def matrix_transpose(x: Tensor, /) -> Tensor:
    """`x` with its last two axes exchanged."""
    return _native.transpose(x, [*range(x.ndim - 2), -1, -2])


def moveaxis(x: Tensor, source: Axes, destination: Axes, /) -> Tensor:
    """`x` with some axes in new places, and the others in their order."""
    moved, places = resolve_axes(source, x.ndim), resolve_axes(destination, x.ndim)
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return _native.transpose(x, order)


def flip(x: Tensor, /, axis: Axes | None = None) -> Tensor:
    """`x` reversed along some axes, or all."""
    return _native.flip(x, range(x.ndim) if axis is None else axis)


def broadcast_to(x: Tensor, /, shape: Sequence[int]) -> Tensor:
    """`x` repeated to fill `shape`. The repeats take no memory."""
    return _native.broadcast(x, shape)


def broadcast_arrays(*arrays: Tensor) -> list[Tensor]:
    """Each tensor in the shape that they broadcast to."""
    shape = np.broadcast_shapes(*(x.shape for x in arrays))
    return [_native.broadcast(x, shape) for x in arrays]


def expand_dims(x: Tensor, /, axis: Axes = 0) -> Tensor:
    """`x` with new axes of extent 1."""
    shape = list(x.shape)
    added = len(axis) if isinstance(axis, tuple) else 1
    for place in sorted(resolve_axes(axis, x.ndim + added)):
        shape.insert(place, 1)
    return _native.reshape(x, shape)


def squeeze(x: Tensor, /, axis: Axes) -> Tensor:
    """`x` without some axes of extent 1."""
    axes = resolve_axes(axis, x.ndim)
    if any(x.shape[own] != 1 for own in axes):
        raise ArgumentError(f"squeeze: axis {axis} of {x.shape} has not one element")
    return _native.reshape(x, [n for own, n in enumerate(x.shape) if own not in axes])


def concat(arrays: Sequence[Tensor], /, axis: int | None = 0) -> Tensor:
    """The tensors joined along `axis`, or flattened and joined if it is None."""
    if axis is None:
        return _native.concat([_native.reshape(x, -1) for x in arrays], 0)
    return _native.concat(arrays, axis)


def stack(arrays: Sequence[Tensor], /, axis: int = 0) -> Tensor:
    """The tensors joined along a new axis."""
    return _native.concat([expand_dims(x, axis) for x in arrays], axis)


def unstack(x: Tensor, /, axis: int = 0) -> tuple[Tensor, ...]:
    """The slices of `x` along `axis`, each without it."""
    return tuple(moveaxis(x, axis, 0))


def roll(x: Tensor, /, shift: Axes, axis: Axes | None = None) -> Tensor:
    """`x` shifted, with what leaves at one end coming in at the other."""
    if axis is None:
        return _native.reshape(roll(_native.reshape(x, -1), shift, 0), x.shape)
    x = +x
    for amount, one in np.broadcast(shift, axis):
        (own,) = resolve_axes(one, x.ndim)
        cut = -int(amount) % max(x.shape[own], 1)
        x = concat([slice_axis(x, own, cut, None), slice_axis(x, own, 0, cut)], own)
    return x


def _repeat_along(x: Tensor, axis: int, count: int, *, inner: bool) -> Tensor:
    """Repeats each element if `inner`, and else the whole axis."""
    if count == 1:
        return +x
    before, extent, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    pair = (extent, count) if inner else (count, extent)
    spread = _native.broadcast(expand_dims(x, axis + inner), before + pair + after)
    return _native.reshape(_native.copy(spread), (*before, extent * count, *after))


def repeat(x: Tensor, repeats: int | Tensor, /, axis: int | None = None) -> Tensor:
    """Each element several times. A tensor of `repeats` is read, which waits."""
    if axis is None:
        x, axis = _native.reshape(x, -1), 0
    (axis,) = resolve_axes(axis, x.ndim)
    if not isinstance(repeats, Tensor):
        return _repeat_along(x, axis, repeats, inner=True)
    indices = np.arange(x.shape[axis]).repeat(np.asarray(repeats, np.int64))
    return take(x, from_numpy(indices, x.device), axis)


def tile(x: Tensor, repetitions: Sequence[int], /) -> Tensor:
    """The whole of `x` several times along each axis."""
    x = _native.reshape(x, (1,) * (len(repetitions) - x.ndim) + x.shape)
    for axis, count in enumerate(repetitions, x.ndim - len(repetitions)):
        x = _repeat_along(x, axis, count, inner=False)
    return +x


def _pad_positions(x: Tensor, axis: int, before: int, after: int, mode: str) -> Tensor:
    """For each position of the padded axis, the one of `x` that it repeats."""
    n = x.shape[axis]
    if n == 0:
        raise ArgumentError(f"pad: axis {axis} of {x.shape} has nothing to repeat")
    position = _native.iota(x.device, before + n + after) - before
    if mode == "edge" or n == 1:
        return minimum(maximum(position, 0), n - 1)
    if mode == "wrap":
        return position % n
    # Forth and back, with the ends twice if it is symmetric.
    period = 2 * n if mode == "symmetric" else 2 * n - 2
    phase = position % period
    return minimum(phase, period - (mode == "symmetric") - phase)


def pad(
    x: Tensor,
    /,
    pad_width: int | Sequence[int] | Sequence[Sequence[int]],
    mode: Literal["constant", "edge", "reflect", "symmetric", "wrap"] = "constant",
    *,
    constant_values: Operand = 0,
) -> Tensor:
    """NumPy's `pad`. The width is one number, one pair, or a pair for each axis."""
    if mode not in ("constant", "edge", "reflect", "symmetric", "wrap"):
        raise ArgumentError(f"pad: no mode is called {mode!r}")
    widths = np.asarray(pad_width)
    fits = widths.ndim <= 2 and all(
        n in (1, wanted)
        for n, wanted in zip(widths.shape[::-1], (2, x.ndim), strict=False)
    )
    if not fits or widths.dtype.kind not in "iu" or (widths < 0).any():
        raise ArgumentError(f"pad: {pad_width} are no widths for the shape {x.shape}")
    for axis, pair in enumerate(np.broadcast_to(widths, (x.ndim, 2)).tolist()):
        if mode == "constant":
            shapes = [(*x.shape[:axis], n, *x.shape[axis + 1 :]) for n in pair]
            ends = [
                _native.full(x.device, x.dtype, one, constant_values) for one in shapes
            ]
            x = concat([ends[0], x, ends[1]], axis)
        elif any(pair):
            x = take(x, _pad_positions(x, axis, pair[0], pair[1], mode), axis)
    return +x


def take(x: Tensor, indices: Tensor, /, axis: int | None = None) -> Tensor:
    """The elements at `indices` along `axis`. One out of range raises at a read."""
    if axis is None and x.ndim != 1:
        raise ArgumentError(f"take: the shape {x.shape} needs an axis")
    return _native.take(_TAKE, x, indices, axis or 0)


def take_along_axis(x: Tensor, indices: Tensor, /, axis: int = -1) -> Tensor:
    """Like `take`, with indices of their own for each place on the other axes."""
    return _native.take(_TAKE_ALONG_AXIS, x, indices, axis)
