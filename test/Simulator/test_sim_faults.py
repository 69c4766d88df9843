"""Planted faults: each is caught, and the kernel without it runs."""

import struct

import numpy as np
import pytest

from Simulator.support.hip import CHIPS, WAVE_SIZES, HipError, simulator
from Simulator.support.opencl import INPUTS, build_for_chip

SOURCE = (INPUTS / "faults.cl").read_text()
WORDS = np.arange(256, dtype=np.uint32)


class Bench:
    """The planted kernels on one chip, and a buffer that holds `WORDS`."""

    def __init__(self, chip):
        self.chip, self.hip = chip, simulator(chip)
        self.code = build_for_chip(SOURCE, chip)
        self.buffer = self.hip.upload(WORDS)
        self.address = self.buffer.value

    def run(self, kernel, layout, *arguments, grid=1, block=64, **options):
        function = self.hip.load(self.code, kernel)
        packed = struct.pack("<" + layout, *arguments)
        self.hip.launch(function, packed, grid, block, **options)
        return self.hip.download(self.buffer, WORDS)


@pytest.fixture(params=CHIPS)
def bench(request):
    return Bench(request.param)


def fails(pattern):
    return pytest.raises(HipError, match=pattern)


def test_the_message_names_kernel_chip_wave_instruction_and_cause(bench):
    with fails(
        rf"hipErrorLaunchFailure: kernel 'scale' on {bench.chip}: "
        r"workgroup \(4, 0, 0\), wave 0, at 0x\w+ `global_load_\w+ v.*`: "
        "access outside an allocation: 4 bytes at offset 1024 of one of 1024 bytes"
    ):
        bench.run("scale", "f4xQ", 2, bench.address, grid=5)


def test_wrong_argument_offset(bench):
    scaled = bench.run("scale", "f4xQ", 2, bench.address, grid=4)
    np.testing.assert_array_equal(scaled.view(np.float32), WORDS.view(np.float32) * 2)
    with fails("expected 16 bytes of arguments, got 12"):
        bench.run("scale", "fQ", 2, bench.address)
    with fails("access outside an allocation: 4 bytes at address"):
        bench.run("scale", "fQ4x", 2, bench.address)


def test_access_before_an_allocation(bench):
    with fails("at offset -4 of one of 1024 bytes"):
        bench.run("scale", "f4xQ", 2, bench.address - 4)


def test_use_after_free(bench):
    freed = bench.hip.upload(WORDS)
    bench.hip.Free(freed)
    bench.hip.upload(WORDS)
    with fails("access outside an allocation"):
        bench.run("scale", "f4xQ", 2, freed.value)


def test_misaligned_accesses(bench):
    out, source = bench.address, bench.address + 512
    assert bench.run("copy_wide", "QQ", out, source, block=8)[31] == 128 + 31
    with fails("global_store.*misaligned access: 16 bytes"):
        bench.run("copy_wide", "QQ", out + 8, source, block=8)
    with fails("global_load.*misaligned access: 4 bytes"):
        bench.run("scale", "f4xQ", 2, bench.address + 2)
    with fails("misaligned access: 4 bytes at offset 2 of workgroup memory"):
        bench.run("read_shared", "QII", bench.address, 0, 2)


def test_missing_barriers(bench):
    def rotate(barriers, distance):
        return bench.run("rotate", "QII", bench.address, barriers, distance, block=256)

    np.testing.assert_array_equal(rotate(0b11, 100), np.roll(WORDS, -200))
    with fails("which nothing wrote before a barrier"):
        rotate(0b10, 100)
    with fails("workgroup-memory race: writes byte .*, which another wave read"):
        rotate(0b01, 1)
    with fails("workgroup-memory race: reads byte .*, which another wave wrote"):
        rotate(0b01, 255)


def test_waves_that_write_the_same_word_race(bench):
    wave = WAVE_SIZES[bench.chip]
    bench.run("all_write_one_word", "Q", bench.address, block=wave)
    with fails("race: writes byte 0, which another wave wrote"):
        bench.run("all_write_one_word", "Q", bench.address, block=wave + 1)


