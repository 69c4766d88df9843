"""Random programs of nested views, half of them large enough to overflow an index."""

import numpy as np

from checking.generator import Generator

EXTENTS = (1, 2, 3, 4, 6, 7, 16, 24, 37, 64, 131, 256, 521, 1024, 4099, 65539)


class ViewGenerator(Generator):
    LENGTHS = (8, 14, 24)

    def __init__(self, seed, max_elements):
        # Small tensors are mostly edges, and their extents are often equal.
        super().__init__(seed, max_elements if seed % 2 else min(max_elements, 200))
        self.dynamic_rate = self.choice([0, 0.5, 1, 1])
        self.strided_rate = self.choice([0, 0.5, 1])

    def any_shape(self):
        return self.large_shape(EXTENTS, most_axes=3)

    def any_type(self):
        return self.choice(["i32", "i32", "i16", "i64"])

    def elementwise(self, x):
        self.step(self.choice(["add", "maximum"]), x, self.partner(x, self[x].dtype))

    def reduce(self, x):
        self.step(self.choice(["sum", "max"]), x, (self.axis(x),), True)

    def reduce_and_use(self, x):
        self.step("sub", x, self.step("sum", x, self.axes(x), True))

    def refold(self, x):
        rank = len(self[x].shape)
        self.step("refold", x, tuple(self.random.sample(range(rank), rank)))

    def shuffle(self, x):
        """Keeps the shape, so that earlier tensors fit the result."""
        rank = len(self[x].shape)
        axes = self.random.sample(range(rank), rank)
        moved = self.step("transpose", x, tuple(axes))
        self.step("refold", moved, tuple(map(axes.index, range(rank))))

    def interleave(self, x):
        axis = self.axis(x)
        both = self.step("concat", (x, self.step("flip", x, self.axes(x))), axis)
        self.step("slice", both, axis, self.randint(0, 1), self[x].shape[axis], 2)

    MOVES = (
        *[shuffle, elementwise] * 5,
        *[Generator.transpose, Generator.flip, Generator.update, refold] * 2,
        *[Generator.reshape, Generator.slice, interleave],
        *[Generator.merge, Generator.concat, Generator.pad],
        *[Generator.broadcast, Generator.iota, Generator.take, Generator.pick],
        *[reduce, reduce_and_use],
    )


def generate_views(seed, max_elements):
    with np.errstate(all="ignore"):
        return ViewGenerator(seed, max_elements).case()
