"""Pointwise ops, with PyTorch's type promotion."""

import math
from collections.abc import Callable
from typing import Any

import sympy
import torch

from mlir_fuse.torch._builder import Operand, Value
from mlir_fuse.torch._lowering.registry import Site, lowers

_SAME_NAME = (
    "abs acos acosh asin asinh atan atan2 atanh cos cosh erf erfc exp exp2 expm1 "
    "hypot log log10 log1p log2 logaddexp maximum minimum neg reciprocal relu "
    "rsqrt sigmoid silu sin sinh sqrt tan tanh"
)
# Ops whose operands and result have one type, by their name in the dialect.
_SMOOTH = {name: name for name in _SAME_NAME.split()} | {
    "mul": "mul.Tensor mul.Scalar",
    "div": "div.Tensor div.Scalar true_divide.Tensor",
}
_JUMPING = {name: name for name in ["ceil", "floor", "round", "trunc"]} | {
    "copysign": "copysign.Tensor copysign.Scalar",
    "floor_div": "floor_divide",
    "mod": "remainder.Tensor remainder.Scalar remainder.Scalar_Tensor",
    "rem": "fmod.Tensor fmod.Scalar",
    "not": "bitwise_not",
    "and": "bitwise_and.Tensor bitwise_and.Scalar",
    "or": "bitwise_or.Tensor bitwise_or.Scalar",
    "xor": "bitwise_xor.Tensor bitwise_xor.Scalar",
    "shift_left": "bitwise_left_shift.Tensor bitwise_left_shift.Tensor_Scalar "
    "__lshift__.Tensor __lshift__.Scalar",
    "shift_right": "bitwise_right_shift.Tensor bitwise_right_shift.Tensor_Scalar "
    "__rshift__.Tensor __rshift__.Scalar",
}


def _common_type(operands: tuple[Operand, ...]) -> torch.dtype:
    def stand_in(x: Operand) -> Any:
        if isinstance(x, Value):
            return torch.empty([1] * min(x.rank, 1), dtype=x.dtype, device="meta")
        if isinstance(x, sympy.Basic):
            return 1 if x.is_integer else 1.0
        return x

    return torch.result_type(stand_in(operands[0]), stand_in(operands[-1]))


def _compare(site: Site, op: str, *operands: Operand) -> Value:
    dtype = _common_type(operands)
    return site.builder.elementwise(op, *(site.exact(x, dtype) for x in operands))


def _register(
    table: dict[str, str], translate: Callable[[Site, str, Any], Value]
) -> None:
    for op, names in table.items():
        lowers(names)(lambda site, *x, op=op: translate(site, op, x))


_register(_SMOOTH, lambda s, op, x: s.builder.elementwise(op, *map(s.wide, x)))
_register(_JUMPING, lambda s, op, x: s.builder.elementwise(op, *map(s.exact, x)))
_register(
    {op: f"{op}.Tensor {op}.Scalar" for op in ["eq", "ne", "lt", "le", "gt", "ge"]}
    | {"isnan": "isnan", "isinf": "isinf"},
    lambda site, op, x: _compare(site, op, *x),
)
_register(
    {op: f"logical_{op}" for op in ["not", "and", "or", "xor"]},
    lambda s, op, x: s.builder.elementwise(op, *(y.to(torch.bool) for y in x)),
)


def _formula(names: str, formula: Callable[..., Value]) -> None:
    """Registers arithmetic on all arguments, widened."""

    def translate(site: Site, *operands: Operand, **more: Operand) -> Value:
        widened = {name: site.wide(x) for name, x in more.items()}
        return formula(*map(site.wide, operands), **widened)

    lowers(names)(translate)


def _scaled(x: Value, factor: Value | None) -> Value:
    return x * factor if factor else x


def _lerp(start: Value, end: Value, weight: Value) -> Value:
    is_near = weight.apply("abs").apply("lt", 0.5)
    gap = end - start
    return is_near.select(start + weight * gap, end - gap * (1 - weight))


def _silu_backward(grad: Value, x: Value) -> Value:
    gate = x.apply("sigmoid")
    return grad * gate * (1 + x * (1 - gate))


