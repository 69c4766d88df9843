"""Data movement fuses into one trace, before and after arithmetic."""

import numpy as np
import pytest

from checking.compare import SHAPE_MODES, check, run
from harness.runtime import FuseError

SHAPE = (6, 35, 16)
VIEWS = {
    "transpose": lambda xp, x: xp.transpose(x, (2, 0, 1)),
    "flip": lambda xp, x: xp.flip(x, (0, 2)),
    "slice": lambda xp, x: xp.slice(xp.slice(x, 2, 1, 12), 1, 33, 11, -3),
    "halves": lambda xp, x: xp.sub(*xp.halves(x)),
    "merge": lambda xp, x: xp.merge(xp.transpose(x, (1, 0, 2)), 0),
    "reshape": lambda xp, x: xp.transpose(xp.reshape(x, (21, 160)), (1, 0)),
    "broadcast": lambda xp, x: xp.broadcast(xp.slice(x, 1, 4, 1), (2, 6, 5, 16)),
    "concat": lambda xp, x: xp.concat([x, xp.slice(x, 2, 3, 5), -x], 2),
    "pad": lambda xp, x: xp.pad(x, 7, (0, 2, -1), (1, -3, 4)),
    "update": lambda xp, x: xp.update(
        x, xp.slice(x, 1, 0, 9) * 2, (0, 3, 0), (1, 2, 1)
    ),
    "iota": lambda xp, x: (
        x * xp.cast(xp.iota(x, 1, "i32") - xp.iota(x, 2, "i32"), "f32")
    ),
}


@pytest.mark.parametrize("shapes", SHAPE_MODES)
@pytest.mark.parametrize("name", VIEWS)
def test_between_elementwise_ops(machine, random, name, shapes):
    function = lambda xp, x: VIEWS[name](xp, x + 1) * 3
    outcome = check(machine, function, random(SHAPE), shapes=shapes)
    assert outcome.counters["traces"] == 1


@pytest.mark.parametrize("name", VIEWS)
def test_under_a_reduction(machine, random, name):
    function = lambda xp, x: xp.max(VIEWS[name](xp, x + 1), 1)
    assert check(machine, function, random(SHAPE)).counters["traces"] == 1


@pytest.mark.parametrize("start", [0, 3])
def test_one_element_of_an_axis_as_long_as_another(machine, random, start):
    def function(xp, x):
        plane = xp.slice(x, 1, start, 1)
        return plane * xp.max(plane, 0, True)

    check(machine, function, random((4, 4, 64), "i32"))


@pytest.mark.devices("all")
@pytest.mark.parametrize("dtype", ["ui8", "bf16", "f32", "f64"])
def test_transposes_with_partial_tiles(machine, random, dtype):
    function = lambda xp, x, y: x + xp.transpose(y, (1, 0))
    for rows, columns in ((160, 96), (131, 67)):
        x, y = random((rows, columns), dtype), random((columns, rows), dtype)
        check(machine, function, x, y)


@pytest.mark.parametrize("shapes", SHAPE_MODES)
@pytest.mark.parametrize("axis", [0, 1])
def test_gathers(machine, random, axis, shapes):
    def function(xp, table, ids, index):
        return xp.take(table * 2, ids, axis) + 1, xp.pick(table, index, axis)

    ids, index = random((3, 7), "i64"), random(52, "i32")
    check(machine, function, random((52, 52)), ids, index, shapes=shapes)


@pytest.mark.parametrize("bad", [9, -10, 2**32 + 1, -(2**62)])
def test_an_index_out_of_range_is_reported_once(machine, random, bad):
    lookup = lambda xp, table, ids: xp.lookup(table, ids)
    table = random((9, 8))
    with pytest.raises(FuseError, match="out of range"):
        run(machine, lookup, table, np.int64([1, bad, 2]))
    check(machine, lookup, table, np.int64([1, 8, -9]))


@pytest.mark.parametrize("dtype", ["f32", "bf16", "i32"])
def test_matmul_with_a_broadcast_batch(machine, random, dtype):
    function = lambda xp, a, b: xp.relu(xp.matmul(a, b))
    check(machine, function, random((2, 9, 37), dtype), random((37, 20), dtype))


@pytest.mark.parametrize("shapes", ["static", "dynamic"])
@pytest.mark.parametrize("shape", [(6, 35), (131, 521), (3, 5, 7, 11)], ids=str)
def test_a_chain_of_transposed_reshapes_is_cut_where_it_grows(machine, shape, shapes):
    reverse, rounds = tuple(reversed(range(len(shape)))), 13

    def function(xp, x):
        for _ in range(rounds):
            x = xp.refold(xp.transpose(x, reverse), reverse)
        return x

    x = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    outcome = check(machine, function, x, shapes=shapes)
    assert 1 < outcome.counters["traces"] <= rounds


@pytest.mark.devices("real")
def test_a_dividend_of_subscripts_may_need_more_bits_than_any_tensor(machine):
    shape = (7, 2, 65537)

    def function(xp, x, first, middle, last):
        x = xp.reshape(xp.transpose(xp.take(x, middle, 1), (1, 2, 0)), shape)
        x = xp.take(xp.take(x, middle, 1), last, 2)
        for _ in range(2):
            x = xp.take(xp.reshape(xp.transpose(x, (2, 0, 1)), shape), first, 0)
            x = xp.take(x, middle, 1)
        return x

    x = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    check(machine, function, x, *(np.int32(range(n))[::-1].copy() for n in shape))
