"""IREE compiles what our passes hand back, and still finds its matrix units."""

import numpy as np
import pytest
from test_programs import EXAMPLES, each

pytest.importorskip("iree", reason="a release is also tested without IREE")

from harness import iree_host

PROGRAMS = iree_host.load_programs()


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def layer_norm(x, scale, shift):
    centered = x - x.mean(1, keepdims=True)
    return centered / np.sqrt(x.var(1, keepdims=True) + 1e-5) * scale + shift


LAYERS = {
    "attention": lambda q, k, v: softmax(q @ k.mT / 8) @ v,
    "dense": lambda x, w, bias: np.maximum(x @ w + bias, 0),
    "layer-norm": layer_norm,
    "softmax": softmax,
}


@pytest.fixture
def prefix(request):
    return request.config.option.prefix


def run(prefix, program):
    binary = iree_host.compile_for_cpu(
        iree_host.with_our_passes(prefix, program.source)
    )
    return iree_host.Call(binary, program.arguments).results()


@pytest.mark.parametrize("name", LAYERS)
def test_layers_on_its_cpu(prefix, name):
    expected = LAYERS[name](*map(np.float64, PROGRAMS[name].arguments))
    (result,) = run(prefix, PROGRAMS[name])
    np.testing.assert_allclose(result, expected, 0, 2e-5 * np.abs(expected).max())


@each([x for x in EXAMPLES if x.name.startswith(("05", "08", "15", "22", "43", "45"))])
def test_programs_on_its_cpu(prefix, example):
    example.verify(run(prefix, PROGRAMS[example.name]))


@pytest.mark.parametrize("name", ["attention", "dense"])
def test_gfx942_keeps_its_matrix_instructions(prefix, name):
    source = PROGRAMS[name].source
    _, without = iree_host.count_gfx942(source)
    _, with_ours = iree_host.count_gfx942(iree_host.with_our_passes(prefix, source))
    assert with_ours == without > 0