_formula("add.Tensor add.Scalar", lambda x, y, alpha=None: x + _scaled(y, alpha))
_formula("sub.Tensor sub.Scalar", lambda x, y, alpha=None: x - _scaled(y, alpha))
_formula("rsub.Tensor rsub.Scalar", lambda x, y, alpha=None: y - _scaled(x, alpha))
_formula("addcmul", lambda x, y, z, value=None: x + _scaled(y, value) * z)
_formula("addcdiv", lambda x, y, z, value=None: x + _scaled(y, value) / z)
_formula("lerp.Scalar lerp.Tensor", _lerp)
_formula("silu_backward", _silu_backward)
_formula("sigmoid_backward", lambda grad, y: grad * (1 - y) * y)
_formula("tanh_backward", lambda grad, y: grad * (1 - y * y))
_formula("native_dropout_backward", lambda grad, mask, scale: grad * mask * scale)


@lowers("div.Tensor_mode div.Scalar_mode")
def _divide(site: Site, x: Operand, y: Operand, *, rounding_mode: str | None) -> Value:
    if rounding_mode is None:
        return site.wide(x) / site.wide(y)
    if rounding_mode == "floor":
        return site.exact(x).apply("floor_div", site.exact(y))
    return site.exact(site.exact(x) / site.exact(y)).apply("trunc")


@lowers("pow.Tensor_Scalar pow.Tensor_Tensor pow.Scalar")
def _power(site: Site, x: Operand, y: Operand) -> Value:
    # PyTorch takes these roots as such, which shows at minus infinity.
    if isinstance(y, float) and abs(y) == 0.5:
        return site.wide(x).apply("sqrt" if y > 0 else "rsqrt")
    return site.wide(x).apply("pow", site.wide(y))


@lowers("sign sgn")
def _sign(site: Site, x: Value) -> Value:
    x = site.exact(x)
    return x.apply("gt", 0).to(x.dtype) - x.apply("lt", 0).to(x.dtype)


@lowers("signbit")
def _sign_bit(site: Site, x: Value) -> Value:
    if x.dtype.is_floating_point:
        return x.apply("signbit")
    return x.apply("lt", 0)


@lowers("clamp clamp.Tensor clamp_min clamp_min.Tensor")
def _clamp(site: Site, x: Value, min: Operand = None, max: Operand = None) -> Value:
    x = site.wide(x)
    for op, bound in [("clamp_min", min), ("clamp_max", max)]:
        if bound is not None:
            x = x.apply(op, site.exact(bound))
    return x


@lowers("clamp_max clamp_max.Tensor")
def _clamp_max(site: Site, x: Value, bound: Operand) -> Value:
    return _clamp(site, x, max=bound)


@lowers("where.self")
def _where(site: Site, condition: Value, x: Value, y: Value) -> Value:
    return condition.select(site.wide(x), site.wide(y))


@lowers("masked_fill.Scalar masked_fill.Tensor")
def _masked_fill(site: Site, x: Value, mask: Value, value: Operand) -> Value:
    return mask.select(site.exact(value), site.wide(x))


@lowers("threshold_backward")
def _threshold_backward(site: Site, grad: Value, x: Value, limit: Operand) -> Value:
    return site.exact(x).apply("le", site.wide(limit)).select(0, site.wide(grad))


@lowers("gelu")
def _gelu(site: Site, x: Value, *, approximate: str = "none") -> Value:
    return site.wide(x).apply("gelu" if approximate == "none" else "gelu_tanh")


@lowers("gelu_backward")
def _gelu_backward(
    site: Site, grad: Value, x: Value, *, approximate: str = "none"
) -> Value:
    x, slope = site.wide(x), math.sqrt(2 / math.pi)
    square = x * x
    if approximate == "none":
        curve = (x * math.sqrt(0.5)).apply("erf")
        change = (square * -0.5).apply("exp") * slope
    else:
        cubic = 0.044715 * slope
        curve = (x * (square * cubic + slope)).apply("tanh")
        change = (1 - curve * curve) * (square * (3 * cubic) + slope)
    return site.wide(grad) * ((1 + curve + x * change) * 0.5)


@lowers("clone lift_fresh_copy _to_copy prims::convert_element_type")
def _cast(site: Site, x: Value, *_: object, **__: object) -> Value:
    """A narrowing cast always rounds."""
    if x.unrounded and site.dtype in (x.dtype, torch.float32):
        return x.unrounded
    return x.to(site.dtype)


@lowers("copy", reads_first=False)
@lowers("copy_")
def _copy(site: Site, _: object, x: Value, non_blocking: bool = False) -> Value:
    return x.to(site.dtype)
