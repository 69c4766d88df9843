"""The record of what was fused and what was left to ATen."""

import copy
from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Explanation:
    """What became of the ops of the graphs compiled so far. Views are left out."""

    graphs: int = 0
    # Spent after tracing: translating, compiling and reading the cache.
    seconds: float = 0.0
    fused: Counter[str] = field(default_factory=Counter)
    # By the op, and the reason that it runs in ATen.
    fallbacks: Counter[tuple[str, str]] = field(default_factory=Counter)
    # Launches, by their kernel's schedule.
    kernels: Counter[str] = field(default_factory=Counter)

    def __str__(self) -> str:
        lines = [
            f"graphs: {self.graphs}, fused ops: {self.fused.total()}, "
            f"launches: {self.kernels.total()}, ops in ATen: {self.fallbacks.total()}"
        ]
        for (op, reason), count in self.fallbacks.most_common():
            lines.append(f"{count:6} {op}: {reason}")
        return "\n".join(lines)


_total = Explanation()


def record(more: Explanation) -> None:
    _total.graphs += more.graphs
    _total.seconds += more.seconds
    _total.fused += more.fused
    _total.fallbacks += more.fallbacks
    _total.kernels += more.kernels


def explain(*, reset: bool = False) -> Explanation:
    """What was fused and what runs in ATen, since the start or the last reset."""
    global _total
    result = copy.deepcopy(_total)
    if reset:
        _total = Explanation()
    return result
