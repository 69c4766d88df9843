"""Faults that other fusion compilers have had, each as its smallest case.

The answers are written out, so they check the reference's blind spots too.
"""

import numpy as np
import pytest
from numpy import float16 as f16
from numpy import float32 as f32
from numpy import inf, nan

from checking.arrays import Layout
from checking.compare import run


@pytest.fixture
def expect(machine):
    """`expect(function, *arguments, to=...)`, fused and unfused."""

    def expect(function, *arguments, to, **options):
        for fusion in (True, False):
            results = run(
                machine, function, *arguments, fusion=fusion, **options
            ).results
            wanted = to if isinstance(to, tuple) else (to,)
            for actual, values in zip(results, wanted, strict=True):
                assert actual.shape == np.shape(values)
                np.testing.assert_array_equal(actual, values, f"fusion={fusion}")

    return expect


def arange(*shape):
    return np.arange(np.prod(shape), dtype=f32).reshape(shape)


def ones(*shape, dtype=f32):
    return np.ones(shape, dtype)


class TestLayout:
    def test_statistics_of_a_transposed_input(self, expect):
        def function(xp, x):
            m = xp.mean(x, 1, True)
            return xp.sum((x - m) * (x - m), 1) / 2

        expect(function, f32([[1, 2, 3, 4], [3, 6, 9, 12]]).T, to=[1, 4, 9, 16])

    def test_a_narrow_result_beside_a_wide_one(self, expect):
        def function(xp, s, y):
            return s + 1, xp.sum(y * (s + 1), 1)

        expect(
            function, f16([[1], [2]]), ones(2, 8, dtype=f16), to=([[2], [3]], [16, 24])
        )

    def test_a_select_on_a_reductions_result(self, expect):
        def function(xp, x):
            m = xp.max(x + 1, 1, True)
            return xp.sum(x + 1 - xp.select(xp.lt(m, 0), 0, m), 1)

        expect(function, f32([[-9] * 16, [4] * 16]), to=[-128, 0])

    def test_padded_rows(self, expect):
        x = Layout(padding=(1,)).apply(arange(3, 3))
        expect(lambda xp, x: x * 2 + 1, x, to=[[1, 3, 5], [7, 9, 11], [13, 15, 17]])

    def test_stride_zero_on_an_axis_of_one(self, expect):
        x = np.lib.stride_tricks.as_strided(f32([1, 2, 3, 4]), (1, 4), (0, 4))
        expect(lambda xp, x: x * x + 1, x, to=[[2, 5, 10, 17]])

    def test_reshapes_and_transposes_around_a_normalization(self, expect):
        def function(xp, x):
            t = xp.transpose(xp.reshape(x, (1, 2, 4)), (0, 2, 1))
            return xp.reshape(xp.transpose(t - xp.mean(t, 2, True), (0, 2, 1)), (8,))

        expect(function, arange(1, 2, 2, 2), to=[-2] * 4 + [2] * 4)

    def test_the_same_shape_again_but_misaligned(self, expect):
        b = arange(12)
        expect(lambda xp, v: v * 2 + 1, b[0:8], to=range(1, 17, 2))
        expect(lambda xp, v: v * 2 + 1, b[1:9], to=range(3, 19, 2))

    @pytest.mark.parametrize("width", [1, 2, 4])
    def test_each_vector_width(self, expect, width):
        function = lambda xp, a: xp.sum(xp.select(xp.gt(a + 1, 1000), 0, a), 1)
        expect(function, arange(6, 4), to=range(6, 87, 16), schedule=f"width={width}")

    def test_one_element_in_a_matmuls_epilogue(self, expect):
        function = lambda xp, a, b, c: xp.matmul(a, b) + c
        expect(function, ones(2, 4), ones(4, 8), f32([3]), to=np.full((2, 8), 7))

    def test_a_reversed_view(self, expect):
        x, answer = f32([1, 2, 3, 4, 5]), [51, 42, 33, 24, 15]
        expect(lambda xp, x: xp.flip(x, (0,)) * 10 + x, x, to=answer)
        expect(lambda xp, r, x: r * 10 + x, x[::-1], x, to=answer)

    def test_argmax_over_mixed_layouts(self, expect):
        a = f32(np.roll(np.eye(8), 3, 1)).T
        function = lambda xp, a, b: xp.argmax(a + b, 1)
        expect(function, a, ones(8, 8), to=[5, 6, 7, 0, 1, 2, 3, 4])


class TestKeys:
    def test_scalars_before_and_after_a_reduction(self, expect):
        function = lambda xp, x, a, b: xp.sum(x * a, 1) + b
        expect(function, f32([[1, 2], [3, 4]]), f32(3), f32(100), to=[109, 121])

    def test_two_bodies_with_one_signature(self, expect):
        expect(lambda xp, x: x * x - x, f32([1, 2, 3]), to=[0, 2, 6])
        expect(lambda xp, x: x * x + x, f32([1, 2, 3]), to=[2, 6, 12])

    def test_constants_keep_every_bit(self, expect):
        expect(lambda xp, x: xp.bitcast(x * (1 / 7), "ui32"), f32([1]), to=[0x3E124925])


