"""The ops whose results are defined to the bit, and the exchanges across lanes."""

import itertools
import math
import operator
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from checking import launch_form
from checking.arrays import special_values
from checking.launch_form import lanes
from checking.machines import open_machine
from harness.dtypes import DTYPES, FLOATS, SIGNED, name_of

WIDTHS = (1, 2, 8)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def values(dtype, seed=0):
    """Moderate values and arbitrary bit patterns, with quiet NaNs only."""
    rng, kind = np.random.default_rng(seed), DTYPES[dtype]
    patterns = np.frombuffer(rng.bytes(300 * kind.itemsize), kind)
    moderate = (rng.standard_normal(300) * 30).astype(kind)
    return np.concatenate([moderate, patterns[patterns == patterns][:250]])


def pairs(dtype):
    special = special_values(dtype)
    return [
        np.concatenate([grid.ravel(), values(dtype, seed)])
        for seed, grid in enumerate(np.meshgrid(special, special))
    ]


def rounded(numbers, dtype):
    """Rounds float64 once; ml_dtypes would round to f32 first."""
    info = ml_dtypes.finfo(DTYPES[dtype])
    exponent = np.maximum(np.frexp(numbers)[1] - 1, info.minexp) - info.nmant
    return np.ldexp(np.rint(np.ldexp(numbers, -exponent)), exponent).astype(info.dtype)


def check(machine, body, inputs, expected, result, **options):
    """`body` names the types of %a, %b and %y as {a}, {b} and {y}, and i1 as {i1}."""
    names = {"y": result, "i1": "i1"}
    names |= {n: name_of(x.dtype) for n, x in zip("ab", inputs, strict=False)}
    for width in WIDTHS:
        text = body.format(**{n: lanes(dtype, width) for n, dtype in names.items()})
        got = launch_form.run(machine, text, inputs, result, width=width, **options)
        bits = f"u{got.itemsize}"
        same = (got.view(bits) == expected.view(bits)) | (
            (got != got) & (expected != expected)
        )
        at = same.argmin()
        assert same.all(), f"{[x[at] for x in inputs]}: {got[at]}, not {expected[at]}"


def maximum(a, b):
    return np.where((a == b) & np.signbit(a), b, np.where(a == b, a, np.maximum(a, b)))


def maximum_number(a, b):
    return np.where(np.isnan(a), b, np.where(np.isnan(b), a, maximum(a, b)))


BINARY = {
    "arith.addf": operator.add,
    "arith.subf": operator.sub,
    "arith.mulf": operator.mul,
    "arith.divf": operator.truediv,
    "arith.remf": np.fmod,
    "arith.maximumf": maximum,
    "arith.minimumf": lambda a, b: -maximum(-a, -b),
    "arith.maxnumf": maximum_number,
    "arith.minnumf": lambda a, b: -maximum_number(-a, -b),
    "math.copysign": np.copysign,
}
UNARY = {
    "arith.negf": np.negative,
    "math.absf": np.abs,
    "math.sqrt": np.sqrt,
    "math.floor": np.floor,
    "math.ceil": np.ceil,
    "math.trunc": np.trunc,
    "math.roundeven": np.rint,
    "math.round": lambda x: np.copysign(np.trunc(abs(x)) + (abs(x) % 1 >= 0.5), x),
}


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("op", [*BINARY, *UNARY])
def test_float_op_rounds_correctly(machine, op, dtype):
    inputs = pairs(dtype)[: 1 + (op in BINARY)]
    exact = (BINARY | UNARY)[op](*(x.astype(np.float64) for x in inputs))
    body = f"%y = {op} %a{', %b' if op in BINARY else ''} : {{y}}"
    check(machine, body, inputs, rounded(exact, dtype), dtype)


@pytest.mark.parametrize("dtype", FLOATS)
def test_no_fma_forms_across_ops(machine, dtype):
    a, b = pairs(dtype)
    body = "%p = arith.mulf %a, %b : {y}\n%y = arith.addf %p, %a : {y}"
    check(machine, body, [a, b], a * b + a, dtype)


