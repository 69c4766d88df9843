"""Arguments of any shape and layout, and results in any place."""

import ctypes

import numpy as np
import pytest
from numpy.lib.array_utils import byte_bounds

from checking.arrays import Layout
from checking.compare import SHAPE_MODES, check, run, source_for
from harness.builder import Type, build

LAYOUTS = {
    "column-major": Layout(column_major=True),
    "padded": Layout(padding=(3,)),
    "padded-aligned": Layout(padding=(8,)),
    "every-other": Layout(steps=(2, 2)),
    "reversed": Layout(steps=(-1, -1)),
    "reversed-rows": Layout(steps=(-3, 1)),
    "repeated-rows": Layout(steps=(0, 1)),
    "repeated-columns": Layout(steps=(0,)),
    "misaligned": Layout(offset=1),
    "everything": Layout(True, (-2, 3), (1, 2), 3),
}
each_layout = pytest.mark.parametrize("layout", LAYOUTS.values(), ids=list(LAYOUTS))
each_shape_mode = pytest.mark.parametrize("shapes", SHAPE_MODES)


def memory_of(array):
    begin, end = byte_bounds(array)
    return ctypes.string_at(begin, end - begin)


def double(xp, x):
    return x * 2


def rows_and_columns(xp, x):
    return x - xp.max(x, 1, True), xp.sum(x, 0)


@each_layout
@pytest.mark.parametrize("dtype", ["f32", "i16"])
def test_layouts_are_read_in_place(machine, random, dtype, layout):
    outcome = check(machine, rows_and_columns, layout.apply(random((21, 136), dtype)))
    assert outcome.counters["argument_copies"] == 0


@each_layout
def test_one_strided_executable_takes_every_layout(machine, random, layout):
    x = layout.apply(random((21, 136)))
    options = {"shapes": "ahead-of-time", "arguments": [{"strided": True}]}
    assert (
        check(machine, rows_and_columns, x, **options).counters["argument_copies"] == 0
    )


@each_layout
def test_a_dense_executable_copies_other_layouts(machine, random, layout):
    x = layout.apply(random((21, 136)))
    outcome = check(machine, double, x, shapes="ahead-of-time")
    assert outcome.counters["argument_copies"] == 1


