"""Traces a Python function into the middle of a graph."""

from collections.abc import Callable
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch.fx import Node
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils import _pytree as pytree

from mlir_fuse.torch._decompositions import decompositions
from mlir_fuse.torch._nodes import traced

# Which half of a joint graph a node is in, and what a checkpoint asks of it.
_INHERITED = "partitioner_tag", "recompute", "ac_graph_id"


def inline(place: Node, function: Callable[..., Any], *args: Any) -> Any:
    """Adds `function(*args)` before `place`. Nodes stand for tensors on both sides."""
    leaves, structure = pytree.tree_flatten(args)
    inputs = [*dict.fromkeys(x for x in leaves if isinstance(x, Node))]
    structures = []

    def run(*values: Any) -> list[Any]:
        given = dict(zip(inputs, values, strict=True))
        filled = [given[x] if isinstance(x, Node) else x for x in leaves]
        results, shape = pytree.tree_flatten(function(*structure.unflatten(filled)))
        structures.append(shape)
        return list(results)

    with (
        traced(inputs[0]).fake_mode,
        enable_python_dispatcher(),
        torch.no_grad(),
        torch._C._DisableAutocast(),
    ):
        # Tracing tells tensors apart by identity.
        values = [x.detach() if torch.is_tensor(x) else x for x in map(traced, inputs)]
        graph = make_fx(run, decompositions())(*values).graph
    graph.eliminate_dead_code()
    inherited = {key: place.meta[key] for key in _INHERITED if key in place.meta}
    for node in graph.nodes:
        node.meta |= inherited
    copies = dict(zip(graph.find_nodes(op="placeholder"), inputs, strict=True))
    with place.graph.inserting_before(place):
        return structures[0].unflatten(place.graph.graph_copy(graph, copies))
