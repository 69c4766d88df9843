"""Whole models against eager: small ones with gradients, and pretrained ones."""

import copy
import os

import pytest
import torch
import transformers

from harness.models import MODELS
from mlir_fuse.torch import _machines, explain

TRANSFORMER = {"hidden_size": 32, "num_attention_heads": 4, "num_hidden_layers": 2}
TEXT = TRANSFORMER | {"vocab_size": 101, "bos_token_id": 0, "eos_token_id": 0}
SMALL = {
    "gpt2": TEXT,
    "gpt2-eager": TEXT,
    "t5": {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 1, "vocab_size": 101},
    "bert": TEXT | {"intermediate_size": 48},
    "vit": TRANSFORMER | {"intermediate_size": 48, "image_size": 32},
    "llama": TEXT | {"intermediate_size": 48, "num_key_value_heads": 2},
    "resnet50": {
        "layer_type": "basic",
        "depths": [1, 1],
        "embedding_size": 8,
        "hidden_sizes": [8, 16],
        "image_size": 32,
    },
}
PRETRAINED = {
    "distilbert/distilgpt2": "AutoModelForCausalLM",
    "google-bert/bert-base-uncased": "AutoModelForMaskedLM",
    "google/vit-base-patch16-224": "AutoModelForImageClassification",
    "microsoft/resnet-18": "AutoModelForImageClassification",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "AutoModelForCausalLM",
}
# What a model may leave to ATen.
HEAVY = ("mm", "convolution", "attention", "max_pool")


def assert_only_heavy_ops_fell_back():
    explanation = explain()
    assert explanation.kernels
    light = [
        (op, reason)
        for op, reason in explanation.fallbacks
        if not any(word in op for word in HEAVY)
    ]
    assert not light


@pytest.mark.parametrize(
    ("name", "machine", "strict"),
    [
        *((x, "HOPPER" if x in ("gpt2-eager", "t5") else "CPU", False) for x in SMALL),
        ("resnet50", "CPU", True),
        ("vit", "CPU", True),
    ],
)
def test_a_small_model_gives_eagers_gradients(monkeypatch, name, machine, strict):
    """A GPU's description has more of the products fused."""
    monkeypatch.setattr(_machines, "describe", lambda _: getattr(_machines, machine))
    eager = MODELS[name].build(**SMALL[name]).train()
    fused = copy.deepcopy(eager)
    inputs = MODELS[name].draw(eager.config, 3)
    if "input_ids" in inputs:
        inputs = {key: x[:, :19].contiguous() for key, x in inputs.items()}

    def step(model, call):
        output = call(**inputs)
        output.loss.backward()
        gradients = {key: x.grad for key, x in model.named_parameters()}
        return output.loss, output.logits, gradients, dict(model.named_buffers())

    compiled = torch.compile(fused, backend="fuse", options={"strict": strict})
    actual = step(fused, compiled)
    torch.testing.assert_close(actual, step(eager, eager))
    assert not (strict and explain().fallbacks)
    assert_only_heavy_ops_fell_back()


@pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
def test_generate_with_a_static_cache(device):
    config = transformers.LlamaConfig(**SMALL["llama"] | {"num_hidden_layers": 1})
    model = transformers.LlamaForCausalLM(config).eval().to(device)
    prompt = torch.randint(1, 101, (1, 5), device=device)
    options = {"min_new_tokens": 6, "max_new_tokens": 6, "do_sample": False}
    expected = model.generate(prompt, **options)
    chosen = transformers.CompileConfig(backend="fuse")
    chosen._compile_all_devices = True
    options |= {"cache_implementation": "static", "compile_config": chosen}
    assert model.generate(prompt, **options).equal(expected)
    assert explain().kernels


@pytest.mark.skipif(
    not os.environ.get("FUSE_TEST_PRETRAINED"), reason="it downloads 1.5 GB"
)
@pytest.mark.parametrize("name", PRETRAINED)
def test_a_pretrained_model_gives_eagers_logits(name):
    loader = getattr(transformers, PRETRAINED[name])
    model = loader.from_pretrained(name, dtype=torch.float32).eval()
    if model.main_input_name == "input_ids":
        tokenize = transformers.AutoTokenizer.from_pretrained(name)
        inputs = tokenize("The capital of France is a city on", return_tensors="pt")
    else:
        inputs = {"pixel_values": torch.randn(1, 3, 224, 224)}
    with torch.no_grad():
        actual = torch.compile(model, backend="fuse")(**inputs).logits
        torch.testing.assert_close(actual, model(**inputs).logits, rtol=1e-4, atol=1e-4)
    assert_only_heavy_ops_fell_back()
