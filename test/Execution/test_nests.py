"""Fusion through matrix products: attention, its gradient, and their relatives."""

import math
from functools import partial

import numpy as np
import pytest

from checking.compare import SHAPE_MODES, check, run
from harness import nests
from harness.dtypes import DTYPES
from harness.runtime import FuseError


def quarters(shape, dtype="bf16", seed=0):
    """Their products have exact sums, so the reference's bounds stay narrow."""
    values = np.random.default_rng([seed, *shape]).integers(-3, 4, shape) / 4
    return values.astype(DTYPES[dtype])


def heads(queries, keys, size, dtype="bf16", batch=(2,), shared=None):
    """Queries, keys and values."""
    shared = batch if shared is None else shared
    shapes = [(*batch, queries, size), *[(*shared, keys, size)] * 2]
    return [quarters(shape, dtype, seed) for seed, shape in enumerate(shapes)]


def attend(mask=nests.unmasked):
    return partial(nests.attention, scale=0.2, mask=mask)


def assert_one_kernel(outcome, finishes=0):
    assert outcome.counters["traces"] == 1
    assert outcome.counters["launches"] == 1 + finishes
    assert "tiled=1" in outcome.launches[0]["description"]


@pytest.mark.devices("all")
@pytest.mark.parametrize("dtype", ["bf16", "f16", "f32"])
def test_attention_is_one_kernel(machine, dtype):
    arguments = heads(72, 136, 64, dtype, (1,))
    assert_one_kernel(check(machine, attend(nests.causal), *arguments))


@pytest.mark.parametrize("size", [32, 40, 96, 128, 256])
def test_head_sizes(machine, size):
    assert_one_kernel(check(machine, attend(), *heads(48, 144, size, batch=())))


@pytest.mark.parametrize("shapes", SHAPE_MODES)
def test_ragged_and_dynamic_lengths(machine, shapes):
    arguments = heads(67, 131, 32)
    if shapes == "static":
        assert_one_kernel(check(machine, attend(nests.causal), *arguments))
        return
    source = """func.func @main(%q: tensor<2x?x32xbf16>, %k: tensor<2x32x?xbf16>,
        %v: tensor<2x?x32xbf16>) -> tensor<2x?x32xbf16> {
      %s = fuse.matmul %q, %k
          : (tensor<2x?x32xbf16>, tensor<2x32x?xbf16>) -> tensor<2x?x?xbf16>
      %p = fuse.softmax %s axis 2 : tensor<2x?x?xbf16>
      %o = fuse.matmul %p, %v
          : (tensor<2x?x?xbf16>, tensor<2x?x32xbf16>) -> tensor<2x?x32xbf16>
      return %o : tensor<2x?x32xbf16>
    }"""
    program = machine.compile(source, specialize=shapes == "dynamic")
    for queries, keys in [(67, 131), (64, 128), (1, 70), (20, 1), (20, 0), (0, 20)]:
        q, k, v = heads(queries, keys, 32)
        outcome = machine.call(program, q, np.ascontiguousarray(k.mT), v)
        weights = np.exp(q.astype(float) @ k.astype(float).mT)
        expected = weights / weights.sum(2, keepdims=True) @ v.astype(float)
        np.testing.assert_allclose(
            outcome.results[0].astype(float), expected, atol=0.02
        )
        if min(queries, keys) > 32:
            assert outcome.counters["traces"] == 1


MASKS = {
    "causal": nests.causal,
    "finite": partial(nests.causal, fill=-3e38),
    "small_fill": partial(nests.causal, fill=-2.0),
    "window": partial(nests.softcap_window, keys=50),
    "added": lambda xp, s: s + nests.causal(xp, s * 0),
    # The first rows see no key.
    "empty_rows": lambda xp, s: xp.select(
        xp.ge(nests.distance(xp, s), 20), s, -math.inf
    ),
    "finite_empty_rows": lambda xp, s: xp.select(
        xp.ge(nests.distance(xp, s), 20), s, -3e38
    ),
}


