"""Writes the straight-line Python function that runs a partitioned graph.

It has one call for each region and each ATen node, and drops every tensor after
its last use. A chain of views costs one call, and only if ATen needs it.
"""

import operator
from collections.abc import Iterable
from typing import Any

import sympy
import torch
from torch.fx import GraphModule, Node

from mlir_fuse.torch._nodes import (
    aten,
    escaping,
    is_item,
    mutates,
    name_of,
    owner,
    traced,
)
from mlir_fuse.torch._partition import Partition
from mlir_fuse.torch._programs import Program, has_fixed_layout
from mlir_fuse.torch._script import RegionCall, Script
from mlir_fuse.torch._sizes import (
    SYMBOLIC_TYPES,
    Examples,
    Shape,
    Size,
    as_python,
    is_row_major,
    is_strided,
    plain,
    row_major_strides,
    shape_of,
    strides_of,
)
from mlir_fuse.torch._translate import Function, Region

_MAX_LABEL_OPS = 8
# These bindings parse their arguments faster than `torch.ops` does.
_BINDINGS = {
    aten.mm.default: torch.mm,
    aten.bmm.default: torch.bmm,
    aten.addmm.default: torch.addmm,
}


def _label(nodes: list[Node]) -> str:
    """Such as "fuse::sin_add"."""
    names = [name_of(node).split(".")[1] for node in nodes if not is_item(node)]
    return "fuse::" + "_".join([*dict.fromkeys(names)][:_MAX_LABEL_OPS])


def bind_symbols(module: GraphModule) -> tuple[Examples, list[str]]:
    """The symbols that the arguments give, and the lines that read them."""
    example, lines = Examples(), []
    arguments = list(enumerate(map(traced, module.graph.find_nodes(op="placeholder"))))
    sources = [(f"args[{i}]", x) for i, x in arguments if isinstance(x, SYMBOLIC_TYPES)]
    for i, x in arguments:
        if is_strided(x):
            for axis in range(x.dim()):
                sources.append((f"args[{i}].size({axis})", x.size(axis)))
                sources.append((f"args[{i}].stride({axis})", x.stride(axis)))
            sources.append((f"args[{i}].storage_offset()", x.storage_offset()))
    for source, number in sources:
        if (symbol := example.add(number)) is not None:
            lines.append(f"{symbol} = {source}")
    return example, lines


