"""Translates nodes, and whole regions, into `fuse` ops."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch.fx import Node

from mlir_fuse.torch._builder import ELEMENT_TYPES, Builder, UnsupportedError, Value
from mlir_fuse.torch._lowering import LOWERINGS, Site
from mlir_fuse.torch._nodes import aten, is_item, mutates, traced
from mlir_fuse.torch._sizes import (
    SYMBOLIC_TYPES,
    Examples,
    Shape,
    Size,
    plain,
    shape_of,
    strides_of,
)

# A gather's table has the axes of its indices too, and the runtime takes 16.
_MAX_RANK = 8
# The bits of a float32 that neither the type nor one more byte holds.
_LOW_BITS_SHIFT = {torch.bfloat16: 8, torch.float16: 5}
_TRANSFERS = (aten._to_copy.default, aten.copy.default, aten.copy_.default)


@dataclass(eq=False)
class Region:
    """Nodes that become one function."""

    device: torch.device
    nodes: list[Node] = field(default_factory=list)
    inputs: list[Node] = field(default_factory=list)
    outputs: list[Node] = field(default_factory=list)
    # For an input or an output, another that holds what its rounding left out.
    low_bits: dict[Node, Node] = field(default_factory=dict)
    # Inputs that it may overwrite, each with the result to put there.
    donated: dict[Node, Node] = field(default_factory=dict)

    def argument(self, node: Node, example: Examples) -> tuple[Shape, Shape, list[int]]:
        """The shape and strides with which an input is passed, and its axes' order."""
        x = traced(self.donated.get(node, node))
        return shape_of(x), strides_of(x), example.order_of(x)


@dataclass(frozen=True)
class Function:
    """A region's text. It takes the region's inputs, and then `numbers`."""

    source: str
    # The order in which it takes each input's axes.
    orders: list[list[int]]
    numbers: list[Size]


def is_number(node: Node) -> bool:
    return isinstance(traced(node), (*SYMBOLIC_TYPES, int, float))


def operands(node: Node) -> list[Node]:
    """The nodes whose elements its translation reads."""
    args = node.args if is_item(node) or LOWERINGS[node.target].reads_first else None
    found: list[Node] = []
    torch.fx.map_arg((args or node.args[1:], node.kwargs), found.append)
    return [x for x in found if not is_number(x)]


def tensors_of(node: Node) -> list[Any]:
    value = traced(node)
    values = value if isinstance(value, list | tuple) else [value]
    return [x for x in values if x is not None]


def device_of(node: Node) -> torch.device:
    return tensors_of(node)[0].device


def _check_tensor(x: Any) -> None:
    if not isinstance(x, torch.Tensor) or x.layout != torch.strided or x.is_nested:
        raise UnsupportedError("a value is not a strided tensor")
    if x.dtype not in ELEMENT_TYPES:
        raise UnsupportedError(f"it has {x.dtype}")
    if x.device.type not in ("cpu", "cuda"):
        raise UnsupportedError(f"it is on {x.device.type}")
    if x.dim() > _MAX_RANK:
        raise UnsupportedError(f"it has more than {_MAX_RANK} axes")
    if x.is_neg() or x._is_zerotensor():
        raise UnsupportedError("a tensor's elements are not in its memory")


def try_node(node: Node, example: Examples) -> bool:
    """Whether it reduces. Raises UnsupportedError unless it has a translation."""
    if node.target not in LOWERINGS:
        raise UnsupportedError("it has no translation")
    results, inputs = tensors_of(node), operands(node)
    if not results or node.kwargs.get("pin_memory"):
        raise UnsupportedError("it makes no ordinary tensor")
    for x in [*results, *map(traced, inputs)]:
        _check_tensor(x)
    if any(0 in shape_of(x) for x in results):
        raise UnsupportedError("its result is empty")
    if not example.cover([results, *map(traced, node.all_input_nodes)]):
        raise UnsupportedError("a size or a number depends on data")
    for x in map(traced, inputs):
        is_scalar = x.device.type == "cpu" and not x.dim()
        if x.device != device_of(node) and (node.target in _TRANSFERS or not is_scalar):
            raise UnsupportedError("it copies between devices")
    builder = Builder()
    values = {x: builder.tensor(shape_of(traced(x)), traced(x).dtype) for x in inputs}
    _translate_node(node, builder, example, values)
    return builder.reduces


