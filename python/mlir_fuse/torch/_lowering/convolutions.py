"""Convolutions. Whether one leaves ATen is decided in `_convolutions`.

A convolution and its two gradients are three sums over the same products, of an
image, a filter and a feature map. A transposed one has the image as its result.
"""

import itertools
from collections.abc import Sequence

import torch

from mlir_fuse.torch._builder import HALVES, NARROW_FLOATS, UnsupportedError, Value
from mlir_fuse.torch._lowering.registry import Site, lowers
from mlir_fuse.torch._lowering.windows import Sizes, Window
from mlir_fuse.torch._sizes import Shape, Size, divide


def _contract(a: Value, a_axes: str, b: Value, b_axes: str, kept: str) -> Value:
    """Like `einsum`, with a letter for each axis. Halves are summed in float32."""
    builder = a.builder
    extents = dict(zip(b_axes + a_axes, b.shape + a.shape, strict=True))
    letters = [*dict.fromkeys(kept + a_axes)]
    shape = tuple(extents[letter] for letter in letters)
    dtype = torch.float32 if a.dtype in HALVES else a.dtype
    a, b = (
        builder.spread(x, shape, map(letters.index, axes)).to(dtype)
        for x, axes in [(a, a_axes), (b, b_axes)]
    )
    sums = (a * b).reduce("sum", range(len(kept), len(shape)))
    return builder.reshape(sums, shape[: len(kept)])


class _Convolution:
    """The letters are `n` for the batch, `g` for the groups, and within a group `i`
    for an image's channels and `o` for a feature map's."""

    def __init__(
        self, weights: Value, groups: Size, strides: Sizes, padding: Sizes, gaps: Sizes
    ) -> None:
        self._builder, rank = weights.builder, weights.rank - 2
        if not 1 <= rank <= 3:
            raise UnsupportedError("it has neither 1, 2 nor 3 dimensions")
        outputs, self._inputs, *sizes = weights.shape
        self._groups, self._outputs = groups, divide(outputs, groups)
        self._weights = weights
        self._window = Window(self._builder, rank, sizes, strides, padding, gaps)
        self._windows, self._taps = "xyz"[:rank], "uvw"[:rank]
        self._blocks = "xXyYzZ"[: 2 * rank]

    def _grouped(self, x: Value, channels: Size) -> Value:
        why = "its channels are not those of the weights"
        wanted = self._groups * channels
        self._builder.require_between(wanted, x.shape[1], wanted, why)
        shape = (x.shape[0], self._groups, channels, *x.shape[2:])
        return self._builder.reshape(x, shape)

    def check_output_padding(self, amounts: Sequence[Size]) -> None:
        why = "its output padding is as large as its stride and its dilation"
        for amount, axis in zip(itertools.cycle(amounts), self._window.axes):
            most = max(axis.stride, axis.dilation) - 1
            self._builder.require_between(0, amount, most, why)

    def _filters(self) -> Value:
        shape = (self._groups, self._outputs, *self._weights.shape[1:])
        return self._builder.reshape(self._weights, shape)

    def _slide(self, image: Value, counts: Shape) -> tuple[Value, str]:
        windows = self._window.slide(self._grouped(image, self._inputs), counts, 0)
        return windows, f"ngi{self._windows}{self._taps}"

    def to_features(self, image: Value, shape: Shape) -> Value:
        filters = self._filters(), f"goi{self._taps}"
        windows = self._slide(image, shape[2:])
        sums = _contract(*windows, *filters, f"ngo{self._windows}")
        return self._builder.reshape(sums, shape)

    def to_image(self, features: Value, shape: Shape) -> Value:
        window, axes = self._window, self._blocks + self._taps
        near = window.cover_exactly(self._grouped(features, self._outputs), shape[2:])
        filters = window.taps(self._filters()), f"goi{axes}"
        sums = _contract(near, f"ngo{axes}", *filters, f"ngi{self._blocks}")
        return self._builder.reshape(window.join(sums, shape[2:]), shape)

    def to_weights(self, image: Value, features: Value) -> Value:
        grouped = self._grouped(features, self._outputs), f"ngo{self._windows}"
        windows = self._slide(image, features.shape[2:])
        sums = _contract(*windows, *grouped, f"goi{self._taps}")
        return self._builder.reshape(sums, self._weights.shape)


def _check(tensors: Sequence[Value]) -> None:
    dtype = tensors[0].dtype
    if any(x.dtype != dtype for x in tensors):
        raise UnsupportedError("its operands have different types")
    if not dtype.is_floating_point or dtype in {*NARROW_FLOATS} - {*HALVES}:
        raise UnsupportedError(f"it is not translated for {dtype}")
    if any(0 in x.shape for x in tensors):
        raise UnsupportedError("an operand is empty")


@lowers("convolution")
def _convolve(
    site: Site,
    x: Value,
    weights: Value,
    bias: Value | None,
    strides: Sizes,
    padding: Sizes,
    dilations: Sizes,
    is_transposed: bool,
    output_padding: Sequence[Size],
    groups: Size,
) -> Value:
    _check([x, weights, bias or x])
    convolution = _Convolution(weights, groups, strides, padding, dilations)
    if is_transposed:
        convolution.check_output_padding(output_padding)
        sums = convolution.to_image(x, site.shape)
    else:
        sums = convolution.to_features(x, site.shape)
    if not bias:
        return sums
    why, channels = "its bias has another shape", site.shape[1]
    site.builder.require(bias.rank == 1, why)
    site.builder.require_between(channels, bias.shape[0], channels, why)
    return sums + site.builder.view(site.wide(bias), site.shape, [1])


@lowers("convolution_backward")
def _differentiate(
    site: Site,
    grad: Value,
    x: Value,
    weights: Value,
    _bias_shape: object,
    strides: Sizes,
    padding: Sizes,
    dilations: Sizes,
    is_transposed: bool,
    _output_padding: object,
    groups: Size,
    _wanted: object,
) -> tuple[Value, Value, Value]:
    """The compiler drops the gradients that nothing reads."""
    _check([grad, x, weights])
    convolution = _Convolution(weights, groups, strides, padding, dilations)
    of_bias = site.wide(grad).reduce("sum", [0, *range(2, grad.rank)])
    if is_transposed:
        of_input = convolution.to_features(grad, x.shape)
        return of_input, convolution.to_weights(grad, x), of_bias
    return convolution.to_image(grad, x.shape), convolution.to_weights(x, grad), of_bias
