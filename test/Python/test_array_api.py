"""The array API's functions, against NumPy's of the same names."""

import itertools
import math
import operator
import pickle
import re
from array import array

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mlir_fuse as mf

pytestmark = [pytest.mark.devices("real"), pytest.mark.filterwarnings("ignore")]

SPECIAL = np.float32([0, -0.0, 1, -1, 0.5, -2.5, 3, 2, np.inf, -np.inf, np.nan])
CUBE = np.random.default_rng(0).permutation(60).astype(np.float32).reshape(3, 4, 5)
INTEGERS = np.int32([-7, -1, 1, 2, 5, 12])


def assert_same(actual, expected):
    for got, want in zip(actual, expected, strict=True):
        if isinstance(want, tuple | list):
            assert_same(got, want)
            continue
        values, want = np.asarray(got), np.asarray(want)
        assert (got.shape, values.dtype) == (want.shape, want.dtype)
        if want.dtype.kind == "f":
            assert_allclose(values, want, rtol=2e-6)
        else:
            assert_array_equal(values, want)


def check(function, *arrays, pending=False):
    """`function(xp, *arrays)` gives a list. Its results are computed together."""
    tensors = [mf.asarray(x) * 1 if pending else mf.asarray(x) for x in arrays]
    assert_same(function(mf, *tensors), function(np, *arrays))


def each(names):
    return lambda xp, *arrays: [getattr(xp, name)(*arrays) for name in names.split()]


def test_unary_functions_and_their_special_cases():
    names = """abs acos acosh asin asinh atan atanh ceil cos cosh exp expm1 floor
        isfinite isinf isnan log log10 log1p log2 negative positive reciprocal round
        sign signbit sin sinh sqrt square tan tanh trunc logical_not cbrt exp2"""
    check(each(names), SPECIAL)


def test_binary_functions_and_their_special_cases():
    names = """add atan2 copysign divide equal greater greater_equal hypot less
        less_equal logaddexp maximum minimum multiply nextafter not_equal pow remainder
        subtract logical_and logical_or logical_xor fmax fmin fmod floor_divide"""
    check(each(names), SPECIAL[:, None], SPECIAL)


def test_integer_functions():
    names = "bitwise_and bitwise_or bitwise_xor floor_divide remainder maximum add"
    check(each(names), INTEGERS[:, None], INTEGERS)
    check(each("bitwise_invert abs sign square ceil isnan"), INTEGERS)
    check(each("bitwise_left_shift bitwise_right_shift pow"), INTEGERS, abs(INTEGERS))


