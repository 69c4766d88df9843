"""Random numbers: the generator's bits, the distributions, and fusion."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mlir_fuse as mf
from mlir_fuse.random import Generator

real = pytest.mark.devices("real")

# The known answers that Random123 publishes for philox4x32 with 10 rounds: four words
# of the counter, two of the key, and four of the result.
VECTORS = [
    "0 0 0 0  0 0  6627e8d5 e169c58d bc57ac4c 9b00dbd8",
    "ffffffff " * 6 + "408f276d 41c83b0e a20bc7c6 6d5451fd",
    "243f6a88 85a308d3 13198a2e 03707344  a4093822 299f31d0"
    "  d16cfe09 94fdcceb 5001e420 24126ea1",
]


def get_words(seed, draw, count):
    """What `draw` is made of, as Python's integers."""
    counter = [np.arange(count), [0] * count, [draw] * count, [0] * count]
    words = mf.random.philox([mf.asarray(x, dtype=mf.uint32) for x in counter], seed)
    return list(zip(*(word.tolist() for word in words), strict=True))


def test_the_published_vectors():
    for line in VECTORS:
        words = [int(word, 16) for word in line.split()]
        counter = [mf.asarray([word], dtype=mf.uint32) for word in words[:4]]
        result = mf.random.philox(counter, words[5] << 32 | words[4])
        assert [word.item() for word in result] == words[6:]


@real
def test_draws_are_functions_of_the_seed_their_number_and_the_position():
    seed = 2**40 + 7
    generator = Generator(seed)
    uniform = generator.uniform((2, 3), dtype=mf.float64)
    expected = [((a << 32 | b) >> 11) / 2**53 for a, b, _, _ in get_words(seed, 0, 6)]
    assert_array_equal(uniform, np.reshape(expected, (2, 3)))
    generator = pickle.loads(pickle.dumps(generator))
    for draw, (low, high) in enumerate([(-3, 4), (-(2**62), 2**63 - 5)], 1):
        fractions = [
            a << 96 | b << 64 | c << 32 | d for a, b, c, d in get_words(seed, draw, 6)
        ]
        expected = [low + (x * (high - low) >> 128) for x in fractions]
        assert generator.integers(low, high, 6).tolist() == expected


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
        (lambda: mf.random.normal(3, dtype=mf.int32), "expected a float type"),
        (lambda: mf.random.uniform(2.5), "for shape, got float"),
    ],
)
def test_misuse(misuse, message):
    with pytest.raises(mf.ArgumentError, match=message):
        misuse()
