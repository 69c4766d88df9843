"""`jit`: trace with JAX, compile its StableHLO, and call that through DLPack."""

import functools
import inspect
import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from types import MethodType
from typing import Any, overload

import jax

from mlir_fuse import _native
from mlir_fuse._exchange import from_dlpack

Function = Callable[..., Any]
Numbers = int | Iterable[int]
Names = str | Iterable[str]
# An argument's position, or its keyword.
Place = int | str


def _find_places(function: Function, numbers: Numbers, names: Names) -> set[Place]:
    """A parameter that is chosen by position may be passed by name, and vice versa."""
    places: set[Place] = {numbers} if isinstance(numbers, int) else set(numbers)
    places |= {names} if isinstance(names, str) else set(names)
    if places:
        parameters = inspect.signature(function).parameters.values()
        for position, parameter in enumerate(parameters):
            either: set[Place] = {position, parameter.name}
            if parameter.kind == parameter.POSITIONAL_OR_KEYWORD and places & either:
                places |= either
    return places


def _choose(places: set[Place], count: int) -> set[Place]:
    """Negative positions count from the last of `count` arguments."""
    return {x + count if isinstance(x, int) and x < 0 else x for x in places}


def _is_key(array: Any) -> bool:
    return bool(jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key))


@dataclass(frozen=True)
class _Signature:
    """All that the traced program depends on."""

    # With each value's type, since 1 == 1.0 == True.
    statics: tuple[tuple[Place, type, Hashable], ...]
    places: tuple[Place, ...]
    tree: Any
    types: tuple[Any, ...]
    x64: bool


@dataclass
class _Lowered:
    source: str
    result_tree: Any
    # For each result: the generator that it is a key of, or None.
    generators: list[Any]


def _lower(
    function: Function, signature: _Signature, arrays: Sequence[Any]
) -> _Lowered:
    lowered = _Lowered("", None, [])

    def on_leaves(*leaves: Any) -> list[Any]:
        trees = signature.tree.unflatten(leaves)
        given = dict(zip(signature.places, trees, strict=True))
        given |= {place: value for place, _, value in signature.statics}
        named = {key: value for key, value in given.items() if isinstance(key, str)}
        positional = [given[i] for i in range(len(given) - len(named))]
        results, lowered.result_tree = jax.tree.flatten(function(*positional, **named))
        results = [jax.numpy.asarray(result) for result in results]
        lowered.generators = [
            jax.random.key_impl(result) if _is_key(result) else None
            for result in results
        ]
        return list(results)

    # The CPU's lowering needs no plugin, and has the fewest custom calls.
    traced = jax.jit(on_leaves, keep_unused=True).trace(*arrays)
    module = traced.lower(lowering_platforms=("cpu",)).compiler_ir()
    lowered.source = module.operation.get_asm(print_generic_op_form=True)
    return lowered


