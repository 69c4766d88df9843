"""Windows that are written out, and loads whose lanes are shifted or spread."""

import numpy as np
import pytest

from checking.compare import SHAPE_MODES, check, run
from harness import windows, workloads
from harness.dtypes import DTYPES

# Enough points for each to take several rows.
LARGE = (1280, 2048)


def whole(shape, dtype):
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(DTYPES[dtype])


def shifted(x, side):
    """The windows of the last two axes, with zeros around them."""
    border = [(0, 0)] * (x.ndim - 2) + [(side // 2, side // 2)] * 2
    padded = np.pad(x.astype(np.float32), border)
    return np.lib.stride_tricks.sliding_window_view(padded, (side, side), (-2, -1))


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize("shape", [(16, 32), (9, 8), (8, 7), (5, 3)], ids=str)
def test_steps_of_a_stencil(machine, random, shape, dtype):
    check(machine, lambda xp, x: windows.jacobi(xp, x, steps=3), random(shape, dtype))


def test_two_steps_share_a_kernel_and_its_rows(machine):
    x = expected = whole(LARGE, "f32")
    for _ in range(2):
        near = shifted(expected, 3)
        for row, column in ((0, 1), (2, 1), (1, 0), (1, 2)):
            expected = expected + near[..., row, column]
        expected = expected * np.float32(0.2)
    if machine.is_simulated:
        machine.take_simulated_launches()
    outcome = run(machine, lambda xp, x: windows.jacobi(xp, x, steps=2), x)
    np.testing.assert_array_equal(outcome.results[0], expected)
    assert outcome.counters["launches"] == 1
    if machine.is_simulated:
        # A thread has 4 by 4 results, and a halo of 2 around them.
        (launch,) = machine.take_simulated_launches()
        assert launch["bytes_read"] <= 6 * x.nbytes


@pytest.mark.parametrize("side", [3, 5])
@pytest.mark.parametrize(
    "shape", [(2, 3, 8, 16), (2, 4, 7, 7), (1, 3, 5, 9), (4, 64, 64, 64)], ids=str
)
def test_depthwise_convolutions(machine, shape, side):
    x, w = whole(shape, "bf16"), whole((shape[1], side, side), "bf16")
    outcome = run(machine, lambda xp, x, w: xp.depthwise_conv(x, w), x, w)
    expected = np.einsum("nchwij,cij->nchw", shifted(x, side), w.astype(np.float32))
    np.testing.assert_array_equal(outcome.results[0], expected.astype(x.dtype))
    assert outcome.counters["launches"] == 1


@pytest.mark.devices("all")
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("channels", [24, 64])
def test_padding_goes_with_the_loads_of_a_product(machine, channels, stride):
    x, w = whole((2, 10, 10, channels), "f16"), whole((64, 3, 3, channels), "f16")
    outcome = run(machine, lambda xp, x, w: xp.conv(x, w, stride), x, w)
    near = shifted(x.transpose(0, 3, 1, 2), 3)[:, :, ::stride, ::stride]
    expected = np.einsum("nchwij,fijc->nhwf", near, w.astype(np.float32))
    np.testing.assert_array_equal(outcome.results[0], expected.astype(x.dtype))
    assert outcome.counters["launches"] == 1


def test_padding_along_the_lanes_of_a_product_is_stored_first(machine):
    source = """
    func.func @main(%x: tensor<2x32x14x14xf32>, %w: tensor<64x32x3x3xf32>)
        -> tensor<2x64x14x14xf32> {
      %zero = arith.constant 0.0 : f32
      %padded = tensor.pad %x low[0, 0, 1, 1] high[0, 0, 1, 1] {
      ^bb0(%n: index, %c: index, %h: index, %v: index):
        tensor.yield %zero : f32
      } : tensor<2x32x14x14xf32> to tensor<2x32x16x16xf32>
      %zeros = arith.constant dense<0.0> : tensor<2x64x14x14xf32>
      %y = linalg.conv_2d_nchw_fchw
        ins(%padded, %w : tensor<2x32x16x16xf32>, tensor<64x32x3x3xf32>)
        outs(%zeros : tensor<2x64x14x14xf32>) -> tensor<2x64x14x14xf32>
      return %y : tensor<2x64x14x14xf32>
    }"""
    x, w = whole((2, 32, 14, 14), "f32"), whole((64, 32, 3, 3), "f32")
    outcome = machine.run(source, x, w)
    expected = np.einsum("nchwij,fcij->nfhw", shifted(x, 3), w)
    np.testing.assert_array_equal(outcome.results[0], expected)
    assert outcome.counters["launches"] == 2


@pytest.mark.parametrize(("rows", "piece"), [(1, 8), (16, 4)])
def test_packed_weights_are_loaded_in_vectors(machine, rows, piece):
    packed = np.random.default_rng(0).integers(0, 256, (64, 1024)).astype(np.uint8)
    x, scales = whole((rows, 2048), "bf16"), whole((64, 16, 1), "bf16")
    if machine.is_simulated:
        machine.take_simulated_launches()
    check(machine, windows.int4_gemv, x, packed, scales)
    if machine.is_simulated:
        reads = machine.take_simulated_launches()[0]["reads"]
        assert "1" not in reads
        assert reads[str(piece)] >= packed.size // piece


@pytest.mark.parametrize("shapes", SHAPE_MODES)
@pytest.mark.parametrize("dtype", ["i1", "i8", "f16", "f64"])
def test_shifted_and_strided_lanes(machine, random, dtype, shapes):
    def function(xp, x):
        starts = ((1, 1), (3, 1), (1, 2), (0, 3), (47, -3))
        parts = [xp.slice(x, 1, start, 16, step) for start, step in starts]
        return *parts, xp.pad(x, 0, (1, 3), (0, 13))

    check(machine, function, random((6, 48), dtype), shapes=shapes)


@pytest.mark.parametrize("channels", [2, 3])
def test_interleaved_channels_are_loaded_once(machine, channels):
    x = np.random.default_rng(0).integers(0, 256, (5, 512, 512, channels), np.uint8)
    if machine.is_simulated:
        machine.take_simulated_launches()
    (result,) = run(machine, workloads.channels_first, x).results
    np.testing.assert_array_equal(result, x.transpose(0, 3, 1, 2))
    if machine.is_simulated:
        (launch,) = machine.take_simulated_launches()
        assert launch["reads"] == {"16": x.size // 16}


def test_repeated_and_padded_lanes_of_packed_integers(machine, random):
    def function(xp, x, pair, row):
        return xp.ne(x, pair), xp.pad(row, 1, (2,), (0,))

    inputs = (random(shape, "ui4") for shape in ((8, 2), (2,), (19,)))
    check(machine, function, *inputs, fusion=False)
