"""Makes random ops pure functions of one seed, which a graph draws at each call.

    mask = bernoulli(x, p)      =>    seed = randint(...)
    noise = randn_like(y)             mask = random(seed, 0, "bernoulli", ...)
                                      noise = random(seed, 1, "normal", ...)

The seed is a tensor from PyTorch's generator, so it follows `manual_seed`, a
checkpoint's saved state and the replays of a CUDA graph as any random op does.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import sympy
import torch
from torch.fx import Graph, GraphModule, Node
from torch.utils.checkpoint import CheckpointPolicy

from mlir_fuse.torch._builder import Builder, UnsupportedError
from mlir_fuse.torch._driver import bind_symbols
from mlir_fuse.torch._lowering.random import LIBRARY, RANDOM, draw
from mlir_fuse.torch._nodes import arguments_of, aten, call, is_seed, traced
from mlir_fuse.torch._programs import compile_source
from mlir_fuse.torch._sizes import Examples, is_strided
from mlir_fuse.torch._translate import tensors_of, try_node

_DISTRIBUTIONS = {
    aten.rand: "uniform",
    aten.rand_like: "uniform",
    aten.uniform: "uniform",
    aten.randn: "normal",
    aten.randn_like: "normal",
    aten.normal: "normal",
    aten.normal_functional: "normal",
    aten.bernoulli: "bernoulli",
    aten.native_dropout: "bernoulli",
    aten.randint: "integers",
    aten.randint_like: "integers",
}
# An op stays as it is if one of these arguments has another value.
_PLAIN_ARGUMENTS: dict[str, list[Any]] = {
    "generator": [None],
    "pin_memory": [None, False],
    "train": [None, True],
}
# The two parameters of a distribution of floats. Their defaults are 0 and 1.
_PARAMETERS = {"uniform": ["from", "to"], "normal": ["mean", "std"]}


def _is_tensor(x: Any) -> bool:
    return isinstance(x, Node) and isinstance(traced(x), torch.Tensor)


def _find_parameters(node: Node, distribution: str) -> list[Any] | None:
    """None if it asks for more than the distribution has."""
    given = arguments_of(node)
    if any(x not in _PLAIN_ARGUMENTS.get(name, [x]) for name, x in given.items()):
        return None
    if node.target is aten.native_dropout.default:
        is_float = traced(given["input"]).is_floating_point()
        return [1 - given["p"]] if is_float else None
    if distribution == "bernoulli":
        is_own = node.target is aten.bernoulli.default
        return [given["self"] if is_own else given.get("p", 0.5)]
    if distribution == "integers":
        bounds = [given.get("low", 0), given["high"]]
        return None if any(map(_is_tensor, bounds)) else bounds
    pairs = zip(_PARAMETERS[distribution], [0, 1], strict=True)
    parameters = [given.get(name, default) for name, default in pairs]
    if any(map(_is_tensor, parameters)):
        return None
    return [] if parameters == [0, 1] else parameters


def _sizes_of(node: Node) -> list[Any]:
    """Numbers and nodes for the extents of a random op's result."""
    like = node.args[0]
    if not _is_tensor(like):
        return list(arguments_of(node)["size"])
    return [
        n if isinstance(n, int) else call(node.graph, aten.sym_size.int, like, axis)
        for axis, n in enumerate(traced(like).shape)
    ]


