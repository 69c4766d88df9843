"""The fixtures of test/Execution, and JAX on the CPU as the reference."""

import jax

from checking import machines
from Execution.conftest import commands, machine

__all__ = ["commands", "machine"]

jax.config.update("jax_platforms", "cpu")


def pytest_generate_tests(metafunc):
    """The importer is the same for all chips, so none is simulated unless asked for."""
    if "machine" in metafunc.fixturenames:
        options = metafunc.config.option
        devices = machines.default_devices(options.prefix)
        real = [name for name in devices if name not in machines.CHIPS]
        metafunc.parametrize("machine", options.devices or real, indirect=True)
