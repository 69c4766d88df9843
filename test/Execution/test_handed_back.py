"""Random programs as the structured ops of --fuse-to-linalg, against the reference."""

import os
import re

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
