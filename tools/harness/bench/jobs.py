"""What the benchmark is asked to measure, and what it finds."""

from dataclasses import dataclass, field
from pathlib import Path

PRODUCT = "fuse"
# The expert calls a GPU's libraries, for the workloads that have such a call.
EXPERT = "expert"
PEERS = ("eager", "torch.compile", "xla", EXPERT)


@dataclass(frozen=True)
class Settings:
    prefix: Path
    device: str
    # "static", "dynamic" or "ahead-of-time".
    shapes: str
    scale: float
    fast_math: bool
    batches: int
    calls: int
    # Whether the product is called as a back end of `torch.compile`.
    through_torch: bool = False


@dataclass
class Measurement:
    workload: str
    runner: str
    # A forced schedule of the product's.
    schedule: str = ""
    # Why there is no time, or why it does not count.
    failure: str = ""
    microseconds: float | None = None
    # Of the slowest batch over the fastest, less one.
    spread: float | None = None
    first_call_seconds: float | None = None
    # Against float64, as in workloads.TOLERANCES.
    error: float | None = None
    # Each input read once, and each output written once.
    least_bytes: int | None = None
    launches: list[str] = field(default_factory=list)


@dataclass
class Report:
    # The device, versions, settings and `copy_bytes_per_second`.
    machine: dict[str, str | float] = field(default_factory=dict)
    measurements: list[Measurement] = field(default_factory=list)
