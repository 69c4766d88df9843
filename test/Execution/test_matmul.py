"""Matrix products: each unit, type and layout, and what fuses on either side."""

import numpy as np
import pytest

from checking.compare import SHAPE_MODES, check, run
from harness.dtypes import DTYPES
from harness.runtime import FuseError
from harness.windows import int4_gemv

TYPES = ["f16", "bf16", "f32", "f64", "i8"]


def whole(shape, dtype, seed=0):
    """Small whole numbers, whose sums are exact in any order."""
    most = 127 if dtype == "i8" else 4
    values = np.random.default_rng([seed, *shape]).integers(-most, most + 1, shape)
    return values.astype(DTYPES[dtype])


def product(xp, a, b):
    if xp.dtype(a) == "i8":
        a, b = xp.cast(a, "i32"), xp.cast(b, "i32")
    return xp.matmul(a, b)


def schedules_of(outcome):
    return [x["description"] for x in outcome.launches if "tiled=1" in x["description"]]


def check_exactly(machine, a, b, **options):
    outcome = run(machine, product, a, b, **options)
    (result,) = outcome.results
    expected = (a.astype(np.float64) @ b.astype(np.float64)).astype(result.dtype)
    np.testing.assert_array_equal(
        result.astype(np.float64), expected.astype(np.float64), str(outcome.launches)
    )
    return outcome


def strided(*arrays):
    return {"arguments": [{"strided": True} for _ in arrays]}


def laid_out(x, order):
    return x if order == "r" else np.ascontiguousarray(x.T).T


@pytest.mark.devices("all")
@pytest.mark.parametrize("orders", ["rr", "rc", "cr", "cc"])
@pytest.mark.parametrize("dtype", TYPES)
def test_types_and_layouts(machine, dtype, orders):
    a = laid_out(whole((80, 208), dtype), orders[0])
    b = laid_out(whole((208, 144), dtype), orders[1])
    (schedule,) = schedules_of(check_exactly(machine, a, b, **strided(a, b)))
    if machine.name != "hip":
        is_cdna = machine.name.startswith("gfx9")
        has_unit = machine.name != "cpu" and (is_cdna or dtype not in ("f32", "f64"))
        assert ("unit=" in schedule) == has_unit


@pytest.mark.devices("all")
@pytest.mark.parametrize("orders", ["rc", "cr"])
@pytest.mark.parametrize(
    "dtypes",
    [
        *((x, x) for x in ("f8E4M3FN", "f8E5M2", "f8E4M3FNUZ", "f8E5M2FNUZ")),
        ("f8E4M3FN", "f8E5M2"),
        ("bf16", "f8E5M2FNUZ"),
    ],
    ids="-".join,
)
def test_8_bit_floats_go_to_the_matrix_unit(machine, dtypes, orders):
    a = laid_out(whole((48, 208), dtypes[0]), orders[0])
    b = laid_out(whole((208, 80), dtypes[1]), orders[1])
    function = lambda xp, a, b: xp.matmul(xp.cast(a, "f32"), xp.cast(b, "f32"))
    outcome = run(machine, function, a, b, **strided(a, b))
    np.testing.assert_array_equal(outcome.results[0], a.astype(float) @ b.astype(float))
    (schedule,) = schedules_of(outcome)
    assert ("unit=" in schedule) == (machine.name != "cpu")


@pytest.mark.devices("simulated")
@pytest.mark.parametrize("orders", ["rc", "cr"])
@pytest.mark.parametrize("stages", ["stages=1,prefetch=1", "stages=2"])
def test_amd_tiles_of_eight_waves(machine, stages, orders):
    """K is ragged, so on gfx950 some direct loads give way to zeros."""
    a = laid_out(whole((264, 104), "f16"), orders[0])
    b = laid_out(whole((104, 136), "f16"), orders[1])
    schedule = f"tile_height=256,tile_width=128,tile_depth=32,{stages}"
    check_exactly(machine, a, b, schedule=schedule, **strided(a, b))


@pytest.mark.parametrize("shapes", SHAPE_MODES)
@pytest.mark.parametrize("sizes", [(37, 65, 51), (70, 18, 132), (5, 300, 40)], ids=str)
@pytest.mark.parametrize("dtype", ["bf16", "f32", "i8"])
def test_odd_sizes(machine, dtype, sizes, shapes):
    m, k, n = sizes
    a, b = whole((m, k), dtype), whole((k, n), dtype)
    assert schedules_of(check_exactly(machine, a, b, shapes=shapes))


