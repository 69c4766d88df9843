"""Compiles the bodies of PyTorch's control flow and of its nested regions."""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.utils._python_dispatch import _disable_current_modes

from mlir_fuse.torch._script import Script

# These call their bodies on plain tensors, and compute little or nothing themselves.
_CALLERS = {
    "cond",
    "invoke_subgraph",
    "map_impl",
    "scan",
    "while_loop",
    "while_loop_stack_output",
}


@dataclass(frozen=True)
class Dense:
    """A higher-order op's kernel for plain tensors, without its slow dispatch."""

    op: Any

    @property
    def __name__(self) -> str:
        return str(self.op.name())

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        kernel = self.op.py_kernels[torch._C.DispatchKey.CompositeExplicitAutograd]
        if not torch._C._len_torch_dispatch_stack():
            return kernel(*args, **kwargs)
        # It refuses a mode, such as the one in which AOTAutograd makes a first call.
        with _disable_current_modes():
            return kernel(*args, **kwargs)


def calls_bodies(node: Node) -> bool:
    return isinstance(node.target, Dense) and node.target.op.name() in _CALLERS


def compile_bodies(module: GraphModule, build: Callable[[GraphModule], Script]) -> None:
    """A body that is called in several places is compiled once."""
    build = functools.cache(build)

    def replace(node: Node) -> Any:
        if node.op == "get_attr":
            body = operator.attrgetter(node.target)(module)
            if isinstance(body, GraphModule):
                return build(body).unboxed
        return node

    for node in module.graph.nodes:
        op = node.target
        if isinstance(op, torch._ops.HigherOrderOperator) and op.name() in _CALLERS:
            node.target, node.args = Dense(op), torch.fx.map_arg(node.args, replace)
    for node in module.graph.find_nodes(op="get_attr", sort=False):
        if not node.users:
            module.graph.erase_node(node)
