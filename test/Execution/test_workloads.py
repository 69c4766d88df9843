"""The benchmark's workloads, scaled down: their answers, traces and traffic."""

import math

import numpy as np
import pytest

from checking.compare import check, run
from harness.dtypes import DTYPES
from harness.workloads import MAIN, OTHER, PRIMITIVES

SIMULATED_ELEMENTS, REAL_ELEMENTS = 2**14, 2**17


def draw(workload, elements):
    """Its inputs, of which the largest has about this many elements."""
    # Inputs need not share their axes, so one round may leave another too large.
    for _ in workload.sizes:
        largest = max(math.prod(workload.shape(spec)) for spec in workload.inputs)
        if largest > 2 * elements:
            workload = workload.scaled(elements / largest)
    rng = np.random.default_rng(0)
    for spec in workload.inputs:
        shape, bounds = workload.shape(spec), workload.bounds(spec)
        values = rng.uniform(*bounds, shape) if bounds else rng.standard_normal(shape)
        yield values.astype(DTYPES[spec.dtype])


def each(workloads):
    return pytest.mark.parametrize("workload", workloads, ids=lambda w: w.name)


@pytest.mark.parametrize("shapes", ["static", "dynamic"])
@each(MAIN + OTHER)
def test_right_in_one_trace(machine, workload, shapes):
    inputs = draw(
        workload, SIMULATED_ELEMENTS if machine.is_simulated else REAL_ELEMENTS
    )
    outcome = check(machine, workload.function, *inputs, shapes=shapes)
    assert outcome.counters["traces"] == 1


@each(PRIMITIVES)
def test_scans_sorts_and_scatters(machine, workload):
    check(machine, workload.function, *draw(workload, 2**12))


@pytest.mark.devices("simulated")
@each([workload for workload in MAIN if workload.name.startswith("chain_")])
def test_chains_move_their_least_bytes(machine, workload):
    (x,) = draw(workload, 2**18)
    machine.take_simulated_launches()
    (result,) = run(machine, workload.function, x).results
    launches = machine.take_simulated_launches()
    moved = sum(launch["bytes_read"] + launch["bytes_written"] for launch in launches)
    assert x.nbytes < moved <= 1.02 * (x.nbytes + result.nbytes)
    assert launches[0]["reads"] == {"16": x.nbytes // 16}
    for launch in launches:
        assert launch["scratch_bytes"] == 0
        assert launch["occupancy"] >= 0.5
