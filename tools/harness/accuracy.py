"""The math ops of one operand, and how their errors are measured."""

from typing import Any

import ml_dtypes

from harness.dtypes import DTYPES

# Those that the compiler writes out for f32, then those of the library.
INLINE = (
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p"),
    *("tanh", "erf", "erfc", "rsqrt", "sqrt", "sin", "cos"),
)
LIBRARY = (
    *("tan", "asin", "acos", "atan", "sinh", "cosh"),
    *("asinh", "acosh", "atanh", "cbrt"),
)

# The promise of docs/numerics.md, in ulp.
BOUNDS = {"f16": 1, "bf16": 1, "f32": 4}


def ulp_errors(xp: Any, got: Any, exact: Any, dtype: str) -> Any:
    """How far `got` is from `exact`, in units of the last place of `dtype`.

    Both are float64 arrays of the module `xp`, NumPy or PyTorch. An infinity
    counts as the next power of two. A wrong NaN, or a wrong sign on an exact
    zero, is infinitely far.
    """
    finfo: Any = ml_dtypes.finfo
    info = finfo(DTYPES[dtype])
    limit = 2.0**info.maxexp if dtype != "f64" else float(info.max)
    near, far = xp.clip(got, -limit, limit), xp.clip(exact, -limit, limit)
    magnitude = xp.clip(abs(far), float(info.tiny), float(info.max))
    ulp = magnitude * 0.5 / xp.frexp(magnitude)[0] * float(info.eps)
    errors = xp.where(xp.isnan(got) & xp.isnan(exact), 0.0, abs(near - far) / ulp)
    wrong_zero = (exact == 0) & (got == 0) & (xp.signbit(got) != xp.signbit(exact))
    return xp.where(xp.isnan(errors) | wrong_zero, xp.inf, errors)
