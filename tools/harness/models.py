"""Whole models with random weights, and the measurement of one of their steps."""

import copy
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
import torch._functorch.config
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
    """By Dynamo's own clock."""
    times = torch._dynamo.utils.compilation_time_metrics
    return float(sum(times.get("OutputGraph.call_user_compiler", [])))


@dataclass(frozen=True)
class Case:
    model: str
    mode: str
    backend: str
    device: str
    layers: int | None
    batch: int | None
    steps: int


class Trial:
    """A case that is compiled, and until it is measured holds only its weights."""

    def __init__(self, case: Case) -> None:
        self.case = case
        torch.backends.cudnn.allow_tf32 = False
        # Else the activations would stay in memory while the backward compiles.
        torch._functorch.config.force_non_lazy_backward_lowering = True
        torch.manual_seed(0)
        model = MODELS[case.model]
        with torch.device(case.device):
            self.module = model.build(case.layers).bfloat16()
            drawn = model.draw(self.module.config, case.batch or model.batch)
        self.module.train(case.mode == "training")
        self.inputs = {
            k: x.bfloat16() if x.is_floating_point() else x for k, x in drawn.items()
        }
        self.compiled = self._compile(self.module)
        optimizer = torch.optim.AdamW(self.module.parameters(), lr=1e-5)
        self.update = self._compile(optimizer.step)
        self.evaluate(self.compiled, self.inputs)
        torch.cuda.empty_cache()
        if case.mode == "training":
            self.update()
            self.module.zero_grad()
            torch.cuda.empty_cache()

    def _compile(self, function: Callable[..., Any]) -> Any:
        if self.case.backend == "eager":
            return function
        if self.case.backend == "fuse":
            import mlir_fuse.torch  # noqa: F401
        return torch.compile(function, backend=self.case.backend)

    def evaluate(self, module: Any, inputs: dict[str, Any]) -> list[Any]:
        """The logits, or the gradients."""
        if self.case.mode == "inference":
            with torch.no_grad():
                return [module(**inputs | {"labels": None}).logits]
        module.zero_grad()
        module(**inputs).loss.backward()
        return [x.grad for x in module.parameters()]

    def step(self) -> None:
        self.evaluate(self.compiled, self.inputs)
        if self.case.mode == "training":
            self.update()

    def find_error(self) -> float:
        wide = {
            k: x.float() if x.is_floating_point() else x for k, x in self.inputs.items()
        }
        expected = self.evaluate(copy.deepcopy(self.module).float(), wide)
        actual = self.evaluate(self.compiled, self.inputs)
        pairs = list(zip(actual, expected, strict=True))
        wrong = sum((x.float() - y).square().sum() for x, y in pairs)
        return float((wrong / sum(y.square().sum() for _, y in pairs)) ** 0.5)

    def time(self, count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            self.step()
        if self.case.device != "cpu":
            torch.cuda.synchronize()
        return (time.perf_counter() - start) / count

    def measure(self) -> Figures:
        error = self.find_error()
        self.time(3)
        on_gpu = self.case.device != "cpu"
        if on_gpu:
            torch.cuda.reset_peak_memory_stats()
        seconds = statistics.median(self.time(self.case.steps) for _ in range(BATCHES))
        return Figures(
            torch.cuda.get_device_name() if on_gpu else "cpu",
            seconds * 1e3,
            torch.cuda.max_memory_allocated() / 2**20 if on_gpu else 0.0,
            backend_seconds(),
            error,
        )

    def profile(self) -> Any:
        with torch.profiler.profile() as profile:
            self.time(2)
        return profile
