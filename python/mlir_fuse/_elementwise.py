"""The elementwise functions. Most are native, so that a call runs no Python."""

import math
from collections.abc import Callable
from typing import Any, overload

import numpy as np

from mlir_fuse import _native
from mlir_fuse._dtypes import Operand, iinfo, isdtype
from mlir_fuse._native import ArgumentError, DType, Tensor

Unary = Callable[[Tensor], Tensor]
Binary = Callable[[Operand, Operand], Tensor]


def _op(name: str, doc: str = "") -> Any:
    return _native.elementwise(_native.Op(name), name, doc)


abs: Unary = _op("abs", "The magnitude.")
acos: Unary = _op("acos", "The inverse cosine.")
acosh: Unary = _op("acosh", "The inverse hyperbolic cosine.")
asin: Unary = _op("asin", "The inverse sine.")
asinh: Unary = _op("asinh", "The inverse hyperbolic sine.")
atan: Unary = _op("atan", "The inverse tangent.")
atanh: Unary = _op("atanh", "The inverse hyperbolic tangent.")
bitwise_invert: Unary = _op("not", "`~x`.")
ceil: Unary = _op("ceil", "Round up.")
cos: Unary = _op("cos", "The cosine.")
cosh: Unary = _op("cosh", "The hyperbolic cosine.")
exp: Unary = _op("exp", "`e` to the power `x`.")
expm1: Unary = _op("expm1", "`exp(x) - 1`, exact near 0.")
floor: Unary = _op("floor", "Round down.")
isfinite: Unary = _op("isfinite", "Whether `x` is neither NaN nor infinite.")
isinf: Unary = _op("isinf", "Whether `x` is infinite.")
isnan: Unary = _op("isnan", "Whether `x` is NaN.")
log: Unary = _op("log", "The natural logarithm.")
log10: Unary = _op("log10", "The logarithm to base 10.")
log1p: Unary = _op("log1p", "`log(1 + x)`, exact near 0.")
log2: Unary = _op("log2", "The logarithm to base 2.")
negative: Unary = _op("neg", "`-x`.")
reciprocal: Unary = _op("reciprocal", "`1 / x`.")
round: Unary = _op("round", "Round to nearest, and ties to even.")
sign: Unary = _op("sign", "-1, 0 or 1, and NaN for NaN.")
signbit: Unary = _op("signbit", "Whether the sign bit is set.")
sin: Unary = _op("sin", "The sine.")
sinh: Unary = _op("sinh", "The hyperbolic sine.")
sqrt: Unary = _op("sqrt", "The square root.")
square: Unary = _op("square", "`x * x`.")
tan: Unary = _op("tan", "The tangent.")
tanh: Unary = _op("tanh", "The hyperbolic tangent.")
trunc: Unary = _op("trunc", "Round toward zero.")

add: Binary = _op("add", "`x1 + x2`.")
atan2: Binary = _op(
    "atan2", "The angle of the point with ordinate `x1` and abscissa `x2`."
)
bitwise_and: Binary = _op("and", "`x1 & x2`.")
bitwise_left_shift: Binary = _op("shift_left", "`x1 << x2`.")
bitwise_or: Binary = _op("or", "The bits that are set in either.")
bitwise_right_shift: Binary = _op("shift_right", "`x1 >> x2`.")
bitwise_xor: Binary = _op("xor", "`x1 ^ x2`.")
copysign: Binary = _op("copysign", "`x1` with the sign of `x2`.")
divide: Binary = _op("div", "`x1 / x2`, as floats.")
equal: Binary = _op("eq", "`x1 == x2`.")
floor_divide: Binary = _op("floor_div", "`x1 // x2`.")
greater: Binary = _op("gt", "`x1 > x2`.")
greater_equal: Binary = _op("ge", "`x1 >= x2`.")
hypot: Binary = _op("hypot", "`sqrt(x1 * x1 + x2 * x2)` without overflow.")
less: Binary = _op("lt", "`x1 < x2`.")
less_equal: Binary = _op("le", "`x1 <= x2`.")
logaddexp: Binary = _op("logaddexp", "`log(exp(x1) + exp(x2))` without overflow.")
maximum: Binary = _op("maximum", "The larger; NaN wins.")
minimum: Binary = _op("minimum", "The smaller; NaN wins.")
multiply: Binary = _op("mul", "`x1 * x2`.")
nextafter: Binary = _op("nextafter", "The neighbour of `x1` toward `x2`.")
not_equal: Binary = _op("ne", "`x1 != x2`.")
pow: Binary = _op("pow", "`x1 ** x2`.")
remainder: Binary = _op("mod", "`x1 % x2`, with the sign of `x2`.")
subtract: Binary = _op("sub", "`x1 - x2`.")

