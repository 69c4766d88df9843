"""Writes a pooling over a small window as slices, which fuse."""

import functools
import itertools
import math
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.operator_schemas import normalize_function

from mlir_fuse.torch._builder import HALVES
from mlir_fuse.torch._nodes import aten, call, traced

_MAXIMUM, _AVERAGE = aten.max_pool2d_with_indices.default, aten.avg_pool2d.default
# Each element of the window is a read of its own, with whatever computes it.
_MAX_WINDOW = 9


def expand_pools(graph: Graph) -> None:
    """A maximum whose positions are needed, as for its gradient, stays in ATen."""
    for node in list(graph.nodes):
        if node.target is _AVERAGE:
            _expand(node, node)
        elif node.target is _MAXIMUM and [x.args[1] for x in node.users] == [0]:
            _expand(node, *node.users)


def _pair(sizes: Any) -> Any:
    return [sizes] * 2 if isinstance(sizes, int) else [*sizes, *sizes][:2]


def _expand(node: Node, result: Node) -> None:
    named = normalize_function(
        node.target, node.args, node.kwargs, normalize_to_only_use_kwargs=True
    ).kwargs
    x, window = node.args[0], _pair(named["kernel_size"])
    steps, padding = _pair(named["stride"] or window), _pair(named["padding"])
    gaps = _pair(named.get("dilation", 1))
    if (
        not all(isinstance(n, int) for n in [*window, *steps, *padding, *gaps])
        or not 1 < math.prod(window) <= _MAX_WINDOW
        or not traced(x).dtype.is_floating_point
        or named["ceil_mode"]
        or (any(padding) and not named.get("count_include_pad", True))
    ):
        return
    op, is_maximum = functools.partial(call, node.graph), node.target is _MAXIMUM

    def at(part: Node, offsets: tuple[int, ...]) -> Node:
        for axis, offset in enumerate(offsets):
            start = offset * gaps[axis]
            end = (offset + 1 - window[axis]) * gaps[axis] or None
            part = op(aten.slice.Tensor, part, axis - 2, start, end, steps[axis])
        return part

    with node.graph.inserting_before(node):
        if not is_maximum and traced(x).dtype in HALVES:
            # Eager mode rounds only the average.
            x = op(aten._to_copy.default, x, dtype=torch.float32)
        if any(padding):
            amounts = [padding[1], padding[1], padding[0], padding[0]]
            fill = -math.inf if is_maximum else 0
            x = op(aten.constant_pad_nd.default, x, amounts, fill)
        parts = [at(x, where) for where in itertools.product(*map(range, window))]
        combine = aten.maximum.default if is_maximum else aten.add.Tensor
        total = functools.reduce(functools.partial(op, combine), parts)
        if not is_maximum:
            total = op(aten.div.Tensor, total, named["divisor_override"] or len(parts))
            total = op(aten._to_copy.default, total, dtype=traced(result).dtype)
    total.meta["val"] = traced(result)
    result.replace_all_uses_with(total)
    for dead in dict.fromkeys([result, node]):
        node.graph.erase_node(dead)
