// RUN: fuse-opt %s --fuse-fusion-pipeline --fuse-outline | FileCheck %s

// CHECK-LABEL: func @index_maps_compose_and_cancel
// CHECK: axes [6, 4]
// CHECK: fuse_kernel.load %{{.+}}[d1, d0]
func.func @index_maps_compose_and_cancel(%x: tensor<4x6xf32>) -> tensor<6x4xf32> {
  %t = fuse.transpose %x axes [1, 0] : (tensor<4x6xf32>) -> tensor<6x4xf32>
  %flat = fuse.reshape %t : tensor<6x4xf32> to tensor<24xf32>
  %e = fuse.exp %flat : tensor<24xf32>
  %r = fuse.reshape %e : tensor<24xf32> to tensor<6x4xf32>
  return %r : tensor<6x4xf32>
}

// CHECK-LABEL: func @each_side_of_a_concat_reads_under_its_guard
// CHECK-DAG: %[[FIRST:.+]] = fuse_kernel.within [-d0 + 2]
// CHECK-DAG: %[[SECOND:.+]] = fuse_kernel.within [d0 - 3]
// CHECK-DAG: fuse_kernel.load %{{.+}}[d0] if %[[FIRST]]
// CHECK-DAG: fuse_kernel.load %{{.+}}[d0 - 3] if %[[SECOND]]
func.func @each_side_of_a_concat_reads_under_its_guard(%x: tensor<3xf32>, %y: tensor<5xf32>) -> tensor<8xf32> {
  %r = fuse.concat %x, %y axis 0 : (tensor<3xf32>, tensor<5xf32>) -> tensor<8xf32>
  return %r : tensor<8xf32>
}

// CHECK-LABEL: func @a_subscript_is_checked
// CHECK: fuse_kernel.require %{{.+}}, "gather index out of range"
// CHECK: fuse_kernel.load %{{.+}}[d2, d1] with(
func.func @a_subscript_is_checked(%x: tensor<9x8xf32>, %ids: tensor<5xi32>) -> tensor<5x8xf32> {
  %r = fuse.take %x, %ids axis 0 : (tensor<9x8xf32>, tensor<5xi32>) -> tensor<5x8xf32>
  return %r : tensor<5x8xf32>
}

// CHECK-LABEL: func @a_row_is_divided_by_one_reciprocal
// CHECK-COUNT-2: fuse_kernel.reduce
// CHECK: %[[R:.+]] = arith.divf %cst
// CHECK: arith.mulf %{{.+}}, %[[R]]
func.func @a_row_is_divided_by_one_reciprocal(%x: tensor<4x6xf32>) -> tensor<4x6xf32> {
  %r = fuse.softmax %x axis 1 : tensor<4x6xf32>
  return %r : tensor<4x6xf32>
}

// CHECK-LABEL: func @a_donated_argument_is_overwritten
// CHECK: fuse_kernel.kernel ins(%[[X:.+]] : tensor<4x4xf32>) outs(%[[X]] :
func.func @a_donated_argument_is_overwritten(%x: tensor<4x4xf32> {fuse.donated}) -> tensor<4x4xf32> {
  %r = fuse.exp %x : tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// CHECK-LABEL: func @unless_it_is_read_elsewhere
// CHECK: %[[NEW:.+]] = tensor.empty
// CHECK: outs(%[[NEW]] :
func.func @unless_it_is_read_elsewhere(%x: tensor<4x4xf32> {fuse.donated}) -> tensor<4x4xf32> {
  %r = fuse.transpose %x axes [1, 0] : (tensor<4x4xf32>) -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}
