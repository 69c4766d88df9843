"""Runs programs on NumPy arrays, on the CPU and on real and simulated GPUs."""

import ctypes
import functools
import json
import math
import os
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
from numpy.lib.array_utils import byte_bounds

from harness import runtime
from harness.dtypes import DTYPES, PACKED, name_of

MAIN_CHIPS = ("gfx942", "gfx1100")
OTHER_CHIPS = ("gfx90a", "gfx950", "gfx1201")
CHIPS = MAIN_CHIPS + OTHER_CHIPS

ALIGNMENT = 16
GUARD_BYTES = 64
# Of each argument, to see that it is unchanged. Only a few tests have more.
MOST_COMPARED_BYTES = 2**27
# Results and their surroundings start as this byte, which makes no 0, 1 or NaN.
POISON = 0xDB


def default_devices(prefix):
    """The CPU, the GPU if there is one, and the simulated chips.

    A process has one HIP library, so a real AMD GPU replaces those.
    """
    if os.path.exists("/dev/kfd"):
        return ["cpu", "hip"]
    nvidia = ["cuda"] if os.path.exists("/dev/nvidiactl") else []
    return ["cpu", *nvidia, *(CHIPS if simulator(prefix).exists() else ())]


def simulator(prefix):
    return prefix / "lib" / "libfuse_hip_sim.so"


def environment(prefix, device):
    """The variables that select `device`."""
    if device not in CHIPS:
        return {"FUSE_DEVICE": device}
    return {
        "FUSE_DEVICE": f"hip:{CHIPS.index(device)}",
        "FUSE_HIP_LIBRARY": str(simulator(prefix)),
        "FUSE_SIM_ARCH": ",".join(CHIPS),
        # The pool would round sizes up, and hide overruns from the simulator.
        "FUSE_POOL": "0",
    }


@dataclass
class Outcome:
    results: list[np.ndarray]
    # How much each of the device's counters grew.
    counters: dict[str, int]
    launches: list[dict]
    # For each result, the argument whose memory it is in, or None.
    homes: list[int | None]


