"""What an expert would call in PyTorch for a workload, in place of plain ops.

Each function takes the workload's inputs, and returns the call to be timed.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch.nn.attention import SDPBackend, flex_attention, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from harness.ops import Array

Call = Callable[[], Array]


def linear_relu(x: Array, w: Array, bias: Array, gelu: bool = False) -> Call:
    """One kernel of cuBLASLt's or hipBLASLt's."""
    return partial(torch._addmm_activation, bias, x, w, use_gelu=gelu)


def attention(q: Array, k: Array, v: Array, causal: bool = False) -> Call:
    """cuDNN's kernel, or on ROCm the flash kernel."""
    on_rocm = torch.version.hip is not None
    kernel = SDPBackend.FLASH_ATTENTION if on_rocm else SDPBackend.CUDNN_ATTENTION

    def call() -> Array:
        with sdpa_kernel(kernel):
            return scaled_dot_product_attention(q, k, v, is_causal=causal)

    return call


def attention_softcap_window(q: Array, k: Array, v: Array) -> Call:
    def is_seen(batch: Array, head: Array, query: Array, key: Array) -> Array:
        return (query >= key) & (query - key < 1024)

    def cap(score: Array, batch: Array, head: Array, query: Array, key: Array) -> Array:
        return 30 * torch.tanh(score / 30)

    mask = flex_attention.create_block_mask(
        is_seen, None, None, q.shape[2], k.shape[2], q.device
    )
    compiled = torch.compile(flex_attention.flex_attention, dynamic=False)
    return partial(compiled, q, k, v, cap, block_mask=mask)


def attention_gradient(
    q: Array,
    k: Array,
    v: Array,
    grad: Array,
    result: Array,
    log_total: Array,
    causal: bool = False,
) -> Call:
    """PyTorch's flash kernel."""
    aten = torch.ops.aten
    seed, offset = aten._scaled_dot_product_flash_attention(q, k, v)[6:8]
    return partial(
        aten._scaled_dot_product_flash_attention_backward,
        *(grad, q, k, v, result, log_total.squeeze(-1), None, None),
        *(q.shape[2], k.shape[2], 0.0, causal, seed, offset),
    )


def conv_relu(x: Array, w: Array, stride: int = 1) -> Call:
    """One kernel of cuDNN's or MIOpen's, with the channels last."""
    on_rocm = torch.version.hip is not None
    fused = torch.miopen_convolution_relu if on_rocm else torch.cudnn_convolution_relu
    x, w = x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2)
    options = (stride, stride), (w.shape[2] // 2,) * 2, (1, 1), 1
    return lambda: fused(x, w, None, *options).permute(0, 2, 3, 1)


EXPERTS: dict[str, Callable[..., Call]] = {
    "linear_relu": linear_relu,
    "linear_gelu": partial(linear_relu, gelu=True),
    "conv_relu_by_1": conv_relu,
    "conv_relu_by_2": partial(conv_relu, stride=2),
    "attention": attention,
    "attention_causal": partial(attention, causal=True),
    "attention_softcap_window": attention_softcap_window,
    "attention_gradient": attention_gradient,
    "attention_gradient_causal": partial(attention_gradient, causal=True),
}
