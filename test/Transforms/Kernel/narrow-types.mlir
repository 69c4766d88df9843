// RUN: fuse-opt %s --fuse-narrow-types | FileCheck %s

// CHECK-LABEL: func @an_instruction_extends_its_operands
// CHECK-NOT: arith.extf
// CHECK: fuse_kernel.contract {{.+}} : (f16, f16) -> f32
func.func @an_instruction_extends_its_operands(%X: tensor<16x16xf16>, %Y: tensor<16x16xf16>, %OUT: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %r = fuse_kernel.kernel ins(%X, %Y : tensor<16x16xf16>, tensor<16x16xf16>) outs(%OUT : tensor<16x16xf32>) -> tensor<16x16xf32>
      axes [16, 16, 16, 1, 1, 1] offsets ([d0 * 16 + d1], [d0 * 16 + d1], [d0 * 16 + d1]) bounds [256]
      collapsed
      schedule<width = 4, inner_threads = 32, wave = 32, tiled = 1, tile_width = 16, tile_height = 16, tile_depth = 16, unit = mma_sync, lhs_width = 8, rhs_width = 8, lhs_along_k = 1> {
  ^bb0(%x: tensor<16x16xf16>, %y: tensor<16x16xf16>, %out: tensor<16x16xf32>):
    %a = fuse_kernel.load %x[d0, d2] : tensor<16x16xf16> -> f16
    %b = fuse_kernel.load %y[d2, d1] : tensor<16x16xf16> -> f16
    %wide_a = arith.extf %a : f16 to f32
    %wide_b = arith.extf %b : f16 to f32
    %s = fuse_kernel.contract %wide_a, %wide_b : (f32, f32) -> f32
    fuse_kernel.store %s, %out[d0, d1] over [0, 1, 4] : f32, tensor<16x16xf32>
  }
  return %r : tensor<16x16xf32>
}

// CHECK-LABEL: func @other_8_bit_floats_become_f16
// CHECK-COUNT-2: arith.extf {{.+}} : f8E5M2 to f16
// CHECK: fuse_kernel.contract {{.+}} : (f16, f16) -> f32
func.func @other_8_bit_floats_become_f16(%X: tensor<16x16xf8E5M2>, %Y: tensor<16x16xf8E5M2>, %OUT: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %r = fuse_kernel.kernel ins(%X, %Y : tensor<16x16xf8E5M2>, tensor<16x16xf8E5M2>) outs(%OUT : tensor<16x16xf32>) -> tensor<16x16xf32>
      axes [16, 16, 16, 1, 1, 1] offsets ([d0 * 16 + d1], [d0 * 16 + d1], [d0 * 16 + d1]) bounds [256]
      collapsed
      schedule<width = 4, inner_threads = 32, wave = 32, tiled = 1, tile_width = 16, tile_height = 16, tile_depth = 16, unit = mma_sync, lhs_width = 8, rhs_width = 8, lhs_along_k = 1> {
  ^bb0(%x: tensor<16x16xf8E5M2>, %y: tensor<16x16xf8E5M2>, %out: tensor<16x16xf32>):
    %a = fuse_kernel.load %x[d0, d2] : tensor<16x16xf8E5M2> -> f8E5M2
    %b = fuse_kernel.load %y[d2, d1] : tensor<16x16xf8E5M2> -> f8E5M2
    %wide_a = arith.extf %a : f8E5M2 to f32
    %wide_b = arith.extf %b : f8E5M2 to f32
    %s = fuse_kernel.contract %wide_a, %wide_b : (f32, f32) -> f32
    fuse_kernel.store %s, %out[d0, d1] over [0, 1, 4] : f32, tensor<16x16xf32>
  }
  return %r : tensor<16x16xf32>
}

// CHECK-LABEL: func @a_position_is_carried_in_32_bits
// CHECK: fuse_kernel.reduce {{.+}} : (i32) -> i32
func.func @a_position_is_carried_in_32_bits(%X: tensor<4x8xf32>, %OUT: tensor<4xi64>) -> tensor<4xi64> {
  %r = fuse_kernel.kernel ins(%X : tensor<4x8xf32>) outs(%OUT : tensor<4xi64>) -> tensor<4xi64>
      axes [4, 8, 1] offsets ([d0 * 8 + d1], [d0]) bounds [32]
      collapsed
      schedule<> {
  ^bb0(%x: tensor<4x8xf32>, %out: tensor<4xi64>):
    %j = fuse_kernel.position [d1] : i64
    %last = fuse_kernel.reduce %j over [1] identity [0 : i64] : (i64) -> i64 {
    ^bb0(%p: i64, %q: i64):
      %pq = arith.maxsi %p, %q : i64
      fuse.yield %pq : i64
    }
    fuse_kernel.store %last, %out[d0] over [0] : i64, tensor<4xi64>
  }
  return %r : tensor<4xi64>
}

// CHECK-LABEL: func @unless_indices_are_wide
// CHECK: fuse_kernel.reduce {{.+}} : (i64) -> i64
func.func @unless_indices_are_wide(%X: tensor<4x8xf32>, %OUT: tensor<4xi64>) -> tensor<4xi64> {
  %r = fuse_kernel.kernel ins(%X : tensor<4x8xf32>) outs(%OUT : tensor<4xi64>) -> tensor<4xi64>
      axes [4, 8, 1] offsets ([d0 * 8 + d1], [d0]) bounds [32]
      collapsed
      schedule<index_bits = 64> {
  ^bb0(%x: tensor<4x8xf32>, %out: tensor<4xi64>):
    %j = fuse_kernel.position [d1] : i64
    %last = fuse_kernel.reduce %j over [1] identity [0 : i64] : (i64) -> i64 {
    ^bb0(%p: i64, %q: i64):
      %pq = arith.maxsi %p, %q : i64
      fuse.yield %pq : i64
    }
    fuse_kernel.store %last, %out[d0] over [0] : i64, tensor<4xi64>
  }
  return %r : tensor<4xi64>
}
