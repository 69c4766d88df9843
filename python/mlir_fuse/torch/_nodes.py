"""Questions about the nodes of an ATen graph."""

import operator
from typing import Any

import torch
from torch.fx import Graph, Node

aten = torch.ops.aten


def traced(node: Node) -> Any:
    """The fake tensor or symbolic number that tracing found for it."""
    return node.meta.get("val")


def call(graph: Graph, op: Any, *args: Any, **kwargs: Any) -> Node:
    """Adds a node, and traces it."""
    node = graph.call_function(op, args, kwargs)
    with traced(node.all_input_nodes[0]).fake_mode:
        node.meta["val"] = op(*torch.fx.map_arg(args, traced), **kwargs)
    return node


def name_of(node: Node) -> str:
    """Such as "aten.add.Tensor"."""
    if isinstance(node.target, torch._ops.OpOverload):
        return str(node.target)
    return str(getattr(node.target, "__name__", node.target))


def is_item(node: Node) -> bool:
    return node.target is operator.getitem


def is_alias(node: Node) -> bool:
    """Whether it shares the memory of its first argument."""
    if is_item(node):
        return is_alias(node.args[0])
    return node.target is aten._unsafe_view.default or (
        isinstance(node.target, torch._ops.OpOverload) and node.target.is_view
    )


def mutates(node: Node) -> bool:
    target = node.target
    return isinstance(target, torch._ops.OpOverload) and target._schema.is_mutable


def owner(node: Node) -> Node:
    """The node that made its memory."""
    while is_alias(node):
        node = node.args[0]
    return node


def escaping(graph: Graph) -> set[Node]:
    """The owners of the memory that the graph returns."""
    return set(map(owner, graph.output_node().all_input_nodes))
