"""Ops that move elements or make them from positions."""

import math
import sys
from collections.abc import Sequence
from typing import Any

import sympy
import torch
from torch.utils._sympy.functions import FloorDiv, Max

from mlir_fuse.torch._builder import (
    Operand,
    UnsupportedError,
    Value,
    broadcast_shapes,
)
from mlir_fuse.torch._lowering.registry import Site, axis_of, lowers
from mlir_fuse.torch._sizes import Shape, Size, divide, is_integer, is_static, plain


@lowers(
    "view _unsafe_view _reshape_alias alias detach unsqueeze "
    "squeeze squeeze.dim squeeze.dims",
    is_view=True,
)
def _reshape(site: Site, x: Value, *_: object) -> Value:
    return site.builder.reshape(x, site.shape)


@lowers("expand", is_view=True)
def _expand(site: Site, x: Value, *_: object, **__: object) -> Value:
    return x


@lowers("permute", is_view=True)
def _permute(site: Site, x: Value, dims: Sequence[int]) -> Value:
    return site.builder.permute(x, [axis_of(x, dim) for dim in dims])


@lowers("t transpose.int", is_view=True)
def _transpose(site: Site, x: Value, first: int = 0, second: int = -1) -> Value:
    first, second = axis_of(x, first), axis_of(x, second)
    swapped = {first: second, second: first}
    return site.builder.permute(x, [swapped.get(i, i) for i in range(x.rank)])


def _at_least_zero(size: Size) -> Size:
    return plain(Max(sympy.sympify(size), sympy.S.Zero))


def _start(site: Site, position: Size | None, size: Size) -> Size:
    """Python's rule for where a slice starts. No guard fixes the position's sign."""
    position = 0 if position is None else position
    bounds = site.builder.example.bounds
    least, greatest = bounds(position)
    if least >= 0:
        return position
    from_end = position + size
    if not bounds(from_end)[0] >= 0:
        from_end = _at_least_zero(from_end)
    if greatest < 0:
        return from_end
    return sympy.Piecewise((from_end, position < 0), (position, True))


def _position(site: Site, index: Size, size: Size) -> Size:
    site.builder.require_between(-size, index, size - 1, "an index is out of range")
    return _start(site, index, size)


def _static(step: Size) -> int:
    if not isinstance(step, int):
        raise UnsupportedError("a step is symbolic")
    return step


@lowers("slice.Tensor", is_view=True)
def _slice(
    site: Site,
    x: Value,
    dim: int = 0,
    start: Size = None,
    end: Size = None,
    step: Size = 1,
) -> Value:
    axis = axis_of(x, dim)
    move = _start(site, start, x.shape[axis]), _static(step)
    return site.builder.view(x, site.shape, range(x.rank), {axis: move})


@lowers("select.int", is_view=True)
def _select(site: Site, x: Value, dim: int, index: Size) -> Value:
    axis = axis_of(x, dim)
    axes = [*range(axis), None, *range(axis, x.rank - 1)]
    move = _position(site, index, x.shape[axis]), 1
    return site.builder.view(x, site.shape, axes, {axis: move})


@lowers("flip")
def _flip(site: Site, x: Value, dims: Sequence[int]) -> Value:
    axes = [axis_of(x, dim) for dim in dims] if x.rank else []
    moves = {axis: (x.shape[axis] - 1, -1) for axis in axes}
    return site.builder.view(x, x.shape, range(x.rank), moves)


@lowers("roll")
def _roll(
    site: Site, x: Value, shifts: Sequence[Size], dims: Sequence[int] = ()
) -> Value:
    """A slice of two copies. PyTorch's decomposition would gather."""
    builder = site.builder
    if not dims or not x.rank:
        flat = builder.reshape(x, (plain(math.prod(x.shape)),))
        return builder.reshape(_roll(site, flat, shifts, [0]), x.shape)
    for shift, dim in zip(shifts, dims, strict=True):
        axis = axis_of(x, dim)
        size = x.shape[axis]
        shape = (*x.shape[:axis], 2 * size, *x.shape[axis + 1 :])
        twice = builder.named("concat", [x, x], shape, x.dtype, f"axis {axis}")
        start = size * (divide(shift, size) + 1) - shift
        x = builder.view(twice, x.shape, range(x.rank), {axis: (start, 1)})
    return x