def test_operators_with_scalars_on_either_side():
    def floats(xp, x):
        return [2 - x, 3 / x, x // 2, 7 % x, x**2, 2**x, -x, abs(x), x < 1, x > 1]

    def integers(xp, x):
        return [x & 6, 1 | x, x ^ 3, x << 2, 64 >> abs(x), ~x, x == 2, x**2, x * True]

    check(floats, SPECIAL)
    check(integers, INTEGERS)
    check(lambda xp, x: [np.float32(2) * x, x + np.int8(1), x * 10**30], SPECIAL)


def test_operators_in_place_keep_the_object_the_type_and_the_shape():
    x = same = mf.asarray([1, 2])
    x += 1
    x *= x
    assert same.tolist() == [4, 9]
    with pytest.raises(TypeError, match=r"cannot change i64\[2\] to f32\[2\]"):
        x /= 2


def test_operators_in_place_narrow_within_a_kind():
    x, n = mf.ones(1), mf.ones(1, dtype=mf.int8)
    # Rounding this to float32 first would give a tie, and so 1.
    x += mf.asarray([2**-24 + 2**-50], dtype=mf.float64)
    n += mf.asarray([257])
    assert (x.dtype, x.tolist()) == (mf.float32, [1 + 2**-23])
    assert (n.dtype, n.tolist()) == (mf.int8, [2])
    unsigned = mf.ones(1, dtype=mf.uint8)
    with pytest.raises(TypeError, match="cannot change"):
        unsigned += n


def test_booleans_add_and_multiply_as_in_numpy():
    a, b = np.array([False, False, True, True]), np.array([False, True, False, True])
    x, y = mf.asarray(a), mf.asarray(b)
    for got, want in [(x + y, a + b), (x * y, a * b), (x * True, a), (x + 1, a + 1)]:
        assert (got.dtype.name, got.tolist()) == (want.dtype.name, want.tolist())


def test_promotion_follows_the_standard():
    integers = [x for x in mf.DType if mf.isdtype(x, "integral")]
    for kind in (integers, [mf.float16, mf.float32, mf.float64]):
        for a, b in itertools.product(kind, repeat=2):
            expected = np.result_type(a.name, b.name)
            x, y = mf.ones(1, dtype=a), mf.ones(1, dtype=b)
            if expected.kind == "f" and kind is integers:
                with pytest.raises(TypeError, match="no type holds both"):
                    x + y
                continue
            assert (x + y).dtype.name == mf.result_type(a, b).name == expected.name
            assert mf.can_cast(a, b) == np.can_cast(a.name, b.name)


def test_promotion_across_kinds():
    i, h = mf.ones(1, dtype=mf.int32), mf.ones(1, dtype=mf.float16)
    b = mf.ones(1, dtype=mf.bfloat16)
    results = [i + h, i + 1.5, i / i, mf.sin(i), h + 1.5, h + b, (i > 0) + 1]
    expected = [
        "float16",
        "float32",
        "float32",
        "float32",
        "float16",
        "float32",
        "int64",
    ]
    assert [x.dtype.name for x in results] == expected
    assert [x.item() for x in results[:3]] == [2, 2.5, 1]


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_scalars_round_to_sixteen_bits(dtype):
    one = mf.asarray(np.ones(1, dtype))
    edges = [0, -0.0, 2049, 2051, 257, 259, 65519, 65520, 2**-25, 3 * 2**-25, 1e-40]
    for value in [*edges, 0.1, -1 / 3, 3.4e38, math.inf]:
        expected = np.array([value], np.float32).astype(dtype)
        assert np.asarray(one * value).tobytes() == expected.tobytes(), value
    assert math.isnan((one * math.nan).item())


def test_type_limits():
    for dtype in mf.DType:
        if mf.isdtype(dtype, "integral"):
            own, expected = mf.iinfo(dtype), ml_dtypes.iinfo(dtype.name)
            assert (own.min, own.max) == (expected.min, expected.max)
            assert mf.full((), own.max, dtype=dtype).item() == own.max
        elif dtype != mf.bool:
            own, expected = mf.finfo(dtype), ml_dtypes.finfo(dtype.name)
            for name in ("bits", "eps", "max", "smallest_normal"):
                assert getattr(own, name) == float(getattr(expected, name))


@pytest.mark.parametrize("axis", [None, 0, np.int64(-1), (0, 2), ()])
def test_reductions(axis):
    def reductions(xp, x):
        names = ["sum", "mean", "max", "min", "var", "std", "all", "any"]
        names += ["count_nonzero"] + ["argmax", "argmin"] * (
            not isinstance(axis, tuple)
        )
        results = [getattr(xp, name)(x, axis=axis) for name in names]
        return [*results, xp.prod(x / 30 + 0.5, axis=axis, keepdims=True) > 1]

    check(reductions, CUBE)


def test_sums_widen_and_empty_ones_are_zero():
    check(each("sum prod"), np.full(5, 100, np.int8))
    check(each("sum"), np.full(5, 200, np.uint8))
    check(lambda xp, x: [xp.sum(x, dtype=xp.int8), xp.sum(x > 0)], INTEGERS * 20)
    empty = np.zeros((3, 0), np.float32)
    check(lambda xp, x: [xp.sum(x + 1, axis=1), xp.sum(x, axis=0), x @ x.T], empty)


def test_scans_differences_and_products():
    def function(xp, x):
        return [
            xp.cumulative_sum(x, axis=1, include_initial=True),
            xp.cumulative_prod(x[0, 0]),
            xp.diff(x, axis=1, n=2, prepend=x),
            x @ x.mT,
            x @ x[0, 0],
            xp.vecdot(x, x[0], axis=-2),
            xp.tensordot(x, x, axes=((0, 2), (0, 2))),
        ]

    check(function, CUBE)


def test_activations_and_norms():
    x = CUBE[0].astype(np.float64) / 10 - 3
    t, w, b = mf.asarray(x), mf.asarray(x[0]), mf.asarray(x[1])
    erf = np.vectorize(math.erf)
    softmax = np.exp(x) / np.exp(x).sum(0)
    normal = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
    cubic = math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)
    pairs = [
        (mf.softmax(t, axis=0), softmax),
        (mf.log_softmax(t, axis=0), np.log(softmax)),
        (mf.logsumexp(t, axis=1), np.log(np.exp(x).sum(1))),
        (mf.layer_norm(t, w, b), normal * x[0] + x[1]),
        (mf.layer_norm(t, bias=b), normal + x[1]),
        (mf.rms_norm(t, eps=0), x / np.sqrt((x * x).mean(1, keepdims=True))),
        (mf.gelu(t), x * (1 + erf(x / math.sqrt(2))) / 2),
        (mf.gelu(t, approximate=True), x * (1 + np.tanh(cubic)) / 2),
        (mf.silu(t), x / (1 + np.exp(-x))),
        (mf.softplus(t), np.logaddexp(x, 0)),
        (mf.relu(t), np.maximum(x, 0)),
    ]
    assert_same(*zip(*pairs, strict=True))


