"""What docs/numerics.md promises about bits, long sums and variances."""

import operator

import ml_dtypes
import numpy as np
import pytest

from checking import launch_form
from checking.bounds import ulp
from checking.cases import on_the_host
from checking.compare import check, differing_bits, run, source_for
from harness.accuracy import INLINE, LIBRARY
from harness.dtypes import DTYPES, FLOATS


@pytest.mark.devices("all")
@pytest.mark.parametrize("dtype", FLOATS)
def test_fusion_changes_no_bit(machine, random, dtype):
    def function(xp, x, y, z):
        # A fused multiply-add, a wider intermediate or a dropped cast would show.
        a = x * y + z
        b = xp.tanh(xp.log(xp.abs(a) + 5)) * 3 - xp.exp(y) / z
        narrowed = xp.cast(xp.cast(b, "bf16"), dtype)
        return a, narrowed, b - xp.max(b, 1, True), xp.argmin(b, 1)

    xs = random((3, 24, 100), dtype, special=0.002)
    fused, unfused = (run(machine, function, *xs, fusion=on) for on in (True, False))
    assert fused.counters["traces"] == 1 < unfused.counters["traces"]
    for a, b in zip(fused.results, unfused.results, strict=True):
        assert differing_bits(a, b) == 0


@pytest.mark.parametrize("operate", [operator.add, operator.sub, operator.mul])
def test_arithmetic_on_widened_bfloat16_rounds_once(machine, operate):
    def function(xp, x, y):
        x, y = xp.widen(x), xp.widen(y)
        return [xp.cast(operate(x, other), "bf16") for other in (y, 3, 0.1)]

    x = np.tile(np.arange(2**16, dtype=np.uint16), 4).view(DTYPES["bf16"])
    y = np.random.default_rng(0).permutation(x)
    others = y.astype(np.float32), np.float32(3), np.float32(0.1)
    for found, other in zip(run(machine, function, x, y).results, others, strict=True):
        with np.errstate(all="ignore"):
            expected = operate(x.astype(np.float32), other).astype(x.dtype)
        assert differing_bits(found, expected) == 0


@pytest.mark.parametrize("op", ["exp", "log", "tanh", "erf", "rsqrt", "log1p", "sinh"])
def test_an_operand_that_fusion_makes_constant_gives_the_same_bits(machine, op):
    def function(xp, x):
        constants = (xp.cast(xp.gt(x, np.inf), "f32") + n / 7 for n in range(1, 9))
        return [getattr(xp, op)(constant) for constant in constants]

    x = np.ones(3, np.float32)
    fused, unfused = (run(machine, function, x, fusion=on) for on in (True, False))
    assert differing_bits(np.array(fused.results), np.array(unfused.results)) == 0


@pytest.mark.parametrize("dtype", ["f32", "f64"])
@pytest.mark.parametrize("op", [*INLINE, *LIBRARY, "powf", "atan2"])
def test_math_of_a_constant_scalar_is_not_left_to_the_host(machine, op, dtype):
    values = np.linspace(0.05, 0.95, 24, dtype=DTYPES[dtype]) + (op == "acosh")
    arity = 1 + (op in ("powf", "atan2"))

    def apply(name):
        return f"math.{op} {', '.join([name] * arity)} : {dtype}"

    lines = [f"%y0 = {apply('%a')}"]
    for i, value in enumerate(values.tolist()):
        lines += [
            f"%c{i} = arith.constant {value:.17e} : {dtype}",
            f"%f{i} = {apply(f'%c{i}')}",
            f"%is{i} = arith.cmpf oeq, %a, %c{i} : {dtype}",
            f"%y{i + 1} = arith.select %is{i}, %f{i}, %y{i} : {dtype}",
        ]
    lines.append(f"%y = arith.subf %y{len(values)}, %y0 : {dtype}")
    assert not launch_form.run(machine, "\n".join(lines), [values], dtype).any()


@pytest.mark.parametrize("op", ["exp", "log", "tanh", "erf"])
def test_math_of_padding_alone_gives_the_same_bits(machine, op):
    def function(xp, x):
        padded = (xp.pad(x, n / 7, (2,), (0,)) for n in range(1, 13))
        return [getattr(xp, op)(xp.slice(y, 0, 0, 1)) for y in padded]

    x = np.ones(2, np.float32)
    sources = [source_for(function, [x], "static")]
    if machine.name == "cpu":
        sources.append(on_the_host(sources[0]))
    for source in sources:
        fused, unfused = (machine.run(source, x, fusion=on) for on in (True, False))
        assert differing_bits(np.array(fused.results), np.array(unfused.results)) == 0


