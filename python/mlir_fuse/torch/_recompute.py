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
from mlir_fuse.torch._nodes import aten, is_seed, traced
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
        for node in head.followers:
            if node.target is aten._softmax.default and node.users:
                _sum_over_results(node, head)
                _split_softmax(node)
    for head in find_heads() if heads else []:
        _mark(head, example)


def _split_softmax(node: Node) -> None:
    x, dim, _ = node.args
    dtype = traced(node).dtype
    parts = inline(node, lambda x: normalize(widen(x), dim)[0].to(dtype), x)
    node.replace_all_uses_with(parts)
    node.graph.erase_node(node)


def _peel_scalings(node: Node, last: Node | None = None) -> tuple[Node, Counter[Any]]:
    """What `node` is a reshaped multiple of, and by which factors."""
    factors = Counter[Any]()
    while node is not last:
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


def _sum_over_results(softmax: Node, head: Product) -> None:
    """A softmax's gradient needs each row's `sum(dp * p)`, which is `sum(do * o)`.

    That holds if `o = (p * c) @ v` and `dp = (do @ v.mT) * c`, and saves a pass over
    the scores. Dropout is such a `c`.
    """
    x = traced(softmax)
    if len(head.ends) != 1 or softmax.args[1] % x.dim() != x.dim() - 1:
        return
    [(end, factor)] = head.ends
    source, forward = _peel_scalings(factor, softmax)
    if (
        source is not softmax
        or end.target not in (aten.mm.default, aten.bmm.default)
        or factor is not end.args[0]
        or shape_of(traced(factor))[-1] != shape_of(x)[-1]
    ):
        return
    turned = [(end.args[1],), (end.args[1], 1, 2)]
    target = aten._softmax_backward_data.default
    for node in softmax.graph.find_nodes(op="call_function", target=target):
        grad, y = node.args[:2]
        if _peel_scalings(y, softmax) != (softmax, Counter()):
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


def _mark(head: Product, example: Examples) -> None:
    """All that is as large as the scores is computed again, and so is a mask.

    The compiler skips the tiles that a mask hides only if it sees how that is made.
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
    head.node.meta["recompute"] = CheckpointPolicy.PREFER_RECOMPUTE
    while work:
        if (node := work.pop()) in seen or is_number(node):
            continue
        seen.add(node)
        is_large = count_of(node, example) >= count
        if node in followers and not is_large:
            node.meta.setdefault("recompute", CheckpointPolicy.MUST_SAVE)
        elif node in followers or (is_large and is_map(node)) or reads_nothing(node):
            node.meta.setdefault("recompute", CheckpointPolicy.PREFER_RECOMPUTE)
            work += node.all_input_nodes
    # Our products read any layout, so a copy that made one for ATen is not saved.
    for product in [head.node, *(end for end, _ in head.ends)]:
        for node in product.args[-2:]:
            while is_view(node) or node.target is aten.clone.default:
                node.meta.setdefault("recompute", CheckpointPolicy.PREFER_RECOMPUTE)
                node = node.args[0]
