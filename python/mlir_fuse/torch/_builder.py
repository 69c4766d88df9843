"""Writes one function of `fuse` ops as text."""

from __future__ import annotations

import functools
import math
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import sympy
import torch
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._sympy.functions import FloorDiv

from mlir_fuse.torch._sizes import Examples, Shape, Size, as_python, plain

ELEMENT_TYPES = {
    torch.bool: "i1",
    torch.uint8: "ui8",
    torch.int8: "i8",
    torch.int16: "i16",
    torch.int32: "i32",
    torch.int64: "i64",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float32: "f32",
    torch.float64: "f64",
    torch.float8_e4m3fn: "f8E4M3FN",
    torch.float8_e5m2: "f8E5M2",
    torch.float8_e4m3fnuz: "f8E4M3FNUZ",
    torch.float8_e5m2fnuz: "f8E5M2FNUZ",
}
HALVES = (torch.float16, torch.bfloat16)
# Arithmetic on these is done in float32.
NARROW_FLOATS = [t for t in ELEMENT_TYPES if t.is_floating_point and t.itemsize < 4]
OUT_OF_RANGE = "a number is out of its type's range"
_TESTS = {"eq", "ne", "lt", "le", "gt", "ge", "isnan", "isinf", "isfinite", "signbit"}
_LOGIC = {"not", "and", "or", "xor", "minimum", "maximum"}
_BOOLEAN_SPELLINGS = {"add": "or", "mul": "and"} | {op: op for op in _TESTS | _LOGIC}
_INDEX_OPS = {sympy.Add: "addi", sympy.Mul: "muli", FloorDiv: "floordivsi"}

# A Value, a Python number or a sympy expression.
Operand: TypeAlias = Any


class UnsupportedError(Exception):
    """An op has no translation for these arguments. The message says why."""


