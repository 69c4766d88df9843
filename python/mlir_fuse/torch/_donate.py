"""Finds the tensors that a region may overwrite with its results."""

from torch.fx import Node

from mlir_fuse.torch._bodies import calls_bodies
from mlir_fuse.torch._nodes import aten, mutates, owner, traced
from mlir_fuse.torch._partition import Partition
from mlir_fuse.torch._programs import has_fixed_layout
from mlir_fuse.torch._sizes import (
    Examples,
    is_row_major,
    plain,
    shape_of,
    strides_of,
)

# Below this, the memory saved is not worth the host's time for one more view.
_MIN_BYTES = 1 << 20
# ATen ops whose result is new memory that nothing else refers to.
_FRESH = (
    aten.mm.default,
    aten.addmm.default,
    aten.bmm.default,
    aten.convolution.default,
)


def _kind(node: Node) -> object:
    """Equal for two tensors only if one can take the other's place."""
    x = traced(node)
    if plain(x.storage_offset()) != 0:
        return node
    if is_row_major(x):
        return x.device, x.dtype, plain(x.numel())
    if has_fixed_layout(x):
        return x.device, x.dtype, shape_of(x), strides_of(x)
    return node


def offer_memory(partition: Partition, example: Examples) -> None:
    """Fills in each region's `donated`. The compiler takes the offer if it is safe."""
    regions = partition.regions
    made = {node for region in regions for node in region.outputs if not mutates(node)}
    # A body may return its argument, under a name that `owner` cannot trace.
    needed_later = {
        owner(x)
        for step in partition.steps
        if isinstance(step, Node) and calls_bodies(step)
        for x in step.all_input_nodes
    }
    for step in reversed(partition.steps):
        if isinstance(step, Node):
            needed_later.update(map(owner, step.all_input_nodes))
            continue
        owners = list(map(owner, step.inputs))
        results = [node for node in step.outputs if node in made]
        for node in step.inputs:
            if (
                (node in made or node.target in _FRESH)
                and node not in needed_later
                and owners.count(node) == 1
                and example.bytes_of(traced(node)) >= _MIN_BYTES
                and (alike := [x for x in results if _kind(x) == _kind(node)])
            ):
                step.donated[node] = alike[0]
                results.remove(alike[0])
        needed_later.update(owners)
