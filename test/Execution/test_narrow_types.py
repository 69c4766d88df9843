"""8-bit floats and packed 4-bit integers, against ml_dtypes."""

import numpy as np
import pytest

from checking.bounds import round_to
from checking.compare import SHAPE_MODES, check, differing_bits, run, source_for
from harness.dtypes import DTYPES, FLOAT8S, FLOATS, PACKED, WIDER
from harness.runtime import FuseError

ALL_BYTES = np.arange(256, dtype=np.uint8)


def cast_to(*dtypes):
    return lambda xp, x: [xp.cast(x, dtype) for dtype in dtypes]


def assert_same(actual, expected):
    assert actual.dtype == expected.dtype
    assert differing_bits(actual, expected) == 0


@pytest.mark.devices("all")
@pytest.mark.parametrize("dtype", FLOAT8S)
def test_every_8_bit_float_widens_exactly(machine, dtype):
    x = ALL_BYTES.view(DTYPES[dtype])
    for result in run(machine, cast_to(*FLOATS), x).results:
        assert_same(result, x.astype(np.float32).astype(result.dtype))


@pytest.mark.devices("all")
@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_every_16_bit_float_rounds_as_in_ml_dtypes(machine, dtype):
    x = np.arange(2**16, dtype=np.uint16).view(DTYPES[dtype])
    with np.errstate(all="ignore"):
        for result in run(machine, cast_to(*FLOAT8S), x).results:
            assert_same(result, x.astype(np.float32).astype(result.dtype))


@pytest.mark.devices("all")
@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_the_neighbours_of_every_tie_round_once(machine, dtype):
    """`tools/sweep-math` tries all of f32."""
    with np.errstate(all="ignore"):
        # Each tie is a bf16 number whose last three bits are zeros.
        ties = np.arange(0, 2**16, 8, dtype=np.uint16).view(DTYPES["bf16"])
        ties = ties.astype(DTYPES[dtype])
        x = np.concatenate([np.nextafter(ties, -np.inf), np.nextafter(ties, np.inf)])
        x = np.append(x, x[:1])
        results = run(machine, cast_to(*FLOAT8S), x).results
        for narrow, result in zip(FLOAT8S, results, strict=True):
            assert_same(result, round_to(x, narrow))


@pytest.mark.parametrize("dtype", ["f8E4M3FN", "i4"])
def test_the_extreme_of_no_elements_is_finite(machine, dtype):
    extremes = lambda xp, x: [xp.max(x, 1), xp.min(x, 1)]
    check(machine, extremes, np.zeros((3, 0), DTYPES[dtype]), shapes="dynamic")


@pytest.mark.parametrize("shapes", SHAPE_MODES)
@pytest.mark.parametrize("shape", [(), (7,), (5, 33), (6, 128)], ids=str)
def test_packed_integers_at_any_size(machine, random, shape, shapes):
    def function(xp, x, y):
        last = len(shape) - 1
        wide = xp.cast(x, "f32")
        results = [wide, xp.cast(y, "ui4"), xp.cast(xp.cast(wide, "i8") + y, "i4")]
        if shape:
            results += [xp.flip(x, (last,)), xp.slice(x, last, 1, shape[-1] - 1)]
            results += [xp.transpose(x, tuple(range(last, -1, -1))), xp.max(x, last)]
        return results

    check(machine, function, random(shape, "i4"), random(shape, "i8"), shapes=shapes)


def test_an_update_in_place_keeps_the_other_half_of_each_byte(machine, random):
    x, row = random((5, 21), "ui4"), random((1, 9), "ui4")
    expected = x.copy()
    expected[3, 4:13] = row[0]
    update = lambda xp, x, row: xp.update(x, row, (3, 4), (1, 1))
    outcome = run(machine, update, x, row, results=[{"into": 0}])
    assert outcome.homes == [0]
    assert_same(x, expected)


@pytest.mark.devices("simulated")
@pytest.mark.parametrize("dtype", ["i4", "f8E4M3FN"])
def test_dequantizing_reads_the_weights_as_they_are_stored(machine, random, dtype):
    def layer(xp, weights, x):
        return xp.matmul(x, xp.transpose(xp.cast(weights, "f32") * 0.25, (1, 0)))

    def bytes_read(stored):
        machine.take_simulated_launches()
        check(machine, layer, random((64, 1024), stored), random((1, 1024)))
        (launch,) = machine.take_simulated_launches()
        return launch["bytes_read"]

    saved = 64 * 1024 // 2 if dtype in PACKED else 0
    assert bytes_read(dtype) == bytes_read("i8") - saved