@functools.cache
def _probe_cast(dtype: torch.dtype) -> tuple[bool, bool]:
    """Whether eager mode's cast to it rounds to float32 first, and if it saturates.

    Both depend on PyTorch's version.
    """
    above_a_tie = 1 + torch.finfo(dtype).eps / 2 + 2**-40
    with _disable_current_modes():
        x = torch.tensor([above_a_tie, math.inf], dtype=torch.float64, device="cpu")
        rounded, huge = x.to(dtype).tolist()
    return rounded == 1, math.isfinite(huge)


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor of the function. Its operators broadcast, and do not promote."""

    builder: Builder
    name: str
    shape: Shape
    dtype: torch.dtype

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def type(self) -> str:
        return tensor_type(self.shape, self.dtype)

    def apply(self, op: str, *others: Operand) -> Value:
        return self.builder.elementwise(op, self, *others)

    def select(self, yes: Operand, no: Operand) -> Value:
        return self.builder.select(self, yes, no)

    def to(self, dtype: torch.dtype) -> Value:
        if dtype == self.dtype:
            return self
        rounds_twice, saturates = (
            _probe_cast(dtype) if dtype in NARROW_FLOATS else (False, False)
        )
        via_float32 = rounds_twice or (saturates and self.dtype != torch.float64)
        x = self.to(torch.float32) if via_float32 else self
        if saturates:
            x = x.apply("clamp", torch.finfo(dtype).min, torch.finfo(dtype).max)
        return self.builder.named("cast", [x], self.shape, dtype)

    def reinterpret(self, dtype: torch.dtype) -> Value:
        return self.builder.named("bitcast", [self], self.shape, dtype)

    def reduce(self, op: str, axes: Iterable[int], options: str = "") -> Value:
        """The result keeps `axes`, with extent 1."""
        axes = sorted(axes)
        shape = tuple(1 if i in axes else n for i, n in enumerate(self.shape))
        dtypes = {"any": torch.bool, "all": torch.bool}
        dtype = torch.int64 if op.startswith("arg") else dtypes.get(op, self.dtype)
        self.builder.reduces = True
        options = f"axes {axes} keepdims {options}"
        return self.builder.named(op, [self], shape, dtype, options)

    def __add__(self, other: Operand) -> Value:
        return self.apply("add", other)

    def __mul__(self, other: Operand) -> Value:
        return self.apply("mul", other)

    def __sub__(self, other: Operand) -> Value:
        return self.apply("sub", other)

    def __rsub__(self, other: Operand) -> Value:
        return self.builder.elementwise("sub", other, self)

    def __truediv__(self, other: Operand) -> Value:
        return self.apply("div", other)

    __radd__ = __add__
    __rmul__ = __mul__


def tensor_type(shape: Shape, dtype: torch.dtype) -> str:
    extents = "".join(f"{n}x" if isinstance(n, int) else "?x" for n in shape)
    return f"tensor<{extents}{ELEMENT_TYPES[dtype]}>"


def broadcast_shapes(shapes: Iterable[Shape]) -> Shape:
    result: list[Size] = []
    for shape in shapes:
        result[:0] = [1] * (len(shape) - len(result))
        for axis, size in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1 or (isinstance(size, int) and size != 1):
                result[axis] = size
    return tuple(result)


def literal(number: Any, dtype: torch.dtype) -> str:
    if dtype == torch.bool:
        return "true" if number else "false"
    element = ELEMENT_TYPES[dtype].removeprefix("u")
    if dtype.is_floating_point:
        form = ">d" if dtype == torch.float64 else ">f"
        try:
            return f"0x{struct.pack(form, number).hex()} : {element}"
        except OverflowError:
            raise UnsupportedError(OUT_OF_RANGE) from None
    return f"{int(number)} : {element}"


class Builder:
    """The text depends only on the calls made, so equal regions share a program."""

    def __init__(self, example: Examples) -> None:
        self.example = example
        self.parameters: list[str] = []
        # What the caller passes after the tensors, each with its type.
        self.numbers: dict[tuple[sympy.Basic, str], str] = {}
        # What the caller must test first, each with what is wrong if it fails.
        self.conditions: dict[sympy.Basic, str] = {}
        self.reduces = False
        self._lines: list[str] = []
        self._names: dict[str, str] = {}

    def emit(self, text: str, *, results: int = 1) -> str:
        name = self._names.get(text)
        if name is None:
            name = self._names[text] = f"%{len(self._names)}"
            count = f":{results}" if results > 1 else ""
            self._lines.append(f"{name}{count} = {text}")
        return name

    def require(self, condition: Any, why: str) -> None:
        """Leaves to ATen the calls whose sizes and numbers fail `condition`.

        So a translation need not imitate what eager mode does or raises then.
        """
        condition = plain(condition)
        if condition is True:
            return
        # A region is first compiled for the example, so that must be a valid call.
        if self.example(condition) is False or not as_python(condition):
            raise UnsupportedError(why)
        self.conditions.setdefault(condition, why)

    def require_between(self, low: Size, x: Size, high: Size, why: str) -> None:
        for less, more in [(low, x), (x, high)]:
            if not self.example.bounds(more - less)[0] >= 0:
                self.require(less <= more, why)

    def parameter(self, kind: str) -> str:
        name = f"%arg{len(self.parameters)}"
        self.parameters.append(f"{name}: {kind}")
        return name

    def tensor(self, shape: Shape, dtype: torch.dtype, attributes: str = "") -> Value:
        name = self.parameter(f"{tensor_type(shape, dtype)} {attributes}")
        return Value(self, name, shape, dtype)

    def assume_shape(self, x: Value) -> None:
        """Tells the compiler which of an argument's extents are equal."""
        for axis, size in enumerate(x.shape):
            if not isinstance(size, int):
                own = self.emit(f"tensor.dim {x.name}, {self.index(axis)} : {x.type}")
                same = self.emit(f"arith.cmpi eq, {own}, {self.index(size)} : index")
                self._lines.append(f'cf.assert {same}, "a size is not as traced"')

    def finish(self, results: Sequence[tuple[Value, str]]) -> str:
        """`results` come with their attributes."""
        declared = ", ".join(f"{x.type} {{{text}}}" for x, text in results)
        names = ", ".join(x.name for x, _ in results)
        types = ", ".join(x.type for x, _ in results)
        body = "\n  ".join([*self._lines, f"return {names} : {types}"])
        parameters = ", ".join(self.parameters)
        return f"func.func @main({parameters}) -> ({declared}) {{\n  {body}\n}}\n"

    def _number(self, expression: sympy.Basic, kind: str) -> str:
        if not as_python(expression):
            raise UnsupportedError("a number has no formula")
        if (expression, kind) not in self.numbers:
            self.numbers[expression, kind] = self.parameter(kind)
        return self.numbers[expression, kind]

    def index(self, size: Size) -> str:
        size = plain(size)
        if isinstance(size, int):
            return self.emit(f"arith.constant {size} : index")
        op = _INDEX_OPS.get(size.func)
        if size.func is FloorDiv and not size.args[1].is_positive:
            op = None
        if not op or not all(term.is_integer for term in size.args):
            return self._number(size, "index")
        result, *terms = map(self.index, size.args)
        for term in terms:
            result = self.emit(f"arith.{op} {result}, {term} : index")
        return result

    def _sizes(self, shape: Shape) -> str:
        names = [self.index(size) for size in shape if not isinstance(size, int)]
        return f" sizes({', '.join(names)})" if names else ""

    def splat(self, scalar: str, dtype: torch.dtype) -> Value:
        element = ELEMENT_TYPES[dtype].removeprefix("u")
        text = f"fuse.full {scalar} : {element} to {tensor_type((), dtype)}"
        return Value(self, self.emit(text), (), dtype)

    def variable(self, number: Size) -> Value:
        """An integer that the caller passes even if it is constant.

        Regions that differ only in such numbers share a program.
        """
        return self.splat(self._number(sympy.sympify(number), "i64"), torch.int64)

    def convert(self, x: Operand, dtype: torch.dtype) -> Value:
        """A tensor or a number, as a tensor of `dtype`."""
        if isinstance(x, Value):
            return x.to(dtype)
        x = plain(x)
        if not isinstance(x, int | float | sympy.Expr):
            raise UnsupportedError(f"an operand is a {type(x).__name__}")
        is_int64 = dtype == torch.int64 and getattr(x, "is_integer", None) is True
        if not (dtype.is_floating_point or dtype == torch.bool or is_int64):
            limits = torch.iinfo(dtype)
            self.require_between(limits.min, x, limits.max, OUT_OF_RANGE)
        own = torch.float32 if dtype in NARROW_FLOATS else dtype
        if isinstance(x, sympy.Expr):
            given = torch.int64 if x.is_integer else torch.float64
            scalar = self._number(x, ELEMENT_TYPES[given])
            return self.splat(scalar, given).to(own).to(dtype)
        scalar = self.emit(f"arith.constant {literal(x, own)}")
        return self.splat(scalar, own).to(dtype)

    def checked(self, x: Value, holds: Value, message: str) -> Value:
        """`x`, whose use raises `message` if any element of `holds` is false."""
        element = ELEMENT_TYPES[x.dtype].removeprefix("u")
        name = self.emit(
            f"fuse.map {x.name}, {holds.name} : ({x.type}, {holds.type}) -> {x.type} "
            f'{{ ^bb0(%x: {element}, %holds: i1): cf.assert %holds, "{message}" '
            f"fuse.yield %x : {element} }}"
        )
        return Value(self, name, x.shape, x.dtype)

    def _make(self, text: str, shape: Shape, dtype: torch.dtype) -> Value:
        name = self.emit(f"{text} {tensor_type(shape, dtype)}")
        return Value(self, name, shape, dtype)

    def named(
        self,
        op: str,
        operands: Sequence[Value],
        shape: Shape,
        dtype: torch.dtype,
        options: str = "",
    ) -> Value:
        names = ", ".join(x.name for x in operands)
        types = ", ".join(x.type for x in operands)
        return self._make(f"fuse.{op} {names} {options} : ({types}) ->", shape, dtype)

    def _unify(self, operands: Sequence[Operand]) -> list[Value]:
        dtype = next(x.dtype for x in operands if isinstance(x, Value))
        return [self.convert(x, dtype) for x in operands]

    def elementwise(self, op: str, *operands: Operand) -> Value:
        values = self._unify(operands)
        dtype = values[0].dtype
        if dtype == torch.bool:
            if op not in _BOOLEAN_SPELLINGS:
                raise UnsupportedError("it is not translated for bool")
            op = _BOOLEAN_SPELLINGS[op]
        shape = broadcast_shapes(x.shape for x in values)
        return self.named(op, values, shape, torch.bool if op in _TESTS else dtype)

    def select(self, condition: Value, yes: Operand, no: Operand) -> Value:
        values = [condition.to(torch.bool), *self._unify([yes, no])]
        shape = broadcast_shapes(x.shape for x in values)
        return self.named("select", values, shape, values[1].dtype)

    def view(
        self,
        x: Value,
        shape: Shape,
        axes: Sequence[int | None],
        moves: dict[int, tuple[Size, int]] | None = None,
    ) -> Value:
        """Axis `i` of `x` follows axis `axes[i]` of the result, or none.

        `moves[i]` is its offset and step, if they are not 0 and 1.
        """
        if shape == x.shape and list(axes) == list(range(x.rank)) and not moves:
            return x
        walks, offsets = [], []
        for own, axis in enumerate(axes):
            offset, step = (moves or {}).get(own, (0, 1))
            walks.append({} if axis is None else {axis: step})
            offsets.append(offset)
        return self.walk(x, shape, walks, offsets)

    def walk(
        self,
        x: Value,
        shape: Shape,
        walks: Sequence[dict[int, int]],
        offsets: Sequence[Size],
    ) -> Value:
        """Axis `i` of `x` takes `walks[i][j]` steps for one along the result's `j`."""
        symbols, positions = [], []
        for walk, offset in zip(walks, offsets, strict=True):
            if not isinstance(offset := plain(offset), int):
                symbols.append(self.index(offset))
                offset = f"s{len(symbols) - 1}"
            terms = "".join(f"d{axis} * {step} + " for axis, step in walk.items())
            positions.append(f"{terms}{offset}")
        domain = f"({', '.join(f'd{i}' for i in range(len(shape)))})"
        operands = f"[{', '.join(symbols)}]" if symbols else ""
        if symbols:
            domain += f"[{', '.join(f's{i}' for i in range(len(symbols)))}]"
        text = f"affine_map<{domain} -> ({', '.join(positions)})>{operands}"
        text = f"fuse.view {x.name} at {text}{self._sizes(shape)} : {x.type} to"
        return self._make(text, shape, x.dtype)

    def spread(self, x: Value, shape: Shape, axes: Iterable[int]) -> Value:
        """Like `view`, but an axis of extent 1 is repeated."""
        pairs = zip(x.shape, axes, strict=True)
        followed = [None if n == 1 and shape[i] != 1 else i for n, i in pairs]
        return self.view(x, shape, followed)

    def broadcast(self, x: Value, shape: Shape) -> Value:
        return self.spread(x, shape, range(len(shape) - x.rank, len(shape)))

    def permute(self, x: Value, order: Sequence[int]) -> Value:
        shape = tuple(x.shape[axis] for axis in order)
        return self.view(x, shape, [order.index(axis) for axis in range(x.rank)])

    def reshape(self, x: Value, shape: Shape) -> Value:
        if shape == x.shape:
            return x
        if [n for n in shape if n != 1] == [n for n in x.shape if n != 1]:
            kept = (axis for axis, n in enumerate(shape) if n != 1)
            return self.view(
                x, shape, [None if n == 1 else next(kept) for n in x.shape]
            )
        text = f"fuse.reshape {x.name}{self._sizes(shape)} : {x.type} to"
        return self._make(text, shape, x.dtype)

    def iota(self, shape: Shape, axis: int) -> Value:
        text = f"fuse.iota axis {axis}{self._sizes(shape)} :"
        return self._make(text, shape, torch.int64)

    def update(
        self, base: Value, block: Value, offsets: Shape, steps: Sequence[int]
    ) -> Value:
        text = (
            f"fuse.update_slice {block.name} into {base.name} offsets "
            f"[{', '.join(map(self.index, offsets))}] steps {list(steps)} "
            f": {block.type} into"
        )
        return self._make(text, base.shape, base.dtype)

    def gather(self, table: Value, shape: Shape, axes: Sequence[int | Value]) -> Value:
        """Each axis of `table` follows an axis of the result, or holds indices."""
        chosen = [i for i, axis in enumerate(axes) if isinstance(axis, Value)]
        followed = [
            chosen.index(i) if isinstance(axis, Value) else len(chosen) + axis
            for i, axis in enumerate(axes)
        ]
        table = self.view(table, (*(table.shape[i] for i in chosen), *shape), followed)
        indices = [axis for axis in axes if isinstance(axis, Value)]
        names = ", ".join(x.name for x in indices)
        types = ", ".join(x.type for x in [table, *indices])
        text = f"fuse.gather {table.name}[{names}] : ({types}) ->"
        return self._make(text, shape, table.dtype)
