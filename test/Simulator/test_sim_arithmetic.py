"""The simulator computes what the host does, on kernels that clang compiled."""

import functools
import os

import numpy as np
import pytest

from Simulator.support.expressions import FLOATS, MACROS, TYPES, expressions, values
from Simulator.support.hip import CHIPS, simulator
from Simulator.support.opencl import build_for_chip, run_on_host

SEED = int(os.environ.get("FUSE_SIM_TEST_SEED", "0"))
RANDOM_EXPRESSIONS = 16
POINTS = 256

# Elements in a vector, the index of a point, and the grid and workgroup that cover
# the points. An index that all lanes share puts the work on the scalar unit.
FORMS = {
    "lanes": (1, "(GROUP_ID * 64 + LOCAL_ID)", POINTS // 64, 64),
    "packed": (2, "(GROUP_ID * 64 + LOCAL_ID)", POINTS // 64, 64),
    "uniform": (1, "GROUP_ID", POINTS, 1),
}


def make_source(texts, name, width, index, row_length):
    """One kernel, in which each expression has inputs and a result of its own."""
    inputs = ", ".join(f"global const T *restrict {name}" for name in "xyz")
    return "\n".join(
        [
            f"#define S {name}\n#define WIDTH {width}{MACROS}",
            f"kernel void test(global T *restrict out, {inputs}) {{",
            *(
                f"{{ size_t i = {row * row_length // width}L + {index};"
                f" T a = x[i], b = y[i], c = z[i]; out[i] = {text}; }}"
                for row, text in enumerate(texts)
            ),
            "}",
        ]
    )


@functools.cache
def make_case(name, form):
    width, index, grid, block = FORMS[form]
    if form == "packed" and "char" in name:
        width = 4
    texts = expressions(name, seed=SEED, count=RANDOM_EXPRESSIONS)
    shape = (len(texts), POINTS * width)
    arrays = [values(name, shape, SEED * 4 + index) for index in range(4)]
    source = reference = make_source(texts, name, width, index, shape[1])
    if name == "__bf16":
        # LLVM 22 crashes on short bf16 vectors for x86.
        reference, grid = make_source(texts, name, 1, index, shape[1]), grid * width
    expected = run_on_host(reference, "test", arrays, grid, block)[0]
    return texts, source, arrays, expected


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", TYPES)
def test_expressions_give_the_bits_that_the_host_gives(name, form, chip):
    texts, source, arrays, expected = make_case(name, form)
    code = build_for_chip(source, chip)
    actual = simulator(chip).run(code, "test", arrays, *FORMS[form][2:])[0]

    bits = f"u{actual.itemsize}"
    wrong = actual.view(bits) != expected.view(bits)
    if name in FLOATS:
        with np.errstate(invalid="ignore"):
            wrong &= ~(np.isnan(actual) & np.isnan(expected))
    differences = []
    for row in np.flatnonzero(wrong.any(axis=1)):
        at = row, wrong[row].argmax()
        a, b, c = (array[at] for array in arrays[1:])
        differences.append(
            f"{texts[row]} with {a}, {b}, {c} is {expected[at]}, not {actual[at]}"
        )
    assert not differences, "\n".join(differences)
