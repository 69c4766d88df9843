"""Each test of the Python package runs once on each device, as its default."""

import os
from unittest import mock

import pytest

import mlir_fuse as mf
from checking import machines


def pytest_generate_tests(metafunc):
    options = metafunc.config.option
    names = options.devices or machines.default_devices(options.prefix)
    marker = metafunc.definition.get_closest_marker("devices")
    group = marker.args[0] if marker else "usual"
    real = [name for name in names if name not in machines.CHIPS]
    # One simulated chip is enough: the kernels themselves are tested elsewhere.
    simulated = [name for name in names if name == machines.CHIPS[0]]
    groups = {"usual": real + simulated, "real": real, "simulated": simulated}
    groups["cpu"] = [name for name in names if name == "cpu"]
    metafunc.parametrize("device", groups[group], indirect=True)


@pytest.fixture(autouse=True)
def device(request):
    environment = machines.environment(request.config.option.prefix, request.param)
    with mock.patch.dict(os.environ, environment):
        chosen = mf.set_default_device(environment["FUSE_DEVICE"])
    mf.release_caches()
    yield chosen
    mf.sync()


class Counts:
    """How much each of `stats()` has grown since the last `reset`."""

    def reset(self):
        mf.sync()
        self.start = mf.stats()

    def __getattr__(self, name):
        return mf.stats()[name] - self.start[name]

    @property
    def kernels(self):
        """Whether they were compiled now, or by an earlier test."""
        return self.compilations + self.cache_hits


@pytest.fixture
def counts(device):
    counts = Counts()
    counts.reset()
    return counts
