"""Every math op on every float type, against NumPy in a wider type.

With `-s`, prints the worst errors.
"""

import math

import numpy as np
import pytest

from checking import launch_form
from checking.arrays import special_values
from harness.accuracy import BOUNDS, INLINE, LIBRARY, ulp_errors
from harness.dtypes import DTYPES, FLOATS

REFERENCES = {
    "erf": np.vectorize(math.erf, [np.float64]),
    "erfc": np.vectorize(math.erfc, [np.float64]),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "powf": np.power,
}
# For f64 the reference is itself off by an ulp or so.
LIMITS = {**BOUNDS, "f64": 5}

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def samples(machine, dtype, seed=0):
    """Special values, bit patterns from all over the range, and moderate values."""
    rng, kind = np.random.default_rng(seed), DTYPES[dtype]
    count = 1 << (12 if machine.is_simulated else 16)
    if kind.itemsize == 2:
        patterns = rng.permutation(1 << 16)[:count].astype(np.uint16).view(kind)
    else:
        patterns = np.frombuffer(rng.bytes(count * kind.itemsize), kind)
    moderate = rng.standard_normal(count) * 4.0 ** rng.integers(-2, 4, count)
    near_one = 1 + rng.standard_normal(count // 8) * 1e-3
    parts = [special_values(dtype), patterns, moderate, near_one]
    return np.concatenate([part.astype(kind) for part in parts])


def check(machine, op, dtype, inputs, **options):
    operands = ", ".join(f"%{name}" for name in "ab"[: len(inputs)])
    body = f"%y = math.{op} {operands} : {launch_form.lanes(dtype, 2)}"
    got = launch_form.run(machine, body, inputs, dtype, width=2, **options)
    reference = REFERENCES.get(op) or getattr(np, op)
    # Widening makes signalling NaNs quiet.
    exact = reference(*(x.astype(np.float64) * 1 for x in inputs))
    errors = ulp_errors(np, got.astype(np.float64), exact, dtype)
    worst = errors.argmax()
    print(f"{machine.name} {op} {dtype}: {errors[worst]:.2f} ulp")
    assert errors[worst] <= LIMITS[dtype], (
        f"{op}{tuple(x[worst] for x in inputs)} = {got[worst]}, not {exact[worst]}"
    )


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("op", INLINE + LIBRARY)
def test_one_operand(machine, op, dtype):
    check(machine, op, dtype, [samples(machine, dtype)])


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("op", ["powf", "atan2"])
def test_two_operands(machine, op, dtype):
    special = special_values(dtype)
    inputs = [
        np.concatenate([grid.ravel(), samples(machine, dtype, seed)])
        for seed, grid in enumerate(np.meshgrid(special, special))
    ]
    # IEEE 754 leaves pow(1, signalling NaN) open.
    check(machine, op, dtype, [np.where(np.isnan(x), special[-1], x) for x in inputs])


@pytest.mark.parametrize("op", INLINE)
def test_width_changes_no_bits(machine, op):
    x = samples(machine, "f32")[::8]
    narrow, wide = (
        launch_form.run(
            machine,
            f"%y = math.{op} %a : {launch_form.lanes('f32', width)}",
            [x],
            "f32",
            width=width,
        )
        for width in (1, 4 if machine.is_simulated else 16)
    )
    np.testing.assert_array_equal(narrow, wide)


def test_tanh_saturates_and_is_exact_near_zero(machine):
    x = np.float32([-np.inf, -1000, -10, 10, 44.2, 1e30, np.inf, 1e-5, -1e-40])
    got = launch_form.run(machine, "%y = math.tanh %a : f32", [x], "f32")
    np.testing.assert_array_equal(got, np.clip(x, -1, 1))


@pytest.mark.parametrize("op", INLINE)
def test_fast_math_stays_close(machine, op):
    x = np.linspace(0.01, 8, 256, dtype=np.float32)
    body = f"%y = math.{op} %a : f32"
    got = launch_form.run(machine, body, [x], "f32", fast_math=True)
    reference = REFERENCES.get(op) or getattr(np, op)
    np.testing.assert_allclose(got, reference(np.float64(x)), rtol=1e-3, atol=1e-6)