@pytest.mark.devices("all")
@pytest.mark.parametrize(("dtype", "bits"), [("f32", "i32"), ("f16", "i16")])
def test_negating_selected_bits_reaches_every_lane(machine, dtype, bits):
    a, b = (x.view(DTYPES[bits]) for x in pairs(dtype))
    body = """%odd = arith.trunci %a : {a} to {i1}
              %bits = arith.select %odd, %a, %b : {i1}, {a}
              %x = arith.bitcast %bits : {a} to {y}
              %y = arith.negf %x : {y}"""
    expected = -np.where(a % 2 == 1, a, b).view(DTYPES[dtype])
    check(machine, body, [a, b], expected, dtype)


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_fma_rounds_once(machine, dtype):
    a, b = (values(dtype, seed)[:300] for seed in (0, 1))
    errors = [
        Fraction(float(x)) * Fraction(float(y)) - Fraction(float(x * y))
        for x, y in zip(a, b, strict=True)
    ]
    body = """%p = arith.mulf %a, %b : {y}
              %n = arith.negf %p : {y}
              %y = math.fma %a, %b, %n : {y}"""
    check(machine, body, [a, b], np.array(errors, float).astype(a.dtype), dtype)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("op", ["isnan", "isinf", "isfinite", "isnormal"])
def test_classification(machine, op, dtype):
    x = pairs(dtype)[0]
    normal = np.isfinite(x) & (abs(x) >= ml_dtypes.finfo(x.dtype).tiny)
    expected = normal if op == "isnormal" else getattr(np, op)(x)
    body = f"%is = math.{op} %a : {{a}}\n%y = arith.extui %is : {{i1}} to {{y}}"
    check(machine, body, [x], expected.astype(np.int8), "i8")


@pytest.mark.parametrize("dtype", FLOATS)
def test_clamp_keeps_nan(machine, dtype):
    x = pairs(dtype)[0]
    low, high = np.full_like(x, -2), np.full_like(x, 2)
    body = "%c = arith.negf %b : {y}\n%y = math.clampf %a to [%b, %c] : {y}"
    check(machine, body, [x, low], np.clip(x, low, high).astype(x.dtype), dtype)


@pytest.mark.parametrize(
    ("wide", "narrow"),
    [("f64", "f32"), *itertools.product(("f64", "f32"), ("f16", "bf16"))],
)
def test_float_casts_round_once_and_stay(machine, wide, narrow):
    eps = float(ml_dtypes.finfo(DTYPES[narrow]).eps)
    ties = [1 + eps * (k + 0.5) + d for k in (0, 1) for d in (-1e-12, 0, 1e-12)]
    x = np.concatenate([pairs(wide)[0], np.array(ties, DTYPES[wide])])
    expected = rounded(x.astype(np.float64), narrow)
    check(machine, "%y = arith.truncf %a : {a} to {y}", [x], expected, narrow)
    body = "%n = arith.truncf %a : {a} to {b}\n%y = arith.extf %n : {b} to {y}"
    check(machine, body, [x, expected], expected.astype(x.dtype), wide)


@pytest.mark.devices("all")
@pytest.mark.parametrize(("source", "result"), [("bf16", "f16"), ("f16", "bf16")])
def test_casts_between_16_bit_floats(machine, source, result):
    x = pairs(source)[0]
    body = "%w = arith.extf %a : {a} to {b}\n%y = arith.truncf %w : {b} to {y}"
    check(machine, body, [x, np.float32(x)], rounded(np.float64(x), result), result)


@pytest.mark.devices("all")
@pytest.mark.parametrize("narrow", ["f16", "bf16"])
def test_a_narrowed_product_rounds_twice(machine, narrow):
    a, b = pairs("f32")
    body = "%p = arith.mulf %a, %b : {a}\n%y = arith.truncf %p : {a} to {y}"
    check(machine, body, [a, b], (a * b).astype(DTYPES[narrow]), narrow)


