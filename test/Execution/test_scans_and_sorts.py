"""Scans, sorts and scatters: answers, what fuses, and what is reported."""

import numpy as np
import pytest

from checking.compare import SHAPE_MODES, check, differing_bits, mismatches, run
from checking.reference import evaluate
from harness.builder import Type, build
from harness.runtime import FuseError

SCATTERS = ("scatter", "scatter_add", "scatter_mul", "scatter_min", "scatter_max")
SMALL_PARTS = "look_back=1,inner_threads=32,inner_unroll=1"


@pytest.mark.parametrize("dtype", ["f32", "bf16", "f64", "i8", "ui32"])
@pytest.mark.parametrize("axis", [0, 1])
def test_each_scan(machine, random, dtype, axis):
    names = ["cumsum", "cummin", "cummax", "cumprod"]
    names += ["logcumsumexp"] * (dtype in ("f32", "bf16"))
    x = random((21, 36), dtype, special=0.002)
    scans = lambda xp, x: [xp.scan(name, x, axis, axis == 0) for name in names]
    outcome = check(machine, scans, x, labels=names, known=0.6)
    assert outcome.counters["launches"] == 1


@pytest.mark.devices("all")
def test_scans_of_every_length(machine, random):
    for n in (0, 1, 3, 32, 65, 1024, 4099):
        x = random((3, n), "i32")
        check(machine, lambda xp, x: xp.cumsum(x, 1), x, shapes="dynamic")
    check(machine, lambda xp, x: xp.cumsum(x, 0), x.T.copy(), shapes="dynamic")


@pytest.mark.parametrize("shapes", SHAPE_MODES)
def test_a_scan_fuses_on_both_sides(machine, random, shapes):
    def function(xp, x):
        sums = xp.cumsum(xp.softmax(x, 1), 1)
        return sums * 2, xp.sum(sums, 1)

    outcome = check(machine, function, random((7, 300)), shapes=shapes)
    assert outcome.counters["launches"] == 1


@pytest.mark.parametrize("axis", [0, 1])
def test_long_scans_are_split(machine, random, axis):
    def function(xp, x):
        sums = xp.cumsum(x - xp.max(x, axis, True), axis)
        return xp.scan("cummax", sums, axis), xp.sum(sums, axis)

    x = random((2, 5003) if axis else (1203, 4), "i32")
    outcome = check(machine, function, x, schedule="split=2,inner_unroll=1")
    assert outcome.counters["traces"] == 1
    assert any("totals of" in launch["description"] for launch in outcome.launches)


@pytest.mark.devices("real")
@pytest.mark.parametrize("shapes", SHAPE_MODES)
@pytest.mark.parametrize("shape", [(1, 2**21 + 3), (3, 70000), (2, 4097)])
@pytest.mark.parametrize("schedule", ["", SMALL_PARTS])
def test_long_scans_in_a_single_pass(machine, random, shape, shapes, schedule):
    def function(xp, x):
        return xp.scan("cummax", xp.cumsum(xp.cast(x, "i64"), 1), 1, True), x + 1

    def chained(xp, x):
        return xp.cumsum(xp.scan("cummin", x, 1) + x, 1)

    for each in (function, chained):
        check(machine, each, random(shape, "i32"), schedule=schedule, shapes=shapes)


def test_a_scan_keeps_the_order_of_its_operands(machine, random):
    """A linear recurrence is associative, and not commutative."""
    source = """
    func.func @main(%a: tensor<3x3001xi32>, %b: tensor<3x3001xi32>)
        -> tensor<3x3001xi32> {
      %p, %h = fuse.scan %a, %b axis 1 identity [1 : i32, 0 : i32]
          : (tensor<3x3001xi32>, tensor<3x3001xi32>)
          -> (tensor<3x3001xi32>, tensor<3x3001xi32>) {
      ^bb0(%a0: i32, %b0: i32, %a1: i32, %b1: i32):
        %factor = arith.muli %a0, %a1 : i32
        %scaled = arith.muli %b0, %a1 : i32
        %term = arith.addi %scaled, %b1 : i32
        fuse.yield %factor, %term : i32, i32
      }
      return %h : tensor<3x3001xi32>
    }"""
    a, b = random((3, 3001), "i32") | 1, random((3, 3001), "i32")
    expected = b.copy()
    for i in range(1, b.shape[1]):
        expected[:, i] += expected[:, i - 1] * a[:, i]
    for schedule in ("", "split=1,width=4,inner_unroll=2", SMALL_PARTS):
        (result,) = machine.run(source, a, b, schedule=schedule).results
        np.testing.assert_array_equal(result, expected)


def test_a_product_stays_tiled_beside_a_scan(machine, random):
    function = lambda xp, a, b: xp.cumsum(xp.matmul(a, b), 1)
    outcome = check(machine, function, random((128, 64)), random((64, 128)))
    assert outcome.counters["traces"] == 2


def both_sorts(*options):
    return lambda xp, x: [xp.sort(name, x, *options) for name in ("sort", "argsort")]


@pytest.mark.parametrize("dtype", ["f32", "f16", "f64", "i1", "i8", "ui32", "i64"])
def test_long_rows_are_sorted_by_digits(machine, random, dtype):
    x = random((2, 33000), dtype, special=0.1)
    outcome = check(machine, both_sorts(1, dtype != "f32"), x)
    has_digits = any("put" in launch["description"] for launch in outcome.launches)
    assert has_digits == (x.itemsize < 8)