class Driver:
    def __init__(
        self, module: GraphModule, partition: Partition, prologue: list[str]
    ) -> None:
        self._module, self._partition = module, partition
        self._lines = list(prologue)
        self._names: dict[Node, str] = {}
        self._last_uses: dict[str, int] = {}
        # The nodes that are known to have their traced strides.
        self._strided: set[Node] = set()
        self._from_regions: set[Node] = set()
        self._constants: dict[str, Any] = {}
        self._escaping = escaping(module.graph)

    def divert(self, conditions: Iterable[Size], other: object) -> None:
        """Hands `other` the calls that fail one of the conditions."""
        test = " and ".join(map(self._value, conditions))
        self._lines.append(f"if not ({test}): return {self._constant(other)}(args)")

    def build(
        self, programs: dict[Region, tuple[Function, Program]], fallbacks: int
    ) -> Script:
        arguments = self._module.graph.find_nodes(op="placeholder")
        self._assign(arguments, "args")
        self._lines += ["args.clear()", f"counters['fallback_ops'] += {fallbacks}"]
        for step in self._partition.steps:
            if isinstance(step, Region):
                self._call_region(step, *programs[step])
            elif step.op == "output":
                self._expect_strides(step.all_input_nodes)
                self._lines.append(f"return {self._value(step.args[0])}")
            elif step.op == "get_attr":
                constant = operator.attrgetter(step.target)(self._module)
                self._names[step] = self._constant(constant)
            elif step.op != "placeholder":
                self._call_aten(step)
        for name, line in self._last_uses.items():
            if name not in self._constants and line < len(self._lines) - 1:
                self._lines[line] += f"; del {name}"
        return Script("\n    ".join(["def run(args):", *self._lines]), self._constants)

    def _constant(self, value: object) -> str:
        name = f"_c{len(self._constants)}"
        self._constants[name] = value
        return name

    def _use(self, node: Node) -> str:
        name = self._names.setdefault(node, f"_v{len(self._names)}")
        self._last_uses[name] = len(self._lines)
        return name

    def _assign(self, nodes: list[Node], call: str) -> None:
        self._lines.append(f"[{', '.join(map(self._use, nodes))}] = {call}")

    def _call_region(
        self, region: Region, function: Function, program: Program
    ) -> None:
        self._expect_strides(filter(self._partition.is_view, region.inputs))
        self._expect_strides(region.donated, always=True)
        tensors = [
            self._offer(x, region.donated[x], order)
            if x in region.donated
            else self._value(x)
            for x, order in zip(region.inputs, function.orders, strict=True)
        ]
        arguments = ", ".join(
            [*tensors, *(self._value(n) for n, _ in function.numbers)]
        )
        ops = [x for x in region.nodes if not self._partition.is_view(x)]
        call = self._constant(RegionCall(program, _label(ops)))
        self._assign(region.outputs, f"{call}({arguments})")
        for node in region.outputs:
            x = traced(node)
            if mutates(node):
                self._names[node] = self._names[node.args[0]]
            elif node in region.donated.values() and not is_row_major(x):
                view = self._view(node, shape_of(x), strides_of(x))
                self._lines.append(f"{self._use(node)} = {view}")
                self._strided.add(node)
            elif has_fixed_layout(x) and not region.donated:
                self._strided.add(node)
            else:
                self._from_regions.add(node)

    def _offer(self, node: Node, result: Node, order: list[int]) -> str:
        """It comes back as any result of its shape, so it must look row-major."""
        shape = tuple(shape_of(traced(result))[axis] for axis in order)
        if shape == shape_of(traced(node)) and is_row_major(traced(node)):
            return self._value(node)
        return self._view(node, shape, row_major_strides(shape))

    def _view(self, base: Node, shape: Shape, strides: Shape, offset: Size = 0) -> str:
        layout = ", ".join(map(self._value, [shape, strides, offset]))
        kind = "tracked_view" if owner(base) in self._escaping else "view"
        return f"{kind}({self._use(base)}, {layout})"

    def _call_aten(self, node: Node) -> None:
        target = _BINDINGS.get(node.target, node.target)
        self._expect_strides(node.all_input_nodes)
        arguments = [*map(self._value, node.args)]
        arguments += [f"{name}={self._value(x)}" for name, x in node.kwargs.items()]
        # The C++ function under an op saves a Python frame.
        member = "._op" if type(target) is torch._ops.OpOverload else ""
        call = f"{self._constant(target)}{member}({', '.join(arguments)})"
        self._lines.append(f"{self._use(node)} = {call}")

    def _expect_strides(self, nodes: Iterable[Node], *, always: bool = False) -> None:
        """ATen may not give what was traced, and a region gives only dense tensors."""
        for node in nodes:
            base = self._partition.base(node)
            matters = always or base is not node or base in self._from_regions
            if matters and base not in self._strided and base.op != "get_attr":
                self._strided.add(base)
                name, strides = self._use(base), self._value(strides_of(traced(base)))
                self._lines.append(
                    f"{name} = {name} if {name}.stride() == {strides} "
                    f"else restride({name}, {strides})"
                )

    def _value(self, value: Any) -> str:
        if isinstance(value, Node):
            return self._node(value)
        if isinstance(value, tuple | list):
            items = "".join(f"{self._value(item)}, " for item in value)
            return f"({items})" if isinstance(value, tuple) else f"[{items}]"
        if isinstance(value, dict):
            pairs = (f"{self._value(k)}: {self._value(v)}" for k, v in value.items())
            return f"{{{', '.join(pairs)}}}"
        if isinstance(value, slice):
            return f"slice{self._value((value.start, value.stop, value.step))}"
        value = plain(value)
        if isinstance(value, sympy.Basic):
            return f"({as_python(value)})"
        return repr(value) if type(value) is int else self._constant(value)

    def _node(self, node: Node) -> str:
        if self._partition.is_formula(node):
            return self._value(traced(node))
        base = self._partition.base(node)
        if base is node:
            return self._use(node)
        x = traced(node)
        offset = plain(x.storage_offset()) - plain(traced(base).storage_offset())
        return self._view(base, shape_of(x), strides_of(x), offset)
