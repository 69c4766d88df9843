"""Translations of ATen ops. Importing a family registers it."""

from mlir_fuse.torch._lowering import (
    layout,
    pointwise,
    products,
    random,
    reductions,
    rows,
    scatters,
)
from mlir_fuse.torch._lowering.registry import LOWERINGS, Lowering, Site

__all__ = [
    "LOWERINGS",
    "Lowering",
    "Site",
    "layout",
    "pointwise",
    "products",
    "random",
    "reductions",
    "rows",
    "scatters",
]
