"""Translates nodes, and whole regions, into `fuse` ops."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.fx import Node

from mlir_fuse.torch._builder import ELEMENT_TYPES, Builder, UnsupportedError, Value
from mlir_fuse.torch._lowering import LOWERINGS, Site
from mlir_fuse.torch._nodes import aten, is_item, mutates, traced
from mlir_fuse.torch._refusals import find_refusal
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
_TRANSFERS = (aten._to_copy.default, aten.copy.default, aten.copy_.default)


@dataclass(eq=False)
class Region:
    """Nodes that become one function."""

    device: torch.device
    nodes: list[Node] = field(default_factory=list)
    inputs: list[Node] = field(default_factory=list)
    outputs: list[Node] = field(default_factory=list)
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
    # Each with its type.
    numbers: list[tuple[Size, str]]
    # It may be called only if these hold. Each says what is wrong otherwise.
    conditions: dict[Size, str]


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
    if refusal := find_refusal(
        node.target, *torch.fx.map_arg((node.args, node.kwargs), traced)
    ):
        raise UnsupportedError(refusal)
    builder = Builder(example)
    values = {x: builder.tensor(shape_of(traced(x)), traced(x).dtype) for x in inputs}
    _translate_node(node, builder, values)
    return builder.reduces


def _translate_node(node: Node, builder: Builder, values: dict[Node, Any]) -> Any:
    if is_item(node):
        return values[node.args[0]][node.args[1]]
    lowering, site = LOWERINGS[node.target], Site(builder, traced(node))

    def resolve(x: Any) -> Any:
        if not isinstance(x, Node):
            return plain(x)
        return plain(traced(x)) if is_number(x) else values.get(x)

    args, kwargs = torch.fx.node.map_aggregate((node.args, node.kwargs), resolve)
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


def translate(region: Region, example: Examples) -> Function:
    """An input's axes are taken in memory order, so that a dense one looks so."""
    builder = Builder(example)
    orders = {x: region.argument(x, example)[2] for x in region.inputs}
    inputs = {x: _declare(builder, region, x, example) for x in region.inputs}
    values: dict[Node, Any] = {x: get() for x, get in inputs.items()}
    for node in region.nodes:
        values[node] = _translate_node(node, builder, values)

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
    return Function(
        source, list(orders.values()), list(builder.numbers), builder.conditions
    )
