"""Lets a nest of products, such as attention, train without saving its scores.

    s = q @ k                      s = q @ k                   computed again
    p = softmax(s)          =>     top, share = ...            saved, one for a row
    o = p @ v                      p = exp(s - top) * share    computed again

The greatest score and the sum stay apart. In one logarithm the sum would be lost
beside a mask's huge finite fill.
"""

from collections import Counter
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.utils.checkpoint import CheckpointPolicy

from mlir_fuse.torch._inline import inline
from mlir_fuse.torch._nodes import aten, is_seed, owner, traced, written_in
from mlir_fuse.torch._products import (
    MUST_FUSE,
    Product,
    choose_products,
    count_of,
    is_neighbour,
    is_view,
    reduces,
)
from mlir_fuse.torch._sizes import Examples, shape_of
from mlir_fuse.torch._translate import is_number, operands

# These keep each element at its row-major position, if they keep the count.
_RESHAPES = {
    *(x.default for x in [aten.view, aten._unsafe_view, aten.expand, aten.alias]),
    *(x.default for x in [aten.clone, aten._to_copy]),
}


def widen(x: torch.Tensor) -> torch.Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def normalize(x: torch.Tensor, dim: int) -> tuple[torch.Tensor, ...]:
    """The softmax, with the greatest element and the sum that it is made from."""
    top = x.amax(dim, keepdim=True)
    powers = (x - top).exp()
    total = powers.sum(dim, keepdim=True)
    return powers * total.reciprocal(), top, total


def recompute_scores(joint: Graph, example: Examples, *, takes_all: bool) -> None:
    def find_heads() -> list[Product]:
        choice = choose_products(joint, example, takes_all=takes_all, is_joint=True)
        heads = [head for nest in choice.nests for head in nest.heads]
        kept = CheckpointPolicy.MUST_SAVE
        return [head for head in heads if head.node.meta.get("recompute") != kept]

    for head in (heads := find_heads()):
        head.node.meta[MUST_FUSE] = True
        _sum_over_results(head)
        for node in head.followers:
            if node.target is aten._softmax.default and node.users:
                _split_softmax(node)
    overwritten = {x for x in written_in(joint) if x.op == "placeholder"}
    for head in find_heads() if heads else []:
        again, saved = _find_recomputed(head, example)
        # An argument that the graph writes has other values by then.
        if not overwritten & {owner(x) for node in again for x in node.all_input_nodes}:
            for node in again:
                node.meta.setdefault("recompute", CheckpointPolicy.PREFER_RECOMPUTE)
            for node in saved:
                node.meta.setdefault("recompute", CheckpointPolicy.MUST_SAVE)


def _split_softmax(node: Node) -> None:
    x, dim, _ = node.args
    dtype = traced(node).dtype
    parts = inline(node, lambda x: normalize(widen(x), dim)[0].to(dtype), x)
    node.replace_all_uses_with(parts)
    node.graph.erase_node(node)


def _peel_scalings(node: Node) -> tuple[Node, Counter[Any]]:
    """What `node` is a reshaped multiple of, and by which factors."""
    factors = Counter[Any]()
    while True:
        if node.target in (aten.mul.Tensor, aten.native_dropout_backward.default):
            scalings = node.args[1:]
        elif node.target in _RESHAPES and traced(node).is_floating_point():
            scalings = ()
        else:
            break
        own, source = shape_of(traced(node)), shape_of(traced(node.args[0]))
        if own != source and (scalings or node.target is aten.expand.default):
            break
        factors.update((x, own) for x in scalings)
        node = node.args[0]
    return node, factors


def _sum_over_results(head: Product) -> None:
    """A softmax's gradient needs each row's `sum(dp * p)`, which is `sum(do * o)`.

    That holds if `o = (p * c) @ v` and `dp = (do @ v.mT) * c`, and saves a pass over
    the scores. Dropout is such a `c`.
    """
    if len(head.ends) != 1:
        return
    [(end, factor)] = head.ends
    if end.target not in (aten.mm.default, aten.bmm.default) or factor != end.args[0]:
        return
    weights, forward = _peel_scalings(factor)
    turned = [(end.args[1],), (end.args[1], 1, 2)]
    target = aten._softmax_backward_data.default
    for node in end.graph.find_nodes(op="call_function", target=target):
        grad, y, dim = node.args[:3]
        if (
            _peel_scalings(y) != (weights, Counter())
            or dim not in (-1, traced(y).dim() - 1)
            or shape_of(traced(y))[-1] != shape_of(traced(factor))[-1]
        ):
            continue
        product, backward = _peel_scalings(grad)
        if (
            product.target is end.target
            and backward == forward
            and product.args[1].target in (aten.t.default, aten.transpose.int)
            and product.args[1].args in turned
            and shape_of(traced(product)) == shape_of(traced(factor))
        ):
            args = grad, y, product.args[0], end, traced(node).dtype
            node.replace_all_uses_with(inline(node, _softmax_gradient, *args))
            node.graph.erase_node(node)


def _softmax_gradient(
    grad: torch.Tensor,
    y: torch.Tensor,
    of_result: torch.Tensor,
    result: torch.Tensor,
    dtype: torch.dtype,
) -> torch.Tensor:
    mean = (widen(of_result) * widen(result)).sum(-1).reshape(*y.shape[:-1], 1)
    return ((widen(grad) - mean) * widen(y)).to(dtype)


def _find_recomputed(head: Product, example: Examples) -> tuple[list[Node], list[Node]]:
    """What is computed again, and the rows' statistics, which are saved.

    The first is all that is as large as the scores, and a mask: the compiler skips
    the tiles that a mask hides only if it sees how that is made.
    """
    count, is_free = count_of(head.node, example), dict[Node, bool]()

    def is_map(node: Node) -> bool:
        return (
            is_neighbour(node) and not reduces(node) and torch.is_tensor(traced(node))
        )

    def reads_nothing(node: Node) -> bool:
        if node not in is_free:
            is_free[node] = is_map(node) and all(
                is_seed(x) or reads_nothing(x) for x in operands(node)
            )
        return is_free[node]

    followers, seen = set(head.followers), {head.node}
    work = [x for x in head.followers if count_of(x, example) >= count]
    again, saved = [head.node], []
    while work:
        if (node := work.pop()) in seen or is_number(node):
            continue
        seen.add(node)
        is_large = count_of(node, example) >= count
        if node in followers and not is_large:
            saved.append(node)
        elif node in followers or (is_large and is_map(node)) or reads_nothing(node):
            again.append(node)
            work += node.all_input_nodes
    # Our products read any layout, so a copy that made one for ATen is not saved.
    for product in [head.node, *(end for end, _ in head.ends)]:
        for node in product.args[-2:]:
            while is_view(node) or node.target is aten.clone.default:
                again.append(node)
                node = node.args[0]
    return again, saved
