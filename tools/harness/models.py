"""Whole models with random weights, and the measurement of one of their steps."""

import copy
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
import transformers

MODES = ["inference", "training"]
BACKENDS = ["eager", "inductor", "fuse"]
BATCHES = 5


@dataclass(frozen=True)
class Model:
    architecture: str
    batch: int
    # Tokens in a sequence, or None for images.
    length: int | None
    settings: dict[str, Any] = field(default_factory=dict)
    in_mean: bool = True

    def build(self, layers: int | None = None, **settings: Any) -> Any:
        architecture = getattr(transformers, self.architecture)
        config = architecture.config_class(**self.settings | settings)
        if layers and hasattr(config, "depths"):
            config.depths = [layers] * len(config.depths)
        elif layers:
            config.num_hidden_layers = layers
        return architecture(config)

    def draw(self, config: Any, batch: int) -> dict[str, Any]:
        if self.length:
            tokens = torch.randint(config.vocab_size, (batch, self.length))
            return {"input_ids": tokens, "labels": tokens.clone()}
        side = getattr(config, "image_size", 224)
        return {
            "pixel_values": torch.randn(batch, 3, side, side),
            "labels": torch.randint(config.num_labels, (batch,)),
        }


# Dropout is off, so that every back end computes the same function.
_NO_DROPOUT = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
MODELS = {
    "gpt2": Model(
        "GPT2LMHeadModel",
        8,
        1024,
        {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0, "use_cache": False},
    ),
    "bert": Model("BertForMaskedLM", 16, 512, _NO_DROPOUT),
    "vit": Model("ViTForImageClassification", 64, None, {"num_labels": 1000}),
    "llama": Model(
        "LlamaForCausalLM",
        4,
        1024,
        {
            "hidden_size": 2048,
            "intermediate_size": 5632,
            "num_hidden_layers": 8,
            "num_attention_heads": 32,
            "num_key_value_heads": 4,
            "use_cache": False,
        },
    ),
    "resnet50": Model(
        "ResNetForImageClassification", 64, None, {"num_labels": 1000}, in_mean=False
    ),
}


@dataclass(frozen=True)
class Figures:
    device: str
    step_ms: float
    peak_mib: float
    # With AOTAutograd's tracing, and without Dynamo's.
    backend_seconds: float
    # Of the logits, or of all gradients, relative to float32's in the 2-norm.
    error: float

    def __str__(self) -> str:
        return (
            f"{self.step_ms:9.3f} ms {self.peak_mib:7.0f} MiB, compiled in "
            f"{self.backend_seconds:5.1f} s, error {self.error:.2e} ({self.device})"
        )


def backend_seconds() -> float:
    """By Dynamo's own clocks. A backward graph is compiled when it is first run."""
    times = torch._dynamo.utils.compilation_time_metrics
    phases = ["OutputGraph.call_user_compiler", "backward._backward_impl"]
    return float(sum(sum(times.get(phase, [])) for phase in phases))


@dataclass(frozen=True)
class Case:
    model: str
    mode: str
    backend: str
    device: str
    layers: int | None
    batch: int | None
    steps: int

    def compile(self, function: Callable[..., Any]) -> Any:
        if self.backend == "eager":
            return function
        if self.backend == "fuse":
            import mlir_fuse.torch  # noqa: F401
        return torch.compile(function, backend=self.backend)

    def evaluate(self, module: Any, inputs: dict[str, Any]) -> list[Any]:
        """The logits, or the gradients."""
        if self.mode == "inference":
            with torch.no_grad():
                return [module(**inputs | {"labels": None}).logits]
        module.zero_grad()
        module(**inputs).loss.backward()
        return [x.grad for x in module.parameters()]

    def find_error(self, module: Any, compiled: Any, inputs: dict[str, Any]) -> float:
        wide = {k: x.float() if x.is_floating_point() else x for k, x in inputs.items()}
        expected = self.evaluate(copy.deepcopy(module).float(), wide)
        pairs = list(zip(self.evaluate(compiled, inputs), expected, strict=True))
        wrong = sum(float((x.float() - y).square().sum()) for x, y in pairs)
        return float((wrong / sum(float(y.square().sum()) for _, y in pairs)) ** 0.5)

    def prepare(self) -> tuple[Callable[[], None], float]:
        """A step, with the optimizer's if it trains, and the error of the first."""
        torch.manual_seed(0)
        model = MODELS[self.model]
        with torch.device(self.device):
            module = model.build(self.layers).bfloat16().train(self.mode == "training")
            drawn = model.draw(module.config, self.batch or model.batch)
        inputs = {
            k: x.bfloat16() if x.is_floating_point() else x for k, x in drawn.items()
        }
        compiled = self.compile(module)
        update = self.compile(torch.optim.AdamW(module.parameters(), lr=1e-5).step)

        def step() -> None:
            self.evaluate(compiled, inputs)
            if self.mode == "training":
                update()

        return step, self.find_error(module, compiled, inputs)

    def time(self, step: Callable[[], None], count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            step()
        if self.device != "cpu":
            torch.cuda.synchronize()
        return (time.perf_counter() - start) / count

    def measure(self) -> Figures:
        torch.backends.cudnn.allow_tf32 = False
        step, error = self.prepare()
        self.time(step, 3)
        on_gpu = self.device != "cpu"
        if on_gpu:
            torch.cuda.reset_peak_memory_stats()
        seconds = statistics.median(self.time(step, self.steps) for _ in range(BATCHES))
        return Figures(
            torch.cuda.get_device_name() if on_gpu else "cpu",
            seconds * 1e3,
            torch.cuda.max_memory_allocated() / 2**20 if on_gpu else 0.0,
            backend_seconds(),
            error,
        )
