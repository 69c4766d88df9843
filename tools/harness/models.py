"""Whole models with random weights, and the measurement of one of their steps."""

import copy
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import torch
import torch._functorch.config
import transformers

MODES = ["inference", "training", "decoding"]
BACKENDS = ["eager", "inductor", "fuse"]
BATCHES = 5
# A token is decoded after so many others, with a static cache of this size.
PROMPT_TOKENS, CACHED_TOKENS = 512, 2048


@dataclass(frozen=True)
class Model:
    architecture: str
    batch: int
    # Tokens in a sequence, or None for images.
    length: int | None
    settings: dict[str, Any] = field(default_factory=dict)
    in_mean: bool = True
    # The settings that are rates of dropout.
    dropouts: tuple[str, ...] = ()
    decodes: bool = False

    def build(
        self, layers: int | None = None, dropout: float = 0.0, **settings: Any
    ) -> Any:
        architecture = getattr(transformers, self.architecture)
        rates = dict.fromkeys(self.dropouts, dropout)
        config = architecture.config_class(**self.settings | rates | settings)
        if layers and hasattr(config, "num_decoder_layers"):
            config.num_decoder_layers = layers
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


_GPT2 = Model(
    "GPT2LMHeadModel",
    8,
    1024,
    {"use_cache": False},
    dropouts=("resid_pdrop", "embd_pdrop", "attn_pdrop"),
)
_BERT_DROPOUTS = "hidden_dropout_prob", "attention_probs_dropout_prob"
_LLAMA = {
    "hidden_size": 2048,
    "intermediate_size": 5632,
    "num_hidden_layers": 8,
    "num_attention_heads": 32,
    "num_key_value_heads": 4,
    "use_cache": False,
}
MODELS = {
    "gpt2": _GPT2,
    # Its attention is written as plain ops.
    "gpt2-eager": replace(
        _GPT2, settings=_GPT2.settings | {"attn_implementation": "eager"}
    ),
    "bert": Model("BertForMaskedLM", 16, 512, dropouts=_BERT_DROPOUTS),
    "vit": Model("ViTForImageClassification", 64, None, {"num_labels": 1000}),
    "llama": Model("LlamaForCausalLM", 4, 1024, _LLAMA, decodes=True),
    "t5": Model(
        "T5ForConditionalGeneration",
        16,
        512,
        {"decoder_start_token_id": 0, "use_cache": False},
        dropouts=("dropout_rate",),
    ),
    "mixtral": Model(
        "MixtralForCausalLM",
        4,
        1024,
        _LLAMA | {"intermediate_size": 2816, "num_hidden_layers": 4},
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
    # Of the logits, or of all gradients, relative to float32's in the 2-norm. With
    # dropout each back end computes another function, and there is none.
    error: float | None

    def __str__(self) -> str:
        error = "unknown" if self.error is None else f"{self.error:.2e}"
        return (
            f"{self.step_ms:9.3f} ms {self.peak_mib:7.0f} MiB, compiled in "
            f"{self.backend_seconds:5.1f} s, error {error} ({self.device})"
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
    dropout: float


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
            self.module = model.build(case.layers, case.dropout).bfloat16()
            batch = case.batch or (1 if case.mode == "decoding" else model.batch)
            drawn = model.draw(self.module.config, batch)
        self.module.train(case.mode == "training")
        self.inputs = {
            k: x.bfloat16() if x.is_floating_point() else x for k, x in drawn.items()
        }
        if case.mode == "decoding":
            self.inputs = self._prefill(self.module, self.inputs)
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
        mode = "reduce-overhead" if self.case.mode == "decoding" else None
        return torch.compile(function, backend=self.case.backend, mode=mode)

    def _prefill(self, module: Any, inputs: dict[str, Any]) -> dict[str, Any]:
        """The arguments for the token after the prompt."""
        self.prompt = inputs["input_ids"][:, :PROMPT_TOKENS]
        cache = transformers.StaticCache(module.config, max_cache_len=CACHED_TOKENS)
        state = {"past_key_values": cache, "use_cache": True}
        with torch.no_grad():
            module(self.prompt, logits_to_keep=1, **state)
        return {"input_ids": self.prompt[:, :1].clone(), **state}

    def _rewind(self) -> None:
        """Forgets the tokens decoded so far."""
        if cache := self.inputs.get("past_key_values"):
            for layer in cache.layers:
                layer.cumulative_length.fill_(PROMPT_TOKENS)

    def evaluate(self, module: Any, inputs: dict[str, Any]) -> list[Any]:
        """The logits, or the gradients."""
        if self.case.mode != "training":
            # Else the decoder would take its tokens from the labels.
            if self.module.config.is_encoder_decoder:
                inputs = inputs | {"decoder_input_ids": inputs["labels"]}
            with torch.no_grad():
                return [module(**inputs | {"labels": None}).logits]
        module.zero_grad()
        module(**inputs).loss.backward()
        return [x.grad for x in module.parameters()]

    def step(self) -> None:
        self.evaluate(self.compiled, self.inputs)
        if self.case.mode == "training":
            self.update()

    def find_error(self) -> float | None:
        if self.case.dropout and self.case.mode == "training":
            return None
        exact = copy.deepcopy(self.module).float()
        if self.case.mode == "decoding":
            wide = self._prefill(exact, {"input_ids": self.prompt})
        else:
            pairs = self.inputs.items()
            wide = {k: x.float() if x.is_floating_point() else x for k, x in pairs}
        expected = self.evaluate(exact, wide)
        self._rewind()
        actual = self.evaluate(self.compiled, self.inputs)
        both = zip(actual, expected, strict=True)
        wrong = sum((x.float() - y).square().sum() for x, y in both)
        return float((wrong / sum(y.square().sum() for y in expected)) ** 0.5)

    def time(self, count: int) -> float:
        self._rewind()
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
