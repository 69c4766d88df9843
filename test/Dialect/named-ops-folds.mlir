// RUN: fuse-opt %s --resolve-ranked-shaped-type-result-dims --canonicalize | FileCheck %s

!f = tensor<2x3xf32>

// CHECK-LABEL: func @ops_that_change_nothing
// CHECK-NEXT: return %arg0 :
func.func @ops_that_change_nothing(%x: !f) -> !f {
  %0 = fuse.neg %x : !f
  %1 = fuse.neg %0 : !f
  %2 = fuse.cast %1 : !f
  %3 = fuse.maximum %2, %2 : !f
  %4 = fuse.sum %3 axes [] : !f
  %5 = fuse.transpose %4 axes [0, 1] : !f
  %6 = fuse.broadcast %5 to [2, 3] : (!f) -> !f
  return %6 : !f
}

// CHECK-LABEL: func @rounding_twice
// CHECK-NEXT: %[[ONCE:.+]] = fuse.floor %arg0
// CHECK-NEXT: return %[[ONCE]], %arg1 :
func.func @rounding_twice(%x: !f, %u: tensor<2xui8>) -> (!f, tensor<2xui8>) {
  %0 = fuse.floor %x : !f
  %1 = fuse.floor %0 : !f
  %2 = fuse.round %u : tensor<2xui8>
  %3 = fuse.abs %2 : tensor<2xui8>
  return %1, %3 : !f, tensor<2xui8>
}

// CHECK-LABEL: func @round_trip_through_half_stays
// CHECK-COUNT-2: fuse.cast
func.func @round_trip_through_half_stays(%x: !f) -> !f {
  %0 = fuse.cast %x : (!f) -> tensor<2x3xf16>
  %1 = fuse.cast %0 : (tensor<2x3xf16>) -> !f
  return %1 : !f
}

// CHECK-LABEL: func @extents_follow_from_the_operands
// CHECK-DAG: %[[A:.+]] = tensor.dim %arg0, %c1
// CHECK-DAG: %[[B:.+]] = tensor.dim %arg1, %c0
// CHECK: %[[BOTH:.+]] = fuse.broadcast_size %[[A]], %[[B]]
// CHECK: %[[LOW:.+]] = arith.addi %[[BOTH]], %arg2
// CHECK: %[[ALL:.+]] = arith.addi %[[LOW]], %c1
// CHECK-NEXT: return %[[ALL]]
func.func @extents_follow_from_the_operands(%x: tensor<4x?xf32>, %y: tensor<?xf32>, %n: index, %s: f32) -> index {
  %c0 = arith.constant 0 : index
  %0 = fuse.add %x, %y : (tensor<4x?xf32>, tensor<?xf32>) -> tensor<4x?xf32>
  %1 = fuse.transpose %0 axes [1, 0] : (tensor<4x?xf32>) -> tensor<?x4xf32>
  %2 = fuse.mean %1 axes [1] : (tensor<?x4xf32>) -> tensor<?xf32>
  %3 = fuse.pad %2, %s low [%n] high [1] : (tensor<?xf32>, f32) -> tensor<?xf32>
  %size = tensor.dim %3, %c0 : tensor<?xf32>
  return %size : index
}
