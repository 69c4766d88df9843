"""How each contender is given PyTorch's tensors, called, and waited for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch

from harness import runtime
from harness.bench.experts import EXPERTS
from harness.bench.jobs import EXPERT, PRODUCT, Settings
from harness.bench.peers import TORCH_DTYPES, JaxOps, TorchOps
from harness.builder import Type, build, dynamic
from harness.ops import Array, as_tuple

Function = Callable[..., Array]


@dataclass
class Task:
    """A workload on its inputs. Its first call compiles it."""

    # Queues one call, which allocates its results.
    call: Callable[[], Array]
    # These take what the last call returned.
    wait: Callable[[Array], object]
    tensors: Callable[[Array], Sequence[Array]]
    launches: Callable[[], list[str]] = list
    release: Callable[[], None] = lambda: None


class Runner:
    version = ""

    def __init__(self, settings: Settings, device: Array) -> None:
        self.settings, self.device = settings, device

    def prepare(self, function: Function, inputs: list[Array], schedule: str) -> Task:
        raise NotImplementedError


def synchronize(device: Array) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize()


class Eager(Runner):
    version = str(torch.__version__)

    def transform(self, function: Function) -> Function:
        return function

    def prepare(self, function: Function, inputs: list[Array], schedule: str) -> Task:
        xp = TorchOps()

        def row_major(*arguments: Array) -> list[Array]:
            return [x.contiguous() for x in as_tuple(function(xp, *arguments))]

        call = partial(self.transform(row_major), *inputs)
        return Task(call, lambda results: synchronize(self.device), list)


class TorchCompile(Eager):
    def transform(self, function: Function, **choices: object) -> Function:
        # All workloads share one code object, whose recompilations are limited.
        torch.compiler.reset()
        compile_whole = partial(torch.compile, fullgraph=True, dynamic=False)
        compiled: Function = compile_whole(function, **choices)
        return compiled


class ProductThroughTorch(TorchCompile):
    def transform(self, function: Function, **choices: object) -> Function:
        import mlir_fuse.torch  # noqa: F401

        options = {"fast_math": self.settings.fast_math}
        return super().transform(function, backend="fuse", options=options, **choices)


class Expert(Eager):
    def prepare_call(self, name: str, inputs: list[Array]) -> Task:
        call = EXPERTS[name](*inputs)
        return Task(call, lambda _: synchronize(self.device), as_tuple)


class Xla(Runner):
    def __init__(self, settings: Settings, device: Array) -> None:
        super().__init__(settings, device)
        self.xp = JaxOps()
        self.version = self.xp.jax.__version__

    def prepare(self, function: Function, inputs: list[Array], schedule: str) -> Task:
        jax = self.xp.jax
        # JAX has no 64-bit integers by default. It works on copies of its own.
        narrow = [x.int() if x.dtype == torch.int64 else x for x in inputs]
        synchronize(self.device)
        arrays = [jax.numpy.array(jax.numpy.from_dlpack(x), copy=True) for x in narrow]
        jax.block_until_ready(arrays)
        jitted = jax.jit(lambda *arguments: as_tuple(function(self.xp, *arguments)))
        return Task(
            partial(jitted, *arrays),
            jax.block_until_ready,
            lambda results: [torch.from_dlpack(x) for x in results],
        )


class Product(Runner):
    def __init__(self, settings: Settings, device: Array) -> None:
        super().__init__(settings, device)
        gpu = "hip" if torch.version.hip else "cuda"
        name = gpu if device.type == "cuda" else "cpu"
        self.fuse = runtime.Device(settings.prefix, name)
        self.version = f"for {self.fuse.info['target']}"

    def prepare(self, function: Function, inputs: list[Array], schedule: str) -> Task:
        views = [
            runtime.View(x.data_ptr(), TorchOps().dtype(x), tuple(x.shape), x.stride())
            for x in inputs
        ]
        declared = tuple if self.settings.shapes == "static" else dynamic
        source = build(function, [Type(x.dtype, declared(x.shape)) for x in views])
        calls: list[runtime.Call] = []

        def call() -> None:
            if not calls:
                program = runtime.Program(
                    self.fuse,
                    source,
                    schedule=schedule,
                    fast_math=self.settings.fast_math,
                    specialize=self.settings.shapes != "ahead-of-time",
                )
                calls.append(runtime.Call(program, views))
            calls[0]()

        return Task(
            call,
            lambda _: self.fuse.synchronize(),
            lambda _: [self.to_tensor(view) for view in calls[0].results()],
            lambda: [
                f"{x['blocks']}x{x['threads']} {x['description']}"
                for x in calls[0].launches()
            ],
            lambda: calls.pop().release() if calls else None,
        )

    def to_tensor(self, view: runtime.View) -> Array:
        dtype = TORCH_DTYPES[view.dtype]
        x = torch.empty_strided(
            view.shape, view.strides, dtype=dtype, device=self.device
        )
        self.fuse.copy(x.data_ptr(), view.data, x.nbytes, runtime.ON_DEVICE)
        self.fuse.synchronize()
        return x


RUNNERS: dict[str, type[Runner]] = {
    PRODUCT: Product,
    "eager": Eager,
    "torch.compile": TorchCompile,
    "xla": Xla,
    EXPERT: Expert,
}


def make_runner(name: str, settings: Settings, device: Array) -> Runner:
    if name == PRODUCT and settings.through_torch:
        return ProductThroughTorch(settings, device)
    return RUNNERS[name](settings, device)
