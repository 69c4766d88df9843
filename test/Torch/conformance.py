#!/usr/bin/env python3
"""Runs PyTorch's OpInfo samples through the back end, and compares with eager."""

import argparse
import random
import sys
import warnings
from collections import Counter
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import partial
from unittest import mock

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree

import mlir_fuse.torch
from mlir_fuse.torch import _convolutions, _machines
from mlir_fuse.torch._builder import ELEMENT_TYPES
from mlir_fuse.torch._decompositions import decompositions
from mlir_fuse.torch._lowering import LOWERINGS

# Ops that reach translated ones under another name.
COMPOSITES = """
    T __getitem__ __radd__ __rdiv__ __rmod__ __rmul__ __rpow__ __rsub__ bfloat16 bool
    adaptive_avg_pool1d adaptive_max_pool1d avg_pool1d broadcast_to chunk contiguous
    conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d
    cross_entropy double flatten float half instance_norm int isfinite kl_div l1_loss
    linear logsigmoid long matmul max_pool1d max_pool2d max_pool3d movedim narrow
    nll_loss normalize pad prelu relu6 reshape rms_norm selu softmin softsign split
    split_with_sizes square take_along_dim tanhshrink tile unbind vector_norm
"""
OUTCOMES = ["fused", "fallen back", "no kernel", "untraceable", "wrong"]
# There every product is worth fusing.
NO_VENDOR = replace(
    _machines.CPU,
    least_gain_seconds=-1.0,
    rates=dict.fromkeys(ELEMENT_TYPES, _machines.Rate(1e12, 1.0)),
)


def claimed_ops(device):
    names = set(COMPOSITES.split())
    for op in [*LOWERINGS, *decompositions()]:
        name = op.overloadpacket.__name__
        names |= {name, name.removeprefix("native_"), name.lstrip("_")}
    return [
        op
        for op in op_db
        if op.name.rpartition(".")[2] in names
        and not op.name.startswith(("masked.", "sparse."))
        and ELEMENT_TYPES.keys() & op.supported_dtypes(device)
    ]


