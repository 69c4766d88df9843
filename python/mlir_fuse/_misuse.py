"""Errors for arguments of the wrong type, in the terms of the public function.

Types are not checked before a call, which would slow every op. They are looked at
once a call has failed with an error that speaks of the package's insides.
"""

import functools
import inspect
import types
import typing
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mlir_fuse._dtypes import resolve_dtype
from mlir_fuse._native import ArgumentError, DType, Tensor

_NUMBERS: dict[Any, Any] = {
    int: int | np.integer,
    float: int | float | np.number,
    bool: bool | np.bool_,
}


def _fits(value: Any, hint: Any) -> bool:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return any(_fits(value, part) for part in parts)
    if origin in (Sequence, tuple):
        return isinstance(value, origin) and all(_fits(x, parts[0]) for x in value)
    if origin is None and hint is not Any and isinstance(hint, type):
        return isinstance(value, _NUMBERS.get(hint, hint))
    return True


def _spell(hint: Any) -> str:
    text = inspect.formatannotation(hint)
    return text.replace("collections.abc.", "").replace("mlir_fuse.", "")


def _describe(value: Any) -> str:
    if isinstance(value, type | np.dtype):
        return repr(value)
    if isinstance(value, list | tuple) and value:
        kinds = " and ".join(sorted({type(x).__name__ for x in value}))
        return f"a {type(value).__name__} of {kinds}"
    return type(value).__name__


def _find_misfit(signature: inspect.Signature, given: dict[str, Any]) -> str | None:
    for name, values in given.items():
        parameter = signature.parameters[name]
        hint = parameter.annotation
        for value in values if parameter.kind == parameter.VAR_POSITIONAL else [values]:
            if hint is parameter.empty or _fits(value, hint):
                continue
            message = f"expected {_spell(hint)} for {name}, got {_describe(value)}"
            if _fits(DType.float32, hint):
                return f"{message}; the types are mlir_fuse.float32 and the like"
            if Tensor.__name__ in _spell(hint):
                return f"{message}; mlir_fuse.asarray makes a tensor"
            return message
    return None


def publish(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """`function` as users call it: by `name`, and maybe with NumPy's `dtype`."""

    @functools.wraps(function)
    def public(*arguments: Any, **keywords: Any) -> Any:
        if "dtype" in keywords:
            keywords["dtype"] = resolve_dtype(keywords["dtype"])
        try:
            return function(*arguments, **keywords)
        except ArgumentError:
            raise
        except (TypeError, AttributeError) as error:
            signature = inspect.signature(function)
            try:
                given = signature.bind(*arguments, **keywords).arguments
            except TypeError as mismatch:
                raise ArgumentError(f"{name}: {mismatch}") from None
            cause = _find_misfit(signature, given)
            if cause is None and "incompatible function arguments" not in str(error):
                raise
            cause = cause or "an argument is of the wrong type, or beyond 64 bits"
            raise ArgumentError(f"{name}: {cause}") from None

    public.__qualname__ = name
    public.__module__ = function.__module__.partition("._")[0]
    public.__name__ = name.rpartition(".")[2]
    return public
