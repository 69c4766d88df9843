"""Counter-based random numbers.

Each element is a pure function of a seed, the number of the draw and its position.
So a draw fuses with what reads it, and is the same on every device.
"""

import math
import operator
import os
import threading
from collections.abc import Sequence

from mlir_fuse import _native
from mlir_fuse._creation import Shape
from mlir_fuse._dtypes import Operand, finfo, iinfo
from mlir_fuse._elementwise import cos, log, sqrt
from mlir_fuse._misuse import publish
from mlir_fuse._native import ArgumentError, DType, Tensor
from mlir_fuse._session import DeviceLike, resolve_device
from mlir_fuse._sorting import argsort

__all__ = [
    "Generator",
    "bernoulli",
    "integers",
    "normal",
    "permutation",
    "philox",
    "seed",
    "uniform",
]

_WORD = 0xFFFFFFFF
_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
_ROUNDS = 10
# One for all generators, so that they can be pickled.
_lock = threading.Lock()


def _wide(x: Tensor) -> Tensor:
    return _native.cast(x, DType.uint64)


def _low(x: Tensor) -> Tensor:
    return _native.cast(x, DType.uint32)


def philox(counter: Sequence[Tensor], key: int, /) -> list[Tensor]:
    """Philox-4x32-10: four uint32 words for four, under a key of 64 bits."""
    if len(counter) != 4 or any(word.dtype != DType.uint32 for word in counter):
        raise ArgumentError("philox: expected a counter of four uint32 tensors")
    if not 0 <= key < 1 << 64:
        raise ArgumentError(f"philox: expected a key from 0 to 2^64 - 1, got {key}")
    a, b, c, d = counter
    # Widened from 32 bits, so that the compiler sees products of 32 by 32 bits.
    m0, m1 = (_wide(_native.full(a.device, a.dtype, (), m)) for m in _MULTIPLIERS)
    for step in range(_ROUNDS):
        k0 = (key + step * _KEY_STEPS[0]) & _WORD
        k1 = ((key >> 32) + step * _KEY_STEPS[1]) & _WORD
        p, q = _wide(a) * m0, _wide(c) * m1
        a, b, c, d = _low(q >> 32) ^ b ^ k0, _low(q), _low(p >> 32) ^ d ^ k1, _low(p)
    return [a, b, c, d]


def _to_unit(high: Tensor, low: Tensor, dtype: DType) -> Tensor:
    """A multiple of `eps / 2` in [0, 1), which `dtype` holds exactly."""
    step = finfo(dtype).eps / 2
    digits = round(-math.log2(step))
    if dtype == DType.float64:
        return _native.cast((_wide(high) << 32 | low) >> 64 - digits, dtype) * step
    unit = _native.cast(high >> 32 - digits, DType.float32) * step
    return _native.cast(unit, dtype)


def _scale(words: list[Tensor], count: int) -> Tensor:
    """`count` times the fraction whose digits are `words`, rounded down."""
    carry = _native.full(words[0].device, DType.uint64, (), 0)
    for word in map(_wide, reversed(words)):
        low = word * (count & _WORD) + (carry & _WORD)
        carry = word * (count >> 32) + (carry >> 32) + (low >> 32)
    return carry


class Generator:
    """A sequence of draws from one seed, which is from the system if it is None."""

    def __init__(self, seed: int | None = None) -> None:
        self.seed(seed)

    def seed(self, seed: int | None = None, /) -> None:
        """Start the sequence of this seed."""
        if seed is not None and not 0 <= seed < 1 << 64:
            raise ArgumentError(f"expected a seed from 0 to 2^64 - 1, got {seed}")
        self._key = (
            int.from_bytes(os.urandom(8)) if seed is None else operator.index(seed)
        )
        self._draws = 0

    def _draw(self, shape: Shape, device: DeviceLike) -> list[Tensor]:
        """Four words for each element. The counter is its position, and the draw."""
        with _lock:
            draw, self._draws = self._draws, self._draws + 1
        target = resolve_device(device)
        like = _native.full(target, DType.bool, shape, False)
        position = _native.reshape(_native.iota(target, like.size), like.shape)
        counter = [_low(position), _low(position >> 32)]
        for word in (draw & _WORD, draw >> 32):
            counter.append(_native.full(target, DType.uint32, (), word))
        return philox(counter, self._key)

    def uniform(
        self,
        shape: Shape = (),
        *,
        dtype: DType = DType.float32,
        device: DeviceLike = None,
    ) -> Tensor:
        """Floats from 0 to below 1."""
        high, low, _, _ = self._draw(shape, device)
        return _to_unit(high, low, dtype)

    def normal(
        self,
        shape: Shape = (),
        *,
        dtype: DType = DType.float32,
        device: DeviceLike = None,
    ) -> Tensor:
        """Floats of mean 0 and variance 1, by the Box-Muller transform."""
        wide = DType.float64 if finfo(dtype).bits == 64 else DType.float32
        a, b, c, d = self._draw(shape, device)
        radius = sqrt(-2 * log(1 - _to_unit(a, b, wide)))
        return _native.cast(radius * cos(math.tau * _to_unit(c, d, wide)), dtype)

    def bernoulli(
        self, p: Operand = 0.5, shape: Shape | None = None, *, device: DeviceLike = None
    ) -> Tensor:
        """Bools that are true with probability `p`, to within 2^-32."""
        if isinstance(p, Tensor):
            device, shape = device or p.device, p.shape if shape is None else shape
            scaled = _native.cast(_native.broadcast(p, shape), DType.float64) * 2**32
            return self._draw(shape, device)[0] < scaled
        if not 0 <= p <= 1:
            raise ArgumentError(f"bernoulli: expected p from 0 to 1, got {p}")
        word = self._draw(() if shape is None else shape, device)[0]
        return _wide(word) < math.ceil(p * 2**32)

    def integers(
        self,
        low: int,
        high: int,
        shape: Shape = (),
        *,
        dtype: DType = DType.int64,
        device: DeviceLike = None,
    ) -> Tensor:
        """Integers from `low` to below `high`. Their odds differ by 2^-64 at most."""
        limits, low, high = iinfo(dtype), operator.index(low), operator.index(high)
        if not limits.min <= low < high <= limits.max + 1:
            raise ArgumentError(f"integers: {dtype.name} has no range [{low}, {high})")
        words = self._draw(shape, device)
        if high - low == 1 << 64:
            offset = _wide(words[0]) << 32 | words[1]
        else:
            offset = _scale(words, high - low)
        return _native.cast(offset + low % (1 << 64), dtype)

    def permutation(self, count: int, /, *, device: DeviceLike = None) -> Tensor:
        """The integers from 0 to below `count`, in a random order."""
        return argsort(
            self.integers(0, 1 << 64, count, dtype=DType.uint64, device=device)
        )


for _name in ("seed", "uniform", "normal", "bernoulli", "integers", "permutation"):
    setattr(Generator, _name, publish(getattr(Generator, _name), f"Generator.{_name}"))

_default = Generator()
seed = _default.seed
uniform = _default.uniform
normal = _default.normal
bernoulli = _default.bernoulli
integers = _default.integers
permutation = _default.permutation
