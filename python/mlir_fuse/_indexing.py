"""`x[key]` and `x[key] = value`."""

import operator
from dataclasses import dataclass, field
from types import EllipsisType
from typing import SupportsIndex

from mlir_fuse import _native
from mlir_fuse._dtypes import Operand, isdtype, result_type
from mlir_fuse._elementwise import where
from mlir_fuse._manipulation import take
from mlir_fuse._native import ArgumentError, DType, Tensor

Index = SupportsIndex | slice | EllipsisType | None
Key = Index | tuple[Index, ...]


@dataclass
class _Selection:
    """A basic index: a slice, and the shape that it is then given."""

    offsets: list[int] = field(default_factory=list)
    extents: list[int] = field(default_factory=list)
    steps: list[int] = field(default_factory=list)
    shape: list[int] = field(default_factory=list)


def _expand(key: Key, rank: int) -> list[SupportsIndex | slice | None]:
    """The indices with one for each axis, and no ellipsis."""
    indices = key if isinstance(key, tuple) else (key,)
    given = [index for index in indices if index is not ...]
    if len(indices) - len(given) > 1:
        raise IndexError("an index can have only one ellipsis")
    missing = rank - sum(index is not None for index in given)
    if missing < 0:
        raise IndexError(f"too many indices for a tensor with {rank} axes")
    place = next((i for i, index in enumerate(indices) if index is ...), len(given))
    given[place:place] = [slice(None)] * missing
    return given


def _position(index: SupportsIndex, extent: int) -> int:
    is_array = isinstance(index, Tensor) and (index.ndim or index.dtype == DType.bool)
    if is_array or isinstance(index, bool) or not hasattr(index, "__index__"):
        raise IndexError(
            "expected integers, slices, ... and None, or one tensor of integers "
            f"by itself, got a {type(index).__name__}"
        )
    position = operator.index(index)
    if not -extent <= position < extent:
        raise IndexError(f"index {position} is out of range for {extent} elements")
    return position % extent


def _select(shape: tuple[int, ...], key: Key) -> _Selection:
    selection = _Selection()
    extents = iter(shape)
    for index in _expand(key, len(shape)):
        if index is None:
            selection.shape.append(1)
            continue
        if isinstance(index, slice):
            chosen = range(next(extents))[index]
            selection.shape.append(len(chosen))
        else:
            position = _position(index, next(extents))
            chosen = range(position, position + 1)
        selection.offsets.append(chosen.start)
        selection.extents.append(len(chosen))
        selection.steps.append(chosen.step if len(chosen) > 1 else 1)
    return selection


def get_item(x: Tensor, key: Key) -> Tensor:
    if isinstance(key, Tensor) and isdtype(key.dtype, "integral"):
        return take(x, key, 0)
    chosen = _select(x.shape, key)
    part = _native.slice(x, chosen.offsets, chosen.extents, chosen.steps)
    return _native.reshape(part, chosen.shape)


def set_item(x: Tensor, key: Key, value: Operand) -> None:
    if not isinstance(value, Tensor) and result_type(x, value) != x.dtype:
        raise ArgumentError(f"cannot assign {value!r} to {x.dtype.name} elements")
    if isinstance(key, Tensor) and key.dtype == DType.bool:
        if key.shape != x.shape[: key.ndim]:
            raise IndexError(f"a mask of shape {key.shape} does not fit {x.shape}")
        mask = _native.reshape(key, key.shape + (1,) * (x.ndim - key.ndim))
        filling = _native.full(x.device, x.dtype, x.shape[key.ndim :], value)
        x._assign(where(mask, filling, x))
        return
    chosen = _select(x.shape, key)
    update = _native.full(x.device, x.dtype, chosen.shape, value)
    update = _native.reshape(update, chosen.extents)
    x._assign(_native.update_slice(x, update, chosen.offsets, chosen.steps))
