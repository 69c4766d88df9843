"""The runtime's C API (include/mlir-fuse/c/Runtime.h), through ctypes."""

import ctypes as c
import json
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness.dtypes import DTYPES, name_of

DEFAULT_PREFIX = Path(__file__).resolve().parents[2] / "build"
MAX_RANK = 16
TO_DEVICE, TO_HOST, ON_DEVICE = range(3)
_DTYPE_NAMES = list(DTYPES)


class FuseError(Exception):
    """A failure that the runtime reported."""


@dataclass(frozen=True)
class View:
    """A tensor in device memory, which its maker keeps alive."""

    data: int
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in elements


class _Argument(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("dtype", c.c_int32),
        ("rank", c.c_int32),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
    )


class _Result(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("buffer", c.c_void_p),
        ("dtype", c.c_int32),
        ("rank", c.c_int32),
        ("argument", c.c_int64),
        ("shape", c.c_int64 * MAX_RANK),
        ("strides", c.c_int64 * MAX_RANK),
    )


_Allocate = c.CFUNCTYPE(c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_size_t)


class _Allocator(c.Structure):
    _fields_ = (("context", c.c_void_p), ("allocate", _Allocate))


class ExternalCall(c.Structure):
    """A FuseCall. It and its arguments last until the function returns."""

    _fields_ = (
        ("stream", c.c_void_p),
        ("arguments", c.POINTER(_Argument)),
        ("argument_count", c.c_size_t),
        ("results", c.POINTER(_Argument)),
        ("result_count", c.c_size_t),
    )


_Function = c.CFUNCTYPE(c.c_void_p, c.c_void_p, c.POINTER(ExternalCall))

_COUNTERS = (
    *("traces", "launches", "compilations", "cache_hits", "executables_compiled"),
    *("allocations", "driver_allocations", "argument_copies"),
    *("bytes_in_use", "bytes_cached", "schedules_timed"),
)
_HOST_COUNTERS = ("host_ops", "external_calls", "readbacks")

_P, _N, _S = c.c_void_p, c.c_size_t, c.c_char_p
# The result's type, then those of the parameters.
_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "fuseErrorGetMessage": (_S, _P),
    "fuseErrorRelease": (None, _P),
    "fuseDeviceOpen": (_P, _S, _P),
    "fuseDeviceGetInfo": (_S, _P),
    "fuseDeviceGetCounters": (None, _P, _P),
    "fuseDeviceGetHostCounters": (None, _P, _P),
    "fuseStreamSynchronize": (_P, _P, _P),
    "fuseBufferAllocate": (_P, _P, _P, _N, _P),
    "fuseBufferGetData": (_P, _P),
    "fuseBufferRelease": (None, _P),
    "fuseCopy": (_P, _P, _P, _P, _P, _N, c.c_int),
    "fuseProgramCreate": (_P, _P, _S, _N, _S, _P),
    "fuseProgramRelease": (None, _P),
    "fuseProgramGetSignature": (_S, _P),
    "fuseProgramRegisterFunction": (_P, _P, _S, _Function, _P),
    "fuseCallAllocateResult": (_P, _P, _N, _P),
    "fuseProgramRun": (_P, _P, _P, _P, _N, _P, _N, _P),
    "fuseProgramExplain": (_P, _P, _P, _N, _P),
}


class Device:
    """An open device. All work goes to its default stream."""

    def __init__(self, prefix: Path, name: str) -> None:
        self.api = c.CDLL(str(prefix / "lib" / "libMLIRFuseRuntime.so"))
        for symbol, (result, *parameters) in _FUNCTIONS.items():
            function = getattr(self.api, symbol)
            function.restype, function.argtypes = result, parameters
        self.handle = c.c_void_p()
        self.check(self.api.fuseDeviceOpen(name.encode(), c.byref(self.handle)))
        self.info: dict[str, Any] = json.loads(self.api.fuseDeviceGetInfo(self.handle))

    def check(self, error: int | None) -> None:
        if error:
            message = self.api.fuseErrorGetMessage(error).decode(errors="replace")
            self.api.fuseErrorRelease(error)
            raise FuseError(message)

    def counters(self) -> dict[str, int]:
        values = (c.c_int64 * len(_COUNTERS))()
        self.api.fuseDeviceGetCounters(self.handle, values)
        more = (c.c_int64 * len(_HOST_COUNTERS))()
        self.api.fuseDeviceGetHostCounters(self.handle, more)
        return dict(zip(_COUNTERS + _HOST_COUNTERS, [*values, *more], strict=True))

    def synchronize(self) -> None:
        self.check(self.api.fuseStreamSynchronize(self.handle, None))

    def copy(self, to: int, source: int, size: int, kind: int) -> None:
        if size:
            self.check(self.api.fuseCopy(self.handle, None, to, source, size, kind))


