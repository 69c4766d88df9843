"""Compiles regions into functions that take PyTorch's tensors."""

import functools
import json
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import torch
from torch._C._dynamo import guards

from mlir_fuse import _native, _session
from mlir_fuse.torch._nodes import traced
from mlir_fuse.torch._sizes import (
    Examples,
    is_dense,
    is_static,
    shape_of,
    strides_of,
)
from mlir_fuse.torch._translate import Function, Region, translate


@dataclass(frozen=True)
class Program:
    call: Callable[..., list[Any]]
    # A line for each launch.
    kernels: list[str]
    request: "_Request"
    options: dict[str, Any]

    def __reduce__(self) -> Any:
        return _rebuild, (self.request, self.options)


def _rebuild(request: "_Request", options: dict[str, Any]) -> Program:
    program = request.build(_open(request.device), options)
    if isinstance(program, Exception):
        raise program
    return program


@functools.cache
def _open(device: torch.device) -> _native.TorchDevice:
    exchange = torch.Tensor.__dlpack_c_exchange_api__
    if device.type == "cpu":
        allocate = guards._empty_strided_cpu
        return _native.TorchDevice("cpu", exchange, allocate, torch.uint8, None)

    def allocate_there(shape: Any, strides: Any, dtype: torch.dtype) -> torch.Tensor:
        return torch.empty_strided(shape, strides, dtype=dtype, device=device)

    # The fast one allocates on the current device.
    is_alone = torch.cuda.device_count() == 1
    opened = _native.TorchDevice(
        f"{'hip' if torch.version.hip else 'cuda'}:{device.index}",
        exchange,
        guards._empty_strided_cuda if is_alone else allocate_there,
        torch.uint8,
        functools.partial(torch._C._cuda_getCurrentRawStream, device.index),
    )
    _session.sync_hooks += [lambda: torch.cuda.synchronize(device), opened.raise_fault]
    return opened


def has_fixed_layout(x: torch.Tensor) -> bool:
    """Whether a region allocates it with exactly the traced strides."""
    shape, strides = shape_of(x), strides_of(x)
    return is_static(shape + strides) and is_dense(shape, strides)


@dataclass(frozen=True)
class _Request:
    """All that a program depends on."""

    device: torch.device
    source: str
    orders: tuple[tuple[int, ...], ...]
    results: tuple[tuple[Any, Any, Any], ...]
    examples: tuple[tuple[tuple[int, ...], tuple[int, ...]], ...]

    @staticmethod
    def make(region: Region, function: Function, example: Examples) -> "_Request":
        examples = []
        for node in region.inputs:
            *layout, order = region.argument(node, example)
            shape, strides = (
                tuple(example(sizes[axis]) for axis in order) for sizes in layout
            )
            is_scalar = traced(node).device != region.device
            examples.append(((0,) if is_scalar else shape, strides))
        # A kernel may be specialized for a size, and never for an operand.
        examples += [
            ((example(n) if kind == "index" else 0,), ())
            for n, kind in function.numbers
        ]
        results = [
            (x.dtype, shape_of(x), strides_of(x))
            if has_fixed_layout(x)
            else (x.dtype, None, None)
            for x in map(traced, region.outputs)
        ]
        # The driver puts the axes of what it donates in order itself.
        orders = [
            tuple(sorted(order) if node in region.donated else order)
            for node, order in zip(region.inputs, function.orders, strict=True)
        ]
        orders += [()] * len(function.numbers)
        return _Request(
            region.device,
            function.source,
            tuple(orders),
            tuple(results),
            tuple(examples),
        )

    def build(
        self, device: _native.TorchDevice, options: dict[str, Any]
    ) -> Program | Exception:
        layouts = [_native.ResultLayout(*result) for result in self.results]

        def create(chosen: dict[str, Any]) -> _native.TorchFunction:
            text = json.dumps(chosen)
            return _native.TorchFunction(
                device, self.source, text, self.orders, layouts
            )

        try:
            made = create(options | {"autotune": False})
            kernels = made.prepare(self.examples)
            # Tuning needs real tensors, so it waits for the first call.
            if options["autotune"]:
                made = create(options)
            return Program(made.call, kernels, self, options)
        except (RuntimeError, ValueError) as error:
            error.add_note(self.source)
            return error


def compile_source(
    device: torch.device,
    source: str,
    ranks: Sequence[int],
    results: Sequence[torch.dtype],
) -> Callable[..., list[Any]]:
    """A function that is no region, with arguments of these ranks."""
    orders = tuple(tuple(range(rank)) for rank in ranks)
    layouts = [_native.ResultLayout(dtype, None, None) for dtype in results]
    return _native.TorchFunction(_open(device), source, "{}", orders, layouts).call


def compile_regions(
    regions: Sequence[Region], example: Examples, options: dict[str, Any]
) -> dict[Region, tuple[Function, Program | Exception]]:
    """Equal regions, such as those of a model's layers, share one program."""
    functions = {region: translate(region, example) for region in regions}
    requests = {r: _Request.make(r, f, example) for r, f in functions.items()}
    distinct = sorted(dict.fromkeys(requests.values()), key=lambda r: -len(r.source))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = {r: pool.submit(r.build, _open(r.device), options) for r in distinct}
    return {r: (functions[r], jobs[requests[r]].result()) for r in regions}
