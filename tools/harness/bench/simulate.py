"""Counts what each workload would cost an AMD GPU. It is a model, and no time."""

import ctypes
import importlib.util
import json
import math
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness import runtime
from harness.bench import assembly
from harness.bench.present import markdown
from harness.builder import Type, build
from harness.dtypes import DTYPES
from harness.workloads import Input, Workload

# Of each launch, so that workloads run at their full size and with its schedule.
SAMPLED_WORKGROUPS = 2


@dataclass(frozen=True)
class Card:
    """From AMD's data sheets. A unit runs 64 lanes of vector instructions a cycle."""

    name: str
    units: int
    hertz: float
    bytes_a_second: float
    # A unit's time for one matrix instruction on 16-bit floats.
    matrix_cycles: int
    waves_a_simd: int

    @property
    def bytes_a_cycle(self) -> float:
        return self.bytes_a_second / self.hertz / self.units


LANES = 64
CARDS = {
    "gfx90a": Card("MI210", 104, 1.7e9, 1.6e12, 8, 8),
    "gfx942": Card("MI300X", 304, 2.1e9, 5.3e12, 4, 8),
    "gfx950": Card("MI355X", 256, 2.4e9, 8e12, 4, 8),
    "gfx1100": Card("RX 7900 XTX", 96, 2.5e9, 0.96e12, 16, 16),
    "gfx1201": Card("RX 9070 XT", 64, 2.97e9, 0.64e12, 8, 16),
}


@dataclass
class Counts:
    """Of all launches of one call, scaled up from the workgroups that ran."""

    total: Counter[str]
    # The bytes of its arguments and results.
    least_bytes: int
    scratch_bytes: int
    # Of the launch that does the most.
    waves_a_simd: float

    @property
    def vector_lanes_a_byte(self) -> float:
        return self.total["vector_lanes"] / self.least_bytes

    def ratio(self, top: str, bottom: str) -> float | None:
        return self.total[top] / self.total[bottom] if self.total[bottom] else None

    def limit(self, card: Card) -> str:
        cycles = {
            "memory": self.least_bytes / card.bytes_a_cycle,
            "vector": self.total["vector_lanes"] / LANES,
            "LDS": self.total["lds_cycles"],
            "matrix": self.total["matrix_instructions"] * card.matrix_cycles,
        }
        return max(cycles, key=lambda unit: cycles[unit])


class Simulator:
    """`device` is a simulated `chip`. `FUSE_SIM_PROFILE` must be set."""

    def __init__(self, library: Path, device: runtime.Device, chip: str) -> None:
        self.card, self.device = CARDS[chip], device
        self.take_launches = ctypes.CDLL(str(library)).fuseSimTakeLaunches
        self.take_launches.restype = ctypes.c_char_p
        self.take_launches()

    def _upload(
        self, workload: Workload, spec: Input
    ) -> tuple[runtime.Buffer, runtime.View]:
        shape, dtype = tuple(workload.shape(spec)), DTYPES[spec.dtype]
        size = math.prod(shape)
        buffer = runtime.Buffer(self.device, size * dtype.itemsize)
        # Counts depend on no values but indices.
        if spec.dtype == "i64" and (bounds := workload.bounds(spec)):
            array = np.random.default_rng(0).uniform(*bounds, size).astype(dtype)
            self.device.copy(
                buffer.data, array.ctypes.data, array.nbytes, runtime.TO_DEVICE
            )
        strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        return buffer, runtime.View(buffer.data, spec.dtype, shape, strides)

    def count(
        self, workload: Workload, schedule: str = "", fast_math: bool = False
    ) -> Counts:
        inputs = [self._upload(workload, spec) for spec in workload.inputs]
        views = [view for _, view in inputs]
        source = build(workload.function, [Type(x.dtype, x.shape) for x in views])
        program = runtime.Program(
            self.device, source, schedule=schedule, fast_math=fast_math
        )
        call = runtime.Call(program, views)
        call()
        self.device.synchronize()
        least_bytes = sum(
            math.prod(x.shape) * DTYPES[x.dtype].itemsize
            for x in views + call.results()
        )
        call.release()

        counts, most = Counts(Counter(), least_bytes, 0, 0), 0
        for launch in map(json.loads, self.take_launches().splitlines()):
            profile = launch["profile"]
            factor = math.prod(launch["grid"]) / profile["workgroups"]
            lanes = (
                math.prod(launch["block"]) * profile["workgroups"] / profile["waves"]
            )
            profile["vector_lanes"] = profile["vector_instructions"] * lanes
            counts.total.update({key: n * factor for key, n in profile.items()})
            counts.scratch_bytes = max(counts.scratch_bytes, launch["scratch_bytes"])
            if (work := profile["vector_lanes"] * factor) > most:
                most = work
                counts.waves_a_simd = launch["occupancy"] * self.card.waves_a_simd
        return counts


