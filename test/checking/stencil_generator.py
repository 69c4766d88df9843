"""Random programs of stencils, windows and strides, on rows of whole vectors or not."""

import numpy as np

from checking.generator import Generator

EXTENTS = (2, 3, 4, 7, 8, 8, 12, 16, 16, 24, 32, 33, 48, 64)


class StencilGenerator(Generator):
    LENGTHS = (2, 3, 5)

    def __init__(self, seed, max_elements):
        super().__init__(seed, max_elements)
        self.dynamic_rate = 0
        self.strided_rate = self.choice([0, 0, 0, 1])

    def any_shape(self):
        return self.large_shape(EXTENTS, most_axes=4)

    def any_type(self):
        return self.choice(["f32", "f32", "bf16", "f16", "f64", "i32", "i16", "ui8"])

    def padded(self, x, axes, width):
        sides = tuple(width * (i in axes) for i in range(len(self[x].shape)))
        return self.step("pad", x, self.choice([0, 0, 1]), sides, sides)

    def stencil(self, x):
        axes, width = self.axes(x), self.randint(1, 2)
        padded, total = self.padded(x, axes, width), x
        for _ in range(self.randint(2, 5)):
            part = padded
            for axis in axes:
                start = self.randint(0, 2 * width)
                part = self.step("slice", part, axis, start, self[x].shape[axis], 1)
            total = self.step(self.choice(["add", "maximum"]), total, part)

    def window(self, x):
        """A pool, or with weights a depthwise convolution."""
        axes, size, step = self.axes(x)[:2], self.randint(2, 3), self.randint(1, 2)
        rank = len(self[x].shape)
        x = self.padded(x, axes, self.randint(0, 1))
        for axis in axes:
            x = self.step("windows", x, axis, size, step)
        if self.chance(0.5):
            x = self.step("mul", x, self.fresh((size,) * len(axes), self[x].dtype))
        over = tuple(range(rank, rank + len(axes)))
        self.step(self.choice(["sum", "max"]), x, over, False)

    def repeat(self, x):
        """Each element of the last axis twice, as upsampling and unpacking do."""
        shape = self[x].shape
        column = self.step("reshape", x, (*shape, 1))
        pairs = self.step("concat", (column, self.step("add", column, 1)), len(shape))
        self.step("merge", pairs, len(shape) - 1)

    MOVES = (
        *[stencil, window] * 4,
        *[repeat, Generator.slice, Generator.transpose, Generator.flip],
        *[Generator.update, Generator.pad],
    )


def generate_stencils(seed, max_elements):
    with np.errstate(all="ignore"):
        return StencilGenerator(seed, max_elements).case()
