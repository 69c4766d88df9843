"""What concerns all work at once: waiting for it, and counting it."""

from collections import Counter
from collections.abc import Callable

from mlir_fuse import _native

# A front end with streams of its own adds to these.
counters = Counter(fallback_ops=0)
sync_hooks: list[Callable[[], None]] = []


def sync() -> None:
    """Run what this thread has recorded, and wait for it."""
    for hook in sync_hooks:
        hook()


def stats() -> dict[str, int]:
    """Totals of the process, over all devices and threads."""
    return {**_native.counters(), **counters}
