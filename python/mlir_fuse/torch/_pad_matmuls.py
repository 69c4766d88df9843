"""Pads large half-precision matmuls whose rows are not a multiple of 16 bytes.

The vendors' fast kernels need aligned rows. The padding fuses into whatever makes
an operand, and the slice into whatever reads the result. A result that the graph
returns must have eager's strides, and is computed in parts to save that copy.
"""

import functools
from collections.abc import Container

import torch
from torch.fx import Graph, Node

from mlir_fuse.torch._builder import HALVES
from mlir_fuse.torch._nodes import aten, call, escaping, traced
from mlir_fuse.torch._sizes import is_static, shape_of, strides_of

_DEVICE_TYPES = ("cuda",)
_ALIGNMENT = 8
# On an H100, GPT-2's vocabulary of 50257 ran at 100 to 150 TFLOP/s, a fifth of an
# aligned one. These bounds make the gain larger than the copies and their launches.
_MIN_FLOPS = 2**32
_MIN_FLOPS_PER_ELEMENT = 400


def pad_matmuls(graph: Graph, fused: Container[Node]) -> None:
    padder, visible = _Padder(graph), escaping(graph)
    for node in list(graph.nodes):
        if node.target in (aten.mm.default, aten.addmm.default) and node not in fused:
            amounts = _find_amounts(*map(traced, node.args[-2:]))
            if not any(amounts):
                continue
            with graph.inserting_before(node):
                if node in visible and amounts[:2] == (0, 0) and _is_linear(node):
                    node.replace_all_uses_with(padder.multiply_in_parts(node))
                else:
                    node.replace_all_uses_with(padder.multiply(node, *amounts))
            graph.erase_node(node)


def matmul_in_parts(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """Every eighth row of a dense result is aligned from the same column on.

    Those columns are evenly spaced, so the eight parts are one batched product.
    """
    (m, k), n = a.shape, b.size(1)
    parts, shift = _ALIGNMENT, -n % _ALIGNMENT
    rows, width = m // parts, max(n - shift * (parts - 1), 0) // parts * parts
    result = a.new_empty(m, n)
    for edge in [slice(parts * parts), slice(-parts * parts, None)]:
        result[:, edge] = torch.mm(a, b[:, edge])
    if m % parts:
        torch.mm(a[rows * parts :], b, out=result[rows * parts :])
    torch.bmm(
        a.as_strided((parts, rows, k), (a.stride(0), parts * a.stride(0), 1)),
        b.as_strided((parts, k, width), (shift * b.stride(1), 1, b.stride(1))),
        out=result.as_strided((parts, rows, width), (n + shift, parts * n, 1)),
    )
    return result


def _is_linear(node: Node) -> bool:
    """Whether it is `x @ weight.t() + bias`, with or without the bias."""
    *biases, a, b = map(traced, node.args)
    return (
        not node.kwargs
        and strides_of(a)[1] == strides_of(b)[0] == 1
        and all(shape_of(bias) == shape_of(b)[1:] for bias in biases)
    )


def _find_amounts(a: torch.Tensor, b: torch.Tensor) -> tuple[int, int, int]:
    """What to add to m, k and n. Only an extent that runs along memory matters."""
    if (
        a.device.type not in _DEVICE_TYPES
        or a.dtype not in HALVES
        or not is_static(shape_of(a) + shape_of(b))
    ):
        return 0, 0, 0
    (m, k), (_, n) = shape_of(a), shape_of(b)
    elements = m * k + k * n + m * n
    if 2 * m * k * n < max(_MIN_FLOPS, _MIN_FLOPS_PER_ELEMENT * elements):
        return 0, 0, 0
    a_by_rows, b_by_rows = (strides_of(x)[1] == 1 for x in (a, b))
    return (
        0 if a_by_rows else -m % _ALIGNMENT,
        -k % _ALIGNMENT if a_by_rows or not b_by_rows else 0,
        -n % _ALIGNMENT,
    )


class _Padder:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._call = functools.partial(call, graph)
        # A gradient is an operand of two matmuls, once transposed.
        self._padded: dict[tuple[Node, int, int], Node] = {}

    def _pad(self, x: Node, rows: int, columns: int) -> Node:
        if not rows and not columns:
            return x
        if x.target is aten.t.default:
            return self._call(aten.t.default, self._pad(x.args[0], columns, rows))
        if (x, rows, columns) not in self._padded:
            amounts = [0, columns, 0, rows][: 2 * traced(x).dim()]
            padded = self._call(aten.constant_pad_nd.default, x, amounts)
            self._padded[x, rows, columns] = padded
        return self._padded[x, rows, columns]

    def multiply_in_parts(self, node: Node) -> Node:
        """A bias becomes one more column of the weight, which meets a one."""
        *biases, a, b = node.args
        for bias in biases:
            column = self._call(aten.unsqueeze.default, bias, 1)
            parts = [
                self._call(aten.t.default, b),
                self._pad(column, 0, _ALIGNMENT - 1),
            ]
            b = self._call(aten.t.default, self._call(aten.cat.default, parts, 1))
            a = self._call(aten.constant_pad_nd.default, a, [0, _ALIGNMENT], 1)
        result = self._graph.call_function(matmul_in_parts, (a, b))
        result.meta["val"] = traced(node)
        return result

    def multiply(self, node: Node, m: int, k: int, n: int) -> Node:
        *biases, a, b = node.args
        operands = []
        for bias in biases:
            rows, columns = (1, 1, *shape_of(traced(bias)))[-2:]
            operands.append(self._pad(bias, m * (rows > 1), n * (columns > 1)))
        operands += [self._pad(a, m, k), self._pad(b, k, n)]
        result = self._call(node.target, *operands, **node.kwargs)
        for axis, size in enumerate(shape_of(traced(node))):
            result = self._call(aten.slice.Tensor, result, axis, 0, size)
        if n:
            layout = torch.contiguous_format
            result = self._call(aten.clone.default, result, memory_format=layout)
        return result