class TestLimits:
    @pytest.mark.devices("real")
    def test_more_than_2_to_the_31_positions(self, machine):
        x = np.broadcast_to(np.ones(1, np.uint8), 2**31 + 8)
        outcome = run(machine, lambda xp, x: xp.sum(xp.cast(x, "i64"), 0), x)
        assert outcome.results[0] == 2147483656

    @pytest.mark.devices("real")
    def test_offsets_beyond_32_bits(self, machine):
        def function(xp, x, few):
            return xp.argmax(x, 0), xp.slice(x, 0, 4, 3, 2**30) + 1, few + 1

        x = np.zeros(2**31 + 16, np.uint8)
        x[2**31 + 4] = 7
        where, sliced, strided = run(machine, function, x, x[4 :: 2**30]).results
        assert where == 2**31 + 4
        assert sliced.tolist() == strided.tolist() == [1, 1, 8]

    @pytest.mark.devices("real")
    def test_a_tensor_of_more_than_2_to_the_32_elements(self, machine):
        """Unfused, so that it is written and read back."""

        def function(xp, column, row):
            table = xp.reshape(column + row, (2**32 + 2**16,))
            return xp.argmax(table, 0), xp.slice(table, 0, 2**32, 3)

        column, row = np.zeros((2**16 + 1, 1), np.uint8), np.zeros(2**16, np.uint8)
        column[-1], row[1] = 3, 4
        where, end = run(machine, function, column, row, fusion=False).results
        assert (where, end.tolist()) == (2**32 + 1, [3, 7, 3])

    def test_more_buffers_than_a_kernel_can_take(self, machine):
        xs = [np.full(4, k, f32) for k in range(2000)]
        outcome = run(machine, lambda xp, *xs: sum(xs[1:], xs[0]), *xs)
        assert outcome.results[0].tolist() == [1999000] * 4
        assert 1 < outcome.counters["launches"] < 200

    def test_a_very_long_chain(self, machine):
        outcome = run(machine, lambda xp, x: sum([1] * 5000, x), np.int32([0, 1]))
        assert outcome.results[0].tolist() == [5000, 5001]


class TestNumerics:
    def test_clamps_keep_nan(self, expect):
        def function(xp, x):
            return xp.clamp(x * 2, -3, 3), xp.clamp_max(xp.clamp_min(x * 2, -3), 3)

        expect(function, f32([-7, nan, 0.5, 9]), to=([-3, nan, 1, 3],) * 2)

    def test_max_and_argmax_with_nan(self, expect):
        x = f32([[1, nan, 8, nan], [2, 6, 6, 0], [-inf] * 4])
        function = lambda xp, x: (xp.max(x + 0, 1), xp.argmax(x + 0, 1))
        expect(function, x, to=([nan, 6, -inf], [1, 1, 0]))

    def test_tanh_saturates(self, expect):
        x = f32([-500, -22, 22, 22.1, 50, inf])
        expect(lambda xp, x: xp.tanh(x * 2), x, to=[-1, -1, 1, 1, 1, 1])

    def test_an_f16_mean_is_divided_before_it_is_narrowed(self, expect):
        expect(lambda xp, x: xp.mean(x, 0), np.full(1024, 200, f16), to=200)

    def test_f16_is_summed_in_f32(self, expect):
        expect(lambda xp, x: xp.sum(x, 0), ones(6000, 2, dtype=f16), to=[6000, 6000])

    def test_a_softmax_of_scaled_values(self, expect):
        def function(xp, x):
            e = xp.exp(x * 3.3e10 - xp.max(x * 3.3e10, 0))
            return e / xp.sum(e, 0)

        expect(function, f32([1.1, 0.7, 0.3]), to=[1, 0, 0])

    def test_a_round_trip_through_f16(self, expect):
        function = lambda xp, x: xp.cast(xp.cast(x, "f16"), "f32") + 1
        expect(function, f32([2049, 70000]), to=[2049, inf])

    def test_f16_intermediates_are_rounded(self, expect):
        expect(lambda xp, x: xp.eq(x + 1, x), f16([2048]), to=[True])


@pytest.mark.devices("all")
class TestWaves:
    def test_every_lane_gets_a_total_from_every_lane(self, expect):
        function = lambda xp, x: x * 0 + xp.sum(x, 1, True)
        x, lane_each = f32(np.eye(64)) * 5, "vector_axis=1,width=1,inner_threads=64"
        expect(function, x, to=np.full((64, 64), 5))
        expect(function, x, to=np.full((64, 64), 5), schedule=lane_each)

    def test_column_sums(self, expect):
        function = lambda xp, a, b: xp.sum(a * b, 0)
        expect(function, ones(1000, 1), arange(70), to=1000 * arange(70))

    def test_argmax_in_every_lane(self, expect):
        expect(lambda xp, x: xp.argmax(x * 3 - 1, 1), f32(np.eye(130)), to=range(130))


@pytest.mark.parametrize("shapes", ["static", "dynamic"])
class TestEmpty:
    def test_an_empty_axis_under_a_consumer(self, expect, shapes):
        function = lambda xp, x, y: xp.sum(x + 1, 1, True) + y
        expect(function, ones(3, 0), f32([1, 2]), to=[[1, 2]] * 3, shapes=shapes)

    def test_no_rows(self, expect, shapes):
        expect(lambda xp, x: xp.sum(x, 1), ones(0, 5), to=[], shapes=shapes)

    def test_zero_broadcasts_against_one(self, expect, shapes):
        expect(
            lambda xp, a, b: a * b, ones(1, 3), ones(0, 3), to=ones(0, 3), shapes=shapes
        )

    def test_softmax_of_nothing(self, expect, shapes):
        def function(xp, x):
            return xp.exp(x) / xp.sum(xp.exp(x), 0), xp.softmax(x, 0)

        expect(function, ones(0), to=([], []), shapes=shapes)
