"""Small programs that each need one rule of the compiler, or of its back ends."""

import numpy as np
import pytest

from checking.compare import check
from harness.builder import Type, build
from harness.dtypes import DTYPES


def test_awaited_columns_beside_rows_and_other_columns(machine, random):
    def function(xp, x):
        first = xp.max(x * 2, 0)
        return first, x - xp.logsumexp(x, 0), xp.argmax(x, 1)

    check(machine, function, random((32, 3)))


def test_a_trace_that_changes_after_fusion(machine, random):
    def function(xp, x, y):
        turned = xp.transpose(xp.transpose(xp.max(x, 1, True), (1, 0, 2)), (2, 0, 1))
        cut = xp.pad(xp.logsumexp(turned, 1), 1, (0, 0), (-1, 0))
        return xp.select(xp.cast(turned, "i1"), y, cut)

    check(machine, function, random((2, 2, 2)), random((2, 2)))


def test_a_negated_boolean_as_bf16(machine):
    function = lambda xp, x: xp.cast(xp.neg(xp.cast(xp.any(x, 0), "i32")), "bf16")
    check(machine, function, np.ones(31, bool))


@pytest.mark.parametrize(("source", "target"), [("f16", "bf16"), ("bf16", "f16")])
def test_the_magnitude_of_reinterpreted_bits(machine, random, source, target):
    function = lambda xp, x, y: xp.any(xp.bitcast(xp.maximum(x, y), target), 0)
    check(machine, function, random(2, source), random(2, source))


@pytest.mark.parametrize("dtype", ["i64", "f64", "i8"])
def test_fifty_results_side_by_side(machine, random, dtype):
    function = lambda xp, *xs: [x + x for x in xs]
    check(machine, function, *(random(3, dtype) for _ in range(50)))


def test_a_fold_beside_a_transposed_write(machine, random):
    def function(xp, x):
        y = xp.transpose(x * 2, (1, 0))
        return y, xp.max(y, 0)

    outcome = check(machine, function, random((450, 600)), schedule="split=0")
    assert outcome.counters["traces"] == 1
    assert (
        len(outcome.launches) == 2 or "2 kernels" in outcome.launches[0]["description"]
    )


def test_a_joined_tensor_that_is_measured_later(machine, random):
    def function(xp, x, y):
        joined = xp.concat([y, x], 0)
        return xp.slice(x, 1, 0, 2), joined + xp.concat([y, y], 0)

    check(machine, function, random((4, 3)), random((4, 3)), shapes="dynamic")


@pytest.mark.parametrize("wide", ["i64", "ui64", "ui32"])
@pytest.mark.parametrize("narrow", ["i16", "ui16"])
def test_the_high_bits_of_a_widened_product(machine, narrow, wide):
    def function(xp, x, y):
        return xp.shift_right(xp.cast(x, wide) * xp.cast(y, wide), 16)

    x, y = (np.arange(-99, 101, dtype=np.int16) * n for n in (321, -297))
    check(machine, function, x.view(DTYPES[narrow]), y.view(DTYPES[narrow]))


@pytest.mark.devices("all")
@pytest.mark.parametrize("dtype", ["i8", "i16"])
def test_leading_zeros_with_a_mark_for_zero(machine, dtype):
    function = lambda xp, x: xp.select(xp.eq(x, 0), -1, xp.clz(x))
    check(machine, function, np.arange(-3, 100).astype(DTYPES[dtype]))


def test_an_overwritten_result_of_empty_rows(machine, random):
    function = lambda xp, x, y: xp.update(xp.max(x, 1), y, (0,), (1,))
    types = [Type("f32", (3, None)), Type("f32", (3,))]
    y = random(3)
    (got,) = machine.run(build(function, types), random((3, 0)), y).results
    assert (got == y).all()


@pytest.mark.parametrize("shapes", ["dynamic", "ahead-of-time"])
def test_a_result_of_empty_rows_beside_their_points(machine, shapes):
    def function(xp, x):
        largest = xp.max(x, (0, 2), True)
        return largest, x - largest

    check(machine, function, np.zeros((0, 2, 0), np.float32), shapes=shapes)


def test_a_view_through_a_remainder_of_a_remainder(machine, random):
    source = """func.func @main(%x: tensor<5xf32>) -> tensor<5xf32> {
      %y = tensor.generate {
      ^bb0(%i: index):
        %at = affine.apply affine_map<(i) -> ((i + i mod 2) mod 5)>(%i)
        %element = tensor.extract %x[%at] : tensor<5xf32>
        tensor.yield %element : f32
      } : tensor<5xf32>
      return %y : tensor<5xf32>
    }"""
    x = random(5)
    np.testing.assert_array_equal(machine.run(source, x).results[0], x[[0, 2, 2, 4, 4]])


def test_a_division_of_indices_by_data(machine):
    source = """func.func @main(%n: index) -> tensor<6xi64> {
      %y = tensor.generate {
      ^bb0(%i: index):
        %quotient = arith.divsi %n, %i : index
        %element = arith.index_cast %quotient : index to i64
        tensor.yield %element : i64
      } : tensor<6xi64>
      return %y : tensor<6xi64>
    }"""
    (y,) = machine.run(source, np.int64(-13)).results
    assert y[1:].tolist() == [-13, -6, -4, -3, -2]


@pytest.mark.parametrize("result", ["", "%true : i1"])
def test_tensors_in_and_none_out(machine, random, result):
    source = f"""func.func @main(%x: tensor<3xf32>) {"-> i1" if result else ""} {{
      %true = arith.constant true
      return {result}
    }}"""
    assert machine.run(source, random(3)).results == [True] * bool(result)


def test_a_body_that_selects_among_unsigned_integers(machine, random):
    source = """func.func @main(%x: tensor<9xi1>, %y: tensor<9xui8>, %z: tensor<9xui8>)
        -> (tensor<9xui8>, tensor<9xui8>) {
      %a = linalg.map ins(%x, %y : tensor<9xi1>, tensor<9xui8>) outs(%z : tensor<9xui8>)
        (%test: i1, %taken: ui8, %otherwise: ui8) {
          %chosen = arith.select %test, %taken, %otherwise : ui8
          linalg.yield %chosen : ui8
        }
      %b = arith.select %x, %z, %y : tensor<9xi1>, tensor<9xui8>
      return %a, %b : tensor<9xui8>, tensor<9xui8>
    }"""
    x, y, z = random(9, "i1"), random(9, "ui8"), random(9, "ui8")
    expected = [np.where(x, y, z), np.where(x, z, y)]
    np.testing.assert_array_equal(machine.run(source, x, y, z).results, expected)


@pytest.mark.parametrize("dtype", ["i32", "i16", "i8", "ui32"])
def test_extremes_of_negated_integers(machine, random, dtype):
    def function(xp, x, y, z):
        three = xp.elementwise("maximum", xp.elementwise("maximum", -x, -y), -z)
        return xp.max(-x, 0), xp.min(-y, 0), three, xp.max(xp.abs(z), 0)

    check(machine, function, *(random((3, 8), dtype) for _ in range(3)))