HEADER = [
    *("workload", "limit", "vector/B", "B in flight", "round trips", "line used"),
    *("LDS conflicts", "LDS/matrix", "waves a SIMD", "scratch B"),
]


STATIC_LEGEND = """\
Counts in the assembly for gfx942: ours / Triton's, whose math is less exact.
vector/B: for each byte that an instruction moves. waits: between loads.
LDS/matrix: in the main loop, as if no banks conflicted."""


def _legend(chip: str) -> str:
    card = CARDS[chip]
    return f"""\
A model of an {card.name} ({chip}), from counts on the simulator. Nothing was timed.
limit: the unit with the most cycles of work, if memory runs at its peak.
vector/B: lanes of vector instructions for each byte that must move; \
the budget is {LANES / card.bytes_a_cycle:.1f}.
B in flight: of one wave, when it waits. round trips: to memory, of one wave.
LDS/matrix: cycles for each matrix instruction; the budget is {card.matrix_cycles}."""


def _row(name: str, counts: Counts, card: Card) -> list[str]:
    def cell(top: str, bottom: str, form: str) -> str:
        ratio = counts.ratio(top, bottom)
        return "-" if ratio is None else format(ratio, form)

    return [
        name,
        counts.limit(card),
        f"{counts.vector_lanes_a_byte:.1f}",
        cell("bytes_in_flight", "waits", ".0f"),
        cell("round_trips", "waves", ".1f"),
        cell("used_bytes", "line_bytes", ".0%"),
        cell("lds_conflict_cycles", "lds_cycles", ".0%"),
        cell("lds_cycles", "matrix_instructions", ".1f"),
        f"{counts.waves_a_simd:g}",
        str(counts.scratch_bytes),
    ]


def beside_triton(prefix: Path, workloads: Iterable[Workload]) -> str:
    """Static counts on gfx942, for those of `workloads` that Triton has too."""
    if not importlib.util.find_spec("triton"):
        return "Triton is not installed, so its counts are left out."
    from harness.bench.triton_kernels import JOBS

    def describe(text: str) -> list[str]:
        kernel = assembly.Kernel(text)
        lds = kernel.lds_cycles_a_matrix_instruction()
        return [
            f"{kernel.vector_lanes_a_byte():.1f}" if lds is None else "-",
            str(kernel.waits_between_loads()),
            "-" if lds is None else f"{lds:.1f}",
            str(kernel.number("vgpr_count")),
            str(kernel.number("private_segment_fixed_size")),
        ]

    rows = [["workload", "vector/B", "waits", "LDS/matrix", "registers", "scratch B"]]
    for workload in workloads:
        if workload.name in JOBS:
            ours = assembly.compile_workload(prefix, workload, "gfx942")[0]
            both = describe(ours), describe(JOBS[workload.name].compile("gfx942"))
            rows.append([workload.name, *map(" / ".join, zip(*both, strict=True))])
    return f"{STATIC_LEGEND}\n\n{markdown(rows, text_columns=1)}" if rows[1:] else ""


def summary(
    prefix: Path, chip: str, jobs: Iterable[tuple[Workload, str]], fast_math: bool
) -> str:
    """A table with a row for each workload and forced schedule."""
    library = prefix / "lib" / "libfuse_hip_sim.so"
    os.environ["FUSE_HIP_LIBRARY"], os.environ["FUSE_SIM_ARCH"] = str(library), chip
    os.environ["FUSE_SIM_PROFILE"] = str(SAMPLED_WORKGROUPS)
    simulator = Simulator(library, runtime.Device(prefix, "hip"), chip)
    rows = [HEADER]
    for workload, schedule in jobs:
        counts = simulator.count(workload, schedule, fast_math)
        rows.append(_row(f"{workload.name} {schedule}".strip(), counts, simulator.card))
    return f"{_legend(chip)}\n\n{markdown(rows, text_columns=2)}"
