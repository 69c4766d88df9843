"""Asks eager mode whether it takes a call, by making the call on tiny tensors.

Tracing leaves out many of ATen's checks: of element types, of options, and of
numbers that overflow. A call that fails one is left to ATen, which raises.
"""

import re
import warnings
from typing import Any

import torch
from torch._dispatch.python import no_python_dispatcher
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import _disable_current_modes

from mlir_fuse.torch._sizes import SYMBOLIC_TYPES, plain

# The one argument that holds sizes and is shrunk with the tensors.
_SHAPE = "normalized_shape"
# A pool's window must fit the tiny tensor.
_SMALLEST = {"kernel_size": [1], "padding": [0]}


def _shrink(size: Any) -> int:
    """Extents that are equal, or that broadcast, still do."""
    size = plain(size)
    return min(size, 2) if isinstance(size, int) else 2


def _can_try(op: Any, tensors: list[torch.Tensor]) -> bool:
    """The trial is on the CPU, whose pointwise ops check what a GPU's do."""
    is_on_cpu = all(x.device.type == "cpu" for x in tensors)
    has_sizes = re.search(rf"SymInt\S* (?!{_SHAPE}|ignore_index)", str(op._schema))
    return (
        bool(tensors)
        and (is_on_cpu or torch.Tag.pointwise in op.tags)
        and not (has_sizes or op.is_view or "backward" in op.__name__)
    )


def _try(op: Any, args: Any, kwargs: Any, fill: int, number: int) -> str | None:
    def stand_in(x: Any) -> Any:
        if isinstance(x, torch.Tensor):
            shape = [*map(_shrink, x.shape)]
            return torch.full(shape, fill, dtype=x.dtype, device="cpu")
        if isinstance(x, SYMBOLIC_TYPES):
            return x.node.pytype(number)
        return torch.device("cpu") if isinstance(x, torch.device) else x

    args = [
        [*map(_shrink, x)]
        if argument.name == _SHAPE
        else _SMALLEST.get(argument.name, x)
        for x, argument in zip(args, op._schema.arguments, strict=False)
    ]
    args, kwargs = pytree.tree_map(stand_in, (args, kwargs))
    try:
        op(*args, **kwargs)
    except (RuntimeError, IndexError, ValueError, TypeError, OverflowError) as error:
        return f"eager mode refuses it: {str(error).splitlines()[0]}"
    return None


def find_refusal(op: Any, args: Any, kwargs: Any, number: int = 1) -> str | None:
    """Why eager mode refuses these traced arguments, whatever their elements are.

    `number` stands for each symbolic one.
    """
    tensors = [x for x in pytree.tree_leaves((args, kwargs)) if torch.is_tensor(x)]
    if not _can_try(op, tensors):
        return None
    with _disable_current_modes(), no_python_dispatcher(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # One is no index into a single row, and zero is no divisor.
        return _try(op, args, kwargs, 1, number) and _try(op, args, kwargs, 0, number)
