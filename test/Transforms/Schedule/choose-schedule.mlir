// RUN: fuse-opt %s --fuse-choose-schedule | FileCheck %s
// RUN: fuse-opt %s --fuse-choose-schedule=schedule=width=2 | FileCheck %s --check-prefix=FORCED

module attributes {fuse.target = "sm_90"} {

// CHECK-LABEL: func @a_short_row_is_held
// CHECK: schedule<vector_axis = inner, width = 4, {{.*}}hold = registers
// FORCED: schedule<vector_axis = inner, width = 2,
func.func @a_short_row_is_held(%X: tensor<9999x512xf32>, %OUT: tensor<9999x512xf32>) -> tensor<9999x512xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<9999x512xf32>) outs(%OUT : tensor<9999x512xf32>) -> tensor<9999x512xf32>
      axes [9999, 512, 1] offsets ([d0 * 512 + d1], [d0 * 512 + d1]) bounds [5119488]
      collapsed ranges [9999, 9999, 9999, 512, 512, 512] {
  ^bb0(%x: tensor<9999x512xf32>, %out: tensor<9999x512xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<9999x512xf32> -> f32
    %max = fuse_kernel.reduce %v over [1] identity [0xFF800000 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.maximumf %p, %q : f32
      fuse.yield %pq : f32
    }
    %shifted = arith.subf %v, %max : f32
    %e = math.exp %shifted : f32
    %s = fuse_kernel.reduce %e over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    %y = arith.divf %e, %s : f32
    fuse_kernel.store %y, %out[d0, d1] over [0, 1] : f32, tensor<9999x512xf32>
  }
  return %r : tensor<9999x512xf32>
}

// CHECK-LABEL: func @an_odd_row_is_peeled
// CHECK: peel = 1, index_bits = 64{{.*}}> row_start [d0 * 100001]
// FORCED: schedule<vector_axis = inner, width = 4,
func.func @an_odd_row_is_peeled(%X: tensor<9999x100001xf32>, %OUT: tensor<9999xf32>) -> tensor<9999xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<9999x100001xf32>) outs(%OUT : tensor<9999xf32>) -> tensor<9999xf32>
      axes [9999, 100001, 1] offsets ([d0 * 100001 + d1], [d0]) bounds [999909999]
      collapsed ranges [9999, 9999, 9999, 100001, 100001, 100001] attributes {auxiliary, wide_indices} {
  ^bb0(%x: tensor<9999x100001xf32>, %out: tensor<9999xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<9999x100001xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<9999xf32>
  }
  return %r : tensor<9999xf32>
}

// CHECK-LABEL: func @a_product_is_tiled
// CHECK: tiled = 1, tile_width = 128, tile_height = 128
func.func @a_product_is_tiled(%X: tensor<2048x512xf32>, %Y: tensor<512x1024xf32>, %OUT: tensor<2048x1024xf32>) -> tensor<2048x1024xf32> {
  %r = fuse_kernel.kernel ins(%X, %Y : tensor<2048x512xf32>, tensor<512x1024xf32>) outs(%OUT : tensor<2048x1024xf32>) -> tensor<2048x1024xf32>
      axes [2048, 1024, 512, 1, 1, 1] offsets ([d0 * 512 + d1], [d0 * 1024 + d1], [d0 * 1024 + d1]) bounds [2097152]
      collapsed ranges [2048, 2048, 2048, 1024, 1024, 1024, 512, 512, 512, 1, 1, 1] {
  ^bb0(%x: tensor<2048x512xf32>, %y: tensor<512x1024xf32>, %out: tensor<2048x1024xf32>):
    %a = fuse_kernel.load %x[d0, d2] : tensor<2048x512xf32> -> f32
    %b = fuse_kernel.load %y[d2, d1] : tensor<512x1024xf32> -> f32
    %s = fuse_kernel.contract %a, %b : (f32, f32) -> f32
    fuse_kernel.store %s, %out[d0, d1] over [0, 1, 4] : f32, tensor<2048x1024xf32>
  }
  return %r : tensor<2048x1024xf32>
}

}
