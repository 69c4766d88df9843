#!/usr/bin/env python3
"""Run fuse-schedule on the contest's problems and compare with known figures.

FOLDER holds `benchmarks/NAME.json` and `targets.json`, which maps each NAME to
its time limit in `seconds` and the latencies `unfused` and `best_known`. If it
has `examples/expected.json`, the evaluator is first checked on those cases.
Exits with 1 if a schedule is invalid, late or worse than the best known.
"""

import argparse
import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

TOLERANCE = 1e-6
BUILT_TOOL = Path(__file__).resolve().parents[2] / "build/bin/fuse-schedule"


def renumber(problem: dict[str, Any], seed: int) -> dict[str, Any]:
    """Return the same problem with its tensors and ops in another order."""
    chance = random.Random(seed)
    tensors = list(range(len(problem["widths"])))
    ops = list(range(len(problem["op_types"])))
    chance.shuffle(tensors)
    chance.shuffle(ops)
    numbers = {old: new for new, old in enumerate(tensors)}
    result = dict(problem)
    for key in ("widths", "heights"):
        result[key] = [problem[key][tensor] for tensor in tensors]
    for key in ("op_types", "base_costs"):
        result[key] = [problem[key][op] for op in ops]
    for key in ("inputs", "outputs"):
        result[key] = [[numbers[tensor] for tensor in problem[key][op]] for op in ops]
    return result


def score(tool: Path, problem: Path, solution: Path) -> float | None:
    """Return the plain evaluator's latency, or None for an invalid schedule."""
    done = subprocess.run(
        [tool, "score", problem, solution, "--evaluator", "reference"],
        capture_output=True,
        text=True,
        check=False,
    )
    return float(done.stdout.split()[-1]) if done.returncode == 0 else None


def check_examples(tool: Path, folder: Path) -> bool:
    """Return whether every worked example gets its published outcome."""
    cases = json.loads((folder / "expected.json").read_text())
    wrong = []
    for case in cases:
        got = score(tool, folder / case["problem"], folder / case["solution"])
        want = case.get("latency")
        if got != want and not (got and want and abs(got / want - 1) < TOLERANCE):
            wrong.append(case["name"])
    print(f"{len(cases) - len(wrong)} of {len(cases)} examples reproduced", *wrong)
    return not wrong


def solve(command: list[str | Path]) -> tuple[float, float]:
    """Run the scheduler, and return its wall and CPU seconds."""

    def read_cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    wall, cpu = time.monotonic(), read_cpu()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - wall, read_cpu() - cpu


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="run only these problems")
    parser.add_argument("--tool", type=Path, default=BUILT_TOOL)
    parser.add_argument("--keep", type=Path, help="leave the solutions here")
    parser.add_argument("--renumber", type=int, metavar="SEED")
    parser.add_argument("--seed", default="0")
    parser.add_argument("--threads", default="0")
    parser.add_argument(
        "--steps", help="end by steps, and hold CPU time to the limit, not wall time"
    )
    return parser.parse_args()


def run_benchmarks(args: argparse.Namespace, scratch: Path) -> bool:
    """Print one row per problem, and return whether all met their target."""
    targets = json.loads((args.folder / "targets.json").read_text())
    speedups, verdicts = [], []
    print("| Problem | Best known | Latency | Over unfused | CPU s | Limit s | |")
    print("|---|--:|--:|--:|--:|--:|---|")
    for name in args.names or targets:
        target = targets[name]
        problem = args.folder / "benchmarks" / f"{name}.json"
        if args.renumber is not None:
            renumbered = renumber(json.loads(problem.read_text()), args.renumber)
            problem = scratch / f"{name}.problem.json"
            problem.write_text(json.dumps(renumbered))
        solution = scratch / f"{name}.solution.json"
        limit = ["--steps", args.steps]
        if not args.steps:
            limit = ["--seconds", str(target["seconds"])]
        options = [*limit, "--seed", args.seed, "--threads", args.threads]
        wall, cpu = solve([args.tool, problem, solution, *options])
        latency = score(args.tool, problem, solution)
        if latency is None:
            sys.exit(f"{name}: the schedule is invalid")
        excess = latency / target["best_known"] - 1
        if (cpu if args.steps else wall) > target["seconds"]:
            verdicts.append("late")
        elif abs(excess) <= TOLERANCE:
            verdicts.append("equal")
        else:
            verdicts.append("worse" if excess > 0 else "better")
        speedups.append(target["unfused"] / latency)
        print(
            f"| {name} | {target['best_known']:.1f} | {latency:.1f}"
            f" | {speedups[-1]:.3f} | {cpu:.2f} | {target['seconds']}"
            f" | {verdicts[-1]} |",
            flush=True,
        )
    print(
        f"\n{verdicts.count('better')} better, {verdicts.count('equal')} equal;"
        f" geometric mean over unfused {statistics.geometric_mean(speedups):.4f}"
    )
    return set(verdicts) <= {"better", "equal"}


def main() -> int:
    args = parse_arguments()
    if not (args.folder / "targets.json").is_file():
        sys.exit(f"there is no targets.json in {args.folder}")
    examples = args.folder / "examples"
    passed = not examples.is_dir() or check_examples(args.tool, examples)
    with tempfile.TemporaryDirectory() as scratch:
        passed &= run_benchmarks(args, args.keep or Path(scratch))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
