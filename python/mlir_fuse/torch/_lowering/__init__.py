"""Translations of ATen ops. Importing a family registers it."""

from mlir_fuse.torch._lowering import (
    convolutions,
    layout,
    pointwise,
    pools,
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
    "convolutions",
    "layout",
    "pointwise",
    "pools",
    "products",
    "random",
    "reductions",
    "rows",
    "scatters",
]
