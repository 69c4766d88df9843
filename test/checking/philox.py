"""The dialect's random numbers, from their description in docs/ops.md."""

import ml_dtypes
import numpy as np

from harness.dtypes import DTYPES

WORD = 2**32 - 1


def philox(counter, key):
    """Philox-4x32-10 of four words and two. Each is held in a uint64."""
    (a, b, c, d), (k0, k1) = counter, key
    for _ in range(10):
        p, q = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = q >> 32 ^ b ^ k0, q & WORD, p >> 32 ^ d ^ k1, p & WORD
        k0, k1 = k0 + 0x9E3779B9 & WORD, k1 + 0xBB67AE85 & WORD
    return a, b, c, d


def _bits(seed, offset, positions, count):
    """The `count` words of the element at each position, as one Python integer."""

    def halves(x):
        x = x.ravel().astype(np.uint64)
        return x & WORD, x >> 32

    blocks, first = np.divmod(positions * count, 4)
    words = np.stack(philox((*halves(blocks), *halves(offset)), halves(seed)), -1)
    total = np.zeros(len(positions), object)
    for i in range(count):
        total = total << 32 | words[np.arange(len(words)), first + i].astype(object)
    return total


def _normal(seed, offset, positions, count):
    """Its uniform numbers are rounded to the type that it computes in."""
    width, real = 32 * count, np.float32 if count == 1 else np.float64
    first = _bits(seed, offset, positions & ~1, count) | 1
    u = first.astype(np.uint64).astype(real).astype(np.longdouble) / 2.0**width
    # A quarter of a turn makes the sine a cosine. Near each zero, the angle is exact.
    quarter = 1 << width - 2
    turns = _bits(seed, offset, positions | 1, count)
    turns = turns + (1 - positions % 2).astype(object) * quarter + quarter
    angle = (turns % (2 * quarter) - quarter).astype(np.int64).astype(np.longdouble)
    sign = 1 - 2 * (turns // (2 * quarter) % 2).astype(int)
    sine = sign * np.sin(angle / quarter * np.arccos(np.longdouble(0)))
    return (np.sqrt(-2 * np.log(u)) * sine).astype(np.float64)


def draw(name, dtype, seed, offset, *parameters):
    """The operands have the result's shape. Normal numbers are left as float64."""
    positions, count = np.arange(seed.size), 2 if DTYPES[dtype].itemsize == 8 else 1
    if name == "normal":
        return _normal(seed, offset, positions, count).reshape(seed.shape)
    count *= 2 if name == "integers" else 1
    bits, width = _bits(seed, offset, positions, count), 32 * count
    if name == "uniform":
        digits = ml_dtypes.finfo(DTYPES[dtype]).nmant + 1
        values = (bits >> width - digits).astype(np.float64) / 2**digits
    elif name == "bernoulli":
        [p] = parameters
        values = bits.astype(np.float64) / 2**32 < p.ravel().astype(np.float64)
    else:
        low, high = (x.ravel().astype(object) for x in parameters)
        values = low + (bits * (high - low + 1) >> width)
    return values.astype(DTYPES[dtype]).reshape(seed.shape)
