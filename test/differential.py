#!/usr/bin/env python3
"""Compares random programs, fused and unfused, with NumPy (docs/testing.md)."""

import argparse
import faulthandler
import functools
import json
import multiprocessing
import os
import pickle
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))

from checking import machines
from checking.arrays import Layout
from checking.chain_generator import generate_chains
from checking.generator import generate
from checking.narrow_generator import generate_narrow
from checking.nest_generator import generate_nests
from checking.shrink import shrink
from checking.stencil_generator import generate_stencils
from checking.trial import Failure, find_failure
from checking.typed_generator import generate_typed
from checking.view_generator import generate_views
from harness.runtime import DEFAULT_PREFIX

# A case's limit is in processor time, so that a busy machine makes no hang.
CASE_SECONDS, DEADLOCK_SECONDS, SHRINK_SECONDS = 60, 900, 60
# A worker keeps every kernel that it has loaded, so it is replaced in time.
CASES_PER_WORKER = 500


def _try(prefix, device, case):
    signal.setitimer(signal.ITIMER_PROF, CASE_SECONDS)
    faulthandler.dump_traceback_later(DEADLOCK_SECONDS, exit=True)
    failure = find_failure(machines.open_machine(prefix, device), case)
    faulthandler.cancel_dump_traceback_later()
    signal.setitimer(signal.ITIMER_PROF, 0)
    return failure


def _generate(options, seed):
    case = options.generate(seed, options.max_elements)
    return replace(case, foreign=options.foreign)


def _generate_and_try(options, seed):
    return _try(options.prefix, options.device, _generate(options, seed))


class Worker(threading.local):
    """One process for each thread, which a case may crash."""

    pool = None
    cases = 0

    def run(self, function, *arguments):
        if not self.pool:
            self.pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        try:
            failure = self.pool.submit(function, *arguments).result()
        except BrokenProcessPool:
            failure = Failure("crash or hang")
        self.cases += 1
        # A real GPU is unusable after a bad access.
        is_broken = failure and any(s in failure.kind for s in ("crash", "CUDA_ERROR"))
        if is_broken or self.cases % CASES_PER_WORKER == 0:
            self.pool.shutdown()
            self.pool = None
        return failure


def describe(case, failure, device):
    """The source, below comments that say how it fails."""
    lines = [f"On {device}: {failure.kind}", *failure.details.splitlines()[:12]]
    options = failure.options or case.options(case.expected()) | {
        "schedule": ",".join(case.schedule)
    }
    lines.append(f"options: {json.dumps(options)}")
    for i, (node, x) in enumerate(zip(case.inputs(), case.arguments(), strict=True)):
        if node.layout != Layout():
            strides = [stride // x.itemsize for stride in x.strides]
            offset = x.ctypes.data % machines.ALIGNMENT // x.itemsize
            lines.append(
                f"%arg{i}: {x.shape}, strides {strides}, misalignment {offset}"
            )
        elif node.dynamic_axes:
            lines.append(f"%arg{i}: {x.shape}")
    return "".join(f"// {line[:300]}\n" for line in lines) + case.source()


def save(folder, case, description):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "program.mlir").write_text(description)
    (folder / "case.pickle").write_bytes(pickle.dumps(case))
    for i, x in enumerate(case.arguments()):
        np.save(folder / f"in{i}.npy", np.array(x, order="C"))


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--device", default="cpu", help=f"cpu, cuda, hip, {', '.join(machines.CHIPS)}")
    add("--prefix", type=Path, default=DEFAULT_PREFIX, help="a build or a release")
    add("--seed", type=int, default=0, help="of the first program")
    add("--count", type=int, default=100)
    add("--seconds", type=float, default=np.inf, help="start no program after this")
    add("--max-elements", type=int, help="of a tensor; fewer on a simulated chip")
    parser.set_defaults(generate=generate)
    kinds = parser.add_mutually_exclusive_group()
    for flag, make, text in (
        ("--types", generate_typed, "every type in every op, at sizes 1 to 40"),
        ("--narrow", generate_narrow, "the same for 8-bit floats and 4-bit integers"),
        ("--views", generate_views, "mostly views, of large integer tensors"),
        ("--stencils", generate_stencils, "stencils, windows and strides"),
        ("--chains", generate_chains, "one long chain of views, on prime extents"),
        ("--nests", generate_nests, "chains of matrix products, masks and reductions"),
    ):
        kinds.add_argument(
            flag, dest="generate", action="store_const", const=make, help=text
        )
    add("--foreign", action="store_true", help="run it all as code for the host")
    add("-j", "--jobs", type=int, default=1)
    add("--shrink", type=int, default=3, help="how many failures of each kind")
    add("--out", type=Path, default=DEFAULT_PREFIX / "failures")
    add("--replay", type=Path, nargs="+", help="failures' folders that this wrote")
    options = parser.parse_args()
    if not options.max_elements:
        real = 2**20 if options.generate in (generate_views, generate_chains) else 2**16
        options.max_elements = 2**13 if options.device in machines.CHIPS else real
    return options


def search(options, worker, attempt):
    deadline, kinds = time.monotonic() + options.seconds, Counter()

    def test(seed):
        if time.monotonic() > deadline:
            return None
        failure = worker.run(_generate_and_try, options, seed)
        if not failure:
            return True
        kinds[failure.kind] += 1
        print(f"seed {seed}: {failure.kind}", flush=True)
        if kinds[failure.kind] <= options.shrink:
            case = _generate(options, seed)
            case, failure = shrink(case, failure, attempt, SHRINK_SECONDS)
            folder = options.out / f"{options.device}-{seed}"
            description = describe(case, failure, options.device)
            save(folder, case, description)
            print(f"// {folder}\n{description}", flush=True)
        return False

    with ThreadPoolExecutor(options.jobs) as pool:
        seeds = range(options.seed, options.seed + options.count)
        verdicts = list(pool.map(test, seeds))
    for kind, count in kinds.most_common():
        print(f"{count:6} {kind}")
    return verdicts


def replay(options, attempt):
    for folder in options.replay:
        case = pickle.loads((folder / "case.pickle").read_bytes())
        if failure := attempt(case):
            print(f"// {folder}\n{describe(case, failure, options.device)}")
        yield not failure


def main():
    options, worker = parse_arguments(), Worker()
    attempt = functools.partial(worker.run, _try, options.prefix, options.device)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["FUSE_CACHE_DIR"] = cache
        run = (
            replay(options, attempt)
            if options.replay
            else search(options, worker, attempt)
        )
        verdicts = Counter(run)
    print(f"{verdicts[True]} programs agree, {verdicts[False]} do not")
    return 1 if verdicts[False] else 0


if __name__ == "__main__":
    sys.exit(main())
