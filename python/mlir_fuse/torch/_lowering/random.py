"""The pure op that takes the place of ATen's random ones."""

from collections.abc import Sequence

import torch

from mlir_fuse.torch._builder import Builder, Operand, UnsupportedError, Value
from mlir_fuse.torch._lowering.registry import Site, lowers
from mlir_fuse.torch._sizes import Shape, Size

LIBRARY = torch.library.Library("mlir_fuse", "FRAGMENT")
# `order` lists the axes as they lie in memory, outermost first. Positions count in
# that order, so that neighbours in memory share the generator's work.
LIBRARY.define(
    "random(Tensor seed, int offset, str distribution, SymInt[] size, int[] order, "
    "ScalarType dtype, Scalar[] parameters, Tensor? probabilities) -> Tensor"
)
RANDOM = torch.ops.mlir_fuse.random.default


def _require_range(builder: Builder, low: Size, high: Size, dtype: torch.dtype) -> None:
    """Eager mode refuses or moves bounds that are not whole numbers of `dtype`."""
    if dtype.is_floating_point:
        most = int(2 / torch.finfo(dtype).eps)
        least = -most
    elif dtype == torch.bool:
        least, most = 0, 1
    else:
        least, most = torch.iinfo(dtype).min, torch.iinfo(dtype).max
    builder.require(low < high, "random_ expects 'from' to be less than 'to'")
    for bound in (low, high - 1):
        builder.require_between(least, bound, most, "a bound is out of range")


def _probability(builder: Builder, p: Operand) -> Value:
    message = "bernoulli_ expects p to be in [0, 1]"
    if not isinstance(p, Value):
        builder.require_between(0, p, 1, message)
        return builder.convert(p, torch.float64)
    if not p.dtype.is_floating_point:
        raise UnsupportedError("the probabilities are not floats")
    return builder.checked(p, p.apply("ge", 0).apply("and", p.apply("le", 1)), message)


def _stretch(x: Value, low: Operand, high: Operand, dtype: torch.dtype) -> Value:
    """Uniform numbers from `low` to below `high`, for `x` from 0 to below 1."""
    builder, most = x.builder, torch.finfo(dtype).max
    builder.require(low <= high, "uniform_ expects to return a [from, to) range")
    for number in (low, high, high - low):
        builder.require_between(-most, number, most, "a bound is out of range")
    y = x.apply("mul", high - low).apply("add", low).to(dtype)
    return y.apply("lt", high).select(y, low)


def _shift(x: Value, mean: Operand, std: Operand, dtype: torch.dtype) -> Value:
    x.builder.require(std >= 0, "normal expects std >= 0.0")
    return x.apply("mul", std).apply("add", mean).to(dtype)


def draw(
    seed: Value,
    offset: Size,
    distribution: str,
    shape: Shape,
    dtype: torch.dtype,
    parameters: Sequence[Operand],
) -> Value:
    """`distribution` is "uniform", "normal", "bernoulli" or "integers"."""
    builder, drawn = seed.builder, dtype
    operands = [seed, builder.variable(offset)]
    if distribution == "bernoulli":
        drawn = torch.bool
        operands.append(_probability(builder, *parameters))
    elif distribution == "integers":
        drawn, (low, high) = torch.int64, parameters
        _require_range(builder, low, high, dtype)
        operands += [builder.convert(bound, drawn) for bound in (low, high - 1)]
    elif not dtype.is_floating_point:
        raise UnsupportedError("it is not translated for integers")
    elif parameters:
        wide = torch.float64 if dtype == torch.float64 else torch.float32
        plain, (a, b) = draw(seed, offset, distribution, shape, wide, []), parameters
        return (_stretch if distribution == "uniform" else _shift)(plain, a, b, dtype)
    sizes = [str(n) if isinstance(n, int) else builder.index(n) for n in shape]
    options = f"sizes [{', '.join(sizes)}]"
    op = f"random_{distribution}"
    return builder.named(op, operands, shape, drawn, options).to(dtype)


@lowers("mlir_fuse::random")
def _random(
    site: Site,
    seed: Value,
    offset: int,
    distribution: str,
    size: Shape,
    order: Sequence[int],
    dtype: torch.dtype,
    parameters: Sequence[Operand],
    probabilities: Value | None,
) -> Value:
    builder, shape = site.builder, tuple(site.shape[axis] for axis in order)
    if probabilities:
        everywhere = builder.broadcast(probabilities, site.shape)
        parameters = [builder.permute(everywhere, order)]
    values = draw(seed, offset, distribution, shape, dtype, parameters)
    return builder.view(values, site.shape, order)
