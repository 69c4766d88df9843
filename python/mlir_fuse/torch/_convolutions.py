"""Chooses the convolutions that leave the vendor's library.

One with few channels in a group, such as a depthwise one, is a *stencil*. Matrix
units are of no use to it, so it is taken if our arithmetic hides behind the memory
traffic that the vendor's kernel would cause. No other is known to be faster here.
"""

import math

from torch.fx import Graph, Node

from mlir_fuse.torch import _machines
from mlir_fuse.torch._nodes import arguments_of, aten, is_item, traced
from mlir_fuse.torch._products import (
    MIN_TILED_EXTENT,
    MUST_FUSE,
    Product,
    count_of,
    is_neighbour,
    readers_of,
)
from mlir_fuse.torch._sizes import Examples, is_static, is_strided, plain, shape_of

FORWARD, BACKWARD = aten.convolution.default, aten.convolution_backward.default


def choose_convolutions(graph: Graph, example: Examples, *, takes_all: bool) -> None:
    """Marks them, so that the choice lasts when a joint graph is split."""
    for node in graph.nodes:
        if node.target in (FORWARD, BACKWARD) and (takes_all or _gains(node, example)):
            node.meta[MUST_FUSE] = True


def is_left(node: Node) -> bool:
    """Whether it is a convolution, or the gradient of one, that stays in ATen."""
    return node.target in (FORWARD, BACKWARD) and MUST_FUSE not in node.meta


def find_tiled(graph: Graph, example: Examples) -> dict[Node, Product]:
    """The convolutions that are taken, and are no stencils."""
    return {
        node: product
        for node in graph.nodes
        if node.target in (FORWARD, BACKWARD)
        and not is_left(node)
        and (product := _describe(node, example))
        and not product.is_thin
    }


def _describe(node: Node, example: Examples) -> Product | None:
    """All of its groups as one product, from an image to a feature map."""
    given = arguments_of(node)
    values = [traced(x) for x in node.all_input_nodes]
    if not (example.cover(values) and is_strided(traced(given["weight"]))):
        return None
    outputs, inputs, *sizes = map(example, shape_of(traced(given["weight"])))
    features = given["input"] if given["transposed"] else given.get("grad_output", node)
    groups = given["groups"]
    groups = example(plain(traced(groups))) if isinstance(groups, Node) else groups
    if not (count := count_of(features, example)):
        return None
    width = outputs // groups
    return Product(node, count // width, width, inputs * math.prod(sizes))


def _gains(node: Node, example: Examples) -> bool:
    weights = traced(arguments_of(node)["weight"])
    machine, product = _machines.describe(weights.device), _describe(node, example)
    flops = machine.stencil_flops.get(weights.dtype)
    # The compiler writes out a window only if it knows its size.
    if not (flops and product and is_static(shape_of(weights))):
        return False
    if max(product.n, example(shape_of(weights)[1])) >= MIN_TILED_EXTENT:
        return False
    results = [node] if node.target is FORWARD else [*filter(is_item, node.users)]
    results = [x for x in results if is_strided(traced(x)) and traced(x).dim() > 1]

    def size(x: Node) -> int:
        return example.bytes_of(traced(x))

    # Each result is a sum over the two other tensors.
    tensors = [*node.args[:2], node if node.target is FORWARD else node.args[2]]
    moving = len(results) * sum(map(size, tensors)) / machine.bytes_per_second
    computing = len(results) * 2 * product.m * product.n * product.k / flops
    saved = sum(
        machine.launch_seconds + 2 * size(x) / machine.bytes_per_second
        for x in results
        if any(map(is_neighbour, readers_of(x)))
    )
    channels = example(shape_of(traced(node.args[0]))[1])
    waste = -channels % machine.channel_block / channels
    theirs = moving * (1 + waste) + saved
    return bool(theirs - max(moving, computing) >= machine.least_gain_seconds)
