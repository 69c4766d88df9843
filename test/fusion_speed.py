#!/usr/bin/env python3
"""Times random programs fused and unfused, and lists those that fusion slows.

On the CPU it counts processor time; run it with FUSE_NUM_THREADS=1.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))

from checking import machines
from checking.cases import Step
from checking.generator import Generator
from harness import runtime

ROUNDS, ROUND_SECONDS = 10, 0.001
# A program is listed if it takes this many times as long fused.
SLOWER = 1.1


class LargeGenerator(Generator):
    """Tensors that outweigh a launch, and more of the ops that fusion repeats."""

    def any_shape(self):
        while True:
            shape = super().any_shape()
            if np.prod(shape) >= self.max_elements // 4:
                return shape

    def roll(self, x):
        axis = self.axis(x)
        extent = self[x].shape[axis]
        cut = self.randint(1, extent - 1)
        head = self.step("slice", x, axis, 0, cut, 1)
        tail = self.step("slice", x, axis, cut, extent - cut, 1)
        return self.step("concat", (tail, head), axis)

    def stencil(self, x):
        x = self.converted(x, ["f32"])
        self.step("add", self.roll(x), self.roll(x))

    MOVES = (*Generator.MOVES, *[roll, stencil] * 3)


def seconds_per_call(machine, case):
    """Fused and unfused. They take turns, so that other load slows both alike."""
    _memory, views = machine.upload(case.arguments())
    calls = [
        runtime.Call(machine.compile(case.source(), fusion=fusion), views)
        for fusion in (True, False)
    ]
    clock = time.process_time if machine.name == "cpu" else time.perf_counter

    def timed(call, count):
        start = clock()
        for _ in range(count):
            call()
        machine.device.synchronize()
        return (clock() - start) / count

    for call in calls:
        timed(call, 1)
    count = max(1, int(ROUND_SECONDS / max(timed(calls[1], 1), 1e-6)))
    rounds = [[timed(call, count) for call in calls] for _ in range(ROUNDS)]
    for call in calls:
        call.release()
    return np.min(rounds, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--prefix", type=Path, default=runtime.DEFAULT_PREFIX)
    add("--device", default="cpu")
    add("--seed", type=int, default=0, help="of the first program")
    add("--count", type=int, default=300)
    add("--max-elements", type=int, default=2**17)
    options = parser.parse_args()
    machine, ratios = machines.open_machine(options.prefix, options.device), []
    for seed in range(options.seed, options.seed + options.count):
        with np.errstate(all="ignore"):
            case = LargeGenerator(seed, options.max_elements).case()
        fused, unfused = seconds_per_call(machine, case)
        ratios.append(fused / unfused)
        if ratios[-1] > SLOWER:
            ops = " ".join(n.method for n in case.nodes if isinstance(n, Step))
            times = f"{1e6 * fused:.0f} us fused, {1e6 * unfused:.0f} us unfused"
            print(f"seed {seed}: {times}: {ops}", flush=True)
    slower = sum(ratio > SLOWER for ratio in ratios)
    mean = statistics.geometric_mean(ratios)
    print(
        f"{slower} of {len(ratios)} are slower fused; the geometric mean is {mean:.2f}"
    )


if __name__ == "__main__":
    main()
