"""Loops, branches, recursion and reads are steps around ordinary kernels."""

import os

import numpy as np
import pytest

from checking import control_generator
from harness.runtime import FuseError

HEAD = """
!t = tensor<16x8xf32>
!v = tensor<?xf32>
"""
CONSTANTS = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
"""


def main(signature, body, more=""):
    return f"{HEAD}{more}\nfunc.func @main{signature} {{{CONSTANTS}{body}\n}}"


def run(machine, source, *arguments, **options):
    outcome = machine.run(source, *arguments, **options)
    assert outcome.counters["host_ops"] == 0
    return outcome


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, 1e-5, 1e-6)


RECURRENCE = main(
    "(%x: !t, %w: tensor<8x8xf32>, %n: index) -> !t",
    """
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%h = %x) -> !t {
    %p = fuse.matmul %h, %w : (!t, tensor<8x8xf32>) -> !t
    %next = fuse.tanh %p : !t
    scf.yield %next : !t
  }
  return %r : !t""",
)


def test_a_counted_loop_reuses_its_buffers_and_never_waits(machine, random):
    x, w = random((16, 8)), random((8, 8)) / 8
    program = machine.compile(RECURRENCE)
    allocations = set()
    for trips in (0, 1, 3, 9):
        outcome = machine.call(program, x, w, np.int64(trips))
        expected = x
        for _ in range(trips):
            expected = np.tanh(expected @ w)
        close(outcome.results[0], expected)
        # One more launch copies the argument, which the loop must not change.
        assert outcome.counters["launches"] == trips + 1
        assert outcome.counters["readbacks"] == 0
        assert outcome.counters["executables_compiled"] <= (trips == 0)
        if trips:
            allocations.add(outcome.counters["allocations"])
    assert len(allocations) == 1


def test_a_donated_argument_is_carried_as_it_is(machine, random):
    x, w = random((16, 8)), random((8, 8)) / 8
    donated = [{"donated": True}]
    outcome = run(machine, RECURRENCE, x.copy(), w, np.int64(0), arguments=donated)
    assert (outcome.homes, outcome.counters["launches"]) == ([0], 0)
    outcome = run(machine, RECURRENCE, x.copy(), w, np.int64(2), arguments=donated)
    close(outcome.results[0], np.tanh(np.tanh(x @ w) @ w))


@pytest.mark.parametrize("result", [{"into": 0}, {"order": [1, 0]}])
def test_the_result_of_a_loop_goes_where_the_caller_says(machine, random, result):
    x, w = random((8, 16)).T, random((8, 8)) / 8
    expected = np.tanh(x @ w)
    outcome = run(machine, RECURRENCE, x, w, np.int64(1), results=[result])
    close(outcome.results[0], expected)
    assert outcome.homes == [result.get("into")]


def test_carried_tensors_may_swap_repeat_and_come_from_outside(machine, random):
    source = main(
        "(%x: !t, %n: index) -> (!t, !t, !t, !t)",
        """
  %y = fuse.neg %x : !t
  %r:3 = scf.for %i = %c0 to %n step %c1
      iter_args(%a = %y, %b = %y, %c = %x) -> (!t, !t, !t) {
    %sum = arith.addf %a, %c : !t
    %twice:2 = scf.for %j = %c0 to %i step %c1
        iter_args(%p = %sum, %q = %b) -> (!t, !t) {
      scf.yield %q, %p : !t, !t
    }
    scf.yield %twice#0, %twice#0, %y : !t, !t, !t
  }
  return %r#0, %r#1, %r#2, %y : !t, !t, !t, !t""",
    )
    x = random((16, 8))
    a, b, c = -x, -x, x
    for i in range(5):
        a = b = b if i % 2 else a + c
        c = -x
    outcome = run(machine, source, x, np.int64(5))
    np.testing.assert_array_equal(outcome.results, [a, b, c, -x])


ROWS = main(
    "(%x: tensor<64xf32>, %skip: index) -> tensor<32x64xf32>",
    """
  %c32 = arith.constant 32 : index
  %zeros = arith.constant dense<0.0> : tensor<32x64xf32>
  %r:2 = scf.for %i = %c0 to %c32 step %c1
      iter_args(%all = %zeros, %h = %x) -> (tensor<32x64xf32>, tensor<64xf32>) {
    %next = arith.addf %h, %x : tensor<64xf32>
    %keeps = arith.cmpi ne, %i, %skip : index
    %more = scf.if %keeps -> tensor<32x64xf32> {
      %u = tensor.insert_slice %next into %all[%i, 0] [1, 64] [1, 1]
          : tensor<64xf32> into tensor<32x64xf32>
      scf.yield %u : tensor<32x64xf32>
    } else {
      scf.yield %all : tensor<32x64xf32>
    }
    scf.yield %more, %next : tensor<32x64xf32>, tensor<64xf32>
  }
  return %r#0 : tensor<32x64xf32>""",
)