@pytest.mark.parametrize("axes", [(0,), (1,), (0, 1)], ids=str)
def test_sums_repeat_bit_for_bit(machine, random, axes):
    x = random((200, 300) if machine.is_simulated else (2000, 3000))
    first, *rest = (
        run(machine, lambda xp, x: xp.sum(x, axes), x).results[0] for _ in range(4)
    )
    assert all(differing_bits(first, again) == 0 for again in rest)


@pytest.mark.devices("real")
@pytest.mark.parametrize(
    ("shape", "axis"), [((1, 2**25), 1), ((2**23, 3), 0), ((2**19, 64), 0)], ids=str
)
def test_a_long_sum_is_about_as_exact_as_a_pairwise_one(machine, shape, axis):
    # Equal terms are the worst case: their rounding errors do not cancel.
    x = np.full(shape, 0.1, np.float32)
    (total,) = run(machine, lambda xp, x: xp.sum(x, axis), x).results
    np.testing.assert_allclose(total, shape[axis] * float(x[0, 0]), 5e-6)


@pytest.mark.parametrize("axes", [(0,), (1,), (0, 1)], ids=str)
def test_a_variance_is_as_exact_far_from_zero(machine, random, axes):
    x = random((150, 300) if machine.is_simulated else (1500, 3000))
    for offset in (0, 1e4, -3e6):
        y = x + offset
        (variance,) = run(machine, lambda xp, x: xp.var(x, axes), y).results
        np.testing.assert_allclose(variance, y.astype(float).var(axes), 2e-6)


def test_an_outlier_at_the_end_of_a_row_costs_its_mean_no_digits(machine, random):
    x = random((2, 10_000)) + 1
    x[0, 0] = x[1, -1] = 1e8
    _, mean = run(machine, lambda xp, x: xp.variance_and_mean(x, (1,)), x).results
    np.testing.assert_allclose(mean, x.astype(float).mean(1), 2e-6)


@pytest.mark.parametrize("shapes", ["static", "dynamic"])
@pytest.mark.parametrize(
    ("dtype", "length"),
    [("f32", 3), ("f32", 1000), ("f32", 70_001), ("f64", 1000), ("f16", 8191)],
)
def test_constant_rows_have_no_variance(machine, dtype, length, shapes):
    def function(xp, x, weight, bias):
        return xp.layer_norm(x, weight, bias), *xp.variance_and_mean(x, (1,))

    values = np.array([1234.567, 0.1, -60_000.3], DTYPES[dtype])
    x = np.repeat(values[:, None], length, 1)
    affine = np.ones_like(x[0]), np.zeros_like(x[0])
    normal, variance, mean = run(machine, function, x, *affine, shapes=shapes).results
    assert not normal.any()
    assert not variance.any()
    assert mean.tolist() == values.tolist()


def test_a_mean_beside_a_variance_keeps_its_infinities_and_empty_rows(machine):
    function = lambda xp, x: xp.variance_and_mean(x, (1,))
    x = np.float32([[np.inf, 1, np.inf], [-np.inf] * 3, [np.nan, 1, 2]])
    for rows in (x, x[:, :0]):
        check(machine, function, rows, shapes="dynamic")


def narrowed(x, dtype, mode):
    """Chooses between the two neighbours of each element, in exact arithmetic."""
    info = ml_dtypes.finfo(DTYPES[dtype])
    size = np.abs(x.astype(np.longdouble))
    step = ulp(size, dtype)
    below = np.where(step, np.floor(size / step) * step, size)
    goes_out = {
        "toward_zero": np.False_,
        "upward": x > 0,
        "downward": x < 0,
        "to_nearest_away": 2 * (size - below) >= step,
        "to_nearest_even": np.round(size / step) * step > size,
    }[mode]
    size = np.where(goes_out & (below < size), below + step, below)
    overflows = np.isinf(x) | goes_out | ("nearest" in mode)
    largest = float(info.max)
    size = np.where(size > largest, np.where(overflows, np.inf, largest), size)
    return np.copysign(size, x).astype(np.float64).astype(DTYPES[dtype])


