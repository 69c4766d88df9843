"""Makes a failing case smaller for as long as it fails in the same way."""

import math
import time
from dataclasses import fields, replace

import numpy as np

from checking.arrays import Layout
from checking.cases import Input, Ref, Step, map_leaves
from checking.reference import evaluate


def _with_node(case, index, node):
    return replace(case, nodes=(*case.nodes[:index], node, *case.nodes[index + 1 :]))


def _redirected(case, target):
    """Every use of node `i` becomes a use of `target(i)`."""
    nodes = tuple(
        Step(node.method, node.map_refs(lambda i: Ref(target(i))))
        if isinstance(node, Step)
        else node
        for node in case.nodes
    )
    return replace(case, nodes=nodes, outputs=tuple(map(target, case.outputs)))


def _without_dead_nodes(case):
    live = set(case.outputs)
    for i, node in reversed(list(enumerate(case.nodes))):
        if i in live and isinstance(node, Step):
            live.update(node.operands())
    kept = sorted(live)
    return _redirected(
        replace(case, nodes=tuple(case.nodes[i] for i in kept)), kept.index
    )


def _without_each(items):
    return (items[:i] + items[i + 1 :] for i in range(len(items)))


def _fewer_nodes(case):
    values = evaluate(case.all_values, case.arguments())
    steps = [(i, node) for i, node in enumerate(case.nodes) if isinstance(node, Step)]
    for i, _ in steps:
        yield replace(case, outputs=(i,))
    for outputs in filter(None, _without_each(case.outputs)):
        yield replace(case, outputs=outputs)
    for i, step in reversed(steps):
        yield _with_node(case, i, Input(np.array(values[i].low)))
        for operand in step.operands():
            is_scalar = isinstance(getattr(case.nodes[operand], "data", 0), np.generic)
            a, b = values[operand], values[i]
            if (a.shape, a.dtype) == (b.shape, b.dtype) and not is_scalar:
                yield _redirected(case, lambda n, i=i, to=operand: to if n == i else n)


def _plainer_options(case):
    for schedule in _without_each(case.schedule):
        yield replace(case, schedule=schedule)
    yield replace(case, specialize=True)
    yield replace(case, column_major_results=False)
    for i, node in enumerate(case.nodes):
        if isinstance(node, Input):
            yield _with_node(case, i, Input(node.data))
            yield _with_node(case, i, replace(node, dynamic_axes=()))
            yield _with_node(case, i, replace(node, donated=False))
            for field in fields(Layout):
                layout = replace(node.layout, **{field.name: field.default})
                yield _with_node(case, i, replace(node, layout=layout))


def _resized(node, old, new):
    if isinstance(node, Step):
        if node.method not in ("reshape", "broadcast"):
            return node
        return Step(
            node.method, map_leaves(lambda n: new if n == old else n, node.arguments)
        )
    if not node.data.ndim:
        return node
    part = tuple(slice(new if n == old else n) for n in node.data.shape)
    return replace(node, data=node.data[part].copy())


def _smaller_sizes(case):
    sizes = {n for node in case.inputs() for n in node.data.shape}
    for old in sorted(sizes, reverse=True):
        for new in sorted({2, 3, 4, 8, old // 2}):
            if 1 < new < old:
                nodes = tuple(_resized(node, old, new) for node in case.nodes)
                yield replace(case, nodes=nodes)


def _is_valid(case):
    try:
        case.expected()
    except (ValueError, IndexError):
        return False
    return True


def shrink(case, failure, find_failure, seconds=math.inf):
    """Returns the smallest case found in that time, and its failure."""
    tried, deadline = {repr(case)}, time.monotonic() + seconds
    while True:
        passes = (_fewer_nodes, _plainer_options, _smaller_sizes)
        for candidate in (c for simplify in passes for c in simplify(case)):
            if time.monotonic() > deadline:
                return case, failure
            candidate = _without_dead_nodes(candidate)
            if repr(candidate) in tried or not _is_valid(candidate):
                continue
            tried.add(repr(candidate))
            found = find_failure(candidate)
            if found and found.kind == failure.kind:
                case, failure = candidate, found
                break
        else:
            return case, failure