def test_a_loop_updates_what_it_carries_in_place(machine):
    x = np.arange(64, dtype=np.float32)
    if machine.is_simulated:
        machine.take_simulated_launches()
    outcome = run(machine, ROWS, x, np.int64(3))
    expected = np.outer(np.arange(2, 34), x)
    expected[3] = 0
    np.testing.assert_array_equal(outcome.results[0], expected)
    if machine.is_simulated:
        launches = machine.take_simulated_launches()
        stored = sum(launch["bytes_written"] for launch in launches)
        # The zeros, the copy of x, and a row or two in each iteration.
        assert stored == (32 + 1 + 32 + 31) * x.nbytes


def test_an_update_in_a_loop_spares_an_outer_tensor(machine, random):
    source = main(
        "(%x: !t, %row: tensor<8xf32>) -> !t",
        """
  %c3 = arith.constant 3 : index
  %base = fuse.neg %x : !t
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%old = %x) -> !t {
    %u = tensor.insert_slice %row into %base[%i, 0] [1, 8] [1, 1]
        : tensor<8xf32> into !t
    scf.yield %u : !t
  }
  return %r : !t""",
    )
    x, row = random((16, 8)), random((8,))
    expected = -x
    expected[2] = row
    np.testing.assert_array_equal(run(machine, source, x, row).results[0], expected)


def test_a_running_total_stays_on_the_device(machine, random):
    source = main(
        "(%x: !t, %log: !v, %n: index) -> (f32, !v)",
        """
  %zero = arith.constant 0.0 : f32
  %r:2 = scf.for %i = %c0 to %n step %c1
      iter_args(%total = %zero, %totals = %log) -> (f32, !v) {
    %row = tensor.extract_slice %x[%i, 0] [1, 8] [1, 1] : !t to tensor<8xf32>
    %most = fuse.max %row axes [0] : (tensor<8xf32>) -> tensor<f32>
    %scalar = tensor.extract %most[] : tensor<f32>
    %next = arith.addf %total, %scalar : f32
    %more = tensor.insert %next into %totals[%i] : !v
    scf.yield %next, %more : f32, !v
  }
  return %r#0, %r#1 : f32, !v""",
    )
    x = random((16, 8))
    log = np.zeros(20, np.float32)
    outcome = run(machine, source, x, log[:5], np.int64(5))
    close(outcome.results[0], x[:5].max(1).sum())
    close(outcome.results[1], x[:5].max(1).cumsum())
    assert outcome.counters["readbacks"] == 0
    with pytest.raises(FuseError, match="an element lies outside its tensor"):
        machine.run(source, x, log[:5], np.int64(6))
    with pytest.raises(FuseError, match=r"<source>:\d+:\d+: a slice or view lies"):
        machine.run(source, x, log, np.int64(17))


def test_a_while_loop_reads_one_element_an_iteration(machine):
    source = main(
        "(%x: !v) -> (!v, i32)",
        """
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %limit = arith.constant 100.0 : f32
  %r:2 = scf.while (%a = %x, %n = %zero) : (!v, i32) -> (!v, i32) {
    %sum = fuse.sum %a axes [0] : (!v) -> tensor<f32>
    %scalar = tensor.extract %sum[] : tensor<f32>
    %small = arith.cmpf olt, %scalar, %limit : f32
    scf.condition(%small) %a, %n : !v, i32
  } do {
  ^bb0(%b: !v, %m: i32):
    %longer = tensor.concat dim(0) %b, %b : (!v, !v) -> !v
    %next = arith.addi %m, %one : i32
    scf.yield %longer, %next : !v, i32
  }
  return %r#0, %r#1 : !v, i32""",
    )
    x = np.float32([1, 2, 4])
    outcome = run(machine, source, x)
    np.testing.assert_array_equal(outcome.results[0], np.tile(x, 16))
    assert (outcome.results[1], outcome.counters["readbacks"]) == (4, 5)


