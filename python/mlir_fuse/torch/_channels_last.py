"""Gives ATen's convolutions the layout that tensor cores want, and frees their biases.

The vendors' libraries would else transpose to channels-last and back around each
call. Regions read and write any layout, so a tensor that only they and
convolutions see can stay channels-last. All others see the traced strides.
"""

import os
from typing import Any

import torch
from torch.fx import Graph, Node

from mlir_fuse.torch._builder import UnsupportedError
from mlir_fuse.torch._convolutions import FORWARD, is_left
from mlir_fuse.torch._lowering import LOWERINGS
from mlir_fuse.torch._nodes import aten, call, is_item, mutates, traced
from mlir_fuse.torch._sizes import Examples, is_row_major, shape_of, strides_of
from mlir_fuse.torch._translate import try_node

_DEVICE_TYPES = ("cuda",)


def arrange_convolutions(graph: Graph, example: Examples) -> None:
    """In training it takes the joint graph, so that saved tensors are moved too."""
    convolutions = [
        node
        for node in graph.nodes
        if is_left(node)
        and traced(node.args[0]).device.type in _DEVICE_TYPES
        and traced(node.args[0]).dtype.is_floating_point
    ]
    for node in convolutions:
        (_free_bias if node.target is FORWARD else _free_bias_gradient)(node)
    if chosen := set(filter(_gains_from_channels_last, convolutions)):
        mover = _Mover(chosen, example)
        for node in list(graph.nodes):
            mover.visit(node)


def _call_for(origin: Node, op: Any, *args: Any, **kwargs: Any) -> Node:
    """The new node is on the same side of the joint graph, and of a checkpoint."""
    node = call(origin.graph, op, *args, **kwargs)
    node.meta = origin.meta | node.meta
    return node


def _free_bias(node: Node) -> None:
    """ATen would add it in a kernel of its own."""
    if (bias := node.args[2]) is None:
        return
    node.update_arg(2, None)
    users = list(node.users)
    with node.graph.inserting_before(node.next):
        shape = [-1, *[1] * (traced(node).dim() - 2)]
        column = _call_for(node, aten.view.default, bias, shape)
        total = _call_for(node, aten.add.Tensor, node, column)
    total.meta["val"] = _laid_out(traced(node), traced(node).stride())
    for user in users:
        user.replace_input_with(node, total)


def _free_bias_gradient(node: Node) -> None:
    grad, *_, wanted = node.args
    node.update_arg(len(node.args) - 1, [*wanted[:2], False])
    for item in [item for item in node.users if item.args[1] == 2 and wanted[2]]:
        with node.graph.inserting_before(node):
            axes = [0, *range(2, traced(grad).dim())]
            item.replace_all_uses_with(
                _call_for(node, aten.sum.dim_IntList, grad, axes)
            )
        node.graph.erase_node(item)


def _gains_from_channels_last(node: Node) -> bool:
    x = traced(node.args[0 if node.target is FORWARD else 1])
    # Unless it is asked for this, PyTorch on ROCm copies back to row-major.
    is_kept = (
        not torch.version.hip or os.environ.get("PYTORCH_MIOPEN_SUGGEST_NHWC") == "1"
    )
    return is_kept and _has_two_layouts(x) and x.dtype != torch.float64


def _is_image(x: Any) -> bool:
    return isinstance(x, torch.Tensor) and x.layout == torch.strided and x.dim() == 4


def _has_two_layouts(x: Any) -> bool:
    if not _is_image(x) or 0 in shape_of(x):
        return False
    _, channels, height, width = shape_of(x)
    return bool(channels != 1 and (height, width) != (1, 1))


def _laid_out(x: torch.Tensor, strides: tuple[int, ...]) -> torch.Tensor:
    with x.fake_mode:
        return x.new_empty_strided(x.shape, strides)


def _as_channels_last(x: torch.Tensor) -> torch.Tensor:
    _, channels, height, width = x.shape
    return _laid_out(x, (height * width * channels, 1, width * channels, channels))


def _copy(origin: Node, x: Node, layout: Any, like: torch.Tensor) -> Node:
    if _has_two_layouts(like):
        copy = _call_for(origin, aten.clone.default, x, memory_format=layout)
    else:
        copy = _call_for(origin, aten.alias.default, x)
    copy.meta["val"] = like
    return copy


def _takes_any_layout(node: Node, example: Examples) -> bool:
    lowering = LOWERINGS.get(node.target)
    if lowering is None or lowering.is_view or mutates(node) or is_left(node):
        return False
    try:
        # PyTorch 2.11's CUDA kernel for this is wrong with padding in channels-last.
        if node.target is aten.avg_pool2d_backward.default:
            try_node(node, example)
    except UnsupportedError:
        return False
    return True


class _Mover:
    """Visits the nodes in order, and changes the strides that they are to have."""

    def __init__(self, convolutions: set[Node], example: Examples) -> None:
        self._example = example
        # The ATen nodes that work on channels-last tensors.
        self._calls = convolutions
        # What tracing found for each node that has been moved.
        self._originals: dict[Node, torch.Tensor] = {}
        self._copies: dict[Node, Node] = {}

    def visit(self, node: Node) -> None:
        maker = node.args[0] if is_item(node) else node
        moved = [x for x in maker.all_input_nodes if x in self._originals]
        if node in self._calls:
            for x in node.all_input_nodes:
                node.replace_input_with(x, self._channels_last(x, node))
            self._move(node)
        elif maker in self._calls:
            self._move(node)
        elif not _takes_any_layout(maker, self._example):
            for x in moved:
                node.replace_input_with(x, self._restored(x))
        elif (
            (moved or not self._calls.isdisjoint(node.users))
            and _has_two_layouts(traced(node))
            and is_row_major(traced(node))
        ):
            self._move(node)

    def _move(self, node: Node) -> None:
        if _is_image(x := traced(node)):
            wanted = _as_channels_last(x)
            if strides_of(wanted) != strides_of(x):
                self._originals[node], node.meta["val"] = x, wanted

    def _channels_last(self, x: Node, user: Node) -> Node:
        if not _has_two_layouts(traced(x)):
            return x
        wanted = _as_channels_last(traced(x))
        if strides_of(wanted) == strides_of(traced(x)):
            return x
        if x not in self._copies:
            with x.graph.inserting_before(user):
                self._copies[x] = _copy(user, x, torch.channels_last, wanted)
        return self._copies[x]

    def _restored(self, x: Node) -> Node:
        if x not in self._copies:
            with x.graph.inserting_after(x):
                layout = torch.contiguous_format
                self._copies[x] = _copy(x, x, layout, self._originals[x])
        return self._copies[x]
