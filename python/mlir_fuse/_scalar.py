"""Turns a function of numbers into elementwise ops.

The function runs once for each path through its branches, on stand-ins that
record ops. The paths' results are then joined with `where`.
"""

import builtins
import functools
import math
import operator
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from mlir_fuse import _elementwise, _native
from mlir_fuse._creation import full
from mlir_fuse._dtypes import Operand, isdtype
from mlir_fuse._native import ArgumentError, DType, Tensor

MAX_PATHS = 256

Function = Callable[..., Any]


class _Paths:
    """One call: the ops recorded so far, and the branches of the current path."""

    def __init__(self, tensors: list[Tensor]) -> None:
        self.device = tensors[0].device
        # The type of a float that is made of constants, integers or bools alone.
        is_wide = any(x.dtype == DType.float64 for x in tensors)
        self.float = DType.float64 if is_wide else DType.float32
        # Paths share what they compute alike.
        self.numbers: dict[tuple[object, ...], _Number] = {}
        self.branches: dict[int, tuple[_Number, bool]] = {}
        self.count = 0

    def compute(self, op: Function, operands: Sequence[Any], **keywords: Any) -> Any:
        """`op`, done again in float64 if it took float32 for want of a float."""
        result = op(*operands, **keywords)
        if (
            self.float == DType.float64
            and isinstance(result, Tensor)
            and result.dtype == DType.float32
            and not any(map(_holds_floats, (*operands, *keywords.values())))
        ):
            return op(*map(self.widen, operands), **keywords)
        return result

    def widen(self, x: Any) -> Any:
        if isinstance(x, float):
            return full((), x, dtype=self.float, device=self.device)
        return _native.cast(x, self.float) if isinstance(x, Tensor) else x

    def apply(self, op: Function, operands: tuple[Any, ...], **keywords: Any) -> Any:
        key = (op, *keywords, *map(_identify, (*operands, *keywords.values())))
        if key not in self.numbers:
            named = {name: _unwrap(x) for name, x in keywords.items()}
            result = self.compute(op, _unwrap(operands), **named)
            if not isinstance(result, Tensor):
                return result
            self.numbers[key] = _Number(self, result, (operands, keywords))
        return self.numbers[key]

    def choose(self, condition: Tensor, a: Any, b: Any) -> Any:
        if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
            return tuple(map(functools.partial(self.choose, condition), a, b))
        if not (isinstance(a, Operand) and isinstance(b, Operand)):
            raise ArgumentError("elementwise: each path must return as many numbers")
        return self.compute(functools.partial(_elementwise.where, condition), (a, b))

    def spread(self, x: Any, shape: tuple[int, ...]) -> Any:
        """A result need not depend on every argument, but has the shape of all."""
        if isinstance(x, tuple):
            return tuple(self.spread(one, shape) for one in x)
        if isinstance(x, Tensor):
            return _native.broadcast(+x, shape)
        if not isinstance(x, int | float):
            raise ArgumentError("elementwise: each path must return as many numbers")
        dtype = self.float if isinstance(x, float) else None
        return full(shape, x, dtype=dtype, device=self.device)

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
            result = self.choose(condition.tensor, result, other)
        return result


class _Number:
    """Stands for one element of a tensor."""

    def __init__(self, paths: _Paths, tensor: Tensor, sources: object = None) -> None:
        # The sources stay alive, so that no other object gets their `id`.
        self.paths, self.tensor, self.sources = paths, tensor, sources

    def __bool__(self) -> bool:
        return self.paths.decide(self)

    def refuse(self, *arguments: object) -> NoReturn:
        raise ArgumentError(
            "elementwise: the function passes an argument to code that needs its "
            "value, such as a set or a dict; use operators, tuples, `math`, and plain "
            "functions that do"
        )

    __float__ = __index__ = __int__ = __hash__ = __str__ = __format__ = refuse


def _holds_floats(x: Any) -> bool:
    dtype = x.dtype if isinstance(x, Tensor) else x
    return isinstance(dtype, DType) and isdtype(dtype, "real floating")


def _identify(x: Any) -> object:
    return id(x) if isinstance(x, _Number | Tensor) else repr(x)


def _unwrap(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_unwrap, value))
    if isinstance(value, np.generic):
        return value.item()
    return value.tensor if isinstance(value, _Number) else value


def _lift(op: Function, plain: Function) -> Function:
    """`op` on tensors if an argument stands for one, and else `plain`."""

    def lifted(*operands: Any, **keywords: Any) -> Any:
        for x in (*operands, *keywords.values()):
            if isinstance(x, _Number):
                return x.paths.apply(op, operands, **keywords)
        return plain(*operands, **keywords)

    return lifted


