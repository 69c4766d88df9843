"""Each function of Inputs/, against what upstream's own lowering makes of it.

The line above a function may say, as `// case: key=value ...`:
  shapes=5x7,7   the shapes of its tensors that have dynamic extents
  range=0:5      its integers lie in this range, and its floats are such integers
  special=0.2    this fraction of its floats is NaN or infinite
  traces=2       it takes this many traces rather than one
"""

import functools
import re
from pathlib import Path

import numpy as np
import pytest

from checking import upstream
from harness.dtypes import DTYPES, FLOATS
from harness.workloads import TOLERANCES

pytestmark = upstream.needed

INPUTS = Path(__file__).parent / "Inputs"
ROUTES = {
    "fused": "fuse-fusion-pipeline,fuse-to-linalg",
    "nests": "fuse-fusion-pipeline,fuse-to-linalg{nests}",
    "unfused": "fuse-from-tosa,fuse-from-linalg,fuse-to-linalg",
}


class Case:
    def __init__(self, path, settings, name):
        self.path, self.name = path, name
        self.settings = dict(word.split("=") for word in settings.split())

    @functools.cached_property
    def arguments(self):
        rng = np.random.default_rng(0)
        shapes = iter(self.settings.get("shapes", "").split(","))
        low, high = map(int, self.settings.get("range", "-50:50").split(":"))
        made = []
        for element, shape in upstream.signature(self.path.read_text(), self.name)[0]:
            if shape and None in shape:
                shape = [int(n) for n in next(shapes).split("x")]
            x = rng.integers(*((0, 2) if element == "i1" else (low, high)), shape or ())
            if element in FLOATS:
                x = x if "range" in self.settings else rng.standard_normal(x.shape)
                odd = rng.random(x.shape) < float(self.settings.get("special", 0))
                x = np.where(odd, rng.choice([np.nan, np.inf, -np.inf], x.shape), x)
            x = np.asarray(x).astype(DTYPES[element])
            made.append(x[()] if shape is None else x)
        return made

    def verify(self, results, module):
        expected = module(self.path).call(self.name, *self.arguments)
        for actual, wanted in zip(results, expected, strict=True):
            assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape)
            if wanted.dtype.kind != "f":
                np.testing.assert_array_equal(actual, wanted)
                continue
            largest = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
            tolerance = TOLERANCES[f"f{8 * wanted.itemsize}"]
            np.testing.assert_allclose(actual, wanted, 0, tolerance * largest)


CASES = [
    Case(path, *found)
    for path in sorted(INPUTS.glob("*.mlir"))
    for found in re.findall(r"(?:// case:(.*)\n)?func\.func @(\w+)", path.read_text())
]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


@pytest.fixture(scope="session")
def module(tmp_path_factory):
    """`module(path, route=None)`: the file as upstream runs it, after our passes."""

    @functools.cache
    def build(path, route=None):
        source = path.read_text()
        if route:
            source = upstream.with_plugin(source, ROUTES[route])
            assert "fuse." not in source
        return upstream.Module(
            source, tmp_path_factory.mktemp("upstream") / "module.so"
        )

    return build


@each_case
def test_as_kernels(machine, module, case):
    traces = case.settings.get("traces", "1")
    outcome = machine.run(case.path.read_text(), *case.arguments, entry=case.name)
    case.verify(outcome.results, module)
    assert outcome.counters["host_ops"] == 0
    assert outcome.counters["traces"] <= int(traces)


@each_case
@pytest.mark.parametrize("route", ROUTES)
def test_back_in_linalg(module, route, case):
    case.verify(module(case.path, route).call(case.name, *case.arguments), module)
