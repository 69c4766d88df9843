"""Element types, and the standard's functions on them."""

import functools
import importlib
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from mlir_fuse import _native
from mlir_fuse._native import ArgumentError, DType, Tensor
from mlir_fuse._session import DeviceLike

Scalar = bool | int | float
Operand = Tensor | Scalar

_SIGNED = {dtype for dtype in DType if dtype.name.startswith("int")}
_UNSIGNED = {dtype for dtype in DType if dtype.name.startswith("uint")}
_FLOATS = {dtype for dtype in DType if "float" in dtype.name}
_KINDS = {
    "bool": {DType.bool},
    "signed integer": _SIGNED,
    "unsigned integer": _UNSIGNED,
    "integral": _SIGNED | _UNSIGNED,
    "real floating": _FLOATS,
    "complex floating": set(),
    "numeric": set(DType) - {DType.bool},
}


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def _dtype_of(x: Tensor | DType) -> DType:
    if not isinstance(x, Tensor | DType):
        raise ArgumentError(f"expected a tensor or a type of mlir_fuse, got {x!r}")
    return x.dtype if isinstance(x, Tensor) else x


def _home_of(dtype: DType) -> ModuleType:
    """ml_dtypes has the types that NumPy lacks. It takes long to import."""
    return np if hasattr(np, dtype.name) else importlib.import_module("ml_dtypes")


def numpy_dtype(dtype: DType) -> np.dtype[Any]:
    found: np.dtype[Any] = np.dtype(getattr(_home_of(dtype), dtype.name))
    return found


def resolve_dtype(dtype: Any) -> Any:
    """The type of the same name for one of NumPy's or Python's, and else `dtype`."""
    if isinstance(dtype, type | np.dtype):
        return DType.__members__.get(np.dtype(dtype).name, dtype)
    return dtype


def default_dtype(value: Scalar) -> DType:
    if isinstance(value, bool | np.bool_):
        return DType.bool
    if isinstance(value, np.float64):
        return DType.float64
    return DType.int64 if isinstance(value, int | np.integer) else DType.float32


def astype(
    x: Tensor, dtype: DType, /, *, copy: bool = True, device: DeviceLike = None
) -> Tensor:
    """Convert the elements. A float goes to an integer toward zero."""
    dtype = resolve_dtype(dtype)
    if device is not None:
        x = x.to_device(device)
    if x.dtype == dtype:
        return _native.copy(x) if copy else x
    return _native.cast(x, dtype)


def bitcast(x: Tensor, dtype: DType, /) -> Tensor:
    """The same bits as another type of that width."""
    return _native.bitcast(x, dtype)


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Whether `dtype` is that type, of a kind such as "integral", or any of several."""
    if not isinstance(dtype, DType):
        raise ArgumentError(f"isdtype: expected a type of mlir_fuse, got {dtype!r}")
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if isinstance(kind, DType):
        return dtype == kind
    if kind not in _KINDS:
        raise ArgumentError(f"isdtype: no kind of type is called {kind!r}")
    return dtype in _KINDS[kind]


def result_type(*arrays_and_dtypes: Operand | DType) -> DType:
    """The type that these promote to."""
    types = [_dtype_of(x) for x in arrays_and_dtypes if isinstance(x, Tensor | DType)]
    if not types:
        raise ArgumentError("result_type: expected at least one tensor or type")
    dtype = functools.reduce(_native.promote, types)
    for x in arrays_and_dtypes:
        if isinstance(x, np.generic):
            x = x.item()
        if not isinstance(x, Operand | DType):
            raise ArgumentError(
                f"result_type: expected tensors, their types and numbers, got {x!r}"
            )
        if isinstance(x, float) and dtype not in _FLOATS:
            dtype = DType.float32
        if isinstance(x, int) and dtype == DType.bool:
            dtype = default_dtype(x)
    return dtype


def can_cast(from_: Tensor | DType, to: DType, /) -> bool:
    """Whether promotion within one kind of type leads from one to the other."""
    source = _dtype_of(from_)
    kinds = ("bool", "integral", "real floating")
    if not any({source, to} <= _KINDS[kind] for kind in kinds):
        return False
    try:
        return _native.promote(source, to) == to
    except ArgumentError:
        return False


def finfo(type: Tensor | DType, /) -> FloatInfo:
    """The limits of a float type."""
    dtype = _dtype_of(type)
    if dtype not in _FLOATS:
        raise ArgumentError(f"finfo: expected a float type, got {dtype.name}")
    info = _home_of(dtype).finfo(numpy_dtype(dtype))
    limits = info.eps, info.max, info.min, info.smallest_normal
    eps, largest, smallest, smallest_normal = map(float, limits)
    return FloatInfo(dtype.bits, eps, largest, smallest, smallest_normal, dtype)


def iinfo(type: Tensor | DType, /) -> IntegerInfo:
    """The limits of an integer type."""
    dtype = _dtype_of(type)
    if not isdtype(dtype, "integral"):
        raise ArgumentError(f"iinfo: expected an integer type, got {dtype.name}")
    bits = dtype.bits
    smallest = -(1 << (bits - 1)) if dtype in _SIGNED else 0
    return IntegerInfo(bits, smallest + (1 << bits) - 1, smallest, dtype)
