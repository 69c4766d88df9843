"""Sorting, searching, sets, and arrays as indices, against NumPy."""

import numpy as np
import pytest
from test_array_api import CUBE, SPECIAL, assert_same, check

import mlir_fuse as mf

pytestmark = pytest.mark.devices("real")


def test_top_k_takes_the_first_of_equal_elements():
    values = np.random.default_rng(0).integers(9, size=(3, 50))
    order = np.argsort(-values, stable=True)[:, :4]
    found = mf.top_k(mf.asarray(values), 4)
    assert_same(found, [np.take_along_axis(values, order, 1), order])
    with pytest.raises(mf.ArgumentError, match="expected 51 to"):
        mf.top_k(mf.asarray(values), 51)


@pytest.mark.parametrize("count", [0, 1, 2, 7, 64, 1000])
def test_sort_is_stable_in_both_directions_with_nan_last(count):
    values = np.random.default_rng(count).choice(SPECIAL, (3, count))
    x = mf.asarray(values)
    ranks = np.unique(values, return_inverse=True)[1]
    assert np.asarray(mf.sort(x)).tobytes() == np.sort(values, stable=True).tobytes()
    orders = [mf.argsort(x.T, axis=0), mf.argsort(x, descending=True)]
    assert_same(
        orders, [np.argsort(ranks.T, 0, stable=True), np.argsort(-ranks, stable=True)]
    )


def test_all_steps_of_a_sort_share_a_plan(counts):
    values = np.random.default_rng(0).integers(0, 2**64, 5000, np.uint64)
    assert_same([mf.sort(mf.asarray(values))], [np.sort(values)])
    assert counts.plan_misses <= 3


@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted(side):
    def function(xp, x, ordered, order):
        return [
            xp.searchsorted(ordered, x, side=side),
            xp.searchsorted(x, x, side=side, sorter=order),
            xp.searchsorted(x[:0], x, side=side),
        ]

    check(function, SPECIAL, np.sort(SPECIAL), np.argsort(SPECIAL))


def test_searchsorted_does_not_round_integers():
    assert int(mf.searchsorted(mf.asarray([2**24 + 1, 2**24 + 3]), 2**24 + 1.5)) == 1


@pytest.mark.parametrize("values", [[[3, 1, 3], [0, 1, 3]], 5, np.int64([])])
def test_sets(values):
    def function(xp, x):
        return [xp.unique_all(x), xp.unique_counts(x), xp.unique_inverse(x)]

    check(function, np.asarray(values))


def test_each_nan_is_distinct_and_zeros_are_not():
    values = mf.unique_values(mf.asarray([np.nan, 0.0, np.nan, -0.0]))
    assert_same([values], [np.float32([0, np.nan, np.nan])])


def test_nonzero():
    check(lambda xp, x: [xp.nonzero(x % 3), xp.nonzero(x < 0)], CUBE)


ROWS, COLUMNS = np.array([[2], [-3]]), np.uint8([3, 0, 3])
KEYS = [
    np.s_[ROWS, COLUMNS],
    np.s_[::-1, COLUMNS, ROWS],
    np.s_[ROWS, 1:, COLUMNS],
    np.s_[1, :, [4, 0]],
    np.s_[None, ..., COLUMNS],
    np.s_[:, COLUMNS, ..., ROWS],
    np.s_[[], 1],
    np.s_[CUBE > 30,],
    np.s_[1:, CUBE[0] > 30],
    np.s_[CUBE[:, 0, 0] < 0, 2],
    np.s_[np.array([True, False, True]), :, [1, 2]],
    np.s_[np.array(True),],
]


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_arrays_as_indices(key):
    def function(xp, x):
        own = tuple(xp.asarray(k) if isinstance(k, np.ndarray) else k for k in key)
        shape = CUBE[key].shape
        y, z = +x, +x
        y[own] = xp.asarray(-np.arange(np.prod(shape), dtype=np.float32).reshape(shape))
        z[own] = 7
        return [x[own], y, z]

    check(function, CUBE)


def test_assigning_one_value_through_a_mask_waits_for_nothing(counts):
    x = mf.asarray(CUBE)
    x[:, x[0] > 9] = 0
    assert counts.launches == 0


def test_an_index_out_of_range_does_not_reach_the_next_row():
    x, rows, columns = mf.asarray(CUBE), mf.asarray([0, 1]), mf.asarray([4, 0])
    with pytest.raises(RuntimeError, match="out of range"):
        x[rows, columns].tolist()
    with pytest.raises(IndexError, match="out of range"):
        x[rows, columns] = 0
    assert_same([x], [CUBE])