@pytest.mark.parametrize("specialize", [True, False])
def test_only_the_branch_that_is_taken_runs_and_checks(machine, random, specialize):
    source = main(
        "(%k: tensor<2xi8>, %x: !v, %y: !v) -> !v",
        """
  %narrow = tensor.extract %k[%c1] : tensor<2xi8>
  %case = arith.index_cast %narrow : i8 to index
  %r = scf.index_switch %case -> !v
  case -3 {
    %sum = arith.addf %x, %y : !v
    scf.yield %sum : !v
  }
  case 5 {
    scf.yield %y : !v
  }
  default {
    %minus = fuse.neg %x : !v
    scf.yield %minus : !v
  }
  return %r : !v""",
    )
    x, y = random((14,))[::2], random((3,))
    program = machine.compile(source, specialize=specialize)
    for case, second, expected in [(5, y, y), (0, y, -x), (-3, x, x + x)]:
        outcome = machine.call(program, np.int8([0, case]), x, second)
        np.testing.assert_array_equal(outcome.results[0], expected)
        assert outcome.counters["readbacks"] == 1
    with pytest.raises(FuseError, match=r"sizes differ .*: 7 and 3"):
        machine.call(program, np.int8([0, -3]), x, y)


def test_a_size_may_depend_on_data(machine, random):
    source = main(
        "(%x: !v, %sizes: tensor<?xi32>, %i: index) -> !v",
        """
  %size = tensor.extract %sizes[%i] : tensor<?xi32>
  %n = arith.index_cast %size : i32 to index
  %head = tensor.extract_slice %x[0] [%n] [1] : !v to !v
  %r = fuse.neg %head : !v
  return %r : !v""",
    )
    x, sizes = random((300,)), np.int32([301, 0, 257, 5])[::-1]
    program = machine.compile(source)
    for i in range(3):
        outcome = machine.call(program, x, sizes, np.int64(i))
        np.testing.assert_array_equal(outcome.results[0], -x[: sizes[i]])
    with pytest.raises(FuseError, match=r"outside its source .*\[301\] of \[300\]"):
        machine.call(program, x, sizes, np.int64(3))
    with pytest.raises(FuseError, match="an element lies outside its tensor"):
        machine.call(program, x, sizes, np.int64(4))


def test_packed_integers_are_read_carried_and_updated(machine):
    source = main(
        "(%wide: tensor<9xi8>, %i: index) -> tensor<9xi8>",
        """
  %x = arith.trunci %wide : tensor<9xi8> to tensor<9xi4>
  %element = tensor.extract %x[%i] : tensor<9xi4>
  %n = arith.index_cast %element : i4 to index
  %r = scf.for %j = %c0 to %n step %c1 iter_args(%a = %x) -> tensor<9xi4> {
    %one = tensor.splat %element : tensor<1xi4>
    %next = tensor.insert_slice %one into %a[%j] [1] [1]
        : tensor<1xi4> into tensor<9xi4>
    scf.yield %next : tensor<9xi4>
  }
  %y = arith.extsi %r : tensor<9xi4> to tensor<9xi8>
  return %y : tensor<9xi8>""",
    )
    x, program = np.int8([1, -2, 3, 5, 0, 0, -8, 7, 2]), machine.compile(source)
    for i in (1, 2, 3, 8):
        expected = x.copy()
        expected[: max(x[i], 0)] = x[i]
        outcome = machine.call(program, x, np.int64(i))
        np.testing.assert_array_equal(outcome.results[0], expected)


def test_the_counter_stops_short_of_overflow(machine):
    source = main(
        "(%x: tensor<f32>, %first: i8, %end: i8, %step: i8) -> tensor<f32>",
        """
  %r = scf.for %i = %first to %end step %step iter_args(%a = %x) -> tensor<f32> : i8 {
    %next = arith.addf %a, %x : tensor<f32>
    scf.yield %next : tensor<f32>
  }
  return %r : tensor<f32>""",
    )
    program, one = machine.compile(source), np.ones((), np.float32)
    outcome = machine.call(program, one, *np.int8([-128, 127, 100]))
    assert outcome.results[0] == 1 + len(range(-128, 127, 100))
    with pytest.raises(FuseError, match="step to be positive, got 0"):
        machine.call(program, one, *np.int8([0, 1, 0]))


def test_a_function_may_call_itself(machine, random):
    source = main(
        "(%x: !v, %n: index) -> (!v, index)",
        """
  %done = arith.cmpi eq, %n, %c0 : index
  %r:2 = scf.if %done -> (!v, index) {
    scf.yield %x, %c1 : !v, index
  } else {
    %m = arith.subi %n, %c1 : index
    %inner:2 = func.call @main(%x, %m) : (!v, index) -> (!v, index)
    %sum = arith.addf %inner#0, %x : !v
    %product = arith.muli %inner#1, %n : index
    scf.yield %sum, %product : !v, index
  }
  return %r#0, %r#1 : !v, index""",
    )
    x = random((10,))[::2]
    program = machine.compile(source)
    outcome = machine.call(program, x, np.int64(4))
    close(outcome.results[0], 5 * x)
    assert (outcome.results[1], outcome.counters["host_ops"]) == (24, 0)
    with pytest.raises(FuseError, match="nest more than 1000 deep"):
        machine.call(program, x, np.int64(-1))