def _translate_node(
    node: Node, builder: Builder, example: Examples, values: dict[Node, Any]
) -> Any:
    if is_item(node):
        return values[node.args[0]][node.args[1]]
    lowering, site = LOWERINGS[node.target], Site(builder, example, traced(node))

    def resolve(x: Any) -> Any:
        if not isinstance(x, Node):
            return plain(x)
        return plain(traced(x)) if is_number(x) else values.get(x)

    args, kwargs = torch.fx.node.map_aggregate((node.args, node.kwargs), resolve)
    if lowering.is_view and args[0].unrounded:
        args = (args[0].unrounded, *args[1:])
    result = lowering.translate(site, *args, **kwargs)
    if isinstance(result, Value):
        return site.conform(result, site.traced)
    pairs = zip(result, site.traced, strict=True)
    return [None if like is None else site.conform(x, like) for x, like in pairs]


def _declare(
    builder: Builder, region: Region, node: Node, example: Examples
) -> Callable[[], Value]:
    """Adds a parameter now; the result gives its value once all tensors are in."""
    x = traced(node)
    if x.device != region.device:
        scalar = builder.parameter(ELEMENT_TYPES[x.dtype].removeprefix("u"))
        return lambda: builder.splat(scalar, x.dtype)
    shape, _, order = region.argument(node, example)
    attributes = "{fuse.donated}" if node in region.donated else ""
    stored = builder.tensor(tuple(shape[axis] for axis in order), x.dtype, attributes)

    def get() -> Value:
        builder.assume_shape(stored)
        return builder.reshape(builder.view(stored, shape, order), shape_of(x))

    return get


def _wide_bits(x: Value) -> Value:
    return x.to(torch.float32).reinterpret(torch.int32)


def _low_bits_of(x: Value) -> Value:
    """How far the unrounded value lies from `x`, in 256ths of its last place."""
    gap = _wide_bits(x.unrounded or x) - _wide_bits(x)
    steps = gap.apply("shift_right", _LOW_BITS_SHIFT[x.dtype])
    steps = steps.apply("maximum", -128).apply("minimum", 127)
    return x.to(torch.float32).apply("isfinite").select(steps, 0).to(torch.int8)


def _with_low_bits(x: Value, low: Value) -> Value:
    gap = low.to(torch.int32).apply("shift_left", _LOW_BITS_SHIFT[x.dtype])
    return replace(x, unrounded=(_wide_bits(x) + gap).reinterpret(torch.float32))


def translate(region: Region, example: Examples) -> Function:
    """An input's axes are taken in memory order, so that a dense one looks so."""
    builder = Builder()
    orders = {x: region.argument(x, example)[2] for x in region.inputs}
    inputs = {x: _declare(builder, region, x, example) for x in region.inputs}
    values: dict[Node, Any] = {x: get() for x, get in inputs.items()}
    for node, low in region.low_bits.items():
        if node in inputs:
            values[node] = _with_low_bits(values[node], values[low])
    for node in region.nodes:
        values[node] = _translate_node(node, builder, example, values)
    for node, low in region.low_bits.items():
        if node not in inputs:
            values[low] = _low_bits_of(values[node])

    def declare_result(node: Node) -> tuple[Value, str]:
        if mutates(node):
            home = node.args[0]
            stored = builder.permute(values[node], orders[home])
            return stored, f"fuse.into = {region.inputs.index(home)} : i64"
        value, order = values[node], example.order_of(traced(node))
        # The compiler puts only a row-major result in an argument's place.
        if node in region.donated.values() and order != sorted(order):
            value, order = builder.permute(value, order), sorted(order)
        listed = ", ".join(map(str, order))
        return value, f"fuse.order = array<i64{': ' if order else ''}{listed}>"

    source = builder.finish(list(map(declare_result, region.outputs)))
    return Function(source, list(orders.values()), list(builder.numbers))