@pytest.mark.parametrize("shapes", SHAPE_MODES)
@pytest.mark.parametrize(
    "sizes", [(0, 16, 32), (32, 0, 32), (32, 16, 0), (1, 64, 32), (32, 1, 32)], ids=str
)
def test_extents_of_zero_and_one(machine, sizes, shapes):
    m, k, n = sizes
    check_exactly(machine, whole((m, k), "f16"), whole((k, n), "f16"), shapes=shapes)


@pytest.mark.parametrize("shapes", SHAPE_MODES)
def test_any_strides(machine, shapes):
    a = whole((80, 131), "f16")[::-2, 3:]
    b = whole((128, 150), "f16")[:, ::-3]
    assert schedules_of(check_exactly(machine, a, b, shapes=shapes, **strided(a, b)))


@pytest.mark.parametrize("shapes", SHAPE_MODES)
@pytest.mark.parametrize("batches", [((3,), (3,)), ((3,), ()), ((2, 1), (3,))], ids=str)
def test_batches_broadcast(machine, batches, shapes):
    a, b = whole((*batches[0], 24, 32), "f16"), whole((*batches[1], 32, 40), "f16")
    assert schedules_of(check_exactly(machine, a, b, shapes=shapes))


@pytest.mark.parametrize(
    "schedule",
    [
        "tile_width=128,tile_height=128",
        "tile_width=64,tile_height=16,tile_depth=32,tile_order=4",
        "tile_width=64,tile_height=128,unit=1,strips=2",
        "tile_width=64,tile_height=64,stages=1",
        "tile_width=64,tile_height=64,stages=4",
        "split_k=3",
        "split_k=40",
        "lhs_width=1,rhs_width=2,width=2",
        "lhs_along_k=0,rhs_along_k=1",
        "unit=0",
        "index_bits=64",
    ],
)
def test_forced_schedules(machine, schedule):
    a, b = whole((152, 328), "bf16"), whole((328, 136), "bf16")
    outcome = check_exactly(machine, a, b, schedule=schedule)
    assert len(schedules_of(outcome)) == 1
    assert outcome.counters["launches"] == 1 + ("split_k" in schedule)


@pytest.mark.devices("real")
@pytest.mark.parametrize("orders", ["rr", "rc", "cr", "cc"])
@pytest.mark.parametrize(
    "schedule",
    ["unit=1", "tile_width=256,tile_height=128", "tile_depth=128,tile_width=64"],
)
def test_large_tiles(machine, schedule, orders):
    dtype = "f32" if machine.name == "cpu" else "bf16"
    if machine.name == "cpu":
        schedule = "tile_depth=64," + schedule
    a = laid_out(whole((1544, 1032), dtype), orders[0])
    b = laid_out(whole((1032, 1416), dtype), orders[1])
    check_exactly(machine, a, b, schedule=schedule, **strided(a, b))


def test_a_tiling_that_cannot_be_is_refused(machine):
    a = whole((64, 64), "f32")
    with pytest.raises(FuseError, match="tile_width=512"):
        run(machine, product, a, a, schedule="tile_width=512,tile_height=512")


def test_tf32_only_on_request(machine):
    a = np.eye(32, dtype=np.float32) * np.float32(1 + 2**-20)
    b = whole((32, 32), "f32")
    check_exactly(machine, a, b)
    (result,) = run(machine, product, a, b, schedule="tf32=1").results
    np.testing.assert_array_equal(result, b if machine.name == "cuda" else a @ b)


def test_nothing_past_the_end_reaches_a_sum(machine):
    a, b = whole((40, 64), "f16"), whole((64, 40), "f16")
    a[:, 40:], b[40:] = np.nan, np.nan
    a[3, 0], b[0] = np.inf, 1
    check_exactly(machine, a[:, :40], b[:40], **strided(a, b))


def test_a_product_with_a_vector_stays_a_reduction(machine):
    outcome = check_exactly(machine, whole((64, 96), "f32"), whole((96, 1), "f32"))
    assert not schedules_of(outcome)


def test_a_small_first_call_does_not_slow_a_large_one(machine):
    source = """func.func @main(%a: tensor<?x64xf32>, %b: tensor<64x64xf32>)
        -> tensor<?x64xf32> {
      %c = fuse.matmul %a, %b
          : (tensor<?x64xf32>, tensor<64x64xf32>) -> tensor<?x64xf32>
      return %c : tensor<?x64xf32>
    }"""
    program, b = machine.compile(source), whole((64, 64), "f32")
    calls = [machine.call(program, whole((m, 64), "f32"), b) for m in (3, 4, 200)]
    assert [len(schedules_of(outcome)) for outcome in calls] == [0, 1, 1]


