// RUN: fuse-opt %s --split-input-file --mlir-print-local-scope --fuse-assign-layouts | FileCheck %s
// RUN: fuse-opt %s --split-input-file --mlir-print-local-scope --fuse-assign-layouts=vectorize=0 | FileCheck %s --check-prefix=SCALAR --implicit-check-not="lane 4"

// SCALAR: d0 = [reg 4, thread 64 by 1]

// CHECK-LABEL: func @a_value_that_lanes_share_is_a_splat
// CHECK: fuse_kernel.kernel of tiles
// CHECK: fuse_kernel.load {{.+}} {wide = 4 : i64} {{.+}} tensor<256xf32, #fuse_kernel.layout<d0 = [thread 64 by 1, lane 4]>>
// CHECK: %[[SCALE:.+]] = fuse_kernel.load %{{.+}}[d0 floordiv 64] : {{.+}} [thread 64 by 1, splat 4]
// CHECK: fuse_kernel.broadcast %[[SCALE]]
// CHECK: fuse_kernel.store {{.+}} {wide = 4 : i64}
func.func @a_value_that_lanes_share_is_a_splat(%X: tensor<4096xf32>, %Y: tensor<64xf32>, %OUT: tensor<4096xf32>) -> tensor<4096xf32> {
  %r = fuse_kernel.kernel ins(%X, %Y : tensor<4096xf32>, tensor<64xf32>) outs(%OUT : tensor<4096xf32>) -> tensor<4096xf32>
      axes [4096, 1, 1] offsets ([d0], [d0], [d0]) bounds [4096]
      collapsed
      schedule<width = 4, row_threads = 64, wave = 64> {
  ^bb0(%x: tensor<4096xf32>, %y: tensor<64xf32>, %out: tensor<4096xf32>):
    %v = fuse_kernel.load %x[d0] : tensor<4096xf32> -> f32
    %scale = fuse_kernel.load %y[d0 floordiv 64] : tensor<64xf32> -> f32
    %product = arith.mulf %v, %scale : f32
    fuse_kernel.store %product, %out[d0] over [0] : f32, tensor<4096xf32>
  }
  return %r : tensor<4096xf32>
}

// CHECK-LABEL: func @an_offset_lowers_the_alignment
// CHECK: fuse_kernel.load %{{.+}}[d0 + 2] {wide = 2 : i64}
func.func @an_offset_lowers_the_alignment(%X: tensor<66xf32>, %OUT: tensor<64xf32>) -> tensor<64xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<66xf32>) outs(%OUT : tensor<64xf32>) -> tensor<64xf32>
      axes [64, 1, 1] offsets ([d0], [d0]) bounds [66]
      collapsed
      schedule<width = 4, row_threads = 64, wave = 64> {
  ^bb0(%x: tensor<66xf32>, %out: tensor<64xf32>):
    %v = fuse_kernel.load %x[d0 + 2] : tensor<66xf32> -> f32
    fuse_kernel.store %v, %out[d0] over [0] : f32, tensor<64xf32>
  }
  return %r : tensor<64xf32>
}

// CHECK-LABEL: func @a_flip_is_still_wide
// CHECK: fuse_kernel.load {{.+}} {reversed, wide = 4 : i64}
func.func @a_flip_is_still_wide(%X: tensor<64xf32>, %OUT: tensor<64xf32>) -> tensor<64xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<64xf32>) outs(%OUT : tensor<64xf32>) -> tensor<64xf32>
      axes [64, 1, 1] offsets ([d0], [d0]) bounds [64]
      collapsed
      schedule<width = 4, row_threads = 64, wave = 64> {
  ^bb0(%x: tensor<64xf32>, %out: tensor<64xf32>):
    %v = fuse_kernel.load %x[63 - d0] : tensor<64xf32> -> f32
    fuse_kernel.store %v, %out[d0] over [0] : f32, tensor<64xf32>
  }
  return %r : tensor<64xf32>
}

// CHECK-LABEL: func @a_step_is_loaded_lane_by_lane
// CHECK: fuse_kernel.load %{{.+}}[d0 * 2] : {{.+}} lane 4]
func.func @a_step_is_loaded_lane_by_lane(%X: tensor<128xf32>, %OUT: tensor<64xf32>) -> tensor<64xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<128xf32>) outs(%OUT : tensor<64xf32>) -> tensor<64xf32>
      axes [64, 1, 1] offsets ([d0], [d0]) bounds [128]
      collapsed
      schedule<width = 4, row_threads = 64, wave = 64> {
  ^bb0(%x: tensor<128xf32>, %out: tensor<64xf32>):
    %v = fuse_kernel.load %x[d0 * 2] : tensor<128xf32> -> f32
    fuse_kernel.store %v, %out[d0] over [0] : f32, tensor<64xf32>
  }
  return %r : tensor<64xf32>
}

