// Programs with foreign ops run on the CPU, and fail there with a message.
// RUN: fuse-run %s --entry scalars | FileCheck %s --check-prefix=RUNS
// RUN: not fuse-run %s --entry outside 2>&1 | FileCheck %s --check-prefix=OUTSIDE
// RUN: not fuse-run %s --entry short --shape 3 2>&1 | FileCheck %s --check-prefix=SHORT
// RUN: not fuse-run %s --entry huge 2>&1 | FileCheck %s --check-prefix=HUGE
// RUN: not fuse-run %s --entry calls_out 2>&1 | FileCheck %s --check-prefix=CALL
// RUN: not fuse-run %s --entry in_place 2>&1 | FileCheck %s --check-prefix=INTO
// RUN: not fuse-compile %s --entry outside --target gfx942 -o %t.fuse 2>&1 | FileCheck %s --check-prefix=GPU

!t = tensor<8xf32>

// RUNS: the whole program
func.func @scalars(%x: tensor<8xui8>, %s: f32, %negate: i1) -> (f32, index, tensor<8xui8>) {
  %r = scf.if %negate -> f32 {
    %minus = arith.negf %s : f32
    scf.yield %minus : f32
  } else {
    scf.yield %s : f32
  }
  %n = arith.constant 8 : index
  %y = fuse.div %x, %x : tensor<8xui8>
  return %r, %n, %y : f32, index, tensor<8xui8>
}

// OUTSIDE: error: {{.*}}tensor.insert: out-of-bounds access
// GPU: error: {{.*}}cannot make a kernel of 'tensor.insert'
func.func @outside(%x: !t, %s: f32, %i: i8) -> !t {
  %far = arith.constant 1000 : index
  %near = arith.index_cast %i : i8 to index
  %index = arith.addi %far, %near : index
  %r = tensor.insert %s into %x[%index] : !t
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
  %r = tensor.insert %s into %empty[%c0] : tensor<1000000000000000xf32>
  return %r : tensor<1000000000000000xf32>
}

func.func private @elsewhere(!t) -> !t

// CALL: error: {{.*}}cannot run a call to a recursive or an external function
func.func @calls_out(%x: !t) -> !t {
  %r = func.call @elsewhere(%x) : (!t) -> !t
  return %r : !t
}

// INTO: error: {{.*}}a function with foreign ops cannot have fuse.into
func.func @in_place(%x: !t, %s: f32) -> (!t {fuse.into = 0}) {
  %c0 = arith.constant 0 : index
  %r = tensor.insert %s into %x[%c0] : !t
  return %r : !t
}
