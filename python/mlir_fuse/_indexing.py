"""`x[key]` and `x[key] = value`, by NumPy's rules."""

import functools
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from types import EllipsisType
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from mlir_fuse import _native
from mlir_fuse._creation import asarray
from mlir_fuse._dtypes import Operand, isdtype, result_type
from mlir_fuse._elementwise import where
from mlir_fuse._manipulation import moveaxis, take
from mlir_fuse._native import ArgumentError, DType, Op, Tensor
from mlir_fuse._sorting import flat_nonzero

Index = SupportsIndex | slice | EllipsisType | None | NDArray[Any] | list[Any]
Key = Index | tuple[Index, ...]
# An index after `_normalize`. A tensor is a mask, or integers with some axes.
_Entry = int | slice | EllipsisType | None | Tensor


def _normalize(x: Tensor, index: Any) -> _Entry:
    if type(index) in (int, slice, EllipsisType) or index is None:
        entry: _Entry = index
        return entry
    if isinstance(index, bool | np.bool_ | list | tuple | range | np.ndarray):
        is_empty = isinstance(index, Sequence) and not index
        index = asarray(index, dtype=DType.int64 if is_empty else None, device=x.device)
    if isinstance(index, Tensor):
        if isdtype(index.dtype, "real floating"):
            raise IndexError(f"expected integers or a mask, got {index.dtype.name}")
        if index.ndim or index.dtype == DType.bool:
            return index
    if not hasattr(index, "__index__"):
        raise IndexError(
            "expected integers, slices, ..., None, or arrays of integers or bools, "
            f"got a {type(index).__name__}"
        )
    return operator.index(index)


def _is_mask(entry: _Entry) -> bool:
    return isinstance(entry, Tensor) and entry.dtype == DType.bool


def _count_axes(entry: _Entry) -> int:
    if isinstance(entry, Tensor) and _is_mask(entry):
        return entry.ndim
    return int(entry is not None and entry is not ...)


def _expand(entries: list[_Entry], rank: int) -> list[_Entry]:
    """The entries with slices for the ellipsis, or else for the last axes."""
    places = [i for i, entry in enumerate(entries) if entry is ...]
    if len(places) > 1:
        raise IndexError("an index can have only one ellipsis")
    missing = rank - sum(map(_count_axes, entries))
    if missing < 0:
        raise IndexError(f"too many indices for a tensor with {rank} axes")
    place = places[0] if places else len(entries)
    return [*entries[:place], *[slice(None)] * missing, *entries[place + 1 :]]


@dataclass
class _Slice:
    """What integers, slices and None select: a slice, and the shape that it gets."""

    offsets: list[int] = field(default_factory=list)
    extents: list[int] = field(default_factory=list)
    steps: list[int] = field(default_factory=list)
    shape: list[int] = field(default_factory=list)
    # The arrays among the entries, by the axis of `shape` that each indexes. The
    # axes that a mask covers are one axis there.
    arrays: dict[int, Tensor] = field(default_factory=dict)

    def add(self, chosen: range) -> None:
        self.offsets.append(chosen.start)
        self.extents.append(len(chosen))
        self.steps.append(chosen.step if len(chosen) > 1 else 1)

    def read(self, x: Tensor) -> Tensor:
        part = _native.slice(x, self.offsets, self.extents, self.steps)
        return _native.reshape(part, self.shape)

    def write(self, x: Tensor, update: Tensor) -> Tensor:
        update = _native.reshape(update, self.extents)
        return _native.update_slice(x, update, self.offsets, self.steps)


def _select(shape: tuple[int, ...], entries: list[_Entry]) -> _Slice:
    selection = _Slice()
    extents = iter(shape)
    for entry in _expand(entries, len(shape)):
        if isinstance(entry, slice):
            selection.add(range(next(extents))[entry])
            selection.shape.append(selection.extents[-1])
        elif isinstance(entry, int):
            extent = next(extents)
            if not -extent <= entry < extent:
                raise IndexError(f"index {entry} is out of range for {extent} elements")
            selection.add(range(entry % extent, entry % extent + 1))
        elif isinstance(entry, Tensor):
            covered = tuple(next(extents) for _ in range(_count_axes(entry)))
            if _is_mask(entry) and entry.shape != covered:
                raise IndexError(f"a mask of shape {entry.shape} does not fit {shape}")
            for extent in covered:
                selection.add(range(extent))
            selection.arrays[len(selection.shape)] = entry
            selection.shape.append(math.prod(covered))
        else:
            selection.shape.append(1)
    return selection


