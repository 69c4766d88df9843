// RUN: fuse-opt %s --fuse-decompose | FileCheck %s
// RUN: fuse-opt %s --fuse-fusion-pipeline | FileCheck %s --check-prefix=FUSED

// CHECK-DAG: #[[$BLOCK:.+]] = affine_map<(d0) -> (d0 floordiv 4)>
// CHECK-DAG: #[[$WORD:.+]] = affine_map<(d0) -> (d0 mod 4)>

// CHECK-LABEL: func @four_neighbours_share_a_block
// CHECK: %[[ALL:.+]] = fuse.iota axis 0 : tensor<24xi64>
// CHECK: fuse.view %[[ALL]] at #[[$BLOCK]]
// CHECK: %[[FOUR:.+]] = fuse.iota axis 0 : tensor<4xi32>
// CHECK: fuse.view %[[FOUR]] at #[[$WORD]]
// CHECK: fuse.map %{{.+}} : (tensor<3x8xi64>, tensor<3x8xi32>) -> tensor<3x8xf32>
// CHECK-COUNT-20: arith.mului_extended
// CHECK-NOT: fuse.map
func.func @four_neighbours_share_a_block(%seed: i64, %offset: i64) -> tensor<3x8xf32> {
  %u = fuse.random_uniform %seed, %offset sizes [3, 8] : (i64, i64) -> tensor<3x8xf32>
  return %u : tensor<3x8xf32>
}

// CHECK-LABEL: func @a_normal_number_calls_no_approximate_function
// CHECK-NOT: math.{{log|sin|cos}}
// CHECK: math.sqrt
// CHECK-NOT: math.{{log|sin|cos}}
func.func @a_normal_number_calls_no_approximate_function(%seed: i64) -> tensor<8xf16> {
  %z = fuse.random_normal %seed, %seed sizes [8] : (i64, i64) -> tensor<8xf16>
  return %z : tensor<8xf16>
}

// CHECK-LABEL: func @tensor_operands_must_broadcast
// CHECK: cf.assert %{{.+}}, "fuse.random_bernoulli: an extent is neither 1 nor the new one"
func.func @tensor_operands_must_broadcast(%seed: tensor<ui64>, %p: tensor<?xf32>, %n: index)
    -> tensor<?xi1> {
  %keep = fuse.random_bernoulli %seed, %seed, %p sizes [%n]
      : (tensor<ui64>, tensor<ui64>, tensor<?xf32>) -> tensor<?xi1>
  return %keep : tensor<?xi1>
}

// FUSED-LABEL: func @a_large_mask_is_not_stored
// FUSED: fuse.trace -> tensor<16384x4096xbf16> {
// FUSED-NOT: fuse.trace
!x = tensor<16384x4096xbf16>
!mask = tensor<16384x4096xi1>
func.func @a_large_mask_is_not_stored(%x: !x, %r: !x, %seed: tensor<i64>, %offset: i64,
                                      %p: f32, %zero: bf16) -> !x {
  %keep = fuse.random_bernoulli %seed, %offset, %p sizes [16384, 4096]
      : (tensor<i64>, i64, f32) -> !mask
  %kept = fuse.select %keep, %x, %zero : (!mask, !x, bf16) -> !x
  %sum = fuse.add %kept, %r : !x
  %y = fuse.layer_norm %sum axes [1] eps 1.0e-5 : !x
  return %y : !x
}
