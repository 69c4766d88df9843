"""For each element of a tensor, the least and the greatest answer that is right."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np

from harness.dtypes import ALL_FLOATS, DTYPES, WIDER, name_of
from harness.ops import Operators, Ops


@dataclass
class Bounds(Operators):
    xp: Ops
    # In the tensor's own type. They are equal for integers, and NaN together.
    low: np.ndarray
    high: np.ndarray
    # Where nothing is known, as after a comparison that rounding may decide.
    unknown: np.ndarray
    # Whether a zero has the right sign.
    signed_zeros: bool = False
    # Whether a float sum, product or matmul is upstream, whose order is free.
    reassociated: bool = False
    # Whether an exponential, or a factor made of a sum, is upstream. A matmul may
    # take such a value before a factor of its row is known (docs/numerics.md).
    rescalable: bool = False

    def __post_init__(self):
        self.low, self.high = np.asarray(self.low), np.asarray(self.high)
        self.shape, self.dtype = self.low.shape, name_of(self.low.dtype)
        self.is_float = self.dtype in ALL_FLOATS
        self.unknown = np.broadcast_to(self.unknown, self.shape)

    def wide(self):
        """Both bounds: as float64, unless they are integers."""
        if not self.is_float:
            dtype = DTYPES[WIDER.get(self.dtype, self.dtype)]
            return np.asarray(self.low, dtype), np.asarray(self.high, dtype)
        return self.low.astype(np.float64), self.high.astype(np.float64)

    def inexact(self):
        low, high = self.wide()
        return low < high

    def violations(self, actual):
        if not self.is_float:
            return ~self.unknown & (actual != self.low)
        (low, high), actual = self.wide(), actual.astype(np.float64)
        inside = (low <= actual) & (actual <= high)
        if self.signed_zeros:
            inside &= (np.signbit(actual) == np.signbit(low)) | (low != 0)
        return ~(self.unknown | inside | (np.isnan(low) & np.isnan(actual)))

    def mismatch(self, actual):
        """What is wrong with `actual`, or None."""
        if (actual.shape, actual.dtype) != (self.shape, self.low.dtype):
            return f"{actual.dtype}{actual.shape}, not {self.low.dtype}{self.shape}"
        with np.errstate(all="ignore"):
            wrong = np.argwhere(self.violations(actual))
        if not len(wrong):
            return None
        examples = ", ".join(
            f"{actual[at]} at {at} is not in [{self.low[at]}, {self.high[at]}]"
            for at in map(tuple, wrong[:3].tolist())
        )
        return f"{len(wrong)} of {actual.size} elements are wrong: {examples}"


def round_to(wide, dtype):
    """Rounds once. NumPy goes through float32 to the narrower floats."""
    wide = np.asarray(wide)
    if dtype not in ALL_FLOATS or DTYPES[dtype].itemsize >= 4:
        return wide.astype(DTYPES[dtype])
    # Rounding to odd keeps all that the second rounding needs to know.
    single = wide.astype(np.float32)
    inexact = np.isfinite(wide) & (single != wide)
    bits = single.view(np.uint32) - (np.abs(single) > np.abs(wide)).astype(np.uint32)
    odd = np.asarray(bits | np.uint32(1)).view(np.float32)
    return np.where(inexact, odd, single).astype(DTYPES[dtype])


def ulp(wide, dtype):
    """The spacing of `dtype` at each value; 0 at those that are not finite."""
    info = ml_dtypes.finfo(DTYPES[dtype])
    _, exponent = np.frexp(np.maximum(np.abs(wide), float(info.tiny)))
    return np.where(np.isfinite(wide), np.ldexp(float(info.eps), exponent - 1), 0)
