"""The back end: from Dynamo's graph, through AOTAutograd, to a callable."""

import copy
import dataclasses
import functools
import operator
import time
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import GraphModule, Node

from mlir_fuse.torch._convolutions import arrange_convolutions
from mlir_fuse.torch._decompositions import decompositions
from mlir_fuse.torch._donate import offer_memory
from mlir_fuse.torch._driver import Driver, bind_symbols
from mlir_fuse.torch._nodes import is_alias, is_item, name_of
from mlir_fuse.torch._pad_matmuls import pad_matmuls
from mlir_fuse.torch._partition import Partition
from mlir_fuse.torch._pools import expand_pools
from mlir_fuse.torch._programs import Program, compile_regions
from mlir_fuse.torch._residuals import carry_low_bits
from mlir_fuse.torch._simplify import merge_duplicates, simplify
from mlir_fuse.torch._sizes import Examples, shape_of
from mlir_fuse.torch._translate import Function, Region, is_number, tensors_of


class FallbackError(RuntimeError):
    """In strict mode, an op would run in ATen."""


class CompileWarning(RuntimeWarning):
    """The compiler refused a region, which runs in ATen instead."""


@dataclass(frozen=True)
class _Options:
    strict: bool = False
    fast_math: bool = False
    fusion: bool = True


@dataclass
class Explanation:
    """What became of the ops of the graphs compiled so far. Views are left out."""

    graphs: int = 0
    # Spent after tracing: translating, compiling and reading the cache.
    seconds: float = 0.0
    fused: Counter[str] = field(default_factory=Counter)
    # By the op, and the reason that it runs in ATen.
    fallbacks: Counter[tuple[str, str]] = field(default_factory=Counter)
    # Launches, by their kernel's schedule.
    kernels: Counter[str] = field(default_factory=Counter)

    def __str__(self) -> str:
        lines = [
            f"graphs: {self.graphs}, fused ops: {self.fused.total()}, "
            f"launches: {self.kernels.total()}, ops in ATen: {self.fallbacks.total()}"
        ]
        for (op, reason), count in self.fallbacks.most_common():
            lines.append(f"{count:6} {op}: {reason}")
        return "\n".join(lines)


_explanation = Explanation()


def explain(*, reset: bool = False) -> Explanation:
    """What was fused and what runs in ATen, since the start or the last reset."""
    global _explanation
    result = copy.deepcopy(_explanation)
    if reset:
        _explanation = Explanation()
    return result


def _computes(node: Node) -> bool:
    """Whether it touches elements, and does not only describe or reserve them."""
    if is_alias(node) or is_item(node):
        return False
    results = [x for x in tensors_of(node) if isinstance(x, torch.Tensor)]
    if not results:
        return not all(map(is_number, node.all_input_nodes))
    reserves = name_of(node).startswith(("aten.empty", "aten.new_empty"))
    return not reserves and any(x.is_nested or 0 not in shape_of(x) for x in results)


def _partition(
    module: GraphModule, example: Examples, options: _Options
) -> tuple[Partition, dict[Region, tuple[Function, Program]]]:
    refused: dict[Node, str] = {}
    settings = {"fast_math": options.fast_math, "fusion": options.fusion}
    while True:
        partition = Partition(module.graph, example, refused)
        carry_low_bits(partition)
        offer_memory(partition, example)
        regions = partition.regions
        compiled = compile_regions(regions, example, settings)
        programs = {}
        for region, (function, program) in compiled.items():
            if isinstance(program, Program):
                programs[region] = function, program
                continue
            if options.strict:
                raise program
            message = f"mlir_fuse could not compile a region: {program}"
            warnings.warn(message, CompileWarning, stacklevel=1)
            refused |= dict.fromkeys(region.nodes, "the compiler refused it")
        if len(programs) == len(regions):
            return partition, programs


def _compile_graph(
    module: GraphModule, _: Sequence[Any], *, options: _Options
) -> Callable[[list[Any]], Any]:
    start = time.perf_counter()
    for node in module.graph.find_nodes(op="get_attr", sort=False):
        node.meta.setdefault("val", operator.attrgetter(node.target)(module))
    example, prologue = bind_symbols(module)
    simplify(module.graph, example)
    expand_pools(module.graph)
    pad_matmuls(module.graph)
    partition, programs = _partition(module, example, options)
    fallbacks = [
        (name_of(n), why) for n, why in partition.reasons.items() if _computes(n)
    ]
    if options.strict and fallbacks:
        listed = "; ".join(f"{op} ({why})" for op, why in dict.fromkeys(fallbacks))
        raise FallbackError(f"these ops would run in ATen: {listed}")
    run = Driver(module, partition).build(prologue, programs, len(fallbacks))

    fused = {node for region in programs for node in region.nodes if _computes(node)}
    _explanation.graphs += 1
    _explanation.fused.update(name_of(node) for node in fused)
    _explanation.fallbacks.update(fallbacks)
    for _function, program in programs.values():
        _explanation.kernels.update(program.kernels)
    _explanation.seconds += time.perf_counter() - start
    return run


def _compile_inference(
    module: GraphModule, inputs: Sequence[Any], *, options: _Options
) -> Callable[[list[Any]], Any]:
    arrange_convolutions(module.graph)
    return _compile_graph(module, inputs, options=options)


def _split_backward(joint: GraphModule, *args: Any, **kwargs: Any) -> Any:
    # The partitioner's own merging imports all of Inductor, which takes seconds.
    merge_duplicates(joint.graph)
    arrange_convolutions(joint.graph)
    with torch._functorch.config.patch(cse=False):
        return min_cut_rematerialization_partition(joint, *args, **kwargs)


def backend(
    module: GraphModule,
    inputs: Sequence[Any],
    *,
    options: dict[str, Any] | None = None,
    mode: str | None = None,
) -> Any:
    """What `torch.compile(backend="fuse")` calls."""
    known = [option.name for option in dataclasses.fields(_Options)]
    if mode is not None:
        raise ValueError(f"the fuse back end has no modes, got {mode!r}")
    if unknown := sorted((options or {}).keys() - known):
        raise ValueError(f"unknown options {unknown}; the fuse back end has {known}")
    chosen = _Options(**options or {})
    return aot_autograd(
        fw_compiler=functools.partial(_compile_graph, options=chosen),
        inference_compiler=functools.partial(_compile_inference, options=chosen),
        decompositions=decompositions(),
        partition_fn=_split_backward,
        keep_inference_input_mutations=True,
    )(module, inputs)
