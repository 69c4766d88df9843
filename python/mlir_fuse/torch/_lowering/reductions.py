"""Reductions, and the ops built on them that models repeat in every layer.

Those have decompositions in PyTorch too, but tracing them is slow.
"""

from collections.abc import Sequence
from typing import Any

import torch

from mlir_fuse.torch._builder import UnsupportedError, Value
from mlir_fuse.torch._lowering.registry import Site, axis_of, lowers

Dims = int | Sequence[int] | None


def _axes(x: Value, dim: Dims) -> list[int]:
    """No dimensions mean all of them."""
    dims = [dim] if isinstance(dim, int) else dim
    if not dims or not x.rank:
        return list(range(x.rank))
    return [axis_of(x, dim) for dim in dims]


def _register_arithmetic(op: str, names: str) -> None:
    @lowers(names)
    def translate(
        site: Site, x: Value, dim: Dims = None, keepdim: bool = False, **_: object
    ) -> Value:
        if site.dtype == torch.bool:
            raise UnsupportedError("it is not translated for bool")
        x = site.wide(x if x.dtype == site.dtype else x.to(site.dtype))
        return x.reduce(op, _axes(x, dim))


def _register_selection(op: str, names: str) -> None:
    @lowers(names)
    def translate(
        site: Site, x: Value, dim: Dims = None, keepdim: bool = False
    ) -> Value:
        keeps_all = op in ("any", "all") and isinstance(dim, Sequence) and not dim
        return x.reduce(op, [] if keeps_all else _axes(x, dim))


def _register_position(op: str) -> None:
    @lowers(f"{op}.dim")
    def translate(
        site: Site, x: Value, dim: int, keepdim: bool = False
    ) -> tuple[Value, Value]:
        return x.reduce(op, _axes(x, dim)), x.reduce(f"arg{op}", _axes(x, dim))


_register_arithmetic("sum", "sum sum.dim_IntList")
_register_arithmetic("mean", "mean mean.dim")
_register_arithmetic("prod", "prod prod.dim_int")
_register_arithmetic("logsumexp", "logsumexp")
for _op in ["min", "max"]:
    _register_selection(_op, f"{_op} a{_op}")
    _register_selection(f"arg{_op}", f"arg{_op}")
    _register_position(_op)
for _op in ["any", "all"]:
    _register_selection(_op, f"{_op} {_op}.dim {_op}.dims")


@lowers("var.correction")
def _variance(
    site: Site, x: Value, dim: Dims = None, *, correction: Any = None, **_: object
) -> Value:
    if not isinstance(correction, int | float | None):
        raise UnsupportedError("the correction is symbolic")
    options = f"correction {1 if correction is None else correction:.17e}"
    return site.wide(x).reduce("var", _axes(x, dim), options)


@lowers("std.correction")
def _deviation(site: Site, x: Value, dim: Dims = None, **options: Any) -> Value:
    return _variance(site, x, dim, **options).apply("sqrt")


@lowers("var_mean.correction")
def _variance_and_mean(
    site: Site, x: Value, dim: Dims = None, **options: Any
) -> tuple[Value, Value]:
    x = site.wide(x)
    return _variance(site, x, dim, **options), x.reduce("mean", _axes(x, dim))


@lowers("_softmax")
def _softmax(site: Site, x: Value, dim: int, half_to_float: bool) -> Value:
    builder = site.builder
    builder.reduces = True
    x = builder.reshape(site.wide(x), x.shape or (1,))
    return builder.named("softmax", [x], x.shape, x.dtype, f"axis {axis_of(x, dim)}")


@lowers("_softmax_backward_data")
def _softmax_backward(site: Site, grad: Value, y: Value, dim: int, _: object) -> Value:
    grad, y = site.wide(grad), site.wide(y)
    return (grad - (grad * y).reduce("sum", _axes(y, dim))) * y


@lowers("native_layer_norm")
def _layer_norm(
    site: Site,
    x: Value,
    shape: Sequence[object],
    weight: Value | None,
    bias: Value | None,
    eps: float,
) -> tuple[Value, Value, Value]:
    x, axes = site.wide(x), range(x.rank - len(shape), x.rank)
    mean = x.reduce("mean", axes)
    scale = (x.reduce("var", axes) + eps).apply("rsqrt")
    y = (x - mean) * scale
    if weight:
        y *= site.wide(weight)
    return y + site.wide(bias) if bias else y, mean, scale


@lowers("native_layer_norm_backward")
def _layer_norm_backward(
    site: Site,
    grad: Value,
    x: Value,
    shape: Sequence[object],
    mean: Value,
    scale: Value,
    weight: Value | None,
    *_: object,
) -> tuple[Value, Value, Value]:
    batch, axes = range(x.rank - len(shape)), range(x.rank - len(shape), x.rank)
    grad, x, mean, scale = (site.wide(t, x.dtype) for t in [grad, x, mean, scale])
    normal = (x - mean) * scale
    inner = grad * site.wide(weight, x.dtype) if weight else grad
    along = (inner * normal).reduce("mean", axes)
    return (
        (inner - inner.reduce("mean", axes) - normal * along) * scale,
        (grad * normal).reduce("sum", batch),
        grad.reduce("sum", batch),
    )
