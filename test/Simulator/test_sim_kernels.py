"""Memory, control flow and lane exchanges, on kernels that clang compiled."""

import re

import numpy as np
import pytest

from Simulator.support.hip import CHIPS, WAVE_SIZES, simulator
from Simulator.support.opencl import INPUTS, build_for_chip, check_against_host

SOURCE = (INPUTS / "kernels.cl").read_text()
GRID, BLOCK = 3, 256

pytestmark = pytest.mark.parametrize("chip", CHIPS)


def random_arrays():
    rng = np.random.default_rng(0)
    return list(rng.integers(0, 2**32, (2, GRID * BLOCK * 16), np.uint32))


@pytest.mark.parametrize("kernel", re.findall(r"^KERNEL\((\w+)\)", SOURCE, re.M))
def test_kernel_does_what_it_does_on_the_host(kernel, chip):
    check_against_host(SOURCE, kernel, random_arrays(), GRID, BLOCK, chip)


def test_paired_accesses_to_workgroup_memory(chip):
    merging = ("-Xclang", "-target-feature", "-Xclang", "+load-store-opt")
    arrays = random_arrays()
    check_against_host(SOURCE, "local_pairs", arrays, GRID, BLOCK, chip, *merging)


def test_unoptimized_code_with_its_spills_and_calls(chip):
    check_against_host(SOURCE, "divergence", random_arrays(), GRID, BLOCK, chip, "-O0")


def test_the_dpp_scan_that_llvm_writes_for_an_atomic(chip):
    """Here LLVM, not this project, chose the DPP controls, masks and lanes."""
    source = """
    kernel void scan(global uint *out, global const uint *in) {
      uint x = in[GLOBAL_ID];
      if (x % 5 != 0)
        out[GLOBAL_ID + 100] = __atomic_fetch_add(out + GROUP_ID, x, __ATOMIC_RELAXED);
    }"""
    dpp = ("-mllvm", "-amdgpu-atomic-optimizer-strategy=DPP")
    check_against_host(source, "scan", random_arrays(), 9, WAVE_SIZES[chip], chip, *dpp)


def test_flushing_denormals_with_a_division_that_needs_them(chip):
    source = """
    kernel void divide(global float *x) {
      x[LOCAL_ID] = x[LOCAL_ID] / x[LOCAL_ID + 4] * x[8];
    }"""
    code = build_for_chip(source, chip, "-cl-denorms-are-zero")
    x = np.array([1, 1e-40, 3e-30, 1e-30, 3, 1e-30, 7, 1e5, 1e-5], np.float32)
    actual = simulator(chip).run(code, "divide", [x], block=4)[0]
    np.testing.assert_array_equal(actual[:4], x[:4] / x[4:8] * x[8] * [1, 0, 1, 0])


@pytest.mark.parametrize("version", [4, 5, 6])
def test_coordinates_in_three_dimensions(version, chip):
    source = """
    #define AXIS(a) (__builtin_amdgcn_workgroup_id_##a() * \\
        __builtin_amdgcn_workgroup_size_##a() + __builtin_amdgcn_workitem_id_##a())
    kernel void place(global uint *out) {
      out[(AXIS(z) * 15 + AXIS(y)) * 14 + AXIS(x)] =
          AXIS(z) * 10000 + AXIS(y) * 100 + AXIS(x);
    }"""
    code = build_for_chip(source, chip, f"-mcode-object-version={version}")
    out = np.zeros((12, 15, 14), np.uint32)
    actual = simulator(chip).run(code, "place", [out], (2, 3, 4), (7, 5, 3))[0]
    z, y, x = np.indices(out.shape)
    np.testing.assert_array_equal(actual, z * 10000 + y * 100 + x)
