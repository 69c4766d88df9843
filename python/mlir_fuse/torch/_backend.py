"""The back end: from Dynamo's graph, through AOTAutograd, to a callable."""

import contextlib
import dataclasses
import functools
import sys
import time
from collections.abc import Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch import config
from torch._functorch.aot_autograd import SerializableAOTDispatchCompiler
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import GraphModule

from mlir_fuse.torch._attention import expand_attention
from mlir_fuse.torch._caching import CompiledGraph, can_cache, key_tag
from mlir_fuse.torch._channels_last import arrange_convolutions
from mlir_fuse.torch._compile import Compilation, Options
from mlir_fuse.torch._convolutions import choose_convolutions
from mlir_fuse.torch._decompositions import decompositions
from mlir_fuse.torch._driver import bind_symbols
from mlir_fuse.torch._explanation import record
from mlir_fuse.torch._masks import make_masks_contiguous, simplify_masks
from mlir_fuse.torch._one_hot import check_classes
from mlir_fuse.torch._random import make_random_ops_pure
from mlir_fuse.torch._recompute import recompute_scores
from mlir_fuse.torch._simplify import merge_duplicates

_MODES = {
    "default": {},
    "reduce-overhead": {"replay": True},
    "max-autotune": {"autotune": True, "replay": True},
    "max-autotune-no-cudagraphs": {"autotune": True},
}


def _split_backward(
    options: Options, joint: GraphModule, *args: Any, **kwargs: Any
) -> Any:
    # The partitioner's own merging imports all of Inductor, which takes seconds.
    merge_duplicates(joint.graph)
    example, may_draw = bind_symbols(joint)[0], not options.fallback_random
    choose_convolutions(joint.graph, example, takes_all=options.strict)
    arrange_convolutions(joint.graph, example)
    simplify_masks(joint)
    expand_attention(joint, example, takes_all=options.strict, may_draw=may_draw)
    if may_draw:
        make_random_ops_pure(joint, is_joint=True)
    recompute_scores(joint.graph, example, takes_all=options.strict)
    with config.patch(cse=False):
        return min_cut_rematerialization_partition(joint, *args, **kwargs)


def _backward_autocast(module: GraphModule) -> Any:
    """By default PyTorch would trace a float32 block's gradient in half precision.

    A gradient that the user wrote may count on that, and the user may have chosen.
    """
    has_own_gradient = any(
        node.target is torch.ops.higher_order.autograd_function_apply
        for part in module.modules()
        if isinstance(part, GraphModule)
        for node in part.graph.nodes
    )
    chosen = config.backward_pass_autocast
    return "off" if chosen == "same_as_forward" and not has_own_gradient else chosen


class _Frame:
    """Compiles the one or two ATen graphs that a graph of Dynamo's becomes."""

    def __init__(self, options: Options) -> None:
        self._options, self._replays = options, None
        if options.replay:
            # It imports all of Inductor, which takes seconds.
            from mlir_fuse.torch._replay import Replays

            self._replays = Replays()
        self._is_tracing = False

    def trace(self, module: GraphModule, inputs: Sequence[Any]) -> Any:
        check_classes(module)
        # Another kernel of PyTorch's would draw other numbers for its dropout.
        if not self._options.fallback_random:
            make_masks_contiguous(module)
        forward = functools.partial(self._compile, "forward")
        if can_cache(module, inputs):
            forward = SerializableAOTDispatchCompiler(CompiledGraph, forward)
        compiler = aot_autograd(
            fw_compiler=forward,
            bw_compiler=functools.partial(self._compile, "backward"),
            inference_compiler=functools.partial(self._compile, "inference"),
            decompositions=decompositions(),
            partition_fn=functools.partial(_split_backward, self._options),
            keep_inference_input_mutations=True,
        )
        with (
            config.patch(
                backward_pass_autocast=_backward_autocast(module),
                bundled_autograd_cache=True,
            ),
            torch.compiler.config.patch(cache_key_tag=key_tag(self._options)),
        ):
            self._is_tracing = True
            try:
                return compiler(module, inputs)
            finally:
                self._is_tracing = False

    def _compile(self, phase: str, module: GraphModule, _: object) -> CompiledGraph:
        start, compilation = time.perf_counter(), Compilation(self._options)
        replay = self._replays.plan(module, phase) if self._replays else None
        build = (
            compilation.compile_alone if phase == "inference" else compilation.compile
        )
        with torch._C._DisableAutocast():
            script = build(module)
        compilation.explanation.graphs = 1
        compilation.explanation.seconds = time.perf_counter() - start
        record(compilation.explanation)
        graph = CompiledGraph(script, compilation, replay, phase == "backward")
        if not self._is_tracing:
            # The first `backward` compiles its graph, caches it and then calls it.
            graph.pending = contextlib.ExitStack()
            graph.pending.enter_context(config.patch(bundled_autograd_cache=True))
        return graph


def backend(
    module: GraphModule,
    inputs: Sequence[Any],
    *,
    options: dict[str, Any] | None = None,
    mode: str | None = None,
) -> Any:
    """What `torch.compile(backend="fuse")` calls."""
    known = [option.name for option in dataclasses.fields(Options)]
    if (mode := mode or "default") not in _MODES:
        raise ValueError(f"unknown mode {mode!r}; the fuse back end has {[*_MODES]}")
    if unknown := sorted((options or {}).keys() - known):
        raise ValueError(f"unknown options {unknown}; the fuse back end has {known}")
    return _Frame(Options(**_MODES[mode] | (options or {}))).trace(module, inputs)


def _reset() -> None:
    """`torch.compiler.reset` frees the captured graphs through this."""
    if trees := sys.modules.get("torch._inductor.cudagraph_trees"):
        trees.reset_cudagraph_trees()


vars(backend)["reset"] = _reset
