"""What each elementwise op means, in NumPy, and how exact it has to be."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from harness.dtypes import FLOATS, INTEGERS

NUMBERS = FLOATS + INTEGERS
BITS = ("i1", *INTEGERS)
ANY = ("i1", *NUMBERS)


class Trend(Enum):
    """What a function does between two nearby arguments."""

    # Monotonic on each side of zero.
    MONOTONIC = auto()
    # Its slope is at most 2.
    SMOOTH = auto()
    ERRATIC = auto()


@dataclass(frozen=True)
class Meaning:
    # Floats are given as float64, and integers in their own type.
    function: Callable
    types: tuple[str, ...] = FLOATS
    arity: int = 1
    # The allowed error in f32; 0 is correctly rounded.
    ulps: int = 0
    # Given the operands, a magnitude whose ulps are allowed as well. It is for
    # functions that are defined by a sum which cancels.
    scale: Callable | None = None
    trend: Trend = Trend.MONOTONIC
    # The operands for which -0 and +0 give different numbers.
    jumps_at_zero: tuple[int, ...] = ()
    # Given the operands, where any result will do.
    undefined: Callable | None = None
    defines_zero_sign: bool = True
    # Whether `function` needs floats in their own type.
    is_native: bool = False


def _is_float(x):
    return x.dtype.kind == "f"


def _bits(x):
    return x.dtype.itemsize * 8


def _sigmoid(x):
    return np.exp(-np.logaddexp(0, -x.astype(np.longdouble))).astype(np.float64)


def _div(a, b):
    return a / b if _is_float(a) else (a - np.fmod(a, b)) // b


def _bad_division(a, b):
    if _is_float(a):
        return False
    return (b == 0) | ((a == np.iinfo(a.dtype).min) & (b.astype(float) == -1))


def _bad_floor_division(a, b):
    if not _is_float(a):
        return _bad_division(a, b)
    # A quotient that is too large for its floor to be exact in every type.
    return ~(np.abs(a / b) < 64) | np.isinf(b)


def _pow(a, b):
    return np.power(a, b if _is_float(a) else np.maximum(b, 0))


def _clz(x):
    count = np.vectorize(lambda n: _bits(x) - int(n).bit_length(), otypes=[x.dtype])
    return count(x.view(f"u{x.itemsize}"))


def _gelu_tanh(x):
    return x * _sigmoid(2 * math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))


_erf = np.vectorize(math.erf, otypes=[np.float64])
_erfc = np.vectorize(math.erfc, otypes=[np.float64])

SMOOTH, ERRATIC = Trend.SMOOTH, Trend.ERRATIC


def _math(function, **more):
    return Meaning(function, ulps=4, **more)


def _activation(function):
    return Meaning(function, ulps=4, scale=np.abs, trend=SMOOTH, undefined=np.isinf)


def _choice(function, types=ANY, arity=2):
    return Meaning(function, types, arity, defines_zero_sign=False)


def _division(function, undefined=_bad_division, **more):
    return Meaning(function, NUMBERS, 2, undefined=undefined, **more)


ELEMENTWISE = {
    **{
        name: _math(getattr(np, name.replace("a", "arc", name.startswith("a"))))
        for name in (
            *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt"),
            *("asin", "acos", "atan", "sinh", "cosh", "tanh"),
            *("asinh", "acosh", "atanh"),
        )
    },
    "sin": _math(np.sin, trend=SMOOTH),
    "cos": _math(np.cos, trend=SMOOTH),
    "tan": _math(np.tan, trend=ERRATIC),
    "erf": _math(_erf),
    "erfc": _math(_erfc),
    "sigmoid": _math(_sigmoid),
    "softplus": _math(lambda x: np.logaddexp(0, x)),
    "rsqrt": _math(lambda x: 1 / np.sqrt(x), jumps_at_zero=(0,)),
    "atan2": _math(np.arctan2, arity=2, jumps_at_zero=(0, 1)),
    "hypot": _math(np.hypot, arity=2),
    "logaddexp": _math(np.logaddexp, arity=2, scale=lambda a, b: np.ones_like(a)),
    "silu": _activation(lambda x: x * _sigmoid(x)),
    "gelu": _activation(lambda x: x / 2 * _erfc(-x / math.sqrt(2))),
    "gelu_tanh": _activation(_gelu_tanh),
    "sqrt": Meaning(np.sqrt),
    "reciprocal": Meaning(np.reciprocal, jumps_at_zero=(0,)),
    "signbit": Meaning(np.signbit, jumps_at_zero=(0,), undefined=np.isnan),
    "copysign": Meaning(
        np.copysign, arity=2, jumps_at_zero=(1,), undefined=lambda a, b: np.isnan(b)
    ),
    "nextafter": Meaning(
        np.nextafter, arity=2, trend=ERRATIC, defines_zero_sign=False, is_native=True
    ),
    "fmin": _choice(np.fmin, FLOATS),
    "fmax": _choice(np.fmax, FLOATS),
    "neg": Meaning(np.negative, NUMBERS),
    "abs": Meaning(np.abs, NUMBERS),
    "sign": Meaning(np.sign, NUMBERS, 1),
    "square": Meaning(np.square, NUMBERS),
    "relu": _choice(lambda x: np.maximum(x, 0), NUMBERS, 1),
    "floor": Meaning(np.floor, NUMBERS),
    "ceil": Meaning(np.ceil, NUMBERS),
    "trunc": Meaning(np.trunc, NUMBERS),
    "round": Meaning(np.round, NUMBERS),
    "isnan": Meaning(np.isnan, ANY),
    "isinf": Meaning(np.isinf, ANY),
    "isfinite": Meaning(np.isfinite, ANY),
    "add": Meaning(np.add, NUMBERS, 2),
    "sub": Meaning(np.subtract, NUMBERS, 2),
    "mul": Meaning(np.multiply, NUMBERS, 2),
    "div": _division(_div, jumps_at_zero=(1,)),
    "rem": _division(np.fmod, trend=ERRATIC),
    "mod": _division(np.mod, trend=ERRATIC, defines_zero_sign=False),
    "floor_div": _division(
        np.floor_divide,
        _bad_floor_division,
        jumps_at_zero=(1,),
        defines_zero_sign=False,
    ),
    "pow": Meaning(
        _pow,
        NUMBERS,
        2,
        ulps=4,
        trend=ERRATIC,
        jumps_at_zero=(0,),
        undefined=lambda a, b: (b < 0) & (not _is_float(b)),
    ),
    "minimum": _choice(np.minimum),
    "maximum": _choice(np.maximum),
    "clamp_min": _choice(np.maximum),
    "clamp_max": _choice(np.minimum),
    "clamp": _choice(
        lambda x, low, high: np.minimum(np.maximum(x, low), high), arity=3
    ),
    "eq": Meaning(np.equal, ANY, 2, trend=ERRATIC),
    "ne": Meaning(np.not_equal, ANY, 2, trend=ERRATIC),
    "lt": Meaning(np.less, ANY, 2),
    "le": Meaning(np.less_equal, ANY, 2),
    "gt": Meaning(np.greater, ANY, 2),
    "ge": Meaning(np.greater_equal, ANY, 2),
    "not": Meaning(np.invert, BITS),
    "and": Meaning(np.bitwise_and, BITS, 2),
    "or": Meaning(np.bitwise_or, BITS, 2),
    "xor": Meaning(np.bitwise_xor, BITS, 2),
    "shift_left": Meaning(np.left_shift, INTEGERS, 2),
    "shift_right": Meaning(np.right_shift, INTEGERS, 2),
    "clz": Meaning(_clz, INTEGERS),
}

REDUCTION_TYPES = {
    **dict.fromkeys(("min", "max", "argmin", "argmax", "any", "all"), ANY),
    **dict.fromkeys(("sum", "prod"), NUMBERS),
    "mean": FLOATS,
}