@pytest.mark.parametrize("mask", MASKS)
def test_masks(machine, mask):
    arguments = heads(200, 200, 16, batch=())
    options = {"schedule": "tile_height=64,tile_width=64", "known": 0.85}
    fused = check(machine, attend(MASKS[mask]), *arguments, **options)
    assert_one_kernel(fused)
    unfused = run(machine, attend(MASKS[mask]), *arguments, fusion=False)
    np.testing.assert_allclose(
        *(x.results[0].astype(float) for x in (fused, unfused)), atol=0.02
    )


def test_masked_tiles_are_not_read(machine):
    q, k, v = heads(64, 320, 32, batch=())
    expected = run(machine, attend(nests.causal), q, k, v).results[0]
    v[128:] = np.nan
    (result,) = run(machine, attend(nests.causal), q, k, v).results
    np.testing.assert_array_equal(result.astype(float), expected.astype(float))


@pytest.mark.parametrize("queries", [1, 3, 136])
def test_grouped_heads(machine, queries):
    arguments = heads(queries, 72, 32, batch=(2, 3), shared=(2, 1))
    assert_one_kernel(check(machine, attend(nests.causal), *arguments))


def test_few_queries_split_the_keys(machine):
    outcome = check(machine, attend(), *heads(1, 2100, 32))
    assert_one_kernel(outcome, finishes=1)


@pytest.mark.parametrize(
    "schedule",
    [
        *("split_k=3", "split_k=9", "stages=1", "stages=3", "unit=0", "unit=1"),
        *("tile_depth=32", "chained_tile=32", "producer=0", "persistent=1"),
    ],
)
def test_forced_schedules(machine, schedule):
    def function(xp, q, k, v):
        scores = nests.scores_of(xp, q, k, 0.2, nests.causal)
        return attend(nests.causal)(xp, q, k, v), xp.logsumexp(scores, 2)

    outcome = check(
        machine, function, *heads(136, 200, 64, batch=(1,)), schedule=schedule
    )
    assert outcome.counters["traces"] == 1
    assert (outcome.counters["launches"] > 1) == ("split_k" in schedule)


@pytest.mark.devices("simulated")
@pytest.mark.parametrize("schedule", ["stages=1,prefetch=1", "stages=2,hold=0"])
def test_amd_waves_of_two_blocks_of_rows(machine, schedule):
    schedule += ",tile_height=256,height_waves=8,tile_width=32"
    arguments = heads(264, 72, 64, batch=())
    assert_one_kernel(check(machine, attend(), *arguments, schedule=schedule))


BULK = "producer=1,bulk=1,persistent=1"


@pytest.mark.parametrize("shapes", SHAPE_MODES)
@pytest.mark.parametrize("schedule", [BULK, BULK + ",split_k=3"])
def test_bulk_copies_of_ragged_matrices(machine, shapes, schedule):
    def function(xp, x, w, turned):
        product = xp.matmul(nests.turned(xp, turned), nests.turned(xp, x))
        return xp.matmul(x, w), product

    inputs = quarters((2, 72, 136)), quarters((2, 136, 72)), quarters((2, 136, 24))
    check(machine, function, *inputs, shapes=shapes, schedule=schedule)


@pytest.mark.parametrize("shapes", SHAPE_MODES)
def test_bulk_copies_beside_a_computed_operand(machine, shapes):
    def function(xp, q, k, v):
        return attend(nests.causal)(xp, -q, k, v)

    check(machine, function, *heads(72, 136, 40), shapes=shapes, schedule=BULK)


def test_maps_around_the_softmax(machine, random):
    def function(xp, q, k, v, bias, kept, residual):
        scores = xp.widen(xp.matmul(q, nests.turned(xp, k))) + bias
        weights = xp.softmax(scores, 2) * xp.cast(kept, "f32")
        return xp.matmul(xp.cast(weights, "f16"), v) + residual

    arguments = (
        random((40, 136)),
        random((2, 40, 136), "i1"),
        random((2, 40, 32), "f16"),
    )
    assert_one_kernel(check(machine, function, *heads(40, 136, 32, "f16"), *arguments))


def test_attention_without_a_softmax(machine):
    def function(xp, q, k, v):
        scores = nests.causal(xp, xp.matmul(q, nests.turned(xp, k)), 0)
        return xp.matmul(xp.relu(scores), v)

    assert_one_kernel(check(machine, function, *heads(136, 136, 32)))


