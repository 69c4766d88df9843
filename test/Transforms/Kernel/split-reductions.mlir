// RUN: fuse-opt %s --fuse-split-reductions | FileCheck %s

// CHECK-LABEL: func @a_long_row
// CHECK: %[[PARTS:.+]] = fuse_kernel.kernel {{.+}} -> tensor<2x16xf32>
// CHECK-NEXT: axes [2, 4096, 16]
// CHECK: %[[PART:.+]] = fuse_kernel.reduce partial
// CHECK: fuse_kernel.store %[[PART]], %{{.+}}[d0, d2] over [0, 2]
// CHECK: fuse_kernel.kernel ins(%[[PARTS]] :
// CHECK-NEXT: axes [2, 16, 1] {{.+}} ranges [2, 2, 2, 16, 16, 16] attributes {auxiliary
func.func @a_long_row(%X: tensor<2x4096xf32>, %OUT: tensor<2xf32>) -> tensor<2xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<2x4096xf32>) outs(%OUT : tensor<2xf32>) -> tensor<2xf32>
      axes [2, 4096, 1] offsets ([d0 * 4096 + d1], [d0]) bounds [8192]
      collapsed ranges [2, 2, 2, 4096, 4096, 4096]
      schedule<vector_axis = inner, inner_threads = 64, split = 4> {
  ^bb0(%x: tensor<2x4096xf32>, %out: tensor<2xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<2x4096xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<2xf32>
  }
  return %r : tensor<2xf32>
}

// CHECK-LABEL: func @points_that_wait_get_a_third_kernel
// CHECK: fuse_kernel.reduce partial
// CHECK: description = "finish of
// CHECK: description = "rest of
// CHECK: arith.divf
func.func @points_that_wait_get_a_third_kernel(%X: tensor<2x4096xf32>, %OUT: tensor<2x4096xf32>) -> tensor<2x4096xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<2x4096xf32>) outs(%OUT : tensor<2x4096xf32>) -> tensor<2x4096xf32>
      axes [2, 4096, 1] offsets ([d0 * 4096 + d1], [d0 * 4096 + d1]) bounds [8192]
      collapsed ranges [2, 2, 2, 4096, 4096, 4096]
      schedule<vector_axis = inner, inner_threads = 64, split = 4> {
  ^bb0(%x: tensor<2x4096xf32>, %out: tensor<2x4096xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<2x4096xf32> -> f32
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
    fuse_kernel.store %y, %out[d0, d1] over [0, 1] : f32, tensor<2x4096xf32>
  }
  return %r : tensor<2x4096xf32>
}

// CHECK-LABEL: func @columns_that_groups_share
// CHECK: axes [512, 64, 8]
// CHECK: fuse_kernel.reduce partial %{{.+}} over [0]
// CHECK: axes [64, 8, 1]
// CHECK: fuse_kernel.reduce %{{.+}} over [1]
func.func @columns_that_groups_share(%X: tensor<512x64xf32>, %OUT: tensor<512xf32>, %OUT2: tensor<64xf32>) -> (tensor<512xf32>, tensor<64xf32>) {
  %r:2 = fuse_kernel.kernel ins(%X : tensor<512x64xf32>) outs(%OUT, %OUT2 : tensor<512xf32>, tensor<64xf32>) -> tensor<512xf32>, tensor<64xf32>
      axes [512, 64, 1] offsets ([d0 * 64 + d1], [d0], [d0]) bounds [32768]
      collapsed ranges [512, 512, 512, 64, 64, 64]
      schedule<vector_axis = inner, inner_threads = 64, groups = 8, hold = registers> {
  ^bb0(%x: tensor<512x64xf32>, %out: tensor<512xf32>, %out2: tensor<64xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<512x64xf32> -> f32
    %row = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    %column = fuse_kernel.reduce %v over [0] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %row, %out[d0] over [0] : f32, tensor<512xf32>
    fuse_kernel.store %column, %out2[d1] over [1] : f32, tensor<64xf32>
  }
  return %r#0, %r#1 : tensor<512xf32>, tensor<64xf32>
}

// CHECK-LABEL: func @split_k
// CHECK: axes [16, 16, 4096, 1, 1, 4]
// CHECK: %[[PART:.+]] = fuse_kernel.contract
// CHECK-NEXT: fuse_kernel.store %[[PART]], %{{.+}}[d5, 0, d0, d1]
// CHECK: fuse_kernel.reduce %{{.+}} over [2]
// CHECK: math.tanh
func.func @split_k(%X: tensor<16x4096xf32>, %Y: tensor<4096x16xf32>, %OUT: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %r = fuse_kernel.kernel ins(%X, %Y : tensor<16x4096xf32>, tensor<4096x16xf32>) outs(%OUT : tensor<16x16xf32>) -> tensor<16x16xf32>
      axes [16, 16, 4096, 1, 1, 1] offsets ([d0 * 4096 + d1], [d0 * 16 + d1], [d0 * 16 + d1]) bounds [65536]
      collapsed
      schedule<tiled = 1, tile_width = 16, tile_height = 16, tile_depth = 16, split_k = 4> {
  ^bb0(%x: tensor<16x4096xf32>, %y: tensor<4096x16xf32>, %out: tensor<16x16xf32>):
    %a = fuse_kernel.load %x[d0, d2] : tensor<16x4096xf32> -> f32
    %b = fuse_kernel.load %y[d2, d1] : tensor<4096x16xf32> -> f32
    %s = fuse_kernel.contract %a, %b : (f32, f32) -> f32
    %t = math.tanh %s : f32
    fuse_kernel.store %t, %out[d0, d1] over [0, 1, 4] : f32, tensor<16x16xf32>
  }
  return %r : tensor<16x16xf32>
}
