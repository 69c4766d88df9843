"""Random arrays, and the ways in which an array may lie in memory."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np

from checking.machines import POISON
from harness.dtypes import ALL_FLOATS, DTYPES


def special_values(dtype):
    """The values at which ops on this type change their behaviour."""
    if dtype == "i1":
        return np.array([False, True])
    if dtype in ALL_FLOATS:
        info = ml_dtypes.finfo(DTYPES[dtype])
        extremes = [info.max, info.tiny, info.smallest_subnormal]
        values = [0, 0.5, 1, 1.5, 2.5, 3, 20, 100, np.inf, *map(float, extremes)]
        return np.array([*values, *(-np.float64(values)), np.nan]).astype(DTYPES[dtype])
    info = ml_dtypes.iinfo(DTYPES[dtype])
    values = [0, 1, 2, 3, 7, info.bits - 1, info.max - 1, info.max]
    values += [-1, -2, -7, info.min] if info.min else [info.max // 2 + 1]
    return np.array(values, DTYPES[dtype])


def random(rng, shape, dtype="f32", *, special=0.0):
    """Moderate values, of which a fraction is replaced with special ones."""
    if dtype in ALL_FLOATS:
        values = rng.standard_normal(shape)
    elif dtype == "i1":
        values = rng.random(shape) < 0.5
    else:
        values = rng.integers(0 if dtype.startswith("u") else -50, 50, shape)
    array = np.array(values).astype(DTYPES[dtype])
    if special:
        replaced = np.asarray(rng.random(shape) < special)
        array[replaced] = rng.choice(special_values(dtype), replaced.sum())
    return array


@dataclass(frozen=True)
class Layout:
    """The default is dense and row-major. The tuples end with the last axis."""

    # Whether the axes lie in memory in reverse.
    column_major: bool = False
    # Between neighbours along each axis. With 0, all are the first.
    steps: tuple[int, ...] = ()
    # Unused elements after each axis.
    padding: tuple[int, ...] = ()
    # Elements past an aligned address.
    offset: int = 0

    def apply(self, array):
        """A view with the values of `array`, and poison in its gaps."""
        steps = (*[1] * array.ndim, *self.steps)[len(self.steps) :]
        padding = (*[0] * array.ndim, *self.padding)[len(self.padding) :]
        axes = list(zip(array.shape, steps, padding, strict=True))
        extents = [n * max(abs(step), 1) + unused for n, step, unused in axes]
        size = (self.offset + np.prod(extents, dtype=int)) * array.itemsize
        memory = np.full(size, POISON, np.uint8).view(array.dtype)[self.offset :]
        whole = memory.reshape(extents, order="F" if self.column_major else "C")
        view = whole[(*(slice(None, None, step or 1) for step in steps), ...)]
        view = view[(*map(slice, array.shape), ...)]
        view[...] = array
        strides = [
            s if step else 0 for s, step in zip(view.strides, steps, strict=True)
        ]
        return np.lib.stride_tricks.as_strided(
            view.view(f"u{array.itemsize}"), strides=strides
        ).view(array.dtype)
