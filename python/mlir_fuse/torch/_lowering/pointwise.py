"""Pointwise ops, with PyTorch's type promotion."""

import math
from collections.abc import Callable
from typing import Any

import sympy
import torch
import torch._inductor.inductor_prims  # Defines `prims::fma`.

from mlir_fuse.torch._builder import Operand, Value
from mlir_fuse.torch._lowering.registry import Site, lowers

_SAME_NAME = (
    "abs acos acosh asin asinh atan atan2 atanh ceil cos cosh erf erfc exp exp2 expm1 "
    "floor hypot log log10 log1p log2 logaddexp maximum minimum neg reciprocal relu "
    "round rsqrt sigmoid silu sin sinh sqrt tan tanh trunc"
)
# Ops whose operands and result have one type, by their name in the dialect.
_DIRECT = {name: name for name in _SAME_NAME.split()} | {
    "copysign": "copysign.Tensor copysign.Scalar",
    "not": "bitwise_not",
    "and": "bitwise_and.Tensor bitwise_and.Scalar",
    "or": "bitwise_or.Tensor bitwise_or.Scalar",
    "xor": "bitwise_xor.Tensor bitwise_xor.Scalar",
    "shift_left": "bitwise_left_shift.Tensor bitwise_left_shift.Tensor_Scalar "
    "__lshift__.Tensor __lshift__.Scalar",
    "shift_right": "bitwise_right_shift.Tensor bitwise_right_shift.Tensor_Scalar "
    "__rshift__.Tensor __rshift__.Scalar",
}
_SCALING = {
    "mul": "mul.Tensor mul.Scalar",
    "div": "div.Tensor div.Scalar true_divide.Tensor",
}
_DIVIDING = {
    "mod": "remainder.Tensor remainder.Scalar remainder.Scalar_Tensor",
    "rem": "fmod.Tensor fmod.Scalar",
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


def _term(site: Site, x: Operand) -> Value:
    """An operand that eager mode rounds on the CPU, and not on a GPU if a scalar."""
    return site.exact(x) if site.is_on_cpu else site.wide(x)


def _divisor(site: Site, y: Operand, value: Value) -> Value:
    """`value` holds `y`. On the CPU, eager mode refuses an integer zero."""
    if value.dtype.is_floating_point or not site.is_on_cpu:
        return value
    if isinstance(y, Value):
        return site.builder.checked(value, value.apply("ne", 0), "ZeroDivisionError")
    site.builder.require(sympy.Ne(sympy.sympify(y + 0), 0), "it divides by zero")
    return value


def _register(
    table: dict[str, str], translate: Callable[[Site, str, Any], Value]
) -> None:
    for op, names in table.items():
        lowers(names)(lambda site, *x, op=op: translate(site, op, x))


_register(_DIRECT, lambda s, op, x: s.builder.elementwise(op, *map(s.exact, x)))
_register(_SCALING, lambda s, op, x: _term(s, x[0]).apply(op, s.wide(x[1])))
_register(
    _DIVIDING,
    lambda s, op, x: s.exact(x[0]).apply(op, _divisor(s, x[1], s.exact(x[1]))),
)
_register(
    {op: f"{op}.Tensor {op}.Scalar" for op in ["eq", "ne", "lt", "le", "gt", "ge"]}
    | {"isnan": "isnan", "isinf": "isinf"},
    lambda site, op, x: _compare(site, op, *x),
)
_register(
    {op: f"logical_{op}" for op in ["not", "and", "or", "xor"]},
    lambda s, op, x: s.builder.elementwise(op, *(y.to(torch.bool) for y in x)),
)


def _formula(
    names: str,
    formula: Callable[..., Value],
    widen: Callable[[Site, Operand], Value] = Site.wide,
) -> None:
    """Registers arithmetic on all arguments, widened."""

    def translate(site: Site, *operands: Operand, **more: Operand) -> Value:
        widened = {name: widen(site, x) for name, x in more.items()}
        return formula(*(widen(site, x) for x in operands), **widened)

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


_formula("add.Tensor add.Scalar", lambda x, y, alpha=None: x + _scaled(y, alpha), _term)
_formula("sub.Tensor sub.Scalar", lambda x, y, alpha=None: x - _scaled(y, alpha), _term)
_formula(
    "rsub.Tensor rsub.Scalar", lambda x, y, alpha=None: y - _scaled(x, alpha), _term
)
_formula("addcmul", lambda x, y, z, value=None: x + _scaled(y, value) * z)
_formula("addcdiv", lambda x, y, z, value=None: x + _scaled(y, value) / z)
_formula("prims::fma", lambda x, y, z: x * y + z)
_formula("lerp.Scalar", _lerp)
_formula("lerp.Tensor", _lerp, Site.exact)
_formula("silu_backward", _silu_backward)
_formula("sigmoid_backward", lambda grad, y: grad * (1 - y) * y)
_formula("tanh_backward", lambda grad, y: grad * (1 - y * y))
_formula("native_dropout_backward", lambda grad, mask, scale: grad * mask * scale)


@lowers("div.Tensor_mode div.Scalar_mode floor_divide")
def _divide(
    site: Site, x: Operand, y: Operand, *, rounding_mode: str | None = "floor"
) -> Value:
    if rounding_mode is None:
        return _term(site, x) / site.wide(y)
    dividend, divisor = site.exact(x), _divisor(site, y, site.wide(y))
    if rounding_mode == "floor":
        return dividend.apply("floor_div", divisor)
    quotient = dividend / divisor
    # Eager mode's kernel for a scalar divisor alone does not round the quotient.
    return (site.exact(quotient) if divisor.rank else quotient).apply("trunc")


@lowers("pow.Tensor_Scalar pow.Tensor_Tensor pow.Scalar")
def _power(site: Site, x: Operand, y: Operand) -> Value:
    # PyTorch takes these roots as such, which shows at minus infinity.
    if isinstance(y, float) and abs(y) == 0.5:
        return site.wide(x).apply("sqrt" if y > 0 else "rsqrt")
    if not site.dtype.is_floating_point and not isinstance(y, Value):
        site.builder.require(y >= 0, "an integer has a negative exponent")
    base, exponent = site.exact(x), site.exact(y)
    power = base.apply("pow", exponent)
    if isinstance(y, sympy.Expr) and not y.is_integer:
        for value, root in [(0.5, "sqrt"), (-0.5, "rsqrt")]:
            power = exponent.apply("eq", value).select(base.apply(root), power)
    return power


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
    x = site.exact(x)
    for op, bound in [("clamp_min", min), ("clamp_max", max)]:
        if bound is not None:
            x = x.apply(op, site.fitted(bound))
    return x


@lowers("clamp_max clamp_max.Tensor")
def _clamp_max(site: Site, x: Value, bound: Operand) -> Value:
    return _clamp(site, x, max=bound)


@lowers("where.self")
def _where(site: Site, condition: Value, x: Value, y: Value) -> Value:
    return condition.select(site.wide(x), site.wide(y))


@lowers("masked_fill.Scalar masked_fill.Tensor")
def _masked_fill(site: Site, x: Value, mask: Value, value: Operand) -> Value:
    return mask.select(site.fitted(value), site.wide(x))


@lowers("threshold_backward")
def _threshold_backward(site: Site, grad: Value, x: Value, limit: Operand) -> Value:
    return site.exact(x).apply("le", site.wide(limit)).select(0, site.wide(grad))


@lowers("binary_cross_entropy")
def _binary_cross_entropy(
    site: Site, x: Value, target: Value, weight: Value | None = None, reduction: int = 1
) -> Value:
    """PyTorch's decomposition leaves out the checks."""

    def probability(p: Value, name: str) -> Value:
        p = site.wide(p)
        holds = p.apply("ge", 0).apply("and", p.apply("le", 1))
        message = f"all elements of {name} should be between 0 and 1"
        return site.builder.checked(p, holds, message)

    site.builder.require(x.shape == target.shape, "the target has another shape")
    x, target = probability(x, "input"), probability(target, "target")
    no, yes = x.apply("neg").apply("log1p"), x.apply("log")
    loss = (target - 1) * no.apply("maximum", -100) - target * yes.apply(
        "maximum", -100
    )
    if weight:
        loss *= site.wide(weight)
    op = [None, "mean", "sum"][reduction]
    return loss.reduce(op, range(loss.rank)) if op else loss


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
def _cast(site: Site, x: Operand, *_: object, **__: object) -> Value:
    return site.builder.convert(x, site.dtype)


@lowers("copy", reads_first=False)
@lowers("copy_")
def _copy(site: Site, _: object, x: Value, non_blocking: bool = False) -> Value:
    return x.to(site.dtype)