@pytest.mark.parametrize("dtype", ["i8", "f16", "f32"])
def test_every_misalignment_of_odd_rows(machine, random, dtype):
    x = random((3, 1031), dtype)
    for offset in range(16 // x.itemsize):
        shifted = Layout(offset=offset).apply(x)
        check(machine, lambda xp, x: xp.max(x, 1), shifted, shapes="dynamic")


@each_shape_mode
def test_zero_dimensions(machine, random, shapes):
    def function(xp, s, x):
        return s * s + 1, x * s, xp.sum(x, (0, 1)) - s

    check(machine, function, random(()), random((3, 5)), shapes=shapes)


@each_shape_mode
@pytest.mark.parametrize("shape", [(0, 5), (5, 0), (0, 0)], ids=str)
def test_empty_tensors(machine, random, shape, shapes):
    def function(xp, x):
        folds = xp.sum(x, 0), xp.prod(x, 1), xp.mean(x, 1), xp.max(x, 0)
        return x + 1, *folds, xp.all(x, (0, 1))

    check(machine, function, random(shape), shapes=shapes)


@pytest.mark.parametrize("specialize", [True, False])
def test_a_dynamic_extent_may_be_one(machine, random, specialize):
    source = build(lambda xp, a, b: a - b, [Type("f32", (None, None))] * 2)
    program = machine.compile(source, specialize=specialize)
    for shapes in (
        ((4, 8), (4, 8)),
        ((1, 8), (4, 8)),
        ((4, 1), (1, 8)),
        ((1, 1), (0, 8)),
    ):
        a, b = map(random, shapes)
        np.testing.assert_array_equal(machine.call(program, a, b).results[0], a - b)


@pytest.mark.parametrize("specialize", [True, False])
def test_one_program_follows_changing_sizes(machine, random, specialize):
    source = source_for(rows_and_columns, [random((2, 2), "i32")], "dynamic")
    program = machine.compile(source, specialize=specialize)
    for shape in (8, 64), (8, 63), (1, 64), (300, 4), (2, 5000), (70, 1), (8, 64):
        x = random(shape, "i32")
        shifted, sums = machine.call(program, x).results
        np.testing.assert_array_equal(shifted, x - x.max(1, keepdims=True))
        np.testing.assert_array_equal(sums, x.sum(0))


@each_shape_mode
@pytest.mark.parametrize("order", [(0, 2, 1), (2, 0, 1)], ids=str)
def test_order_of_a_result(machine, random, order, shapes):
    options = {"shapes": shapes, "results": [{"order": order}]}
    outcome = check(machine, double, random((3, 40, 18)), **options)
    assert outcome.results[0].transpose(order).flags.c_contiguous
    assert outcome.counters["launches"] == 1


@pytest.mark.parametrize("name", ["padded", "reversed", "misaligned", "everything"])
def test_a_result_into_an_argument_spares_its_gaps(machine, random, name):
    x, layout = random((9, 40)), LAYOUTS[name]
    target, wanted = layout.apply(random((9, 40))), layout.apply(x * 2)
    outcome = run(machine, lambda xp, x, _: x * 2, x, target, results=[{"into": 1}])
    assert outcome.homes == [1]
    assert memory_of(target) == memory_of(wanted)


@pytest.mark.parametrize(
    "place",
    [{"results": [{"into": 0}]}, {"arguments": [{"donated": True}]}],
    ids=["into", "donated"],
)
class TestOverwritingAnArgument:
    def test_elementwise_runs_in_place(self, machine, random, place):
        outcome = check(
            machine, lambda xp, a, b: a * b + a, *random((2, 9, 40)), **place
        )
        assert outcome.homes == [0]
        assert outcome.counters["launches"] == 1

    def test_rows_are_read_before_they_are_written(self, machine, random, place):
        check(machine, lambda xp, x: xp.softmax(x, 1), random((5, 3000)), **place)

    def test_through_a_transpose(self, machine, random, place):
        n = 72 if machine.is_simulated else 1024
        function = lambda xp, a: xp.transpose(a, (1, 0)) + a * 10
        check(machine, function, random((n, n)), **place)

    def test_through_a_shifted_slice(self, machine, random, place):
        function = lambda xp, v: xp.update(v, xp.slice(v, 0, 0, 4999), (1,), (1,))
        check(machine, function, random(5000, "i32"), **place)

    def test_while_a_larger_result_repeats_it(self, machine, random, place):
        function = lambda xp, b, x: (b + 1, x * (b + 1))
        check(machine, function, random(64), random((600, 64)), **place)

    def test_in_a_kernel_whose_fold_is_never_used(self, machine, random, place):
        def function(xp, a, b, x):
            return xp.update(xp.argmin(x, 0), b, (), ()), a * b

        arguments = (random(shape, "i64") for shape in ((), (), 3))
        check(machine, function, *arguments, **place)

    def test_while_a_later_trace_needs_it(self, machine, random, place):
        function = lambda xp, a: (a + 1, xp.flip(a, (0,)) * xp.sum(a + 1, (0, 1)))
        check(machine, function, random((40, 64), "i32"), **place)


def test_two_donated_arguments_are_not_mixed_up(machine, random):
    function = lambda xp, a, b: (a + b, a - b)
    outcome = check(
        machine, function, *random((2, 500)), arguments=[{"donated": True}] * 2
    )
    assert set(outcome.homes) == {0, 1}


def test_results_that_repeat_or_are_arguments(machine, random):
    def function(xp, x, unused):
        y = x + 1
        return y, x, y

    check(machine, function, random(50), random(3))
