"""What decides speed on AMD, counted on the simulator at the benchmark's sizes."""

import numpy as np
import pytest

from checking import machines
from harness.bench import assembly, simulate
from harness.builder import Type, build
from harness.workloads import ALL, MAIN, OTHER, Input, Workload

# An MI300X affords these lanes of vector instructions for a byte.
VECTOR_BUDGET = 7.7
OVER_BUDGET = {"chain_argmin_axis1": 8.5, "softmax_axis0": 16, "group_norm_nhwc": 11}
# Waits that stand between loads of different tiles, or that depend on each other.
NEEDED_WAITS = {
    # A gather needs its index.
    "embedding": 1,
    # What ends a row loads for the first thread alone, after the reduction.
    "cross_entropy": 1,
    "batchnorm_stats": 1,
    "layernorm_backward": 1,
    # The workgroups that take the edge have a branch of their own.
    "odd_broadcast": 1,
    # The row's tail follows its loop.
    "softmax_25m": 1,
    "sum_rows_25m": 1,
}


pytestmark = pytest.mark.devices("simulated")
on_gfx942 = pytest.mark.devices("gfx942")


@pytest.fixture
def count(machine, monkeypatch):
    monkeypatch.setenv("FUSE_SIM_PROFILE", "1")
    library = machines.simulator(machine.prefix)
    return simulate.Simulator(library, machine.device, machine.name).count


@on_gfx942
@pytest.mark.parametrize("workload", MAIN + OTHER, ids=lambda workload: workload.name)
def test_memory_bound_workloads(machine, count, workload):
    counts = count(workload)
    assert counts.vector_lanes_a_byte <= OVER_BUDGET.get(workload.name, VECTOR_BUDGET)
    assert counts.scratch_bytes == 0
    # Rows that end within a line share it with another workgroup.
    least = {"transpose_add": 1, "u8_to_nchw": 0.99}.get(workload.name, 0.95)
    assert counts.ratio("used_bytes", "line_bytes") >= least
    for text in assembly.compile_workload(machine.prefix, workload, machine.name):
        waits = assembly.Kernel(text).waits_between_loads()
        assert waits <= NEEDED_WAITS.get(workload.name, 0)


def product(dtype, lhs, rhs):
    """The operands' axes are in the order of memory."""
    sums = {"f32": "f32", "f64": "f64", "i8": "i32"}.get(dtype, "f32")

    def function(xp, a, b):
        a = a if lhs == "mk" else xp.transpose(a, (1, 0))
        b = b if rhs == "kn" else xp.transpose(b, (1, 0))
        if dtype == "bf16":
            return xp.matmul(a, b)
        return xp.matmul(xp.cast(a, sums), xp.cast(b, sums))

    sizes = {"m": 4096, "n": 4096, "k": 1024}
    return Workload("", function, sizes, (Input(dtype, lhs), Input(dtype, rhs)))


def check_matrix_unit_is_fed(counts, machine):
    budget = simulate.CARDS[machine.name].matrix_cycles
    assert counts.ratio("lds_cycles", "matrix_instructions") <= budget
    assert counts.waves_a_simd >= 2
    assert counts.scratch_bytes == 0


@pytest.mark.parametrize("rhs", ["kn", "nk"])
@pytest.mark.parametrize("lhs", ["mk", "km"])
def test_products_in_every_layout(machine, count, lhs, rhs):
    check_matrix_unit_is_fed(count(product("bf16", lhs, rhs)), machine)


@on_gfx942
@pytest.mark.parametrize(("lhs", "rhs"), [("mk", "nk"), ("mk", "kn"), ("km", "kn")])
@pytest.mark.parametrize("dtype", ["f32", "f64", "i8", "f8E4M3FNUZ"])
def test_products_of_every_type(machine, count, dtype, lhs, rhs):
    check_matrix_unit_is_fed(count(product(dtype, lhs, rhs)), machine)


@pytest.mark.parametrize("size", [64, 128])
def test_attention(machine, count, size):
    check_matrix_unit_is_fed(count(ALL[f"attention_causal/256x1024x{size}"]), machine)


@on_gfx942
def test_a_serial_chain_of_loads_is_seen(machine):
    """Without `prefetch`, a norm loads its weights after its reduction."""
    prefix, workload = machine.prefix, ALL["rmsnorm"]
    (text,) = assembly.compile_workload(prefix, workload, machine.name, "prefetch=0")
    assert assembly.Kernel(text).waits_between_loads() == 1


@on_gfx942
def test_triton_is_counted_beside_us(machine):
    table = simulate.beside_triton(machine.prefix, [ALL["swiglu"]])
    cells = [cell.split(" / ") for cell in table.splitlines()[-1].split("|")[2:-1]]
    assert all(1 < float(count) < 20 for count in cells[0])


@on_gfx942
def test_the_device_says_how_many_units_it_has(commands):
    function = lambda xp, x: xp.matmul(x, x)
    source = commands.write("square.mlir", build(function, [Type("f16", (256, 256))]))
    ones = commands.write("ones.npy", np.ones((256, 256), np.float16))
    for units, height in (("304", 64), ("1", 256)):
        commands.environment["FUSE_SIM_UNITS"] = units
        (result,), report = commands.fuse_run(source, [ones], 1)
        assert (result == 256).all()
        assert f"tile_height={height}" in str(report)
