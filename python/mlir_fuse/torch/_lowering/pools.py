"""Pools and their gradients. PyTorch writes those of one dimension with two."""

import math
from typing import Any

import torch

from mlir_fuse.torch._builder import (
    ELEMENT_TYPES,
    Builder,
    UnsupportedError,
    Value,
    literal,
    tensor_type,
)
from mlir_fuse.torch._lowering.registry import Site, lowers
from mlir_fuse.torch._lowering.windows import Sizes, Window
from mlir_fuse.torch._sizes import Shape, Size, is_static, plain


class _Pool:
    """The windows that take a tensor of shape `image` to one of shape `pooled`."""

    def __init__(
        self, site: Site, window: Window, image: Shape, pooled: Shape, overhangs: bool
    ) -> None:
        if not site.dtype.is_floating_point:
            raise UnsupportedError(f"it is not translated for {site.dtype}")
        self._site, self._window, self._overhangs = site, window, overhangs
        self._extents, self._counts = image[-window.rank :], pooled[-window.rank :]

    def _slide(self, x: Value, fill: float) -> Value:
        return self._window.slide(x, self._counts, fill, overhangs=self._overhangs)

    def _reduce(self, op: str, x: Value) -> Value:
        kept = x.rank - self._window.rank
        return x.builder.reshape(x.reduce(op, range(kept, x.rank)), x.shape[:kept])

    def _flatten(self, positions: list[Value]) -> Value:
        """An element's index in its plane, from its position along each axis."""
        index = positions[0]
        for position, extent in zip(positions[1:], self._extents[1:], strict=True):
            index = index * extent + position
        return index

    def maximum(self, x: Value) -> tuple[Value, Value]:
        builder, rank = x.builder, self._window.rank
        values = self._site.wide(self._slide(x, -math.inf))
        index = self._flatten([builder.iota(self._extents, i) for i in range(rank)])
        indices = builder.broadcast(self._slide(index, -1), values.shape)
        return self._reduce("max", values), _choose(builder, values, indices, rank)

    def maximum_gradient(self, grad: Value, indices: Value) -> Value:
        window, split = self._window, self._window.split(self._extents)
        shape = (*split, *[1] * window.rank)
        own = self._flatten(
            [
                grad.builder.iota(shape, i) * split[i + 1]
                + grad.builder.iota(shape, i + 1)
                for i in range(0, len(split), 2)
            ]
        )
        is_chosen = window.cover(indices, self._extents).apply("eq", own)
        terms = is_chosen.select(self._site.wide(window.cover(grad, self._extents)), 0)
        return window.join(self._reduce("sum", terms), self._extents)

    def divisor(self, counts_padding: bool, override: Size | None) -> Value:
        builder, axes = self._site.builder, self._window.axes
        if override is not None:
            builder.require(override != 0, "its divisor is zero")
            return self._site.wide(override)
        if not self._overhangs and (counts_padding or not any(x.padding for x in axes)):
            return self._site.wide(plain(math.prod(axis.size for axis in axes)))
        count = builder.convert(1, torch.int64)
        for i, (axis, extent) in enumerate(zip(axes, self._extents, strict=True)):
            margin = axis.padding if counts_padding else 0
            start = builder.iota(self._counts, i) * axis.stride - axis.padding
            end = (start + axis.size).apply("minimum", extent + margin)
            count *= end - start.apply("maximum", -margin)
        # A count need not be exact in half precision.
        return count.to(torch.promote_types(self._site.dtype, torch.float32))

    def average(self, x: Value, divisor: Value) -> Value:
        return self._reduce("sum", self._site.wide(self._slide(x, 0))) / divisor

    def average_gradient(self, grad: Value, divisor: Value) -> Value:
        shares = self._site.wide(grad) / divisor
        terms = self._window.cover_exactly(shares, self._extents)
        return self._window.join(self._reduce("sum", terms), self._extents)


