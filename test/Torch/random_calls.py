#!/usr/bin/env python3
"""Calls each random graph again with other sizes, integers and signs, beside eager."""

import argparse
import random
import sys
import warnings
from collections import Counter

import torch
from torch.nn import functional

import mlir_fuse.torch


def count(x, axis, *bounds, **options):
    """A range for each position along an axis, so that it broadcasts against `x`."""
    values = torch.arange(*bounds, **options)[: x.size(axis)].to(x.dtype)
    return values if axis else values[:, None]


def write_rows(x, y, i):
    x = x.clone()
    x[i:] = y[i:] * 2
    return x


# Each makes a matrix of the shape of two others, given two integers. These give
# eager's very bits, so that in half precision each rounding shows.
EXACT = [
    lambda x, y, i, j: x * y + x,
    lambda x, y, i, j: x / 48**0.5 - y,
    lambda x, y, i, j: x + 0.1 - y * 0.3,
    lambda x, y, i, j: x - x.amax(1, keepdim=True),
    lambda x, y, i, j: (x + y) - x - y,
    lambda x, y, i, j: x * (x.float() == x.amax(0).float()) + y,
    lambda x, y, i, j: torch.where(x * y > 0.3, x, y / 3),
    lambda x, y, i, j: (x.float() * 1.01).to(x.dtype) - x,
    lambda x, y, i, j: x.t().contiguous().t() + y.flip(0),
    lambda x, y, i, j: x.cummax(0).values - y,
    lambda x, y, i, j: x + count(x, 0, 0, 1, 1 / x.size(0), dtype=torch.float64),
    lambda x, y, i, j: x * count(x, 1, i / 4, i / 4 + x.size(1)),
    lambda x, y, i, j: x + count(x, 1, j, j - 3 * x.size(1), -3),
    lambda x, y, i, j: x + count(x, 0, x.size(0), dtype=torch.int8) * (i * 40),
    lambda x, y, i, j: x * (count(x, 1, x.size(1)).long() // j % 3),
    lambda x, y, i, j: x * i + j,
    lambda x, y, i, j: x / x.size(1) + i // 3 - j % 4,
    lambda x, y, i, j: x * float(x.size(0) % 2 == 0) + int(i > j),
    lambda x, y, i, j: x + (x.size(1) > 5),
    lambda x, y, i, j: x * (i / x.size(0)) + max(i, j),
    lambda x, y, i, j: x.clamp(min(i, j) / 4, x.size(0) ** 0.5),
    lambda x, y, i, j: x.masked_fill(y > 0, j),
    lambda x, y, i, j: x + torch.full_like(y, i - j),
    lambda x, y, i, j: x.tril(i) + y.triu(j),
    lambda x, y, i, j: x.roll(i, 0) - y.roll(j),
    lambda x, y, i, j: x * y[i],
    lambda x, y, i, j: x - y[:, j, None],
    lambda x, y, i, j: x.select_scatter(y[0], 0, i),
    lambda x, y, i, j: x.select_scatter(y[:, -1], 1, j),
    lambda x, y, i, j: x.slice_scatter(y[i:j] * 2, 0, i, j),
    lambda x, y, i, j: x.slice_scatter(y[:, j::2], 1, j, None, 2),
    lambda x, y, i, j: write_rows(x, y, i),
    lambda x, y, i, j: torch.cat([x[i:], y[:i]]),
    lambda x, y, i, j: torch.cat([x[:, -3:], y[:, :-3]], 1),
    lambda x, y, i, j: torch.cat([x[:, :5], y[:, 5:]], 1),
    lambda x, y, i, j: functional.pad(x, (i, -i), value=0.5),
    lambda x, y, i, j: x.flatten().flip(0).view_as(y),
    lambda x, y, i, j: x[torch.arange(x.size(0)) - abs(i)],
    lambda x, y, i, j: functional.max_pool2d(x[None], 3, 1, 1)[0] - y,
    lambda x, y, i, j: x + y.clone().as_strided((), (), 1),
]
# These may differ in the last bit, which later steps in half precision would blow up.
SMOOTH = [
    lambda x, y, i, j: (x * i).softmax(1),
    lambda x, y, i, j: x.tanh() + y[i:].sum(0) / x.size(0),
    lambda x, y, i, j: (x.abs() + 1) ** (1 / x.size(0)),
    lambda x, y, i, j: torch.add(x, y.sin(), alpha=j),
    lambda x, y, i, j: x @ y.t().softmax(1) @ y,
    lambda x, y, i, j: x - y.mean() + x.var(0, correction=0),
]
STEP_COUNT, CALL_COUNT = 5, 4


class Case:
    def __init__(self, seed):
        self.seed, choose = seed, random.Random(seed)
        self.dtype = choose.choice([torch.float32, torch.float16, torch.bfloat16])
        self.trains = choose.random() < 0.5
        # Otherwise the first call is static, and what changes turns symbolic.
        self.dynamic = choose.choice([True, True, None])
        steps = EXACT + (SMOOTH * 2 if self.dtype == torch.float32 else [])
        self.steps = [
            (choose.choice(steps), choose.randrange(made))
            for made in range(2, STEP_COUNT + 2)
        ]

        def draw():
            shape = [choose.choice([2, 3, 4, 5, 7, 8, 12, 17, 40]) for _ in range(2)]
            reach = min(shape) + (3 if choose.random() < 0.2 else 0)
            return shape, [choose.randrange(-reach, reach) for _ in range(2)]

        self.calls = [draw() for _ in range(CALL_COUNT)]

    def __str__(self):
        lines = [step.__code__.co_firstlineno for step, _ in self.steps]
        traits = f"{self.dtype}, trains {self.trains}, dynamic {self.dynamic}"
        return f"seed {self.seed}: {traits}, the steps on lines {lines}"

    def function(self, x, y, i, j):
        values = [y, x]
        for step, other in self.steps:
            values.append(step(values[-1], values[other], i, j))
        return values[-3], values[-1]

    def run(self, function, shape, integers):
        """The results and the gradients, or None if it raises."""
        torch.manual_seed(self.seed)
        *inputs, seed = torch.randn(3, *shape).to(self.dtype)
        inputs = [x.clone().requires_grad_(self.trains) for x in inputs]
        try:
            results = function(*inputs, *integers)
        except (IndexError, RuntimeError, ZeroDivisionError):
            return None
        if not self.trains:
            return results, ()
        return results, torch.autograd.grad(
            results[-1], inputs, seed, materialize_grads=True
        )

    def compare(self, actual, expected):
        assert (actual is None) == (expected is None), "only one of them raises"
        if expected is None:
            return
        is_half = self.dtype != torch.float32
        # A gradient is a sum, whose order is free.
        errors = (0, 4 * torch.finfo(self.dtype).eps) if is_half else (1e-4, 1e-4)
        for mine, eager, error in zip(actual, expected, errors, strict=True):
            for x, y in zip(mine, eager, strict=True):
                scale = y.detach().nan_to_num(0, 0, 0).abs().max().clamp(min=1).item()
                torch.testing.assert_close(
                    x, y, rtol=0, atol=error * scale, equal_nan=True
                )

    def find_failure(self, backend):
        torch._dynamo.reset()
        compiled = torch.compile(self.function, backend=backend, dynamic=self.dynamic)
        for call in self.calls:
            try:
                self.compare(self.run(compiled, *call), self.run(self.function, *call))
            except Exception as error:
                return f"{self}, called with {call}: {error}"
        return None

    def judge(self):
        """The outcome, and what is wrong if anything is."""
        with warnings.catch_warnings():
            warnings.simplefilter("error", mlir_fuse.torch.CompileWarning)
            if not (failure := self.find_failure("fuse")):
                return "right", None
        # PyTorch's tracing, with its own kernels, may not match eager either.
        return "untraceable" if self.find_failure("aot_eager") else "wrong", failure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first")
    parser.add_argument("--graphs", type=int, default=100)
    options = parser.parse_args()
    counts = Counter()
    for seed in range(options.seed, options.seed + options.graphs):
        outcome, failure = Case(seed).judge()
        counts[outcome] += 1
        if failure:
            print(f"{outcome}: {failure}", flush=True)
    print(", ".join(f"{number} {outcome}" for outcome, number in counts.items()))
    return 1 if counts["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
