// RUN: fuse-opt %s --fuse-decompose --fuse-share-values | FileCheck %s

!t = tensor<4xf32>

// CHECK-LABEL: func @only_equal_work_is_shared
// CHECK: %[[A:.+]] = fuse.map
// CHECK: %[[B:.+]] = fuse.map
// CHECK: %[[C:.+]] = fuse.map
// CHECK: return %[[A]], %[[A]], %[[B]], %[[C]]
func.func @only_equal_work_is_shared(%x: !t, %s: f32, %t: f32) -> (!t, !t, !t, !t) {
  %0 = fuse.add %x, %s : (!t, f32) -> !t
  %1 = fuse.add %x, %s : (!t, f32) -> !t
  %2 = fuse.add %x, %t : (!t, f32) -> !t
  %3 = fuse.sub %x, %s : (!t, f32) -> !t
  return %0, %1, %2, %3 : !t, !t, !t, !t
}

// CHECK-LABEL: func @foreign_ops_stay
// CHECK-COUNT-2: tensor.insert
func.func @foreign_ops_stay(%x: !t, %s: f32, %i: index) -> (!t, !t) {
  %0 = tensor.insert %s into %x[%i] : !t
  %1 = tensor.insert %s into %x[%i] : !t
  return %0, %1 : !t, !t
}