@lowers("cat")
def _cat(site: Site, parts: Sequence[Value], dim: int = 0) -> Value:
    parts = [x.to(site.dtype) for x in parts if 0 not in x.shape]
    options = f"axis {dim % len(site.shape)}"
    return site.builder.named("concat", parts, site.shape, site.dtype, options)


def _filled(site: Site, value: Operand) -> Value:
    return site.builder.broadcast(site.fitted(value).to(site.dtype), site.shape)


@lowers("constant_pad_nd")
def _pad(site: Site, x: Value, amounts: Sequence[Size], value: Operand = 0) -> Value:
    for size, *ends in zip(x.shape[::-1], amounts[::2], amounts[1::2], strict=False):
        cropped = sum(_at_least_zero(-amount) for amount in ends)
        site.builder.require_between(0, cropped, size, "it crops more than there is")
    before = tuple(reversed(amounts[::2]))
    offsets = (0,) * (x.rank - len(before)) + before
    return site.builder.update(_filled(site, value), x, offsets, [1] * x.rank)


def _write(
    site: Site, base: Value, block: Value, axis: int, start: Size, step: int
) -> Value:
    offsets, steps = [0] * base.rank, [1] * base.rank
    offsets[axis], steps[axis] = start, step
    return site.builder.update(base, block.to(base.dtype), tuple(offsets), steps)


def _require_shape(site: Site, block: Value, shape: Shape) -> None:
    """Tracing does not check what is scattered."""
    why = "the source has another shape than its place"
    site.builder.require(block.rank == len(shape), why)
    for own, wanted in zip(block.shape, shape, strict=True):
        site.builder.require_between(wanted, own, wanted, why)


@lowers("slice_scatter")
def _slice_scatter(
    site: Site,
    base: Value,
    block: Value,
    dim: int = 0,
    start: Size = None,
    end: Size = None,
    step: Size = 1,
) -> Value:
    axis, step = axis_of(base, dim), _static(step)
    site.builder.require(step > 0, "a step is not positive")
    size = base.shape[axis]
    start = _start(site, start, size)
    end = size if end in (None, sys.maxsize) else _start(site, end, size)
    end -= _at_least_zero(end - size)
    count = FloorDiv(_at_least_zero(end - start) + step - 1, step)
    _require_shape(site, block, (*base.shape[:axis], count, *base.shape[axis + 1 :]))
    return _write(site, base, block, axis, start, step)


@lowers("select_scatter")
def _select_scatter(
    site: Site, base: Value, block: Value, dim: int, index: Size
) -> Value:
    axis = axis_of(base, dim)
    _require_shape(site, block, base.shape[:axis] + base.shape[axis + 1 :])
    block = site.builder.reshape(block, (*block.shape[:axis], 1, *block.shape[axis:]))
    return _write(site, base, block, axis, _position(site, index, base.shape[axis]), 1)


@lowers("slice_backward")
def _slice_backward(site: Site, grad: Value, _: object, *where: Any) -> Value:
    return _slice_scatter(site, _filled(site, 0), grad, *where)


@lowers("select_backward")
def _select_backward(site: Site, grad: Value, _: object, *where: Any) -> Value:
    return _select_scatter(site, _filled(site, 0), grad, *where)


def _take(site: Site, x: Value, axis: int, indices: Value, count: int) -> Value:
    """`count` axes of `indices` take the place of `axis`."""
    if not x.rank:
        raise UnsupportedError("the table has no axes")
    builder = site.builder
    indices = builder.spread(indices, site.shape, range(axis, axis + indices.rank))
    after = range(axis + count, len(site.shape))
    return builder.gather(x, site.shape, [*range(axis), indices, *after])


