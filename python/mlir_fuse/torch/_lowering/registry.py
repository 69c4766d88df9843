"""The table of translations, and what each of them is given."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import sympy
import torch

from mlir_fuse.torch._builder import (
    NARROW_FLOATS,
    OUT_OF_RANGE,
    Builder,
    Operand,
    Value,
)
from mlir_fuse.torch._sizes import Shape, shape_of


@dataclass(frozen=True)
class Site:
    """One use of an op."""

    builder: Builder
    # The traced result, or a tuple of them.
    traced: Any

    @property
    def _first(self) -> torch.Tensor:
        if isinstance(self.traced, torch.Tensor):
            return self.traced
        return next(x for x in self.traced if x is not None)

    @property
    def shape(self) -> Shape:
        return shape_of(self._first)

    @property
    def dtype(self) -> torch.dtype:
        return self._first.dtype

    @property
    def is_on_cpu(self) -> bool:
        return bool(self._first.device.type == "cpu")

    def wide(self, x: Operand, dtype: torch.dtype | None = None) -> Value:
        """`x` for arithmetic in `dtype` (the result's): halves become float32.

        As in eager mode, a scalar is not rounded to half precision on the way.
        """
        dtype = dtype or self.dtype
        if isinstance(x, Value) and x.rank and not x.dtype.is_floating_point:
            x = x.to(dtype)
        return self.builder.convert(
            x, torch.float32 if dtype in NARROW_FLOATS else dtype
        )

    def exact(self, x: Operand, dtype: torch.dtype | None = None) -> Value:
        """Like `wide`, but rounded first: for ops that jump, such as comparisons."""
        dtype = dtype or self.dtype
        rounded = self.builder.convert(x, dtype)
        return rounded.to(torch.float32) if dtype in NARROW_FLOATS else rounded

    def fitted(self, x: Operand) -> Value:
        """Like `exact`, for a number that eager mode refuses if it would overflow."""
        if self.dtype in NARROW_FLOATS and not isinstance(x, Value):
            limit = torch.finfo(self.dtype).max
            if isinstance(x, sympy.Expr) or math.isfinite(x):
                self.builder.require_between(-limit, x, limit, OUT_OF_RANGE)
        return self.exact(x)

    def conform(self, x: Value, traced: torch.Tensor) -> Value:
        """Gives a translation's result the traced shape and type."""
        shape = shape_of(traced)
        if x.rank > len(shape):
            x = self.builder.reshape(x, shape)
        elif x.shape != shape:
            x = self.builder.broadcast(x, shape)
        return x.to(traced.dtype)


@dataclass(frozen=True)
class Lowering:
    """`translate` takes a Site and then the op's arguments.

    Its results are broadcast, stripped of kept axes and cast as traced.
    """

    translate: Callable[..., Any]
    # The result is its first argument's memory, seen in another way.
    is_view: bool = False
    # If not, the first argument only lends its shape, and is passed as None.
    reads_first: bool = True


LOWERINGS: dict[Any, Lowering] = {}
_Function = TypeVar("_Function", bound=Callable[..., Any])


def lowers(names: str, **traits: bool) -> Callable[[_Function], _Function]:
    """`names` are like "add.Tensor", "exp" for "exp.default", or "prims::iota"."""

    def register(translate: _Function) -> _Function:
        for name in names.split():
            space, _, name = name.rpartition("::")
            packet, _, overload = name.partition(".")
            ops = getattr(getattr(torch.ops, space or "aten"), packet)
            op = getattr(ops, overload or "default")
            LOWERINGS[op] = Lowering(translate, **traits)
        return translate

    return register


def axis_of(x: Value, dim: int) -> int:
    return dim % max(x.rank, 1)
