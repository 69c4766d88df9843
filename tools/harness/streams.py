"""The workloads' vocabulary in the Python package, and their inputs there."""

import math
from collections.abc import Sequence

import mlir_fuse as mf
from harness.dtypes import DTYPES
from harness.ops import NORM_EPSILON, Array, Axes, Ops
from harness.workloads import Workload

STREAM_DTYPES = {name: mf.DType[dtype.name] for name, dtype in DTYPES.items()}
_NAMES = {dtype: name for name, dtype in STREAM_DTYPES.items()}


class StreamOps(Ops):
    def elementwise(self, name: str, *operands: Array) -> Array:
        return getattr(mf, name)(*operands)

    def reduce(self, name: str, x: Array, axes: Axes, keep: bool) -> Array:
        return getattr(mf, name)(x, axes, keepdims=keep)

    def dtype(self, x: Array) -> str:
        return _NAMES[x.dtype]

    def cast(self, x: Array, dtype: str) -> Array:
        return mf.astype(x, STREAM_DTYPES[dtype])

    def transpose(self, x: Array, axes: Axes) -> Array:
        return mf.permute_dims(x, axes)

    def concat(self, parts: Sequence[Array], axis: int) -> Array:
        return mf.concat(parts, axis)

    def pick(self, x: Array, index: Array, axis: int) -> Array:
        picked = mf.take_along_axis(x, mf.expand_dims(index, axis), axis)
        return mf.squeeze(picked, axis)

    def softmax(self, x: Array, axis: int) -> Array:
        return mf.softmax(x, axis)

    def logsumexp(self, x: Array, axis: int) -> Array:
        return mf.logsumexp(x, axis)

    def var(self, x: Array, axes: Axes, keep: bool = False) -> Array:
        return mf.var(x, axes, keepdims=keep)

    def layer_norm(self, x: Array, weight: Array, bias: Array) -> Array:
        return mf.layer_norm(x, weight, bias, eps=NORM_EPSILON)


def make_inputs(workload: Workload) -> list[mf.Tensor]:
    """Evenly scattered values, made on the device by one plan for each type."""
    inputs = []
    for seed, spec in enumerate(workload.inputs):
        low, high = workload.bounds(spec) or (-2, 2)
        shape = workload.shape(spec)
        position = mf.arange(math.prod(shape)) + seed
        unit = ((position * position * 2654435761 >> 8) & 0xFFFF) / 0x10000
        values = mf.astype(unit * (high - low) + low, STREAM_DTYPES[spec.dtype])
        del position, unit
        mf.flush()
        inputs.append(mf.reshape(values, shape))
    return inputs