def test_creation():
    def function(xp, x):
        f32 = xp.float32
        return [
            xp.arange(5),
            xp.arange(7, -3, -3),
            xp.arange(0.5, 2, 0.25, dtype=f32),
            xp.arange(3, 1),
            xp.linspace(1, 2, 5, dtype=f32),
            xp.linspace(1, 2, 4, dtype=f32, endpoint=False),
            xp.eye(3, 4, k=1, dtype=f32),
            xp.full((2, 1), True),
            xp.full_like(x, 7),
            xp.ones(3, dtype=xp.uint8),
            xp.ones(3, dtype=np.int16).astype(float),
            xp.zeros(3, dtype=bool),
            xp.zeros_like(x, dtype=xp.bool),
            xp.tril(x, k=-1),
            xp.triu(x),
            xp.meshgrid(x[0, 0], x[0, :, 0], x[:, 0, 0]),
            xp.asarray([[1, 2]]),
            xp.asarray(np.float64(2)),
            xp.asarray(CUBE.astype(">f4").T, dtype=f32),
        ]

    check(function, CUBE)
    assert mf.asarray([1.5]).dtype == mf.zeros(1).dtype == mf.float32


@pytest.mark.parametrize("pending", [False, True])
def test_manipulation(pending):
    def function(xp, x):
        index = xp.asarray([2, -1, 0])
        return [
            xp.reshape(x, (2, -1, 3)),
            xp.reshape(x.mT, (15, 4)),
            xp.reshape(x[:, ::2], (3, 1, 2, 5, 1)),
            xp.permute_dims(x, (2, 0, 1)),
            xp.moveaxis(x, (0, 1), (-1, 0)),
            xp.flip(x, axis=(0, 2)),
            xp.squeeze(xp.expand_dims(x, axis=-2), axis=2),
            xp.broadcast_arrays(x[0, :, :1], x),
            xp.concat([x, x[:, :0], x[:, 1:] + 1], axis=1),
            xp.concat([x[0, 0], x[1]], axis=None),
            xp.stack([x[0, 0] + k for k in range(20)], axis=-1),
            xp.unstack(x[0], axis=1),
            xp.roll(x, (1, -2), axis=(0, 2)),
            xp.roll(x, 7),
            xp.repeat(x, 2, axis=1),
            xp.repeat(x, xp.asarray([2, 0, 1]), axis=0),
            xp.tile(x[0], (2, 1, 3)),
            xp.take(x, index, axis=1),
            x[index],
            xp.take_along_axis(x, xp.reshape(index, (3, 1, 1)), axis=2),
            xp.where(x > 9, x, -1),
            xp.clip(x, 10, x[0]),
        ]

    check(function, CUBE, pending=pending)


KEYS = np.s_[1, -1], np.s_[..., ::-2], np.s_[None, 1:, 3:0:-2, 2], np.s_[5:], ()


@pytest.mark.parametrize("pending", [False, True])
def test_indexing_and_assignment(pending):
    def function(xp, x):
        results = [x[key] for key in KEYS]
        for key in KEYS:
            y, z = x * 2, x * 3
            y[key], z[key] = -x[key], 7
            results += [y, z]
        masked = x * 2
        masked[x > 30] = 0
        return [*results, masked]

    check(function, CUBE, pending=pending)


