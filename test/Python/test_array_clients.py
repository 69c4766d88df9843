"""Libraries that take any array of the standard, on tensors."""

from pathlib import Path

import pytest
from test_stream_pitfalls import run_script

CLIENTS = Path(__file__).parent / "Inputs" / "clients.py"


@pytest.mark.devices("cpu")
def test_scikit_learn_scipy_and_array_api_extra_agree_with_numpy():
    script = f"import runpy; runpy.run_path({str(CLIENTS)!r}, run_name='__main__')"
    printed = run_script(script, SCIPY_ARRAY_API="1", FUSE_DEVICE="cpu")
    assert printed.endswith("calls agree\n")