@pytest.mark.devices("all")
@pytest.mark.parametrize("dtype", [*PACKED, "i1"])
def test_a_product_narrower_than_a_byte_crosses_threads(machine, dtype):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(0, 2, shape).astype(np.float16) for shape in ((36, 8), (8, 8)))
    function = lambda xp, a, b: xp.cast(xp.matmul(a, b) / 2, dtype)
    (result,) = run(machine, function, a, b).results
    assert_same(result, (a @ b / 2).astype(DTYPES[dtype]))


def test_constants_of_narrow_types(machine):
    source = """
func.func @main(%x: tensor<5xf32>) -> (tensor<5xf32>, tensor<5xi4>) {
  %codes = arith.constant dense<[-8, 7, 0, -1, 3]> : tensor<5xi4>
  %scales = arith.constant dense<[0.5, 448.0, 1.0, -3.0, 0.25]> : tensor<5xf8E4M3FN>
  %a = arith.sitofp %codes : tensor<5xi4> to tensor<5xf32>
  %b = arith.extf %scales : tensor<5xf8E4M3FN> to tensor<5xf32>
  %y = math.fma %a, %b, %x : tensor<5xf32>
  return %y, %codes : tensor<5xf32>, tensor<5xi4>
}"""
    y, codes = machine.run(source, np.ones(5, np.float32)).results
    assert y.tolist() == [-3, 3137, 1, 4, 1.75]
    assert codes.tolist() == [-8, 7, 0, -1, 3]


@pytest.mark.parametrize(("dtype", "subtract"), [("i4", "subi"), ("f8E5M2", "subf")])
def test_the_host_reads_and_computes_them(machine, random, dtype, subtract):
    widen = "extsi" if dtype in PACKED else "bitcast"
    source = f"""!t = tensor<?x{dtype}>
func.func @main(%x: !t, %y: !t, %i: index) -> (!t, tensor<?xi64>) {{
  %z = arith.{subtract} %x, %y {{fuse.opaque}} : !t
  %element = tensor.extract %z[%i] : !t
  %byte = arith.{widen} %element : {dtype} to i8
  %count = arith.index_castui %byte : i8 to index
  %range = fuse.iota axis 0 sizes(%count) : tensor<?xi64>
  return %z, %range : !t, tensor<?xi64>
}}"""
    x, y = random(7, dtype), random(7, dtype)
    for i in (4, 5):
        outcome = machine.run(source, x, y, np.int64(i))
        z, positions = outcome.results
        assert_same(z, x - y)
        count = z.astype(np.int8) if dtype in PACKED else z
        assert len(positions) == count.view(np.uint8)[i]
        assert outcome.counters["host_ops"] >= 1


@pytest.mark.devices("real")
@pytest.mark.parametrize("dtype", WIDER)
def test_npy_files_are_those_of_ml_dtypes(commands, random, dtype):
    x = np.asfortranarray(random((3, 5), dtype))
    function = lambda xp, x: [xp.flip(x, (1,)), xp.cast(x, "f32")]
    program = commands.write("p.mlir", source_for(function, [x]))
    (flipped, wide), _ = commands.fuse_run(program, [commands.write("x.npy", x)], 2)
    assert_same(flipped.view(x.dtype), x[:, ::-1])
    assert_same(wide, x.astype(np.float32))
    shown = ", ".join(f"{float(value):g}" for value in x[0, ::-1])
    assert shown in commands.succeed("fuse-run", program, "--input", "x.npy")


@pytest.mark.devices("real")
def test_what_narrow_types_cannot_do_is_refused(machine, commands, random):
    x = random((4, 6), "i4")
    negate = source_for(lambda xp, x: -x, [x])
    with pytest.raises(FuseError, match="must be dense and row-major"):
        machine.run(negate, np.asfortranarray(x))
    with pytest.raises(FuseError, match="needs elements of whole bytes"):
        machine.run(negate, x, arguments=[{"strided": True}])
    with pytest.raises(FuseError, match="needs elements of whole bytes"):
        machine.run(negate, x, results=[{"order": [1, 0]}])
    with pytest.raises(FuseError, match="only to nearest even"):
        machine.run(
            """func.func @main(%x: tensor<2xf32>) -> tensor<2xf8E5M2> {
              %y = arith.truncf %x toward_zero : tensor<2xf32> to tensor<2xf8E5M2>
              return %y : tensor<2xf8E5M2>
            }""",
            random(2),
        )
    program = commands.write("p.mlir", source_for(lambda xp, x: -x, [random((4, 6))]))
    error = commands.fail("fuse-run", program, "--input", commands.write("x.npy", x))
    assert "expected f32, got 8-bit floats or 4-bit integers" in error