def test_a_loop_leaves_the_kernels_beside_it_as_they_were(machine, random):
    def with_state(body):
        return main(
            "(%a: tensor<64x64xf32>, %s: !t) -> (tensor<64x64xf32>, !t)",
            f"""
  %c5 = arith.constant 5 : index
  %p = fuse.matmul %a, %a
      : (tensor<64x64xf32>, tensor<64x64xf32>) -> tensor<64x64xf32>
  {body}
  return %p, %r : tensor<64x64xf32>, !t""",
        )

    plain = with_state("%r = tensor.cast %s : !t to !t")
    looping = with_state("""
  %r = scf.for %i = %c0 to %c5 step %c1 iter_args(%h = %s) -> !t {
    %next = fuse.tanh %h : !t
    scf.yield %next : !t
  }""")
    arguments = random((64, 64)), random((16, 8))
    (product,) = run(machine, plain, *arguments).launches
    assert product in run(machine, looping, *arguments).launches


def test_globals_are_constants_and_the_index_dialect_gives_sizes(machine, random):
    source = main(
        "(%x: !v) -> !v",
        """
  %w = ml_program.global_load_const @w : tensor<4xf32>
  %n = tensor.dim %x, %c0 : !v
  %one = index.constant 1
  %m = index.sub %n, %one
  %tail = tensor.extract_slice %x[1] [%m] [1] : !v to !v
  %r = tensor.concat dim(0) %tail, %w : (!v, tensor<4xf32>) -> !v
  return %r : !v""",
        "ml_program.global private @w(dense<[1., 2., 3., 4.]> : tensor<4xf32>)"
        " : tensor<4xf32>",
    )
    x = random((6,))
    outcome = run(machine, source, x)
    np.testing.assert_array_equal(outcome.results[0], [*x[1:], 1, 2, 3, 4])
    assert outcome.counters["launches"] == 1


def test_an_error_names_its_place_and_both_shapes(machine, random):
    source = main(
        "(%x: !v) -> tensor<4xf32>",
        """
  %r = tensor.cast %x : !v to tensor<4xf32> loc("model.py":12:3)
  return %r : tensor<4xf32>""",
    )
    expected = r"model.py:12:3: .*\(\[3\] to \[4\]\): 3 and 4; .*f32\[3\]"
    with pytest.raises(FuseError, match=expected):
        machine.run(source, random((3,)))


@pytest.mark.devices("real")
@pytest.mark.parametrize("seed", range(int(os.environ.get("FUSE_TEST_SEEDS", 10))))
def test_random_nests(machine, seed):
    program, rng = control_generator.ControlProgram(seed), np.random.default_rng(seed)
    shape = control_generator.ROWS, control_generator.COLUMNS
    x, y = rng.integers(-99, 99, (2, *shape), np.int32)
    n = np.int64(seed % 4)
    expected = [result.copy() for result in program.evaluate(x, y, n)]
    options = [
        {},
        {"arguments": [{"donated": True}] * 2},
        {"results": [{"into": 1}, {"order": [1, 0]}]},
        {"arguments": [{"strided": True}, {"donated": True}], "results": [{"into": 0}]},
        {"fusion": False, "specialize": False},
    ][seed % 5]
    outcome = machine.run(program.source(), x, y, n, **options)
    np.testing.assert_array_equal(outcome.results, expected, program.source())


@pytest.mark.parametrize("tool", ["fuse-compile", "fuse-opt"])
def test_a_loop_survives_a_file(machine, commands, tool):
    path = commands.write("rows.mlir", ROWS)
    if tool == "fuse-opt":
        pipeline = f"--fuse-gpu-pipeline=target={commands.target}"
        stored = commands.succeed(tool, path, pipeline)
    else:
        output = path.with_suffix(".fuse")
        commands.succeed(tool, path, "--target", commands.target, "-o", output)
        stored = output.read_bytes()
    x = np.arange(64, dtype=np.float32)
    outcome = run(machine, stored, x, np.int64(-1))
    np.testing.assert_array_equal(outcome.results[0], np.outer(np.arange(2, 34), x))