def test_huge_scores(machine):
    q, k, v = heads(32, 200, 32, batch=())
    q = (q.astype(np.float32) * 2.0**60).astype(q.dtype)
    fused, unfused = (
        run(machine, attend(), q, k, v, fusion=fusion).results[0].astype(float)
        for fusion in (True, False)
    )
    assert np.isfinite(unfused).all()
    np.testing.assert_allclose(fused, unfused, atol=0.01)


@pytest.mark.parametrize("mask", [nests.unmasked, nests.causal])
@pytest.mark.parametrize("saved", [False, True])
def test_the_gradient_stores_no_scores(machine, random, mask, saved):
    tokens, size = 264, 16
    arguments = [*heads(tokens, tokens, size, batch=()), quarters((tokens, size))]
    function = nests.attention_gradient
    if saved:
        arguments += [quarters((tokens, size), seed=5), random((tokens, 1)) + 5]
        function = nests.attention_gradient_from_rows
    outcome = check(machine, partial(function, scale=0.2, mask=mask), *arguments)
    assert outcome.counters["traces"] <= 3
    assert sum("chained_tile" in x["description"] for x in outcome.launches) == 2


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("name", ["sum", "min", "argmax", "logsumexp", "softmax"])
def test_a_reduction_after_a_product(machine, name, axis):
    def function(xp, x, w):
        return getattr(xp, name)(xp.matmul(x, w, "f32"), axis)

    x, w = quarters((136, 24)), quarters((24, 200))
    assert_one_kernel(check(machine, function, x, w, known=0.5))


@pytest.mark.parametrize("columns", [4, 16])
def test_a_softmax_of_few_dynamic_columns(machine, columns):
    def function(xp, x, w):
        return xp.softmax(xp.widen(xp.matmul(x, nests.turned(xp, w))), 1)

    inputs = quarters((64, 64)), quarters((columns, 64))
    check(machine, function, *inputs, shapes="dynamic")


def test_a_layer_norm_after_a_product(machine, random):
    def function(xp, x, w, residual, weight, bias):
        return xp.layer_norm(xp.matmul(x, w) + residual, weight, bias)

    shapes = [(72, 136), (136, 96), (72, 96), (96,), (96,)]
    assert_one_kernel(check(machine, function, *map(quarters, shapes)))


def test_cross_entropy_stores_no_logits(machine):
    x, w = quarters((72, 136)), quarters((300, 136))
    labels = np.arange(72, dtype=np.int64) * 4
    outcome = check(machine, nests.linear_cross_entropy, x, w, labels)
    assert outcome.counters["traces"] == 1
    labels[70] = 300
    with pytest.raises(FuseError, match="out of range"):
        run(machine, nests.linear_cross_entropy, x, w, labels)


@pytest.mark.parametrize("schedule", ["", "split_k=2"])
@pytest.mark.parametrize("dtype", ["bf16", "f32"])
def test_products_that_share_an_operand(machine, dtype, schedule):
    arguments = [quarters((n, 136), dtype, n) for n in (72, 88)]
    arguments.append(quarters((88, 136), dtype, 1))
    outcome = check(machine, nests.gated_mlp, *arguments, schedule=schedule)
    assert_one_kernel(outcome, finishes=bool(schedule))


def test_a_norm_before_a_product(machine):
    def function(xp, x, weight, w):
        return xp.matmul(xp.rms_norm(x, weight), w)

    outcome = check(machine, function, *map(quarters, [(72, 136), (136,), (136, 40)]))
    assert outcome.counters["traces"] == 1


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("norm", ["rms_norm", "layer_norm"])
def test_a_norm_joins_a_product_with_vectors(machine, rows, norm):
    def function(xp, x, weight, gate, up):
        x = getattr(xp, norm)(x, *[weight] * (1 + (norm == "layer_norm")))
        gate, up = (xp.matmul(x, xp.transpose(w, (1, 0))) for w in (gate, up))
        return gate * up

    arguments = [quarters((rows, 136)), quarters((136,))]
    arguments += [quarters((24, 136), seed=seed) for seed in (1, 2)]
    assert check(machine, function, *arguments).counters["launches"] == 1


