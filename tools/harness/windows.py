"""Stencils, convolutions and quantized layers, as plain ops for any `Ops`."""

from harness.ops import Array, Ops


def int4_gemv(xp: Ops, x: Array, packed: Array, scales: Array) -> Array:
    """Each byte holds two weights, and each 128 of those share a scale."""
    (rows, half), count = packed.shape, scales.shape[1]
    pairs = xp.reshape(packed, (rows, half, 1))
    nibbles = xp.concat([xp.elementwise("and", pairs, 15), xp.shift_right(pairs, 4)], 2)
    groups = xp.reshape(xp.cast(nibbles, "bf16") - 8, (rows, count, 2 * half // count))
    weights = xp.reshape(groups * scales, (rows, 2 * half))
    return xp.matmul(x, xp.transpose(weights, (1, 0)))


def rmsnorm_fp8(xp: Ops, x: Array, w: Array) -> Array:
    x = xp.widen(x)
    y = x * xp.rsqrt(xp.mean(x * x, 1, keep=True) + 1e-6) * xp.widen(w)
    scale = xp.max(xp.abs(y), 1, keep=True) / 448
    return xp.cast(y / scale, "f8E4M3FN"), scale


def depthwise_conv_silu(xp: Ops, x: Array, w: Array) -> Array:
    return xp.silu(xp.depthwise_conv(x, w))


def jacobi(xp: Ops, x: Array, *, steps: int) -> Array:
    """Averages of five points, with zeros around the grid."""
    height, width = x.shape
    for _ in range(steps):
        padded = xp.pad(x, 0, (1, 1), (1, 1))
        for row, column in ((0, 1), (2, 1), (1, 0), (1, 2)):
            x = x + xp.slice(xp.slice(padded, 0, row, height), 1, column, width)
        x = x * 0.2
    return x


def conv_relu(xp: Ops, x: Array, w: Array, *, stride: int) -> Array:
    return xp.relu(xp.conv(x, w, stride))
