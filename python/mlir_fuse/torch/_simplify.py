"""Rewrites of an ATen graph that need no new tracing."""

from typing import Any

import torch
from torch.fx import Graph, Node

from mlir_fuse.torch._in_place import call_custom_ops_in_place, update_rows_in_place
from mlir_fuse.torch._lowering import LOWERINGS
from mlir_fuse.torch._nodes import (
    addressed,
    aten,
    call,
    escaping,
    is_item,
    layout,
    mutates,
    owner,
    traced,
    written_in,
)
from mlir_fuse.torch._sizes import Examples, is_strided, shape_of

_SPLITS = (aten.split.Tensor, aten.split_with_sizes.default, aten.unbind.int)
# The op for one element of each `_foreach_` op, where its name is not enough.
_ELEMENT_OPS = {
    "_foreach_norm": None,
    "_foreach_max": None,
    "_foreach_maximum": aten.clamp_min,
    "_foreach_minimum": aten.clamp_max,
}


def simplify(graph: Graph, example: Examples) -> None:
    for node in list(graph.nodes):
        if node.target in _SPLITS and example.cover(traced(node)):
            _expand_split(node)
        elif str(node.target).startswith("aten._foreach_") and not mutates(node):
            _expand_foreach(node)
        elif node.target is aten.gather.default:
            _gather_before_subtracting(node)
    graph.eliminate_dead_code()
    call_custom_ops_in_place(graph)
    merge_duplicates(graph)
    _remove_copies(graph)
    update_rows_in_place(graph, example)


def _become(item: Node, target: Any, *args: Any, **kwargs: Any) -> None:
    item.target, item.args, item.kwargs = target, args, kwargs


def _expand_split(node: Node) -> None:
    """Each part becomes a view of its own."""
    x, *rest = node.args
    unbinds = node.target is aten.unbind.int
    dims = rest if unbinds else rest[1:]
    dim = dims[0] if dims else node.kwargs.get("dim", 0)
    for item in list(filter(is_item, node.users)):
        number = item.args[1] % len(traced(node))
        if unbinds:
            _become(item, aten.select.int, x, dim, number)
        else:
            start = sum(part.shape[dim] for part in traced(node)[:number])
            end = start + traced(item).shape[dim]
            _become(item, aten.slice.Tensor, x, dim, start, end)


def _expand_foreach(node: Node) -> None:
    """Each tensor of the lists gets an op of its own."""
    name = node.target.overloadpacket.__name__
    ops = _ELEMENT_OPS.get(name, getattr(aten, name.removeprefix("_foreach_"), None))
    if ops is None or (name.startswith("_foreach_addc") and _has_factors(node)):
        return
    for item in list(filter(is_item, node.users)):
        args = [x[item.args[1]] if isinstance(x, list) else x for x in node.args]
        kwargs = dict(node.kwargs)
        if name.startswith("_foreach_addc") and len(args) > 3:
            kwargs["value"] = args.pop()
        values = torch.fx.map_arg((args, kwargs), traced)
        overload = torch._C._jit_resolve_packet(
            ops._qualified_op_name, *values[0], **values[1]
        )
        _become(item, getattr(ops, overload), *args, **kwargs)


def _gather_before_subtracting(node: Node) -> None:
    """A loss picks a logit, and only that one needs its row's statistics.

    gather(x - rows, i)  =>  gather(x, i) - rows
    """
    table, dim, index = node.args[:3]
    if table.target is not aten.sub.Tensor or not isinstance(table.args[1], Node):
        return
    x, rows = table.args
    if not (all(is_strided(traced(y)) for y in (x, rows)) and traced(table).dim()):
        return
    shape = [*shape_of(traced(table))]
    is_whole = shape_of(traced(x)) == tuple(shape)
    shape[dim] = 1
    if is_whole and shape_of(traced(rows)) == shape_of(traced(index)) == tuple(shape):
        with node.graph.inserting_before(node):
            picked = call(node.graph, aten.gather.default, x, dim, index)
        _become(node, aten.sub.Tensor, picked, rows, **table.kwargs)
        _gather_before_subtracting(picked)


def _has_factors(node: Node) -> bool:
    """Whether one tensor holds the factors of all the list's elements."""
    return bool(node.target._overloadname == "Tensor")


def merge_duplicates(graph: Graph) -> None:
    """Computes once what each layer would, such as an attention mask."""
    kept_apart = escaping(graph) | written_in(graph)
    firsts: dict[str, Node] = {}
    for node in list(graph.nodes):
        if mutates(node):
            firsts.clear()
        elif (
            node.target in LOWERINGS
            and isinstance(traced(node), torch.Tensor)
            and node not in kept_apart
        ):
            work = node.target, node.args, node.kwargs
            key = work, layout(node), node.meta.get("recompute")
            if (first := firsts.setdefault(repr(key), node)) is not node:
                node.replace_all_uses_with(first)
                graph.erase_node(node)


def _is_copy(node: Node) -> bool:
    """A scale of 1 would hide that a float32 factor has only a half's digits."""
    return node.target is aten.clone.default or (
        node.target in (aten.mul.Tensor, aten.mul.Scalar)
        and isinstance(node.args[1], int | float)
        and node.args[1] == 1
        and not traced(node).is_complex()
    )


def _remove_copies(graph: Graph) -> None:
    """Drops each copy that nobody could tell from its source."""
    written, visible, fixed = written_in(graph), escaping(graph), addressed(graph)
    for node in list(filter(_is_copy, graph.nodes)):
        source = node.args[0]
        origin = owner(source)
        is_shared = origin in visible or origin.op != "call_function"
        if (
            layout(node) == layout(source)
            and node not in fixed
            and not written & {node, origin}
            and not (node in visible and is_shared)
        ):
            if node in visible:
                visible.add(origin)
            node.replace_all_uses_with(source)
            graph.erase_node(node)
