"""Prints a computation as a function of `fuse` ops."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from harness.dtypes import ALL_FLOATS, DTYPES
from harness.ops import NORM_EPSILON, Array, Axes, Operators, Ops, as_tuple

# None is a dynamic extent.
Shape = tuple[int | None, ...]

PREDICATES = (
    *("eq", "ne", "lt", "le", "gt", "ge"),
    *("isnan", "isinf", "isfinite", "signbit"),
)
REDUCED_TYPES = {"argmin": "i64", "argmax": "i64", "any": "i1", "all": "i1"}


@dataclass(frozen=True)
class Type:
    dtype: str
    # None for a scalar, which is signless.
    shape: Shape | None

    def __str__(self) -> str:
        if self.shape is None:
            return self.dtype.removeprefix("u")
        extents = "".join(f"{'?' if n is None else n}x" for n in self.shape)
        return f"tensor<{extents}{self.dtype}>"


class Value(Operators):
    def __init__(self, xp: Ops, name: str, type: Type) -> None:
        self.xp, self.name, self.type = xp, name, type
        self.dtype, self.shape = type.dtype, type.shape or ()


def _join(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def _broadcast(shapes: Sequence[Shape]) -> Shape:
    def extent(axis: int) -> int | None:
        others = {shape[axis] for shape in shapes if len(shape) >= -axis} - {1}
        return next(iter(others - {None}), None) if others else 1

    return tuple(extent(axis) for axis in range(-max(map(len, shapes)), 0))


def _replace(shape: Shape, axis: int, *extents: int | None) -> Shape:
    return (*shape[:axis], *extents, *shape[axis + 1 :])


class Builder(Ops):
    def __init__(self) -> None:
        self.lines: list[str] = []

    def _line(self, text: str) -> str:
        name = f"%{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    def _emit(self, text: str, dtype: str, shape: Shape | None) -> Value:
        """`text` has `{}` in the place of the result's type."""
        type = Type(dtype, shape)
        return Value(self, self._line(text.replace("{}", str(type))), type)

    def _op(
        self,
        name: str,
        operands: Sequence[Value],
        clauses: str,
        shape: Shape,
        dtype: str | None = None,
    ) -> Value:
        head = f"fuse.{name} {_join(x.name for x in operands)} {clauses}".rstrip()
        text = f"{head} : ({_join(x.type for x in operands)}) -> {{}}"
        return self._emit(text, dtype or operands[0].dtype, shape)

    def _same_type_op(self, name: str, x: Value, clauses: str) -> Value:
        return self._emit(f"fuse.{name} {x.name} {clauses} : {{}}", x.dtype, x.shape)

    def _constant(self, value: float, dtype: str) -> Value:
        # As bits, so that no digit is lost, and NaN and infinity need no case.
        number = np.array(value).astype(DTYPES[dtype])
        bits = int(number.view(f"u{number.itemsize}"))
        comment = f" // {value}" if dtype in ALL_FLOATS or value < 0 else ""
        return self._emit(f"arith.constant {bits:#x} : {{}}{comment}", dtype, None)

    def _index(self, value: int) -> str:
        return self._line(f"arith.constant {value} : index")

    def _extent(self, x: Value, axis: int) -> str:
        """A literal, or the name of an index."""
        if x.shape[axis] is not None:
            return str(x.shape[axis])
        return self._line(f"tensor.dim {x.name}, {self._index(axis)} : {x.type}")

    def _extents(self, x: Value) -> list[str]:
        return [self._extent(x, axis) for axis in range(len(x.shape))]

    @staticmethod
    def _shape(extents: Sequence[str]) -> Shape:
        return tuple(None if n.startswith("%") else int(n) for n in extents)

    @staticmethod
    def _sizes(extents: Sequence[str]) -> str:
        dynamic = [n for n in extents if n.startswith("%")]
        return f" sizes({_join(dynamic)})" if dynamic else ""

    def _reshape(self, x: Value, extents: Sequence[str]) -> Value:
        text = f"fuse.reshape {x.name}{self._sizes(extents)} : {x.type} to {{}}"
        return self._emit(text, x.dtype, self._shape(extents))

    def _slice(
        self, x: Value, offsets: Sequence[object], sizes: Sequence[str], steps: Axes
    ) -> Value:
        clauses = (
            f"offsets [{_join(offsets)}] sizes [{_join(sizes)}] steps [{_join(steps)}]"
        )
        return self._op("slice", [x], clauses, self._shape(sizes))

    def dtype(self, x: Value) -> str:
        return x.dtype

    def elementwise(self, name: str, *operands: Array) -> Value:
        numbers = operands[1:] if name == "select" else operands
        dtype = next(
            x.dtype
            for x in numbers
            if isinstance(x, Value) and x.type.shape is not None
        )
        values = [
            x if isinstance(x, Value) else self._constant(x, dtype) for x in operands
        ]
        shape = _broadcast([x.shape for x in values])
        return self._op(name, values, "", shape, "i1" if name in PREDICATES else dtype)

    def cast(self, x: Value, dtype: str) -> Value:
        return x if x.dtype == dtype else self._op("cast", [x], "", x.shape, dtype)

    def bitcast(self, x: Value, dtype: str) -> Value:
        return self._op("bitcast", [x], "", x.shape, dtype)

    def reduce(
        self, name: str, x: Value, axes: Axes, keep: bool, more: str = ""
    ) -> Value:
        shape = tuple(
            1 if axis in axes else n
            for axis, n in enumerate(x.shape)
            if keep or axis not in axes
        )
        clauses = f"axes [{_join(axes)}]{' keepdims' * keep}{more}"
        return self._op(name, [x], clauses, shape, REDUCED_TYPES.get(name))

    def sample_std(self, x: Value, axes: Axes) -> Value:
        return self.reduce("std", x, axes, False, " correction 1.0")

    def var(self, x: Value, axes: Axes, keep: bool = False) -> Value:
        return self.reduce("var", x, axes, keep)

    def logsumexp(self, x: Value, axis: int) -> Value:
        return self.reduce("logsumexp", x, (axis,), False)

    def softmax(self, x: Value, axis: int) -> Value:
        return self._same_type_op("softmax", x, f"axis {axis}")

    def log_softmax(self, x: Value, axis: int) -> Value:
        return self._same_type_op("log_softmax", x, f"axis {axis}")

    def _norm(self, name: str, x: Value, *affine: Value) -> Value:
        clauses = f"axes [{len(x.shape) - 1}] eps {NORM_EPSILON:.1e}"
        return self._op(name, [x, *affine], clauses, x.shape)

    def layer_norm(self, x: Value, weight: Value, bias: Value) -> Value:
        return self._norm("layer_norm", x, weight, bias)

    def rms_norm(self, x: Value, weight: Value) -> Value:
        return self._norm("rms_norm", x, weight)

    def transpose(self, x: Value, axes: Axes) -> Value:
        shape = tuple(x.shape[axis] for axis in axes)
        return self._op("transpose", [x], f"axes [{_join(axes)}]", shape)

    def flip(self, x: Value, axes: Axes) -> Value:
        return self._same_type_op("flip", x, f"axes [{_join(axes)}]")

    def reshape(self, x: Value, shape: Axes) -> Value:
        return self._reshape(x, [str(n) for n in shape])

    def merge(self, x: Value, axis: int) -> Value:
        """Makes one axis of `axis` and the next, leaving dynamic extents so."""
        extents = self._extents(x)
        pair = extents[axis : axis + 2]
        if None in self._shape(pair):
            names = [n if n.startswith("%") else self._index(int(n)) for n in pair]
            product = self._line(f"arith.muli {_join(names)} : index")
        else:
            product = str(int(pair[0]) * int(pair[1]))
        return self._reshape(x, [*extents[:axis], product, *extents[axis + 2 :]])

    def refold(self, x: Value, axes: Axes) -> Value:
        """Reshapes to the shape of this transpose, leaving dynamic extents so."""
        extents = self._extents(x)
        return self._reshape(x, [extents[axis] for axis in axes])

    def broadcast(self, x: Value, shape: Axes) -> Value:
        return self._op("broadcast", [x], f"to [{_join(shape)}]", shape)

    def slice(self, x: Value, axis: int, start: int, size: int, step: int = 1) -> Value:
        rank = len(x.shape)
        offsets, sizes, steps = [0] * rank, self._extents(x), [1] * rank
        offsets[axis], sizes[axis], steps[axis] = start, str(size), step
        return self._slice(x, offsets, sizes, tuple(steps))

    def windows(self, x: Value, axis: int, size: int, step: int) -> Value:
        """A new last axis runs over each window along `axis`, whose extent is known."""
        dims = [f"d{i}" for i in range(len(x.shape) + 1)]
        at = [*dims[:axis], f"d{axis} * {step} + {dims[-1]}", *dims[axis + 1 : -1]]
        extents = [*self._extents(x), str(size)]
        extents[axis] = str((int(extents[axis]) - size) // step + 1)
        text = f"fuse.view {x.name} at affine_map<({_join(dims)}) -> ({_join(at)})>"
        text += f"{self._sizes(extents)} : {x.type} to {{}}"
        return self._emit(text, x.dtype, self._shape(extents))

    def halves(self, x: Value) -> tuple[Value, Value]:
        *outer, last = self._extents(x)
        if last.startswith("%"):
            half = self._line(f"arith.divui {last}, {self._index(2)} : index")
        else:
            half = str(int(last) // 2)
        zeros, sizes, steps = [0] * len(outer), [*outer, half], (1,) * len(x.shape)
        first = self._slice(x, [*zeros, 0], sizes, steps)
        return first, self._slice(x, [*zeros, half], sizes, steps)

    def concat(self, parts: Sequence[Value], axis: int) -> Value:
        def extent(along: int) -> int | None:
            known = [n for part in parts if (n := part.shape[along]) is not None]
            if along == axis:
                return sum(known) if len(known) == len(parts) else None
            return known[0] if known else None

        shape = tuple(map(extent, range(len(parts[0].shape))))
        return self._op("concat", parts, f"axis {axis}", shape)

    def pad(self, x: Value, value: float, low: Axes, high: Axes) -> Value:
        shape = tuple(
            None if n is None else before + n + after
            for before, n, after in zip(low, x.shape, high, strict=True)
        )
        clauses = f"low [{_join(low)}] high [{_join(high)}]"
        return self._op("pad", [x, self._constant(value, x.dtype)], clauses, shape)

    def update(self, base: Value, update: Value, offsets: Axes, steps: Axes) -> Value:
        text = (
            f"fuse.update_slice {update.name} into {base.name} "
            f"offsets [{_join(map(self._index, offsets))}] steps [{_join(steps)}] "
            f": {update.type} into {{}}"
        )
        return self._emit(text, base.dtype, base.shape)

    def iota(self, like: Value, axis: int, dtype: str) -> Value:
        text = f"fuse.iota axis {axis}{self._sizes(self._extents(like))} : {{}}"
        return self._emit(text, dtype, like.shape)

    def random(
        self, name: str, like: Value, dtype: str, seed: Array, offset: int, *more: Array
    ) -> Value:
        """A draw from the distribution `name`, in the shape of `like`."""
        types = ["i64", "i64", *["f32" if name == "bernoulli" else dtype] * len(more)]
        operands = [
            x if isinstance(x, Value) else self._constant(x, type)
            for x, type in zip([seed, offset, *more], types, strict=True)
        ]
        clauses = f"sizes [{_join(self._extents(like))}]"
        return self._op(f"random_{name}", operands, clauses, like.shape, dtype)

    def take(self, x: Value, ids: Value, axis: int) -> Value:
        shape = _replace(x.shape, axis, *ids.shape)
        return self._op("take", [x, ids], f"axis {axis}", shape)

    def lookup(self, table: Value, ids: Value) -> Value:
        return self.take(table, ids, 0)

    def pick(self, x: Value, index: Value, axis: int) -> Value:
        extents = self._extents(index)
        column = self._reshape(index, [*extents[:axis], "1", *extents[axis:]])
        picked = self._op("take_along_axis", [x, column], f"axis {axis}", column.shape)
        return self._reshape(picked, extents)

    def scan(self, name: str, x: Value, axis: int, reverse: bool = False) -> Value:
        return self._same_type_op(name, x, f"axis {axis}{' reverse' * reverse}")

    def cumsum(self, x: Value, axis: int) -> Value:
        return self.scan("cumsum", x, axis)

    def sort(
        self,
        name: str,
        x: Value,
        axis: int,
        descending: bool = False,
        first: int | None = None,
        longest: int | None = None,
    ) -> Value:
        """`name` is "sort" or "argsort"."""
        clauses, shape = f"axis {axis}{' descending' * descending}", x.shape
        if first is not None:
            clauses, shape = f"{clauses} first {first}", _replace(shape, axis, first)
        if longest:
            clauses += f" longest {longest}"
        return self._op(name, [x], clauses, shape, "i64" if name == "argsort" else None)

    def sort_rows(self, x: Value) -> Value:
        return self.sort("sort", x, len(x.shape) - 1)

    def dropout(self, x: Value, rate: float) -> Array:
        keeps = self.random("bernoulli", x, "i1", 0, 0, 1 - rate)
        return self.select(keeps, x * (1 / (1 - rate)), 0)

    def top_k(self, x: Value, k: int) -> tuple[Value, Value]:
        last = len(x.shape) - 1
        return self.sort("sort", x, last, True, k), self.sort(
            "argsort", x, last, True, k
        )

    def scatter(
        self, name: str, x: Value, ids: Value, updates: Value, axis: int
    ) -> Value:
        return self._op(name, [x, ids, updates], f"axis {axis}", x.shape)

    def _zeros(self, like: Value) -> Value:
        zero = self._constant(0, like.dtype)
        sizes = self._sizes(self._extents(like))
        text = f"fuse.full {zero.name}{sizes} : {zero.type} to {{}}"
        return self._emit(text, like.dtype, like.shape)

    def segment_sum(self, like: Value, ids: Value, rows: Value) -> Value:
        column = self._reshape(ids, [*self._extents(ids), "1"])
        return self.scatter("scatter_add", self._zeros(like), column, rows, 0)

    def bin_rows(self, x: Value, ids: Value) -> Value:
        return self.scatter("scatter_add", self._zeros(x), ids, x, 1)

    def _window(
        self, op: str, x: Value, w: Value, shape: Shape, stride: int = 1
    ) -> Value:
        """A convolution of linalg, which sums in f32."""
        sums = self._emit("arith.constant dense<0.0> : {}", "f32", shape)
        steps = f"dense<{stride}> : tensor<2xi64>"
        text = (
            f"linalg.{op} {{strides = {steps}}} ins({x.name}, {w.name} : {x.type}, "
            f"{w.type}) outs({sums.name} : {{}}) -> {{}}"
        )
        return self.cast(self._emit(text, "f32", shape), x.dtype)

    def conv(self, x: Value, w: Value, stride: int) -> Value:
        count, height, width, _ = map(int, self._extents(x))
        filters, side, *_ = map(int, self._extents(w))
        border = (0, side // 2, side // 2, 0)
        shape = (count, -(-height // stride), -(-width // stride), filters)
        padded = self.pad(x, 0, border, border) if side > 1 else x
        return self._window("conv_2d_nhwc_fhwc", padded, w, shape, stride)

    def depthwise_conv(self, x: Value, w: Value) -> Value:
        border = (0, 0, *(int(n) // 2 for n in self._extents(w)[1:]))
        padded = self.pad(x, 0, border, border)
        return self._window("depthwise_conv_2d_nchw_chw", padded, w, x.shape)

    def matmul(self, a: Value, b: Value, dtype: str | None = None) -> Value:
        """`dtype` is the result's, which may be wider than the factors'."""
        batch = _broadcast([a.shape[:-2], b.shape[:-2]])
        shape = (*batch, a.shape[-2], b.shape[-1])
        return self._op("matmul", [a, b], "", shape, dtype)


def build(function: Callable[..., Array], arguments: Sequence[Type]) -> str:
    """The source of `function(xp, *arguments)`."""
    xp = Builder()
    values = [Value(xp, f"%arg{i}", type) for i, type in enumerate(arguments)]
    results = as_tuple(function(xp, *values))
    types = _join(x.type for x in results)
    parameters = _join(f"{x.name}: {x.type}" for x in values)
    body = [*xp.lines, f"return {_join(x.name for x in results)} : {types}"]
    lines = "".join(f"  {line}\n" for line in body)
    return f"func.func @main({parameters}) -> ({types}) {{\n{lines}}}\n"


def dynamic(shape: Sequence[int]) -> Shape:
    """As a front end would leave it: an extent of 1 is there to broadcast."""
    return tuple(1 if n == 1 else None for n in shape)
