"""Counter-based random numbers: their bits, and what they cost."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from checking.compare import check, differing_bits, run
from checking.machines import open_machine
from checking.philox import philox
from harness.dtypes import DTYPES, FLOATS, INTEGERS

# The known answers that Random123 publishes for philox4x32 with 10 rounds: four words
# of the counter, two of the key, and four of the result.
VECTORS = [
    [int(word, 16) for word in line.split()]
    for line in [
        "0 0 0 0  0 0  6627e8d5 e169c58d bc57ac4c 9b00dbd8",
        "ffffffff " * 6 + "408f276d 41c83b0e a20bc7c6 6d5451fd",
        "243f6a88 85a308d3 13198a2e 03707344  a4093822 299f31d0"
        "  d16cfe09 94fdcceb 5001e420 24126ea1",
    ]
]
SEED, OFFSET = np.array(-0x243F6A8885A308D3), np.int64(0x13198A2E03707344)


@pytest.mark.parametrize("vector", VECTORS)
def test_the_reference_gives_the_published_vectors(vector):
    words = np.array(vector, np.uint64)
    assert list(philox(words[:4], words[4:6])) == vector[6:]


def test_the_first_block_is_the_published_one(machine):
    """No tensor is long enough to reach the counters of the other two."""

    def function(xp, x):
        return xp.random("integers", x, "ui64", 0, 0, 0, 2**64 - 1)

    def fraction(xp, x):
        return xp.random("uniform", x, "f64", 0, 0)

    a, b, c, d = VECTORS[0][6:]
    both = run(machine, lambda xp, x: [function(xp, x), fraction(xp, x)], np.zeros(2))
    assert both.results[0][0] == a << 32 | b
    assert list(both.results[1] * 2**53) == [(a << 32 | b) >> 11, (c << 32 | d) >> 11]


@pytest.mark.devices("all")
def test_floats_have_the_same_bits_on_every_device(machine):
    def function(xp, x, seed, offset):
        names = "uniform", "normal"
        return [xp.random(n, x, t, seed, offset) for n in names for t in FLOATS]

    arguments = np.zeros((7, 131)), SEED, OFFSET
    results = check(machine, function, *arguments).results
    cpu = open_machine(machine.prefix, "cpu")
    unfused = run(cpu, function, *arguments, fusion=False).results
    assert not any(map(differing_bits, results, unfused))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_reach_both_bounds_and_no_further(machine, dtype):
    info = np.iinfo(DTYPES[dtype])
    ranges = [(info.min, info.max), (info.max - 2, info.max), (5, 5), (1, info.max - 9)]

    def function(xp, x, seed, low, high):
        return xp.random("integers", x, dtype, seed, 3, low, high)

    bounds = np.array(ranges, DTYPES[dtype]).T[..., None].copy()
    [values] = check(machine, function, np.zeros((4, 50)), SEED, *bounds).results
    assert_array_equal(np.unique(values[1]), [info.max - n for n in (2, 1, 0)])


@pytest.mark.parametrize("dtype", FLOATS)
def test_each_row_has_its_probability(machine, dtype):
    odds = np.array([[0], [1], [-3], [7], [np.nan], [0.25]]).astype(DTYPES[dtype])

    def function(xp, x, p):
        return xp.random("bernoulli", x, "i1", 1, 2, p)

    [mask] = check(
        machine, function, np.zeros((6, 999)), odds, shapes="dynamic"
    ).results
    assert list(mask.mean(1)) == [0, 1, 0, 1, 0, pytest.approx(0.25, abs=0.04)]


def dropout_add_layernorm(xp, x, residual, weight, bias, seed):
    keep = xp.random("bernoulli", x, "i1", seed, 0, 0.9)
    return xp.layer_norm(xp.select(keep, x * (1 / 0.9), 0) + residual, weight, bias)


@pytest.mark.parametrize("shapes", ["static", "dynamic"])
@pytest.mark.parametrize("dtype", ["bf16", "f32"])
def test_a_mask_is_not_stored(machine, random, dtype, shapes):
    inputs = [random(shape, dtype) for shape in [(64, 1024)] * 2 + [(1024,)] * 2]
    outcome = check(machine, dropout_add_layernorm, *inputs, SEED, shapes=shapes)
    assert len(outcome.launches) == 1
