"""Corners of what linalg, tensor and TOSA ops mean, with answers worked out by hand."""

import numpy as np
import pytest

from checking.machines import open_machine
from harness.runtime import FuseError

TABLE = np.arange(12, dtype=np.float32).reshape(3, 4)


def picking(body, extents="3x4"):
    """`body` makes `%kept` of `%p`, which is the table's element at each label."""
    rows = extents.split("x")[0]
    return f"""
    func.func @main(%t: tensor<{extents}xf32>, %labels: tensor<{rows}xi64>,
                    %e: tensor<{rows}xf32>) -> tensor<{rows}xf32> {{
      %skip = arith.constant -100 : i64
      %zero = arith.constant 0.0 : f32
      %r = linalg.map ins(%labels : tensor<{rows}xi64>) outs(%e : tensor<{rows}xf32>)
      (%label: i64, %unused: f32) {{
        %row = linalg.index 0 : index
        %column = arith.index_cast %label : i64 to index
        %p = tensor.extract %t[%row, %column] : tensor<{extents}xf32>
        %counts = arith.cmpi ne, %label, %skip : i64
        {body}
        linalg.yield %kept : f32
      }}
      return %r : tensor<{rows}xf32>
    }}"""


DISCARDING = {
    "at once": "%kept = arith.select %counts, %p, %zero : f32",
    "after arithmetic": """
        %twice = arith.addf %p, %p : f32
        %once = arith.subf %twice, %p : f32
        %ignored = arith.cmpi eq, %label, %skip : i64
        %kept = arith.select %ignored, %zero, %once : f32""",
    "as a condition": """
        %positive = arith.cmpf ogt, %p, %zero : f32
        %inner = arith.select %positive, %p, %zero : f32
        %kept = arith.select %counts, %inner, %zero : f32""",
    "in a branch": """
        %kept = scf.if %counts -> f32 { scf.yield %p : f32 }
                else { scf.yield %zero : f32 }""",
}


@pytest.mark.parametrize("extents", ["3x4", "?x?"])
@pytest.mark.parametrize("how", DISCARDING)
def test_a_read_is_a_fault_only_where_it_is_kept(machine, how, extents):
    program = machine.compile(picking(DISCARDING[how], extents))
    call = lambda *labels: machine.call(program, TABLE, np.int64(labels), TABLE[0, :3])
    assert call(2, -100, 1).results[0].tolist() == [2, 0, 9]
    for bad in (-1, 4):
        with pytest.raises(FuseError, match="gather index out of range"):
            call(2, -100, bad)


def test_a_read_with_another_use_is_still_a_fault(machine):
    source = picking("""%masked = arith.select %counts, %p, %zero : f32
                        %kept = arith.addf %masked, %p : f32""")
    with pytest.raises(FuseError, match="gather index out of range"):
        machine.run(source, TABLE, np.int64([2, -100, 1]), TABLE[0, :3])


def test_a_sum_skips_a_discarded_read_before_a_dynamic_tensor(machine):
    source = """
    func.func @main(%x: tensor<?xf32>, %init: tensor<f32>) -> tensor<f32> {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %r = linalg.generic {
          indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
          iterator_types = ["reduction"]}
          ins(%x : tensor<?xf32>) outs(%init : tensor<f32>) {
      ^bb0(%here: f32, %sum: f32):
        %i = linalg.index 0 : index
        %j = arith.subi %i, %c1 : index
        %before = tensor.extract %x[%j] : tensor<?xf32>
        %product = arith.mulf %here, %before : f32
        %more = arith.addf %sum, %product : f32
        %inside = arith.cmpi sgt, %i, %c0 : index
        %next = arith.select %inside, %more, %sum : f32
        linalg.yield %next : f32
      } -> tensor<f32>
      return %r : tensor<f32>
    }"""
    x, init = np.float32([2, 3, 5]), np.array(1, np.float32)
    assert machine.run(source, x, init).results[0] == 1 + 2 * 3 + 3 * 5


@pytest.mark.parametrize(
    ("written", "where"),
    [
        ("(i, i)", np.s_[range(5), range(5)]),
        ("(2, i)", np.s_[2]),
        ("(i, 0)", np.s_[:, 0]),
    ],
    ids=["diagonal", "row", "column"],
)
def test_a_generic_keeps_what_it_does_not_write(request, written, where):
    source = f"""
    func.func @main(%m: tensor<5x5xf32>, %v: tensor<5xf32>) -> tensor<5x5xf32> {{
      %r = linalg.generic {{
          indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> {written}>],
          iterator_types = ["parallel"]}}
          ins(%v : tensor<5xf32>) outs(%m : tensor<5x5xf32>) {{
      ^bb0(%new: f32, %old: f32):
        linalg.yield %new : f32
      }} -> tensor<5x5xf32>
      return %r : tensor<5x5xf32>
    }}"""
    matrix, new = np.full((5, 5), 7, np.float32), np.arange(5, dtype=np.float32)
    cpu = open_machine(request.config.option.prefix, "cpu")
    (result,) = cpu.run(source, matrix, new).results
    matrix[where] = new
    np.testing.assert_array_equal(result, matrix)


