"""Writes PyTorch's attention ops and their gradients as plain ops.

The compiler fuses those into kernels that store no scores, with their neighbours.
`scaled_dot_product_attention` is rewritten if that is faster than the kernel that
PyTorch chose for it. `flex_attention` always is, since ATen has no kernel for it.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule, Node
from torch.utils.checkpoint import CheckpointPolicy

from mlir_fuse.torch import _machines
from mlir_fuse.torch._builder import HALVES
from mlir_fuse.torch._inline import inline
from mlir_fuse.torch._nodes import arguments_of, aten, is_item, name_of, traced
from mlir_fuse.torch._products import (
    MAX_CHAINED_EXTENT,
    WIDE_PRODUCT,
    find_load_savings,
)
from mlir_fuse.torch._recompute import normalize, widen
from mlir_fuse.torch._sizes import Examples, is_strided, shape_of

KERNELS = {
    aten._scaled_dot_product_cudnn_attention.default: "cudnn",
    aten._scaled_dot_product_flash_attention.default: "flash",
    aten._scaled_dot_product_efficient_attention.default: "efficient",
    aten._scaled_dot_product_flash_attention_for_cpu.default: "cpu",
}


def _per_query_head(x: Tensor, query: Tensor) -> Tensor:
    """Keys or values, repeated for the queries that share them."""
    batch, group = query.size(0), query.size(1) // x.size(1)
    return x.unsqueeze(2).expand(batch, -1, group, -1, -1).flatten(1, 2)


def _sum_like(grad: Tensor, x: Tensor) -> Tensor:
    """The gradient of `_per_query_head`."""
    grad = grad.unflatten(1, (x.size(1), -1))
    return grad.sum_to_size(x.unsqueeze(2).shape).squeeze(2)


def _attend(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    scale: float,
    modify: Callable[[Tensor], Tensor],
    *,
    dropout: float = 0.0,
    may_hide_rows: bool = True,
) -> tuple[Tensor, Tensor, Tensor, dict[str, Tensor]]:
    """The result, each row's greatest score and sum, and what the gradient needs."""
    scores = WIDE_PRODUCT(q, _per_query_head(k, q).mT) * scale
    weights, top, total = normalize(modify(scores), -1)
    saved = {"scores": scores, "weights": weights}
    if dropout:
        is_kept = torch.rand(scores.shape, device=q.device) >= dropout
        saved["kept"] = is_kept.to(scores.dtype) / (1 - dropout)
        weights = weights * saved["kept"]
    result = WIDE_PRODUCT(weights.to(v.dtype), _per_query_head(v, q))
    # A row that sees no key gives zeros.
    if may_hide_rows:
        saved["is_hidden"] = top == -math.inf
        result = result.masked_fill(saved["is_hidden"], 0)
    return result.to(q.dtype), top, total, saved


def _differentiate(
    inputs: Sequence[Tensor],
    saved: dict[str, Tensor],
    scale: float,
    unmodify: Callable[[Tensor], Tensor],
    of_log_total: Tensor | None = None,
) -> list[Tensor]:
    """The gradients of the queries, keys, values and modified scores."""
    q, k, v, result, grad = inputs
    weights = dropped = saved["weights"]
    if "is_hidden" in saved:
        weights = dropped = weights.masked_fill(saved["is_hidden"], 0)
    of_weights = WIDE_PRODUCT(grad, _per_query_head(v, q).mT)
    if "kept" in saved:
        dropped, of_weights = weights * saved["kept"], of_weights * saved["kept"]
    mean = (widen(grad) * widen(result)).sum(-1, keepdim=True)
    if of_log_total is not None:
        mean = mean - of_log_total.unsqueeze(-1)
    of_modified = weights * (of_weights - mean)
    of_scores = unmodify(of_modified).to(q.dtype)
    return [
        WIDE_PRODUCT(of_scores, _per_query_head(k, q)) * scale,
        _sum_like(WIDE_PRODUCT(of_scores.mT, q), k) * scale,
        _sum_like(WIDE_PRODUCT(dropped.to(q.dtype).mT, grad), v),
        of_modified,
    ]


def _items(node: Node) -> list[Node]:
    return [user for user in node.users if is_item(user)]


def find_gradients(node: Node) -> list[Node]:
    """The calls of its backward op, of which a graph of inference has none."""
    found, work = (
        dict[Node, None](),
        [item for item in _items(node) if item.args[1] == 1],
    )
    while work:
        for user in work.pop().users:
            if user.target is aten.alias.default:
                work.append(user)
            elif "attention" in name_of(user) and "backward" in name_of(user):
                found[user] = None
    return list(found)


