"""Gives attention its mask in the cheapest form.

A model that is being traced cannot look at its mask to see that it is causal, or hides
nothing, so it passes a tensor where eager mode passes a flag. If no argument has a
part in that tensor, it is computed here, once, and looked at.
"""

import math
import operator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule, Node
from torch.utils._python_dispatch import _disable_current_modes

from mlir_fuse.torch._attention import KERNELS, find_gradients
from mlir_fuse.torch._inline import inline
from mlir_fuse.torch._nodes import (
    arguments_of,
    aten,
    escaping,
    is_alias,
    layout,
    name_of,
    rewrite_calls,
    traced,
    written_in,
)
from mlir_fuse.torch._sizes import is_static, is_strided, shape_of

# No larger tensor is computed while compiling.
_MAX_BYTES = 2**29
# What PyTorch adds to a score that a mask hides, if the kernel is cuDNN's.
_HIDDEN = torch.finfo(torch.float16).min
_LOOKUPS = aten.index.Tensor, aten.gather.default


def make_masks_contiguous(module: GraphModule) -> None:
    """In Dynamo's graph. With any other mask a GPU stores all scores, in float32."""
    attention = torch._C._nn.scaled_dot_product_attention
    rewrite_calls(module, attention, _make_mask_contiguous)


def _make_mask_contiguous(node: Node) -> None:
    mask = node.args[3] if len(node.args) > 3 else node.kwargs.get("attn_mask")
    example: Any = mask.meta.get("example_value") if mask else None
    if is_strided(example) and example.is_cuda and example.dim():
        step = example.stride(-1)
        if not isinstance(step, int) or step != 1:
            with node.graph.inserting_before(node):
                copy = node.graph.call_method("contiguous", (mask,))
            node.replace_input_with(mask, copy)


class _Constants:
    """The tensors of an ATen graph that follow from its sizes alone."""

    def __init__(self, module: GraphModule) -> None:
        self._module, self._values = module, dict[Node, Tensor]()
        self._written = written_in(module.graph)
        # For each, whether an indexed load has a part in it.
        self.looks_up: dict[Node, bool] = {}
        for node in module.graph.nodes:
            if self._is_constant(node):
                self.looks_up[node] = node.target in _LOOKUPS or any(
                    self.looks_up.get(x) for x in node.all_input_nodes
                )

    def _is_constant(self, node: Node) -> bool:
        x, name = traced(node), name_of(node)
        if not (
            name.startswith("aten.")
            and "empty" not in name
            and torch.Tag.nondeterministic_seeded not in node.target.tags
            and node not in self._written
            and is_strided(x)
            and is_static(shape_of(x))
            and (is_alias(node) or math.prod(shape_of(x)) * x.itemsize <= _MAX_BYTES)
        ):
            return False
        if node.target is aten.lift_fresh_copy.default:
            return bool(node.args[0].op == "get_attr")
        return all(x in self.looks_up for x in node.all_input_nodes)

    def compute(self, node: Node) -> Tensor:
        if node.op == "get_attr":
            return operator.attrgetter(node.target)(self._module).cpu()
        if node not in self._values:
            args, kwargs = torch.fx.map_arg((node.args, node.kwargs), self.compute)
            if "device" in kwargs:
                kwargs = {**kwargs, "device": torch.device("cpu")}
            self._values[node] = node.target(*args, **kwargs)
        return self._values[node]


@dataclass(frozen=True)
class _Band:
    """Row `i` sees column `j` if `first <= i - j <= last`. None is no limit."""

    first: int | None
    last: int | None

    def draw(self, shape: list[int], device: torch.device) -> Tensor:
        rows, columns = (torch.arange(size, device=device) for size in shape[-2:])
        gaps = rows[:, None] - columns
        seen = gaps >= (-shape[-1] if self.first is None else self.first)
        if self.last is not None:
            seen = seen & (gaps <= self.last)
        return seen.expand(shape).contiguous()

    def hide(self, scores: Tensor) -> Tensor:
        seen = self.draw([*scores.shape[-2:]], scores.device)
        return torch.where(seen, scores, -math.inf)

    def shows_every_row(self, rows: int, columns: int) -> bool:
        shows_last = self.last is None or self.last >= rows - columns
        return shows_last and (self.first is None or self.first <= 0)


