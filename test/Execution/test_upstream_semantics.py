"""Corners of what linalg and tensor ops mean, with answers worked out by hand."""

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