// CHECK-LABEL: func @an_aligned_mask_is_one_for_all_lanes
// CHECK: fuse_kernel.within {{.+}} splat 4]
// CHECK: fuse_kernel.load {{.+}} {wide = 4 : i64}
func.func @an_aligned_mask_is_one_for_all_lanes(%X: tensor<56xf32>, %OUT: tensor<64xf32>) -> tensor<64xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<56xf32>) outs(%OUT : tensor<64xf32>) -> tensor<64xf32>
      axes [64, 1, 1] offsets ([d0], [d0]) bounds [64]
      collapsed
      schedule<width = 4, row_threads = 64, wave = 64> {
  ^bb0(%x: tensor<56xf32>, %out: tensor<64xf32>):
    %mask = fuse_kernel.within [d0 - 8] : i1
    %v = fuse_kernel.load %x[d0 - 8] if %mask : i1 : tensor<56xf32> -> f32
    fuse_kernel.store %v, %out[d0] over [0] : f32, tensor<64xf32>
  }
  return %r : tensor<64xf32>
}

// CHECK-LABEL: func @a_transposition_loads_its_square_sideways
// CHECK: %[[SQUARE:.+]] = fuse_kernel.load {{.+}} {wide = 4 : i64} {{.+}}<d0 = [thread 8 by 8, lane 4], d1 = [thread 8 by 1, reg 4]>
// CHECK: fuse_kernel.convert_layout %[[SQUARE]] {{.+}}<d0 = [thread 8 by 8, reg 4], d1 = [thread 8 by 1, lane 4]>
func.func @a_transposition_loads_its_square_sideways(%X: tensor<64x64xf32>, %OUT: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<64x64xf32>) outs(%OUT : tensor<64x64xf32>) -> tensor<64x64xf32>
      axes [64, 64, 1] offsets ([d0 * 64 + d1], [d0 * 64 + d1]) bounds [4096]
      collapsed
      schedule<vector_axis = inner, width = 4, row_threads = 8, inner_threads = 8, row_unroll = 4, wave = 64> {
  ^bb0(%x: tensor<64x64xf32>, %out: tensor<64x64xf32>):
    %v = fuse_kernel.load %x[d1, d0] : tensor<64x64xf32> -> f32
    fuse_kernel.store %v, %out[d0, d1] over [0, 1] : f32, tensor<64x64xf32>
  }
  return %r : tensor<64x64xf32>
}

// CHECK-LABEL: func @a_reduction_keeps_the_other_axis
// CHECK: fuse_kernel.reduce {{.+}} -> tensor<4xf32, #fuse_kernel.layout<d0 = [thread 4 by 16]>>
func.func @a_reduction_keeps_the_other_axis(%X: tensor<64x64xf32>, %OUT: tensor<64xf32>) -> tensor<64xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<64x64xf32>) outs(%OUT : tensor<64xf32>) -> tensor<64xf32>
      axes [64, 64, 1] offsets ([d0 * 64 + d1], [d0]) bounds [4096]
      collapsed
      schedule<vector_axis = inner, width = 4, row_threads = 4, inner_threads = 16, wave = 64> {
  ^bb0(%x: tensor<64x64xf32>, %out: tensor<64xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<64x64xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<64xf32>
  }
  return %r : tensor<64xf32>
}

// -----

module attributes {fuse.target = "sm_80"} {

// CHECK-LABEL: func @each_slice_of_a_contraction_has_its_own
// CHECK: fuse_kernel.load {{.+}}<d0 = [thread 16 by 2], d2 = [thread 2 by 1, lane 8]>
// CHECK: fuse_kernel.load {{.+}}<d1 = [thread 2 by 1, lane 8], d2 = [thread 16 by 2]>
// CHECK: fuse_kernel.contract {{.+}}<d0 = [reg 2, thread 8 by 4], d1 = [reg 2, thread 4 by 1, lane 2]>
// CHECK: fuse_kernel.convert_layout {{.+}}<d0 = [reg 2, thread 8 by 4], d1 = [thread 4 by 1, lane 4]>
func.func @each_slice_of_a_contraction_has_its_own(%X: tensor<16x16xf16>, %Y: tensor<16x16xf16>, %OUT: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %r = fuse_kernel.kernel ins(%X, %Y : tensor<16x16xf16>, tensor<16x16xf16>) outs(%OUT : tensor<16x16xf32>) -> tensor<16x16xf32>
      axes [16, 16, 16, 1, 1, 1] offsets ([d0 * 16 + d1], [d0 * 16 + d1], [d0 * 16 + d1]) bounds [256]
      collapsed
      schedule<width = 4, inner_threads = 32, wave = 32, tiled = 1, tile_width = 16, tile_height = 16, tile_depth = 16, unit = mma_sync, lhs_width = 8, rhs_width = 8, lhs_along_k = 1> {
  ^bb0(%x: tensor<16x16xf16>, %y: tensor<16x16xf16>, %out: tensor<16x16xf32>):
    %a = fuse_kernel.load %x[d0, d2] : tensor<16x16xf16> -> f16
    %b = fuse_kernel.load %y[d2, d1] : tensor<16x16xf16> -> f16
    %s = fuse_kernel.contract %a, %b : (f16, f16) -> f32
    fuse_kernel.store %s, %out[d0, d1] over [0, 1, 4] : f32, tensor<16x16xf32>
  }
  return %r : tensor<16x16xf32>
}

}
