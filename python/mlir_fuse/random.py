"""Counter-based random numbers.

Each element is a pure function of a seed, the number of the draw and its position.
So a draw fuses with what reads it, and is the same on every device.
"""

import operator
import os
import threading

from mlir_fuse import _native
from mlir_fuse._creation import Shape
from mlir_fuse._dtypes import Operand, iinfo
from mlir_fuse._misuse import publish
from mlir_fuse._native import ArgumentError, DType, Op, Tensor
from mlir_fuse._session import DeviceLike, resolve_device
from mlir_fuse._sorting import argsort

__all__ = [
    "Generator",
    "bernoulli",
    "integers",
    "normal",
    "permutation",
    "seed",
    "uniform",
]

# One for all generators, so that they can be pickled.
_lock = threading.Lock()


class Generator:
    """A sequence of draws from one seed, which is from the system if it is None.

    A seed that is an integer tensor stays on its device, where the draws then are.
    """

    def __init__(self, seed: int | Tensor | None = None) -> None:
        self.seed(seed)

    def seed(self, seed: int | Tensor | None = None, /) -> None:
        """Start the sequence of this seed."""
        if seed is None:
            seed = int.from_bytes(os.urandom(8))
        elif isinstance(seed, Tensor):
            seed = _native.copy(seed)
        elif not 0 <= (seed := operator.index(seed)) < 1 << 64:
            raise ArgumentError(f"expected a seed from 0 to 2^64 - 1, got {seed}")
        self._seed, self._draws = seed, 0

    def _draw(
        self, op: str, shape: Shape, dtype: DType, device: DeviceLike, *more: Operand
    ) -> Tensor:
        with _lock:
            offset, self._draws = self._draws, self._draws + 1
        operands = [self._seed, offset, *more]
        homes = (x.device for x in operands if isinstance(x, Tensor))
        target = resolve_device(device or next(homes, None))
        return _native.draw_random(Op(op), target, dtype, shape, operands)

    def uniform(
        self,
        shape: Shape = (),
        *,
        dtype: DType = DType.float32,
        device: DeviceLike = None,
    ) -> Tensor:
        """Floats from 0 to below 1."""
        return self._draw("random_uniform", shape, dtype, device)

    def normal(
        self,
        shape: Shape = (),
        *,
        dtype: DType = DType.float32,
        device: DeviceLike = None,
    ) -> Tensor:
        """Floats of mean 0 and variance 1, by the Box-Muller transform."""
        return self._draw("random_normal", shape, dtype, device)

    def bernoulli(
        self, p: Operand = 0.5, shape: Shape | None = None, *, device: DeviceLike = None
    ) -> Tensor:
        """Bools that are true with probability `p`, to within 2^-32."""
        if shape is None:
            shape = p.shape if isinstance(p, Tensor) else ()
        if not isinstance(p, Tensor) and not 0 <= p <= 1:
            raise ArgumentError(f"bernoulli: expected p from 0 to 1, got {p}")
        return self._draw("random_bernoulli", shape, DType.bool, device, p)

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
        return self._draw("random_integers", shape, dtype, device, low, high - 1)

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