@dataclass
class _Rewriter:
    graph: Graph
    example: Examples
    seeds: dict[torch.device, Node] = field(default_factory=dict)
    draws: int = 0

    def _seed_for(self, x: torch.Tensor) -> Node:
        """It comes first, so that no region has to wait for it."""
        if x.device not in self.seeds:
            limits = torch.iinfo(torch.int64)
            args: tuple[Any, ...] = limits.min, limits.max, []
            options = {"device": x.device}
            first = next(node for node in self.graph.nodes if node.op != "placeholder")
            with self.graph.inserting_before(first):
                seed = self.graph.call_function(aten.randint.low, args, options)
            with x.fake_mode:
                value = torch.empty([], dtype=torch.int64, **options)
            seed.meta.update(
                val=value, is_seed=True, recompute=CheckpointPolicy.MUST_SAVE
            )
            self.seeds[x.device] = seed
        return self.seeds[x.device]

    def _add_draw(self, node: Node, distribution: str) -> Node | None:
        """What gives the last result of `node`, if there is a translation."""
        x, parameters = tensors_of(node)[-1], _find_parameters(node, distribution)
        if parameters is None or not is_strided(x) or not self.example.cover(x):
            return None
        probabilities = parameters.pop() if any(map(_is_tensor, parameters)) else None
        layout = _sizes_of(node), self.example.order_of(x), x.dtype
        args = self._seed_for(x), self.draws, distribution, *layout, parameters
        drawn = self.graph.call_function(RANDOM, (*args, probabilities))
        drawn.meta = node.meta | {"val": x}
        try:
            try_node(drawn, self.example)
        except UnsupportedError:
            self.graph.erase_node(drawn)
            return None
        self.draws += 1
        # The backward graph draws it again, unless that would take saving a tensor.
        if not probabilities:
            drawn.meta.setdefault("recompute", CheckpointPolicy.PREFER_RECOMPUTE)
        return drawn

    def _apply_mask(self, dropout: Node, mask: Node) -> None:
        x, p = dropout.args[:2]
        kept = call(self.graph, aten.mul.Tensor, x, mask)
        scaled = call(self.graph, aten.mul.Tensor, kept, 1 / (1 - p) if p < 1 else 0.0)
        for product in (kept, scaled):
            product.meta = dropout.meta | product.meta
        for item in list(dropout.users):
            item.replace_all_uses_with([scaled, mask][item.args[1]])
            self.graph.erase_node(item)

    def rewrite(self, node: Node, distribution: str) -> None:
        with self.graph.inserting_before(node):
            if not (drawn := self._add_draw(node, distribution)):
                return
            if node.target is aten.native_dropout.default:
                self._apply_mask(node, drawn)
        node.replace_all_uses_with(drawn)
        self.graph.erase_node(node)


def make_random_ops_pure(module: GraphModule, *, is_joint: bool = False) -> None:
    """In a joint graph only those of the forward half: the other has its own seed."""
    found = [
        (node, _DISTRIBUTIONS[node.target.overloadpacket])
        for node in module.graph.nodes
        if getattr(node.target, "overloadpacket", None) in _DISTRIBUTIONS
        and not is_seed(node)
        and not (is_joint and "backward" in node.meta.get("partitioner_tag", ""))
    ]
    if not found:
        return
    rewriter = _Rewriter(module.graph, bind_symbols(module)[0])
    for node, distribution in found:
        rewriter.rewrite(node, distribution)
    for seed in rewriter.seeds.values():
        if not seed.users:
            module.graph.erase_node(seed)


@functools.lru_cache(maxsize=256)
def _compile_draw(
    device: torch.device,
    distribution: str,
    dtype: torch.dtype,
    parameters: tuple[Any, ...],
    probability_type: torch.dtype | None,
) -> Callable[..., list[Any]]:
    """It takes the seed, any probabilities in a row, the offset and the count."""
    builder = Builder(Examples())
    offset, count = sympy.symbols("offset count", integer=True)
    seed, ranks = builder.tensor((), torch.int64), [0, 0, 0]
    if probability_type:
        parameters = (builder.tensor((count,), probability_type),)
        ranks.insert(1, 1)
    try:
        values = draw(seed, offset, distribution, (count,), dtype, parameters)
    except UnsupportedError as error:
        raise RuntimeError(str(error)) from None
    return compile_source(device, builder.finish([(values, "")]), ranks, [dtype])


def _draw_alone(
    seed: torch.Tensor,
    offset: int,
    distribution: str,
    size: Sequence[int],
    order: Sequence[int],
    dtype: torch.dtype,
    parameters: Sequence[Any],
    probabilities: torch.Tensor | None,
) -> torch.Tensor:
    """For a call that runs in ATen. Its other half may be fused, and must agree."""
    tensors, probability_type = [seed], None
    if probabilities is not None:
        tensors.append(probabilities.expand(size).permute(order).flatten())
        probability_type = probabilities.dtype
    function = _compile_draw(
        seed.device, distribution, dtype, tuple(parameters), probability_type
    )
    result = torch.empty_permuted(size, order, dtype=dtype, device=seed.device)
    [values] = function(*tensors, offset, result.numel())
    result.permute(order).view(-1).copy_(values)
    return result


LIBRARY.impl(RANDOM, _draw_alone, "CompositeExplicitAutograd")
