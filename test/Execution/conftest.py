"""A test that takes `machine` runs once on each device."""

import numpy as np
import pytest

from checking import arrays, machines
from checking.commands import Commands

# What the `devices` marker may say.
GROUPS = {
    "usual": lambda name: name not in machines.OTHER_CHIPS,
    "all": lambda name: True,
    "gpu": lambda name: name != "cpu",
    "real": lambda name: name not in machines.CHIPS,
    "simulated": lambda name: name in machines.CHIPS,
    "gfx942": lambda name: name == "gfx942",
}


def pytest_generate_tests(metafunc):
    if "machine" in metafunc.fixturenames:
        options = metafunc.config.option
        names = options.devices or machines.default_devices(options.prefix)
        marker = metafunc.definition.get_closest_marker("devices")
        wanted = GROUPS[marker.args[0] if marker else "usual"]
        metafunc.parametrize("machine", list(filter(wanted, names)), indirect=True)


@pytest.fixture
def machine(request):
    return machines.open_machine(request.config.option.prefix, request.param)


@pytest.fixture
def commands(machine, tmp_path):
    return Commands(machine, tmp_path)


@pytest.fixture
def random():
    """`random(shape, dtype="f32", special=0)`, with the same values in every run."""
    rng = np.random.default_rng(0)
    return lambda *arguments, **more: arrays.random(rng, *arguments, **more)
