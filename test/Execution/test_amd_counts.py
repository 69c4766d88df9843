"""What would decide speed on an MI300X, as the simulator counts it."""

import pytest

from checking.compare import run
from harness.workloads import rmsnorm

pytestmark = pytest.mark.devices("simulated")


@pytest.fixture
def count(machine, monkeypatch):
    def profile(function, *arguments, **options):
        monkeypatch.setenv("FUSE_SIM_PROFILE", "2")
        machine.take_simulated_launches()
        run(machine, function, *arguments, **options)
        [launch] = machine.take_simulated_launches()
        return launch["profile"]

    return profile


def test_the_loads_of_a_map_are_one_round_trip(count, random):
    gate, up = random((64, 4096), "bf16"), random((64, 4096), "bf16")
    counts = count(lambda xp, g, u: xp.silu(g) * u, gate, up)
    assert counts["round_trips"] == counts["waves"]


def test_a_held_row_and_its_weights_are_one_round_trip(count, random):
    counts = count(rmsnorm, random((64, 4096), "bf16"), random((4096,), "bf16"))
    assert counts["round_trips"] == counts["waves"]


@pytest.mark.parametrize("rhs_axes", [(0, 1), (1, 0)])
@pytest.mark.parametrize("lhs_axes", [(0, 1), (1, 0)])
def test_workgroup_memory_keeps_up_with_mfma(
    machine, count, random, lhs_axes, rhs_axes
):
    def product(xp, a, b):
        return xp.matmul(xp.transpose(a, lhs_axes), xp.transpose(b, rhs_axes))

    x = random((1024, 1024), "bf16")
    counts = count(product, x, x, schedule="tile_height=128,tile_width=128,split_k=1")
    # An RDNA wave is half as wide, and both its halves load each operand.
    budget = 4 if machine.name.startswith("gfx9") else 8
    # That is for 16 by 16 by 16, and gfx950's instruction is twice as deep.
    products = counts["matrix_instructions"] * (2 if machine.name == "gfx950" else 1)
    assert counts["lds_cycles"] <= budget * products
