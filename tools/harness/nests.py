"""Programs that fuse through matrix products, as plain ops for any `Ops`."""

import math
from collections.abc import Callable

from harness.ops import Array, Ops

# Takes the Ops and the scores, and returns other scores.
ScoreMap = Callable[[Ops, Array], Array]


def last(x: Array) -> int:
    return len(x.shape) - 1


def turned(xp: Ops, x: Array) -> Array:
    """With its last two axes swapped."""
    return xp.transpose(x, (*range(last(x) - 1), last(x), last(x) - 1))


def distance(xp: Ops, scores: Array) -> Array:
    """How far each key lies before each query."""
    queries, keys = (xp.iota(scores, last(scores) - i, "i32") for i in (1, 0))
    return queries - keys


def unmasked(xp: Ops, scores: Array) -> Array:
    return scores


def causal(xp: Ops, scores: Array, fill: float = -math.inf) -> Array:
    return xp.select(xp.ge(distance(xp, scores), 0), scores, fill)


def softcap_window(xp: Ops, scores: Array, keys: int = 1024) -> Array:
    gap = distance(xp, scores)
    seen = xp.elementwise("and", xp.ge(gap, 0), xp.lt(gap, keys))
    return xp.select(seen, xp.tanh(scores / 30) * 30, -math.inf)


def scores_of(xp: Ops, q: Array, k: Array, scale: float, mask: ScoreMap) -> Array:
    return mask(xp, xp.widen(xp.matmul(q, turned(xp, k))) * scale)


def attention(
    xp: Ops, q: Array, k: Array, v: Array, scale: float, mask: ScoreMap = unmasked
) -> Array:
    weights = xp.softmax(scores_of(xp, q, k, scale, mask), last(q))
    return xp.matmul(xp.cast(weights, xp.dtype(v)), v)


def attention_gradient(
    xp: Ops,
    q: Array,
    k: Array,
    v: Array,
    grad: Array,
    scale: float,
    mask: ScoreMap = unmasked,
) -> tuple[Array, Array, Array]:
    """Those of `q`, `k` and `v`, given that of the result and nothing saved."""
    weights = xp.softmax(scores_of(xp, q, k, scale, mask), last(q))
    of_weights = xp.widen(xp.matmul(grad, turned(xp, v)))
    mean = xp.sum(weights * of_weights, last(q), keep=True)
    return _gradients(xp, q, k, grad, weights, (of_weights - mean) * scale)


def attention_gradient_from_rows(
    xp: Ops,
    q: Array,
    k: Array,
    v: Array,
    grad: Array,
    result: Array,
    log_total: Array,
    scale: float,
    mask: ScoreMap = unmasked,
) -> tuple[Array, Array, Array]:
    """The same, given the result and each row's log-sum-exp too."""
    weights = xp.exp(scores_of(xp, q, k, scale, mask) - log_total)
    of_weights = xp.widen(xp.matmul(grad, turned(xp, v)))
    mean = xp.sum(xp.widen(grad) * xp.widen(result), last(q), keep=True)
    return _gradients(xp, q, k, grad, weights, (of_weights - mean) * scale)


def _gradients(
    xp: Ops, q: Array, k: Array, grad: Array, weights: Array, centred: Array
) -> tuple[Array, Array, Array]:
    of_scores = xp.cast(weights * centred, xp.dtype(q))
    return (
        xp.matmul(of_scores, k),
        xp.matmul(turned(xp, of_scores), q),
        xp.matmul(turned(xp, xp.cast(weights, xp.dtype(q))), grad),
    )


def gated_mlp(xp: Ops, x: Array, gate: Array, up: Array) -> Array:
    return xp.silu(xp.matmul(x, turned(xp, gate))) * xp.matmul(x, turned(xp, up))


def linear_cross_entropy(xp: Ops, x: Array, w: Array, labels: Array) -> Array:
    logits = xp.widen(xp.matmul(x, turned(xp, w)))
    return xp.logsumexp(logits, 1) - xp.pick(logits, labels, 1)


def nearest_centroid(xp: Ops, x: Array, centroids: Array, norms: Array) -> Array:
    return xp.min(norms - xp.widen(xp.matmul(x, turned(xp, centroids))) * 2, 1)
