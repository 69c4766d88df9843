"""Every elementwise op and cast on every type, against NumPy."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest

from checking.arrays import special_values
from checking.compare import check
from checking.generator import DISTRIBUTIONS, SCANS, SCATTERS, SORTS
from checking.reference import Reference
from checking.semantics import ELEMENTWISE, REDUCTION_TYPES
from harness.dtypes import ALL_FLOATS, DTYPES, PACKED, PLAIN, WIDER

# Compiling takes most of the time, so one program holds this many ops.
BATCH = 16


def batches():
    # All 8-bit floats compute in f32. These two lack infinities, and the second -0.
    for dtype in (*PLAIN, *PACKED, "f8E4M3FN", "f8E5M2FNUZ"):
        kind = WIDER.get(dtype, dtype)
        names = [name for name, op in ELEMENTWISE.items() if kind in op.types]
        for start in range(0, len(names), BATCH):
            batch = names[start : start + BATCH]
            yield pytest.param(dtype, batch, id=f"{dtype}-{batch[0]}..{batch[-1]}")


def operands(random, dtype):
    """Every pair of special values, then random ones at several scales."""
    pairs = np.array(list(itertools.product(special_values(dtype), repeat=2)))
    for special in (*pairs.T, pairs[::-1, 0]):
        if dtype in ALL_FLOATS:
            ordinary = random(400, "f64") * np.repeat([1e-3, 1, 1, 6, 50], 80)
        else:
            ordinary = np.abs(random(400, "i64")) % np.repeat([8, 50], 200)
        yield np.concatenate([special, ordinary.astype(DTYPES[dtype])])


def test_the_reference_knows_every_named_op():
    table = Path(__file__).parents[2] / "include/mlir-fuse/Dialect/OpTable.td"
    names = set(re.findall(r'^def \w+ : \w+<"(\w+)"', table.read_text(), re.MULTILINE))
    known = {*ELEMENTWISE, *REDUCTION_TYPES, *dir(Reference), "select"}
    known |= {*SCANS, *SORTS, *SCATTERS, *(f"random_{x}" for x in DISTRIBUTIONS)}
    # The reference has these two as sample_std and pick.
    assert names - known == {"std", "take_along_axis"}


@pytest.mark.parametrize(("dtype", "names"), list(batches()))
def test_ops(machine, random, dtype, names):
    def function(xp, *xs):
        return [xp.elementwise(name, *xs[: ELEMENTWISE[name].arity]) for name in names]

    outcome = check(
        machine, function, *operands(random, dtype), labels=names, known=0.3
    )
    assert outcome.counters["traces"] == 1


@pytest.mark.parametrize("dtype", DTYPES)
def test_casts(machine, random, dtype):
    others = [other for other in DTYPES if other != dtype]
    # Random bits reach the integers and doubles that must be rounded, and only once.
    noise = np.random.default_rng(0).integers(0, 256, 2048, np.uint8)
    noise &= 1 if dtype == "i1" else 0xF if dtype in PACKED else 0xFF
    noise = noise.view(DTYPES[dtype])[:256]
    x = np.concatenate([next(operands(random, dtype)), noise])
    casts = lambda xp, x: [xp.cast(x, other) for other in others]
    check(machine, casts, x, labels=others, known=0.3)


def test_bitcasts(machine, random):
    pairs = [("f32", "i32"), ("ui16", "bf16"), ("f64", "ui64"), ("bf16", "f16")]

    def function(xp, *xs):
        return [xp.bitcast(x, to) for x, (_, to) in zip(xs, pairs, strict=True)]

    check(machine, function, *(random(70, dtype) for dtype, _ in pairs))


@pytest.mark.parametrize("length", [1, 2, 67])
def test_the_low_bits_of_a_computed_float(machine, random, length):
    narrowings = {"f64": "i64 i32 i16 i8", "f32": "i32 i16 i8", "f16": "i16 i8"}

    def function(xp, *xs):
        for x, types in zip(xs, narrowings.values(), strict=True):
            whole, *parts = types.split()
            yield from (xp.cast(xp.bitcast(x * x, whole), part) for part in parts)

    xs = (random(length, dtype) for dtype in narrowings)
    check(machine, lambda *arguments: list(function(*arguments)), *xs)


def test_select_on_every_type(machine, random):
    def function(xp, condition, *xs):
        return [xp.select(condition, x, xp.flip(x, (0,))) for x in xs]

    xs = [random(131, dtype, special=0.2) for dtype in DTYPES]
    check(machine, function, random(131, "i1"), *xs, labels=list(DTYPES))


def test_run_time_scalars_of_every_type(machine, random):
    dtypes = [dtype for dtype in DTYPES if dtype != "i1" and dtype[0] != "u"]
    xs = [random(40, dtype) for dtype in dtypes]

    def function(xp, *arguments):
        return [x - s for s, x in zip(arguments[::2], arguments[1::2], strict=True)]

    check(machine, function, *(a for x in xs for a in (x[3], x)), labels=dtypes)


def test_integer_division_by_zero_spares_the_other_elements(machine):
    def function(xp, a, b):
        return [
            xp.elementwise(name, a, b) for name in ("div", "rem", "mod", "floor_div")
        ]

    a, b = np.int32([7, -(2**31), -9, 8]), np.int32([0, -1, 2, -3])
    check(machine, function, a, b, known=0.5)
