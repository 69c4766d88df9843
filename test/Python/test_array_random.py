"""Random numbers: the generator's bits, the distributions, and fusion."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mlir_fuse as mf
from checking import philox
from mlir_fuse.random import Generator

real = pytest.mark.devices("real")


def test_draws_are_functions_of_the_seed_their_number_and_the_position():
    seed, low, high = 2**63 + 7, -(2**62), 2**63 - 5

    def expected(name, dtype, draw, *more):
        operands = [np.uint64(seed), draw, *more]
        return philox.draw(name, dtype, *(np.full((2, 3), x) for x in operands))

    for start in [seed, mf.asarray(seed, dtype=mf.uint64)]:
        generator = Generator(start)
        uniform = generator.uniform((2, 3), dtype=mf.float64)
        assert_array_equal(uniform, expected("uniform", "f64", 0))
        generator = pickle.loads(pickle.dumps(generator))
        integers = generator.integers(low, high, (2, 3))
        assert_array_equal(integers, expected("integers", "i64", 1, low, high - 1))
        mask = generator.bernoulli(0.4, (2, 3))
        assert_array_equal(mask, expected("bernoulli", "i1", 2, 0.4))


@real
def test_distributions():
    count = 100_000
    mf.random.seed(1)
    normal = np.sort(np.asarray(mf.random.normal(count)))
    ideal = (1 + np.vectorize(math.erf)(normal / math.sqrt(2))) / 2
    # Kolmogorov and Smirnov's bound, at one in a thousand.
    assert_allclose(ideal, np.arange(count) / count, rtol=0, atol=1.95 / count**0.5)
    halves = np.asarray(mf.random.uniform(count, dtype=mf.bfloat16), np.float32)
    assert_array_equal(np.unique(halves), np.arange(256) / 256)
    odds = mf.broadcast_to(mf.asarray([0, 0.3, 1]), (count, 3))
    shares = np.mean(np.asarray(mf.random.bernoulli(odds)), axis=0)
    assert (shares[0], shares[1], shares[2]) == (0, pytest.approx(0.3, abs=0.005), 1)
    order = mf.random.permutation(50).tolist()
    assert order != sorted(order) == list(range(50))


@real
def test_a_draw_fuses_and_is_not_stored(counts):
    x = mf.asarray(np.ones((64, 64), np.float32))
    counts.reset()
    kept = mf.sum(mf.where(Generator(3).bernoulli(0.25, x.shape), x, 0), axis=1)
    assert np.mean(np.asarray(kept)) == pytest.approx(16, abs=1.5)
    assert (counts.launches, counts.allocations) == (1, 1)


@real
@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: Generator(-1), "a seed from 0"),
        (lambda: mf.random.integers(0, 257, dtype=mf.uint8), "uint8 has no range"),
        (lambda: mf.random.bernoulli(1.5), "p from 0 to 1"),
        (lambda: mf.random.normal(3, dtype=mf.int32), "makes floats, not i32"),
        (lambda: Generator(mf.asarray(0.5)).normal(), "an integer as operand 0"),
        (lambda: mf.random.bernoulli(mf.ones(3), 4), "cannot broadcast"),
        (lambda: mf.random.uniform(2.5), "for shape, got float"),
    ],
)
def test_misuse(misuse, message):
    with pytest.raises(mf.ArgumentError, match=message):
        misuse()