def test_workgroup_memory_is_neither_inherited_nor_larger_than_declared(bench):
    assert bench.run("read_shared", "QII", bench.address, 0, 252)[0] == 63
    with fails(r"workgroup \(0, 0, 0\).*which nothing wrote"):
        bench.run("read_shared", "QII", bench.address, 1, 0, grid=2)
    with fails("outside workgroup memory: 4 bytes at offset 256 of 256"):
        bench.run("read_shared", "QII", bench.address, 0, 256)


def test_access_outside_private_memory(bench):
    assert bench.run("read_private", "Q", bench.address + 4 * 7, block=1)[7] == 0
    with fails("outside private memory"):
        bench.run("read_private", "Q", bench.address + 4 * 200, block=1)


def test_a_wave32_reduction_gives_wrong_sums_on_wave64(bench):
    wave = WAVE_SIZES[bench.chip]
    sums = WORDS.reshape(-1, wave).sum(axis=1).repeat(wave)
    right = bench.run("wave_sum", "QI", bench.address, wave, block=256)
    np.testing.assert_array_equal(right, sums)
    bench = Bench(bench.chip)
    of_32 = bench.run("wave_sum", "QI", bench.address, 32, block=256)
    assert (of_32 == sums).all() if wave == 32 else (of_32 != sums).all()


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        ("unknown_opcode", "unknown instruction `v_lerp_u8 .*`: unknown opcode"),
        ("unknown_modifier", "unknown instruction `v_add.*`: unknown modifier 'mul:2'"),
        ("uses_undeclared_register", "descriptor asks for only 8 vector registers"),
        ("traps", "`s_trap 2`: the kernel trapped"),
    ],
)
def test_instructions_that_cannot_run(bench, kernel, message):
    with fails(message):
        bench.run(kernel, "Q", bench.address)


@pytest.mark.parametrize(
    ("kernel", "launch", "message"),
    [
        ("traps", {"grid": 0}, "beyond HIP's limits"),
        ("traps", {"grid": 2**26}, "beyond HIP's limits"),
        ("traps", {"grid": (1, 65536, 1)}, "beyond HIP's limits"),
        ("traps", {"block": 1025}, "beyond HIP's limits"),
        ("traps", {"block": 512}, "at most 256 threads in a workgroup, got 512"),
        ("traps", {"lds": 161 << 10}, "bytes of workgroup memory, got 164864"),
        ("needs_64", {"block": 32}, "expected workgroups of 64x1x1, got 32x1x1"),
    ],
)
def test_launches_beyond_the_limits(bench, kernel, launch, message):
    with fails(f"hipErrorInvalidConfiguration: kernel '{kernel}' on .*{message}"):
        bench.run(kernel, "Q", bench.address, **launch)


def test_a_kernel_that_hangs_is_stopped():
    bench = Bench("gfx942")
    with fails("no end or barrier after"):
        bench.run("hangs", "Q", bench.address)


def test_a_kernel_for_the_other_wave_size():
    code = build_for_chip(SOURCE, "gfx1100", "-mwavefrontsize64")
    with fails("is not for waves of 32 lanes"):
        simulator("gfx1100").load(code, "scale")


def test_code_objects_that_are_not_for_the_chip(bench):
    other = CHIPS[CHIPS.index(bench.chip) - 1]
    with fails(f"hipErrorInvalidImage: the code object is not for {bench.chip}"):
        bench.hip.load(build_for_chip(SOURCE, other), "scale")
    with fails("not an ELF file"):
        bench.hip.load(b"// PTX text", "scale")
    with fails("metadata is not valid"):
        bench.hip.load(bench.code.replace(b"global_buffer", b"global_bugger"), "scale")
    with fails("hipErrorNotFound: no kernel 'absent'"):
        bench.hip.load(bench.code, "absent")