def _counting(op: Function) -> Function:
    """In Python's arithmetic a bool is 0 or 1."""

    def count(*operands: Operand) -> Any:
        dtypes = [x.dtype if isinstance(x, Tensor) else None for x in operands]
        wide = DType.int64 if set(dtypes) <= {DType.bool, None} else DType.int32
        return op(
            *(
                _native.cast(x, wide)
                if isinstance(x, Tensor) and own == DType.bool
                else x
                for x, own in zip(operands, dtypes, strict=True)
            )
        )

    return count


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


def _opaque(plain: Function) -> Function:
    """`plain`, which would answer for the stand-in and not for the number."""
    return lambda x, *more: x.refuse() if isinstance(x, _Number) else plain(x, *more)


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
    builtins.isinstance: _opaque(isinstance),
    builtins.type: _opaque(type),
    builtins.int: _lift(lambda x: _native.cast(x, DType.int64), int),
}
_MATH = types.SimpleNamespace(
    **{name: _SUBSTITUTES.get(x, x) for name, x in vars(math).items() if name[0] != "_"}
)
_BUILTINS = vars(builtins) | {
    name: _SUBSTITUTES[vars(builtins)[name]]
    for name in ("round", "min", "max", "float", "int", "isinstance", "type")
}


@functools.cache
def _lift_own_functions() -> dict[int, Function]:
    """The package's elementwise functions, by the `id` of the public ones."""
    package = vars(sys.modules["mlir_fuse"])
    names = (vars(_elementwise).keys() | {"astype", "bitcast"}) & set(
        package["__all__"]
    )
    functions = [package[name] for name in names - {"iinfo", "isdtype"}]
    return {id(x): _lift(x, x) for x in functions if not isinstance(x, type)}


@functools.cache
def _lift_package() -> types.SimpleNamespace:
    package, own = vars(sys.modules["mlir_fuse"]), _lift_own_functions()
    return types.SimpleNamespace(**{k: own.get(id(x), x) for k, x in package.items()})


def _names_in(code: types.CodeType) -> set[str]:
    inner = (x for x in code.co_consts if isinstance(x, types.CodeType))
    return set(code.co_names).union(*map(_names_in, inner))


def _substitute(value: Any) -> Any:
    if value is math:
        return _MATH
    if value is sys.modules["mlir_fuse"]:
        return _lift_package()
    if callable(value) and id(value) in _lift_own_functions():
        return _lift_own_functions()[id(value)]
    if isinstance(value, types.BuiltinFunctionType):
        return _SUBSTITUTES.get(value, value)
    if isinstance(value, types.FunctionType):
        scalar = getattr(value, "scalar_function", value)
        return lambda *arguments, **more: _rebind(scalar)(*arguments, **more)
    return value


def _rebind(function: Function) -> Function:
    """The function, with substitutes for the names that it takes from outside."""
    if (
        not isinstance(function, types.FunctionType)
        or id(function) in _lift_own_functions()
    ):
        substitute: Function = _substitute(function)
        return substitute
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


def elementwise(function: Function) -> Callable[..., Any]:
    """Make a function of numbers apply to each element of tensors, and fuse.

    It may use operators, comparisons, `if`, `and`, `or`, loops of a fixed length,
    `math`, `abs`, `min`, `max`, `round`, `int`, `float`, the package's elementwise
    functions, and other such functions.
    It returns a number or a tuple of them. Tensors broadcast, as for any op.
    """

    # A native function has no qualified name.
    @functools.wraps(function, ("__module__", "__name__", "__doc__"))
    def apply(*arguments: Operand, **keywords: Operand) -> Any:
        tensors = [x for x in (*arguments, *keywords.values()) if isinstance(x, Tensor)]
        if not tensors:
            return function(*arguments, **keywords)
        paths = _Paths(tensors)

        def wrap(x: Operand) -> Any:
            return _Number(paths, x) if isinstance(x, Tensor) else x

        shape = np.broadcast_shapes(*(x.shape for x in tensors))
        named = {name: wrap(x) for name, x in keywords.items()}
        run = functools.partial(_rebind(function), *map(wrap, arguments), **named)
        try:
            return paths.spread(paths.explore(run, {}), shape)
        finally:
            # Temporaries must die now, and not when the collector finds the cycle.
            paths.numbers.clear()
            paths.branches.clear()

    apply.__qualname__ = getattr(function, "__qualname__", None) or apply.__name__
    apply.scalar_function = function  # type: ignore[attr-defined]
    return apply