def test_a_view_of_memory_costs_nothing(counts):
    x = mf.asarray(CUBE)
    counts.reset()
    views = [x.mT, x[1, ::-1], mf.reshape(x, (12, 5)), mf.broadcast_to(x, (2, 3, 4, 5))]
    mf.sync()
    assert (counts.launches, counts.allocations, len(views)) == (0, 0, 4)


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("bij,bkj->kbi", "234 254"),
        ("...ij,...j", "2134 54"),
        ("iji->j", "323"),
        ("iii", "333"),
        ("i,Z", "2 3"),
        ("ij,kl,jk->li", "23 45 34"),
        ("ij,ij,->j", "13 23 "),
        ("ij,jk", "20 03"),
    ],
)
def test_einsum(subscripts, shapes):
    draw = np.random.default_rng(0).integers
    arrays = [np.float32(draw(-9, 9, [*map(int, one)])) for one in shapes.split(" ")]
    check(lambda xp, *xs: [xp.einsum(subscripts, *xs)], *arrays)


def test_pad():
    def function(xp, x):
        modes = ["edge", "reflect", "symmetric", "wrap"]
        results = [xp.pad(x, ((0, 2), (11, 13)), mode) for mode in modes]
        return [
            *results,
            xp.pad(x, (1, 2), constant_values=7),
            xp.pad(x[:1], 2, "reflect"),
        ]

    check(function, CUBE[0])


def test_numbers_of_64_bits_are_not_rounded():
    stamps = mf.asarray([123456789012345, 2**24 + 1, 1])
    assert mf.clip(stamps, 1.5, math.inf).tolist() == [123456789012345, 2**24 + 1, 2]
    assert (stamps > 2.0**24).tolist() == [True, True, False]
    small = mf.asarray([5, 7], dtype=mf.uint8)
    assert mf.clip(small, -1, 300).tolist() == [5, 7]
    assert mf.clip(small, mf.asarray([-1, 300])).tolist() == [5, 255]
    third = mf.asarray(1 / 3, dtype=mf.float64)
    for wide in (
        [third, 1.0],
        [np.array([1 / 3])],
        [[np.float64(1 / 3)]],
        array("d", [1 / 3]),
    ):
        assert mf.reshape(mf.asarray(wide), -1)[0].item() == 1 / 3
    assert mf.asarray([[1, 0.5], [True, np.float32(2)]]).dtype == mf.float32


def test_the_sign_of_negative_zero_is_zero():
    assert not mf.signbit(mf.sign(mf.asarray(-0.0)))


@pytest.mark.parametrize("name", ["eq", "ne", "lt", "add", "iadd", "mul", "matmul"])
def test_an_operator_refuses_another_array_on_either_side(name):
    x, other = mf.ones(2), np.ones(2, np.float32)
    for pair in [(x, other), (other, x), (x, [1, 1])]:
        with pytest.raises(TypeError, match=r"mlir_fuse\.asarray makes a tensor"):
            getattr(operator, name)(*pair)
    assert x not in (None, "auto")


def test_an_assignment_takes_lists_and_arrays_and_is_never_lost():
    x = mf.zeros((2, 2))
    x[0], x[1] = [1, 2], np.array([3.0, 4.0])
    with pytest.raises(TypeError, match="a temporary tensor is lost"):
        x[0][1] = 5
    with pytest.raises(TypeError, match="a temporary tensor is lost"):
        x.T[0] += 5
    assert x.tolist() == [[1, 2], [3, 4]]


def test_no_error_shows_the_insides():
    x = mf.ones((2, 2))
    skipped = {"set_default_device", "save", "load", "compile"}
    functions = [getattr(mf, name) for name in set(mf.__all__) - skipped]
    wrong = [np.ones(2), [1.0], "1", None, 2.5, 2**70, np.float32]
    calls = [call for y in wrong for call in [(y,), (x, y), (y, x), (x, 0, y)]]
    shown = set()
    for function, arguments in itertools.product(filter(callable, functions), calls):
        try:
            function(*arguments)
        except Exception as error:
            if re.search("_native|has no attribute", str(error)):
                shown.add(f"{function.__name__}: {error}")
    assert not shown


def test_pickling():
    x = mf.asarray(CUBE).mT.astype(mf.bfloat16)
    y, device, dtype, function = pickle.loads(
        pickle.dumps((x, x.device, x.dtype, mf.sum))
    )
    assert (y.device, y.dtype, function) == (device, dtype, mf.sum)
    assert y.tolist() == CUBE.mT.tolist()