def _find_band(constants: _Constants, node: Node) -> _Band | None:
    """Of a mask, or of a bias that is 0 where it does not hide."""
    with _disable_current_modes():
        try:
            x = constants.compute(node)
        except (IndexError, RuntimeError):
            # The call will raise that.
            return None
        if x.dim() < 2 or not x.numel():
            return None
        x = x[tuple(slice(None) if step else 0 for step in x.stride()[:-2])]
        seen = x
        if x.is_floating_point():
            seen = x == 0
            if not (seen | (x <= _HIDDEN)).all():
                return None
        matrix = seen[(0,) * (seen.dim() - 2)]
        # A band meets the first column or the first row with each of its diagonals.
        gaps = torch.cat([matrix[:, 0].nonzero(), -matrix[0].nonzero()]).flatten()
        if not len(gaps):
            return None
        first, last = int(gaps.min()), int(gaps.max())
        rows, columns = matrix.shape
        band = _Band(
            first if first > 1 - columns else None, last if last < rows - 1 else None
        )
        return band if (seen == band.draw([rows, columns], x.device)).all() else None


def _set_argument(node: Node, name: str, value: Any) -> None:
    position = [x.name for x in node.target._schema.arguments].index(name)
    if position < len(node.args):
        node.update_arg(position, value)
    else:
        node.update_kwarg(name, value)


def _drop_bias(node: Node, constants: _Constants) -> None:
    given = arguments_of(node)
    name = "attn_bias" if "attn_bias" in given else "attn_mask"
    if given.get(name) not in constants.looks_up:
        return
    band, calls = _find_band(constants, given[name]), [node, *find_gradients(node)]
    queries, keys = (shape_of(traced(x))[-2] for x in node.args[:2])
    is_square = shape_of(traced(given[name]))[-2:] == (queries, keys) == (keys, queries)
    is_causal = is_square and band == _Band(0, None)
    if is_causal or band == _Band(None, None):
        for call in calls:
            _set_argument(call, name, None)
            if is_causal:
                _set_argument(call, "is_causal", True)


def _select_scores(softmax: Node, constants: _Constants) -> None:
    """A sum needs every score, while a select lets the compiler skip tiles.

    softmax(scores + bias)  =>  softmax(where(band, scores, -inf))
    """
    node, axis = softmax.args[:2]
    while node.target is aten._to_copy.default and len(node.users) == 1:
        node = node.args[0]
    if (
        node.target is not aten.add.Tensor
        or node.kwargs
        or len(node.users) > 1
        or node.args[1] not in constants.looks_up
        or not traced(node.args[1]).is_floating_point()
        or axis not in (-1, traced(node).dim() - 1)
    ):
        return
    scores, bias = node.args
    shape = shape_of(traced(bias))[-2:]
    if layout(scores) != layout(node) or shape != shape_of(traced(node))[-2:]:
        return
    band = _find_band(constants, bias)
    # In a row that it hides whole, a finite bias leaves equal weights.
    if band and band.shows_every_row(*shape):
        selected = inline(node, band.hide, scores)
        if layout(selected) == layout(node):
            node.replace_all_uses_with(selected)


def _redraw(mask: Node, constants: _Constants) -> None:
    """As arithmetic on positions, which needs no loads and may skip tiles."""
    if band := _find_band(constants, mask):
        drawn = inline(mask, lambda x: band.draw([*x.shape], x.device), mask)
        if layout(drawn) == layout(mask):
            mask.replace_all_uses_with(drawn)


def simplify_masks(module: GraphModule) -> None:
    """A graph that has a gradient must be joint, so that both halves agree."""
    graph, constants = module.graph, _Constants(module)
    if not constants.looks_up:
        return
    for node in list(graph.nodes):
        if node.target in KERNELS:
            _drop_bias(node, constants)
        elif node.target is aten._softmax.default:
            _select_scores(node, constants)
    graph.eliminate_dead_code()
    returned = escaping(graph)
    for node in reversed([x for x in graph.nodes if constants.looks_up.get(x)]):
        if not node.users:
            graph.erase_node(node)
        elif traced(node).dtype == torch.bool and not (
            is_alias(node) or node in returned
        ):
            _redraw(node, constants)
            if not node.users:
                graph.erase_node(node)
    graph.eliminate_dead_code()
