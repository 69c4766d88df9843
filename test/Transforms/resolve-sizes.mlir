// RUN: fuse-opt %s --split-input-file --fuse-decompose --fuse-resolve-sizes --verify-diagnostics -o %t
// RUN: FileCheck %s < %t
// A second run changes nothing, and a fusion pass resolves sizes by itself.
// RUN: fuse-opt %s --split-input-file --fuse-decompose --fuse-resolve-sizes --fuse-resolve-sizes --verify-diagnostics -o %t.twice
// RUN: diff %t %t.twice
// RUN: fuse-opt %s --split-input-file --fuse-decompose --fuse-elementwise --verify-diagnostics | FileCheck %s

!t = tensor<?xf32>

// CHECK-LABEL: func @an_unproved_equality_is_checked_once
// CHECK: cf.assert %{{.+}}, "sizes differ along axis 0 ([?] against [?])"
// CHECK-NOT: cf.assert
// CHECK: fuse.map
// CHECK-NOT: cf.assert
func.func @an_unproved_equality_is_checked_once(%x: !t, %y: !t) -> !t {
  %a = fuse.map %x, %y : (!t, !t) -> !t {
  ^bb0(%p: f32, %q: f32):
    fuse.yield %q : f32
  }
  %b = fuse.map %y, %a : (!t, !t) -> !t {
  ^bb0(%p: f32, %q: f32):
    fuse.yield %q : f32
  }
  return %b : !t
}

// CHECK-LABEL: func @a_size_does_not_keep_its_tensor
// CHECK-SAME: (%[[X:.+]]: tensor<?xf32>)
// CHECK: %[[N:.+]] = tensor.dim %[[X]]
// CHECK: return %[[N]]
func.func @a_size_does_not_keep_its_tensor(%x: !t) -> index {
  %c0 = arith.constant 0 : index
  %a = fuse.exp %x : !t
  %n = tensor.dim %a, %c0 : !t
  return %n : index
}

// CHECK-LABEL: func @without_examples_either_may_broadcast
// CHECK: cf.assert %{{.+}}, "the operands' sizes do not broadcast ([?] against [?])"{{$}}
// CHECK: arith.select
func.func @without_examples_either_may_broadcast(%x: !t, %y: !t) -> !t {
  %a = fuse.add %x, %y : (!t, !t) -> !t
  return %a : !t
}

// CHECK-LABEL: func @examples_settle_a_broadcast
// CHECK: cf.assert %{{.+}} {fuse.guard}
// CHECK-NOT: arith.select
// CHECK: fuse.map
func.func @examples_settle_a_broadcast(%x: !t {fuse.example = array<i64: 7>},
                                       %y: !t {fuse.example = array<i64: 1>}) -> !t {
  %a = fuse.add %x, %y : (!t, !t) -> !t
  return %a : !t
}

// CHECK-LABEL: func @a_view_is_checked_against_its_source
// CHECK: cf.assert %{{.+}}, "a slice or view lies outside its source along axis 0 ([4] of [?])"
func.func @a_view_is_checked_against_its_source(%x: !t) -> tensor<4xf32> {
  %a = fuse.view %x at affine_map<(i) -> (2 * i + 1)> : !t to tensor<4xf32>
  return %a : tensor<4xf32>
}

// CHECK-LABEL: func @a_reshape_keeps_its_count
// CHECK: cf.assert %{{.+}}, "a size is negative"
// CHECK: cf.assert %{{.+}}, "a reshape changes the number of elements ({{.+}} to {{.+}})"
func.func @a_reshape_keeps_its_count(%x: tensor<?x?xf32>, %n: index) -> tensor<?x?xf32> {
  %a = fuse.reshape %x sizes(%n, %n) : tensor<?x?xf32> to tensor<?x?xf32>
  return %a : tensor<?x?xf32>
}

// CHECK-LABEL: func @an_empty_sum_is_its_identity
// CHECK-NOT: fuse.reduce
// CHECK: fuse.full
func.func @an_empty_sum_is_its_identity(%x: tensor<3x0xf32>) -> tensor<3xf32> {
  %s = fuse.sum %x axes [1] : (tensor<3x0xf32>) -> tensor<3xf32>
  return %s : tensor<3xf32>
}

// -----

func.func @outside(%x: tensor<7xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{a slice or view lies outside its source along axis 0}}
  %a = fuse.view %x at affine_map<(i) -> (2 * i + 1)> : tensor<7xf32> to tensor<4xf32>
  return %a : tensor<4xf32>
}

// -----

func.func @no_broadcast() -> index {
  %a = arith.constant 2 : index
  %b = arith.constant 3 : index
  // expected-error @+1 {{sizes 2 and 3 do not broadcast}}
  %n = fuse.broadcast_size %a, %b
  return %n : index
}

// -----

func.func @negative(%s: f32) -> tensor<?xf32> {
  %n = arith.constant -2 : index
  // expected-error @+1 {{a size is negative}}
  %a = fuse.full %s sizes(%n) : f32 to tensor<?xf32>
  return %a : tensor<?xf32>
}

// -----

func.func @too_large(%s: f32) -> tensor<1073741824x1073741824xf32> {
  // expected-error @+1 {{a tensor may have at most 2^56 elements}}
  %a = fuse.full %s : f32 to tensor<1073741824x1073741824xf32>
  return %a : tensor<1073741824x1073741824xf32>
}
