"""libclc's math functions: long code, with tables, branches and approximations."""

import functools

import numpy as np
import pytest

from Simulator.support.expressions import TYPES, values
from Simulator.support.hip import CHIPS, simulator
from Simulator.support.opencl import build_for_chip, run_on_host

POINTS = 2048

# The error in ulp that the OpenCL C specification allows each function.
UNARY = {
    "log1p": 2,
    **dict.fromkeys(["exp", "exp2", "expm1", "log", "log2", "log10"], 3),
    **dict.fromkeys(["sin", "cos", "asin", "acos", "sinh", "cosh", "asinh"], 4),
    **dict.fromkeys(["tan", "atan", "tanh", "atanh"], 5),
    **dict.fromkeys(["erf", "erfc"], 16),
}
CALLS = {f"{name}, a": ulps for name, ulps in UNARY.items()} | {
    "atan2, a, b": 6,
    "pow, a, b": 16,
}


@functools.cache
def make_case(name):
    source = "\n".join(
        [
            f"kernel void test(global {name} *out, global {name} *in) {{",
            f"{name} a = in[GLOBAL_ID], b = in[GLOBAL_ID + {POINTS}];",
            *(
                f"out[GLOBAL_ID + {row * POINTS}] = MATH({call});"
                for row, call in enumerate(CALLS)
            ),
            "}",
        ]
    )
    arrays = [np.zeros((len(CALLS), POINTS), TYPES[name]), values(name, (2, POINTS), 0)]
    # libclc's pow goes wrong for larger exponents, also when built for x86.
    arrays[1][1] = arrays[1][1].clip(-1e30, 1e30)
    return source, arrays, run_on_host(source, "test", arrays, POINTS // 64, 64)[0]


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("name", ["float", "double"])
def test_libclc_is_as_exact_as_opencl_demands(name, chip):
    source, arrays, expected = make_case(name)
    code = build_for_chip(source, chip)
    actual = simulator(chip).run(code, "test", arrays, POINTS // 64, 64)[0]

    allowed = np.array(list(CALLS.values()))[:, None]
    with np.errstate(all="ignore"):
        close = abs(actual - expected) <= allowed * abs(np.spacing(expected))
    right = close | (actual == expected) | (np.isnan(actual) & np.isnan(expected))
    if name == "float":
        # OpenCL lets these underflow to zero, and libclc's exponentials do.
        right |= (actual == 0) & (abs(expected) < np.finfo(np.float32).tiny)
    differences = [
        f"{call} with {arrays[1][:, i]} is {expected[row, i]}, not {actual[row, i]}"
        for row, call in enumerate(CALLS)
        for i in np.flatnonzero(~right[row])[:2]
    ]
    assert not differences, "\n".join(differences)


APPROXIMATIONS = """
kernel void test(global float *out, global float *in) {
  float x = in[GLOBAL_ID], shared = in[GROUP_ID];
  global float *at = out + GLOBAL_ID * 12;
  for (int i = 0; i < 2; ++i, at += 6, x = shared) {
    at[0] = __builtin_amdgcn_exp2f(x);
    at[1] = __builtin_amdgcn_logf(x);
    at[2] = __builtin_amdgcn_rcpf(x);
    at[3] = __builtin_amdgcn_rsqf(x);
    at[4] = __builtin_amdgcn_sqrtf(x);
    at[5] = __builtin_amdgcn_sinf(x) + 2 * __builtin_amdgcn_cosf(x);
  }
}
"""


@pytest.mark.parametrize("chip", CHIPS)
def test_approximations_flush_denormals_as_the_hardware_does(chip):
    x = np.array([0.3, 2.125, 100.5, 1e-40, -140, 3e38], np.float32)
    code = build_for_chip(APPROXIMATIONS, chip)
    arrays = [np.zeros((len(x), 2, 6), np.float32), x]
    actual = simulator(chip).run(code, "test", arrays, grid=len(x))[0]

    def flush(y):
        return np.where(abs(y) < np.finfo(np.float32).tiny, 0, y).astype(np.float64)

    with np.errstate(all="ignore"):
        x = flush(x)
        angle = 2 * np.pi * (x % 1)
        turn = np.sin(angle) + 2 * np.cos(angle)
        exact = np.array([2**x, np.log2(x), 1 / x, x**-0.5, x**0.5, turn], np.float32)
    for form in range(2):
        np.testing.assert_allclose(actual[:, form], flush(exact.T), rtol=1e-6)
