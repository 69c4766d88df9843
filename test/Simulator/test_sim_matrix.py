"""MFMA and WMMA give a matrix product, and refuse what hardware leaves undefined."""

import ml_dtypes
import numpy as np
import pytest

from Simulator.support.hip import CHIPS, WAVE_SIZES, HipError, simulator
from Simulator.support.opencl import INPUTS, build_for_chip

SOURCE = (INPUTS / "matrix.cl").read_text()
TYPES = {
    "f16": (np.float16, np.float32),
    "bf16": (ml_dtypes.bfloat16, np.float32),
    "i8": (np.int8, np.int32),
    "wide_f16": (np.float16, np.float32),
    "wide_i8": (np.int8, np.int32),
    "f8": (ml_dtypes.float8_e4m3fn, np.float32),
    "f32": (np.float32, np.float32),
    "f64": (np.float64, np.float64),
}
CDNA = ["gfx90a", "gfx942", "gfx950"]
# The kernels that not every chip has.
ONLY = {
    "wide_f16": ["gfx950"],
    "wide_i8": ["gfx950"],
    "f8": ["gfx942", "gfx950", "gfx1201"],
    "f32": CDNA,
    "f64": CDNA,
}


def multiply(kernel, chip, *flags, block=None):
    """The simulator's product and NumPy's, of integers whose sums are exact."""
    element, accumulator = TYPES[kernel]
    if kernel == "f8" and chip == "gfx942":
        element = ml_dtypes.float8_e4m3fnuz
    most = 16 if kernel == "f8" else 128
    a, b = np.random.default_rng(0).integers(-most, most, (2, 16, 64))
    arrays = [np.ones((16, 16), accumulator), a.astype(element), b.astype(element)]
    code = build_for_chip(SOURCE, chip, *flags)
    results = simulator(chip).run(code, kernel, arrays, 1, block or WAVE_SIZES[chip])
    return results[0], a @ b.T + 1


@pytest.mark.parametrize(
    ("kernel", "chip"), [(x, chip) for x in TYPES for chip in ONLY.get(x, CHIPS)]
)
def test_product(kernel, chip):
    np.testing.assert_array_equal(*multiply(kernel, chip))


@pytest.mark.parametrize("chip", CHIPS)
def test_all_lanes_must_be_active(chip):
    with pytest.raises(HipError, match="needs all lanes active"):
        multiply("f16", chip, block=16)


def test_gfx11_needs_each_factor_in_both_halves_of_the_wave():
    with pytest.raises(HipError, match="lanes 16 to 31 of a factor differ"):
        multiply("f16", "gfx1100", "-DODD_LANE=20")
