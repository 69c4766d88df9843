"""Scatters, which give the same bits on every run."""

import math
from collections.abc import Sequence

import torch

from mlir_fuse.torch._builder import Operand, UnsupportedError, Value
from mlir_fuse.torch._lowering.registry import Site, axis_of, lowers
from mlir_fuse.torch._sizes import Size, plain

_REDUCTIONS = {
    "sum": "scatter_add",
    "prod": "scatter_mul",
    "amin": "scatter_min",
    "amax": "scatter_max",
}
# ATen replaces slices without sorting their indices. One kernel sorts this many.
_MOST_REPLACED = 4096


def _scatter(op: str, x: Value, indices: Value, updates: Value, axis: int) -> Value:
    """The operands are as the dialect takes them."""
    if x.dtype == torch.bool:
        op = {"scatter_add": "scatter_max", "scatter_mul": "scatter_min"}.get(op, op)
    x.builder.reduces = True
    operands = [x, indices, updates.to(x.dtype)]
    return x.builder.named(op, operands, x.shape, x.dtype, f"axis {axis}")


def _not_wrapping(indices: Value, extent: Size) -> Value:
    """Makes a negative index one that is reported."""
    indices = indices.to(torch.int64)
    return indices.apply("lt", 0).select(extent, indices)


def _scatter_slices(
    op: str, x: Value, axis: int, indices: Value, updates: Value
) -> Value:
    """The axes of `indices` stand for `axis` in `updates`."""
    count = plain(math.prod(indices.shape))
    if op == "scatter" and x.builder.example(count) > _MOST_REPLACED:
        raise UnsupportedError("it has too many indices to sort on chip")
    along = tuple(count if i == axis else 1 for i in range(x.rank))
    shape = (*x.shape[:axis], count, *x.shape[axis + 1 :])
    indices = x.builder.reshape(indices, along)
    return _scatter(op, x, indices, x.builder.reshape(updates, shape), axis)


def _scatter_elements(
    site: Site, op: str, x: Value, dim: int, indices: Value, source: Operand
) -> Value:
    axis = axis_of(x, dim)
    others = [i for i in range(x.rank) if i != axis]
    if not x.rank or x.rank != indices.rank:
        raise UnsupportedError("the tensor or the indices have no axes")
    if any(indices.shape[i] != x.shape[i] for i in others):
        raise UnsupportedError("the indices cover only a part of the tensor")
    if not isinstance(source, Value):
        updates = site.builder.broadcast(site.fitted(source), indices.shape)
    elif source.rank == x.rank:
        updates = site.builder.view(source, indices.shape, range(x.rank))
    else:
        raise UnsupportedError("the source has no axes")
    return _scatter(op, x, _not_wrapping(indices, x.shape[axis]), updates, axis)


@lowers("scatter.src scatter.value")
def _replace(site: Site, x: Value, dim: int, indices: Value, source: Operand) -> Value:
    return _scatter_elements(site, "scatter", x, dim, indices, source)


@lowers("scatter_add")
def _add(site: Site, x: Value, dim: int, indices: Value, source: Value) -> Value:
    return _scatter_elements(site, "scatter_add", x, dim, indices, source)


@lowers("scatter_reduce.two")
def _reduce(
    site: Site,
    x: Value,
    dim: int,
    indices: Value,
    source: Value,
    reduce: str,
    include_self: bool = True,
) -> Value:
    if reduce not in _REDUCTIONS:
        raise UnsupportedError(f"it is not translated for {reduce}")
    if not include_self:
        # A minimum or a maximum may take an update in twice.
        start = {"sum": 0, "prod": 1}.get(reduce, source)
        x = _scatter_elements(site, "scatter", x, dim, indices, start)
    return _scatter_elements(site, _REDUCTIONS[reduce], x, dim, indices, source)


@lowers("index_add")
def _index_add(
    site: Site, x: Value, dim: int, indices: Value, source: Value, alpha: Operand = 1
) -> Value:
    if not x.rank or source.rank != x.rank:
        raise UnsupportedError("the tensor or the source has no axes")
    axis = axis_of(x, dim)
    if alpha != 1:
        source = site.wide(source) * alpha
    indices = _not_wrapping(indices, x.shape[axis])
    return _scatter_slices("scatter_add", x, axis, indices, source)


@lowers("index_copy")
def _index_copy(site: Site, x: Value, dim: int, indices: Value, source: Value) -> Value:
    if not x.rank or source.rank != x.rank:
        raise UnsupportedError("the tensor or the source has no axes")
    axis = axis_of(x, dim)
    indices = _not_wrapping(indices, x.shape[axis])
    return _scatter_slices("scatter", x, axis, indices, source)


def _joined(indices: Sequence[Value], extents: Sequence[Size]) -> Value:
    """One index along axes that are merged. It is out of range if any of them is."""
    if len(indices) == 1:
        return indices[0]
    total = indices[0].builder.convert(0, torch.int64)
    for index, extent in zip(indices, extents, strict=True):
        index = index.to(torch.int64)
        index = index.apply("lt", 0).select(index + extent, index)
        fits = index.apply("ge", 0).apply("and", index.apply("lt", extent))
        fits = fits.apply("and", total.apply("ge", 0))
        total = fits.select(total * extent + index, -1)
    return _not_wrapping(total, plain(math.prod(extents)))


@lowers("index_put _unsafe_index_put")
def _index_put(
    site: Site,
    x: Value,
    indices: Sequence[Value | None],
    values: Value,
    accumulate: bool = False,
) -> Value:
    given = {axis: index for axis, index in enumerate(indices) if index}
    first, end = min(given), max(given) + 1
    if end - first > len(given):
        raise UnsupportedError("its indices are not adjacent")
    if any(index.dtype in (torch.bool, torch.uint8) for index in given.values()):
        raise UnsupportedError("an index is a mask")
    before, extents, after = x.shape[:first], x.shape[first:end], x.shape[end:]
    index = _joined(list(given.values()), extents)
    shape = (*before, *index.shape, *after)
    if values.rank > len(shape):
        raise UnsupportedError("the values have more axes")
    builder, op = site.builder, "scatter_add" if accumulate else "scatter"
    rows = builder.reshape(x, (*before, plain(math.prod(extents)), *after))
    rows = _scatter_slices(op, rows, first, index, builder.broadcast(values, shape))
    return builder.reshape(rows, x.shape)


@lowers("embedding_dense_backward")
def _embedding_backward(
    site: Site, grad: Value, indices: Value, _: Size, padding: Size, by_frequency: bool
) -> Value:
    if by_frequency:
        raise UnsupportedError("it is not translated with scale_grad_by_freq")
    builder = site.builder
    zeros = builder.broadcast(builder.convert(0, site.dtype), site.shape)
    if padding != -1:
        is_padding = builder.reshape(indices.apply("eq", padding), (*indices.shape, 1))
        grad = is_padding.select(0, grad)
    return _scatter_slices("scatter_add", zeros, 0, indices, grad)
