"""Sizes, strides and numbers that may be symbolic. Nothing here adds a guard."""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import sympy
import torch
from torch.utils._sympy.functions import FloorDiv, ToFloat, TruncToInt
from torch.utils._sympy.printers import PythonPrinter
from torch.utils._sympy.value_ranges import bound_sympy

# An int, or a sympy expression of the graph's symbols.
Size: TypeAlias = Any
Shape: TypeAlias = tuple[Size, ...]

SYMBOLIC_TYPES = (torch.SymInt, torch.SymFloat, torch.SymBool)


def plain(number: Any) -> Size:
    """`number` as a Python number if it is constant, else as an expression.

    An expression `is_integer` if Python would compute an int, whatever its value.
    """
    if isinstance(number, SYMBOLIC_TYPES):
        kind, number = type(number), number.node.expr
        if kind is torch.SymFloat and number.is_integer:
            number = ToFloat(number)
        elif kind is torch.SymInt and not number.is_integer:
            number = TruncToInt(number)
    if not isinstance(number, sympy.Basic) or number.free_symbols:
        return number
    if number.is_Boolean:
        return bool(number)
    return int(number) if number.is_integer else float(number)


class _Printer(PythonPrinter):  # type: ignore[misc]
    """Brackets every term: SymPy's precedences are not all Python's."""

    def _print(self, expression: Any, **options: Any) -> str:
        text = super()._print(expression, **options)
        return str(text) if text.isalnum() else f"({text})"

    def _print_Piecewise(self, expression: Any) -> str:
        *cases, (default, _) = expression.args
        tests = [f"{self._print(x)} if {self._print(test)} else" for x, test in cases]
        return " ".join([*tests, self._print(default)])

    def _print_ITE(self, expression: Any) -> str:
        test, yes, no = map(self._print, expression.args)
        return f"{yes} if {test} else {no}"

    def _print_ToFloat(self, expression: Any) -> str:
        return f"float({self._print(expression.args[0])})"

    def _print_TruncToFloat(self, expression: Any) -> str:
        return f"float(math.trunc({self._print(expression.args[0])}))"


@functools.lru_cache(maxsize=1 << 12)
def as_python(expression: sympy.Basic) -> str | None:
    """Source text that needs only `math` and the symbols, if there is any."""
    try:
        return str(_Printer().doprint(expression))
    except (NotImplementedError, AssertionError):
        return None


def is_strided(x: Any) -> bool:
    return isinstance(x, torch.Tensor) and x.layout == torch.strided and not x.is_nested


def shape_of(tensor: torch.Tensor) -> Shape:
    return tuple(map(plain, tensor.shape))


def strides_of(tensor: torch.Tensor) -> Shape:
    return tuple(map(plain, tensor.stride()))


def row_major_strides(shape: Shape) -> Shape:
    return tuple(plain(math.prod(shape[axis + 1 :])) for axis in range(len(shape)))


def is_row_major(tensor: torch.Tensor) -> bool:
    return strides_of(tensor) == row_major_strides(shape_of(tensor))


def is_integer(number: Size) -> bool:
    if isinstance(number, sympy.Basic):
        return bool(number.is_integer)
    return isinstance(number, int)


def divide(size: Size, divisor: Size) -> Size:
    """Rounds down."""
    return plain(FloorDiv(sympy.sympify(size), sympy.sympify(divisor)))


def is_static(sizes: Iterable[Size]) -> bool:
    return all(isinstance(size, int) for size in sizes)


def symbols_in(value: Any) -> set[sympy.Symbol]:
    """The symbols of a number, of a tensor's layout, or of a list of those."""
    if isinstance(value, torch.Tensor):
        if value.layout != torch.strided:
            return symbols_in(value.shape)
        return symbols_in([value.shape, value.stride(), value.storage_offset()])
    if isinstance(value, list | tuple):
        return set().union(*map(symbols_in, value))
    return set(getattr(plain(value), "free_symbols", ()))


class Examples:
    """The values that the symbols had when the graph was traced.

    They guide speed alone. An answer may depend only on `bounds`.
    """

    def __init__(self) -> None:
        self.values: dict[sympy.Symbol, Any] = {}
        self._ranges: dict[sympy.Symbol, Any] = {}

    def __call__(self, size: Size) -> Any:
        if isinstance(size, sympy.Basic):
            return plain(size.xreplace(self.values))
        return size

    def add(self, number: Any) -> sympy.Symbol | None:
        """Notes `number` if it is a new symbol, and returns that."""
        symbol = plain(number)
        if not isinstance(symbol, sympy.Symbol) or symbol in self.values:
            return None
        # That of a jagged tensor's ragged axis is no number.
        if not isinstance(number.node.hint, int | float):
            return None
        self.values[symbol] = sympy.sympify(number.node.hint)
        self._ranges[symbol] = number.node.shape_env.var_to_range[symbol]
        return symbol

    def bounds(self, number: Size) -> tuple[Any, Any]:
        """The least and the greatest value that Dynamo's guards let it have."""
        if not isinstance(number := plain(number), sympy.Basic):
            return number, number
        found = bound_sympy(number, self._ranges)
        return found.lower, found.upper

    def cover(self, value: Any) -> bool:
        return symbols_in(value) <= self.values.keys()

    def bytes_of(self, tensor: torch.Tensor) -> int:
        return int(math.prod(map(self, shape_of(tensor))) * tensor.element_size())

    def order_of(self, tensor: torch.Tensor) -> list[int]:
        """Its axes in memory, outermost first. One that is not walked stays put."""
        shape, strides = shape_of(tensor), list(map(self, strides_of(tensor)))
        walked = [i for i, size in enumerate(shape) if size != 1 and strides[i]]
        ranked = iter(sorted(walked, key=lambda axis: -strides[axis]))
        return [next(ranked) if i in walked else i for i in range(len(shape))]


def is_dense(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether the elements fill their memory, in some order of the axes."""
    expected = 1
    for stride, size in sorted(zip(strides, shape, strict=True)):
        if size != 1 and stride != expected:
            return False
        expected *= size
    return True