def _keep_in_backward(gradient: Node) -> None:
    """Else the parts of it that need no gradient might run early, and be saved."""
    gradient.meta["recompute"] = CheckpointPolicy.PREFER_RECOMPUTE


def _is_needed(node: Node, gradients: list[Node]) -> bool:
    """Whether anything but the backward op reads it."""
    return any(
        _is_needed(user, gradients)
        if is_item(user) or user.target is aten.alias.default
        else user not in gradients
        for user in node.users
    )


@dataclass
class _Rewriter:
    module: GraphModule
    example: Examples

    def _replace(self, node: Node, results: Sequence[Node]) -> None:
        """Each result gets the type and the strides of the one that it replaces."""
        for item in _items(node):
            if item.args[1] >= len(results) or not is_strided(like := traced(item)):
                continue
            order, dtype = self.example.order_of(like), like.dtype
            back = [order.index(axis) for axis in range(like.dim())]

            def conform(x: Tensor, order: Any, back: Any, dtype: Any) -> Tensor:
                return x.to(dtype).permute(order).contiguous().permute(back)

            x = results[item.args[1]]
            item.replace_all_uses_with(inline(node, conform, x, order, back, dtype))

    def _erase(self, node: Node) -> None:
        """With its users, which nothing needs. A random op never counts as dead."""
        while node.users:
            self._erase(next(iter(node.users)))
        node.graph.erase_node(node)

    def is_faster(self, node: Node) -> bool:
        q, k, v = map(traced, node.args[:3])
        machine = _machines.describe(q.device)
        slowdown = machine.attention.get(KERNELS[node.target])
        *batch, queries, size = map(self.example, shape_of(q))
        keys, width = map(self.example, shape_of(v)[-2:])
        if (
            not slowdown
            or q.dtype not in HALVES
            # Neither side has been measured with dropout.
            or arguments_of(node).get("dropout_p")
            or max(size, width) > MAX_CHAINED_EXTENT
            or max(queries, keys) <= size
        ):
            return False
        flops = 2 * math.prod(batch) * queries * keys * (size + width)
        computing = flops / machine.rates[q.dtype].flops
        reading = sum(map(self.example.bytes_of, (k, v))) / machine.bytes_per_second
        # With few queries each key is loaded once, so it may as well be computed then.
        fused = node.args[1:3] if reading > computing else []
        saved = sum(find_load_savings(x, self.example, machine) for x in fused)
        return saved > (slowdown - 1) * max(computing, reading)

    def rewrite_dot_product(self, node: Node) -> None:
        given, gradients = arguments_of(node), find_gradients(node)
        bias = given.get("attn_bias", given.get("attn_mask"))
        dropout, is_causal = given.get("dropout_p", 0.0), given.get("is_causal")
        if (
            any(_is_needed(x, gradients) for x in _items(node) if x.args[1])
            or isinstance(dropout, Node)
            or not 0 <= dropout < 1
        ):
            return
        # Only the flash kernel aligns its diagonal with the last key.
        ends_together = KERNELS[node.target] == "flash"
        lengths = {shape_of(traced(x))[-2] for x in node.args[:2]}
        may_hide_rows = bias is not None or (ends_together and len(lengths) > 1)

        def scale_of(q: Tensor, scale: Any) -> Any:
            return 1 / torch.sym_sqrt(q.size(-1)) if scale is None else scale

        def forward(q: Tensor, k: Tensor, v: Tensor, bias: Any, scale: Any) -> Any:
            def modify(scores: Tensor) -> Tensor:
                if bias is not None:
                    scores = scores + bias
                if not is_causal:
                    return scores
                rows, columns = _positions(scores)[2:]
                if ends_together:
                    rows = rows + (k.size(2) - q.size(2))
                return scores.masked_fill(rows[:, None] < columns, -math.inf)

            options = {"dropout": dropout, "may_hide_rows": may_hide_rows}
            result, *_, saved = _attend(q, k, v, scale_of(q, scale), modify, **options)
            return result, saved

        def backward(inputs: Any, saved: Any, scale: Any) -> Any:
            return _differentiate(
                inputs, saved, scale_of(inputs[0], scale), lambda x: x
            )

        result, saved = inline(node, forward, *node.args[:3], bias, given.get("scale"))
        for gradient in gradients:
            _keep_in_backward(gradient)
            inputs = (
                *gradient.args[1:4],
                arguments_of(gradient)["out"],
                gradient.args[0],
            )
            found = inline(gradient, backward, inputs, saved, given.get("scale"))
            self._replace(gradient, found)
            self._erase(gradient)
        self._replace(node, [result])
        self._erase(node)

    def _mapped(self, attribute: Node, before: int, after: int = 0) -> Any:
        """A function of one score and its position, for all of them.

        Its first `before` and its next `after` arguments are shaped like the scores.
        """
        graph = operator.attrgetter(attribute.target)(self.module)

        def call(arguments: Sequence[Tensor], buffers: Sequence[Any]) -> Tensor:
            def function(*x: Tensor) -> Any:
                result = graph(*x, *buffers)
                return result[0] if isinstance(result, list | tuple) else result

            for axis in reversed(range(4)):
                position = [0 if i == axis else None for i in range(4)]
                function = torch.vmap(
                    function, (*[0] * before, *position, *[0] * after)
                )
            return function(*arguments)

        return call

    def rewrite_flex(self, node: Node) -> None:
        q, k, v, score_mod, block_mask, scale, _, *buffers = node.args
        gradients = find_gradients(node)
        # A captured tensor's gradient is a scatter of all the scores.
        if any(
            _is_needed(x, []) for g in gradients for x in _items(g) if x.args[1] > 2
        ):
            return
        modified, visible = self._mapped(score_mod, 1), self._mapped(block_mask[-1], 0)

        def forward(q: Tensor, k: Tensor, v: Tensor, scale: Any, buffers: Any) -> Any:
            def modify(scores: Tensor) -> Tensor:
                where = _positions(scores)
                scores = modified([scores, *where], buffers[0]).to(scores.dtype)
                return scores.masked_fill(~visible(where, buffers[1]), -math.inf)

            result, top, total, saved = _attend(q, k, v, scale, modify)
            log_total = (top + total.log()).masked_fill(saved["is_hidden"], -math.inf)
            rows = [x.squeeze(-1) / math.log(2) for x in (log_total, top)]
            return [result, *rows], saved

        def backward(
            inputs: Any, saved: Any, scale: Any, buffers: Any, of_rows: Any, chain: Any
        ) -> Any:
            def unmodify(grad: Tensor) -> Tensor:
                where = _positions(grad)
                grad = chain([saved["scores"], *where, grad], buffers[0])
                return grad.masked_fill(~visible(where, buffers[1]), 0)

            *inputs, result, grad = inputs
            inputs += [result, torch.zeros_like(result) if grad is None else grad]
            of_rows = None if of_rows is None else of_rows / math.log(2)
            return _differentiate(inputs, saved, scale, unmodify, of_rows)[:3]

        results, saved = inline(node, forward, q, k, v, scale, buffers)
        for gradient in gradients:
            _keep_in_backward(gradient)
            inputs = *gradient.args[:4], gradient.args[5]
            more = gradient.args[6], self._mapped(gradient.args[8], 1, 1)
            found = inline(gradient, backward, inputs, saved, scale, buffers, *more)
            self._replace(gradient, found)
            self._erase(gradient)
        self._replace(node, results)
        self._erase(node)


