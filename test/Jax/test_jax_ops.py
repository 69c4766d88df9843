"""What the installed JAX emits for each family of ops, against XLA's results."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import export, lax
from jax.scipy import special

from harness.dtypes import name_of
from harness.workloads import TOLERANCES
from mlir_fuse.jax.__main__ import to_generic_form


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def integers(low, high, *shape):
    return np.random.default_rng(shape).integers(low, high, shape).astype(np.int32)


def compare(results, expected, relative=False):
    expected = [np.asarray(x) for x in jax.tree.leaves(expected)]
    for i, (actual, wanted) in enumerate(zip(results, expected, strict=True)):
        assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape), i
        if wanted.dtype.kind in "biu":
            np.testing.assert_array_equal(actual, wanted, f"result {i}")
            continue
        tolerance = TOLERANCES[name_of(wanted.dtype)]
        actual, wanted = actual.astype(float), wanted.astype(float)
        largest = 1 if relative else np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
        np.testing.assert_allclose(
            actual, wanted, tolerance * relative, tolerance * largest, err_msg=str(i)
        )


def check(machine, function, *arguments, relative=False):
    jitted = jax.jit(function, keep_unused=True)
    module = jitted.lower(*arguments).compiler_ir()
    source = module.operation.get_asm(print_generic_op_form=True)
    outcome = machine.run(source, *map(np.asarray, arguments))
    compare(outcome.results, jitted(*arguments), relative)
    assert outcome.counters["host_ops"] == 0
    return outcome


def with_gradients(function, *arguments):
    result, pull_back = jax.vjp(function, *arguments)
    weights = jnp.cos(jnp.arange(result.size, dtype=result.dtype))
    return result, pull_back(weights.reshape(result.shape))


EDGES = np.float32([0, -0.0, 1, -1, 0.5, -2.5, 3, 1e-20, 7e4, np.inf, -np.inf, np.nan])


def test_float_functions(machine):
    names = "abs acos acosh asin asinh atan atanh cbrt ceil cos erf erfc exp expm1"
    names += " floor is_finite log log1p logistic neg round rsqrt sign sin sqrt tanh"

    def function(x, y):
        unary = [getattr(lax, name)(x) for name in names.split()]
        binary = [lax.atan2, lax.max, lax.min, lax.pow, lax.rem, lax.div]
        return unary, [op(x, y) for op in binary], lax.clamp(-1.0, x, y)

    check(machine, function, EDGES, np.roll(EDGES, 3), relative=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_special_functions(machine, dtype):
    def function(x, p):
        q = jnp.abs(x[len(EDGES) :])
        return (
            (lax.lgamma(x), lax.digamma(x), special.i1e(x), special.erfinv(p)),
            (lax.polygamma(jnp.floor(q[::-1] / 4), q), lax.zeta(q[::-1], q)),
        )

    x = np.concatenate([EDGES, 12 * floats(52)])
    p = np.concatenate([EDGES, np.float32([1 - 2**-24, 0.1]), np.tanh(2 * floats(50))])
    with jax.enable_x64(dtype == np.float64):
        check(machine, function, x.astype(dtype), p.astype(dtype), relative=True)


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32])
def test_integer_edges(machine, dtype):
    limits = np.iinfo(dtype)
    edges = np.array([0, 1, 2, -1, 7, limits.bits, limits.min, limits.max]).astype(
        dtype
    )

    def function(x, y):
        binary = [lax.div, lax.rem, lax.max, lax.lt, lax.shift_left]
        binary += [lax.shift_right_arithmetic, lax.shift_right_logical]
        unary = [lax.sign, lax.population_count, lax.clz, jnp.abs, jnp.square]
        return [op(x, y) for op in binary], [op(x) for op in unary]

    check(machine, function, np.repeat(edges, 8), np.tile(edges, 8))


def test_bits_of_floats(machine):
    def function(x):
        cast = lax.bitcast_convert_type
        rounded = [lax.reduce_precision(x, *bits) for bits in [(5, 10), (8, 7), (4, 2)]]
        halves = cast(x, jnp.uint16)
        joined = cast(cast(x, jnp.int8)[:, ::-1], jnp.int32)
        return [cast(y, jnp.int32) for y in rounded], halves, joined

    check(machine, function, np.concatenate([EDGES, floats(40) ** 9]))


def test_layout(machine):
    def function(x, fill):
        return (
            lax.pad(x, fill, [(2, -1, 1), (-2, 3, 2)]),
            lax.pad(x, 1.0, [(-1, -1, 0), (0, 0, 1)]),
            jnp.concatenate([x[::-1, 1::2].T, x[:, :0].T, jnp.tril(x).T]).reshape(-1),
            jnp.linspace(0, fill, 5) + lax.iota(jnp.float32, 5),
        )

    check(machine, function, floats(4, 6), np.float32(0.25))


def test_reductions(machine):
    def function(x, n):
        return (
            x.astype(jnp.bfloat16).max((0, 2)),
            jnp.argmin(n, 1),
            lax.reduce(n, 0, lax.bitwise_xor, (2, 0)),
            lax.reduce(x, -jnp.inf, jnp.logaddexp, (1,)),
            (x[:, :0].sum(1), jnp.all(n > 0, 2), x.prod(0)),
        )

    check(machine, function, floats(3, 5, 4), integers(0, 3, 3, 5, 4))


def test_products(machine):
    def function(x, y):
        half = lambda a: a.astype(jnp.bfloat16)
        return (
            jnp.einsum("abcd,dbea->bce", x, y),
            jnp.dot(
                half(x[0, 0]), half(y[:, 0, 0]), preferred_element_type=jnp.float32
            ),
            lax.dot_general(x[0, 0, 0], y[0, 0, 0], (((), ()), ((), ()))),
            (x[0, 0] > 1) @ (y[:, 0, 0] > 0),
        )

    check(machine, function, floats(2, 3, 4, 5), floats(5, 3, 6, 2))


@pytest.mark.parametrize(
    ("layout", "image", "kernel", "options"),
    [
        ("NHWC HWIO NHWC", (2, 7, 6, 3), (3, 2, 3, 4), {"window_strides": (2, 1)}),
        ("NCW OIW NWC", (2, 6, 9), (4, 3, 3), {"feature_group_count": 2}),
        ("NCW OIW NCW", (4, 2, 5), (6, 2, 2), {"batch_group_count": 2}),
        ("NWC WIO NWC", (1, 6, 2), (3, 2, 2), {"lhs_dilation": (2,)}),
        ("NWC WIO NWC", (1, 9, 2), (3, 2, 2), {"rhs_dilation": (2,)}),
    ],
)
def test_convolutions_and_their_gradients(machine, layout, image, kernel, options):
    spatial = len(image) - 2
    options = {"window_strides": (1,) * spatial, **options}
    convolve = lambda x, w: lax.conv_general_dilated(
        x,
        w,
        padding=[(2, -1)] * spatial,
        dimension_numbers=(*layout.split(),),
        **options,
    )
    function = lambda x, w: with_gradients(convolve, x, w)
    check(machine, function, floats(*image), floats(*kernel))


def test_pooling_and_its_gradients(machine):
    largest = lambda x: lax.reduce_window(x, -jnp.inf, lax.max, (3, 2), (2, 1), "SAME")
    total = lambda x: lax.reduce_window(
        x, 0.0, lax.add, (2, 3), (1, 2), [(1, 0), (0, 2)], (2, 1), (1, 2)
    )
    function = lambda x: (with_gradients(largest, x), with_gradients(total, x))
    check(machine, function, np.round(floats(7, 6)))


def test_cumulative_ops(machine):
    def function(x, n):
        return (
            jnp.cumsum(x, 1),
            lax.cumlogsumexp(x, 0, reverse=True),
            lax.cummin(n, reverse=True),
            jnp.cumprod(x, 0),
        )

    check(machine, function, floats(3, 70), integers(-99, 99, 9))


def test_offsets_are_clamped(machine):
    def function(x, at):
        return (
            lax.dynamic_slice(x, tuple(at[:2].astype(jnp.uint8)), (2, 3)),
            lax.dynamic_update_slice(x, -x[:2, :3], (at[2], at[0])),
            lax.dynamic_slice(x, (9, 1), (2, 3)),
            jax.vmap(lambda row, i: lax.dynamic_slice(row, (i,), (2,)))(x, at),
            (x[at, at[::-1]], x[:, at], jnp.take(x, at, 0)),
        )

    check(machine, function, floats(5, 6), np.int32([-1, 200, -9, 2, 3]))


def test_scatters_drop_what_does_not_fit(machine):
    def function(x, at):
        numbers = lax.ScatterDimensionNumbers((1, 2), (), (1,))
        windows = jnp.arange(30.0).reshape(5, 2, 3)
        pick = lambda x: jnp.take_along_axis(x, at[:, None] % 6, 1)
        return (
            x.at[at].add(x),
            x.at[at[0], 1:3].set(7),
            x.at[:, at].max(x[:, :5]),
            x.at[at, at].mul(2),
            lax.scatter_add(x, at[:, None], windows, numbers),
            with_gradients(pick, x),
        )

    check(machine, function, floats(5, 6), np.int32([3, 200, -9, 3, 4]))


def test_scatters_of_rows_into_a_large_table(machine):
    def function(table, at, rows):
        cube = table.reshape(30, 20, 6).transpose(0, 2, 1)
        return (
            table.at[at].add(rows),
            table.T.at[:, at].set(jnp.moveaxis(rows, 2, 0)),
            cube.at[at % 31, :, at % 21].max(rows),
        )

    at = integers(0, 5, 3, 7) ** 5 // 8 * 5 - 3
    at[1:] = np.where(at[1:] < 99, 30, at[1:])
    check(machine, function, floats(600, 6), at, floats(3, 7, 6))


def test_sorts_are_stable(machine):
    def function(x, n):
        return (
            jnp.argsort(x),
            lax.sort((n, -n.T, n + jnp.arange(6)), dimension=0, num_keys=2),
            lax.top_k(n, 4),
            lax.top_k(x, 5),
            lax.approx_min_k(n + jnp.arange(6.0) / 8, 2),
        )

    check(machine, function, np.tile(EDGES, 2), integers(0, 3, 6, 6))


def test_random_numbers(machine):
    def function(seed):
        first, second = jax.random.split(jax.random.key(seed))
        return jax.random.bits(first, (5,)), jax.random.normal(second, (3, 11))

    check(machine, function, np.int32(7))


def test_short_loops_and_branches_become_kernels(machine):
    def function(x, i):
        def step(carry, row):
            carry = lax.cond(row[0] > 0, jnp.sin, lambda c: c * row, carry)
            return carry, carry.sum()

        scanned = lax.scan(step, x[0], x, reverse=True)
        return scanned, lax.switch(i, [jnp.cos, jnp.negative, jnp.tanh], x)

    outcome = check(machine, function, floats(3, 4), np.int32(1))
    assert outcome.counters["readbacks"] == 0


def test_other_loops_and_branches_are_steps(machine):
    def function(x, n):
        halve = lambda x: lax.while_loop(lambda y: y.max() > 0.01, lambda y: y / 2, x)
        rows = jnp.tile(x, (5, 1))
        return (
            lax.cond(n > 1, halve, jnp.sin, x),
            lax.switch(n, [lambda y: y @ y.T, lambda y: -y @ y.T], x),
            lax.fori_loop(1, n, lambda i, y: y.at[i].add(i), x),
            lax.scan(lambda c, row: (jnp.tanh(c + row), c[0]), x[0], rows),
            lax.fori_loop(0, n, lambda i, k: k * 3 + 1, jnp.uint32(n)),
        )

    check(machine, function, floats(4, 3), np.int32(3))


def test_the_gradient_of_a_scan_never_waits_for_the_device(machine):
    def loss(w, rows):
        def step(state, row):
            state = jnp.tanh(state @ w + row)
            return state, state

        return lax.scan(step, jnp.zeros((2, 8)), rows)[1].sum()

    outcome = check(machine, jax.grad(loss), floats(8, 8) / 4, floats(12, 2, 8))
    assert outcome.counters["readbacks"] == 0
    assert len(outcome.launches) < 12


def test_symbolic_shapes(machine):
    def function(x):
        n = x.shape[0]
        return (
            jnp.cumsum(x, 0),
            jnp.pad(x[1:], ((0, n), (1, 0))).reshape(-1) + jnp.arange(5 * (2 * n - 1)),
            x.T[jnp.array([3, 0])].mean(1),
            lax.top_k(x.T, n - 1),
            lax.conv(x[None, None], jnp.ones((1, 1, 3, 3)), (2, 2), "SAME"),
        )

    shape = jax.ShapeDtypeStruct(export.symbolic_shape("n + 1, 4"), jnp.float32)
    exported = export.export(jax.jit(function))(shape)
    source = to_generic_form(exported.mlir_module_serialized)
    program = machine.compile(source, specialize=False)
    for x in floats(2, 4), floats(7, 4):
        compare(machine.call(program, x).results, jax.jit(function)(x))


def test_other_forms_say_how_to_convert_them(commands):
    exported = export.export(jax.jit(jnp.sin))(floats(3))
    text = commands.write("text.mlir", exported.mlir_module())
    bytecode = commands.folder / "bytecode.mlirbc"
    bytecode.write_bytes(exported.mlir_module_serialized)
    for path in text, bytecode:
        assert "python -m mlir_fuse.jax" in commands.fail("fuse-run", path)


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2fnuz", "int4", "uint4"])
def test_narrow_types(machine, name):
    def function(x, wide):
        row = x[0, :8]
        results = [x.astype(jnp.float32), x.T[1:], wide.astype(x.dtype), lax.sign(x)]
        results += [x + row[:, None], lax.max(x, x[::-1]), x.max(0), x.argmin(1)]
        results += [lax.bitcast_convert_type(x[1].reshape(-1, 8 // bits), jnp.uint8)]
        if bits == 8:
            results += [lax.is_finite(x), jnp.isinf(x)]
        return results

    bits = jax.dtypes.itemsize_bits(name)
    x = np.uint8(np.arange(256) % 2**bits).view(jnp.dtype(name)).reshape(8, 32)
    arguments = x, integers(0, 28, 33).astype(np.float32) / 4
    jitted = jax.jit(function)
    module = jitted.lower(*arguments).compiler_ir()
    outcome = machine.run(
        module.operation.get_asm(print_generic_op_form=True), *arguments
    )
    for i, pair in enumerate(zip(outcome.results, jitted(*arguments), strict=True)):
        actual, wanted = map(np.asarray, pair)
        assert actual.dtype == wanted.dtype
        np.testing.assert_array_equal(
            actual.astype(float), wanted.astype(float), str(i)
        )


def test_the_gradient_of_attention_stores_no_scores(machine):
    def loss(q, k, v):
        return (jax.nn.dot_product_attention(q, k, v, is_causal=True) * q).sum()

    q, k, v = (x.astype(jnp.bfloat16) for x in floats(3, 2, 256, 2, 32))
    outcome = check(machine, jax.grad(loss, (0, 1, 2)), q, k, v)
    for launch in outcome.launches:
        assert "tiled=1" in launch["description"] or "exp" not in launch["description"]


def test_a_dot_algorithm_rounds_its_operands(machine):
    x = np.float32([[1 + 2**-10]])
    product = jax.jit(lambda x: lax.dot(x, x, precision="BF16_BF16_F32")).lower(x)
    source = product.compiler_ir().operation.get_asm(print_generic_op_form=True)
    assert machine.run(source, x).results[0] == 1
