"""Random programs that are one long chain of views, on extents made of primes.

Such extents share no factor, so a reshape of a transposition does not simplify.
The composed index grows with each, until the compiler has to cut the chain.
"""

import math

import numpy as np

from checking.generator import Generator
from checking.view_generator import ViewGenerator

PRIMES = (2, 3, 5, 7, 11, 13, 17, 31, 37, 127, 131, 521, 1031, 4099, 65537)


def _prime_factors(count):
    factors, prime = [], 2
    while prime * prime <= count:
        if count % prime:
            prime += 1
        else:
            factors.append(prime)
            count //= prime
    return [*factors, count]


class ChainGenerator(ViewGenerator):
    LENGTHS = (8, 16, 30, 30, 50)

    def __init__(self, seed, max_elements):
        super().__init__(seed, max_elements)
        self.max_elements = min(max_elements, self.choice([250, 5000, max_elements]))
        self.dynamic_rate = self.choice([0, 0, 0, 0.5, 1])
        self.strided_rate = self.choice([0, 0, 1])
        # A chain of few kinds of view repeats each often enough to grow.
        self.moves = [ChainGenerator.shuffle, *self.random.sample(self.MOVES, 3)]
        self.moves = self.moves[: self.choice([1, 1, 2, 3, 4])]

    def regrouped(self, factors):
        """A shape of two to four axes, each with some of `factors`."""
        shape = [1] * min(len(factors), self.choice([2, 2, 3, 4]))
        for i, factor in enumerate(self.random.sample(factors, len(factors))):
            shape[i if i < len(shape) else self.random.randrange(len(shape))] *= factor
        return tuple(shape)

    def any_shape(self):
        while True:
            factors = self.random.sample(PRIMES, self.randint(2, 5))
            if self.max_elements // 16 <= math.prod(factors) <= self.max_elements:
                return self.regrouped(factors)

    def any_type(self):
        return "i32"

    def fresh(self, shape, dtype):
        """No two elements are equal, so any that is out of place shows."""
        data = self.rng.permutation(math.prod(shape)).astype(np.int32)
        return self.input(data.reshape(shape))

    def shuffle(self, x):
        """Rotates the axes, which is never the identity, and keeps the shape."""
        rank = len(self[x].shape)
        turn = self.randint(1, rank - 1) if rank > 1 else 0
        axes = (*range(turn, rank), *range(turn))
        moved = self.step("transpose", x, axes)
        self.step("refold", moved, tuple(map(axes.index, range(rank))))

    def regroup(self, x):
        self.transpose(x)
        factors = _prime_factors(math.prod(self[x].shape))
        self.step("reshape", self.tensors()[-1], self.regrouped(factors))

    def roll(self, x):
        axis = self.axis(x)
        extent = self[x].shape[axis]
        cut = self.randint(1, extent - 1)
        head = self.step("slice", x, axis, 0, cut, 1)
        tail = self.step("slice", x, axis, cut, extent - cut, 1)
        self.step("concat", (tail, head), axis)

    def trim(self, x):
        axis = self.axis(x)
        size = self[x].shape[axis] - self.randint(1, 2)
        if size < 2:
            raise ValueError("too little would be left")
        self.step("slice", x, axis, self.randint(0, 1), size, 1)

    def permute(self, x):
        axis = self.axis(x)
        order = self.rng.permutation(self[x].shape[axis]).astype(np.int32)
        self.step("take", x, self.input(order), axis)

    MOVES = (
        *[regroup] * 3,
        *[Generator.flip, Generator.transpose, ViewGenerator.refold] * 2,
        *[roll, trim, permute, ViewGenerator.interleave, Generator.pad],
        *[ViewGenerator.elementwise, ViewGenerator.reduce_and_use],
    )

    def next_move(self):
        return self.tensors()[-1], self.choice(self.moves)

    def is_output(self, is_used):
        """Few, since each is stored and may start the chain afresh."""
        return self.chance(0.02)


def generate_chains(seed, max_elements):
    with np.errstate(all="ignore"):
        return ChainGenerator(seed, max_elements).case()
