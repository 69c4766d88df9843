"""Whole programs: files that are called, and pending work that becomes a file."""

from os import PathLike
from pathlib import Path

import numpy as np

from mlir_fuse import _native
from mlir_fuse._dtypes import Operand
from mlir_fuse._native import ArgumentError, Tensor
from mlir_fuse._session import DeviceLike, resolve_device

_OTHER_FORMATS = {".fuse", ".npy", ".npz", ".pkl", ".pt", ".pth", ".safetensors"}


class Program:
    """A function from a .mlir or .fuse file. Tensors and numbers call it."""

    def __init__(self, function: _native.Function) -> None:
        self._function = function

    def __call__(self, *arguments: Operand) -> Tensor | tuple[Tensor, ...]:
        """Launch it now. One result comes by itself, and others as a tuple."""
        for index, argument in enumerate(arguments):
            if not isinstance(argument, Operand | np.generic):
                raise ArgumentError(
                    f"expected a tensor or a number for argument {index}, got "
                    f"{type(argument).__name__}; mlir_fuse.asarray makes a tensor"
                )
        results = self._function(arguments)
        return results[0] if len(results) == 1 else tuple(results)


def compile(
    source: str | bytes,
    /,
    *,
    entry: str = "",
    device: DeviceLike = None,
    fast_math: bool = False,
    name: str = "<source>",
) -> Program:
    """A program from MLIR text or a .fuse file's bytes. Errors call it `name`."""
    data = source.encode() if isinstance(source, str) else source
    return Program(
        _native.load(resolve_device(device), data, name, entry, fast_math, [])
    )


def load(
    path: str | PathLike[str],
    /,
    *,
    entry: str = "",
    device: DeviceLike = None,
    fast_math: bool = False,
) -> Program:
    """A program from a .mlir or .fuse file."""
    data = Path(path).read_bytes()
    return compile(
        data, entry=entry, device=device, fast_math=fast_math, name=str(path)
    )


def explain(*results: Tensor) -> str:
    """How the work still to do for `results` would be fused and launched, and why."""
    return _native.explain(results)


def to_mlir(*results: Tensor) -> str:
    """The work still to do for `results`, as a function in the `fuse` dialect."""
    return _native.trace(results)[0]


def save(path: str | PathLike[str], /, *results: Tensor) -> list[Path]:
    """Write `to_mlir` to `path`, and its arguments to the .npy files returned."""
    target = Path(path)
    if target.suffix.lower() in _OTHER_FORMATS:
        raise ArgumentError(
            f"save: it writes MLIR text, which {target.suffix} does not hold; "
            "numpy.save or pickle stores values"
        )
    source, arguments = _native.trace(results)
    arrays = [np.asarray(argument) for argument in arguments]
    target.write_text(source)
    inputs = [target.with_suffix(f".in{i}.npy") for i in range(len(arguments))]
    for file, array in zip(inputs, arrays, strict=True):
        np.save(file, array)
    return inputs
