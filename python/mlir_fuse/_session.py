"""What concerns all work at once: devices, waiting, counting and switches."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mlir_fuse import _native
from mlir_fuse._native import Device

# A front end with streams of its own adds to these.
counters = Counter(fallback_ops=0)
sync_hooks: list[Callable[[], None]] = []

DeviceLike = Device | str | None


_default: Device | None = None


def default_device() -> Device:
    """Where tensors are made: `$FUSE_DEVICE`, or the first of HIP, CUDA and the CPU."""
    return _default or set_default_device("auto")


def set_default_device(device: Device | str) -> Device:
    """Make tensors on this device from now on, in all threads, and return it."""
    global _default
    _default = resolve_device(device)
    return _default


def resolve_device(device: DeviceLike) -> Device:
    if device is None:
        return default_device()
    return device if isinstance(device, Device) else Device(device)


def flush() -> None:
    """Launch what this thread has recorded, and do not wait for a GPU."""
    _native.flush()


def sync() -> None:
    """Run what this thread has recorded, wait for it, and raise what failed."""
    _native.synchronize()
    for hook in sync_hooks:
        hook()


def stats() -> dict[str, int]:
    """Totals of the process, over all devices and threads.

    launches, compilations, cache_hits: kernels launched, compiled, and taken from
        the disk instead.
    schedules_timed: trials of autotuning.
    plan_hits, plan_misses, plans: windows whose plan was in memory or was not, and
        the plans there now.
    allocations, driver_allocations, bytes_in_use, bytes_cached: buffers from the
        pool, those that it got anew, and its size.
    queued_ops: ops that wait in this thread.
    retries: failed windows that were run again one result at a time.
    fallback_ops: calls of ops that `torch.compile` left to PyTorch.
    """
    return {**_native.counters(), **counters}


def release_caches() -> None:
    """Forget the plans, unload their kernels, and give pooled memory back."""
    _native.release_caches()


@contextmanager
def fusion(enabled: bool) -> Iterator[None]:
    """Turn fusion on or off within a `with` block, for all threads."""
    before = _native.is_fusion_enabled()
    _native.set_fusion(enabled)
    try:
        yield
    finally:
        _native.set_fusion(before)
