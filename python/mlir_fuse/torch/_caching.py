"""Lets AOTAutograd's cache keep compiled graphs, so a later process traces less."""

import contextlib
import functools
import hashlib
import io
import os
import pickle
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch._functorch._aot_autograd.autograd_cache import BypassAOTAutogradCache
from torch._functorch._aot_autograd.utils import _get_autocast_states
from torch._inductor.output_code import OutputCode
from torch.fx import GraphModule

from mlir_fuse.torch._compile import Compilation, CompileWarning
from mlir_fuse.torch._explanation import record
from mlir_fuse.torch._machines import allows_tf32
from mlir_fuse.torch._script import Script
from mlir_fuse.torch._sizes import is_strided

_SETTINGS = "FUSE_CACHE_DIR", "PYTORCH_MIOPEN_SUGGEST_NHWC"


@functools.cache
def _source_digest() -> str:
    files = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def can_cache(module: GraphModule, inputs: Sequence[Any]) -> bool:
    """PyTorch's key leaves out which arguments overlap, and the values of constants."""
    tensors = [x for x in inputs if is_strided(x)]
    constants = module.graph.find_nodes(op="get_attr")
    return (
        os.environ.get("FUSE_CACHE_MIB") != "0"
        and all(type(x) in (torch.Tensor, torch.nn.Parameter) for x in tensors)
        and len({x.untyped_storage()._cdata for x in tensors}) == len(tensors)
        and all(
            isinstance(getattr(module, x.target, 0), GraphModule) for x in constants
        )
    )


def key_tag(options: object) -> str:
    """All else that a compiled graph depends on, and that PyTorch's key lacks."""
    attention = torch.nn.attention._cur_sdpa_kernel_backends()
    parts = [
        [torch.compiler.config.cache_key_tag, _source_digest(), options],
        [os.environ.get(name) for name in _SETTINGS],
        [torch.get_default_dtype(), _get_autocast_states(), allows_tf32()],
        [attention, torch._C._get_sdp_priority_order(), torch.backends.cudnn.enabled],
    ]
    return repr(parts)


def _find_op(path: str) -> Any:
    return functools.reduce(getattr, path.split("."), torch.ops)


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, torch._ops.OpOverload):
            return _find_op, (str(value),)
        if isinstance(value, torch._ops.HigherOrderOperator):
            return _find_op, (f"{value.namespace}.{value.name()}",)
        return NotImplemented


class CompiledGraph(OutputCode):  # type: ignore[misc]
    """What AOTAutograd calls and caches. From the cache, it loads at its first call."""

    def __init__(
        self, script: Script, compilation: Compilation, replay: Any, is_backward: bool
    ) -> None:
        # AOTAutograd then passes one list, and keeps no reference to its tensors.
        self._boxed_call = True
        self._parts: Any = script, compilation, replay, is_backward
        self._run: Callable[[list[Any]], Any] | None = None
        # Left at the first call.
        self.pending: contextlib.ExitStack | None = None
        self._time_taken_ns = int(compilation.explanation.seconds * 1e9)

    def __call__(self, args: list[Any]) -> Any:
        if self._run is None:
            self._run = self._start(args)
        return self._run(args)

    def _start(self, args: list[Any]) -> Callable[[list[Any]], Any]:
        if self.pending:
            self.pending.close()
        parts = self._parts
        if isinstance(parts, bytes):
            parts = pickle.loads(parts)
            record(parts[1].explanation)
            for warning in parts[1].warnings:
                warnings.warn(warning, stacklevel=1)
        script, _, replay, is_backward = parts
        run = functools.partial(_without_autocast, script) if is_backward else script
        return replay.wrap(run, args) if replay else run

    def prepare_for_serialization(self) -> None:
        """AOTAutograd calls this on a copy."""
        self._run = self.pending = None
        if isinstance(self._parts, bytes):
            return
        if any(isinstance(x, CompileWarning) for x in self._parts[1].warnings):
            raise BypassAOTAutogradCache("the compiler refused a region")
        try:
            _Pickler(file := io.BytesIO()).dump(self._parts)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise BypassAOTAutogradCache(str(error)) from error
        self._parts = file.getvalue()

    def post_compile(self, *_: object, **__: object) -> None:
        """Nothing is left to do after a load."""

    def set_triton_bundle(self, _: object) -> None:
        """There are no Triton kernels."""


def _without_autocast(script: Script, args: list[Any]) -> Any:
    """A graph has all its casts. Dynamo's guards see to that only for a forward."""
    with torch._C._DisableAutocast():
        return script(args)
