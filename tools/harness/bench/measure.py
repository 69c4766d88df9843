"""Times workloads and checks their results, in a process that may not survive."""

import functools
import math
import os
import statistics
import time
from multiprocessing.connection import Connection

import torch

from harness.bench.jobs import EXPERT, Measurement, Settings
from harness.bench.peers import TORCH_DTYPES, Float64Ops, TorchOps
from harness.bench.runners import Expert, Runner, Task, make_runner, synchronize
from harness.dtypes import FLOATS
from harness.ops import Array, as_tuple
from harness.workloads import ALL, TOLERANCES, Input, Workload

# A slow contender gets fewer calls in a batch, so that it takes no longer.
BATCH_SECONDS = 0.2
COPY_BYTES = 2**30
JUDGED_TOLERANCE = 1e-6


def time_batch(task: Task, calls: int) -> tuple[float, Array]:
    """The seconds per call, and what the last one returned."""
    start = time.perf_counter()
    for _ in range(calls - 1):
        task.call()
    results = task.call()
    task.wait(results)
    return (time.perf_counter() - start) / calls, results


def time_task(task: Task, settings: Settings) -> tuple[list[float], Array]:
    estimate, _ = time_batch(task, 3)
    calls = min(settings.calls, math.ceil(BATCH_SECONDS / estimate))
    seconds = [time_batch(task, calls)[0] for _ in range(settings.batches)]
    return seconds, time_batch(task, 1)[1]


def relative_error(actual: Array, expected: Array) -> float:
    if actual.shape != expected.shape:
        raise ValueError(f"the shape is {actual.shape}, not {expected.shape}")
    expected = expected.double()
    difference = actual.double() - expected
    norm = torch.linalg.vector_norm
    errors = [norm(difference, p) / norm(expected, p) for p in (2, math.inf)]
    return float(torch.stack(errors).max())


class Case:
    """A workload's random inputs, and its results in float64."""

    def __init__(self, workload: Workload, device: Array) -> None:
        self.workload, self.device = workload, device
        self.inputs = [self.draw(spec) for spec in workload.inputs]
        self.expected = functools.cache(self.compute_expected)
        synchronize(device)

    def compute_expected(self, product_dtype: str) -> list[Array]:
        results = self.workload.function(Float64Ops(product_dtype), *self.wide_inputs())
        return [self.judged(x) for x in as_tuple(results)]

    def draw(self, spec: Input) -> Array:
        x = torch.empty(self.workload.shape(spec), device=self.device)
        bounds = self.workload.bounds(spec)
        if not bounds:
            x.normal_()
        elif spec.dtype in FLOATS:
            x.uniform_(*bounds)
        else:
            x.random_(*bounds)
        return x.to(TORCH_DTYPES[spec.dtype])

    def wide_inputs(self) -> list[Array]:
        return [x.double() if x.is_floating_point() else x for x in self.inputs]

    def judged(self, result: Array) -> Array:
        judge = self.workload.judge
        return judge(Float64Ops(), result, *self.wide_inputs()) if judge else result

    def check(self, results: list[Array], found: Measurement) -> None:
        found.least_bytes = sum(x.nbytes for x in (*self.inputs, *results))
        found.error = 0
        # Plain ops round a product's result, and an expert's kernel does not.
        references = self.expected(
            "" if found.runner == EXPERT else self.workload.rounded_to
        )
        for i, (x, expected) in enumerate(zip(results, references, strict=True)):
            error = relative_error(self.judged(x), expected)
            tolerance = TOLERANCES.get(
                self.workload.rounded_to or TorchOps().dtype(x), 0
            )
            if self.workload.judge and not self.workload.rounded_to:
                tolerance = JUDGED_TOLERANCE
            if not error <= tolerance:
                found.failure = f"wrong: result {i} is off by {error:.2g}"
            found.error = max(found.error, error)


class Bench:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        has_gpu = settings.device == "gpu" or (
            settings.device == "auto" and torch.cuda.is_available()
        )
        self.device = torch.device("cuda" if has_gpu else "cpu")
        if not has_gpu:
            os.environ["JAX_PLATFORMS"] = "cpu"
        self.runner = functools.cache(self.start_runner)
        self.case = functools.lru_cache(maxsize=1)(self.make_case)

    def start_runner(self, name: str) -> Runner:
        runner = make_runner(name, self.settings, self.device)
        # This loads its compiler, which no workload's first call should pay for.
        x = torch.rand(67, 129, device=self.device)
        task = runner.prepare(lambda xp, x: xp.sum(xp.sqrt(x), 1), [x], "")
        time_batch(task, 1)
        task.release()
        return runner

    def make_case(self, name: str) -> Case:
        if self.device.type == "cuda":
            torch.cuda.empty_cache()
        return Case(ALL[name].scaled(self.settings.scale), self.device)

    def describe(self) -> dict[str, str | float]:
        source = torch.rand(
            int(COPY_BYTES * self.settings.scale) // 4, device=self.device
        )
        copy = functools.partial(torch.empty_like(source).copy_, source)
        task = Task(copy, lambda _: synchronize(self.device), list)
        seconds = statistics.median(time_task(task, self.settings)[0])
        name = f"CPU, {torch.get_num_threads()} threads"
        if self.device.type == "cuda":
            name = torch.cuda.get_device_name()
        return {"device": name, "copy_bytes_per_second": 2 * source.nbytes / seconds}

    def measure(self, found: Measurement) -> None:
        runner, case = self.runner(found.runner), self.case(found.workload)
        if isinstance(runner, Expert):
            task = runner.prepare_call(case.workload.expert, case.inputs)
        else:
            task = runner.prepare(case.workload.function, case.inputs, found.schedule)
        try:
            found.first_call_seconds = time_batch(task, 1)[0]
            found.launches = task.launches()
            seconds, results = time_task(task, self.settings)
            found.microseconds = statistics.median(seconds) * 1e6
            found.spread = max(seconds) / min(seconds) - 1
            case.check(list(task.tensors(results)), found)
        finally:
            task.release()


def serve(settings: Settings, jobs: list[Measurement], pipe: Connection) -> None:
    """Sends facts about the machine, then each job as it is filled in.

    It stops early if a job leaves the device unusable.
    """
    bench = Bench(settings)
    pipe.send(bench.describe())
    for job in jobs:
        try:
            bench.measure(job)
            pipe.send({job.runner: bench.runner(job.runner).version})
        except Exception as error:
            job.failure = f"{type(error).__name__}: {error}".strip()
        try:
            synchronize(bench.device)
        except RuntimeError:
            pipe.send(job)
            return
        pipe.send(job)
