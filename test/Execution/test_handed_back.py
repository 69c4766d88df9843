"""Random programs as the structured ops of --fuse-to-linalg, against the reference."""

import os
import re

import numpy as np
import pytest

from checking import upstream
from checking.cases import on_the_host
from checking.generator import generate
from checking.machines import open_machine
from checking.trial import find_failure
from checking.view_generator import generate_views

pytestmark = upstream.needed


class HandingBack:
    """A machine that runs what a host would get. The function is then opaque, so
    only upstream's passes lower it."""

    def __init__(self, machine):
        self.machine = machine

    def run(self, source, *arguments, fusion=True, **options):
        passes = "fuse-fusion-pipeline," * fusion + "fuse-to-linalg"
        source = upstream.with_plugin(source, passes)
        assert not re.search(r"= fuse\.|scf\.for ", source)
        return self.machine.run(on_the_host(source), *arguments, **options)


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUSE_TEST_SEEDS", 8))))
@pytest.mark.parametrize("make", [generate, generate_views])
def test_values_are_the_references(request, make, seed):
    cpu = open_machine(request.config.option.prefix, "cpu")
    failure = find_failure(HandingBack(cpu), make(seed, 2**10))
    assert not failure, failure.details


@pytest.mark.parametrize(
    ("base", "axis", "slice_type"),
    [((90, 5), 0, "5xf32"), ((3, 90, 2, 4), 1, "2x4xf32"), ((3, 90), 1, "f32")],
)
def test_a_scatter_moves_a_slice_for_each_index(request, base, axis, slice_type):
    random = np.random.default_rng(0)
    indices = random.integers(90, size=70).astype(np.int32)
    x = random.integers(9, size=base).astype(np.float32)
    updates = x.take(indices, axis) + 1
    spread = [70 if own == axis else 1 for own in range(len(base))]
    b, i, u = ("x".join(map(str, shape)) for shape in (base, spread, updates.shape))
    b, i, u = f"tensor<{b}xf32>", f"tensor<{i}xi32>", f"tensor<{u}xf32>"
    source = upstream.with_plugin(
        f"""func.func @main(%x: {b}, %i: {i}, %u: {u}) -> {b} {{
          %y = fuse.scatter_add %x, %i, %u axis {axis} : ({b}, {i}, {u}) -> {b}
          return %y : {b}
        }}""",
        "fuse-fusion-pipeline,fuse-to-linalg",
    )
    assert re.search(rf"insert_slice .*: tensor<{slice_type}> into {b}", source)
    cpu = open_machine(request.config.option.prefix, "cpu")
    outcome = cpu.run(on_the_host(source), x, indices.reshape(spread), updates)
    np.add.at(x, (slice(None),) * axis + (indices,), updates)
    np.testing.assert_array_equal(outcome.results[0], x)
