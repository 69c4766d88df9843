"""The benchmark's workloads. Each is written once, for any `Ops`."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from harness import nests, windows
from harness.ops import Array, Ops

# Of the largest error over the largest value, and of the error's 2-norm over
# the value's. Integers must be equal.
TOLERANCES = {"f16": 2e-3, "bf16": 1e-2, "f32": 2e-5, "f64": 1e-12}
# One step of its largest values, where a tie rounds the other way.
TOLERANCES["f8E4M3FN"] = 2**-3


@dataclass(frozen=True)
class Input:
    dtype: str
    # One letter of the workload's `sizes` for each axis, or "1".
    axes: str
    # Uniform in this range, whose end may be a size's letter; else normal.
    uniform: tuple[float, float | str] | None = None


@dataclass(frozen=True)
class Workload:
    name: str
    # Takes the Ops and the inputs. Returns an array or a tuple of them.
    function: Callable[..., Array]
    # In the order in which scaling shrinks them.
    sizes: Mapping[str, int]
    inputs: tuple[Input, ...]
    # Takes the Ops, a result and the inputs. Returns what is compared instead.
    judge: Callable[..., Array] | None = None
    # The call to a library that an expert would make instead, if there is one:
    # a function of bench/experts.py, which takes the inputs.
    expert: str = ""
    # The type that its inner matrix products round to, whose tolerance applies.
    rounded_to: str = ""

    def shape(self, spec: Input) -> tuple[int, ...]:
        return tuple(1 if axis == "1" else self.sizes[axis] for axis in spec.axes)

    def bounds(self, spec: Input) -> tuple[float, float] | None:
        if not spec.uniform:
            return None
        low, high = spec.uniform
        return low, self.sizes[high] if isinstance(high, str) else high

    def scaled(self, fraction: float) -> "Workload":
        """The same with about `fraction` of the elements.

        A long axis keeps its remainder by 16, and so its alignment.
        """
        sizes = {}
        for axis, size in self.sizes.items():
            shrunk = min(size, max(4, round(size * fraction)))
            if shrunk >= 16:
                shrunk += size % 16 - shrunk % 16
            sizes[axis] = shrunk
            fraction = 1 if shrunk > 4 else fraction * size / shrunk
        return dataclasses.replace(self, sizes=sizes)


def chain(xp: Ops, x: Array) -> Array:
    return xp.tanh(xp.log(x + 5)) * 3


def chain_sum(xp: Ops, x: Array, *, axes: tuple[int, ...]) -> Array:
    return xp.sum(chain(xp, x), axes)


def chain_argmin(xp: Ops, x: Array) -> Array:
    return xp.argmin(chain(xp, x), 1)


def chain_at(xp: Ops, index: Array, x: Array) -> Array:
    """Rounding decides between near ties, so an index is judged by its value."""
    return xp.pick(chain(xp, x), index, 1)


def bias_gelu(xp: Ops, x: Array, b: Array) -> Array:
    return xp.gelu(x + b)


def swiglu(xp: Ops, x: Array) -> Array:
    left, right = xp.halves(x)
    return xp.cast(xp.silu(xp.widen(left)) * xp.widen(right), "bf16")


def adamw(xp: Ops, p: Array, g: Array, m: Array, v: Array) -> Array:
    rate, decay, beta1, beta2, step = 1e-3, 1e-2, 0.9, 0.999, 10
    m = m * beta1 + g * (1 - beta1)
    v = v * beta2 + g * g * (1 - beta2)
    update = (m / (1 - beta1**step)) / (xp.sqrt(v / (1 - beta2**step)) + 1e-8)
    return p * (1 - rate * decay) - update * rate, m, v


def rope(xp: Ops, x: Array, cos: Array, sin: Array) -> Array:
    x = xp.widen(x)
    first, second = xp.halves(x)
    turned = xp.concat([-second, first], 3)
    return xp.cast(x * xp.widen(cos) + turned * xp.widen(sin), "bf16")


def transpose_add(xp: Ops, x: Array, y: Array) -> Array:
    return x + xp.transpose(y, (1, 0))


def softmax(xp: Ops, x: Array, *, axis: int = 1) -> Array:
    return xp.softmax(x, axis)


def layernorm(xp: Ops, x: Array, w: Array, b: Array) -> Array:
    return xp.layer_norm(x, w, b)


def add_layernorm(xp: Ops, x: Array, r: Array, w: Array, b: Array) -> Array:
    h = x + r
    return h, xp.layer_norm(h, w, b)


def rmsnorm(xp: Ops, x: Array, w: Array) -> Array:
    x = xp.widen(x)
    scale = xp.rsqrt(xp.mean(x * x, (1,), keep=True) + 1e-6)
    return xp.cast(x * scale * xp.widen(w), "bf16")


def layernorm_backward(
    xp: Ops, dy: Array, x: Array, w: Array, mean: Array, rstd: Array
) -> Array:
    dy = xp.widen(dy)
    normal = (xp.widen(x) - mean) * rstd
    g = dy * xp.widen(w)
    slope = xp.mean(g * normal, (1,), keep=True)
    dx = (g - xp.mean(g, (1,), keep=True) - normal * slope) * rstd
    dw, db = xp.sum(dy * normal, (0,)), xp.sum(dy, (0,))
    return xp.cast(dx, "bf16"), xp.cast(dw, "bf16"), xp.cast(db, "bf16")


def cross_entropy(xp: Ops, x: Array, target: Array) -> Array:
    return xp.logsumexp(xp.widen(x), 1) - xp.widen(xp.pick(x, target, 1))


def batchnorm_stats(xp: Ops, x: Array) -> Array:
    return xp.variance_and_mean(x, (0, 2, 3))


def gelu_backward_dbias(xp: Ops, dy: Array, x: Array) -> Array:
    k, cubic = math.sqrt(2 / math.pi), 0.044715
    square = x * x
    t = xp.tanh((x + square * x * cubic) * k)
    slope = (t + 1) * 0.5 + x * (1 - t * t) * (square * (3 * cubic) + 1) * (k / 2)
    dx = dy * slope
    return dx, xp.sum(dx, (0,))


def short_rows(xp: Ops, x: Array) -> Array:
    return xp.sqrt(xp.sum(x * x, (1,)))


def odd_broadcast(xp: Ops, x: Array, a: Array, b: Array) -> Array:
    return xp.relu(x * a + b)


def plain_sum(xp: Ops, x: Array, *, axis: int) -> Array:
    return xp.sum(x, (axis,))


def channels_first(xp: Ops, x: Array) -> Array:
    return xp.transpose(x, (0, 3, 1, 2))


def normalize_image(xp: Ops, x: Array, mean: Array, scale: Array) -> Array:
    return channels_first(xp, xp.cast((xp.cast(x, "f32") - mean) * scale, "f16"))


def embedding(xp: Ops, table: Array, ids: Array, position: Array) -> Array:
    return xp.lookup(table, ids) + position


def group_norm(xp: Ops, x: Array, w: Array) -> Array:
    x = xp.widen(x)
    centered = x - xp.mean(x, (1, 3), keep=True)
    variance = xp.mean(centered * centered, (1, 3), keep=True)
    return xp.cast(xp.silu(centered * xp.rsqrt(variance + 1e-5) * xp.widen(w)), "f16")


def _matrix(rows: int, columns: int) -> dict[str, int]:
    return {"r": rows, "c": columns}


_UNIT, _BYTES = (0, 1), (0, 256)
_BF16, _BF16_ROW, _F32 = Input("bf16", "rc"), Input("bf16", "c"), Input("f32", "rc")
_POSITIVE = Input("f32", "rc", _UNIT)
_LAYER = _matrix(32768, 4096)
_CHAIN = {"a": 4096, "b": 512, "c": 64}, (Input("f32", "abc", _UNIT),)
_IMAGES = {"n": 1024, "h": 224, "w": 224, "c": 3}

MAIN = [
    Workload("chain_sum_axis0", partial(chain_sum, axes=(0,)), *_CHAIN),
    Workload("chain_sum_axis1", partial(chain_sum, axes=(1,)), *_CHAIN),
    Workload("chain_sum_axis2", partial(chain_sum, axes=(2,)), *_CHAIN),
    Workload("chain_argmin_axis1", chain_argmin, *_CHAIN, judge=chain_at),
    Workload("chain_sum_all", partial(chain_sum, axes=(0, 1, 2)), *_CHAIN),
    Workload("bias_gelu", bias_gelu, _LAYER, (_BF16, _BF16_ROW)),
    Workload("swiglu", swiglu, _matrix(8192, 28672), (_BF16,)),
    Workload(
        "adamw",
        adamw,
        {"n": 2**26},
        (*[Input("f32", "n")] * 3, Input("f32", "n", _UNIT)),
    ),
    Workload(
        "rope",
        rope,
        {"b": 8, "h": 32, "s": 4096, "d": 128},
        (Input("bf16", "bhsd"), *[Input("bf16", "sd", (-1, 1))] * 2),
    ),
    Workload(
        "transpose_add", transpose_add, _matrix(8192, 8192), (_F32, Input("f32", "cr"))
    ),
    Workload("softmax_4k", softmax, _LAYER, (_BF16,)),
    Workload("softmax_128k", softmax, _matrix(2048, 131072), (_BF16,)),
    Workload(
        "add_layernorm", add_layernorm, _LAYER, (_BF16, _BF16, _BF16_ROW, _BF16_ROW)
    ),
    Workload("rmsnorm", rmsnorm, _LAYER, (_BF16, _BF16_ROW)),
    Workload(
        "layernorm_backward",
        layernorm_backward,
        _LAYER,
        (_BF16, _BF16, _BF16_ROW, Input("f32", "r1"), Input("f32", "r1", (0.5, 2))),
    ),
    Workload(
        "cross_entropy",
        cross_entropy,
        _matrix(8192, 50257),
        (_BF16, Input("i64", "r", (0, "c"))),
    ),
    Workload(
        "batchnorm_stats",
        batchnorm_stats,
        {"n": 256, "c": 128, "h": 56, "w": 56},
        (Input("f32", "nchw", (-1, 3)),),
    ),
    Workload("gelu_backward_dbias", gelu_backward_dbias, _LAYER, (_F32, _F32)),
    Workload("short_rows", short_rows, _matrix(2**24, 7), (_F32,)),
    Workload(
        "odd_broadcast",
        odd_broadcast,
        {"a": 4099, "b": 181, "c": 183},
        (Input("f32", "abc"), Input("f32", "b1"), Input("f32", "c")),
    ),
]

# The same kinds on other shapes, types and axes, against tuning for the above.
OTHER = [
    Workload("softmax_197", softmax, _matrix(605184, 197), (_BF16,)),
    Workload("softmax_25m", softmax, _matrix(4, 25_000_000), (_F32,)),
    Workload("softmax_axis0", partial(softmax, axis=0), _matrix(4096, 32768), (_BF16,)),
    Workload(
        "layernorm_768", layernorm, _matrix(163840, 768), (_BF16, _BF16_ROW, _BF16_ROW)
    ),
    Workload(
        "sum_rows_25m", partial(plain_sum, axis=1), _matrix(5, 25_000_000), (_POSITIVE,)
    ),
    Workload(
        "sum_3_columns", partial(plain_sum, axis=0), _matrix(2**25, 3), (_POSITIVE,)
    ),
    Workload(
        "group_norm_nhwc",
        group_norm,
        {"n": 64, "p": 4096, "g": 32, "c": 10},
        (Input("f16", "npgc"), Input("f16", "gc")),
    ),
    Workload("u8_to_nchw", channels_first, _IMAGES, (Input("ui8", "nhwc", _BYTES),)),
    Workload(
        "u8_normalize",
        normalize_image,
        _IMAGES,
        (Input("ui8", "nhwc", _BYTES), *[Input("f32", "c", _UNIT)] * 2),
    ),
    Workload(
        "embedding",
        embedding,
        {"b": 128, "s": 1024, "v": 50257, "d": 768},
        (Input("bf16", "vd"), Input("i64", "bs", (0, "v")), Input("bf16", "sd")),
    ),
]


def _linear(activation: str, dtype: str, m: int, n: int, k: int) -> Workload:
    def function(xp: Ops, x: Array, w: Array, b: Array) -> Array:
        return xp.elementwise(activation, xp.matmul(x, w) + b)

    inputs = tuple(Input(dtype, axes) for axes in ("mk", "kn", "n"))
    name = f"linear_{activation}_{dtype}/{m}x{n}x{k}"
    sizes = {"m": m, "n": n, "k": k}
    return Workload(name, function, sizes, inputs, expert=f"linear_{activation}")


def _attention(
    name: str, function: Callable[..., Array], heads: int, tokens: int, size: int
) -> Workload:
    inputs = [Input("bf16", "bhnd")] * 3
    if "gradient" in name:
        inputs += [Input("bf16", "bhnd")] * 2 + [Input("f32", "bhn1", (8, 9))]
    return Workload(
        f"{name}/{heads}x{tokens}x{size}",
        partial(function, scale=size**-0.5),
        {"b": 1, "h": heads, "n": tokens, "d": size},
        tuple(inputs),
        expert=name,
        rounded_to="bf16",
    )


MATMUL = [
    _linear("relu", "bf16", 4096, 4096, 4096),
    _linear("relu", "bf16", 8192, 3072, 768),
    _linear("gelu", "bf16", 262144, 512, 64),
    _linear("gelu", "bf16", 16, 16384, 8192),
    _linear("relu", "f32", 1024, 1024, 1024),
]

LINEAR = [
    _linear("relu", "bf16", *sizes)
    for sizes in (
        *((4096, 4096, 4096), (8192, 3072, 768), (32768, 1024, 256)),
        *((2048, 8192, 2048), (5000, 3000, 1000), (16384, 768, 3072)),
        *((64, 8192, 8192), (4099, 2051, 1027)),
    )
]
_MASKS = {"": nests.unmasked, "_causal": nests.causal}
ATTENTION = [
    _attention(f"attention{name}", partial(nests.attention, mask=mask), *sizes, size)
    for size in (64, 128)
    for name, mask in _MASKS.items()
    for sizes in ((256, 1024), (64, 4096), (4, 16384))
]
GRADIENT = [
    _attention(
        f"attention_gradient{name}",
        partial(nests.attention_gradient_from_rows, mask=mask),
        *(32, 4096, size),
    )
    for size in (64, 128)
    for name, mask in _MASKS.items()
]
NESTS = [
    _attention(
        "attention_causal", partial(nests.attention, mask=nests.causal), 32, 4096, 128
    ),
    _attention(
        "attention_softcap_window",
        partial(nests.attention, mask=nests.softcap_window),
        *(32, 4096, 128),
    ),
    Workload(
        "gated_mlp",
        nests.gated_mlp,
        {"m": 8192, "n": 5632, "k": 2048},
        (Input("bf16", "mk"), *[Input("bf16", "nk", (-0.04, 0.04))] * 2),
    ),
    Workload(
        "linear_cross_entropy",
        nests.linear_cross_entropy,
        {"m": 8192, "n": 50304, "k": 768},
        (Input("bf16", "mk"), Input("bf16", "nk"), Input("i64", "m", (0, "n"))),
        rounded_to="bf16",
    ),
    Workload(
        "nearest_centroid",
        nests.nearest_centroid,
        {"m": 262144, "n": 1024, "k": 128},
        (Input("bf16", "mk"), Input("bf16", "nk"), Input("f32", "n")),
        rounded_to="bf16",
    ),
]


def dropout_add_layernorm(xp: Ops, x: Array, r: Array, w: Array, b: Array) -> Array:
    return xp.layer_norm(xp.dropout(x, 0.1) + r, w, b)


def correlation(xp: Ops, result: Array, x: Array, *_: Array) -> Array:
    """Masks differ, but not how much of `x` they let through."""
    return xp.mean(result * x, (0, 1))


def cumsum(xp: Ops, x: Array, *, axis: int) -> Array:
    return xp.cumsum(x * x, axis)


def segment_sum(xp: Ops, x: Array, s: Array, d: Array, w: Array) -> Array:
    return xp.segment_sum(x, d, xp.lookup(x, s) * w)


def router_top8(xp: Ops, x: Array) -> Array:
    weights, experts = xp.top_k(xp.softmax(x, 1), 8)
    return weights / xp.sum(weights, 1, keep=True), experts


def chosen_logits(xp: Ops, result: Array, x: Array) -> Array:
    """Rounding decides between near ties, so an expert is judged by its logit."""
    return x.gather(1, result.long()) if xp.dtype(result) in ("i32", "i64") else result


def sort_rows(xp: Ops, x: Array) -> Array:
    return xp.sort_rows(x)


def scatter_of_rows(xp: Ops, x: Array, ids: Array) -> Array:
    return xp.segment_sum(x, ids, x)


def scatter_in_rows(xp: Ops, x: Array, ids: Array) -> Array:
    return xp.bin_rows(x, ids)


PRIMITIVES = [
    Workload(
        "dropout_add_layernorm",
        dropout_add_layernorm,
        _matrix(16384, 4096),
        (_BF16, _BF16, Input("bf16", "c", (0.5, 1.5)), _BF16_ROW),
        judge=correlation,
        rounded_to="bf16",
    ),
    Workload("cumsum_rows", partial(cumsum, axis=1), _matrix(16384, 4096), (_F32,)),
    Workload(
        "cumsum_flat", partial(cumsum, axis=0), {"n": 2**26}, (Input("f32", "n"),)
    ),
    Workload(
        "segment_sum",
        segment_sum,
        {"e": 2**20, "n": 2**17, "c": 128},
        (Input("f32", "nc"), *[Input("i64", "e", (0, "n"))] * 2, Input("f32", "e1")),
    ),
    Workload(
        "router_top8",
        router_top8,
        _matrix(262144, 128),
        (_F32,),
        judge=chosen_logits,
        rounded_to="f32",
    ),
]

WINDOWS = [
    Workload(
        "int4_gemv",
        windows.int4_gemv,
        {"n": 28672, "k": 8192, "h": 4096, "g": 64},
        (Input("bf16", "1k"), Input("ui8", "nh", _BYTES), Input("bf16", "ng1")),
    ),
    Workload(
        "rmsnorm_fp8", windows.rmsnorm_fp8, _matrix(16384, 4096), (_BF16, _BF16_ROW)
    ),
    Workload(
        "depthwise_conv_silu",
        windows.depthwise_conv_silu,
        {"n": 64, "c": 96, "h": 112, "w": 112, "s": 3},
        (Input("bf16", "nchw"), Input("bf16", "css")),
    ),
    Workload(
        "jacobi_4_steps", partial(windows.jacobi, steps=4), _matrix(8192, 8192), (_F32,)
    ),
]


def _conv(pixels: int, channels: int, filters: int, side: int, stride: int) -> Workload:
    return Workload(
        f"conv_{side}x{side}_by_{stride}/{pixels}x{channels}x{filters}",
        partial(windows.conv_relu, stride=stride),
        {"n": 128, "p": pixels, "c": channels, "f": filters, "s": side},
        (Input("bf16", "nppc"), Input("bf16", "fssc")),
        expert=f"conv_relu_by_{stride}",
    )


def _resnet_50() -> list[Workload]:
    """Each of its distinct convolutions."""
    layers, pixels, channels = [(224, 3, 64, 7, 2)], 56, 64
    for width, stride in ((64, 1), (128, 2), (256, 2), (512, 2)):
        layers += [(pixels, channels, width, 1, 1), (pixels, width, width, 3, stride)]
        layers += [(pixels, channels, 4 * width, 1, stride)]
        pixels, channels = pixels // stride, 4 * width
        layers += [(pixels, width, channels, 1, 1), (pixels, channels, width, 1, 1)]
        layers += [(pixels, width, width, 3, 1)]
    return [_conv(*layer) for layer in dict.fromkeys(layers)]


SWEEP_ELEMENTS = 2**26
SWEEP_LENGTHS = [
    *(3, 4, 7, 16, 17, 33, 64, 127, 197, 256, 513, 768, 1024, 2049, 4096, 8191),
    *(16384, 32768, 50257, 2**17, 2**18 + 1, 2**20, 2**22 - 1, 2**24),
]
SWEEP_KINDS: dict[str, tuple[Callable[..., Array], Input]] = {
    "softmax": (softmax, _F32),
    "row_sum": (partial(plain_sum, axis=1), _POSITIVE),
    "column_sum": (partial(plain_sum, axis=0), _POSITIVE),
}
SWEEP = [
    Workload(f"{kind}/{n}", function, _matrix(SWEEP_ELEMENTS // n, n), (spec,))
    for kind, (function, spec) in SWEEP_KINDS.items()
    for n in SWEEP_LENGTHS
]
ROW_SWEEP_KINDS: dict[str, tuple[Callable[..., Array], tuple[Input, ...]]] = {
    "row_cumsum": (partial(cumsum, axis=1), (_F32,)),
    "column_cumsum": (partial(cumsum, axis=0), (_F32,)),
    "sort": (sort_rows, (_F32,)),
    "scatter_of_rows": (scatter_of_rows, (_F32, Input("i64", "r", (0, "r")))),
    "scatter_in_rows": (scatter_in_rows, (_F32, Input("i64", "rc", (0, "c")))),
}
ROW_SWEEP = [
    Workload(f"{kind}/{n}", function, _matrix(2**24 // n, n), inputs)
    for kind, (function, inputs) in ROW_SWEEP_KINDS.items()
    for n in (8, 33, 128, 1000, 4096, 50257, 2**20, 2**24)
]

SETS = {
    "main": MAIN,
    "other": OTHER,
    "matmul": MATMUL,
    "linear": LINEAR,
    "attention": ATTENTION,
    "gradient": GRADIENT,
    "nests": NESTS,
    "sweep": SWEEP,
    "primitives": PRIMITIVES,
    "windows": WINDOWS,
    "convolutions": _resnet_50(),
    "row-sweep": ROW_SWEEP,
}
ALL = {workload.name: workload for group in SETS.values() for workload in group}