@lowers("embedding")
def _embedding(site: Site, table: Value, indices: Value, *_: object) -> Value:
    return _take(site, table, 0, indices, indices.rank)


@lowers("index_select")
def _index_select(site: Site, x: Value, dim: int, indices: Value) -> Value:
    return _take(site, x, axis_of(x, dim), indices, 1)


@lowers("gather")
def _gather(site: Site, x: Value, dim: int, indices: Value, **_: object) -> Value:
    if not x.rank or x.rank != indices.rank:
        raise UnsupportedError("the table or the indices have no axes")
    axes = [indices if i == axis_of(x, dim) else i for i in range(x.rank)]
    return site.builder.gather(x, site.shape, axes)


@lowers("index.Tensor _unsafe_index.Tensor")
def _index(site: Site, x: Value, indices: Sequence[Value | None]) -> Value:
    """NumPy's rule: the indices' axes come first, unless they are adjacent."""
    given = {axis: index for axis, index in enumerate(indices) if index}
    if any(index.dtype in (torch.bool, torch.uint8) for index in given.values()):
        raise UnsupportedError("an index is a mask")
    first = min(given) if max(given) - min(given) < len(given) else 0
    end = first + len(broadcast_shapes(index.shape for index in given.values()))
    others = iter([*range(first), *range(end, len(site.shape))])

    def spread(axis: int) -> Value:
        index = given[axis].to(torch.int64)
        index = index.apply("lt", 0).select(index + x.shape[axis], index)
        return site.builder.spread(index, site.shape, range(end - index.rank, end))

    axes = [spread(i) if i in given else next(others) for i in range(x.rank)]
    return site.builder.gather(x, site.shape, axes)


@lowers("repeat")
def _repeat(site: Site, x: Value, counts: Sequence[Size]) -> Value:
    sizes = (1,) * (len(counts) - x.rank) + x.shape
    if not is_static(sizes):
        raise UnsupportedError("a repeated size is symbolic")
    shape = tuple(n for pair in zip(counts, sizes, strict=True) for n in pair)
    axes = range(len(shape) - 2 * x.rank + 1, len(shape), 2)
    return site.builder.reshape(site.builder.view(x, shape, axes), site.shape)


def _register_triangle(name: str, test: str) -> None:
    @lowers(name)
    def translate(site: Site, x: Value, diagonal: Size = 0) -> Value:
        rows, columns = (site.builder.iota(x.shape[-2:], axis) for axis in (0, 1))
        return (columns - rows).apply(test, diagonal).select(x, 0)


_register_triangle("tril", "le")
_register_triangle("triu", "ge")


@lowers("arange.start arange.start_step")
def _arange(
    site: Site, start: Operand, end: Operand = None, step: Operand = 1, **_: object
) -> Value:
    fractions = not all(map(is_integer, (start, step)))
    if fractions and not site.dtype.is_floating_point:
        raise UnsupportedError("an integer range has float bounds")
    positions = site.builder.iota(site.shape, 0)
    if fractions:
        positions = positions.to(torch.float64)
    return positions.apply("mul", step).apply("add", start).to(site.dtype)


@lowers("arange")
def _arange_from_zero(site: Site, end: Operand, **_: object) -> Value:
    return site.builder.iota(site.shape, 0).to(site.dtype)


@lowers("prims::iota")
def _iota(site: Site, _: Size, *, start: Size, step: Size, **__: object) -> Value:
    return _arange(site, start, step=step)


def _register_constant(names: str, position: int | None, value: int = 0) -> None:
    """Ops that fill with their argument at `position`, or else with `value`."""

    def translate(site: Site, *arguments: Any, **_: object) -> Value:
        return _filled(site, value if position is None else arguments[position])

    lowers(names, reads_first=position == 0)(translate)


_register_constant("scalar_tensor", 0)
_register_constant("full full_like fill.Scalar fill.Tensor", 1)
_register_constant("new_full", 2)
_register_constant("zeros zeros_like new_zeros zero", None)
_register_constant("ones ones_like new_ones", None, 1)
