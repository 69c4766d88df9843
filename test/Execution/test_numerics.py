"""What docs/numerics.md promises about bits, long sums and variances."""

import numpy as np
import pytest

from checking import launch_form
from checking.cases import with_foreign_op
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
        sources.append(with_foreign_op(sources[0]))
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
def test_a_variance_does_not_cancel(machine, random, axes):
    x = random((150, 300) if machine.is_simulated else (1500, 3000)) + 10_000
    (variance,) = run(machine, lambda xp, x: xp.var(x, axes), x).results
    # The squares' sum less the sum's square would be off by about 10.
    np.testing.assert_allclose(variance, x.astype(float).var(axes), 2e-3)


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
