"""Builds a function for its arguments, runs it, and holds it to the reference."""

import numpy as np

from checking.reference import evaluate
from harness import builder
from harness.dtypes import name_of

# How a program learns its sizes: from its types, from each call's shape class,
# or only when it runs.
SHAPE_MODES = ("static", "dynamic", "ahead-of-time")


def source_for(function, arguments, shapes="static"):
    """A NumPy scalar becomes a scalar argument."""
    declared = tuple if shapes == "static" else builder.dynamic
    types = [
        builder.Type(
            name_of(x.dtype), declared(x.shape) if isinstance(x, np.ndarray) else None
        )
        for x in arguments
    ]
    return builder.build(function, types)


def run(machine, function, *arguments, shapes="static", **options):
    source = source_for(function, arguments, shapes)
    specialize = shapes != "ahead-of-time"
    return machine.run(source, *arguments, specialize=specialize, **options)


def mismatches(expected, results):
    pairs = enumerate(zip(expected, results, strict=True))
    return {i: text for i, (bounds, x) in pairs if (text := bounds.mismatch(x))}


def check(machine, function, *arguments, labels=None, known=0.9, **options):
    """Runs `function(xp, *arguments)`, and returns the outcome if it is right.

    The reference must know the answer for a fraction `known` of each result.
    """
    expected = evaluate(function, [x.copy() for x in arguments])
    labels = labels or range(len(expected))
    for label, bounds in zip(labels, expected, strict=True):
        unknown = bounds.unknown.sum()
        assert unknown <= (1 - known) * bounds.unknown.size, f"{label} is not known"
    outcome = run(machine, function, *arguments, **options)
    wrong = mismatches(expected, outcome.results)
    lines = [f"result {labels[i]}: {text}" for i, text in wrong.items()]
    lines += [launch["description"] for launch in outcome.launches[:4]]
    assert not wrong, "\n".join(lines)
    return outcome


def differing_bits(a, b):
    """How many elements differ. All NaNs count as one."""
    bits = f"u{a.itemsize}"
    with np.errstate(invalid="ignore"):
        return int(((a.view(bits) != b.view(bits)) & ((a == a) | (b == b))).sum())
