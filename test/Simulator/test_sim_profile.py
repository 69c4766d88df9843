"""The counts of costs, on kernels for which they are known, and missing waits."""

import numpy as np
import pytest

from Simulator.support.hip import CHIPS, WAVE_SIZES, HipError, simulator
from Simulator.support.opencl import build_for_chip

SOURCE = """
kernel void gather(global uint *out, global const uint *in, global uint *step) {
  out[GLOBAL_ID] = in[GLOBAL_ID * *step];
}

kernel void chase(global uint *out, global const uint *in, global uint *step) {
  out[GLOBAL_ID] = in[in[in[GLOBAL_ID]]];
}

kernel void stage(global uint *out, global const uint *in, global uint *step) {
  local volatile uint shared[2048];
  shared[LOCAL_ID * *step] = LOCAL_ID;
}

kernel void exps(global float *out, global const float *in, global uint *step) {
  float x = in[GLOBAL_ID];
  __asm__ volatile(EXTRA : "+v"(x));
  out[GLOBAL_ID] = x;
}
"""
UNWAITED = """
kernel void sum(global uint *data) {
  uint x, y;
  __asm__ volatile("global_load_" WORD " %0, %2, off\\n"
                   "global_load_" WORD " %1, %2, off offset:4\\n" WAIT "\\n"
                   "v_xor_b32 %0, %0, %1" : "=&v"(x), "=&v"(y) : "v"(data));
  data[0] = x;
}
"""


@pytest.fixture
def profile(monkeypatch):
    def run(kernel, chip="gfx942", step=1, grid=1, sample=8, extra=""):
        monkeypatch.setenv("FUSE_SIM_PROFILE", str(sample))
        hip, code = simulator(chip), build_for_chip(SOURCE, chip, f'-DEXTRA="{extra}"')
        words = np.zeros(4096, np.uint32)
        hip.take_launches()
        hip.run(code, kernel, [words, words, np.uint32([step])], grid, WAVE_SIZES[chip])
        (launch,) = hip.take_launches()
        return launch["profile"]

    return run


@pytest.mark.parametrize(("step", "share"), [(1, 1), (2, 2 / 3), (32, 2 / 33)])
def test_share_of_cache_lines(profile, step, share):
    counts = profile("gather", step=step)
    assert counts["used_bytes"] / counts["line_bytes"] == share


@pytest.mark.parametrize("chip", CHIPS)
def test_each_dependent_load_is_a_round_trip(profile, chip):
    counts = profile("chase", chip)
    assert (counts["round_trips"], counts["waits"]) == (3, 3)
    assert counts["bytes_in_flight"] == 3 * 4 * WAVE_SIZES[chip]


@pytest.mark.parametrize(
    ("chip", "step", "cycles", "conflicts"),
    [
        ("gfx942", 0, 2, 0),
        ("gfx942", 1, 2, 0),
        ("gfx942", 2, 4, 2),
        ("gfx942", 32, 64, 62),
        ("gfx950", 1, 1, 0),
        ("gfx1100", 4, 4, 3),
    ],
)
def test_bank_conflicts(profile, chip, step, cycles, conflicts):
    counts = profile("stage", chip, step)
    assert (counts["lds_cycles"], counts["lds_conflict_cycles"]) == (cycles, conflicts)


def test_a_transcendental_counts_as_four(profile):
    plain = profile("exps")["vector_instructions"]
    more = profile("exps", extra=r"v_exp_f32 %0, %0\nv_add_f32 %0, %0, %0")
    assert more["vector_instructions"] == plain + 5


def test_only_a_sample_of_workgroups_runs(profile):
    counts = profile("gather", grid=40, sample=4)
    assert (counts["workgroups"], counts["used_bytes"]) == (4, 4 * 2 * 256)


@pytest.mark.parametrize("chip", CHIPS)
def test_value_used_before_its_wait(chip):
    def run(left):
        word = "dword" if chip.startswith("gfx9") else "b32"
        is_split = chip.startswith("gfx12")
        wait = f"s_wait_loadcnt {left}" if is_split else f"s_waitcnt vmcnt({left})"
        code = build_for_chip(UNWAITED, chip, f'-DWORD="{word}"', f'-DWAIT="{wait}"')
        return simulator(chip).run(code, "sum", [np.uint32([6, 3])])[0][0]

    assert run(0) == 5
    with pytest.raises(HipError, match=r"v_xor.*uses v\d+ before the wait for its"):
        run(1)


DIRECT = """
kernel void copy(global uint4 *data) {
  local uint4 shared[128];
  __asm__ volatile("s_mov_b32 m0, %1\\n s_nop 0\\n"
                   "global_load_lds_dwordx4 %0, off\\n" WAIT
                   : : "v"(data + LOCAL_ID),
                       "s"(__builtin_amdgcn_readfirstlane((uint)(shared + LOCAL_ID)))
                   : "memory");
  __builtin_amdgcn_s_barrier();
  uint4 x = *(volatile local uint4 *)&shared[127 - LOCAL_ID];
  __asm__ volatile("s_waitcnt vmcnt(0)" : : : "memory");
  data[128 + LOCAL_ID] = x;
}
"""


def test_a_direct_load_lands_at_its_wait():
    def reverse(wait):
        code = build_for_chip(DIRECT, "gfx950", f'-DWAIT="{wait}"')
        data = np.arange(1024, dtype=np.uint32).reshape(256, 4)
        (result,) = simulator("gfx950").run(code, "copy", [data], 1, 128)
        np.testing.assert_array_equal(result[128:], data[127::-1])

    reverse("s_waitcnt vmcnt(0)")
    with pytest.raises(HipError, match="workgroup-memory race"):
        reverse("")
