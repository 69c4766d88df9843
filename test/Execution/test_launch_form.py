"""Launch form written by hand, from the code generators to the launch."""

from pathlib import Path

import numpy as np
import pytest

from harness.dtypes import DTYPES
from harness.runtime import FuseError

INPUTS = Path(__file__).parents[1] / "CodeGen" / "Inputs"

pytestmark = pytest.mark.devices("all")


def load(machine, name):
    info = machine.device.info
    text = (INPUTS / name).read_text()
    return text.replace("CHIP", info["target"]).replace(
        "THREADS", str(info["wave_size"])
    )


def test_sizes_scalars_and_checks(machine, random):
    source, x = load(machine, "chain.mlir"), random(1024)
    (got,) = machine.run(source, x, np.float32(3)).results
    expected = (np.tanh(np.log(np.float64(x) + 5)) * 3).reshape(-1, 2, 4).sum(1)
    np.testing.assert_allclose(got, expected.ravel(), rtol=1e-6)
    with pytest.raises(FuseError, match="expected whole tiles"):
        machine.run(source, x[:1020], np.float32(3))


def test_workgroup_memory_constants_and_faults(machine):
    source = load(machine, "workgroup.mlir")
    x = np.arange(16).reshape(4, 4)
    (got,) = machine.run(source, x.astype(DTYPES["bf16"]), np.int32(3)).results
    np.testing.assert_array_equal(got, x[:3].sum(0)[::-1] + np.arange(4) * 100 + 1)
    with pytest.raises(FuseError, match="too few rows"):
        machine.run(source, x.astype(DTYPES["bf16"]), np.int32(-1))
