"""Programs in plain JAX, with their arguments. They compute in bf16."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

Model = tuple[Callable[..., Any], tuple[Any, ...]]
HALF = jnp.bfloat16
DROPOUT = 0.1


class Sizes(NamedTuple):
    """Those of GPT-2, with its vocabulary padded to a multiple of 64."""

    layers: int = 12
    batch: int = 8
    tokens: int = 1024
    width: int = 768
    heads: int = 12
    vocabulary: int = 50304
    rnn_steps: int = 1000
    rnn_batch: int = 64
    rnn_width: int = 512


SMALL = Sizes(1, 2, 8, 16, 2, 64, 12, 4, 16)


def _normal(rng: np.random.Generator, scale: float, *shape: int) -> jax.Array:
    return jnp.asarray(rng.standard_normal(shape, np.float32) * np.float32(scale))


def _dense(x: jax.Array, layer: Any) -> jax.Array:
    y: jax.Array = x @ layer["w"].astype(HALF) + layer["b"].astype(HALF)
    return y


def _norm(x: jax.Array, layer: Any) -> jax.Array:
    x = x.astype(jnp.float32)
    centered = x - x.mean(-1, keepdims=True)
    scale = jax.lax.rsqrt(jnp.square(centered).mean(-1, keepdims=True) + 1e-5)
    y: jax.Array = centered * scale * layer["w"] + layer["b"]
    return y.astype(HALF)


def _dropout(x: jax.Array, key: jax.Array) -> jax.Array:
    kept = jax.random.bernoulli(key, 1 - DROPOUT, x.shape)
    return jnp.where(kept, x / (1 - DROPOUT), 0)


def _block(x: jax.Array, block: Any, heads: int, key: jax.Array) -> jax.Array:
    first, second = jax.random.split(key)
    qkv = _dense(_norm(x, block["norm1"]), block["qkv"])
    q, k, v = (y.reshape(*x.shape[:2], heads, -1) for y in jnp.split(qkv, 3, -1))
    mixed = jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape)
    x += _dropout(_dense(mixed, block["out"]), first)
    hidden = jax.nn.gelu(_dense(_norm(x, block["norm2"]), block["up"]))
    return x + _dropout(_dense(hidden, block["down"]), second)


def gpt2(sizes: Sizes) -> Model:
    """One step of training with Adam. The weights and moments are in f32."""
    rng, width = np.random.default_rng(0), sizes.width

    def dense(inputs: int, outputs: int) -> dict[str, jax.Array]:
        return {"w": _normal(rng, 0.02, inputs, outputs), "b": jnp.zeros(outputs)}

    def norm() -> dict[str, jax.Array]:
        return {"w": jnp.ones(width), "b": jnp.zeros(width)}

    def block() -> dict[str, Any]:
        return {
            "norm1": norm(),
            "qkv": dense(width, 3 * width),
            "out": dense(width, width),
            "norm2": norm(),
            "up": dense(width, 4 * width),
            "down": dense(4 * width, width),
        }

    def loss(weights: Any, tokens: jax.Array, key: jax.Array) -> jax.Array:
        keys = jax.random.split(key, sizes.layers + 1)
        x = weights["tokens"][tokens[:, :-1]] + weights["positions"]
        x = _dropout(x.astype(HALF), keys[0])
        for i, layer in enumerate(weights["blocks"]):
            x = _block(x, layer, sizes.heads, keys[i + 1])
        logits = _norm(x, weights["norm"]) @ weights["tokens"].astype(HALF).T
        scores = jax.nn.log_softmax(logits.astype(jnp.float32))
        return -jnp.take_along_axis(scores, tokens[:, 1:, None], -1).mean()

    def step(weights: Any, m: Any, v: Any, count: jax.Array, tokens: jax.Array) -> Any:
        key = jax.random.fold_in(jax.random.key(0), count)
        value, gradients = jax.value_and_grad(loss)(weights, tokens, key)
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, gradients)
        v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, gradients)
        rate = 1e-4 * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
        weights = jax.tree.map(
            lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-8), weights, m, v
        )
        return value, weights, m, v

    weights = {
        "tokens": _normal(rng, 0.02, sizes.vocabulary, width),
        "positions": _normal(rng, 0.01, sizes.tokens, width),
        "blocks": [block() for _ in range(sizes.layers)],
        "norm": norm(),
    }
    m, v = (jax.tree.map(jnp.zeros_like, weights) for _ in range(2))
    tokens = rng.integers(0, sizes.vocabulary, (sizes.batch, sizes.tokens + 1))
    return step, (weights, m, v, jnp.int32(1), jnp.asarray(tokens, jnp.int32))


def rnn(sizes: Sizes) -> Model:
    """`lax.scan` over the steps of a plain recurrent layer, which gives every state."""
    rng, width = np.random.default_rng(0), sizes.rnn_width

    def run(w: jax.Array, u: jax.Array, b: jax.Array, xs: jax.Array) -> Any:
        def step(state: jax.Array, x: jax.Array) -> tuple[jax.Array, jax.Array]:
            state = jnp.tanh(state @ w + x @ u + b)
            return state, state

        return jax.lax.scan(step, jnp.zeros_like(xs[0]), xs)

    arguments = [
        *(_normal(rng, 0.5 / width**0.5, width, width) for _ in range(2)),
        _normal(rng, 0.1, width),
        _normal(rng, 1, sizes.rnn_steps, sizes.rnn_batch, width),
    ]
    return run, tuple(x.astype(HALF) for x in arguments)


MODELS = {"rnn": rnn, "gpt2": gpt2}
