"""Counts what each workload would cost an MI300X. It is a model, and no time."""

import ctypes
import json
import math
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from harness import runtime
from harness.bench.present import markdown
from harness.builder import Type, build
from harness.dtypes import DTYPES
from harness.workloads import Input, Workload

# Of each launch, so that workloads run at their full size and with its schedule.
SAMPLED_WORKGROUPS = 4
# From AMD's data sheet. A unit runs one vector instruction of a wave in a cycle,
# and so 64 lanes; or four matrix instructions of 16 by 16, in 16 cycles.
CHIP, UNITS, LANES, HERTZ, BYTES_A_SECOND = "gfx942", 304, 64, 2.1e9, 5.3e12
MATRIX_CYCLES = 4
BYTES_A_CYCLE = BYTES_A_SECOND / HERTZ / UNITS

HEADER = [
    *("workload", "limit", "vector/B", "B in flight", "round trips", "line used"),
    *("LDS conflicts", "LDS/matrix", "scratch B"),
]
LEGEND = f"""\
A model of an MI300X ({CHIP}), from counts on the simulator. Nothing was timed.
limit: the unit with the most cycles of work, if memory runs at its peak.
vector/B: lanes of vector instructions for each byte that must move; \
the budget is {LANES / BYTES_A_CYCLE:.1f}.
B in flight: of one wave, when it waits. round trips: to memory, of one wave.
LDS/matrix: cycles for each matrix instruction; the budget is {MATRIX_CYCLES}."""


def _upload(
    device: runtime.Device, workload: Workload, spec: Input
) -> tuple[runtime.Buffer, runtime.View]:
    shape, bounds = workload.shape(spec), workload.bounds(spec)
    rng = np.random.default_rng(0)
    values = rng.uniform(*bounds, 4096) if bounds else rng.standard_normal(4096)
    array = np.resize(values.astype(DTYPES[spec.dtype]), shape)
    buffer = runtime.Buffer(device, array.nbytes)
    device.copy(buffer.data, array.ctypes.data, array.nbytes, runtime.TO_DEVICE)
    strides = tuple(stride // array.itemsize for stride in array.strides)
    return buffer, runtime.View(buffer.data, spec.dtype, shape, strides)


def _row(name: str, least_bytes: int, log: bytes) -> list[str]:
    total: Counter[str] = Counter()
    scratch = 0
    for launch in map(json.loads, log.splitlines()):
        counts = launch["profile"]
        factor = math.prod(launch["grid"]) / counts["workgroups"]
        total.update({key: count * factor for key, count in counts.items()})
        scratch = max(scratch, launch["scratch_bytes"])

    def ratio(top: str, bottom: str, form: str) -> str:
        return format(total[top] / total[bottom], form) if total[bottom] else "-"

    cycles = {
        "memory": least_bytes / BYTES_A_CYCLE,
        "vector": total["vector_instructions"],
        "LDS": total["lds_cycles"],
        "matrix": total["matrix_instructions"] * MATRIX_CYCLES,
    }
    return [
        name,
        max(cycles, key=lambda unit: cycles[unit]),
        f"{total['vector_instructions'] * LANES / least_bytes:.1f}",
        ratio("bytes_in_flight", "waits", ".0f"),
        ratio("round_trips", "waves", ".1f"),
        ratio("used_bytes", "line_bytes", ".0%"),
        ratio("lds_conflict_cycles", "lds_cycles", ".0%"),
        ratio("lds_cycles", "matrix_instructions", ".1f"),
        str(scratch),
    ]


def summary(prefix: Path, jobs: Iterable[tuple[Workload, str]], fast_math: bool) -> str:
    """A table with a row for each workload and forced schedule."""
    library = str(prefix / "lib" / "libfuse_hip_sim.so")
    os.environ["FUSE_HIP_LIBRARY"], os.environ["FUSE_SIM_ARCH"] = library, CHIP
    os.environ["FUSE_SIM_PROFILE"] = str(SAMPLED_WORKGROUPS)
    device = runtime.Device(prefix, "hip")
    take_launches = ctypes.CDLL(library).fuseSimTakeLaunches
    take_launches.restype = ctypes.c_char_p
    rows = [HEADER]
    for workload, schedule in jobs:
        inputs = [_upload(device, workload, spec) for spec in workload.inputs]
        views = [view for _, view in inputs]
        source = build(workload.function, [Type(x.dtype, x.shape) for x in views])
        program = runtime.Program(
            device, source, schedule=schedule, fast_math=fast_math
        )
        call = runtime.Call(program, views)
        call()
        device.synchronize()
        least_bytes = sum(
            math.prod(x.shape) * DTYPES[x.dtype].itemsize
            for x in views + call.results()
        )
        call.release()
        name = f"{workload.name} {schedule}".strip()
        rows.append(_row(name, least_bytes, take_launches()))
    return f"{LEGEND}\n\n{markdown(rows, text_columns=2)}"
