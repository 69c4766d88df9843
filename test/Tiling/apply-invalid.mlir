// RUN: fuse-opt %s --split-input-file --verify-diagnostics \
// RUN:   --fuse-apply-tile-schedule

// A solution is checked before it is applied.
// RUN: not fuse-opt /dev/null \
// RUN:   --fuse-import-tiling-problem=problem=%S/Inputs/cases/bad-deep-k.problem.json \
// RUN:   --fuse-apply-tile-schedule=solution=%S/Inputs/cases/bad-deep-k.solution.json \
// RUN:   2>&1 | FileCheck %s
// CHECK: cannot apply a tile schedule: subgraph 0 breaks rule 8

// expected-error @below {{expected one function with a fuse.machine attribute, got 0}}
module {}

// -----

// expected-error @below {{a dictionary with a capacity and a bandwidth}}
func.func @no_capacity() attributes {fuse.machine = {bandwidth = 1}} {
  return
}

// -----

// expected-error @below {{fuse.machine has no integer field "speed"}}
func.func @unknown_field()
    attributes {fuse.machine = {capacity = 9, bandwidth = 1, speed = 2}} {
  return
}

// -----

// expected-error @below {{expected fuse.op_numbers to be a permutation of 0}}
func.func @stale_numbers() attributes {
    fuse.machine = {capacity = 9, bandwidth = 1},
    fuse.op_numbers = array<i64: 1, 0>} {
  return
}

// -----

func.func @reduction(%x: tensor<4x4xf32>)
    attributes {fuse.machine = {capacity = 9, bandwidth = 1}} {
  // expected-error @below {{cannot be tile-scheduled: expected a matmul, an elementwise op}}
  %y = fuse.softmax %x axis 1 : tensor<4x4xf32>
  return
}

// -----

func.func @dynamic(%x: tensor<?x4xf32>)
    attributes {fuse.machine = {capacity = 9, bandwidth = 1}} {
  // expected-error @below {{expected matrices of static size, got 'tensor<?x4xf32>'}}
  %y = fuse.exp %x : tensor<?x4xf32>
  return
}

// -----

// expected-error @below {{op 0: mismatched shapes: input tensor 1 is 1x4}}
func.func @broadcast(%x: tensor<4x4xf32>, %bias: tensor<1x4xf32>)
    attributes {fuse.machine = {capacity = 9, bandwidth = 1}} {
  %y = fuse.add %x, %bias : (tensor<4x4xf32>, tensor<1x4xf32>) -> tensor<4x4xf32>
  return
}

// -----

func.func @half_sums(%x: tensor<4x4xf16>)
    attributes {fuse.machine = {capacity = 9, bandwidth = 1}} {
  // expected-error @below {{expected a tiled matmul to give f32 or f64, got 'f16'}}
  %y = fuse.matmul %x, %x : tensor<4x4xf16>
  return
}

// -----

func.func @unsigned(%x: tensor<4x4xui8>)
    attributes {fuse.machine = {capacity = 9, bandwidth = 1}} {
  // expected-error @below {{expected signless integers in tiled loops, got 'ui8'}}
  %y = fuse.add %x, %x : tensor<4x4xui8>
  return
}

// -----

// expected-error @below {{cannot apply a tile schedule: op 0 cannot fit}}
func.func @too_small(%x: tensor<4x4xf32>)
    attributes {fuse.machine = {capacity = 1, bandwidth = 1}} {
  %y = fuse.exp %x : tensor<4x4xf32>
  return
}
