"""Each strategy and vector width, forced on sizes that would not pick it."""

import pytest

from checking.compare import check, run
from harness.runtime import FuseError

ALONG_ROWS = {
    "thread-per-row": "inner_threads=1,row_threads=64",
    "part-of-a-wave": "inner_threads=8,row_threads=16",
    "wave": "inner_threads=32,row_threads=4",
    "wide-wave": "inner_threads=64,row_threads=2",
    "workgroup": "inner_threads=256,row_threads=1",
    "unrolled": "inner_threads=16,row_threads=4,inner_unroll=3,row_unroll=2",
    "several-row-tiles": "inner_threads=32,row_threads=2,row_tiles=3",
    "split": "inner_threads=32,row_threads=2,inner_unroll=1,split=2",
    "chunked": "inner_threads=4,inner_unroll=2,chunk=3",
    "streaming": "streaming=1",
    "wide-indices": "index_bits=64",
    **{f"width-{width}": f"width={width}" for width in (1, 2, 4, 8)},
}
HELD = {
    "in-registers": "hold=1,width=1",
    "in-workgroup-memory": "hold=2",
    "read-again": "hold=0",
    "cluster": "cluster=4,hold=1,width=1,inner_threads=8",
    "cluster-of-several-waves": "cluster=2,hold=1,width=1,inner_threads=64",
    "cluster-in-workgroup-memory": "cluster=8,hold=2,inner_threads=8,inner_unroll=1",
}


def each(schedules):
    return pytest.mark.parametrize("schedule", schedules.values(), ids=list(schedules))


def check_forced(machine, function, *arguments, schedule, **options):
    outcome = check(machine, function, *arguments, schedule=schedule, **options)
    assert outcome.counters["traces"] == 1
    return outcome


@each(ALONG_ROWS)
@pytest.mark.parametrize("axis", [0, 1])
def test_sibling_reductions(machine, random, axis, schedule):
    def function(xp, x):
        return xp.sum(x * x, axis) + 1, xp.argmax(x, axis)

    x = random((24, 1000) if axis else (1000, 24), "f16")
    check_forced(machine, function, x, schedule=schedule)


@each(ALONG_ROWS | HELD)
@pytest.mark.parametrize("axis", [0, 1])
def test_dependent_reductions(machine, random, axis, schedule):
    length = 56 if "hold=1" in schedule else 500
    x = random((8, length) if axis else (length, 8), "bf16")
    check(machine, lambda xp, x: xp.softmax(x, axis), x, schedule=schedule)


@pytest.mark.devices("real")
@pytest.mark.parametrize("shapes", ["static", "dynamic"])
@pytest.mark.parametrize(
    ("shape", "axis"), [((3, 70001), 1), ((2, 2**17), 1), ((3000, 44), 0)]
)
def test_rows_too_long_for_one_workgroup(machine, random, shape, axis, shapes):
    def function(xp, x):
        centered = x - xp.max(x, axis, True)
        total = xp.sum(centered, axis, True)
        return centered * total, total

    check_forced(machine, function, random(shape, "i32"), schedule="", shapes=shapes)


@pytest.mark.parametrize("schedule", ["peel=0", "peel=1", "peel=1,split=1"])
def test_odd_rows(machine, random, schedule):
    x = random((9, 2051), "bf16")
    check_forced(machine, lambda xp, x: xp.logsumexp(x, 1), x, schedule=schedule)


@pytest.mark.parametrize(
    "schedule", ["groups=1", "groups=3", "groups=1000", "prefetch=0", "row_unroll=2"]
)
def test_rows_and_columns_in_one_pass(machine, random, schedule):
    def function(xp, x):
        centered = x - xp.max(x, 1, True)
        return centered, xp.sum(centered, 0)

    check_forced(machine, function, random((77, 136), "i32"), schedule=schedule)


@pytest.mark.parametrize("unroll", [1, 3])
@pytest.mark.parametrize("width", [1, 2, 4, 8, 16])
def test_elementwise_with_mixed_element_sizes(machine, random, width, unroll):
    def function(xp, mask, x, bias):
        return xp.select(mask, xp.cast(x, "f64") + bias, 0), xp.gt(x, 0)

    arguments = random((37, 48), "i1"), random((37, 48), "f16"), random(48, "f64")
    schedule = f"width={width},row_unroll={unroll}"
    check_forced(machine, function, *arguments, schedule=schedule)


def test_a_forced_schedule_is_the_one_that_runs(machine, random):
    function, x = (lambda xp, x: xp.sum(x, 1)), random((4, 8192))
    whole = check(machine, function, x, schedule="width=2,split=0")
    assert ["width=2" in launch["description"] for launch in whole.launches] == [True]
    split = check(machine, function, x, schedule="width=2,inner_unroll=1,split=1")
    assert split.counters["launches"] == 2


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        ("width=3", "'width' must be a power of two"),
        ("colour=1", "unknown schedule field 'colour'"),
    ],
)
def test_a_bad_schedule_is_refused(machine, random, schedule, message):
    with pytest.raises(FuseError, match=message):
        run(machine, lambda xp, x: x + 1, random(8), schedule=schedule)
