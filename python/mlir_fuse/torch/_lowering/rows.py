"""Scans, sorts and top-k."""

import torch

from mlir_fuse.torch._builder import UnsupportedError, Value
from mlir_fuse.torch._lowering.registry import Site, axis_of, lowers
from mlir_fuse.torch._sizes import Size

# The bytes of the longest row that is sorted on chip, with its positions, and the
# most that top-k finds without a sort. Beyond these ATen's radix sort is kept.
_ON_CHIP_BYTES = 32768
_MOST_SELECTED = 12


def _scan(op: str, x: Value, dim: int) -> Value:
    if not x.rank:
        return x
    x.builder.reduces = True
    return x.builder.named(op, [x], x.shape, x.dtype, f"axis {axis_of(x, dim)}")


def _register_arithmetic(op: str) -> None:
    @lowers(op)
    def translate(site: Site, x: Value, dim: int, **_: object) -> Value:
        if site.dtype == torch.bool:
            raise UnsupportedError("it is not translated for bool")
        return _scan(op, site.wide(x.to(site.dtype)), dim)


def _register_selection(op: str) -> None:
    @lowers(op)
    def translate(site: Site, x: Value, dim: int) -> tuple[Value, Value]:
        """Of equal elements, and of NaNs, the last one's position counts."""
        if not x.rank or x.dtype == torch.bool:
            raise UnsupportedError("it has no axes, or is of bool")
        best = _scan(op, x, dim)
        is_best = x.apply("eq", best).apply("or", x.apply("isnan"))
        positions = site.builder.iota(x.shape, axis_of(x, dim))
        return best, _scan("cummax", is_best.select(positions, 0), dim)


for _op in ["cumsum", "cumprod", "logcumsumexp"]:
    _register_arithmetic(_op)
for _op in ["cummin", "cummax"]:
    _register_selection(_op)


def _sorted(
    site: Site, x: Value, dim: int, descending: bool, first: int | None = None
) -> tuple[Value, Value]:
    if not x.rank:
        raise UnsupportedError("it has no axes")
    axis, is_wide = axis_of(x, dim), x.dtype.itemsize > 4
    options = f"axis {axis}" + " descending" * descending
    if first is not None:
        site.builder.require(first <= x.shape[axis], "k is too large")
        options += f" first {first}"
    if not first or first > _MOST_SELECTED or is_wide:
        length = site.builder.example(x.shape[axis])
        longest = 1 << (max(int(length), 1) - 1).bit_length()
        if longest * (16 if is_wide else 8) > _ON_CHIP_BYTES:
            raise UnsupportedError("a row is too long to be sorted on chip")
        site.builder.require(x.shape[axis] <= longest, "a row has grown")
        options += f" longest {longest}"
    site.builder.reduces = True
    return (
        site.builder.named("sort", [x], site.shape, x.dtype, options),
        site.builder.named("argsort", [x], site.shape, torch.int64, options),
    )


@lowers("sort sort.stable")
def _sort(
    site: Site, x: Value, dim: int = -1, descending: bool = False, **_: object
) -> tuple[Value, Value]:
    return _sorted(site, x, dim, descending)


@lowers("topk")
def _top_k(
    site: Site, x: Value, k: Size, dim: int = -1, largest: bool = True, *_: object
) -> tuple[Value, Value]:
    if not isinstance(k, int):
        raise UnsupportedError("k is symbolic")
    return _sorted(site, x, dim, largest, k)
