"""Matrix products. Whether one leaves ATen is decided in `_products`."""

import sympy
import torch

from mlir_fuse.torch._builder import (
    HALVES,
    NARROW_FLOATS,
    Operand,
    UnsupportedError,
    Value,
    broadcast_shapes,
)
from mlir_fuse.torch._lowering.random import LIBRARY
from mlir_fuse.torch._lowering.registry import Site, lowers


def _widen_and_multiply(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    wide = torch.promote_types(a.dtype, torch.float32)
    return a.to(wide) @ b.to(wide)


# Like `matmul`, but the sums of half-precision factors are not rounded.
LIBRARY.define("product(Tensor a, Tensor b) -> Tensor")
LIBRARY.impl("product", _widen_and_multiply, "CompositeExplicitAutograd")


def _multiply(a: Value, b: Value, dtype: torch.dtype) -> Value:
    if a.dtype != b.dtype:
        raise UnsupportedError("its factors have different types")
    if a.dtype == torch.bool or a.dtype in {*NARROW_FLOATS} - {*HALVES}:
        raise UnsupportedError(f"it is not translated for {a.dtype}")
    if 0 in a.shape:
        raise UnsupportedError("its factors are empty")
    batch = broadcast_shapes([a.shape[:-2], b.shape[:-2]])
    shape = (*batch, *a.shape[-2:-1], *b.shape[1:][-1:])
    a.builder.reduces = True
    return a.builder.named("matmul", [a, b], shape, dtype)


@lowers("mm bmm mv dot mlir_fuse::product")
def _product(site: Site, a: Value, b: Value) -> Value:
    return _multiply(a, b, site.dtype)


@lowers("addmm baddbmm addmv")
def _product_with_bias(
    site: Site,
    bias: Value,
    a: Value,
    b: Value,
    *,
    beta: Operand = 1,
    alpha: Operand = 1,
) -> Value:
    if bias.dtype != a.dtype:
        raise UnsupportedError("its bias has another type")
    if isinstance(beta, sympy.Basic) or isinstance(alpha, sympy.Basic):
        raise UnsupportedError("a scale is symbolic")
    if alpha == 0:
        raise UnsupportedError("it ignores its factors")
    sums = _multiply(a, b, torch.float32 if a.dtype in HALVES else a.dtype)
    if alpha != 1:
        sums *= site.wide(alpha)
    # A bias that is scaled by zero is not read, so its NaNs do not spread.
    if beta == 0:
        return sums
    return sums + (site.wide(bias) if beta == 1 else site.wide(bias) * site.wide(beta))
