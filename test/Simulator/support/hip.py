"""The simulator's HIP functions, called directly and not through the runtime."""

import ctypes
import functools
import json
import os
import shutil
import tempfile
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_size_t, c_void_p
from pathlib import Path
from unittest import mock

import numpy as np

WAVE_SIZES = {"gfx90a": 64, "gfx942": 64, "gfx950": 64, "gfx1100": 32, "gfx1201": 32}
CHIPS = list(WAVE_SIZES)
LIBRARY = Path(__file__).parents[3] / "build" / "lib" / "libfuse_hip_sim.so"


class HipError(Exception):
    """Its text is the error's name and the simulator's message."""


class Hip:
    """A simulator of its own. `hip.Malloc(...)` calls and checks `hipMalloc`."""

    def __init__(self, chips: Sequence[str]) -> None:
        # A copy of the library has its own state, and reads the environment anew.
        with tempfile.TemporaryDirectory() as folder:
            self.library = ctypes.CDLL(shutil.copy(LIBRARY, folder))
        texts = "hipGetErrorName hipGetErrorString fuseSimLeaks fuseSimTakeLaunches"
        for name in texts.split():
            getattr(self.library, name).restype = c_char_p
        with mock.patch.dict(os.environ, FUSE_SIM_ARCH=",".join(chips)):
            self.library.fuseSimCallCount()

    def __getattr__(self, name: str):
        def call(*arguments) -> None:
            if code := getattr(self.library, "hip" + name)(*arguments):
                error = self.library.hipGetErrorName(code).decode()
                text = self.library.hipGetErrorString(code).decode()
                raise HipError(f"{error}: {text}")

        return call

    def create(self, name: str, *arguments) -> c_void_p:
        """Call a function whose first argument receives a handle or a pointer."""
        handle = c_void_p()
        getattr(self, name)(byref(handle), *arguments)
        return handle

    def upload(self, array: np.ndarray) -> c_void_p:
        size = c_size_t(array.nbytes)
        pointer = self.create("Malloc", size)
        self.MemcpyHtoDAsync(pointer, c_void_p(array.ctypes.data), size, None)
        return pointer

    def download(self, pointer: c_void_p, like: np.ndarray) -> np.ndarray:
        array = np.empty_like(like)
        size = c_size_t(array.nbytes)
        self.MemcpyDtoHAsync(c_void_p(array.ctypes.data), pointer, size, None)
        return array

    def launch(self, function, arguments, grid=1, block=1, *, lds=0, stream=None):
        """`arguments` are packed bytes, or pointers. Sizes are numbers or triples."""
        if not isinstance(arguments, bytes):
            arguments = b"".join(map(bytes, arguments))
        size = c_size_t(len(arguments))
        buffer = ctypes.create_string_buffer(arguments)
        extra = (c_void_p * 5)(
            1, ctypes.addressof(buffer), 2, ctypes.addressof(size), 3
        )
        grid, block = ((s, 1, 1) if isinstance(s, int) else s for s in (grid, block))
        self.ModuleLaunchKernel(function, *grid, *block, lds, stream, None, extra)

    def load(self, code: bytes, kernel: str) -> c_void_p:
        module = self.create("ModuleLoadData", code)
        return self.create("ModuleGetFunction", module, kernel.encode())

    def run(self, code, kernel, arrays, grid=1, block=1) -> list[np.ndarray]:
        """Run a kernel on copies of `arrays`, and return what they then hold."""
        pointers = [self.upload(array) for array in arrays]
        self.launch(self.load(code, kernel), pointers, grid, block)
        results = [self.download(*pair) for pair in zip(pointers, arrays, strict=True)]
        for pointer in pointers:
            self.Free(pointer)
        return results

    def take_launches(self) -> list[dict]:
        lines = self.library.fuseSimTakeLaunches().splitlines()
        return [json.loads(line) for line in lines]

    def leaks(self) -> list[str]:
        return self.library.fuseSimLeaks().decode().splitlines()


@functools.cache
def simulator(chip: str) -> Hip:
    """One simulator with one `chip`, for the tests of a process to share."""
    return Hip([chip])