# These are not in the standard.
cbrt: Unary = _op("cbrt", "The cube root.")
erf: Unary = _op("erf", "The error function.")
erfc: Unary = _op("erfc", "`1 - erf(x)`, exact for large `x`.")
exp2: Unary = _op("exp2", "2 to the power `x`.")
relu: Unary = _op("relu", "`maximum(x, 0)`.")
rsqrt: Unary = _op("rsqrt", "`1 / sqrt(x)`.")
sigmoid: Unary = _op("sigmoid", "`1 / (1 + exp(-x))`.")
silu: Unary = _op("silu", "`x * sigmoid(x)`.")
softplus: Unary = _op("softplus", "`log(1 + exp(x))` without overflow.")
fmax: Binary = _op("fmax", "The larger; NaN loses.")
fmin: Binary = _op("fmin", "The smaller; NaN loses.")
fmod: Binary = _op("rem", "The remainder with the sign of `x1`.")

_select: Callable[[Operand, Operand, Operand], Tensor] = _op("select")
_clamp_min: Binary = _op("clamp_min")
_clamp_max: Binary = _op("clamp_max")
_gelu: Unary = _op("gelu")
_gelu_tanh: Unary = _op("gelu_tanh")


@overload
def where(condition: Tensor, /) -> tuple[Tensor, ...]: ...
@overload
def where(condition: Tensor, x1: Operand, x2: Operand, /) -> Tensor: ...
def where(
    condition: Tensor, x1: Operand | None = None, x2: Operand | None = None, /
) -> Tensor | tuple[Tensor, ...]:
    """`x1` where `condition` holds, and `x2` elsewhere. With neither, `nonzero`."""
    if x1 is not None and x2 is not None:
        return _select(condition, x1, x2)
    if x1 is not None or x2 is not None:
        raise ArgumentError("where: expected both x1 and x2, or neither")
    # That module is built on this one.
    from mlir_fuse._sorting import nonzero

    return nonzero(condition)


def positive(x: Tensor, /) -> Tensor:
    """`+x`."""
    return Tensor.__copy__(x)


# No type is complex.
conj = real = positive


def _fit_bound(
    bound: Operand | None, x: Tensor, inward: Callable[[float], int]
) -> Operand | None:
    """The same bound for integers, which must not pass through a float."""
    if bound is None or not isdtype(x.dtype, "integral"):
        return bound
    if isinstance(bound, Tensor):
        if isdtype(bound.dtype, "real floating"):
            raise ArgumentError(f"clip: {bound.dtype.name} cannot bound {x.dtype.name}")
        return bound
    if bound != bound:
        raise ArgumentError(f"clip: NaN cannot bound {x.dtype.name}")
    limits = iinfo(x.dtype)
    if bound <= limits.min or bound >= limits.max:
        return limits.min if bound <= limits.min else limits.max
    return inward(bound) if isinstance(bound, float | np.floating) else bound


def clip(
    x: Tensor, /, min: Operand | None = None, max: Operand | None = None
) -> Tensor:
    """`x` within the bounds, in its own type. NaN in any of the three gives NaN."""
    min, max = _fit_bound(min, x, math.ceil), _fit_bound(max, x, math.floor)
    low = x if min is None else _clamp_min(x, min)
    both = low if max is None else _clamp_max(low, max)
    if both.dtype != x.dtype and isdtype(x.dtype, "integral"):
        limits = iinfo(x.dtype)
        both = clip(both, limits.min, limits.max)
    return positive(_native.cast(both, x.dtype))


def gelu(x: Tensor, /, *, approximate: bool = False) -> Tensor:
    """`x * (1 + erf(x / sqrt(2))) / 2`, or its approximation by tanh."""
    return _gelu_tanh(x) if approximate else _gelu(x)


def _truth(x: Operand) -> Operand:
    if isinstance(x, Tensor):
        return _native.cast(x, DType.bool)
    return bool(x) if isinstance(x, int | float | np.generic) else x


def logical_not(x: Tensor, /) -> Tensor:
    """Whether `x` is false."""
    return equal(x, False)


def logical_and(x1: Operand, x2: Operand, /) -> Tensor:
    """Whether both are true."""
    return bitwise_and(_truth(x1), _truth(x2))


def logical_or(x1: Operand, x2: Operand, /) -> Tensor:
    """Whether either is true."""
    return bitwise_or(_truth(x1), _truth(x2))


def logical_xor(x1: Operand, x2: Operand, /) -> Tensor:
    """Whether exactly one is true."""
    return bitwise_xor(_truth(x1), _truth(x2))
