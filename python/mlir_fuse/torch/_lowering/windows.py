"""Sliding windows as views, which convolutions and pools reduce.

Along each axis, window `w` has its tap `k` on the element
`w * stride + k * dilation - padding`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from mlir_fuse.torch._builder import Builder, Operand, UnsupportedError, Value
from mlir_fuse.torch._sizes import Shape, Size, divide, is_static, plain

# One for each axis, or one for all.
Sizes = Size | Sequence[Size]


def divide_up(size: Size, step: int) -> Size:
    return divide(size + step - 1, step)


@dataclass(frozen=True)
class Axis:
    """How the window moves along one axis."""

    size: Size
    stride: int
    padding: Size
    dilation: int

    @property
    def lead(self) -> Size:
        """How far before the padding the nearest multiple of the stride lies."""
        return plain(divide_up(self.padding, self.stride) * self.stride - self.padding)

    @property
    def jump(self) -> int:
        """The distance between two windows that may share an element."""
        return self.dilation if self.stride == 1 else 1

    @property
    def overlap(self) -> Size:
        """How many windows may have a tap among `stride` neighbouring elements."""
        span = (self.size - 1) * (self.dilation // self.jump) + 1
        return divide_up(self.lead + span, self.stride)


class Window:
    """It moves along the last axes of a tensor. The others are called `...` below.

    A gradient looks the other way, from an element to the windows that cover it.
    Which those are depends on its *phase*, its position modulo the stride. So an axis
    of elements is split into (block, phase), and no tap is spent on the gaps between
    windows. This is the polyphase form of a transposed convolution.
    """

    def __init__(
        self,
        builder: Builder,
        rank: int,
        sizes: Sizes,
        strides: Sizes,
        padding: Sizes = 0,
        dilations: Sizes = 1,
    ) -> None:
        def each(given: Sizes) -> list[Size]:
            listed = list(given) if isinstance(given, Sequence) else [given]
            if len(listed) not in (1, rank):
                raise UnsupportedError("a list has another length than the window")
            return listed * (rank // len(listed))

        if not is_static(steps := each(strides) + each(dilations)):
            raise UnsupportedError("a stride or a dilation is symbolic")
        builder.require(min(steps) > 0, "a stride or a dilation is not positive")
        for amount in each(padding):
            builder.require(amount >= 0, "its padding is negative")
        self._builder, self.rank = builder, rank
        self.axes = list(map(Axis, *map(each, [sizes, strides, padding, dilations])))

    def _place(
        self,
        x: Value,
        fill: Operand,
        extents: Sequence[Size],
        offsets: Sequence[Size],
        steps: Sequence[int] = (),
    ) -> Value:
        """`x` among copies of `fill`. What does not fit is dropped."""
        kept, builder = x.rank - self.rank, self._builder
        shape = (*x.shape[:kept], *map(plain, extents))
        offsets = (*[0] * kept, *map(plain, offsets))
        if shape == x.shape and not any(offsets):
            return x
        base = builder.broadcast(builder.convert(fill, x.dtype), shape)
        return builder.update(base, x, offsets, [*[1] * (x.rank - len(steps)), *steps])

    def _view(self, x: Value, shape: Shape, walks: Sequence[dict[int, int]]) -> Value:
        """`shape` and `walks` leave out the axes that the window does not move on."""
        kept = x.rank - self.rank
        shifted = [{kept + i: step for i, step in walk.items()} for walk in walks]
        # A walk backwards starts at its far end.
        starts = [
            sum((1 - shape[i]) * step for i, step in walk.items() if step < 0)
            for walk in walks
        ]
        return self._builder.walk(
            x,
            (*x.shape[:kept], *shape),
            [*({i: 1} for i in range(kept)), *shifted],
            [*[0] * kept, *starts],
        )

    def slide(
        self, x: Value, counts: Shape, fill: Operand, *, overhangs: bool = False
    ) -> Value:
        """(..., elements) as (..., windows, taps). The last window may overhang."""
        extents = [
            extent + 2 * axis.padding + (axis.stride - 1 if overhangs else 0)
            for extent, axis in zip(x.shape[-self.rank :], self.axes, strict=True)
        ]
        padded = self._place(x, fill, extents, [axis.padding for axis in self.axes])
        walks = [
            {i: axis.stride, self.rank + i: axis.dilation}
            for i, axis in enumerate(self.axes)
        ]
        return self._view(padded, (*counts, *(axis.size for axis in self.axes)), walks)

    def split(self, extents: Shape) -> Shape:
        """The block and the phase of each axis in turn."""
        pairs = zip(extents, self.axes, strict=True)
        return tuple(n for e, x in pairs for n in (divide_up(e, x.stride), x.stride))

    def join(self, x: Value, extents: Shape) -> Value:
        """(..., blocks and phases) as (..., elements)."""
        kept, split = x.shape[: -2 * self.rank], self.split(extents)
        whole = (plain(a * b) for a, b in zip(split[::2], split[1::2], strict=True))
        x = self._builder.reshape(x, (*kept, *whole))
        return self._builder.view(x, (*kept, *extents), range(x.rank))

    def cover(self, y: Value, extents: Shape, fill: Operand = 0) -> Value:
        """(..., windows) as (..., blocks and phases, windows near that block)."""
        split, lengths, offsets = self.split(extents), [], []
        for blocks, axis in zip(split[::2], self.axes, strict=True):
            reach = (axis.overlap - 1) * axis.jump
            lengths.append(blocks + reach)
            offsets.append(reach - divide_up(axis.padding, axis.stride))
        walks = [
            {2 * i: 1, 2 * self.rank + i: -axis.jump}
            for i, axis in enumerate(self.axes)
        ]
        shape = (*split, *(axis.overlap for axis in self.axes))
        return self._view(self._place(y, fill, lengths, offsets), shape, walks)

    def taps(self, weights: Value) -> Value:
        """(..., taps) laid out like `cover`'s result for one block, or else zero."""
        spaced = self._place(
            weights,
            0,
            [axis.overlap * axis.stride for axis in self.axes],
            [axis.lead for axis in self.axes],
            [axis.dilation // axis.jump for axis in self.axes],
        )
        walks = [
            {2 * i + 1: 1, 2 * self.rank + i: axis.stride}
            for i, axis in enumerate(self.axes)
        ]
        block = self.split((1,) * self.rank)
        return self._view(spaced, (*block, *(x.overlap for x in self.axes)), walks)

    def cover_exactly(self, y: Value, extents: Shape) -> Value:
        """Like `cover`, with zero for a window that has no tap on the element."""
        covered, builder = self.cover(y, extents), self._builder
        if all(axis.overlap * axis.stride == axis.size for axis in self.axes):
            return covered
        sizes = tuple(axis.size for axis in self.axes)
        is_tap = self.taps(builder.broadcast(builder.convert(True, torch.bool), sizes))
        return is_tap.select(covered, 0)
