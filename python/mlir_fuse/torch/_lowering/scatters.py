"""Scatters, whose sums have the same bits on every run.

`index_put` without `accumulate` and `index_copy` stay in ATen, which writes only the
elements that change.
"""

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


def _scatter_slices(x: Value, axis: int, indices: Value, updates: Value) -> Value:
    """Adds whole slices. The axes of `indices` stand for `axis` in `updates`."""
    count = plain(math.prod(indices.shape))
    along = tuple(count if i == axis else 1 for i in range(x.rank))
    shape = (*x.shape[:axis], count, *x.shape[axis + 1 :])
    indices = x.builder.reshape(indices, along)
    return _scatter("scatter_add", x, indices, x.builder.reshape(updates, shape), axis)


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
    return _scatter_slices(x, axis, _not_wrapping(indices, x.shape[axis]), source)


@lowers("index_put _unsafe_index_put")
def _index_put(
    site: Site,
    x: Value,
    indices: Sequence[Value | None],
    values: Value,
    accumulate: bool = False,
) -> Value:
    given = [(axis, index) for axis, index in enumerate(indices) if index]
    if not accumulate or len(given) != 1:
        raise UnsupportedError("it is translated only to add, with one index")
    ((axis, index),) = given
    shape = (*x.shape[:axis], *index.shape, *x.shape[axis + 1 :])
    if index.dtype in (torch.bool, torch.uint8) or values.rank > len(shape):
        raise UnsupportedError("an index is a mask, or the values have more axes")
    return _scatter_slices(x, axis, index, site.builder.broadcast(values, shape))


@lowers("embedding_dense_backward")
def _embedding_backward(
    site: Site, grad: Value, indices: Value, _: Size, padding: Size, by_frequency: bool
) -> Value:
    if by_frequency:
        raise UnsupportedError("it is not translated with scale_grad_by_freq")
    builder = site.builder
    zeros = builder.broadcast(builder.convert(0, site.dtype), site.shape)
    sums = _scatter_slices(zeros, 0, indices, grad)
    return builder.iota(site.shape, 0).apply("eq", padding).select(0, sums)