class Jitted:
    """A function that is compiled once for each signature and device."""

    def __init__(
        self,
        function: Function,
        static: set[Place],
        donated: set[Place],
        fast_math: bool,
    ) -> None:
        if static & donated:
            both = ", ".join(sorted(map(repr, static & donated)))
            raise ValueError(f"jit: an argument is both static and donated: {both}")
        functools.update_wrapper(self, function, updated=())
        self._function, self._fast_math = function, fast_math
        self._static, self._donated = static, donated
        self._cache: dict[
            tuple[_Signature, Any], tuple[_Lowered, _native.Function]
        ] = {}

    def __get__(self, instance: object, owner: type | None = None) -> Function:
        return self if instance is None else MethodType(self, instance)

    def _flatten(
        self, args: Sequence[Any], kwargs: dict[str, Any]
    ) -> tuple[_Signature, list[Any]]:
        given: dict[Place, Any] = dict(enumerate(args))
        given.update(sorted(kwargs.items()))
        static = _choose(self._static, len(args))
        statics = tuple((at, type(x), x) for at, x in given.items() if at in static)
        for place, kind, value in statics:
            if not isinstance(value, Hashable):
                raise ValueError(
                    f"jit: static argument {place!r} is a {kind.__name__}, "
                    "which is not hashable"
                )
        places = tuple(place for place in given if place not in static)
        leaves, tree = jax.tree.flatten([given[place] for place in places])
        types = tuple(map(jax.typeof, leaves))
        x64 = jax.config.jax_enable_x64
        return _Signature(statics, places, tree, types, x64), leaves

    def to_mlir(self, *args: Any, **kwargs: Any) -> str:
        """The StableHLO for these arguments, in the form that fuse-compile reads."""
        return _lower(self._function, *self._flatten(args, kwargs)).source

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        signature, leaves = self._flatten(args, kwargs)
        if any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
            # It becomes part of whatever is being traced.
            return self._function(*args, **kwargs)

        places = _choose(self._donated, len(args))
        donated = [
            place in places
            for place, tree in zip(
                signature.places, signature.tree.children(), strict=True
            )
            for _ in range(tree.num_leaves)
        ]
        # An outer trace must not capture these.
        with jax.ensure_compile_time_eval():
            arrays = [_get_data(leaf) for leaf in leaves]
            device = from_dlpack(arrays[0] if arrays else jax.numpy.zeros(())).device
        key = signature, str(device)
        if key not in self._cache:
            lowered = _lower(self._function, signature, leaves)
            name = getattr(self._function, "__name__", "<jax>")
            source = lowered.source.encode()
            program = _native.load(device, source, name, "", self._fast_math, donated)
            self._cache[key] = lowered, program
        lowered, program = self._cache[key]
        with jax.ensure_compile_time_eval():
            results = _call(program, arrays, donated)
        for i, generator in enumerate(lowered.generators):
            if generator is not None:
                results[i] = jax.random.wrap_key_data(results[i], impl=generator)

        for leaf in itertools.compress(leaves, donated):
            if isinstance(leaf, jax.Array) and not leaf.is_deleted():
                leaf.delete()
        return lowered.result_tree.unflatten(results)


@functools.partial(jax.jit, donate_argnums=0)
def _take_over(arrays: list[Any]) -> list[Any]:
    """The same values, in memory that nothing else reads any more.

    Only XLA knows whether other arrays share a buffer. It hands that very buffer on
    if none does, and else a copy.
    """
    strong = [jax.lax.convert_element_type(x, x.dtype) for x in arrays]
    return list(jax.lax.optimization_barrier(strong))


def _call(
    program: _native.Function, arrays: list[Any], donated: list[bool]
) -> list[Any]:
    if any(donated):
        taken = iter(_take_over(list(itertools.compress(arrays, donated))))
        arrays = [
            next(taken) if own else x for x, own in zip(arrays, donated, strict=True)
        ]
    outputs, homes = program.call_in_place([from_dlpack(x) for x in arrays])
    if any(donated):
        # XLA does not know that we read or write what it may now use again.
        _native.synchronize()
    results = []
    for i, (output, home) in enumerate(zip(outputs, homes, strict=True)):
        if home < 0:
            results.append(jax.dlpack.from_dlpack(output))
        else:
            # Each result may be donated by itself.
            results.append(arrays[home].copy() if home in homes[:i] else arrays[home])
    return results


def _get_data(leaf: Any) -> Any:
    """A JAX array of numbers for a number, a NumPy array, an array or a key."""
    if not isinstance(leaf, jax.Array):
        return jax.numpy.asarray(leaf)
    return jax.random.key_data(leaf) if _is_key(leaf) else leaf


@overload
def jit(
    function: Function,
    /,
    *,
    static_argnums: Numbers = (),
    static_argnames: Names = (),
    donate_argnums: Numbers = (),
    donate_argnames: Names = (),
    fast_math: bool = False,
) -> Jitted: ...


@overload
def jit(
    *,
    static_argnums: Numbers = (),
    static_argnames: Names = (),
    donate_argnums: Numbers = (),
    donate_argnames: Names = (),
    fast_math: bool = False,
) -> Callable[[Function], Jitted]: ...


def jit(
    function: Function | None = None,
    /,
    *,
    static_argnums: Numbers = (),
    static_argnames: Names = (),
    donate_argnums: Numbers = (),
    donate_argnames: Names = (),
    fast_math: bool = False,
) -> Jitted | Callable[[Function], Jitted]:
    """Use in place of an outermost `jax.jit`. It runs where its arguments are."""

    def wrap(function: Function) -> Jitted:
        static = _find_places(function, static_argnums, static_argnames)
        donated = _find_places(function, donate_argnums, donate_argnames)
        return Jitted(function, static, donated, fast_math)

    return wrap if function is None else wrap(function)