def _choose(builder: Builder, values: Value, indices: Value, rank: int) -> Value:
    """The index of each window's last NaN, or else of its first greatest element.

    Padding has the index -1, which as an unsigned number loses every tie.
    """
    shape, element = values.shape[:-rank], ELEMENT_TYPES[values.dtype]
    types = ", ".join(tensor_type(shape, x.dtype) for x in (values, indices))
    name = builder.emit(
        f"fuse.reduce {values.name}, {indices.name} "
        f"axes {[*range(len(shape), values.rank)]} "
        f"identity [{literal(-math.inf, values.dtype)}, -1 : i64] "
        f": ({values.type}, {indices.type}) -> ({types}) {{ "
        f"^bb0(%best: {element}, %at: i64, %x: {element}, %index: i64): "
        f"%greater = arith.cmpf ogt, %x, %best : {element} "
        f"%equal = arith.cmpf oeq, %x, %best : {element} "
        f"%nan = arith.cmpf uno, %x, %x : {element} "
        f"%number = arith.cmpf ord, %best, %best : {element} "
        "%earlier = arith.cmpi ult, %index, %at : i64 "
        "%later = arith.cmpi ugt, %index, %at : i64 "
        "%as_number = arith.select %equal, %earlier, %greater : i1 "
        "%as_nan = arith.ori %number, %later : i1 "
        "%takes = arith.select %nan, %as_nan, %as_number : i1 "
        f"%value = arith.select %takes, %x, %best : {element} "
        "%place = arith.select %takes, %index, %at : i64 "
        f"fuse.yield %value, %place : {element}, i64 }}",
        results=2,
    )
    return Value(builder, f"{name}#1", shape, torch.int64)


def _register(rank: int) -> None:
    def fixed(
        site: Site,
        image: Value,
        pooled: Shape,
        sizes: Sizes,
        strides: Sizes = (),
        padding: Sizes = 0,
        dilations: Sizes = 1,
        ceil_mode: bool = False,
    ) -> _Pool:
        window = Window(site.builder, rank, sizes, strides or sizes, padding, dilations)
        return _Pool(site, window, image.shape, pooled, ceil_mode)

    def adaptive(site: Site, image: Value, pooled: Shape) -> _Pool:
        pairs = list(zip(image.shape[-rank:], pooled[-rank:], strict=True))
        if not all(is_static(x) and x[0] and x[0] % x[1] == 0 for x in pairs):
            raise UnsupportedError("its windows may have several sizes")
        return fixed(site, image, pooled, [extent // count for extent, count in pairs])

    def averaging(
        site: Site,
        image: Value,
        pooled: Shape,
        sizes: Sizes,
        strides: Sizes = (),
        padding: Sizes = 0,
        ceil_mode: bool = False,
        counts_padding: bool = True,
        override: Size | None = None,
    ) -> tuple[_Pool, Value]:
        pool = fixed(site, image, pooled, sizes, strides, padding, 1, ceil_mode)
        return pool, pool.divisor(counts_padding, override)

    @lowers(f"max_pool{rank}d_with_indices")
    def maximum(site: Site, x: Value, *options: Any) -> tuple[Value, Value]:
        return fixed(site, x, site.shape, *options).maximum(x)

    @lowers(f"max_pool{rank}d_with_indices_backward")
    def maximum_gradient(site: Site, grad: Value, x: Value, *rest: Any) -> Value:
        *options, indices = rest
        return fixed(site, x, grad.shape, *options).maximum_gradient(grad, indices)

    @lowers(f"avg_pool{rank}d")
    def average(site: Site, x: Value, *options: Any) -> Value:
        pool, divisor = averaging(site, x, site.shape, *options)
        return pool.average(x, divisor)

    @lowers(f"avg_pool{rank}d_backward")
    def average_gradient(site: Site, grad: Value, x: Value, *options: Any) -> Value:
        pool, divisor = averaging(site, x, grad.shape, *options)
        return pool.average_gradient(grad, divisor)

    @lowers(f"adaptive_max_pool{rank}d")
    def adaptive_maximum(site: Site, x: Value, _: object) -> tuple[Value, Value]:
        return adaptive(site, x, site.shape).maximum(x)

    @lowers(f"adaptive_max_pool{rank}d_backward")
    def adaptive_maximum_gradient(
        site: Site, grad: Value, x: Value, indices: Value
    ) -> Value:
        return adaptive(site, x, grad.shape).maximum_gradient(grad, indices)

    @lowers(f"_adaptive_avg_pool{rank}d")
    def adaptive_average(site: Site, x: Value, _: object) -> Value:
        pool = adaptive(site, x, site.shape)
        return pool.average(x, pool.divisor(True, None))

    @lowers(f"_adaptive_avg_pool{rank}d_backward")
    def adaptive_average_gradient(site: Site, grad: Value, x: Value) -> Value:
        pool = adaptive(site, x, grad.shape)
        return pool.average_gradient(grad, pool.divisor(True, None))


_register(2)
_register(3)