@dataclass
class Trial:
    op: object
    device: str
    seed: int

    def __post_init__(self):
        choose = random.Random(f"{self.op.full_name} {self.seed}")
        types = [t for t in ELEMENT_TYPES if self.op.supports_dtype(t, self.device)]
        weights = [3 if t.is_floating_point else 1 for t in types]
        [self.dtype] = choose.choices(types, weights)
        self.grad = (
            self.op.supports_autograd
            and self.dtype.is_floating_point
            and self.dtype in self.op.supported_backward_dtypes(self.device)
            and choose.random() < 0.6
        )
        self.strided, self.dynamic = choose.random() < 0.4, choose.random() < 0.25
        torch.manual_seed(self.seed)
        samples = self.op.sample_inputs(
            self.device, self.dtype, requires_grad=self.grad, set_seed=False
        )
        sample = choose.choice(list(samples))
        if self.op.name == "topk":
            # PyTorch leaves the order of equal elements open, so rows get none.
            x, dim = sample.input.detach(), (*sample.args, -1)[1]
            x.copy_(x.argsort(dim))
        sample = sample.noncontiguous() if self.strided else sample
        self.leaves, self.tree = pytree.tree_flatten(
            (sample.input, sample.args, sample.kwargs)
        )

    def __str__(self):
        def describe(x):
            return f"{x.dtype}{list(x.shape)}" if torch.is_tensor(x) else x

        traits = [name for name in ["grad", "strided", "dynamic"] if vars(self)[name]]
        arguments = pytree.tree_unflatten(map(describe, self.leaves), self.tree)
        return f"{self.op.full_name} seed {self.seed} {traits} {arguments}"

    def call(self, *tensors, widen=False):
        supply = iter(tensors)
        leaves = [next(supply) if torch.is_tensor(x) else x for x in self.leaves]
        if widen:
            leaves = [torch.float64 if x is self.dtype else x for x in leaves]
        first, args, kwargs = pytree.tree_unflatten(leaves, self.tree)
        return tuple(pytree.tree_leaves(self.op.op(first, *args, **kwargs)))

    def run(self, function, widen=False):
        """The results' layouts; the results, the arguments and their gradients."""

        def fresh(x):
            dtype = torch.float64 if widen and x.is_floating_point() else x.dtype
            if 0 in x.stride():
                return x.detach().to(dtype).requires_grad_(x.requires_grad)
            copy = x.new_empty_strided(x.shape, x.stride(), dtype=dtype)
            return copy.copy_(x.detach()).requires_grad_(x.requires_grad)

        inputs = [fresh(x) for x in self.leaves if torch.is_tensor(x)]
        results = [x for x in function(*inputs) if torch.is_tensor(x)]
        roots = [x for x in results if x.requires_grad]
        if roots and self.grad:
            # Eighths are exact in every type.
            seeds = [
                (torch.arange(x.numel()) % 13 / 8 - 0.625).view(x.shape).to(x)
                for x in roots
            ]
            torch.autograd.backward(roots, seeds)
        grads = [
            torch.zeros_like(x) if x.grad is None else x.grad
            for x in inputs
            if x.requires_grad
        ]
        return list(map(layout, results)), results + inputs + grads

    def run_compiled(self, backend):
        torch._dynamo.reset()
        call = torch._dynamo.allow_in_graph(lambda *tensors: self.call(*tensors))
        options = {"backend": backend, "dynamic": self.dynamic, "fullgraph": True}
        with (
            mock.patch.object(_machines, "describe", lambda _: NO_VENDOR),
            mock.patch.object(_convolutions, "_gains", lambda *_: True),
        ):
            return self.run(torch.compile(lambda *tensors: call(*tensors), **options))

    def check(self, actual, expected):
        assert actual[0] == expected[0], f"layouts {actual[0]}, not {expected[0]}"
        pairs = zip(actual[1], expected[1], strict=True)
        for index, (mine, eager) in enumerate(pairs):
            try:
                torch.testing.assert_close(mine, eager, equal_nan=True)
            except AssertionError:
                if mine.dtype != eager.dtype or not self.is_as_exact(
                    index, mine, eager
                ):
                    raise

    def is_as_exact(self, index, mine, eager):
        """Whether it is at most twice as far as eager from eager in float64."""
        if not mine.is_floating_point() or mine.dtype == torch.float64:
            return False
        exact = self.run(partial(self.call, widen=True), widen=True)[1][index]
        same = (mine == eager) | (mine == exact) | (mine.isnan() & eager.isnan())
        if same.all():
            return True
        # Where only eager's own steps overflow, the rounded answer takes its place.
        eager = torch.where(eager.isfinite(), eager, exact.to(eager.dtype))
        errors = [(x.double() - exact)[~same].abs().max() for x in (mine, eager)]
        scale = exact[exact.isfinite()].abs().max() if exact.isfinite().any() else 0
        return errors[0] <= 2 * errors[1] + torch.finfo(mine.dtype).eps * scale

    def judge(self):
        """The outcome, and what is wrong if anything is."""
        try:
            expected = self.run(self.call)
        except Exception:
            return "untraceable", None
        mlir_fuse.torch.explain(reset=True)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", mlir_fuse.torch.CompileWarning)
                self.check(self.run_compiled("fuse"), expected)
        except Exception as error:
            # PyTorch's tracing, with its own kernels, may not match eager either.
            try:
                self.check(self.run_compiled("aot_eager"), expected)
            except Exception:
                return "untraceable", None
            return "wrong", error
        explanation = mlir_fuse.torch.explain()
        if explanation.fallbacks:
            return "fallen back", None
        return "fused" if explanation.kernels else "no kernel", None


def layout(x):
    pairs = zip(x.shape, x.stride(), strict=True)
    return [
        (size, stride if size > 1 and x.numel() else None) for size, stride in pairs
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", default=["*"], help="names or patterns")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seed", type=int, default=0, help="the first")
    parser.add_argument("--samples", type=int, default=4, help="for each op")
    parser.add_argument("--verbose", action="store_true", help="list all not fused")
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    ops = [
        op
        for op in claimed_ops(options.device)
        if any(fnmatch(op.full_name, p) for p in options.ops)
    ]
    counts = Counter()
    for seed in range(options.seed, options.seed + options.samples):
        for op in ops:
            trial = Trial(op, options.device, seed)
            outcome, error = trial.judge()
            counts[outcome] += 1
            if error or (options.verbose and outcome in OUTCOMES[1::2]):
                reasons = list(mlir_fuse.torch.explain().fallbacks)
                print(f"{outcome}: {trial}\n  {error or reasons}", flush=True)
    print(f"{len(ops)} ops:", ", ".join(f"{counts[x]} {x}" for x in OUTCOMES))
    return 1 if counts["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
