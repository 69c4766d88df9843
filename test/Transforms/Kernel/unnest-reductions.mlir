// RUN: fuse-opt %s --fuse-unnest-reductions | FileCheck %s

// CHECK-LABEL: func @a_short_sum_is_written_out
// CHECK: axes [4, 8, 1]
// CHECK: %[[A:.+]] = fuse_kernel.load %{{.+}}[d0, d1, 0]
// CHECK: %[[B:.+]] = fuse_kernel.load %{{.+}}[d0, d1, 1]
// CHECK: %[[FIRST:.+]] = arith.addf %{{.+}}, %[[A]]
// CHECK: %[[SUM:.+]] = arith.addf %[[FIRST]], %[[B]]
// CHECK: fuse_kernel.reduce %[[SUM]] over [1]
// CHECK-NOT: fuse_kernel.kernel
func.func @a_short_sum_is_written_out(%X: tensor<4x8x2xf32>, %OUT: tensor<4xf32>) -> tensor<4xf32> {
  %result = fuse_kernel.kernel ins(%X : tensor<4x8x2xf32>) outs(%OUT : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8, 2] offsets ([d0 * 16 + d1 * 2 + d2], [d0]) bounds [64] {
  ^bb0(%x: tensor<4x8x2xf32>, %out: tensor<4xf32>):
    %v = fuse_kernel.load %x[d0, d1, d2] : tensor<4x8x2xf32> -> f32
    %sum = fuse_kernel.reduce %v over [2] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%l: f32, %r: f32):
      %lr = arith.addf %l, %r : f32
      fuse.yield %lr : f32
    }
    %max = fuse_kernel.reduce %sum over [1] identity [0xFF800000 : f32] : (f32) -> f32 {
    ^bb0(%l: f32, %r: f32):
      %lr = arith.maximumf %l, %r : f32
      fuse.yield %lr : f32
    }
    fuse_kernel.store %max, %out[d0] over [0] : f32, tensor<4xf32>
  }
  return %result : tensor<4xf32>
}

// CHECK-LABEL: func @a_long_sum_runs_first
// CHECK: %[[SUMS:.+]] = fuse_kernel.kernel {{.+}} -> tensor<4x8xf32>
// CHECK: fuse_kernel.reduce {{.+}} over [2]
// CHECK-NOT: fuse_kernel.reduce
// CHECK: fuse_kernel.kernel ins(%[[SUMS]] :
// CHECK: fuse_kernel.reduce {{.+}} over [1]
func.func @a_long_sum_runs_first(%X: tensor<4x8x1000xf32>, %OUT: tensor<4xf32>) -> tensor<4xf32> {
  %result = fuse_kernel.kernel ins(%X : tensor<4x8x1000xf32>) outs(%OUT : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8, 1000] offsets ([d0 * 8000 + d1 * 1000 + d2], [d0]) bounds [32000] {
  ^bb0(%x: tensor<4x8x1000xf32>, %out: tensor<4xf32>):
    %v = fuse_kernel.load %x[d0, d1, d2] : tensor<4x8x1000xf32> -> f32
    %sum = fuse_kernel.reduce %v over [2] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%l: f32, %r: f32):
      %lr = arith.addf %l, %r : f32
      fuse.yield %lr : f32
    }
    %max = fuse_kernel.reduce %sum over [1] identity [0xFF800000 : f32] : (f32) -> f32 {
    ^bb0(%l: f32, %r: f32):
      %lr = arith.maximumf %l, %r : f32
      fuse.yield %lr : f32
    }
    fuse_kernel.store %max, %out[d0] over [0] : f32, tensor<4xf32>
  }
  return %result : tensor<4xf32>
}
