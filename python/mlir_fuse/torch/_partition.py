"""Cuts a graph into regions, and the ATen nodes that run between them.

It decides only where a function ends. What shares a kernel is the compiler's
business. ATen nodes keep their order, and so the random numbers that they draw.
"""

from collections.abc import Iterable

import sympy
import torch
from torch.fx import Graph, Node

from mlir_fuse.torch._builder import UnsupportedError
from mlir_fuse.torch._lowering import LOWERINGS
from mlir_fuse.torch._nodes import (
    KEEP_MEMORY_LAYOUT,
    addressed,
    aten,
    is_alias,
    is_item,
    mutates,
    owner,
    traced,
)
from mlir_fuse.torch._products import Choice
from mlir_fuse.torch._sizes import Examples, as_python, plain
from mlir_fuse.torch._translate import (
    Region,
    device_of,
    is_number,
    operands,
    try_node,
)

# How many ops back a value is recomputed rather than stored.
_MAX_RECOMPUTED_DEPTH = 24


class Partition:
    """A node with a translation runs as late as it can, with whatever is then due."""

    def __init__(
        self, graph: Graph, example: Examples, refused: dict[Node, str], choice: Choice
    ) -> None:
        self.steps: list[Node | Region] = []
        # Why each node that runs in ATen does.
        self.reasons = dict(refused)
        self._example = example
        self._position = {node: i for i, node in enumerate(graph.nodes)}
        # The translated nodes, each with its operands.
        self._operands: dict[Node, list[Node]] = {}
        self._reducing: set[Node] = set()
        self._classify(graph)
        # The translated products, each with what an earlier region stores for it.
        self._cuts = self._find_cuts(choice)
        # The last ATen node that each translated one has to wait for.
        self._ready_after: dict[Node, int] = {}
        # The translated nodes that must reach memory, and have not yet.
        self._due: dict[Node, None] = {}
        self._find_due(graph)
        # The region that first computes a node.
        self._home: dict[Node, Region] = {}
        self._stored: set[Node] = set()
        for node in graph.nodes:
            if any(x in self._due for x in self._cuts.get(node, [])):
                self._run_due(self._position[node])
            elif node not in self._operands and not self.is_formula(node):
                self._schedule(node)

    @property
    def regions(self) -> list[Region]:
        return [step for step in self.steps if isinstance(step, Region)]

    def is_formula(self, node: Node) -> bool:
        """Whether it is a number that follows from the graph's arguments."""
        return (
            node.op == "call_function"
            and is_number(node)
            and self._example.cover(traced(node))
            and not node.is_impure()
            and as_python(sympy.sympify(plain(traced(node)))) is not None
        )

    def is_view(self, node: Node) -> bool:
        """Whether it needs no step: its users read its base in another way."""
        lowering = LOWERINGS.get(node.target)
        return node in self._operands and lowering is not None and lowering.is_view

    def base(self, node: Node) -> Node:
        while self.is_view(node):
            node = node.args[0]
        return node

    def _classify(self, graph: Graph) -> None:
        calls = [node for node in graph.nodes if node.op == "call_function"]
        for node in addressed(graph):
            if node.target in KEEP_MEMORY_LAYOUT:
                self.reasons[node] = "`as_strided` may read beyond its elements"
        for node in calls:
            if node in self.reasons or self.is_formula(node):
                continue
            try:
                if is_item(node):
                    if node.args[0] not in self._operands:
                        continue
                    self._reducing.add(node)
                elif try_node(node, self._example):
                    self._reducing.add(node)
                self._operands[node] = operands(node)
            except UnsupportedError as error:
                self.reasons[node] = str(error)

        # A region's writes all follow its reads, but it knows nothing of ATen's
        # writes, nor of aliases that ATen made.
        writes = [n for n in calls if mutates(n) and "is_sole_user" not in n.meta]
        aliased = {owner(node) for node in self.reasons if is_alias(node)}
        if any(
            node in self.reasons
            or node.args[0].op != "placeholder"
            or node.args[0] in aliased
            for node in writes
        ):
            for node in writes:
                if self._operands.pop(node, None) is not None:
                    self.reasons[node] = "ATen writes or views an argument too"

    def _find_cuts(self, choice: Choice) -> dict[Node, list[Node]]:
        """A region ends between two products, unless they are of one nest.

        Else a whole model could be one region, and its layers would share no program.
        """
        heads = [head for nest in choice.nests for head in nest.heads]
        self._reducing -= {head.node for head in heads}
        chained = {factor for head in heads for _, factor in head.ends}
        # What follows from a product since the last cut, and whether by a reduction.
        is_late: dict[Node, bool] = {}
        cuts: dict[Node, list[Node]] = {}
        for node, inputs in self._operands.items():
            if product := choice.products.get(node):
                cuts[node] = [
                    cut
                    for x in inputs
                    if x not in chained
                    for cut in self._cut_before(x, is_late, product.is_thin)
                ]
                is_late[node] = False
            elif before := [is_late[x] for x in inputs if x in is_late]:
                is_late[node] = any(before) or node in self._reducing
        return cuts

    def _cut_before(
        self, factor: Node, is_late: dict[Node, bool], keeps_norm: bool
    ) -> list[Node]:
        """A product with a vector keeps its norm, and the cut goes before that."""
        factor = self.base(factor)
        if not (keeps_norm and is_late.get(factor)):
            return [factor] if factor in is_late else []
        cuts, seen, work = [], {factor}, [factor]
        while work:
            node = work.pop()
            inputs = [x for x in self._operands[node] if x in is_late]
            is_unary = len(self._operands[node]) == 1 and node not in self._reducing
            if is_late[node] or (is_unary and inputs):
                work += [x for x in inputs if x not in seen]
                seen.update(inputs)
            else:
                cuts.append(node)
        return cuts

    def _is_barrier(self, node: Node) -> bool:
        return (
            node in self.reasons and mutates(node) and "is_sole_user" not in node.meta
        )

    def _find_due(self, graph: Graph) -> None:
        due, barrier = set[Node](), -1
        for node, position in self._position.items():
            if node not in self._operands:
                if not self.is_formula(node):
                    due.update(map(self.base, node.all_input_nodes))
                if self._is_barrier(node):
                    barrier = position
                continue
            inputs = self._operands[node]
            waits = [self._ready_after.get(x, self._position[x]) for x in inputs]
            if node in self._cuts:
                due.update(self._cuts[node])
                waits.append(position)
            self._ready_after[node] = max([barrier, *waits])
            due.update(x for x in map(self.base, inputs) if self._position[x] < barrier)
            if node.target is aten.copy_.default:
                due.add(node)
        self._due = {node: None for node in self._operands if node in due}

    def _schedule(self, node: Node) -> None:
        now = self._position[node]
        if (
            node.op == "output"
            or self._is_barrier(node)
            or any(self.base(x) in self._due for x in node.all_input_nodes)
        ):
            self._run_due(now)
        self.steps.append(node)
        self._stored.add(node)

    def _run_due(self, now: int) -> None:
        # Eager mode would hold all these by now, so they cost no more memory.
        earlier = [x for x in self._due if self._position[x] < now]
        # A GPU's region may read a host scalar that the CPU's overwrites.
        for device in sorted(set(map(device_of, earlier)), key=str, reverse=True):
            self._add_region([x for x in earlier if device_of(x) == device], now)

    def _add_region(self, wanted: list[Node], now: int) -> None:
        wanted = [node for node in wanted if node not in self._stored]
        if not wanted:
            return
        region, seen = Region(device_of(wanted[0])), set[Node]()
        self._include(region, wanted, seen, now)
        self._include(region, self._find_followers(region, now), seen, now)
        region.nodes.sort(key=self._position.__getitem__)
        for node in region.nodes:
            self._home.setdefault(node, region)
            if node in self._due or node in wanted:
                self._store(node)
        self.steps.append(region)

    def _store(self, node: Node) -> None:
        if node not in self._stored:
            self._home[node].outputs.append(node)
            self._stored.add(node)
            self._due.pop(node, None)

    def _include(
        self, region: Region, nodes: Iterable[Node], seen: set[Node], now: int
    ) -> None:
        work = list(nodes)[::-1]
        while work:
            node = work.pop()
            if node in seen:
                continue
            seen.add(node)
            base = self.base(node)
            is_foreign = device_of(node) != region.device
            if is_foreign and base not in self._home:
                self._add_region([base], now)
            if is_foreign or (node is base and self._is_read(node)):
                self._store(base)
                region.inputs.append(node)
                continue
            region.nodes.append(node)
            work += self._operands[node]
            if not isinstance(traced(node), torch.Tensor):
                work += [item for item in node.users if traced(item) is not None]

    def _is_read(self, node: Node) -> bool:
        """Whether a new region takes it from memory, and does not compute it."""
        return node in self._stored or (
            node in self._home and node in self._cheapest_reads(node, {})
        )

    def _bytes(self, node: Node) -> int:
        return self._example.bytes_of(traced(node))

    def _cheapest_reads(
        self, node: Node, known: dict[Node, set[Node]], depth: int = 0
    ) -> set[Node]:
        """What to read in order to have `node`, which an earlier region computed."""
        node = self.base(node)
        if (
            node in self._stored
            or node in self._reducing
            or depth > _MAX_RECOMPUTED_DEPTH
        ):
            return {node}
        if node not in known:
            inputs = self._operands[node]
            below = [self._cheapest_reads(x, known, depth + 1) for x in inputs]
            known[node] = min({node}, set().union(*below), key=self._traffic)
        return known[node]

    def _traffic(self, reads: set[Node]) -> tuple[int, int]:
        """Bytes moved, and for a tie the number of new stores."""
        new = reads - self._stored
        return sum(map(self._bytes, [*reads, *new])), len(new)

    def _find_followers(self, region: Region, now: int) -> list[Node]:
        """Later results that can run now, and use a tensor at least their size."""
        sizes = {
            node: self._bytes(node)
            for node in [*region.inputs, *region.nodes]
            if node is self.base(node) and isinstance(traced(node), torch.Tensor)
        }
        followers, seen = [], set(sizes)
        for start in sorted(sizes, key=sizes.__getitem__, reverse=True):
            work = [start]
            while work:
                for user in work.pop().users:
                    if user in seen or not self._can_follow(user, region, now):
                        continue
                    seen.add(user)
                    work.append(user)
                    if user in self._due and self._bytes(user) <= sizes[start]:
                        followers.append(user)
        return followers

    def _can_follow(self, node: Node, region: Region, now: int) -> bool:
        return (
            self._ready_after.get(node, now) < now
            and node not in self._stored
            and not mutates(node)
            and traced(node) is not None
            and device_of(node) == region.device
        )
