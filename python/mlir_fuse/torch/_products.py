"""Chooses the matrix products that leave the vendor's library.

Ours are a little slower, so one is taken if the memory traffic and the launches
that fusion saves outweigh that. Products that pass their sums to each other, as
those of attention do, are a *nest*, and are taken or left together.
"""

import heapq
import math
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from types import ModuleType

import torch
from torch.fx import Graph, Node

from mlir_fuse.torch import _machines
from mlir_fuse.torch._lowering import (
    LOWERINGS,
    convolutions,
    pools,
    reductions,
    rows,
    scatters,
)
from mlir_fuse.torch._lowering.random import RANDOM
from mlir_fuse.torch._nodes import aten, is_item, owner, traced
from mlir_fuse.torch._sizes import Examples, is_strided, shape_of, strides_of

WIDE_PRODUCT = torch.ops.mlir_fuse.product.default
# The factors are the last two arguments of each.
PRODUCTS = {
    WIDE_PRODUCT,
    *(x.default for x in [aten.mm, aten.bmm, aten.mv, aten.dot]),
    *(x.default for x in [aten.addmm, aten.baddbmm, aten.addmv]),
}
# A node with this in its `meta` is taken whatever it costs.
MUST_FUSE = "must_fuse"
# The compiler chains two products if the first's depth and the second's width fit.
MAX_CHAINED_EXTENT = 256
# A side shorter than this makes a plain reduction of a product.
MIN_TILED_EXTENT = 4
# Attention reaches about 550 TFLOP/s on an H200, and a lone product 700.
_CHAINED_SLOWDOWN = 1.3
# Recomputing its sums, a nest and its gradient multiply nine times and not six.
_RECOMPUTED_SLOWDOWN = 1.5
# How many ops after a product are looked at. A residual stream has no end.
_MAX_FOLLOWERS = 96


def is_backward(node: Node) -> bool:
    """Of a node of a joint graph."""
    return "backward" in node.meta.get("partitioner_tag", "")


def is_view(node: Node) -> bool:
    return node.target in LOWERINGS and LOWERINGS[node.target].is_view


def _is_of(node: Node, *families: ModuleType) -> bool:
    """Whether one of these modules translates it."""
    lowering, names = LOWERINGS.get(node.target), [x.__name__ for x in families]
    return lowering is not None and lowering.translate.__module__ in names


def reduces(node: Node) -> bool:
    return _is_of(node, reductions)


def is_neighbour(node: Node) -> bool:
    """Whether it could share a product's kernel, and is no product itself."""
    if is_item(node):
        return is_neighbour(node.args[0])
    is_apart = node.target in PRODUCTS or _is_of(
        node, convolutions, pools, rows, scatters
    )
    return node.target in LOWERINGS and not is_apart


def readers_of(node: Node) -> Iterator[Node]:
    """Its users, looking through views."""
    for user in node.users:
        if is_view(user):
            yield from readers_of(user)
        elif not isinstance(traced(user), torch.SymInt):
            yield user


def _is_loaded(node: Node, nested: Container[Node]) -> bool:
    """Whether it is a copy or a widening cast that a nest's loads do for nothing."""
    is_copy = node.target is aten.clone.default or (
        node.target is aten._to_copy.default
        and traced(node).itemsize >= traced(node.args[0]).itemsize
    )
    return is_copy and all(
        x in nested or _is_loaded(x, nested) for x in readers_of(node)
    )


def count_of(node: Node, example: Examples) -> int:
    """Its elements, or those of its first result. Zero if that depends on data."""
    x = traced(node)
    x = x[0] if isinstance(x, list | tuple) and x else x
    is_known = is_strided(x) and example.cover(x)
    return int(math.prod(map(example, shape_of(x)))) if is_known else 0


def find_load_savings(
    node: Node, example: Examples, machine: _machines.Machine
) -> float:
    """The seconds saved if an operand is computed as it is loaded, and not stored."""
    source = owner(node)
    if not is_neighbour(source) or not example.cover(traced(source)):
        return 0.0
    is_shared = sum(1 for _ in readers_of(source)) > 1
    traffic = 0 if is_shared else 2 * example.bytes_of(traced(source))
    return machine.launch_seconds + traffic / machine.bytes_per_second