@pytest.mark.parametrize("schedule", ["", "split_k=2"])
def test_an_epilogue_with_several_results(machine, random, schedule):
    def function(xp, x, w, bias, scale, residual):
        y = xp.matmul(x, w) + bias
        return xp.tanh(y) * scale + residual, xp.transpose(xp.gt(y, 0), (1, 0))

    arguments = (
        *(whole(shape, "f16") for shape in [(72, 160), (160, 88), (88,)]),
        *(random(shape, "f16") for shape in [(72, 1), (72, 88)]),
    )
    outcome = check(machine, function, *arguments, schedule=schedule, known=0.8)
    assert outcome.counters["traces"] == len(schedules_of(outcome)) == 1


def test_dequantization_runs_on_the_load(machine, random):
    def function(xp, x, w, scale):
        weight = xp.transpose(xp.cast(w, "bf16") * scale, (1, 0))
        return xp.matmul(xp.cast(x, "bf16"), weight)

    x, w, scale = random((72, 80)), whole((96, 80), "i8"), random((96, 1), "bf16")
    outcome = check(machine, function, x, w, scale)
    assert outcome.counters["launches"] == len(schedules_of(outcome)) == 1


@pytest.mark.parametrize("rows", [1, 2, 3, 8, 32])
def test_packed_weights_are_never_stored(machine, random, rows):
    x, scales = random((rows, 512), "bf16"), random((1024, 4, 1), "bf16")
    outcome = check(machine, int4_gemv, x, random((1024, 256), "ui8"), scales)
    assert outcome.counters["traces"] == 1


def test_gathered_and_padded_factors(machine, random):
    def function(xp, table, ids, w):
        return xp.matmul(xp.take(table, ids, 1), xp.pad(w, 1, (3, 0), (5, 8)))

    table, w = random((24, 50), "f16"), random((32, 24), "f16")
    ids = np.arange(40, dtype=np.int32)[::-1].copy()
    outcome = check(machine, function, table, ids, w)
    assert outcome.counters["launches"] == len(schedules_of(outcome)) == 1
    ids[37] = 50
    with pytest.raises(FuseError, match="out of range"):
        run(machine, function, table, ids, w)


@pytest.mark.parametrize("dtype", ["bf16", "f32"])
def test_one_tensor_as_both_factors(machine, random, dtype):
    x = random((72, 72), dtype)
    outcome = check(machine, lambda xp, x: xp.matmul(x, x) + x, x)
    assert outcome.counters["launches"] == len(schedules_of(outcome)) == 1


def test_one_tensor_read_as_different_strips(machine):
    def function(xp, a, b, c):
        return xp.matmul(xp.matmul(a, b), xp.matmul(c, b))

    a, b, c = whole((40, 24), "f32"), whole((24, 56), "f32"), whole((56, 24), "f32")
    outcome = run(machine, function, a, b, c)
    np.testing.assert_array_equal(outcome.results[0], (a @ b) @ (c @ b))
    assert len(schedules_of(outcome)) == 2


def test_fusion_keeps_the_tiles(machine, random):
    def function(xp, x, gate, up):
        scaled = x * 2
        y = xp.tanh(xp.matmul(scaled, gate)) * xp.matmul(scaled, up)
        return scaled, xp.sum(y, 1)

    outcome = check(machine, function, *(random((32, 32)) for _ in range(3)))
    assert len(schedules_of(outcome)) == 1


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_a_linalg_product_in_half_precision(machine, dtype):
    matrix = f"tensor<?x?x{dtype}>"
    source = f"""func.func @main(%a: {matrix}, %b: {matrix}, %c: {matrix})
        -> {matrix} {{
      %r = linalg.matmul ins(%a, %b : {matrix}, {matrix})
          outs(%c : {matrix}) -> {matrix}
      return %r : {matrix}
    }}"""
    arguments = [whole(shape, dtype) for shape in [(40, 72), (72, 48), (40, 48)]]
    a, b, c = (x.astype(np.float32) for x in arguments)
    outcome = machine.run(source, *arguments)
    np.testing.assert_array_equal(outcome.results[0], (a @ b + c).astype(DTYPES[dtype]))
    assert outcome.counters["launches"] == len(schedules_of(outcome)) == 1
    with pytest.raises(FuseError):
        machine.run(source, *arguments[:2], arguments[2][:1])


def test_an_unfused_product_is_still_one_kernel(machine):
    a = whole((48, 48), "f32")
    outcome = check_exactly(machine, a, a, fusion=False)
    assert outcome.counters["launches"] == len(schedules_of(outcome)) == 1


def test_products_that_underflow_may_be_summed_before_they_round(machine):
    a = np.full((7, 8), np.finfo(np.float32).smallest_subnormal)
    b = np.random.default_rng(0).integers(-6, 7, (8, 22)).astype(np.float32) / 2
    check(machine, lambda xp, a, b: xp.matmul(a, b), a, b)
