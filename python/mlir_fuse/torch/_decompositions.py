"""The ops that tracing breaks into ops with a translation."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import get_decompositions

from mlir_fuse.torch._refusals import find_refusal
from mlir_fuse.torch._sizes import SYMBOLIC_TYPES

_MEAN_REDUCTION = 1
_FROM_PYTORCH = """
    _fused_rms_norm _fused_rms_norm_backward _log_softmax _log_softmax_backward_data
    _native_batch_norm_legit _native_batch_norm_legit_functional
    _native_batch_norm_legit_no_training _prelu_kernel _prelu_kernel_backward
    _safe_softmax binary_cross_entropy_backward
    binary_cross_entropy_with_logits celu count_nonzero cudnn_batch_norm
    cudnn_batch_norm_backward deg2rad detach elu elu_backward frac glu glu_backward
    hardshrink hardsigmoid hardsigmoid_backward hardswish hardswish_backward hardtanh
    hardtanh_backward heaviside huber_loss huber_loss_backward isneginf isposinf
    leaky_relu leaky_relu_backward linalg_vector_norm log_sigmoid_backward
    log_sigmoid_forward logit logit_backward miopen_batch_norm
    miopen_batch_norm_backward mish mish_backward mse_loss mse_loss_backward nan_to_num
    nansum native_batch_norm native_batch_norm_backward native_group_norm
    native_group_norm_backward nll_loss2d_forward nll_loss_forward rad2deg
    smooth_l1_loss smooth_l1_loss_backward soft_margin_loss soft_margin_loss_backward
    softplus softplus_backward softshrink stack std_mean threshold xlogy
"""


def _nll_loss_backward(
    grad: torch.Tensor,
    x: torch.Tensor,
    target: torch.Tensor,
    weight: torch.Tensor | None,
    reduction: int,
    ignore_index: int,
    total_weight: torch.Tensor,
) -> torch.Tensor:
    """PyTorch's own scatters into zeros, where a comparison fuses."""
    axis = min(x.dim() - 1, 1)
    if reduction == _MEAN_REDUCTION:
        grad = grad / total_weight
    elif grad.dim():
        grad = grad.unsqueeze(axis)
    along_classes = [-1, *[1] * (x.dim() - axis - 1)]
    if weight is not None:
        grad = grad * weight.view(along_classes)
    # A GPU compares 32 bits in half the time.
    classes = torch.arange(x.shape[axis], dtype=torch.int32, device=x.device)
    target = target.unsqueeze(axis) if x.dim() > 1 else target
    chosen = torch.where(target == ignore_index, -1, target).int()
    return torch.where(classes.view(along_classes) == chosen, -grad, 0)


def _unless_refused(op: Any, decompose: Callable[..., Any]) -> Callable[..., Any]:
    """A call that eager mode refuses stays whole, so that ATen raises its error."""

    def checked(*args: Any, **kwargs: Any) -> Any:
        # Unlike a translation, a decomposition cannot test a number at each call.
        varies = any(isinstance(x, SYMBOLIC_TYPES) for x in [*args, *kwargs.values()])
        numbers = [1, 0, -1] if varies else [1]
        if any(find_refusal(op, args, kwargs, number) for number in numbers):
            return NotImplemented
        return decompose(*args, **kwargs)

    return checked


@functools.cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    aten = torch.ops.aten
    table = get_decompositions([getattr(aten, name) for name in _FROM_PYTORCH.split()])
    return {op: _unless_refused(op, f) for op, f in table.items()} | {
        aten.nll_loss_backward.default: _nll_loss_backward,
        aten.nll_loss2d_backward.default: _nll_loss_backward,
    }