@pytest.mark.parametrize("sign", "su")
@pytest.mark.parametrize("integer", SIGNED)
@pytest.mark.parametrize("dtype", FLOATS)
def test_casts_between_floats_and_integers(machine, dtype, integer, sign):
    info = np.iinfo(DTYPES[integer if sign == "s" else f"u{integer}"])
    x = np.concatenate([special_values(dtype), values(dtype)])
    saturated = [
        0 if math.isnan(v) else int(min(max(v, info.min), info.max))
        for v in x.astype(np.float64).tolist()
    ]
    expected = np.array(saturated, info.dtype)
    check(
        machine, f"%y = arith.fpto{sign}i %a : {{a}} to {{y}}", [x], expected, integer
    )

    n = np.concatenate([special_values(integer), values(integer)])
    wide = n.view(info.dtype).astype(np.float64 if dtype == "f64" else np.float32)
    body = f"%y = arith.{sign}itofp %a : {{a}} to {{y}}"
    check(machine, body, [n], wide.astype(DTYPES[dtype]), dtype)


@pytest.mark.parametrize("dtype", SIGNED)
def test_bit_counts_and_integer_power(machine, dtype):
    a, b = pairs(dtype)
    bits = 8 * a.itemsize

    def power(x, n):
        if n < 0:
            return x ** (n % 2) if abs(x) == 1 else 0
        return pow(x, n, 1 << bits)

    functions = {
        "absi %a": lambda x, _: abs(x),
        "ctpop %a": lambda x, _: (x % (1 << bits)).bit_count(),
        "ctlz %a": lambda x, _: bits - (x % (1 << bits)).bit_length(),
        "cttz %a": lambda x, _: (x & -x).bit_length() - 1 if x else bits,
        "ipowi %a, %b": power,
    }
    for op, function in functions.items():
        results = [r % (1 << bits) for r in map(function, a.tolist(), b.tolist())]
        expected = np.array(results, DTYPES[f"u{dtype}"])
        check(machine, f"%y = math.{op} : {{y}}", [a, b], expected, dtype)


@pytest.mark.parametrize("dtype", FLOATS)
def test_float_to_an_integer_power(machine, dtype):
    bases = [0, 0.5, 1, 2, np.inf, np.nan]
    exponents = [-(2**31) + 1, -3, -2, -1, 0, 1, 2, 3, 4, 5, 2**31 - 2, 2**31 - 1]
    x, n = (g.ravel() for g in np.meshgrid([*bases, *-np.array(bases)], exponents))
    inputs = [x.astype(DTYPES[dtype]), n.astype(np.int32)]
    body = "%y = math.fpowi %a, %b : {a}, {b}"
    check(machine, body, inputs, rounded(x**n, dtype), dtype)


@pytest.mark.parametrize("level", ["x86-64", "x86-64-v2", "x86-64-v3"])
def test_older_processors_give_the_same_bits(request, level):
    cpu = open_machine(request.config.option.prefix, "cpu")
    body = """%e = math.exp %a : {y}
              %f = math.roundeven %b : {y}
              %y = arith.mulf %e, %f : {y}"""
    for dtype in FLOATS:
        inputs = pairs(dtype)
        expected = launch_form.run(cpu, body.format(y=dtype), inputs, dtype)
        check(cpu, body, inputs, expected, dtype, target=f"cpu:{level}")


@pytest.mark.devices("gpu")
def test_shuffle_is_an_exact_xor(machine):
    wave = machine.device.info["wave_size"]
    masks = {1, 2, 3, 4, 7, 8, 13, 16, 21, 32, 63}
    lane = np.arange(2 * wave, dtype=np.int32)
    for mask in sorted(masks & set(range(wave))):
        body = f"""%mask = arith.constant {mask} : i32
                   %wave = arith.constant {wave} : i32
                   %y, %valid = gpu.shuffle xor %a, %mask, %wave : f32"""
        got = launch_form.run(machine, body, [np.float32(lane)], "f32")
        np.testing.assert_array_equal(got, lane ^ mask)