def _pack(array):
    """4-bit integers two to a byte, in whole words."""
    nibbles = np.zeros(-(-array.size // 8) * 8, np.uint8)
    nibbles[: array.size] = array.reshape(-1).view(np.uint8) & 0xF
    return nibbles[::2] | nibbles[1::2] << 4


def _unpack(packed, shape, dtype):
    nibbles = np.stack([packed & 0xF, packed >> 4], 1).reshape(-1)
    return nibbles[: math.prod(shape)].view(dtype).reshape(shape)


class _Mirror:
    """An array's memory on the device: the same strides, gaps and misalignment."""

    def __init__(self, device, array):
        self.device, self.array = device, array
        self.stored = stored = _pack(array) if name_of(array.dtype) in PACKED else array
        self.host, end = (
            byte_bounds(stored) if stored.size else (stored.ctypes.data,) * 2
        )
        self.size = end - self.host
        self.buffer = runtime.Buffer(device, self.host % ALIGNMENT + self.size)
        self.data = self.buffer.data + self.host % ALIGNMENT
        device.copy(self.data, self.host, self.size, runtime.TO_DEVICE)
        self.view = runtime.View(
            self.data + stored.ctypes.data - self.host,
            name_of(array.dtype),
            array.shape,
            tuple(stride // array.itemsize for stride in array.strides),
        )

    def is_unchanged(self):
        size = min(self.size, MOST_COMPARED_BYTES)
        host = (ctypes.c_uint8 * size).from_address(self.host)
        return np.array_equal(_download(self.device, self.data, size), host)

    def copy_back(self):
        self.device.copy(self.host, self.data, self.size, runtime.TO_HOST)
        if self.stored is not self.array:
            self.array[...] = _unpack(self.stored, self.array.shape, self.array.dtype)


def _download(device, data, size):
    host = np.empty(size, np.uint8)
    device.copy(host.ctypes.data, data, size, runtime.TO_HOST)
    return host


class Machine:
    def __init__(self, prefix, name):
        self.prefix, self.name = prefix, name
        self.is_simulated = name in CHIPS
        self.environment = environment(prefix, name)
        with mock.patch.dict(os.environ, self.environment):
            self.device = runtime.Device(prefix, self.environment["FUSE_DEVICE"])

    def take_simulated_launches(self):
        """The simulator's account of each launch since the last call."""
        take = ctypes.CDLL(str(simulator(self.prefix))).fuseSimTakeLaunches
        take.restype = ctypes.c_char_p
        return [json.loads(line) for line in take().splitlines()]

    def compile(self, source, **options):
        return runtime.Program(self.device, source, **options)

    def run(self, source, *arguments, **options):
        written = {x["into"] for x in options.get("results", []) if "into" in x}
        written |= {
            i for i, x in enumerate(options.get("arguments", [])) if x.get("donated")
        }
        return self.call(self.compile(source, **options), *arguments, written=written)

    def upload(self, arguments):
        """Copies of the arrays by position, which own the memory, and all views."""
        mirrors = {
            i: _Mirror(self.device, x)
            for i, x in enumerate(arguments)
            if isinstance(x, np.ndarray)
        }
        return mirrors, [
            mirrors[i].view if i in mirrors else x for i, x in enumerate(arguments)
        ]

    def call(self, program, *arguments, written=()):
        """Fails if anything but the results and the `written` arguments changes.

        Those arguments are copied back into their arrays.
        """
        mirrors, views = self.upload(arguments)
        guarded = []
        call = runtime.Call(program, views, functools.partial(self._allocate, guarded))
        before = self.device.counters()
        call()
        self.device.synchronize()
        counters = {k: n - before[k] for k, n in self.device.counters().items()}

        for buffer in guarded:
            for start in (0, buffer.size - GUARD_BYTES):
                guard = _download(self.device, buffer.data + start, GUARD_BYTES)
                assert (guard == POISON).all(), "a store went outside a result"
        for i, mirror in mirrors.items():
            if i in written:
                mirror.copy_back()
            else:
                assert mirror.is_unchanged(), f"argument {i} was overwritten"
        starts = {mirror.view.data: i for i, mirror in mirrors.items()}
        return Outcome(
            [self._fetch(view) for view in call.results()],
            counters,
            call.launches(),
            [starts.get(view.data) for view in call.results()],
        )

    def _allocate(self, guarded, size):
        poison = np.full(size + 2 * GUARD_BYTES, POISON, np.uint8)
        buffer = runtime.Buffer(self.device, poison.size)
        self.device.copy(
            buffer.data, poison.ctypes.data, poison.size, runtime.TO_DEVICE
        )
        guarded.append(buffer)
        return buffer.data + GUARD_BYTES

    def _fetch(self, view):
        dtype = DTYPES[view.dtype]
        if 0 in view.shape:
            return np.empty(view.shape, dtype)
        if view.dtype in PACKED:
            size = (math.prod(view.shape) + 1) // 2
            return _unpack(_download(self.device, view.data, size), view.shape, dtype)
        strides = [stride * dtype.itemsize for stride in view.strides]
        reaches = [
            stride * (n - 1) for stride, n in zip(strides, view.shape, strict=True)
        ]
        below = -sum(reach for reach in reaches if reach < 0)
        size = sum(map(abs, reaches)) + dtype.itemsize
        memory = _download(self.device, view.data - below, size)
        array = np.ndarray(view.shape, dtype, memory, below, strides)
        if view.dtype == "i1":
            assert array.view(np.uint8).max() <= 1, "an i1 is neither 0 nor 1"
        return array


@functools.cache
def open_machine(prefix: Path, name: str) -> Machine:
    return Machine(prefix, name)