class Buffer:
    """Device memory, which is released with this object."""

    def __init__(self, device: Device, size: int) -> None:
        api, handle = device.api, c.c_void_p()
        device.check(api.fuseBufferAllocate(device.handle, None, size, c.byref(handle)))
        weakref.finalize(self, api.fuseBufferRelease, handle).atexit = False
        self.data: int = api.fuseBufferGetData(handle) or 0
        self.size = size


class Program:
    """A source or a .fuse file, with the options of docs/formats.md."""

    def __init__(self, device: Device, text: str | bytes, **options: Any) -> None:
        data = text.encode() if isinstance(text, str) else text
        self.device, self.handle = device, c.c_void_p()
        api, encoded = device.api, json.dumps(options).encode()
        device.check(
            api.fuseProgramCreate(
                device.handle, data, len(data), encoded, c.byref(self.handle)
            )
        )
        weakref.finalize(self, api.fuseProgramRelease, self.handle).atexit = False
        self.signature = json.loads(api.fuseProgramGetSignature(self.handle))
        self._functions: dict[str, Any] = {}

    def register(self, name: str, function: Callable[[ExternalCall], None]) -> None:
        """Defines an external function. An exception fails the run with its text."""
        message = c.create_string_buffer(256)

        def call(context: None, external: Any) -> int | None:
            try:
                function(external.contents)
            except Exception as error:
                message.value = str(error).encode()[:255]
                return c.addressof(message)
            return None

        self._functions[name] = callback = _Function(call)
        api = self.device.api
        self.device.check(
            api.fuseProgramRegisterFunction(self.handle, name.encode(), callback, None)
        )


class Call:
    """A program bound to arguments, so that repeating it costs Python little.

    A NumPy scalar is a scalar argument. `allocate` maps a result's size in bytes
    to device memory; without it, results come from the device's pool and last
    until the next call or `release`.
    """

    def __init__(
        self,
        program: Program,
        arguments: Sequence[View | np.generic],
        allocate: Callable[[int], int] | None = None,
    ) -> None:
        self.program = program
        self._scalars: list[Any] = []
        self._arguments = (_Argument * len(arguments))(*map(self._pack, arguments))
        self._results = (_Result * len(program.signature["results"]))()
        self._allocator = None
        if allocate:
            callback = _Allocate(lambda context, index, layout, size: allocate(size))
            self._allocator = c.pointer(_Allocator(None, callback))

    def _pack(self, argument: View | np.generic) -> _Argument:
        if isinstance(argument, View):
            rank = len(argument.shape)
            return _Argument(
                argument.data,
                _DTYPE_NAMES.index(argument.dtype),
                rank,
                (c.c_int64 * rank)(*argument.shape),
                (c.c_int64 * rank)(*argument.strides),
            )
        scalar = np.array(argument)
        self._scalars.append(scalar)
        code = _DTYPE_NAMES.index(name_of(scalar.dtype))
        return _Argument(scalar.ctypes.data, code, -1)

    def __call__(self) -> None:
        self.release()
        device = self.program.device
        device.check(
            device.api.fuseProgramRun(
                self.program.handle,
                None,
                self._arguments,
                len(self._arguments),
                self._results,
                len(self._results),
                self._allocator,
            )
        )

    def release(self) -> None:
        for result in self._results:
            self.program.device.api.fuseBufferRelease(result.buffer)
            result.buffer = None

    def results(self) -> list[View]:
        return [
            View(
                result.data or 0,
                _DTYPE_NAMES[result.dtype],
                tuple(result.shape[: result.rank]),
                tuple(result.strides[: result.rank]),
            )
            for result in self._results
        ]

    def launches(self) -> list[dict[str, Any]]:
        """What a call launches: kernel, description, blocks and threads."""
        device, text = self.program.device, c.c_char_p()
        device.check(
            device.api.fuseProgramExplain(
                self.program.handle,
                self._arguments,
                len(self._arguments),
                c.byref(text),
            )
        )
        launches: list[dict[str, Any]] = json.loads(text.value or b"")["launches"]
        c.CDLL(None).free(text)
        return launches
