"""The benchmark's workloads at full size, compiled for the five main AMD chips."""

import re
import subprocess

import pytest

from checking import upstream
from checking.machines import CHIPS
from harness.builder import Type, build
from harness.workloads import MAIN

READELF = upstream.TOOLS / "llvm-readelf"
# Rows of seven elements, and squares of two by two.
NARROW_LOADS = {"short_rows": "4B", "transpose_add": "8B"}


def output_of(*command, source=None):
    return subprocess.run(
        command, input=source, capture_output=True, text=True, check=True
    ).stdout


@upstream.needed
@pytest.mark.parametrize("workload", MAIN, ids=lambda workload: workload.name)
def test_valid_wide_and_free_of_scratch(request, tmp_path, workload):
    types = [Type(spec.dtype, tuple(workload.shape(spec))) for spec in workload.inputs]
    for chip in CHIPS:
        folder = tmp_path / chip
        stats = output_of(
            request.config.option.prefix / "bin" / "fuse-compile",
            *("-", "--target", chip, "--stats", "--dump-dir", folder),
            source=build(workload.function, types),
        )
        assert set(re.findall(r"(\d+) B scratch", stats)) == {"0"}
        first_loads = re.search(r"loads (.*), stores", stats)[1]
        assert "x" + NARROW_LOADS.get(workload.name, "16B") in first_loads
        # It runs the metadata through the verifier of LLVM.
        notes = output_of(READELF, "--notes", *folder.glob("*.hsaco"))
        assert "amdhsa.kernels" in notes
        assert "Invalid" not in notes
