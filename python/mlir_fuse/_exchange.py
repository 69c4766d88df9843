"""Tensors to and from NumPy arrays and other libraries' memory."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from mlir_fuse import _native
from mlir_fuse._dtypes import numpy_dtype
from mlir_fuse._native import ArgumentError, Device, DType, Tensor
from mlir_fuse._session import DeviceLike, resolve_device

_DLPACK_VERSION = (1, 1)
_DEVICE_TYPES = {"cpu": 1, "cuda": 2, "hip": 10}
# Pinned host memory, of CUDA and of ROCm, is the CPU's too.
_DEVICE_KINDS = {code: kind for kind, code in _DEVICE_TYPES.items()} | {
    3: "cpu",
    11: "cpu",
}
# What DLPack calls the default stream, where all tensors' work is launched.
_DEFAULT_STREAMS = {"cpu": None, "cuda": 1, "hip": 0}
_NO_STREAM = -1


def _bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    return array.reshape(-1).view(np.uint8)


def _pack(nibbles: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """NumPy gives a 4-bit integer a byte, and a tensor puts two into one."""
    packed = nibbles[::2] & np.uint8(0xF)
    packed[: nibbles.size // 2] |= nibbles[1::2] << np.uint8(4)
    return packed


def _unpack(packed: NDArray[np.uint8], nibbles: NDArray[np.uint8]) -> None:
    nibbles[::2] = packed & 0xF
    nibbles[1::2] = packed[: nibbles.size // 2] >> 4


def from_numpy(array: NDArray[Any], device: Device) -> Tensor:
    dtype = DType.__members__.get(array.dtype.name)
    if dtype is None:
        raise ArgumentError(f"a tensor cannot hold {array.dtype.name}")
    dense = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    data = _pack(_bytes_of(dense)) if dtype.bits < 8 else _bytes_of(dense)
    return _native.from_host(device, dtype, array.shape, data)


def to_numpy(
    x: Tensor, dtype: DTypeLike | None = None, copy: bool | None = None
) -> NDArray[Any]:
    """A copy, so that writing it changes no tensor, unless `copy` is False."""
    if copy is False:
        if x.device.kind != "cpu":
            raise ValueError(f"NumPy needs a copy of a tensor on {x.device}")
        return np.asarray(np.from_dlpack(x, copy=False), dtype, copy=False)
    array = np.empty(x.shape, numpy_dtype(x.dtype))
    if x.dtype.bits < 8:
        packed = np.empty((x.size + 1) // 2, np.uint8)
        _native.read(x, packed)
        _unpack(packed, _bytes_of(array))
    else:
        _native.read(x, _bytes_of(array))
    return np.asarray(array, dtype)


def to_device(x: Tensor, device: DeviceLike, /, *, stream: None = None) -> Tensor:
    """The tensor on `device`. A copy goes through the host."""
    target = resolve_device(device)
    return x if target == x.device else from_numpy(to_numpy(x), target)


def snapshot(x: Tensor) -> Tensor:
    """A copy, taken now, that no other library can write."""
    copied = _native.copy(x)
    _native.flush()
    return copied


def restore(array: NDArray[Any], device: str) -> Tensor:
    """Undoes `reduce`. Pickles name this function, so its name and place are fixed."""
    return from_numpy(array, Device(device))


def reduce(x: Tensor) -> tuple[object, ...]:
    """What `pickle` stores: the values, and the name of the device."""
    return restore, (to_numpy(x), str(x.device))


def dlpack_device(x: Tensor) -> tuple[int, int]:
    return _DEVICE_TYPES[x.device.kind], x.device.ordinal


def _find_device(device_type: int, ordinal: int) -> Device:
    kind = _DEVICE_KINDS.get(device_type)
    if kind is None:
        raise BufferError(f"no device is of DLPack's type {device_type}")
    return Device(kind if kind == "cpu" else f"{kind}:{ordinal}")


def to_dlpack(
    x: Tensor,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> object:
    """A capsule with the tensor's memory, which work on `stream` may then use."""
    source = x
    if dl_device is not None and tuple(dl_device) != dlpack_device(x):
        if copy is False:
            raise BufferError(f"a tensor leaves {x.device} only as a copy")
        x = to_device(x, _find_device(*dl_device))
    if copy and x is source:
        x = _native.copy(x)
    kind = x.device.kind
    if stream is None or stream in (_NO_STREAM, _DEFAULT_STREAMS[kind]):
        stream = 0
    is_versioned = max_version is not None and max_version[0] >= 1
    may_copy, is_copied = copy is not False, x is not source
    return _native.share(
        x, stream, _DEVICE_TYPES[kind], is_versioned, may_copy, is_copied
    )


def from_dlpack(
    x: Any, /, *, device: DeviceLike = None, copy: bool | None = None
) -> Tensor:
    """A tensor in the memory of `x`, which is read when an op runs, and not written."""
    if not hasattr(x, "__dlpack_device__"):
        raise AttributeError(f"from_dlpack: a {type(x).__name__} does not speak DLPack")
    home = _find_device(*x.__dlpack_device__())
    stream = _DEFAULT_STREAMS[home.kind]
    try:
        capsule = x.__dlpack__(stream=stream, max_version=_DLPACK_VERSION)
    except TypeError:
        capsule = x.__dlpack__(stream=stream)
    tensor = _native.borrow(home, capsule)
    if device is None or resolve_device(device) == home:
        return snapshot(tensor) if copy else tensor
    if copy is False:
        raise ValueError(f"from_dlpack: the array leaves {home} only as a copy")
    return to_device(tensor, device)