@pytest.mark.parametrize(
    ("wide", "narrow"),
    [("f32", "f16"), ("f32", "bf16"), ("f64", "f32"), ("f64", "f16"), ("f64", "bf16")],
)
def test_truncf_obeys_its_rounding_mode(machine, random, wide, narrow):
    modes = ["toward_zero", "upward", "downward", "to_nearest_away", "to_nearest_even"]
    with np.errstate(all="ignore"):
        exact = random(200, narrow, special=0.5).astype(np.float64)
        ties = (exact + ulp(exact, narrow) / 2).astype(DTYPES[wide])
        near = (np.nextafter(ties, ties.dtype.type(end)) for end in (-np.inf, np.inf))
        x = np.concatenate([ties, *near, random(199, wide, special=0.5)])
        expected = [narrowed(x, narrow, mode) for mode in modes]
    a, b = (f"tensor<{x.size}x{dtype}>" for dtype in (wide, narrow))
    body = "".join(f"%{m} = arith.truncf %x {m} : {a} to {b}\n" for m in modes)
    types = ", ".join([b] * len(modes))
    source = f"""func.func @main(%x: {a}) -> ({types}) {{
      {body}  return {", ".join(f"%{mode}" for mode in modes)} : {types}
    }}"""
    for text in [source, on_the_host(source)][: 1 + (machine.name == "cpu")]:
        results = machine.run(text, x).results
        for mode, result, wanted in zip(modes, results, expected, strict=True):
            assert differing_bits(result, wanted) == 0, mode


@pytest.mark.parametrize("length", [6, 700, 40_000])
def test_softmax_of_awkward_rows(machine, random, length):
    x = random((5, length))
    x[0, :-1] = -np.inf
    x[1] = -np.inf
    x[2, length // 2] = np.nan
    x[3] = np.linspace(-300, 300, length)
    x[4, 1] = np.inf
    check(machine, lambda xp, x: (xp.softmax(x, 1), xp.logsumexp(x, 1)), x)


def test_dividing_by_a_zero_tiny_or_infinite_sum(machine):
    x = np.float32([[0, 0], [1, -1], [1e-45, 3e-45], [np.inf, 1], [1e38, 5e37]])
    (quotient,) = run(machine, lambda xp, x: x / xp.sum(x, 1, True), x).results
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(quotient, x / x.sum(1, keepdims=True), 3e-7)


@pytest.mark.parametrize("axis", [0, 1])
def test_the_first_of_equals_and_the_first_nan_win(machine, axis):
    x = np.zeros((4, 20_000), np.float32)
    x[1, [77, 4100, 19_999]] = 1
    x[2, [300, 301, 9000]] = np.nan
    x[3, [5, 12_000]] = -1
    x = x if axis else x.T.copy()
    function = lambda xp, x: (xp.argmax(x, axis), xp.argmin(x, axis))
    highest, lowest = run(machine, function, x).results
    assert highest.tolist() == [0, 77, 300, 0]
    assert lowest.tolist() == [0, 0, 300, 5]


def test_fast_math_stays_near(machine, random):
    x = np.abs(random(1000))
    function = lambda xp, x: xp.tanh(xp.log(x + 5)) * xp.exp(-x)
    (y,) = run(machine, function, x, fast_math=True).results
    np.testing.assert_allclose(y, np.tanh(np.log(x + 5.0)) * np.exp(-x), 1e-3)


@pytest.mark.devices("all")
def test_rounding_a_value_that_all_threads_share_to_f16(machine, random):
    check(machine, lambda xp, x: xp.tanh(x), random((), "f16"))


@pytest.mark.devices("all")
def test_every_nan_survives_the_rounding_to_bf16(machine):
    """Adding half a unit to such bits would carry them to an infinity or a zero."""
    bits = np.uint32([0x7F800001, 0x7FFFFFFF, 0xFFFFFFFF, 0x7FFF8000] * 16)
    nans = bits.view(np.float32)
    ones = np.ones((64, 64), DTYPES["bf16"])

    def function(xp, ones, rows, columns):
        wide = xp.cast(ones, "f32")
        return [xp.cast(x, "bf16") for x in (wide * rows, wide + columns, columns)]

    for result in run(machine, function, ones, nans[:, None], nans).results:
        assert np.isnan(result.astype(np.float32)).all()