class _Gather:
    """What arrays select from a slice, as positions along one axis of `rows`.

    That axis stands for all that the arrays index. It has their place if they and
    the integers are next to each other in the key, and else comes first.
    """

    def __init__(self, x: Tensor, entries: list[_Entry], selection: _Slice) -> None:
        self.axes = tuple(selection.arrays)
        places = [i for i, one in enumerate(entries) if isinstance(one, Tensor | int)]
        self.axis = self.axes[0] if places[-1] - places[0] < len(places) else 0
        self.together = tuple(range(self.axis, self.axis + len(self.axes)))
        part = moveaxis(selection.read(x), self.axes, self.together)
        self.unmerged = part.shape
        extents = [selection.shape[axis] for axis in self.axes]
        self.count = math.prod(extents)
        self.rows = _native.reshape(part, self.around((self.count,)))
        arrays = [
            flat_nonzero(array) if _is_mask(array) else array
            for array in selection.arrays.values()
        ]
        try:
            shape = np.broadcast_shapes(*(array.shape for array in arrays))
        except ValueError:
            shapes = " and ".join(str(array.shape) for array in arrays)
            raise IndexError(f"indices of shapes {shapes} do not broadcast") from None
        if self.count == 0 and 0 not in shape:
            raise IndexError("an index is out of range for 0 elements")
        self.positions = self.flatten(arrays, extents)

    def around(self, middle: tuple[int, ...]) -> tuple[int, ...]:
        """The shape with `middle` in the place of the indexed axes."""
        after = self.unmerged[self.axis + len(self.axes) :]
        return self.unmerged[: self.axis] + middle + after

    def flatten(self, arrays: list[Tensor], extents: list[int]) -> Tensor:
        """Row-major positions, and `count` where some index is out of range."""
        terms, checks = [], []
        for axis, (array, extent) in enumerate(zip(arrays, extents, strict=True)):
            index = _native.cast(array, DType.int64)
            if isdtype(array.dtype, "signed integer"):
                index = where(index < 0, index + extent, index)
            checks.append((index >= 0) & (index < extent))
            terms.append(index * math.prod(extents[axis + 1 :]))
        is_valid = functools.reduce(operator.and_, checks)
        return where(is_valid, functools.reduce(operator.add, terms), self.count)

    def read(self) -> Tensor:
        return take(self.rows, self.positions, self.axis)

    def write(self, value: Operand) -> Tensor:
        """The slice with `value` at the positions. Of equal positions the last wins."""
        update = _fill(self.rows, self.around(self.positions.shape), value)
        rows, positions = self.rows, _native.reshape(self.positions, -1)
        if positions.size:
            if int(positions.max()) == self.count:
                raise IndexError("an index in an assignment is out of range")
            update = _native.reshape(update, self.around(positions.shape))
            shape = [-1 if axis == self.axis else 1 for axis in range(rows.ndim)]
            positions = _native.reshape(positions, shape)
            rows = _native.scatter(Op("scatter"), rows, positions, update, self.axis)
        return moveaxis(_native.reshape(rows, self.unmerged), self.together, self.axes)


def _parse(x: Tensor, key: Key) -> list[_Entry]:
    return [_normalize(x, one) for one in (key if isinstance(key, tuple) else (key,))]


def get_item(x: Tensor, key: Key) -> Tensor:
    if isinstance(key, Tensor) and isdtype(key.dtype, "integral"):
        return take(x, key, 0)
    entries = _parse(x, key)
    selection = _select(x.shape, entries)
    if selection.arrays:
        return _Gather(x, entries, selection).read()
    return selection.read(x)


def _fill(x: Tensor, shape: Sequence[int], value: Operand) -> Tensor:
    """`value` in the type of `x` and in `shape`, less its leading axes of one."""
    if isinstance(value, Tensor):
        while value.ndim > len(shape) and value.shape[0] == 1:
            value = value[0]
    return _native.full(x.device, x.dtype, shape, value)


def set_item(x: Tensor, key: Key, value: Any) -> None:
    if isinstance(value, np.generic):
        value = value.item()
    if not isinstance(value, Operand):
        if not isinstance(value, list | tuple | range) and not hasattr(value, "shape"):
            raise ArgumentError(f"cannot assign a {type(value).__name__} to elements")
        value = asarray(value, dtype=x.dtype, device=x.device)
    if not isinstance(value, Tensor) and result_type(x, value) != x.dtype:
        raise ArgumentError(f"cannot assign {value!r} to {x.dtype.name} elements")
    entries = _parse(x, key)
    selection = _select(x.shape, entries)
    if not selection.arrays:
        x._assign(selection.write(x, _fill(x, selection.shape, value)))
        return
    (axis, mask), *others = selection.arrays.items()
    after = selection.shape[axis + 1 :]
    is_uniform = not isinstance(value, Tensor) or value.size == 1
    if len(entries) == 1 and isinstance(value, Tensor):
        is_uniform = math.prod(value.shape[: max(value.ndim - len(after), 0)]) == 1
    if others or not _is_mask(mask) or not is_uniform:
        x._assign(selection.write(x, _Gather(x, entries, selection).write(value)))
        return
    # Every place of the mask gets the same, so nothing needs to be counted.
    mask = _native.reshape(mask, (mask.size, *[1] * len(after)))
    update = where(mask, _fill(x, after, value), selection.read(x))
    x._assign(selection.write(x, update))
