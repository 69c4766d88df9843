"""The table of translations, and what each of them is given."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import torch

from mlir_fuse.torch._builder import HALVES, Builder, Operand, Value
from mlir_fuse.torch._sizes import Examples, Shape, shape_of


@dataclass(frozen=True)
class Site:
    """One use of an op."""

    builder: Builder
    example: Examples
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

    def wide(self, x: Operand, dtype: torch.dtype | None = None) -> Value:
        """`x` for arithmetic in `dtype` (the result's): halves become float32."""
        dtype = dtype or self.dtype
        if isinstance(x, Value) and dtype.is_floating_point:
            x = x.unrounded or x
        return self.builder.convert(x, torch.float32 if dtype in HALVES else dtype)

    def exact(self, x: Operand, dtype: torch.dtype | None = None) -> Value:
        """Like `wide`, but rounded first: for ops that jump, such as comparisons."""
        dtype = dtype or self.dtype
        rounded = self.builder.convert(x, dtype)
        return rounded.to(torch.float32) if dtype in HALVES else rounded

    def conform(self, x: Value, traced: torch.Tensor) -> Value:
        """Gives a translation's result the traced shape and type."""
        shape = shape_of(traced)
        if x.rank > len(shape):
            x = self.builder.reshape(x, shape)
        elif x.shape != shape:
            x = self.builder.broadcast(x, shape)
        if x.dtype == torch.float32 and traced.dtype in HALVES:
            return dataclasses.replace(x.to(traced.dtype), unrounded=x)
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