def tensor_type(shape, hidden=False):
    return f"tensor<{''.join('?x' if hidden else f'{n}x' for n in shape)}f32>"


@pytest.mark.parametrize("hidden", [False, True], ids=["static", "dynamic"])
def test_packing_and_unpacking(machine, hidden):
    x = np.arange(2 * 7 * 10, dtype=np.float32).reshape(2, 7, 10)
    padded = np.pad(x, [(0, 0), (0, 2), (0, 2)], constant_values=-1)
    packed = padded.reshape(2, 3, 3, 3, 4).transpose(3, 0, 1, 4, 2)
    plain = tensor_type(x.shape, hidden)
    tiled = tensor_type(packed.shape[:3], hidden).replace("f32", "4x3xf32")
    how = "outer_dims_perm = [2, 0, 1] inner_dims_pos = [2, 1] inner_tiles = [4, 3]"
    source = f"""
    func.func @main(%x: {plain}, %y: {tiled}) -> ({tiled}, {plain}) {{
      %fill = arith.constant -1.0 : f32
      %p = linalg.pack %x padding_value(%fill : f32) {how} into %y : {plain} -> {tiled}
      %u = linalg.unpack %y {how} into %x : {tiled} -> {plain}
      return %p, %u : {tiled}, {plain}
    }}"""
    results = machine.run(source, x, np.ascontiguousarray(packed * 2)).results
    np.testing.assert_array_equal(results[0], packed)
    np.testing.assert_array_equal(results[1], x * 2)


@pytest.mark.parametrize("pad", [(0, 0, 0, 0), (-1, 2, 1, -1)], ids=str)
def test_a_transposed_convolution(machine, pad):
    rng = np.random.default_rng(0)
    shapes = (2, 4, 3, 5), (6, 3, 2, 5), (6,)
    x, w, bias = (rng.integers(-4, 5, shape).astype(np.float32) for shape in shapes)
    # Each pixel adds a copy of the weights, within a margin of 2.
    whole = np.zeros((2, 9 + 4, 8 + 4, 6), np.float32)
    for i, j in np.ndindex(4, 3):
        copy = np.einsum("nc,oyxc->nyxo", x[:, i, j], w)
        whole[:, 2 + 2 * i :, 2 + 3 * j :][:, :3, :2] += copy
    wanted = whole[:, 2 - pad[0] : 11 + pad[1], 2 - pad[2] : 10 + pad[3]] + bias
    a, b, c, result = map(tensor_type, (*shapes, wanted.shape))
    source = f"""
    func.func @main(%x: {a}, %w: {b}, %bias: {c}) -> {result} {{
      %z = "tosa.const"() <{{values = dense<0.0> : tensor<1xf32>}}>
          : () -> tensor<1xf32>
      %r = tosa.transpose_conv2d %x, %w, %bias, %z, %z {{acc_type = f32,
          out_pad = array<i64: {str(pad)[1:-1]}>, stride = array<i64: 2, 3>}}
          : ({a}, {b}, {c}, tensor<1xf32>, tensor<1xf32>) -> {result}
      return %r : {result}
    }}"""
    np.testing.assert_array_equal(machine.run(source, x, w, bias).results[0], wanted)


def test_a_half_convolution_is_a_tiled_product(machine):
    rng = np.random.default_rng(0)
    x = rng.integers(-3, 4, (1, 10, 10, 16)).astype(np.float16)
    w = rng.integers(-3, 4, (3, 3, 16, 64)).astype(np.float16)
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (1, 2))
    wanted = np.einsum("nyxcij,ijco->nyxo", windows, w, dtype=np.float32)
    source = """
    !x = tensor<1x10x10x16xf16>
    !w = tensor<3x3x16x64xf16>
    !y = tensor<1x8x8x64xf16>
    func.func @main(%x: !x, %w: !w) -> !y {
      %zero = arith.constant dense<0.0> : !y
      %r = linalg.conv_2d_nhwc_hwcf ins(%x, %w : !x, !w) outs(%zero : !y) -> !y
      return %r : !y
    }"""
    outcome = machine.run(source, x, w)
    np.testing.assert_array_equal(outcome.results[0], wanted)
    assert "tiled=1" in outcome.launches[0]["description"]


def test_an_integer_resize_repeats_the_edge_before_the_first_pixel(machine):
    shape = lambda name, values: (
        f"%{name} = tosa.const_shape {{values = dense<{values}> : "
        f"tensor<{len(values)}xindex>}} : () -> !tosa.shape<{len(values)}>\n"
    )
    source = f"""
    func.func @main(%x: tensor<1x1x2x1xi8>) -> tensor<1x1x6x1xi32> {{
      {shape("scale", [1, 1, 4, 1])} {shape("offset", [0, -1])} {shape("end", [0, 0])}
      %r = tosa.resize %x, %scale, %offset, %end {{mode = BILINEAR}}
          : (tensor<1x1x2x1xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>)
          -> tensor<1x1x6x1xi32>
      return %r : tensor<1x1x6x1xi32>
    }}"""
    (result,) = machine.run(source, np.int8([10, 20]).reshape(1, 1, 2, 1)).results
    assert result.ravel().tolist() == [40, 40, 50, 60, 70, 80]
