"""Keeps eight more bits of a half-precision sum that goes on in a later region.

A model's residual stream would else be rounded at every layer. One more byte for
each element costs less than storing it as float32 or adding its terms again.
"""

import torch
from torch.fx import Graph

from mlir_fuse.torch._builder import HALVES
from mlir_fuse.torch._nodes import aten, mutates, traced
from mlir_fuse.torch._partition import Partition


def carry_low_bits(partition: Partition) -> None:
    """Adds an int8 result to the region that makes such a value, for the others."""
    regions = partition.regions
    homes = {x: region for region in regions for x in region.outputs if not mutates(x)}
    # The new values are no part of the model's graph.
    aside = Graph()
    for region in regions:
        sums = [node for node in region.nodes if node.target is aten.add.Tensor]
        terms = {partition.base(x) for node in sums for x in node.all_input_nodes}
        for node in [x for x in region.inputs if x in terms and x in homes]:
            x, home = traced(node), homes[node]
            if x.dtype not in HALVES or x.device != region.device:
                continue
            if node not in home.low_bits:
                low = home.low_bits[node] = aside.placeholder("low_bits")
                with x.fake_mode:
                    low.meta["val"] = x.new_empty_strided(
                        x.shape, x.stride(), dtype=torch.int8
                    )
                home.outputs.append(low)
            region.low_bits[node] = home.low_bits[node]
            region.inputs.append(home.low_bits[node])
