"""Reductions on every type and set of axes, alone and depending on each other."""

import itertools

import numpy as np
import pytest

from checking.compare import SHAPE_MODES, check
from checking.semantics import REDUCTION_TYPES
from harness.dtypes import DTYPES, FLOATS, WIDER


def axis_sets(rank):
    axes = range(rank)
    return [s for n in axes for s in itertools.combinations(axes, n + 1)]


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("dtype", DTYPES)
def test_each_reduction_on_each_type(machine, random, dtype, axis):
    kind = WIDER.get(dtype, dtype)
    names = [name for name, types in REDUCTION_TYPES.items() if kind in types]
    x = random((37, 44), dtype, special=0.003)
    if dtype == "i1":
        x[3], x[:, 5], x[7], x[:, 9] = True, True, False, False
        x[3, 9] = axis == 1
    reduce = lambda xp, x: [xp.reduce(name, x, (axis,), False) for name in names]
    outcome = check(machine, reduce, x, labels=names, known=0.7)
    assert outcome.counters["traces"] == 1


@pytest.mark.parametrize("shapes", SHAPE_MODES)
@pytest.mark.parametrize("axes", axis_sets(3), ids=str)
def test_each_set_of_three_axes(machine, random, axes, shapes):
    def function(xp, x):
        y = xp.abs(x) + 1
        return xp.sum(y, axes), xp.max(y, axes, True), xp.argmin(y, axes)

    outcome = check(machine, function, random((9, 33, 12)), shapes=shapes)
    assert outcome.counters["traces"] == 1


@pytest.mark.parametrize("shapes", SHAPE_MODES)
def test_a_mean_of_f64(machine, random, shapes):
    function = lambda xp, x: (xp.mean(x, 0), xp.mean(x, 1), xp.mean(x, (0, 1)))
    check(machine, function, random((37, 300), "f64"), shapes=shapes)


@pytest.mark.parametrize("axes", axis_sets(4), ids=str)
def test_each_set_of_four_axes(machine, random, axes):
    check(machine, lambda xp, x: xp.sum(x, axes), random((5, 6, 7, 8), "i32"))


@pytest.mark.devices("all")
def test_rows_and_columns_of_every_length(machine, random):
    def function(xp, x):
        return xp.sum(x, 1), xp.argmax(x, 1)

    for n in (2, 3, 31, 32, 33, 63, 64, 65, 255, 1023, 1024, 1025, 9001):
        check(machine, function, random((5, n), "i32"), shapes="dynamic")
        check(machine, function, random((5, n), "i32").T, shapes="dynamic")


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("name", ["softmax", "log_softmax", "logsumexp"])
def test_exponential_normalizations(machine, random, name, axis):
    x = random((20, 17, 72)) * 8
    x[x < -9] = -np.inf
    outcome = check(machine, lambda xp, x: getattr(xp, name)(x, axis), x)
    assert outcome.counters["traces"] == 1


@pytest.mark.parametrize("axes", axis_sets(3), ids=str)
def test_variance(machine, random, axes):
    function = lambda xp, x: xp.variance_and_mean(x, axes)
    assert check(machine, function, random((6, 35, 20))).counters["traces"] == 1


@pytest.mark.parametrize("dtype", FLOATS)
def test_layers_on_each_float_type(machine, random, dtype):
    def function(xp, x, w, b):
        norms = xp.layer_norm(x, w, b), xp.rms_norm(x, w)
        return *norms, xp.softmax(x, 1), xp.sample_std(x, (1,))

    check(machine, function, random((9, 200), dtype), *random((2, 200), dtype))


def test_rows_and_columns_share_a_read(machine, random):
    def function(xp, x):
        return xp.sum(x * x, 0), xp.max(x, 1)

    assert check(machine, function, random((150, 96))).counters["traces"] == 1


def test_reduction_through_a_reshape(machine, random):
    def function(xp, x):
        return xp.sqrt(xp.sum(xp.reshape(xp.exp(x), (15, 28)), 1))

    assert check(machine, function, random((6, 70))).counters["traces"] == 1


ORDERED_FOLD = """
func.func @main(%x: tensor<?x?xi32>, %seed: tensor<?xi32>) -> tensor<?xi32> {
  %hash = fuse.reduce %x init(%seed : tensor<?xi32>) axes [1]
      : (tensor<?x?xi32>) -> tensor<?xi32> {
  ^bb0(%state: i32, %element: i32):
    %c31 = arith.constant 31 : i32
    %scaled = arith.muli %state, %c31 : i32
    %next = arith.addi %scaled, %element : i32
    fuse.yield %next : i32
  }
  return %hash : tensor<?xi32>
}"""


def test_a_body_without_an_identity_runs_in_order(machine, random):
    x, expected = random((70, 301), "i32"), random(70, "i32")
    (hashes,) = machine.run(ORDERED_FOLD, x, expected.copy()).results
    for column in x.T:
        expected = expected * 31 + column
    np.testing.assert_array_equal(hashes, expected)


OWN_BODY = """
func.func @main(%x: tensor<3x5000xi32>, %init: tensor<3xi32>) -> tensor<3xi32> {
  %parity = fuse.reduce %x init(%init : tensor<3xi32>) axes [1] identity [0 : i32]
      : (tensor<3x5000xi32>) -> tensor<3xi32> {
  ^bb0(%a: i32, %b: i32):
    %next = arith.xori %a, %b : i32
    fuse.yield %next : i32
  }
  return %parity : tensor<3xi32>
}"""


@pytest.mark.parametrize("schedule", ["", "split=1"])
def test_an_init_counts_once(machine, random, schedule):
    x, init = random((3, 5000), "i32"), np.int32([1 << 20, 1 << 21, 1 << 22])
    (parity,) = machine.run(OWN_BODY, x, init, schedule=schedule).results
    np.testing.assert_array_equal(parity, np.bitwise_xor.reduce(x, 1) ^ init)
