"""Random programs of views, updates, drops and waits, against NumPy.

Each program runs on several sizes, so that later runs use the plans of earlier
ones wherever the keys say that they may.
"""

import os
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mlir_fuse as mf

# The last one's elements times its rows do not fit 32 bits.
SIZES = [(4, 6), (7, 5), (5, 5), (3, 1), (4099, 131)]
STEPS = 24


def assigned(x, key, value):
    result = +x
    result[key] = value
    return result


# Each takes two matrices of one shape and a number, and gives a third.
RULES = [
    lambda xp, x, y, k: x + y * k,
    lambda xp, x, y, k: xp.where(x > y, x - k, y),
    lambda xp, x, y, k: x[::-1] - y,
    lambda xp, x, y, k: xp.flip(x, axis=1),
    lambda xp, x, y, k: xp.reshape(x.T, x.shape),
    lambda xp, x, y, k: xp.reshape(xp.reshape(x, -1)[::-1], x.shape) ^ y,
    lambda xp, x, y, k: xp.broadcast_to(x[k % len(x)], y.shape),
    lambda xp, x, y, k: xp.sum(x, axis=1, keepdims=True) - y,
    lambda xp, x, y, k: xp.max(x, axis=0) & y,
    lambda xp, x, y, k: xp.roll(x, k, axis=0),
    lambda xp, x, y, k: xp.concat([x, y], axis=1)[:, ::2],
    lambda xp, x, y, k: assigned(x, np.s_[1:], y[:-1]),
    lambda xp, x, y, k: assigned(x, np.s_[::-2, -1], k),
    lambda xp, x, y, k: xp.take_along_axis(x, y % len(x), axis=0),
]


def run(xp, seed, shape):
    choices, data = random.Random(seed), np.random.default_rng([seed, *shape])
    held = [xp.asarray(data.integers(-9, 9, shape)) for _ in range(3)]
    for _ in range(STEPS):
        rule, operands = choices.choice(RULES), choices.choices(held, k=2)
        held[choices.randrange(3)] = rule(xp, *operands, int(data.integers(1, 9)))
        del operands
        if choices.random() < 0.2:
            mf.flush()
    return held


def pytest_generate_tests(metafunc):
    count = int(os.environ.get("FUSE_TEST_SEEDS", 6))
    # With seed 16, simplifying a quotient of indices once never ended. Seed 18 divides
    # an index twice, and in seed 47 a size is minus a stride.
    metafunc.parametrize("seed", sorted({*range(count), 16, 18, 47}))


@pytest.mark.devices("real")
def test_random_programs(seed):
    for shape in SIZES:
        assert_array_equal(run(mf, seed, shape), run(np, seed, shape), str(shape))
