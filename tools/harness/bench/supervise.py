"""Runs the jobs in a worker process, and starts another if it crashes or hangs."""

import multiprocessing
import os
import tempfile
from collections.abc import Iterator
from multiprocessing.connection import Connection

from harness.bench.jobs import Measurement, Report, Settings

JOB_SECONDS = 180
CACHE_VARIABLES = (
    "FUSE_CACHE_DIR",
    "TORCHINDUCTOR_CACHE_DIR",
    "TRITON_CACHE_DIR",
    "CUDA_CACHE_PATH",
)


def _work(settings: Settings, jobs: list[Measurement], pipe: Connection) -> None:
    # Only the worker pays for importing PyTorch.
    from harness.bench.measure import serve

    serve(settings, jobs, pipe)


def _run_worker(
    settings: Settings, jobs: list[Measurement], report: Report
) -> Iterator[Measurement]:
    """Yields at least the first job, and then as many as the worker gets through."""
    context = multiprocessing.get_context("spawn")
    pipe, workers_end = context.Pipe(duplex=False)
    worker = context.Process(target=_work, args=(settings, jobs, workers_end))
    worker.start()
    workers_end.close()
    done = 0
    try:
        while done < len(jobs):
            if not pipe.poll(JOB_SECONDS):
                failure = f"no answer in {JOB_SECONDS} s"
                break
            try:
                message = pipe.recv()
            except EOFError:
                worker.join(JOB_SECONDS)
                if not report.machine:
                    raise SystemExit("the benchmark could not start") from None
                if done and worker.exitcode == 0:
                    return
                failure = f"the process ended with status {worker.exitcode}"
                break
            if isinstance(message, dict):
                report.machine |= message
            else:
                done += 1
                yield message
        else:
            return
        jobs[done].failure = failure
        yield jobs[done]
    finally:
        worker.kill()
        worker.join()


def run(
    settings: Settings, jobs: list[Measurement], report: Report
) -> Iterator[Measurement]:
    """Adds each job to `report` as it finishes, and yields it. Caches start cold."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for variable in CACHE_VARIABLES:
            os.environ[variable] = os.path.join(folder, variable)
        while remaining := jobs[len(report.measurements) :]:
            for job in _run_worker(settings, remaining, report):
                report.measurements.append(job)
                yield job