def _positions(scores: Tensor) -> list[Tensor]:
    options = {"dtype": torch.int32, "device": scores.device}
    return [torch.arange(size, **options) for size in scores.shape]


def _can_rewrite(node: Node, example: Examples) -> bool:
    tensors = [traced(x) for x in node.args[:3]]
    return (
        all(is_strided(x) and x.dim() == 4 and 0 not in shape_of(x) for x in tensors)
        and len({x.dtype for x in tensors}) == 1
        and tensors[0].dtype in (*HALVES, torch.float32, torch.float64)
        and example.cover(tensors)
        # A selective checkpoint means the result, and would get the scores.
        and node.meta.get("recompute")
        not in (CheckpointPolicy.MUST_SAVE, CheckpointPolicy.PREFER_SAVE)
    )


def expand_attention(
    module: GraphModule, example: Examples, *, takes_all: bool, may_draw: bool
) -> None:
    """A graph that has a gradient must be joint, so that both halves agree."""
    rewriter, nodes = _Rewriter(module, example), list(module.graph.nodes)
    for node in nodes:
        if name_of(node) == "flex_attention" and _can_rewrite(node, example):
            rewriter.rewrite_flex(node)
        elif (
            node.target in KERNELS
            and _can_rewrite(node, example)
            and (may_draw or not arguments_of(node).get("dropout_p"))
            and (takes_all or rewriter.is_faster(node))
        ):
            rewriter.rewrite_dot_product(node)
    if len(nodes) != len(module.graph.nodes):
        module.graph.eliminate_dead_code()
