"""Random linalg and TOSA functions, against upstream's own lowering of them.

FUSE_TEST_SEEDS says how many there are of each, and FUSE_TEST_FIRST_SEED where
they start.
"""

import functools
import os

import numpy as np
import pytest

from checking import upstream
from checking.imported.linalg import LinalgFunction
from checking.imported.tosa import TosaFunction

pytestmark = upstream.needed

# Upstream's tools take long to start, so they get many functions at once.
BATCH = 20
FIRST = int(os.environ.get("FUSE_TEST_FIRST_SEED", 0))
COUNT = int(os.environ.get("FUSE_TEST_SEEDS", BATCH))


@pytest.fixture(scope="module")
def expect(tmp_path_factory):
    """`expect(kind, first)`: a batch of functions, each with upstream's results."""

    @functools.lru_cache(2)
    def expect(kind, first):
        functions = [kind(seed) for seed in range(first, first + BATCH)]
        source = "".join(function.source() for function in functions)
        module = upstream.Module(source, tmp_path_factory.mktemp("random") / "all.so")
        return [(f, module.call(f.name, *f.arguments)) for f in functions]

    return expect


@pytest.mark.parametrize("first", range(FIRST, FIRST + COUNT, BATCH))
@pytest.mark.parametrize("kind", [LinalgFunction, TosaFunction])
def test_results_are_upstreams(machine, expect, kind, first):
    for function, expected in expect(kind, first):
        for fusion in (True, False):
            try:
                outcome = machine.run(
                    function.source(), *function.arguments, fusion=fusion
                )
                for actual, wanted in zip(outcome.results, expected, strict=True):
                    np.testing.assert_array_equal(actual, wanted, strict=True)
                assert outcome.counters["host_ops"] == 0
            except Exception as error:
                error.add_note(f"with fusion={fusion}:\n{function.source()}")
                raise