@dataclass(eq=False)
class Product:
    """A product, and what becomes of its sums."""

    node: Node
    m: int
    n: int
    k: int
    # The ops that follow from the sums, up to the next products.
    followers: list[Node] = field(default_factory=list)
    # The next products, each with a factor that is as large as the sums.
    ends: list[tuple[Node, Node]] = field(default_factory=list)
    # Large values that something else than an end needs in memory.
    stored: set[Node] = field(default_factory=set)
    # The followers that wait for a reduction.
    late: set[Node] = field(default_factory=set)

    @property
    def needed(self) -> set[Node]:
        """The large values that must reach memory, if it is in no nest."""
        return self.stored | {factor for _, factor in self.ends}

    @property
    def is_thin(self) -> bool:
        return min(self.m, self.n) < MIN_TILED_EXTENT


@dataclass(eq=False)
class Nest:
    """Products whose sums need never reach memory, and those that take them."""

    heads: list[Product]
    ends: list[Product]

    @property
    def products(self) -> list[Product]:
        return [*self.heads, *self.ends]


@dataclass
class Choice:
    """The products that are taken."""

    # Dense convolutions too.
    products: dict[Node, Product] = field(default_factory=dict)
    nests: list[Nest] = field(default_factory=list)


class _Chooser:
    def __init__(self, graph: Graph, example: Examples, is_joint: bool) -> None:
        self._example, self._is_joint = example, is_joint
        nodes = [x for x in graph.nodes if not (is_joint and is_backward(x))]
        self._nodes, self._position = nodes, {x: i for i, x in enumerate(nodes)}
        self.products = {x: self._describe(x) for x in nodes if self._is_product(x)}

    def _is_product(self, node: Node) -> bool:
        if node.target not in PRODUCTS:
            return False
        values = [traced(x) for x in [node, *node.args]]
        return all(map(is_strided, values)) and self._example.cover(values)

    def _count(self, node: Node) -> int:
        return count_of(node, self._example)

    def _describe(self, node: Node) -> Product:
        a, b = ([*map(self._example, shape_of(traced(x)))] for x in node.args[-2:])
        product = Product(node, [1, *a][-2], b[-1] if len(b) > 1 else 1, a[-1])
        count, seen, work = self._count(node), {node}, [self._position[node]]
        while work:
            value = self._nodes[heapq.heappop(work)]
            is_large = self._count(value) >= count
            if value is not node:
                product.followers.append(value)
                if reduces(value) or product.late & {*value.all_input_nodes}:
                    product.late.add(value)
            for user in value.users:
                if user not in self._position or isinstance(traced(user), torch.SymInt):
                    continue
                if is_neighbour(user) and (user in seen or len(seen) < _MAX_FOLLOWERS):
                    if user not in seen:
                        seen.add(user)
                        heapq.heappush(work, self._position[user])
                elif is_large and self._is_product(user) and value in user.args[-2:]:
                    product.ends.append((user, value))
                elif is_large:
                    product.stored.add(value)
        return product

    def _can_chain(self, head: Product) -> bool:
        def fits(node: Node, factor: Node) -> bool:
            end = self.products[node]
            width = end.n if factor is node.args[-2] else end.m
            return width <= MAX_CHAINED_EXTENT and head.k < max(head.m, head.n)

        return (
            bool(head.ends)
            and not head.stored
            and head.k <= MAX_CHAINED_EXTENT
            and all(fits(*end) for end in head.ends)
        )

    def find_nests(self) -> list[Nest]:
        nest_of: dict[Node, Nest] = {}
        for node, head in self.products.items():
            if node in nest_of or not self._can_chain(head):
                continue
            ends = [*dict.fromkeys(self.products[end] for end, _ in head.ends)]
            nest = Nest([head], ends)
            for other in dict.fromkeys(nest_of.get(end.node) for end in ends):
                if other:
                    nest.heads += other.heads
                    nest.ends += [end for end in other.ends if end not in ends]
            nest_of |= {product.node: nest for product in nest.products}
        return [*dict.fromkeys(nest_of.values())]

    def _bytes(self, node: Node) -> int:
        return self._example.bytes_of(traced(node))

    def _is_misaligned(self, node: Node) -> bool:
        x = traced(node)
        pairs = zip(shape_of(x), map(self._example, strides_of(x)), strict=True)
        steps = [stride for size, stride in pairs if size != 1 and stride > 1]
        return any(step * x.element_size() % 16 for step in steps)

    def _price(self, products: list[Product], hidden: set[Node]) -> tuple[float, float]:
        """The vendor's seconds and ours. The values in `hidden` cost neither."""
        theirs = ours = 0.0
        for product in products:
            node, like = product.node, traced(product.node.args[-1])
            machine = _machines.describe(like.device)
            if not (rate := machine.rates.get(like.dtype)):
                return 0.0, math.inf
            factors = [x for x in node.args[-2:] if x not in hidden]
            seconds = max(
                2 * self._count(node) * product.k / rate.flops,
                sum(map(self._bytes, factors)) / machine.bytes_per_second,
            )
            is_written = node not in hidden and (product.stored or product.ends)
            in_memory = [*factors, node] if is_written else factors
            is_misaligned = any(map(self._is_misaligned, in_memory))
            theirs += seconds
            ours += seconds * rate.slowdown * [1, machine.misaligned][is_misaligned]
        return theirs, ours

    def gains_alone(self, product: Product, nested: Container[Node]) -> bool:
        node = product.node
        machine = _machines.describe(traced(node).device)
        saved, readers = 0.0, list(readers_of(node))
        fused = [x for x in readers if is_neighbour(x) and not _is_loaded(x, nested)]
        if fused and not self._has_slow_end(product):
            # The sums are neither written nor read, unless they are needed as they
            # are, or twice by a normalization.
            is_kept = len(fused) < len(readers)
            is_normalized = bool(product.needed & product.late)
            is_direct = is_normalized and all(map(self._only_normalizes, readers))
            passes = 2 - (is_kept or is_direct) - is_normalized
            saved = passes * self._bytes(node) / machine.bytes_per_second
            saved += 0 if is_normalized else machine.launch_seconds
        if product.is_thin:
            factors = node.args[-2:]
            saved += sum(find_load_savings(x, self._example, machine) for x in factors)
        theirs, ours = self._price([product], set())
        return saved + theirs - ours > machine.least_gain_seconds

    def _only_normalizes(self, reader: Node) -> bool:
        """Whether it reads nothing else that is as large, such as a residual."""
        counts = [self._count(x) for x in reader.all_input_nodes]
        return counts.count(max(counts)) == 1

    def _has_slow_end(self, product: Product) -> bool:
        """Whether what follows the sums is faster in a kernel of its own.

        There arithmetic overlaps the traffic, while after a tile's sums it keeps the
        matrix units waiting. On an H200 that outweighed the saving for dropout, and
        for a gradient that is both stored and summed down its columns.
        """
        early = [x for x in product.followers if x not in product.late]
        draws = any(owner(y).target is RANDOM for x in early for y in x.all_input_nodes)
        sums = any(self._sums_columns(x, product) for x in product.followers)
        return not product.is_thin and (draws or (sums and bool(product.needed)))

    def _sums_columns(self, node: Node, product: Product) -> bool:
        if node.target is aten.sum.dim_IntList and node.args[1]:
            return 0 in node.args[1] and self._count(node) == product.n
        return node.target is aten.native_layer_norm_backward.default

    def gains_together(self, nest: Nest) -> bool:
        machine = _machines.describe(traced(nest.heads[0].node).device)
        heads = [head.node for head in nest.heads]
        passed = {end for head in nest.heads for end in head.ends}
        hidden = {*heads, *(factor for _, factor in passed)}
        theirs, ours = self._price(nest.products, hidden)
        ours *= _CHAINED_SLOWDOWN * (_RECOMPUTED_SLOWDOWN if self._is_joint else 1)
        # Each is written and read.
        theirs += 2 * sum(map(self._bytes, hidden)) / machine.bytes_per_second
        theirs += len(nest.products) * machine.launch_seconds
        # Memory that grows with the square of the factors is what runs out first, so
        # being rid of it may take twice the time, as it may in the compiler.
        others = {x for p in nest.products for x in p.node.args[-2:]} - hidden
        if self._bytes(heads[0]) > 2 * sum(map(self._bytes, others)):
            theirs *= 2
        return theirs - ours > machine.least_gain_seconds


def choose_products(
    graph: Graph, example: Examples, *, takes_all: bool, is_joint: bool = False
) -> Choice:
    """Of a joint graph, only the forward half is looked at."""
    chooser, choice = _Chooser(graph, example, is_joint), Choice()

    def is_forced(product: Product) -> bool:
        node = product.node
        return takes_all or node.target is WIDE_PRODUCT or MUST_FUSE in node.meta

    for nest in chooser.find_nests():
        if any(map(is_forced, nest.products)) or chooser.gains_together(nest):
            choice.nests.append(nest)
            choice.products |= {product.node: product for product in nest.products}
    nested = set(choice.products)
    for node, product in chooser.products.items():
        if is_forced(product) or chooser.gains_alone(product, nested):
            choice.products[node] = product
    return choice
