"""Keeps the range check of `one_hot`, which tracing turns into a bare comparison."""

import torch
from torch.fx import GraphModule, Node

from mlir_fuse.torch._nodes import aten, rewrite_calls


def check_classes(module: GraphModule) -> None:
    """In Dynamo's graph, looks each class up in a table of all, which fuses."""
    rewrite_calls(module, torch._C._nn.one_hot, _look_up)


def _look_up(node: Node) -> None:
    given = dict(zip(["input", "num_classes"], node.args, strict=False)) | node.kwargs
    x, count = given["input"], given.get("num_classes", -1)
    example = x.meta["example_value"]
    if count == -1 or example.dtype != torch.int64:
        return
    add = node.graph.call_function
    with node.graph.inserting_before(node):
        classes = add(aten.arange.default, (count,), {"device": example.device})
        table = add(aten.unsqueeze.default, (classes, 1))
        found = add(aten.squeeze.dim, (add(aten.embedding.default, (table, x)), -1))
    node.replace_input_with(x, found)
