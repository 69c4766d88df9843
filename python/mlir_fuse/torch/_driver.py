"""Writes the straight-line Python function that runs a partitioned graph.

It has one call for each region and each ATen node, and drops every tensor after
its last use. A chain of views costs one call, and only if ATen needs it.
"""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

import sympy
import torch
from torch._C._dynamo import guards
from torch.fx import GraphModule, Node
from torch.utils._sympy.printers import PythonPrinter

from mlir_fuse import _session
from mlir_fuse.torch._nodes import aten, mutates, traced
from mlir_fuse.torch._partition import Partition
from mlir_fuse.torch._programs import Program, has_fixed_layout
from mlir_fuse.torch._sizes import (
    SYMBOLIC_TYPES,
    Examples,
    Shape,
    Size,
    is_row_major,
    plain,
    row_major_strides,
    shape_of,
    strides_of,
)
from mlir_fuse.torch._translate import Function, Region

# These bindings parse their arguments faster than `torch.ops` does.
_BINDINGS = {
    aten.mm.default: torch.mm,
    aten.bmm.default: torch.bmm,
    aten.addmm.default: torch.addmm,
}


def _restride(x: torch.Tensor, strides: tuple[int, ...]) -> torch.Tensor:
    """`x` with the strides that tracing expected."""
    pairs = zip(x.shape, x.stride(), strides, strict=True)
    if all(size == 1 or own == wanted for size, own, wanted in pairs):
        return x.as_strided(x.shape, strides)
    return x.new_empty_strided(x.shape, strides).copy_(x)


def bind_symbols(module: GraphModule) -> tuple[Examples, list[str]]:
    """The symbols that the arguments give, and the lines that read them."""
    example, lines = Examples(), []
    arguments = list(enumerate(map(traced, module.graph.find_nodes(op="placeholder"))))
    sources = [(f"args[{i}]", x) for i, x in arguments if isinstance(x, SYMBOLIC_TYPES)]
    for i, x in arguments:
        if isinstance(x, torch.Tensor) and x.layout == torch.strided:
            for axis in range(x.dim()):
                sources.append((f"args[{i}].size({axis})", x.size(axis)))
                sources.append((f"args[{i}].stride({axis})", x.stride(axis)))
            sources.append((f"args[{i}].storage_offset()", x.storage_offset()))
    for source, number in sources:
        if (symbol := example.add(number)) is not None:
            lines.append(f"{symbol} = {source}")
    return example, lines


class Driver:
    def __init__(self, module: GraphModule, partition: Partition) -> None:
        self._module, self._partition = module, partition
        self._lines: list[str] = []
        self._names: dict[Node, str] = {}
        self._last_uses: dict[str, int] = {}
        # The nodes that are known to have their traced strides.
        self._strided: set[Node] = set()
        self._from_regions: set[Node] = set()
        self._globals: dict[str, Any] = {
            "math": math,
            "torch": torch,
            "counters": _session.counters,
            "restride": _restride,
            "view": guards._reinterpret_tensor,
        }

    def build(
        self,
        prologue: list[str],
        programs: dict[Region, tuple[Function, Program]],
        fallbacks: int,
    ) -> Callable[[list[Any]], Any]:
        arguments = self._module.graph.find_nodes(op="placeholder")
        self._lines += prologue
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
            if name not in self._globals and line < len(self._lines) - 1:
                self._lines[line] += f"; del {name}"
        source = "\n    ".join(["def run(args):", *self._lines])
        exec(compile(source, "<mlir_fuse.torch>", "exec"), self._globals)
        run: Callable[[list[Any]], Any] = self._globals.pop("run")
        # AOTAutograd then passes one list, and keeps no reference to its tensors.
        vars(run)["_boxed_call"] = True
        return run

    def _constant(self, value: object) -> str:
        name = f"_c{len(self._globals)}"
        self._globals[name] = value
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
        arguments = ", ".join([*tensors, *map(self._value, function.numbers)])
        self._assign(region.outputs, f"{self._constant(program.call)}({arguments})")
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
        return f"view({self._use(base)}, {layout})"

    def _call_aten(self, node: Node) -> None:
        target = node.target
        if type(target) is torch._ops.OpOverload:
            target = _BINDINGS.get(target, target._op)
        self._expect_strides(node.all_input_nodes)
        arguments = [*map(self._value, node.args)]
        arguments += [f"{name}={self._value(x)}" for name, x in node.kwargs.items()]
        call = f"{self._constant(target)}({', '.join(arguments)})"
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
            return f"({PythonPrinter().doprint(value)})"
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
