"""Undoes the copies that tracing makes so that no op writes its operands."""

from collections.abc import Iterator

import torch
from torch.fx import Graph, Node

from mlir_fuse.torch._bodies import Dense, calls_bodies
from mlir_fuse.torch._nodes import aten, escaping, is_alias, is_item, layout, traced

_IN_PLACE = {
    aten.index_put.default: aten.index_put_.default,
    aten.index_copy.default: aten.index_copy_.default,
}


def update_rows_in_place(graph: Graph) -> None:
    """Writes a few rows of an argument, such as a KV cache, without copying it."""
    visible = escaping(graph)
    for copy in graph.find_nodes(op="call_function", target=aten.copy_.default):
        home, update = copy.args[:2]
        if (
            update.target in _IN_PLACE
            and update.args[0] is home
            and home.users.keys() == {update, copy}
            and home not in update.args[1:]
            and update not in visible
            and layout(update) == layout(home)
        ):
            update.target = _IN_PLACE[update.target]
            update.meta["is_sole_user"] = True
            copy.replace_all_uses_with(update)
            graph.erase_node(copy)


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
