"""A quick run of the differential tester, and proof that it can find a fault."""

from dataclasses import replace

import numpy as np
import pytest

from checking.cases import Step
from checking.chain_generator import generate_chains
from checking.generator import generate
from checking.machines import open_machine
from checking.narrow_generator import generate_narrow
from checking.nest_generator import generate_nests
from checking.reference import evaluate
from checking.shrink import shrink
from checking.stencil_generator import generate_stencils
from checking.trial import find_failure
from checking.typed_generator import generate_typed
from checking.view_generator import generate_views


@pytest.mark.parametrize("seed", range(40))
def test_fused_unfused_and_reference_agree(machine, seed):
    failure = find_failure(machine, generate(seed, 2**12))
    assert not failure, failure.details


# Seeds 53 and 133 divide an index that does not fit 32 bits when multiplied out.
@pytest.mark.parametrize("seed", [*range(10), 53, 133])
def test_they_agree_on_nested_views(machine, seed):
    elements = 2**12 if machine.is_simulated else 2**20
    failure = find_failure(machine, generate_views(seed, elements))
    assert not failure, failure.details


# Seed 95 sums products of signed bytes, which LLVM has miscompiled for AMD.
@pytest.mark.parametrize("seed", [*range(20), 95])
def test_they_agree_in_every_type(machine, seed):
    failure = find_failure(machine, generate_typed(seed, 2**12))
    assert not failure, failure.details


@pytest.mark.parametrize("seed", range(16))
def test_they_agree_in_the_narrow_types(machine, seed):
    failure = find_failure(machine, generate_narrow(seed, 2**12))
    assert not failure, failure.details


@pytest.mark.parametrize("seed", range(24))
def test_they_agree_on_chains_of_products(machine, seed):
    failure = find_failure(machine, generate_nests(seed, 2**13))
    assert not failure, failure.details


@pytest.mark.parametrize("seed", range(16))
def test_they_agree_on_stencils(machine, seed):
    failure = find_failure(machine, generate_stencils(seed, 2**12))
    assert not failure, failure.details


@pytest.mark.parametrize("seed", range(10))
def test_they_agree_on_long_chains_of_views(machine, seed):
    elements = 2**10 if machine.is_simulated else 2**18
    failure = find_failure(machine, generate_chains(seed, elements))
    assert not failure, failure.details


@pytest.mark.parametrize("seed", range(20))
def test_they_agree_as_code_for_the_host(request, seed):
    cpu = open_machine(request.config.option.prefix, "cpu")
    case = replace(generate(seed, 2**12), foreign=True)
    failure = find_failure(cpu, case)
    assert not failure, failure.details
    assert cpu.run(case.source(), *case.arguments()).counters["host_ops"] == 1


class Miscompiling:
    """A machine that takes a minimum where it should take a maximum."""

    def __init__(self, machine):
        self.machine = machine

    def run(self, source, *arguments, **options):
        source = source.replace("fuse.max ", "fuse.min ")
        return self.machine.run(source, *arguments, **options)


@pytest.mark.devices("real")
def test_a_planted_fault_is_found_and_shrunk(machine):
    def attempt(case):
        return find_failure(Miscompiling(machine), case)

    cases = (generate(seed, 2**8) for seed in range(100))
    case = next(c for c in cases if "fuse.max " in c.source() and attempt(c))
    small, _ = shrink(case, attempt(case), attempt)
    assert [node.method for node in small.nodes if isinstance(node, Step)] == ["max"]


@pytest.mark.parametrize(("name", "ulps"), [("add", 0), ("sqrt", 0), ("exp", 4)])
def test_the_reference_allows_no_more_than_it_should(name, ulps):
    x = np.linspace(0.1, 5, 1000, dtype=np.float32)
    operands = [x, x[::-1]] if name == "add" else [x]
    (bounds,) = evaluate(lambda xp, *xs: xp.elementwise(name, *xs), operands)
    nearest = np.float32(getattr(np, name)(*np.float64(operands)))
    assert not bounds.violations(nearest).any()
    for direction in (-1, 1):
        off = (nearest.view(np.int32) + direction * (ulps + 1)).view(np.float32)
        assert bounds.violations(off).all()