@pytest.mark.parametrize("is_transposed", [True, False])
def test_siblings_share_a_norm(machine, is_transposed):
    def function(xp, x, weight, *matrices):
        x = xp.rms_norm(x, weight)
        axes = (1, 0) if is_transposed else (0, 1)
        return [xp.matmul(x, xp.transpose(w, axes)) for w in matrices]

    shapes = [(n, 264) if is_transposed else (264, n) for n in (200, 40)]
    outcome = check(machine, function, *map(quarters, [(1, 264), (264,), *shapes]))
    assert outcome.counters["traces"] == 2


def test_the_projections_of_a_token_share_a_launch(machine):
    def function(xp, x, *weights):
        rows = [xp.matmul(x, xp.transpose(w, (1, 0)), "f32") for w in weights]
        return [row + xp.flip(row, (1,)) for row in rows]

    shapes = (1, 2048), (24, 2048), (8, 2048)
    outcome = check(machine, function, *map(quarters, shapes))
    assert (outcome.counters["traces"], outcome.counters["launches"]) == (4, 2)


def test_a_product_before_the_gradient_of_a_norm_runs_once(machine):
    def function(xp, grad, w, x):
        grad, x = xp.cast(xp.matmul(grad, w), "f32"), xp.cast(x, "f32")
        return grad - x * xp.sum(grad * x, 1, keep=True), xp.sum(grad * x, 0)

    shapes = (264, 136), (136, 136), (264, 136)
    outcome = check(machine, function, *map(quarters, shapes))
    assert sum("tiled=1" in x["description"] for x in outcome.launches) == 1


def test_a_norm_of_one_row_before_a_chain(machine):
    def function(xp, x, weight, first, second):
        hidden = xp.matmul(xp.rms_norm(x, weight), first)
        return hidden, xp.matmul(hidden, second)

    shapes = (1, 8), (8,), (8, 160), (160, 4)
    check(machine, function, *map(quarters, shapes))


def test_a_mask_that_layers_share_still_skips_tiles(machine):
    def function(xp, q, k, v, square):
        seen = xp.ge(nests.distance(xp, square), 0)
        for _ in range(10):
            q = attend(lambda xp, s: xp.select(seen, s, -math.inf))(xp, q, k, v)
        return q

    q, k, v = heads(64, 320, 16, batch=(4,))
    v[:, 128:] = np.nan
    outcome = run(machine, function, q, k, v, np.zeros((64, 320), np.int8))
    assert outcome.counters["launches"] == 10
    assert np.isfinite(outcome.results[0].astype(float)).all()


@pytest.mark.parametrize("shapes", SHAPE_MODES)
@pytest.mark.parametrize("length", [5, 700])
def test_nested_reductions(machine, random, length, shapes):
    def function(xp, x):
        return xp.max(xp.tanh(xp.sum(x, 2)), 1)

    outcome = check(machine, function, random((9, 33, length)), shapes=shapes)
    assert outcome.counters["traces"] == 1
    if (length, shapes) == (5, "static"):
        assert outcome.counters["launches"] == 1


@pytest.mark.parametrize("shape", [(300, 5), (300, 700), (1, 9)])
@pytest.mark.parametrize("axis", [0, 1])
def test_nested_reductions_down_to_one_number(machine, random, shape, axis):
    check(machine, lambda xp, x: xp.max(xp.sum(x, axis), 0), random(shape))


@pytest.mark.parametrize("dtype", ["bf16", "f32"])
def test_a_row_can_have_the_same_bits_in_any_batch(machine, random, dtype):
    def function(xp, x, weight, w):
        normal = xp.rms_norm(x, weight)
        return normal, xp.matmul(normal, w, "f32")

    x, weight = random((70, 2051), dtype), random((2051,), dtype)
    w = random((2051, 24), dtype)

    def last_row(rows):
        batch = x[-rows:].copy()
        outcome = run(machine, function, batch, weight, w, schedule="batch_invariant=1")
        return [y[-1].tobytes() for y in outcome.results]

    assert last_row(1) == last_row(3) == last_row(70)
