"""Replays a script as a CUDA or HIP graph, through PyTorch's graph trees."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch._inductor import cudagraph_trees, cudagraph_utils
from torch._inductor.utils import count_tangents, get_first_incompatible_cudagraph_node
from torch.fx import GraphModule

from mlir_fuse.torch._nodes import aten, owner
from mlir_fuse.torch._translate import tensors_of

Run = Callable[[list[Any]], Any]
# The host decides what these run from a tensor's value.
_BRANCHES = ("cond", "while_loop", "while_loop_stack_output")


def _find_devices(module: GraphModule) -> set[torch.device]:
    values = (x for node in module.graph.nodes for x in tensors_of(node))
    return {x.device for x in values if isinstance(x, torch.Tensor)}


def find_obstacle(module: GraphModule) -> str | None:
    """Why a graph that uses a GPU cannot be captured."""
    if len(devices := _find_devices(module)) > 1:
        return f"it has tensors on {' and '.join(sorted(map(str, devices)))}"
    for part in module.modules():
        if not isinstance(part, GraphModule):
            continue
        if node := get_first_incompatible_cudagraph_node(part):
            return f"{node.target} cannot be captured"
        for node in part.graph.nodes:
            if getattr(node.target, "__name__", None) in _BRANCHES:
                return f"{node.target} waits for the device"
    return None


@dataclass
class Capture:
    """Graph trees warm up, record once for each size, and share one memory pool."""

    static_inputs: Sequence[int]
    settings: dict[str, Any]

    @staticmethod
    def plan(module: GraphModule, static: Sequence[int], phase: str) -> "Capture":
        """`static` arguments keep their address, so they need no copy at a replay."""
        graph = module.graph
        [device] = _find_devices(module)
        copies = graph.find_nodes(op="call_function", target=aten.copy_.default)
        written = {owner(copy.args[0]) for copy in copies}
        arguments = enumerate(graph.find_nodes(op="placeholder"))
        results = graph.output_node().args[0]
        settings = {
            "device_index": device.index,
            "stack_traces": [getattr(x, "stack_trace", None) for x in results],
            "placeholders": tuple(cudagraph_utils.get_placeholder_info(graph)),
            "mutated_input_idxs": tuple(i for i, x in arguments if x in written),
            "is_backward": phase == "backward",
            "is_inference": phase == "inference",
        }
        return Capture(static, settings)

    def wrap(self, script: Run, args: list[Any]) -> Run:
        run: Run = cudagraph_trees.cudagraphify_impl(
            script, args, self.static_inputs, **self.settings
        )
        return run


@dataclass
class AfterCapture:
    """A backward graph that is not replayed, of a forward graph that is."""

    forward: Capture

    def wrap(self, script: Run, _: list[Any]) -> Run:
        def run(args: list[Any]) -> Any:
            device = self.forward.settings["device_index"]
            # Until then the trees keep the forward's results apart from the next's.
            cudagraph_trees.get_manager(device).set_to_running_backward()
            return script(args)

        return run


class Replays:
    """Decides for a forward graph, and then for its backward graph."""

    def __init__(self) -> None:
        self._forward: Capture | None = None

    def plan(self, module: GraphModule, phase: str) -> Capture | AfterCapture | None:
        is_backward = phase == "backward"
        if all(device.type != "cuda" for device in _find_devices(module)) or (
            is_backward and not self._forward
        ):
            return None
        if obstacle := find_obstacle(module):
            cudagraph_utils.log_cudagraph_skip_and_bump_counter(
                f"mlir_fuse does not replay a graph: {obstacle}"
            )
            return AfterCapture(self._forward) if self._forward else None
        if is_backward:
            # What the forward graph saved comes before the gradients.
            return Capture.plan(module, range(count_tangents(module)), phase)
        static = torch._guards.TracingContext.get().fw_metadata.static_input_indices
        self._forward = Capture.plan(module, static, phase)
        return self._forward
