"""Undoes the copies that tracing makes so that no op writes its operands."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Graph, Node

from mlir_fuse.torch._bodies import Dense, calls_bodies
from mlir_fuse.torch._builder import UnsupportedError
from mlir_fuse.torch._nodes import (
    aten,
    escaping,
    is_alias,
    is_item,
    layout,
    owner,
    traced,
)
from mlir_fuse.torch._sizes import Examples, shape_of
from mlir_fuse.torch._translate import try_node

_IN_PLACE = {
    aten.index_put.default: aten.index_put_.default,
    aten.index_copy.default: aten.index_copy_.default,
}
# Views, and the ops with which tracing puts what was written in one back.
_SCATTERS = {
    aten.select.int: aten.select_scatter.default,
    aten.slice.Tensor: aten.slice_scatter.default,
}
_SELF_INVERSE = (aten.transpose.int, aten.t.default)


@dataclass(frozen=True)
class _ThroughViews:
    """An op that writes a view of its first operand, and returns all of that."""

    op: Any
    views: tuple[Any, ...]

    @property
    def __name__(self) -> str:
        return str(self.op)

    def __call__(self, home: Any, options: Any, *args: Any, **kwargs: Any) -> Any:
        written = home
        for view, own in zip(self.views, options, strict=True):
            written = view(written, *own)
        self.op(written, *args, **kwargs)
        return home


def _find_written_view(value: Node, view: Node) -> Any:
    """What `view` has become, if `value` is its source with just that change."""
    source = view.args[0]
    if view.kwargs or value.kwargs:
        return None
    if view.target in _SCATTERS and value.target is _SCATTERS[view.target]:
        is_same = value.args[0] is source and value.args[2:] == view.args[1:]
        return value.args[1] if is_same else None
    if value.target is not view.target:
        return None
    if view.target is aten.view.default:
        is_undone = shape_of(traced(value)) == shape_of(traced(source))
    else:
        is_undone = view.target in _SELF_INVERSE and value.args[1:] == view.args[1:]
    return value.args[0] if is_undone else None


def _find_update(
    value: Node, base: Node, writer: Node
) -> tuple[list[Node], list[Node]] | None:
    """The views from `base` to the operand of an update, and the way back to `value`.

    The way back starts with the update. None if anything else needs one of these.
    """
    readers = base.users.keys() - {value, writer}
    if value.target in _IN_PLACE and value.args[0] is base:
        operands: list[Node] = []
        torch.fx.map_arg((value.args[1:], value.kwargs), operands.append)
        return None if readers or base in operands else ([], [value])
    if len(readers) != 1:
        return None
    (view,) = readers
    inner = _find_written_view(value, view)
    if inner is None or view.args[0] is not base or len(inner.users) != 1:
        return None
    found = _find_update(inner, view, inner)
    return found and ([view, *found[0]], [*found[1], value])


def _are_translated(nodes: list[Node], example: Examples) -> bool:
    try:
        for node in nodes:
            try_node(node, example)
    except UnsupportedError:
        return False
    return True


def update_rows_in_place(graph: Graph, example: Examples) -> None:
    """Writes a few rows of an argument, such as a KV cache, without copying it."""
    visible = escaping(graph)
    for copy in graph.find_nodes(op="call_function", target=aten.copy_.default):
        home, value = copy.args[:2]
        found = _find_update(value, home, copy)
        if not found or owner(value) in visible or layout(value) != layout(home):
            continue
        views, (update, *way_back) = found
        if _are_translated([*views, update, *way_back, copy], example):
            # The compiler updates in place. Its readers must not ask for a copy.
            value.append(copy)
            value.replace_all_uses_with(copy)
            copy.update_arg(1, value)
            copy.meta["is_sole_user"] = True
            continue
        update.target = _IN_PLACE[update.target]
        if views:
            update.target = _ThroughViews(update.target, tuple(x.target for x in views))
            update.args = home, [x.args[1:] for x in views], *update.args[1:]
            update.meta.update(val=traced(home), mutates=True)
            value.replace_all_uses_with(update)
        update.meta["is_sole_user"] = True
        copy.replace_all_uses_with(update)
        for node in reversed([*views, *way_back, copy]):
            graph.erase_node(node)


def call_custom_ops_in_place(graph: Graph) -> None:
    """Gives a custom op the tensors that it writes, where nothing needs them intact.

    Tracing wraps such an op in one that clones them and returns the clones last.
    """
    wrapper = torch.ops.higher_order.auto_functionalized_v2
    positions = {node: i for i, node in enumerate(graph.nodes)}
    for node in graph.find_nodes(op="call_function", target=wrapper):
        bases = node.kwargs["_all_bases"]
        free = [i for i, x in enumerate(bases) if _may_overwrite(node, x, positions)]
        if not free:
            continue
        cloned = tuple(i for i in range(len(bases)) if i not in free)
        node.target, node.meta["mutates"] = Dense(wrapper), True
        node.update_kwarg("_only_clone_these_bases", cloned)
        for item in list(filter(is_item, node.users)):
            if (i := item.args[1] - len(traced(node)) + len(bases)) in free:
                item.replace_all_uses_with(bases[i])
                graph.erase_node(item)
    for copy in graph.find_nodes(op="call_function", target=aten.copy_.default):
        if copy.args[0] is copy.args[1]:
            copy.replace_all_uses_with(copy.args[0])
            graph.erase_node(copy)


def _aliases(node: Node) -> Iterator[Node]:
    yield node
    for user in node.users:
        if is_alias(user) and user.args[0] is node:
            yield from _aliases(user)


def _may_overwrite(writer: Node, x: Node, positions: dict[Node, int]) -> bool:
    # A body may return its argument.
    if x.op == "get_attr" or is_alias(x) or (is_item(x) and calls_bodies(x.args[0])):
        return False
    aliases = set(_aliases(x))
    users = {user for alias in aliases for user in alias.users}
    if any(map(calls_bodies, users)):
        return False
    later = [user for user in users if positions[user] > positions[writer]]
    if x.op == "placeholder":
        # The caller's tensor must be due for a write anyway.
        return bool(later) and all(
            user.target is aten.copy_.default
            and user.args[0] is x
            and user.args[1] not in aliases
            for user in later
        )
    operands: list[Node] = []
    torch.fx.map_arg(writer.kwargs, operands.append)
    return not later and sum(operand in aliases for operand in operands) == 1
