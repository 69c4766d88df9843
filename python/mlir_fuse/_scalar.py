"""Turns a function of numbers into elementwise ops.

The function runs once for each path through its branches, on stand-ins that
record ops. The paths' results are then joined with `where`.
"""

import builtins
import functools
import math
import operator
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from mlir_fuse import _elementwise, _native
from mlir_fuse._creation import full
from mlir_fuse._dtypes import Operand, isdtype
from mlir_fuse._native import ArgumentError, Device, DType, Tensor

MAX_PATHS = 256

Function = Callable[..., Any]


class _Paths:
    """One call: the ops recorded so far, and the branches of the current path."""

    def __init__(self) -> None:
        # Paths share what they compute alike.
        self.numbers: dict[tuple[object, ...], _Number] = {}
        self.branches: dict[int, tuple[_Number, bool]] = {}
        self.count = 0

    def apply(self, op: Function, operands: tuple[Any, ...]) -> "_Number":
        key = (op, *(id(x) if isinstance(x, _Number) else repr(x) for x in operands))
        if key not in self.numbers:
            self.numbers[key] = _Number(self, op(*map(_unwrap, operands)))
        return self.numbers[key]

    def decide(self, condition: "_Number") -> bool:
        if len(self.branches) > MAX_PATHS:
            self.refuse()
        return self.branches.setdefault(id(condition), (condition, True))[1]

    def refuse(self) -> None:
        raise ArgumentError(
            f"elementwise: the function has over {MAX_PATHS} paths; "
            "a loop cannot depend on its arguments"
        )

    def explore(self, run: Callable[[], Any], given: dict[int, Any]) -> Any:
        """The result of `run` over all paths that start with the `given` branches."""
        self.count += 1
        if self.count > MAX_PATHS:
            self.refuse()
        self.branches = dict(given)
        result = _unwrap(run())
        taken = list(self.branches.items())
        for depth in reversed(range(len(given), len(taken))):
            key, (condition, _) = taken[depth]
            other = self.explore(run, {**dict(taken[:depth]), key: (condition, False)})
            result = _choose(condition.tensor, result, other)
        return result


class _Number:
    """Stands for one element of a tensor."""

    def __init__(self, paths: _Paths, tensor: Tensor) -> None:
        self.paths, self.tensor = paths, tensor

    def __bool__(self) -> bool:
        return self.paths.decide(self)

    def __float__(self) -> float:
        raise ArgumentError(
            "elementwise: the function passes an argument to code that needs its "
            "value; use operators, `math`, and plain functions that do"
        )

    __index__ = __int__ = __float__


def _unwrap(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_unwrap, value))
    return value.tensor if isinstance(value, _Number) else value


def _choose(condition: Tensor, a: Any, b: Any) -> Any:
    if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
        return tuple(map(functools.partial(_choose, condition), a, b))
    if not (isinstance(a, Operand) and isinstance(b, Operand)):
        raise ArgumentError("elementwise: each path must return as many numbers")
    return _elementwise.where(condition, a, b)


def _lift(op: Function, plain: Function) -> Function:
    """`op` on tensors if an argument stands for one, and else `plain`."""

    def lifted(*operands: Any) -> Any:
        for x in operands:
            if isinstance(x, _Number):
                return x.paths.apply(op, operands)
        return plain(*operands)

    return lifted


def _counting(op: Function) -> Function:
    """In Python's arithmetic a bool is 0 or 1."""

    def widen(x: Operand) -> Operand:
        if isinstance(x, Tensor) and x.dtype == DType.bool:
            return _native.cast(x, DType.int32)
        return x

    return lambda *operands: op(*map(widen, operands))


def _add_operators() -> None:
    arithmetic = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
    binary = (*arithmetic, "and", "or", "xor", "lshift", "rshift")
    others = ("neg", "pos", "abs", "invert", "eq", "ne", "lt", "le", "gt", "ge")
    for name in binary + others:
        plain = getattr(operator, f"__{name}__")
        method = _lift(_counting(plain) if name in arithmetic else plain, plain)
        setattr(_Number, f"__{name}__", method)
        if name in binary:
            setattr(_Number, f"__r{name}__", lambda y, x, f=method: f(x, y))


_add_operators()


def _to_float(x: Tensor) -> Tensor:
    return x if isdtype(x.dtype, "real floating") else _native.cast(x, DType.float32)


