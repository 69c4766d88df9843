"""A program as data, with its inputs and the way it is to be compiled."""

import re
from dataclasses import dataclass, field

import numpy as np

from checking.arrays import Layout
from checking.reference import evaluate
from harness.builder import Type, build
from harness.dtypes import name_of


def on_the_host(source):
    """Makes each function opaque, so that upstream's passes lower all of it."""
    return re.sub(r"(func\.func .*) {\n", r"\1 attributes {fuse.opaque} {\n", source)


@dataclass(frozen=True)
class Ref:
    """The value of an earlier node."""

    node: int


@dataclass(frozen=True)
class Input:
    # An array, or a NumPy scalar for a scalar argument.
    data: np.ndarray | np.generic
    layout: Layout = field(default_factory=Layout)
    dynamic_axes: tuple[int, ...] = ()
    donated: bool = False

    def argument(self):
        is_scalar = isinstance(self.data, np.generic)
        return self.data if is_scalar else self.layout.apply(self.data)

    def type(self):
        shape = tuple(
            None if axis in self.dynamic_axes else n
            for axis, n in enumerate(self.data.shape)
        )
        is_scalar = isinstance(self.data, np.generic)
        return Type(name_of(self.data.dtype), None if is_scalar else shape)


def map_leaves(function, tree):
    if isinstance(tree, tuple):
        return tuple(map_leaves(function, branch) for branch in tree)
    return function(tree)


@dataclass(frozen=True)
class Step:
    # Of `Ops`.
    method: str
    # Refs and literals, and tuples of them.
    arguments: tuple

    def map_refs(self, function):
        return map_leaves(
            lambda x: function(x.node) if isinstance(x, Ref) else x, self.arguments
        )

    def operands(self):
        nodes = []
        self.map_refs(nodes.append)
        return nodes

    def apply(self, xp, values):
        return getattr(xp, self.method)(*self.map_refs(values.__getitem__))


@dataclass(frozen=True)
class Case:
    nodes: tuple[Input | Step, ...]
    outputs: tuple[int, ...]
    # Forced fields. The last ones are dropped while they are illegal.
    schedule: tuple[str, ...] = ()
    specialize: bool = True
    column_major_results: bool = False
    # The host runs it all, through linalg and upstream's passes.
    foreign: bool = False

    def inputs(self):
        return [node for node in self.nodes if isinstance(node, Input)]

    def arguments(self):
        return [node.argument() for node in self.inputs()]

    def all_values(self, xp, *arguments):
        values, arguments = [], iter(arguments)
        for node in self.nodes:
            is_input = isinstance(node, Input)
            values.append(next(arguments) if is_input else node.apply(xp, values))
        return values

    def function(self, xp, *arguments):
        values = self.all_values(xp, *arguments)
        return [values[node] for node in self.outputs]

    def source(self):
        source = build(self.function, [node.type() for node in self.inputs()])
        return on_the_host(source) if self.foreign else source

    def expected(self):
        return evaluate(self.function, self.arguments())

    def options(self, expected):
        """The runtime's, less the schedule and those at their default."""
        options = {}
        if not self.specialize:
            options["specialize"] = False
        arguments = [
            {
                "donated": x.donated,
                "strided": x.layout != Layout() and not self.specialize,
            }
            for x in self.inputs()
        ]
        if any(any(x.values()) for x in arguments):
            options["arguments"] = arguments
        if self.column_major_results:
            orders = (list(reversed(range(len(x.shape)))) for x in expected)
            options["results"] = [{"order": order} for order in orders]
        return options
