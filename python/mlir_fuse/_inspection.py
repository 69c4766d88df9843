"""`__array_namespace_info__`: what the package has, for code that takes any arrays."""

import itertools
from collections.abc import Iterator

from mlir_fuse import _session
from mlir_fuse._dtypes import isdtype
from mlir_fuse._native import Device, DType
from mlir_fuse._session import DeviceLike

MAX_RANK = 16


def _open_gpus(kind: str) -> Iterator[Device]:
    for ordinal in itertools.count():
        try:
            yield Device(f"{kind}:{ordinal}")
        except RuntimeError:
            return


class Info:
    """The standard's inspection functions. Every device has every type."""

    def capabilities(self) -> dict[str, bool | int]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": MAX_RANK,
        }

    def default_device(self) -> Device:
        return _session.default_device()

    def devices(self) -> list[Device]:
        """The CPU, and each GPU that opens."""
        return [Device("cpu"), *_open_gpus("hip"), *_open_gpus("cuda")]

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, DType]:
        return {
            "real floating": DType.float32,
            "integral": DType.int64,
            "indexing": DType.int64,
        }

    def dtypes(
        self, *, device: DeviceLike = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """The standard's types, which leave out narrow floats and 4-bit integers."""
        return {
            dtype.name: dtype
            for dtype in DType
            if dtype.bits >= (32 if isdtype(dtype, "real floating") else 8)
            and (kind is None or isdtype(dtype, kind))
        }


def __array_namespace_info__() -> Info:
    """The capabilities, devices and types of the package."""
    return Info()
