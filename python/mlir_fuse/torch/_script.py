"""A compiled graph: generated Python, and the objects that its text names."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch._C._dynamo import guards
from torch.autograd import profiler

from mlir_fuse import _session
from mlir_fuse.torch._programs import Program


def _restride(x: torch.Tensor, strides: tuple[int, ...]) -> torch.Tensor:
    """`x` with the strides that tracing expected."""
    pairs = zip(x.shape, x.stride(), strides, strict=True)
    if all(size == 1 or own == wanted for size, own, wanted in pairs):
        return x.as_strided(x.shape, strides)
    return x.new_empty_strided(x.shape, strides).copy_(x)


def _tracked_view(x: torch.Tensor, shape: Any, strides: Any, offset: int) -> Any:
    """Slower than `view`, but autograd notices writes to the memory through it."""
    return x.as_strided(shape, strides, x.storage_offset() + offset)


_BUILTINS = {
    "math": math,
    "torch": torch,
    "counters": _session.counters,
    "restride": _restride,
    "tracked_view": _tracked_view,
    "view": guards._reinterpret_tensor,
}


@dataclass(frozen=True)
class RegionCall:
    program: Program
    # What the profiler shows.
    name: str

    def record(self, *arguments: Any) -> Any:
        with torch._C._profiler._RecordFunctionFast(self.name, arguments):
            return self.program.call(*arguments)


@dataclass
class Script:
    """`source` defines `run`, which takes a list of arguments and empties it."""

    source: str
    constants: dict[str, Any]

    def __call__(self, args: list[Any]) -> Any:
        return (self._recording if profiler._is_profiler_enabled else self._plain)(args)

    def __reduce__(self) -> Any:
        return Script, (self.source, self.constants)

    def unboxed(self, *args: Any) -> Any:
        return self(list(args))

    @functools.cached_property
    def _plain(self) -> Callable[[list[Any]], Any]:
        return self._link(lambda region: region.program.call)

    @functools.cached_property
    def _recording(self) -> Callable[[list[Any]], Any]:
        return self._link(lambda region: region.record)

    def _link(self, choose: Callable[[RegionCall], Any]) -> Callable[[list[Any]], Any]:
        names: dict[str, Any] = dict(_BUILTINS)
        for name, value in self.constants.items():
            if isinstance(value, RegionCall):
                value = choose(value)
            names[name] = value
        exec(compile(self.source, "<mlir_fuse.torch>", "exec"), names)
        run: Callable[[list[Any]], Any] = names.pop("run")
        return run
