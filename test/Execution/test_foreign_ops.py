"""An op that has no kernel runs on the host, and a declared function in the embedder.

All around either keeps its kernels.
"""

import ctypes

import numpy as np
import pytest

from harness import runtime
from harness.runtime import FuseError

INSERT = """
!t = tensor<?xf32>
func.func @main(%x: !t, %s: f32, %i: index) -> (!t, tensor<f32>) {
  %minus = fuse.neg %x : !t
  %r = tensor.insert %s into %minus[%i] {fuse.opaque} : !t loc("model.py":7:1)
  %sum = fuse.sum %r axes [0] : (!t) -> tensor<f32>
  return %r, %sum : !t, tensor<f32>
}"""


def test_one_op_runs_on_the_host_between_kernels(machine):
    x = np.full(1 << (12 if machine.is_simulated else 22), -0.1, np.float32)
    outcome = machine.run(INSERT, x, np.float32(2), np.int64(5))
    expected = -x
    expected[5] = 2
    np.testing.assert_array_equal(outcome.results[0], expected)
    # A sum in order, as the host would make it, is 4% off.
    np.testing.assert_allclose(outcome.results[1], expected.sum(dtype=float), 1e-5)
    assert outcome.counters["host_ops"] == 1
    descriptions = [launch["description"] for launch in outcome.launches]
    assert "model.py:7:1: 'tensor.insert' on the host, on one thread" in descriptions
    with pytest.raises(FuseError, match=r"model\.py:7:1: tensor\.insert: out-of"):
        machine.run(INSERT, x, np.float32(2), np.int64(x.size))


def test_the_host_takes_any_layout_and_destination(machine):
    source = INSERT.replace("into %minus", "into %x")
    x = np.arange(12, dtype=np.float32)
    machine.run(source, x[::-2], np.float32(-1), np.int64(1), results=[{"into": 0}])
    assert x.tolist() == [0, 1, 2, 3, 4, 5, 6, 7, 8, -1, 10, 11]


def test_what_cannot_be_passed_stays_within_one_call(machine, random):
    source = """
      !t = tensor<4xf32>
      func.func @main(%x: !t) -> (!t, !t) {
        %c1 = arith.constant 1 : index
        %buffer = memref.alloca() : memref<f32>
        %y = fuse.neg %x : !t
        %element = tensor.extract %y[%c1] : !t
        memref.store %element, %buffer[] : memref<f32>
        %loaded = memref.load %buffer[] : memref<f32>
        %all = tensor.splat %loaded : !t
        %r = arith.mulf %all, %x : !t
        return %r, %y : !t, !t
      }"""
    x = random((4,))
    outcome = machine.run(source, x)
    np.testing.assert_array_equal(outcome.results, [-x[1] * x, -x])
    assert (outcome.counters["host_ops"], outcome.counters["launches"]) == (1, 3)


def test_a_loop_of_kernels_may_visit_the_host(machine):
    source = """
      !t = tensor<4xf32>
      func.func @main(%x: !t, %s: f32) -> !t {
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c3 = arith.constant 3 : index
        %r:2 = scf.for %i = %c0 to %c3 step %c1
            iter_args(%a = %x, %power = %s) -> (!t, f32) {
          %twice = arith.addf %a, %a : !t
          %next = math.exp2 %power : f32
          %b = tensor.insert %next into %twice[%i] {fuse.opaque} : !t
          scf.yield %b, %next : !t, f32
        }
        return %r#0 : !t
      }"""
    outcome = machine.run(source, np.ones(4, np.float32), np.float32(1))
    assert outcome.results[0].tolist() == [8, 8, 16, 8]
    assert outcome.counters["host_ops"] == 3


def test_a_global_that_changes_is_one_for_all_its_users(machine):
    source = """
      memref.global "private" @state : memref<f32> = dense<0.0>
      func.func @main(%x: tensor<f32>) -> f32 {
        %first = memref.get_global @state : memref<f32>
        %value = tensor.extract %x[] : tensor<f32>
        memref.store %value, %first[] : memref<f32>
        %twice = arith.addf %value, %value : f32
        %second = memref.get_global @state : memref<f32>
        %loaded = memref.load %second[] : memref<f32>
        %sum = arith.addf %twice, %loaded : f32
        return %sum : f32
      }"""
    assert machine.run(source, np.array(2, np.float32)).results == [6]


EXTERNAL = """
!t = tensor<?xf32>
func.func private @positives(!t, i32) -> (!t, index)
func.func @main(%x: !t, %most: i32) -> (!t, index) {
  %minus = fuse.neg %x : !t
  %kept, %dropped = call @positives(%minus, %most) : (!t, i32) -> (!t, index)
  %r = arith.addf %kept, %kept : !t
  return %r, %dropped : !t, index
}"""


def test_an_embedder_defines_a_declared_function(machine):
    device = machine.device

    def positives(call):
        assert (call.argument_count, call.result_count) == (2, 2)
        tensor, most = call.arguments[:2]
        x = np.empty(tensor.shape[0], np.float32)
        device.copy(x.ctypes.data, tensor.data, x.nbytes, runtime.TO_HOST)
        kept = x[x > 0][: ctypes.c_int32.from_address(most.data).value].copy()
        shape = ctypes.c_int64(kept.size)
        device.check(
            device.api.fuseCallAllocateResult(
                ctypes.byref(call), 0, ctypes.byref(shape)
            )
        )
        result, dropped = call.results[:2]
        device.copy(result.data, kept.ctypes.data, kept.nbytes, runtime.TO_DEVICE)
        ctypes.c_int64.from_address(dropped.data).value = x.size - kept.size

    program = machine.compile(EXTERNAL)
    program.register("positives", positives)
    outcome = machine.call(program, np.float32([-1, 2, -3, 4, -5]), np.int32(2))
    assert [x.tolist() for x in outcome.results] == [[2, 6], 3]
    counted = ("external_calls", "host_ops", "launches")
    assert [outcome.counters[name] for name in counted] == [1, 0, 3]


def test_an_external_function_that_is_missing_or_fails(machine):
    def refuses(call):
        raise ValueError("not today")

    program, arguments = machine.compile(EXTERNAL), (np.float32([1]), np.int32(1))
    with pytest.raises(FuseError, match="@positives, and none of that name is regi"):
        machine.call(program, *arguments)
    for function, message in [
        (refuses, "@positives failed: not today"),
        (lambda call: None, "@positives did not allocate a result"),
    ]:
        program.register("positives", function)
        with pytest.raises(FuseError, match=message):
            machine.call(program, *arguments)
