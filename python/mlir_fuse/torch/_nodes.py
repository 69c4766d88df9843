"""Questions about the nodes of an ATen graph."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

from mlir_fuse.torch._sizes import is_strided, plain, shape_of, strides_of

aten = torch.ops.aten
KEEP_MEMORY_LAYOUT = (
    aten.copy.default,
    aten.diagonal_scatter.default,
    aten.select_scatter.default,
    aten.slice_scatter.default,
)


def traced(node: Node) -> Any:
    """The fake tensor or symbolic number that tracing found for it."""
    return node.meta.get("val")


def call(graph: Graph, op: Any, *args: Any, **kwargs: Any) -> Node:
    """Adds a node, and traces it."""
    node = graph.call_function(op, args, kwargs)
    with traced(node.all_input_nodes[0]).fake_mode:
        node.meta["val"] = op(*torch.fx.map_arg(args, traced), **kwargs)
    return node


def rewrite_calls(
    module: GraphModule, target: Any, rewrite: Callable[[Node], None]
) -> None:
    """In a graph of Dynamo's, and in the bodies that it calls."""
    for part in module.modules():
        if not isinstance(part, GraphModule):
            continue
        calls = part.graph.find_nodes(op="call_function", target=target)
        for node in calls:
            rewrite(node)
        if calls:
            part.recompile()


def arguments_of(node: Node) -> dict[str, Any]:
    """Those that are given, by name."""
    names = (argument.name for argument in node.target._schema.arguments)
    return dict(zip(names, node.args, strict=False), **node.kwargs)


def name_of(node: Node) -> str:
    """Such as "aten.add.Tensor"."""
    if isinstance(node.target, torch._ops.OpOverload):
        return str(node.target)
    return str(getattr(node.target, "__name__", node.target))


def is_item(node: Node) -> bool:
    return node.target is operator.getitem


def is_seed(node: Node) -> bool:
    """Whether it asks PyTorch's generator for the seed of the fused random ops."""
    return "is_seed" in node.meta


def is_alias(node: Node) -> bool:
    """Whether it shares the memory of its first argument."""
    if is_item(node):
        return is_alias(node.args[0])
    return node.target is aten._unsafe_view.default or (
        isinstance(node.target, torch._ops.OpOverload) and node.target.is_view
    )


def mutates(node: Node) -> bool:
    target = node.target
    if isinstance(target, torch._ops.OpOverload):
        return bool(target._schema.is_mutable)
    return "mutates" in node.meta


def owner(node: Node) -> Node:
    """The node that made its memory."""
    while is_alias(node):
        node = node.args[0]
    return node


def layout(node: Node) -> object:
    """Equal for two tensors only if their elements alone tell them apart."""
    x = traced(node)
    if not is_strided(x):
        return node
    flags = x.is_conj(), x.is_neg(), plain(x.storage_offset())
    return x.dtype, x.device, shape_of(x), strides_of(x), flags


def addressed(graph: Graph) -> set[Node]:
    """The nodes whose memory an op such as `as_strided` counts from its start.

    It must then be laid out as in eager mode, where some ops copy all the memory
    that their first operand lies in.
    """
    found: set[Node] = set()
    for node in reversed(graph.nodes):
        schema = getattr(node.target, "_schema", None)
        names = [x.name for x in schema.arguments] if schema else node.kwargs
        if any(name.endswith("storage_offset") for name in names):
            found.update(map(owner, node.all_input_nodes))
        if node in found and node.target in KEEP_MEMORY_LAYOUT:
            found.add(owner(node.args[0]))
    return found


def written_in(graph: Graph) -> set[Node]:
    """The owners of all that an op might write."""
    return {owner(x) for n in graph.nodes if mutates(n) for x in n.all_input_nodes}


def escaping(graph: Graph) -> set[Node]:
    """The owners of the memory that the graph returns."""
    return set(map(owner, graph.output_node().all_input_nodes))
