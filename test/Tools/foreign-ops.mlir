// Foreign ops run on the host, are counted, and fail there with a message.
// RUN: fuse-run %s --entry blocks --explain | FileCheck %s --check-prefix=RUNS
// RUN: not fuse-run %s --entry outside 2>&1 | FileCheck %s --check-prefix=OUTSIDE
// RUN: not fuse-run %s --entry short --shape 3 2>&1 | FileCheck %s --check-prefix=SHORT
// RUN: not fuse-run %s --entry huge 2>&1 | FileCheck %s --check-prefix=HUGE
// RUN: not fuse-run %s --entry calls_out 2>&1 | FileCheck %s --check-prefix=CALL
// RUN: fuse-compile %s --target sm_90 -o %t.fuse 2>&1 | FileCheck %s --check-prefix=LEFT

!t = tensor<8xf32>

func.func @main() { return }

// RUNS: no kernel can stand for all of @blocks, so it runs on the host
// RUNS: 1 op on the host
func.func @blocks(%x: tensor<8xui8>, %s: f32, %negate: i1) -> (f32, index, tensor<8xui8>) {
  %minus = arith.negf %s : f32
  cf.cond_br %negate, ^join(%minus : f32), ^join(%s : f32)
^join(%r: f32):
  %n = arith.constant 8 : index
  %y = fuse.div %x, %x : tensor<8xui8>
  return %r, %n, %y : f32, index, tensor<8xui8>
}

// OUTSIDE: error: {{.*}}foreign-ops.mlir:[[#@LINE+5]]:8: tensor.insert: out-of-bounds access
func.func @outside(%x: !t, %s: f32, %i: i8) -> !t {
  %far = arith.constant 1000 : index
  %near = arith.index_cast %i : i8 to index
  %index = arith.addi %far, %near : index
  %r = tensor.insert %s into %x[%index] {fuse.opaque} : !t
  return %r : !t
}

// SHORT: error: {{.*}}linalg.conv_1d: dimension #0 of input/output operand #0 is incompatible
func.func @short(%x: tensor<?xf32>, %w: tensor<4xf32>, %y: !t) -> !t {
  %r = linalg.conv_1d {fuse.opaque} ins(%x, %w : tensor<?xf32>, tensor<4xf32>) outs(%y : !t) -> !t
  return %r : !t
}

// HUGE: error: {{.*}}out of memory
func.func @huge(%s: f32) -> tensor<1000000000000000xf32> {
  %c0 = arith.constant 0 : index
  %empty = tensor.empty() : tensor<1000000000000000xf32>
  %r = tensor.insert %s into %empty[%c0] {fuse.opaque} : tensor<1000000000000000xf32>
  return %r : tensor<1000000000000000xf32>
}

func.func private @elsewhere(!t) -> !t

// CALL: error: {{.*}}calls the external function @elsewhere, and none of that name is registered
func.func @calls_out(%x: !t) -> !t {
  %r = func.call @elsewhere(%x) : (!t) -> !t
  return %r : !t
}

func.func private @on_buffers(memref<f32>)

// LEFT: 'cannot_be_lowered' is left out: cannot compile {{.*}}'memref.alloca' and 1 more on the host
func.func @cannot_be_lowered() {
  %buffer = memref.alloca() : memref<f32>
  func.call @on_buffers(%buffer) : (memref<f32>) -> ()
  return
}
