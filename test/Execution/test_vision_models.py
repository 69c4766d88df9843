"""Whole models as torch-mlir writes them, against PyTorch in float64."""

import numpy as np
import pytest
from vision_models import INPUTS, MODELS, Stateless

from harness.workloads import TOLERANCES


@pytest.mark.parametrize("name", MODELS)
def test_a_model_runs_as_kernels(machine, name):
    model = Stateless(name)
    expected = model(*(x.double() for x in model.arguments)).numpy()
    source = (INPUTS / f"{name}.mlir").read_text()
    outcome = machine.run(source, *(x.numpy() for x in model.arguments))
    assert outcome.counters["host_ops"] == 0
    error = np.abs(outcome.results[0] - expected).max()
    assert error <= TOLERANCES["f32"] * np.abs(expected).max()
