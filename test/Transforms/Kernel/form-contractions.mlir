// RUN: fuse-opt %s --fuse-form-contractions | FileCheck %s
// RUN: fuse-opt %s --fuse-form-contractions=explain 2>&1 >/dev/null | FileCheck %s --check-prefix=EXPLAIN
// RUN: fuse-opt %s --fuse-form-contractions=schedule=tiled=0 | FileCheck %s --check-prefix=PLAIN

// EXPLAIN: remark: matrix product not tiled: it is too small
// PLAIN-NOT: fuse_kernel.contract

// CHECK-LABEL: func @a_sum_of_products
// CHECK: axes [64, 128, 32, 1, 1, 1] {{.+}} collapsed
// CHECK-DAG: %[[A:.+]] = fuse_kernel.load %{{.+}}[d0, d2]
// CHECK-DAG: %[[B:.+]] = fuse_kernel.load %{{.+}}[d2, d1]
// CHECK: fuse_kernel.contract %[[A]], %[[B]]
func.func @a_sum_of_products(%X: tensor<64x32xf32>, %Y: tensor<32x128xf32>, %OUT: tensor<64x128xf32>) -> tensor<64x128xf32> {
  %r = fuse_kernel.kernel ins(%X, %Y : tensor<64x32xf32>, tensor<32x128xf32>) outs(%OUT : tensor<64x128xf32>) -> tensor<64x128xf32>
      axes [64, 128, 32] offsets ([d0 * 32 + d1], [d0 * 128 + d1], [d0 * 128 + d1]) bounds [8192] {
  ^bb0(%x: tensor<64x32xf32>, %y: tensor<32x128xf32>, %out: tensor<64x128xf32>):
    %a = fuse_kernel.load %x[d0, d2] : tensor<64x32xf32> -> f32
    %b = fuse_kernel.load %y[d2, d1] : tensor<32x128xf32> -> f32
    %ab = arith.mulf %a, %b : f32
    %s = fuse_kernel.reduce %ab over [2] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0, d1] over [0, 1] : f32, tensor<64x128xf32>
  }
  return %r : tensor<64x128xf32>
}

// CHECK-LABEL: func @n_runs_along_the_result
// CHECK: axes [128, 64, 32, 1, 1, 1]
func.func @n_runs_along_the_result(%X: tensor<64x32xf32>, %Y: tensor<32x128xf32>, %OUT: tensor<128x64xf32>) -> tensor<128x64xf32> {
  %r = fuse_kernel.kernel ins(%X, %Y : tensor<64x32xf32>, tensor<32x128xf32>) outs(%OUT : tensor<128x64xf32>) -> tensor<128x64xf32>
      axes [64, 128, 32] offsets ([d0 * 32 + d1], [d0 * 128 + d1], [d0 * 64 + d1]) bounds [8192] {
  ^bb0(%x: tensor<64x32xf32>, %y: tensor<32x128xf32>, %out: tensor<128x64xf32>):
    %a = fuse_kernel.load %x[d0, d2] : tensor<64x32xf32> -> f32
    %b = fuse_kernel.load %y[d2, d1] : tensor<32x128xf32> -> f32
    %ab = arith.mulf %a, %b : f32
    %s = fuse_kernel.reduce %ab over [2] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d1, d0] over [0, 1] : f32, tensor<128x64xf32>
  }
  return %r : tensor<128x64xf32>
}

// CHECK-LABEL: func @a_small_product_stays_a_reduction
// CHECK-NOT: fuse_kernel.contract
func.func @a_small_product_stays_a_reduction(%X: tensor<3x3xf32>, %Y: tensor<3x3xf32>, %OUT: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %r = fuse_kernel.kernel ins(%X, %Y : tensor<3x3xf32>, tensor<3x3xf32>) outs(%OUT : tensor<3x3xf32>) -> tensor<3x3xf32>
      axes [3, 3, 3] offsets ([d0 * 3 + d1], [d0 * 3 + d1], [d0 * 3 + d1]) bounds [9] {
  ^bb0(%x: tensor<3x3xf32>, %y: tensor<3x3xf32>, %out: tensor<3x3xf32>):
    %a = fuse_kernel.load %x[d0, d2] : tensor<3x3xf32> -> f32
    %b = fuse_kernel.load %y[d2, d1] : tensor<3x3xf32> -> f32
    %ab = arith.mulf %a, %b : f32
    %s = fuse_kernel.reduce %ab over [2] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0, d1] over [0, 1] : f32, tensor<3x3xf32>
  }
  return %r : tensor<3x3xf32>
}
