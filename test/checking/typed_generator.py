"""Random programs that give every element type the same share of every op.

Back ends pack narrow elements and match sums of their products. Those combines
go wrong at odd lengths and at the ends of a type's range, so extents run from 1
to 40 and integers take any value.
"""

import math

import numpy as np

from checking.generator import Generator
from checking.semantics import ELEMENTWISE, NUMBERS, REDUCTION_TYPES
from harness.dtypes import DTYPES, FLOATS, INTEGERS, PLAIN, WIDER


class TypedGenerator(Generator):
    LENGTHS = (2, 3, 5, 8, 12)
    SIZES = SHORT_SIZES = tuple(range(1, 41))

    def any_shape(self):
        while True:
            rank = self.choice([1, 2, 2, 2, 3])
            shape = tuple(self.choice(self.SIZES) for _ in range(rank))
            if math.prod(shape) <= self.max_elements:
                return shape

    def any_type(self):
        return self.choice([*PLAIN])

    def fresh(self, shape, dtype):
        if dtype not in INTEGERS or self.chance(0.25):
            return super().fresh(shape, dtype)
        info = np.iinfo(DTYPES[dtype])
        data = self.rng.integers(info.min, info.max, shape, info.dtype, endpoint=True)
        return self.input(np.array(data))

    def wider(self, dtype):
        """A type of the same kind that is at least as wide, most often of 32 bits."""
        kind = FLOATS if dtype in FLOATS else INTEGERS
        size = DTYPES[dtype].itemsize
        wider = [t for t in kind if DTYPES[t].itemsize > size]
        words = [t for t in wider if DTYPES[t].itemsize == 4]
        return self.choice([dtype, *wider, *words * 3])

    def elementwise(self, x):
        dtype = WIDER.get(self[x].dtype, self[x].dtype)
        name = self.choice([n for n, op in ELEMENTWISE.items() if dtype in op.types])
        operands = [x, *(self.operand(x) for _ in range(ELEMENTWISE[name].arity - 1))]
        self.random.shuffle(operands)
        self.step(name, *operands)

    def reduce(self, x):
        dtype = WIDER.get(self[x].dtype, self[x].dtype)
        name = self.choice([n for n, ts in REDUCTION_TYPES.items() if dtype in ts])
        self.step(name, x, self.axes(x), self.chance(0.6))

    def normalize(self, x):
        if self.chance(0.7):
            return super().normalize(x)
        x = self.converted(x, FLOATS)
        if self.chance(0.5):
            self.step("rms_norm", x, self.fresh(self[x].shape[-1:], self[x].dtype))
        else:
            axes = self.axes(x)
            self.step("var", x, axes)
            self.step("mean", x, axes)

    def matmul(self, x):
        """On either side of a matrix that may have a batch, or be transposed."""
        x = self.converted(x, NUMBERS)
        *batch, rows, columns = self[x].shape
        is_left, other = self.chance(0.6), self.choice([1, 2, 3, *self.SIZES])
        shape = (columns, other) if is_left else (other, rows)
        batch = batch if self.chance(0.5) else []
        if math.prod(self[x].shape) * other > 16 * self.max_elements:
            raise ValueError("too large to evaluate")
        if self.chance(0.7):
            y = self.fresh((*batch, *shape), self[x].dtype)
        else:
            y = self.fresh((*batch, *shape[::-1]), self[x].dtype)
            last = len(batch) + 1
            y = self.step("transpose", y, (*range(len(batch)), last, last - 1))
        self.step("matmul", *((x, y) if is_left else (y, x)), self.wider(self[x].dtype))

    def widened_terms(self, x):
        """A dot product or a sum of differences in a wider type, spelled out."""
        x = self.converted(x, NUMBERS)
        dtype, wide = self[x].dtype, self.wider(self[x].dtype)
        factors = [self.converted(x, [wide])]

        def term():
            # The two may differ in signedness.
            size = DTYPES[dtype].itemsize
            alike = [t for t in INTEGERS if DTYPES[t].itemsize == size]
            own = self.choice(alike) if dtype in alike and self.chance(0.2) else dtype
            factors.append(self.converted(self.fresh(self[x].shape, own), [wide]))
            pair = self.choice(factors), self.choice(factors[-2:])
            if self.chance(0.8):
                value = self.step("mul", *pair)
            else:
                value = self.step("abs", self.step("sub", *pair))
            if self.chance(0.25):
                value = self.step("select", self.partner(x, "i1"), value, 0)
            return value

        total = term()
        for _ in range(self.choice([0, 0, 1, 1, 2, 3])):
            total = self.step("add", total, term())
        if self.chance(0.5):
            self.step("sum", total, (self.axis(total),), False)

    def saturate(self, x):
        """Arithmetic in a wider type, clamped and narrowed again."""
        x = self.converted(x, INTEGERS[:2] + INTEGERS[4:6])
        dtype, info = self[x].dtype, np.iinfo(self[x].low.dtype)
        pair = (self.converted(y, ["i32"]) for y in (x, self.partner(x, dtype)))
        value = self.step(self.choice(["add", "sub", "mul"]), *pair)
        if self.chance(0.4):
            value = self.step("shift_right", value, self.choice([1, 7, 8, 15, 16]))
        self.step("cast", self.step("clamp", value, info.min, info.max), dtype)

    def indices(self, shape, extent):
        dtype = self.choice(INTEGERS)
        info = np.iinfo(DTYPES[dtype])
        low, high = max(-extent, info.min), min(extent - 1, info.max)
        data = self.rng.integers(low, high, shape, endpoint=True)
        return self.input(np.array(data, DTYPES[dtype]))

    def iota(self, x):
        self.step("iota", x, self.axis(x), self.choice(INTEGERS))

    MOVES = (
        *[elementwise] * 10,
        *[matmul, widened_terms] * 5,
        *[reduce, Generator.cast] * 4,
        *[Generator.select, Generator.reduce_and_use, normalize, saturate] * 2,
        *[Generator.transpose, Generator.flip, Generator.slice, Generator.reshape],
        *[Generator.concat, Generator.pad, Generator.update, Generator.broadcast],
        *[Generator.bitcast, Generator.take, Generator.pick, iota],
    )


def generate_typed(seed, max_elements):
    with np.errstate(all="ignore"):
        return TypedGenerator(seed, max_elements).case()