@pytest.mark.parametrize("dtype", ["f32", "f16", "f64", "i1", "i8", "ui32", "i64"])
def test_sorts_are_stable_on_each_type(machine, random, dtype):
    x = random((5, 37), dtype, special=0.2)
    x[:, 20:] = x[:, :17]
    assert check(machine, both_sorts(1, True), x).counters["launches"] == 1
    assert check(machine, both_sorts(0), x).counters["launches"] == 1


@pytest.mark.devices("all")
@pytest.mark.parametrize("length", [2, 8, 129, 4096, 4500])
def test_sorts_of_every_length(machine, random, length):
    outcome = check(machine, both_sorts(1), random((2, length), special=0.05))
    # All beside a sort is scalar on the CPU, which may make its keys apart.
    most = 2 if machine.name == "cpu" else 1
    assert (outcome.counters["launches"] <= most) == (length <= 4096)


def test_one_program_sorts_rows_of_any_length(machine, random):
    for length in (0, 1, 256, 700, 1500):
        check(machine, both_sorts(1), random((2, length), "i16"), shapes="dynamic")


def test_a_sort_fuses_on_both_sides(machine, random):
    def function(xp, x):
        ordered = xp.sort("sort", xp.softmax(x, 1), 1, True, None, 128)
        return xp.cumsum(ordered, 1)

    outcome = check(machine, function, random((9, 100)), shapes="dynamic")
    assert outcome.counters["launches"] == 1


@pytest.mark.parametrize("first", [0, 1, 8, 20])
def test_top_k(machine, random, first):
    x = random((6, 90), special=0.05)
    x[:, 50:] = x[:, :40]
    assert check(machine, both_sorts(1, True, first), x).counters["launches"] <= 2


def test_a_row_must_fit_its_bounds(machine, random):
    with pytest.raises(FuseError, match="longer than 8"):
        run(machine, both_sorts(0, False, None, 8), random((9,)), shapes="dynamic")
    with pytest.raises(FuseError, match="shorter than 12"):
        run(machine, both_sorts(0, False, 12), random((9,)), shapes="dynamic")


@pytest.mark.parametrize("count", [0, 5, 70])
@pytest.mark.parametrize("width", [1, 6], ids=["slices", "elements"])
def test_each_scatter(machine, random, count, width):
    ids = np.random.default_rng(0).integers(-11, 11, (count, width))
    scatters = lambda xp, *x: [xp.scatter(name, *x, 0) for name in SCATTERS]
    check(machine, scatters, random((11, 6)), ids, random((count, 6)), labels=SCATTERS)


@pytest.mark.parametrize("reach", [2**16 - 1, 2**16])
def test_an_index_and_its_position_just_fit_a_word_or_do_not(machine, random, reach):
    ids = np.random.default_rng(0).integers(reach, size=2**15 + 9)
    ids[-3:] = reach - 1
    function = lambda xp, *x: xp.scatter("scatter_add", *x, 0)
    check(machine, function, random((reach,), "i32"), ids, random(ids.shape, "i32"))


def test_many_columns_are_scanned_whole(machine, random):
    x = random((270, 80001), "i32")
    outcome = check(machine, lambda xp, x: xp.cumsum(x, 0), x)
    assert outcome.counters["launches"] == 1


def test_rows_that_share_a_large_operand(machine, random):
    def distances(xp, x, y):
        return xp.sum(xp.abs(x - y), 2)

    check(machine, distances, random((3, 1, 700), "i32"), random((1, 3001, 700), "i32"))


def test_colliding_sums_repeat_their_bits(machine, random):
    def function(xp, x, ids, rows):
        return xp.segment_sum(x, ids, rows * 2)

    ids = np.random.default_rng(0).choice([0, 3, 3, 3, 8], 900)
    arguments = random((9, 4)), ids, random((900, 4))
    first, second = (
        check(machine, function, *arguments, shapes="dynamic").results[0]
        for _ in range(2)
    )
    assert differing_bits(first, second) == 0


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_runs_that_cross_blocks(machine, random, dtype):
    def function(xp, x, ids, rows):
        return [xp.scatter(name, x, ids, rows, 0) for name in SCATTERS[1::3]]

    # Runs of one, and runs that end with a block, fill one or span several.
    lengths = [1, 63, 64, 1, 1, 200, 0, 2, 55, 1, 30]
    ids = np.random.default_rng(0).permutation(np.repeat(np.arange(11), lengths))
    arguments = random((12, 9), dtype), ids[:, None], random((len(ids), 9), dtype)
    source = build(
        function,
        [Type(dtype, (12, 9)), Type("i64", (None, 1)), Type(dtype, (None, 9))],
    )
    results = machine.run(source, *arguments).results
    assert not mismatches(evaluate(function, list(arguments)), results)


@pytest.mark.parametrize("count", [3, 40])
@pytest.mark.parametrize("bad", [7, -8])
def test_a_bad_index_is_reported(machine, random, count, bad):
    ids = np.zeros(count, np.int64)
    ids[-1] = bad
    scatter = lambda xp, *x: xp.scatter("scatter_add", *x, 0)
    with pytest.raises(FuseError, match="scatter index out of range"):
        run(machine, scatter, random((7,)), ids, random((count,)))
