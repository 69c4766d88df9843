"""The methods of Tensor that are written in Python. Importing this adds them."""

import math
import operator
import sys
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any, ClassVar

import numpy as np

from mlir_fuse import _exchange, _indexing, _manipulation, _reductions
from mlir_fuse._dtypes import astype
from mlir_fuse._elementwise import positive
from mlir_fuse._misuse import publish
from mlir_fuse._native import ArgumentError, Device, DType, Tensor

API_VERSION = "2024.12"


def _namespace(x: Tensor, /, *, api_version: str | None = None) -> ModuleType:
    if api_version not in (None, "2021.12", "2022.12", "2023.12", API_VERSION):
        raise ValueError(f"the array API is of {API_VERSION}, not {api_version}")
    return sys.modules["mlir_fuse"]


def _item(x: Tensor) -> Any:
    """The one element, as a Python number."""
    if x.size != 1:
        raise ArgumentError(f"expected one element, got the shape {x.shape}")
    return _exchange.to_numpy(x).item()


def _length(x: Tensor) -> int:
    if x.ndim == 0:
        raise TypeError("a tensor with no axes has no length")
    return x.shape[0]


def _iterate(x: Tensor) -> Iterator[Tensor]:
    return (x[i] for i in range(len(x)))


def _transposed(x: Tensor) -> Tensor:
    if x.ndim != 2:
        raise ArgumentError(f"T: expected a matrix, got the shape {x.shape}")
    return x.mT


def _multiply_in_place(x: Tensor, other: Tensor) -> Tensor:
    x._assign(x @ other)
    return x


def _describe(x: Tensor) -> str:
    values = np.array2string(_exchange.to_numpy(x), separator=", ", prefix="Tensor(")
    return f"Tensor({values}, dtype={x.dtype.name}, device={x.device})"


def _index(x: Tensor) -> int:
    if x.ndim != 0:
        raise TypeError(f"a tensor of shape {x.shape} is no index")
    return operator.index(_item(x))


class _Probe:
    """Finds how many references the target of an assignment has in `__setitem__`."""

    counts: ClassVar[list[int]] = []

    def __setitem__(self, key: object, value: object) -> None:
        self.counts.append(sys.getrefcount(self))


def _count_references_to_a_temporary() -> int | None:
    """None where the interpreter counts no more for a variable."""
    variable = _Probe()
    _Probe()[0] = variable[0] = 0
    return _Probe.counts[0] if _Probe.counts[0] < _Probe.counts[1] else None


_TEMPORARY = _count_references_to_a_temporary()
_set_item = publish(_indexing.set_item, "Tensor.__setitem__")


def _assign(x: Tensor, key: _indexing.Key, value: Any) -> None:
    is_lost = sys.getrefcount(x) == _TEMPORARY
    _set_item(x, key, value)
    if is_lost:
        raise ArgumentError(
            "an assignment to a temporary tensor is lost, since it changes no other "
            "tensor; write `x[i, j] = value`, and not `x[i][j] = value`"
        )


def _multiply_reflected(x: Tensor, other: Tensor) -> Tensor:
    return _reductions.matmul(other, x)


_MEMBERS = {
    "size": property(lambda x: math.prod(x.shape)),
    "T": property(_transposed),
    "mT": property(_manipulation.matrix_transpose),
    "to_device": _exchange.to_device,
    "item": _item,
    "tolist": lambda x: _exchange.to_numpy(x).tolist(),
    "astype": astype,
    "reshape": _manipulation.reshape,
    **{
        name: getattr(_reductions, name)
        for name in ("sum", "mean", "max", "min", "argmax", "argmin", "all", "any")
    },
    "__array__": _exchange.to_numpy,
    # Makes NumPy's numbers leave `number * tensor` to the tensor.
    "__array_priority__": 100,
    "__array_namespace__": _namespace,
    "__dlpack__": _exchange.to_dlpack,
    "__dlpack_device__": _exchange.dlpack_device,
    "__getitem__": _indexing.get_item,
    "__len__": _length,
    "__iter__": _iterate,
    "__pos__": positive,
    "__matmul__": _reductions.matmul,
    "__rmatmul__": _multiply_reflected,
    "__imatmul__": _multiply_in_place,
    "__bool__": lambda x: bool(_item(x)),
    "__int__": lambda x: int(_item(x)),
    "__float__": lambda x: float(_item(x)),
    "__complex__": lambda x: complex(_item(x)),
    "__index__": _index,
    "__deepcopy__": lambda x, memo: _exchange.snapshot(x),
    "__reduce__": _exchange.reduce,
    "__repr__": _describe,
    "__format__": lambda x, spec: format(_item(x), spec) if spec else repr(x),
    "__hash__": None,
}
for _name, _member in _MEMBERS.items():
    if isinstance(_member, FunctionType):
        _member = publish(_member, f"Tensor.{_name}")
    setattr(Tensor, _name, _member)
# No wrapper may add to the references that this counts.
Tensor.__setitem__ = _assign  # type: ignore[method-assign]
Device.__reduce__ = lambda self: (Device, (str(self),))  # type: ignore[method-assign]
for _class in (Device, DType, Tensor):
    _class.__module__ = "mlir_fuse"
