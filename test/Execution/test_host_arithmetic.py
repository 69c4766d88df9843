"""Sizes, offsets and assertions that the host computes from floats."""

import itertools

import numpy as np
import pytest

from harness.dtypes import DTYPES
from harness.runtime import FuseError

VALUES = [0.0, -0.0, 0.1, -1.5, 2.5, 3e9, -1e19, 1e-40, np.inf, -np.inf, np.nan]
ROUNDINGS = ("floor", "ceil", "trunc", "roundeven")
UNARY = ("arith.negf", *(f"math.{op}" for op in ("absf", "sqrt", *ROUNDINGS)))
BINARY = ("addf", "subf", "mulf", "divf", "maximumf", "minimumf", "maxnumf", "minnumf")
TESTS = ("eq", "gt", "ge", "lt", "le", "ne")
PREDICATES = [*(order + test for order in "ou" for test in TESTS), "ord", "uno"]

RESIZE = """
func.func @main(%x: tensor<?xf32>, %scale: f64) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %positive = arith.cmpf ogt, %scale, %zero : f64
  cf.assert %positive, "the scale must be positive"
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %count = arith.index_cast %n : index to i64
  %real = arith.sitofp %count : i64 to f64
  %scaled = arith.mulf %real, %scale : f64
  %whole = arith.fptosi %scaled : f64 to i64
  %size = arith.index_cast %whole : i64 to index
  %y = tensor.generate %size {
  ^bb0(%i: index):
    %product = arith.muli %i, %n : index
    %from = arith.divui %product, %size : index
    %element = tensor.extract %x[%from] : tensor<?xf32>
    tensor.yield %element : f32
  } : tensor<?xf32>
  return %y : tensor<?xf32>
}"""


def test_a_size_that_a_float_scales(machine, random):
    program = machine.compile(RESIZE)
    for n, scale in [(7, 1.5), (64, 2.0), (33, 0.3), (5, 0.1)]:
        x, size = random((n,)), int(n * scale)
        (y,) = machine.call(program, x, np.float64(scale)).results
        np.testing.assert_array_equal(y, x[np.arange(size) * n // max(size, 1)])
    with pytest.raises(FuseError, match="the scale must be positive"):
        machine.call(program, x, np.float64(np.nan))


def expressions(dtype):
    """Code for `%y` from `%a` and `%b`, with its type."""
    other, cast = ("f64", "extf") if dtype == "f32" else ("f32", "truncf")
    yield f"%y = arith.{cast} %a : {dtype} to {other}", other
    yield from ((f"%y = {op} %a : {dtype}", dtype) for op in UNARY)
    yield from ((f"%y = arith.{op} %a, %b : {dtype}", dtype) for op in BINARY)
    yield from ((f"%y = arith.cmpf {p}, %a, %b : {dtype}", "i1") for p in PREDICATES)
    for sign, integer in itertools.product("su", ["i8", "i64"]):
        there = f"arith.fpto{sign}i %a : {dtype} to {integer}"
        back = f"arith.{sign}itofp %n : {integer} to {dtype}"
        yield f"%y = {there}", integer
        yield f"%n = {there} %y = {back}", dtype


@pytest.mark.devices("real")
@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_the_host_gives_what_a_kernel_gives(machine, dtype):
    """A kernel computes each value, and an assertion holds the host to it."""
    for code, result in expressions(dtype):
        computing = machine.compile(f"""
          func.func @main(%a: {dtype}, %b: {dtype}) -> tensor<{result}> {{
            {code}
            %t = fuse.full %y : {result} to tensor<{result}>
            return %t : tensor<{result}>
          }}""")
        same = f"%same = arith.cmpi eq, %y, %wanted : {result}"
        if result.startswith("f"):
            bits = result.replace("f", "i")
            same = f"""%got = arith.bitcast %y : {result} to {bits}
                       %due = arith.bitcast %wanted : {result} to {bits}
                       %equal = arith.cmpi eq, %got, %due : {bits}
                       %nan = arith.cmpf uno, %y, %y : {result}
                       %any = arith.cmpf uno, %wanted, %wanted : {result}
                       %same = arith.select %any, %nan, %equal : i1"""
        checking = machine.compile(f"""
          func.func @main(%a: {dtype}, %b: {dtype}, %wanted: {result}) {{
            {code}
            {same}
            cf.assert %same, "the host differs in {code}"
            return
          }}""")
        values = np.array(VALUES, DTYPES[dtype])
        for a, b in itertools.product(values, values if "%b" in code else [values[0]]):
            # These two may give either zero.
            if "numf" not in code or not a == b == 0:
                (wanted,) = machine.call(computing, a, b).results
                machine.call(checking, a, b, wanted[()])
        assert not machine.call(checking, a, b, wanted[()]).launches