def _extreme(op: Function, plain: Function) -> Function:
    pair = _lift(op, plain)
    return lambda *xs: functools.reduce(pair, xs if len(xs) > 1 else xs[0])


def _logarithm(x: Tensor, base: Operand | None = None) -> Tensor:
    if base is None:
        return _elementwise.log(x)
    divisor = _elementwise.log(base) if isinstance(base, Tensor) else math.log(base)
    return _elementwise.divide(_elementwise.log(x), divisor)


# What takes the place of Python's own functions.
_SUBSTITUTES: dict[Any, Function] = {
    **{
        plain: _lift(getattr(_elementwise, name), plain)
        for name, plain in vars(math).items()
        # Python's `remainder` rounds the quotient to nearest, and the array API's down.
        if name[0] != "_" and hasattr(_elementwise, name) and name != "remainder"
    },
    math.fabs: _lift(_elementwise.abs, math.fabs),
    math.log: _lift(_logarithm, math.log),
    builtins.round: _lift(_elementwise.round, round),
    builtins.min: _extreme(_elementwise.minimum, min),
    builtins.max: _extreme(_elementwise.maximum, max),
    builtins.float: _lift(_to_float, float),
    builtins.int: _lift(lambda x: _native.cast(x, DType.int64), int),
}
_MATH = types.SimpleNamespace(
    **{name: _SUBSTITUTES.get(x, x) for name, x in vars(math).items() if name[0] != "_"}
)
_BUILTINS = vars(builtins) | {
    name: _SUBSTITUTES[vars(builtins)[name]]
    for name in ("round", "min", "max", "float", "int")
}


def _names_in(code: types.CodeType) -> set[str]:
    inner = (x for x in code.co_consts if isinstance(x, types.CodeType))
    return set(code.co_names).union(*map(_names_in, inner))


def _substitute(value: Any) -> Any:
    if value is math:
        return _MATH
    if isinstance(value, types.BuiltinFunctionType):
        return _SUBSTITUTES.get(value, value)
    if isinstance(value, types.FunctionType):
        scalar = getattr(value, "scalar_function", value)
        return lambda *arguments, **more: _rebind(scalar)(*arguments, **more)
    return value


def _rebind(function: Function) -> Function:
    """The function, with substitutes for the names that it takes from outside."""
    if not isinstance(function, types.FunctionType):
        return _SUBSTITUTES.get(function, function)
    code, outer = function.__code__, function.__globals__
    scope = {name: _substitute(outer[name]) for name in _names_in(code) & outer.keys()}
    scope["__builtins__"] = _BUILTINS
    cells = tuple(
        types.CellType(_substitute(cell.cell_contents))
        for cell in function.__closure__ or ()
    )
    rebound = types.FunctionType(code, scope, None, function.__defaults__, cells)
    rebound.__kwdefaults__ = function.__kwdefaults__
    return rebound


def _spread(x: Any, shape: tuple[int, ...], device: Device) -> Any:
    """A result need not depend on every argument, but has the shape of all."""
    if isinstance(x, tuple):
        return tuple(_spread(one, shape, device) for one in x)
    if isinstance(x, Tensor):
        return _native.broadcast(x, shape)
    return full(shape, x, device=device)


def elementwise(function: Function) -> Callable[..., Any]:
    """Make a function of numbers apply to each element of tensors, and fuse.

    It may use operators, comparisons, `if`, `and`, `or`, loops of a fixed length,
    `math`, `abs`, `min`, `max`, `round`, `int`, `float` and other such functions.
    It returns a number or a tuple of them. Tensors broadcast, as for any op.
    """

    @functools.wraps(function)
    def apply(*arguments: Operand, **keywords: Operand) -> Any:
        tensors = [x for x in (*arguments, *keywords.values()) if isinstance(x, Tensor)]
        if not tensors:
            return function(*arguments, **keywords)
        paths = _Paths()

        def wrap(x: Operand) -> Any:
            return _Number(paths, x) if isinstance(x, Tensor) else x

        shape = np.broadcast_shapes(*(x.shape for x in tensors))
        named = {name: wrap(x) for name, x in keywords.items()}
        run = functools.partial(_rebind(function), *map(wrap, arguments), **named)
        try:
            return _spread(paths.explore(run, {}), shape, tensors[0].device)
        finally:
            # Temporaries must die now, and not when the collector finds the cycle.
            paths.numbers.clear()
            paths.branches.clear()

    apply.scalar_function = function  # type: ignore[attr-defined]
    return apply
