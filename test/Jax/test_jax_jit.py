"""`mlir_fuse.jax.jit` beside `jax.jit`."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mlir_fuse as mf
from mlir_fuse.jax import _jit, jit


def assert_close(actual, expected):
    assert jax.tree.structure(actual) == jax.tree.structure(expected)
    for x, y in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        assert isinstance(x, jax.Array)
        assert (x.dtype, x.shape) == (y.dtype, y.shape)
        np.testing.assert_allclose(x, y, rtol=1e-4, atol=1e-6)


def test_pytrees_numbers_and_unused_arguments():
    def function(tree, unused, *, scale):
        x, y = tree["pair"]
        return {"sum": x * scale + y, "rest": (None, x, x[:0], 3, y > 0)}

    arguments = {"pair": (jnp.arange(4, dtype=jnp.float16), np.float16(2))}, np.ones(2)
    assert_close(
        jit(function)(*arguments, scale=0.5), jax.jit(function)(*arguments, scale=0.5)
    )
    assert jit(lambda: None)() is None
    assert_close(jit(lambda: jnp.eye(2))(), jnp.eye(2))


def test_each_signature_is_traced_once():
    traces = []

    @jit(static_argnames="power")
    def function(x, power):
        traces.append(power)
        return x**power

    x = jnp.arange(3)
    for power in 2, 2, 2.0, 3, 2:
        assert_close(function(x, power), x**power)
    assert_close(function(x + 1, 2), (x + 1) ** 2)
    assert traces == [2, 2.0, 3]
    function(x[:2], power=2)
    assert len(traces) == 4
    with pytest.raises(ValueError, match="static argument 1 is a list"):
        function(x, [2])


def test_arrays_are_not_copied(monkeypatch):
    tensors, borrow, lend = [], _jit.from_dlpack, jax.dlpack.from_dlpack
    monkeypatch.setattr(
        _jit, "from_dlpack", lambda x: tensors.append(borrow(x)) or tensors[-1]
    )
    monkeypatch.setattr(
        jax.dlpack, "from_dlpack", lambda y: tensors.append(y) or lend(y)
    )
    x = jnp.arange(1024.0)
    before = mf.stats()["launches"]
    y = jit(lambda x: 2 * x)(x)
    assert_close(y, 2 * x)
    addresses = [np.from_dlpack(tensor).ctypes.data for tensor in tensors[-2:]]
    assert addresses == [x.unsafe_buffer_pointer(), y.unsafe_buffer_pointer()]
    assert mf.stats()["launches"] == before + 1


def test_donated_arguments_are_deleted():
    x, y = jnp.ones(8), jnp.ones(8)
    same, total = jit(lambda x, y: (x, x + y), donate_argnums=0)(x, y)
    assert (x.is_deleted(), y.is_deleted()) == (True, False)
    assert_close((same, total), (y, 2 * y))


def test_a_result_is_computed_in_a_donated_array():
    @jit(donate_argnames="cache")
    def append(row, cache):
        return cache.at[2].add(row)

    cache, row = jnp.zeros((64, 256)) + 1, jnp.arange(256.0)
    address = cache.unsafe_buffer_pointer()
    for _ in range(3):
        cache = append(row, cache)
        assert cache.unsafe_buffer_pointer() == address
    assert_close(cache, jnp.ones((64, 256)).at[2].add(3 * row))


def test_donation_spares_memory_that_others_share():
    x = jnp.ones(1024) + 1
    view = np.asarray(x)
    first, second = jit(lambda x: (-x,) * 2, donate_argnums=0)(x)
    assert (view == 2).all()
    tripled = jit(lambda x: 3 * x, donate_argnums=0)(first)
    assert_close(
        (tripled, second), (jnp.full(1024, -6.0, "f4"), jnp.full(1024, -2.0, "f4"))
    )


def test_keys_and_numbers_may_be_donated():
    def function(state):
        key, count, total = state
        return jax.random.fold_in(key, count), count + 1, total * 2

    ours, total = jit(function, donate_argnums=0), np.ones(64, np.float32)
    key, *rest = ours(ours((jax.random.key(0), 5, total)))
    their_key, *theirs = function(
        function((jax.random.key(0), jnp.int32(5), jnp.ones(64)))
    )
    assert key == their_key and (total == 1).all()
    assert_close(rest, theirs)


def test_it_can_be_nested_and_be_a_method():
    class Model:
        @jit(static_argnums=0)
        def apply(self, x):
            return jnp.sin(x)

    x = jnp.arange(3.0)
    assert_close(jit(jax.grad(lambda x: Model().apply(x).sum()))(x), jnp.cos(x))


def test_an_unsupported_op_is_named():
    with pytest.raises(Exception, match=r"cannot import 'stablehlo\.fft'"):
        jit(lambda x: jnp.fft.rfft(x).real)(jnp.ones(8))


def test_training_step_with_attention_and_dropout():
    def loss(weights, tokens, key):
        x = weights["embedding"][tokens[:, :-1]]
        q, k, v = jnp.split((x @ weights["qkv"]).reshape(2, 6, 2, 12), 3, -1)
        x += jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape)
        x = jax.nn.gelu(x) * jax.random.bernoulli(key, 0.9, x.shape)
        scores = jax.nn.log_softmax(x @ weights["embedding"].T)
        return -jnp.take_along_axis(scores, tokens[:, 1:, None], -1).mean()

    def step(weights, tokens, key):
        value, gradients = jax.value_and_grad(loss)(weights, tokens, key)
        weights = jax.tree.map(lambda w, g: w - 0.1 * g, weights, gradients)
        return value, weights, jax.random.fold_in(key, 1)

    rng = np.random.default_rng(0)
    shapes = {"embedding": (11, 8), "qkv": (8, 24)}
    weights = {name: rng.normal(0, 0.3, shape) for name, shape in shapes.items()}
    arguments = weights, rng.integers(0, 11, (2, 7)), jax.random.key(0)
    *ours, our_key = jit(step)(*arguments)
    *theirs, their_key = jax.jit(step)(*arguments)
    assert_close(ours, theirs)
    assert our_key == their_key
