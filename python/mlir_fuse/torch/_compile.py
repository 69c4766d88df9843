"""Compiles one ATen graph into a script."""

import operator
import warnings
from dataclasses import dataclass, field

import torch
from torch.fx import GraphModule, Node

from mlir_fuse.torch._attention import KERNELS, expand_attention
from mlir_fuse.torch._bodies import calls_bodies, compile_bodies
from mlir_fuse.torch._channels_last import arrange_convolutions
from mlir_fuse.torch._convolutions import choose_convolutions, find_tiled, is_left
from mlir_fuse.torch._donate import offer_memory
from mlir_fuse.torch._driver import Driver, bind_symbols
from mlir_fuse.torch._explanation import Explanation
from mlir_fuse.torch._masks import simplify_masks
from mlir_fuse.torch._nodes import is_alias, is_item, is_seed, name_of
from mlir_fuse.torch._pad_matmuls import pad_matmuls
from mlir_fuse.torch._partition import Partition
from mlir_fuse.torch._products import PRODUCTS, Choice, choose_products
from mlir_fuse.torch._programs import Program, compile_regions
from mlir_fuse.torch._random import make_random_ops_pure
from mlir_fuse.torch._script import Script
from mlir_fuse.torch._simplify import simplify
from mlir_fuse.torch._sizes import Examples, shape_of
from mlir_fuse.torch._translate import Function, Region, is_number, tensors_of

_PRICED = {*PRODUCTS, *KERNELS}


class FallbackError(RuntimeError):
    """In strict mode, an op would run in ATen."""


class CompileWarning(RuntimeWarning):
    """The compiler refused a region, which runs in ATen instead."""


@dataclass(frozen=True)
class Options:
    strict: bool = False
    fast_math: bool = False
    fusion: bool = True
    autotune: bool = False
    replay: bool = False
    fallback_random: bool = False


def _computes(node: Node) -> bool:
    """Whether it touches elements, and does not only describe or reserve them."""
    if is_alias(node) or is_item(node) or is_seed(node) or calls_bodies(node):
        return False
    results = [x for x in tensors_of(node) if isinstance(x, torch.Tensor)]
    if not results:
        return not all(map(is_number, node.all_input_nodes))
    reserves = name_of(node).startswith(("aten.empty", "aten.new_empty"))
    return not reserves and any(x.is_nested or 0 not in shape_of(x) for x in results)


def _fallbacks(partition: Partition) -> list[tuple[str, str]]:
    return [(name_of(n), why) for n, why in partition.reasons.items() if _computes(n)]


@dataclass(frozen=True)
class _Refusal:
    """Stands for ATen in strict mode."""

    why: str

    def __call__(self, _: object) -> None:
        raise FallbackError(f"this call would run in ATen, since {self.why}")


@dataclass
class Compilation:
    """Of one graph, with the bodies that it calls."""

    options: Options
    explanation: Explanation = field(default_factory=Explanation)
    # What the user must be told each time.
    warnings: list[Warning] = field(default_factory=list)

    def compile(self, module: GraphModule) -> Script:
        compile_bodies(module, self.compile_alone)
        for node in module.graph.find_nodes(op="get_attr", sort=False):
            node.meta.setdefault("val", operator.attrgetter(node.target)(module))
        if not self.options.fallback_random:
            make_random_ops_pure(module)
        example, prologue = bind_symbols(module)
        simplify(module.graph, example)
        choice = choose_products(module.graph, example, takes_all=self.options.strict)
        choice.products |= find_tiled(module.graph, example)
        pad_matmuls(module.graph, choice.products)
        partition, programs = self._partition(module, example, choice)
        fallbacks = _fallbacks(partition)
        self._report(fallbacks, programs)

        driver = Driver(module, partition, prologue)
        conditions = {
            c: w for f, _ in programs.values() for c, w in f.conditions.items()
        }
        if self.options.strict:
            for condition, why in conditions.items():
                driver.divert([condition], _Refusal(why))
        elif conditions:
            calls = [node for node in module.graph.nodes if node.op == "call_function"]
            everything = {x: "" for x in calls if not (is_item(x) or is_number(x))}
            eager = Partition(module.graph, example, everything, Choice())
            other = Driver(module, eager, prologue).build({}, len(_fallbacks(eager)))
            driver.divert(conditions, other)
        return driver.build(programs, len(fallbacks))

    def compile_alone(self, module: GraphModule) -> Script:
        """For a graph that is no half of a joint forward and backward graph."""
        example = bind_symbols(module)[0]
        choose_convolutions(module.graph, example, takes_all=self.options.strict)
        arrange_convolutions(module.graph, example)
        simplify_masks(module)
        expand_attention(
            module,
            example,
            takes_all=self.options.strict,
            may_draw=not self.options.fallback_random,
        )
        return self.compile(module)

    def _warn(self, warning: Warning) -> None:
        self.warnings.append(warning)
        warnings.warn(warning, stacklevel=1)

    def _partition(
        self, module: GraphModule, example: Examples, choice: Choice
    ) -> tuple[Partition, dict[Region, tuple[Function, Program]]]:
        refused = {
            node: "the vendor's kernel is expected to be faster"
            for node in module.graph.nodes
            if is_left(node) or (node.target in _PRICED and node not in choice.products)
        }
        names = "fast_math", "fusion", "autotune"
        settings = {name: getattr(self.options, name) for name in names}
        while True:
            partition = Partition(module.graph, example, refused, choice)
            offer_memory(partition, example)
            regions = partition.regions
            compiled = compile_regions(regions, example, settings)
            programs = {}
            for region, (function, program) in compiled.items():
                if isinstance(program, Program):
                    programs[region] = function, program
                    continue
                if self.options.strict:
                    raise program
                message = f"mlir_fuse could not compile a region: {program}"
                self._warn(CompileWarning(message))
                refused |= dict.fromkeys(region.nodes, "the compiler refused it")
            if len(programs) == len(regions):
                return partition, programs

    def _report(
        self,
        fallbacks: list[tuple[str, str]],
        programs: dict[Region, tuple[Function, Program]],
    ) -> None:
        if self.options.strict and fallbacks:
            listed = "; ".join(f"{op} ({why})" for op, why in dict.fromkeys(fallbacks))
            raise FallbackError(f"these ops would run in ATen: {listed}")
        if any(op == "flex_attention" for op, _ in fallbacks):
            message = "mlir_fuse leaves flex_attention to ATen, which stores all scores"
            self._warn(RuntimeWarning(message))
        fused = {x for region in programs for x in region.nodes if _computes(x)}
        self.explanation.fused.update(map(name_of, fused))
        self.explanation.fallbacks.update(fallbacks)
        for _, program in programs.values():
            self.explanation.kernels.update(program.kernels)
