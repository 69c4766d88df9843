"""Random chains of matrix products, masks and reductions."""

import math

import numpy as np

from checking.cases import Case, Ref
from checking.generator import Generator
from harness.dtypes import DTYPES

SCHEDULE_FIELDS = {
    "tile_height": (16, 32, 64, 128),
    "tile_width": (32, 64, 128),
    "tile_depth": (32, 64),
    "chained_tile": (32, 64),
    "stages": (1, 2, 3, 4),
    "split_k": (2, 3, 7),
    "strips": (1, 2, 4),
    "unit": (0, 1),
    "producer": (0, 1),
    "persistent": (0, 1),
    "bulk": (0, 1),
    "width": (1, 2),
    "index_bits": (64,),
}


class NestGenerator(Generator):
    """Grows a product's sums, and so keeps close to what can be one kernel."""

    SIZES = (1, 5, 16, 24, 37, 64, 64, 72, 128, 131, 200, 264, 320)
    DEPTHS = (8, 16, 20, 32, 32, 33, 64, 64, 80, 128)

    def __init__(self, seed, max_elements):
        super().__init__(seed, max_elements)
        self.special = self.choice([0, 0, 0, 0, 0.0005])
        self.dtype = self.choice(["bf16", "bf16", "f16", "f16", "f32", "f64"])
        self.wide = "f64" if self.dtype == "f64" else "f32"
        while True:
            self.batch = self.choice([(), (), (2,), (3,), (2, 2)])
            self.rows, self.columns = self.choice(self.SIZES), self.choice(self.SIZES)
            if math.prod(self.batch) * self.rows * self.columns <= max_elements:
                break
        self.depth = self.choice(self.DEPTHS)
        self.max_elements *= max(self.DEPTHS)

    def factor(self, rows, columns, is_shared=False):
        """Quarters have exact sums, so the bounds stay narrow."""
        batch = self.batch
        if is_shared and self.chance(0.3):
            batch = tuple(self.choice([1, n]) for n in batch)
        is_turned = self.chance(0.5)
        shape = (*batch, columns, rows) if is_turned else (*batch, rows, columns)
        if self.special:
            x = self.fresh(shape, self.dtype)
        else:
            quarters = self.rng.integers(-3, 4, shape) / 4
            x = self.input(quarters.astype(DTYPES[self.dtype]))
        return self.turned(x) if is_turned else x

    def rank(self):
        return len(self.batch) + 2

    def turned(self, x):
        last = self.rank() - 1
        return self.step("transpose", x, (*range(last - 1), last, last - 1))

    def product(self, lhs=None):
        if lhs is None:
            lhs = self.factor(self.rows, self.depth)
            if self.chance(0.15):
                lhs = self.step("rms_norm", lhs, self.fresh((self.depth,), self.dtype))
            self.lhs = lhs
        rhs = self.factor(self.depth, self.columns, is_shared=True)
        if self.chance(0.3):
            return self.step("matmul", lhs, rhs, self.wide)
        return self.converted(self.step("matmul", lhs, rhs), [self.wide])

    # Each move returns the next value of the sums' shape.

    def scale(self, x):
        return self.step(self.choice(["mul", "div"]), x, self.choice([0.125, 0.3, 3]))

    def activate(self, x):
        return self.step(self.choice(["tanh", "relu", "sigmoid", "abs", "neg"]), x)

    def bias(self, x):
        shape = tuple(self.choice([1, n]) for n in self[x].shape)
        return self.step(self.choice(["add", "mul"]), x, self.fresh(shape, self.wide))

    def gate(self, x):
        return self.step("mul", x, self.product(self.choice([self.lhs, None])))

    def mask(self, x):
        dtype, last = self.choice(["i32", "i64"]), self.rank() - 1
        rows, columns = (self.step("iota", x, axis, dtype) for axis in (last - 1, last))
        gap = self.step("sub", rows, self.step("mul", columns, self.choice([1, 1, 2])))

        def bound():
            limit = self.choice([0, 0, 0, 3, -40, 70, self.rows - self.columns])
            relation = self.choice(["ge", "ge", "lt", "gt", "le"])
            return self.step(relation, self.choice([gap, gap, columns]), limit)

        condition = bound()
        if self.chance(0.3):
            other = self.choice([bound, lambda: self.fresh((self.columns,), "i1")])()
            condition = self.step(self.choice(["and", "or"]), condition, other)
        arms = [x, self.choice([-math.inf, -math.inf, -3e38, -1e4, 0])]
        return self.step("select", condition, *self.random.sample(arms, 2))

    def normalize(self, x):
        axis = self.rank() - self.choice([1, 1, 1, 2])
        kind = self.choice(["softmax"] * 3 + ["log_softmax", "shift", "centre"])
        if kind == "shift":
            peak = self.step("max", x, (axis,), True)
            return self.step("exp", self.step("sub", x, peak))
        if kind == "centre":
            return self.step("sub", x, self.step("mean", x, (axis,), True))
        return self.step(kind, x, axis)

    # These make results.

    def chain(self, x):
        terms = self.converted(x, [self.dtype])
        terms = self.turned(terms) if self.chance(0.2) else terms
        rhs = self.factor(self[terms].shape[-1], self.choice(self.DEPTHS), True)
        y = self.step("matmul", terms, rhs)
        if self.chance(0.3):
            y = self.step("add", y, self.fresh(self[y].shape, self.dtype))
        return y

    def fold(self, x):
        axis = self.rank() - self.choice([1, 1, 2])
        name = self.choice(["sum", "max", "min", "argmax", "var", "logsumexp"])
        return self.step(name, x, axis if name == "logsumexp" else (axis,))

    def choose(self, x):
        labels = self.indices(self[x].shape[:-1], self.columns)
        picked = self.step("pick", x, labels, self.rank() - 1)
        return self.step("sub", self.step("logsumexp", x, self.rank() - 1), picked)

    def keep(self, x):
        return self.converted(x, [self.choice([self.dtype, self.wide])])

    def attempt(self, move, *arguments):
        mark = len(self.nodes)
        try:
            return move(*arguments)
        except (ValueError, IndexError):
            del self.nodes[mark:], self.values[mark:]
            return None

    def case(self):
        x = None
        while not x:
            x = self.attempt(self.product)
        first = self.lhs
        moves = [self.scale, self.activate, self.bias, self.mask, self.mask, self.gate]
        ends = [self.chain] * 5 + [self.fold] * 2 + [self.choose, self.keep]
        outputs = []
        for choices in (moves, moves, [self.normalize], moves):
            if self.chance(0.65):
                self.lhs = first
                x = self.attempt(self.choice(choices), x) or x
            if self.chance(0.08):
                outputs.append(self.attempt(self.choice(ends), x))
        for _ in range(self.choice([1, 1, 1, 2])):
            outputs.append(self.attempt(self.choice(ends), x))
        keys = self.random.sample(list(SCHEDULE_FIELDS), self.choice([0, 0, 1, 2, 4]))
        fields = {key: self.choice(SCHEDULE_FIELDS[key]) for key in keys}
        # Programs this small would never get a producer by themselves.
        if not keys and self.chance(0.6):
            fields = {"producer": 1, "bulk": 1, "persistent": self.choice((0, 1))}
        return Case(
            tuple(self.nodes),
            tuple({y.node: y for y in outputs if isinstance(y, Ref)} or [x.node]),
            tuple(f"{key}={value}" for key, value in fields.items()),
            specialize=self.chance(0.9),
            column_major_results=self.chance(0.1),
        )


def generate_nests(seed, max_elements):
    with np.errstate(all="ignore"):
        return NestGenerator(seed, max_elements).case()