def test_inspection(device):
    info = mf.__array_namespace_info__()
    assert info.default_device() == device in info.devices()
    assert info.default_dtypes()["real floating"] == mf.zeros(1).dtype
    assert [*info.dtypes(kind=("bool", "real floating"))] == [
        "bool",
        "float32",
        "float64",
    ]
    assert mf.zeros((1,) * info.capabilities()["max dimensions"]).size == 1


def test_conversions():
    x = mf.asarray([[3]])
    assert (int(x), float(x), bool(x), "abcd"[x[0, 0]]) == (3, 3.0, True, "d")
    assert (len(x), x.ndim, x.size, x.__array_namespace__()) == (1, 2, 1, mf)
    assert f"{x:.1f}" == "3.0"
    assert repr(x) == f"Tensor([[3]], dtype=int64, device={x.device})"


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda x: x + x.T, ValueError, r"add: .*f32\[2, 3\] and f32\[3, 2\]"),
        (lambda x: x @ x, ValueError, "matmul: the shapes"),
        (lambda x: x & x, TypeError, "and: expected integers or booleans, got f32"),
        (lambda x: x.astype(mf.uint8) + 256, ValueError, "256 does not fit ui8"),
        (lambda x: mf.sum(x, axis=2), ValueError, r"sum: no axis 2 in f32\[2, 3\]"),
        (lambda x: mf.sum(x, axis=(0, -2)), ValueError, "twice"),
        (lambda x: mf.max(x[:0]), ValueError, "no elements along axis 0"),
        (lambda x: mf.reshape(x, (4, -1)), ValueError, r"does not fit \[4, -1\]"),
        (lambda x: mf.broadcast_to(x, (3,)), ValueError, "does not fill"),
        (lambda x: mf.concat([x, x.T]), ValueError, "differ outside axis 0"),
        (lambda x: mf.take(x, x, axis=0), TypeError, "expected integer indices"),
        (lambda x: mf.zeros((1,) * 17), ValueError, "over 16 axes"),
        (lambda x: mf.zeros((2**40, 2**40)), ValueError, r"over 2\^56"),
        (lambda x: mf.arange(3)[:0] + mf.zeros(-1), ValueError, "negative extent"),
        (lambda x: mf.add(1, 2), TypeError, "only scalars"),
        (lambda x: mf.asarray([1j]), TypeError, "cannot hold complex128"),
        (lambda x: x + "1", TypeError, "unsupported operand"),
        (lambda x: x[2], IndexError, "index 2 is out of range"),
        (lambda x: x[0, 0, 0], IndexError, "too many indices"),
        (lambda x: x[1.0], IndexError, "expected integers, slices"),
        (lambda x: x[x], IndexError, "expected integers or a mask, got float32"),
        (lambda x: x[x.T > 0], IndexError, r"a mask of shape \(3, 2\) does not fit"),
        (lambda x: x[[0, 1], [0, 1, 2]], IndexError, "do not broadcast"),
        (lambda x: mf.arange(2) % 2**64, ValueError, "does not fit 64 bits"),
        (lambda x: mf.asarray([2**63, -1]), ValueError, "no integer type holds"),
        (lambda x: mf.clip(mf.arange(3), x), TypeError, "float32 cannot bound int64"),
        (lambda x: mf.einsum("ij,ij", x, x.T), ValueError, "'i' is both 2 and 3"),
        (lambda x: mf.einsum("ijk", x), ValueError, "does not fit the shape"),
        (lambda x: mf.einsum("ij->k", x), ValueError, "new or repeated letter"),
        (lambda x: mf.pad(x, (1, 2, 3)), ValueError, "are no widths"),
        (lambda x: mf.save("weights.npy", x), ValueError, "it writes MLIR text"),
        (lambda x: mf.zeros(3, dtype=complex), TypeError, "zeros: .* for dtype"),
        (lambda x: x.astype("f4"), TypeError, "Tensor.astype: .*mlir_fuse.float32"),
        (lambda x: mf.sum(np.ones(2)), TypeError, "sum: expected Tensor for x, got nd"),
        (lambda x: mf.concat([x, 1]), TypeError, "a list of Tensor and int"),
        (lambda x: mf.sqrt(2.0), TypeError, "sqrt: expected a tensor"),
        (bool, ValueError, "expected one element"),
        (hash, TypeError, "unhashable"),
    ],
)
def test_misuse_raises_at_the_call(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse(mf.ones((2, 3)))
