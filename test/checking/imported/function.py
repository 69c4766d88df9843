"""A function that grows op by op, with the arguments to call it on.

Its floats hold small integers, NaN or infinity. Sums are then exact in any
order, and results can be compared with no tolerance.
"""

import math
import random
from dataclasses import dataclass

import numpy as np

from harness.dtypes import DTYPES, FLOATS

SIZES = (1, 1, 2, 2, 3, 4, 5, 6, 8, 9, 16, 33, 70)
MAX_ELEMENTS = 3000


class Inapplicable(Exception):
    """The move does not suit its operand, and is taken back."""


def require(condition):
    if not condition:
        raise Inapplicable


def join(items):
    return ", ".join(map(str, items))


@dataclass(frozen=True)
class Tensor:
    name: str
    dtype: str
    shape: tuple[int, ...]
    # For each axis, whether its type says `?`.
    dynamic: tuple[bool, ...]

    def __str__(self):
        return self.name

    @property
    def rank(self):
        return len(self.shape)

    @property
    def type(self):
        return type_of(self.dtype, self.shape, self.dynamic)


def type_of(dtype, shape, dynamic):
    extents = ("?" if hidden else n for n, hidden in zip(shape, dynamic, strict=True))
    return f"tensor<{''.join(f'{n}x' for n in extents)}{dtype}>"


class Function:
    """Subclasses give the TYPES, the SPECIAL floats and the MOVES."""

    def __init__(self, seed):
        self.name = f"case{seed}"
        self.random, self.rng = random.Random(seed), np.random.default_rng(seed)
        self.choice, self.randint = self.random.choice, self.random.randint
        self.dynamic_rate = self.choice([0, 0, 0.5, 1])
        self.special_rate = self.choice([0, 0.02, 0.3])
        self.lines, self.tensors, self.parameters, self.arguments = [], [], [], []

        shape = self.any_shape()
        self.tensors.append(self.fresh(shape, self.choice(self.TYPES)))
        count = self.choice([2, 3, 5, 8])
        while len(self.tensors) < count:
            self.grow()
        others = [x for x in self.tensors[1:-1] if self.chance(0.4)]
        self.results = [*others, self.tensors[-1]]

    def grow(self):
        lists = self.lines, self.parameters, self.arguments
        marks = list(map(len, lists))
        x = self.tensors[-1] if self.chance(0.6) else self.choice(self.tensors)
        try:
            made = self.choice(self.MOVES)(self, x)
            self.tensors += made if isinstance(made, list) else [made]
        except Inapplicable:
            for items, mark in zip(lists, marks, strict=True):
                del items[mark:]

    def source(self):
        types = join(x.type for x in self.results)
        lines = [*self.lines, f"return {join(self.results)} : {types}"]
        body = "".join(f"  {line}\n" for line in lines)
        header = f"func.func @{self.name}({join(self.parameters)}) -> ({types})"
        return f"{header} {{\n{body}}}\n"

    def chance(self, probability):
        return self.random.random() < probability

    def shuffled(self, items):
        return self.random.sample(list(items), len(items))

    def any_shape(self):
        while True:
            shape = [self.choice(SIZES) for _ in range(self.choice([1, 2, 2, 3, 4]))]
            if math.prod(shape) <= MAX_ELEMENTS:
                return shape

    def hidden(self, count):
        return tuple(self.chance(self.dynamic_rate) for _ in range(count))

    def axis(self, x):
        require(x.rank)
        return self.random.randrange(x.rank)

    def emit(self, text):
        name = f"%{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    def tensor(self, text, dtype, shape, dynamic):
        """`text` has `TYPE` in the place of the result's type."""
        require(math.prod(shape) <= MAX_ELEMENTS and len(shape) <= 5)
        name = self.emit(text.replace("TYPE", type_of(dtype, shape, dynamic)))
        return Tensor(name, dtype, tuple(shape), tuple(dynamic))

    def parameter(self, type, argument):
        name = f"%arg{len(self.parameters)}"
        self.parameters.append(f"{name}: {type}")
        self.arguments.append(argument)
        return name

    def fresh(self, shape, dtype, low=-4, high=4, dynamic=None):
        require(math.prod(shape) <= MAX_ELEMENTS)
        low, high = (0, 1) if dtype == "i1" else (low, high)
        data = self.rng.integers(low, high, shape, endpoint=True)
        if dtype in FLOATS:
            odd = self.rng.random(shape) < self.special_rate
            data = np.where(odd, self.rng.choice(self.SPECIAL, shape), data)
        dynamic = self.hidden(len(shape)) if dynamic is None else tuple(dynamic)
        type = type_of(dtype, shape, dynamic)
        name = self.parameter(type, np.array(data, DTYPES[dtype]))
        return Tensor(name, dtype, tuple(shape), dynamic)

    def like(self, shape, dtype):
        """An earlier tensor, which makes a diamond, or a new argument."""
        earlier = [
            x for x in self.tensors if (x.shape, x.dtype) == (tuple(shape), dtype)
        ]
        if earlier and self.chance(0.7):
            return self.choice(earlier)
        return self.fresh(shape, dtype)
