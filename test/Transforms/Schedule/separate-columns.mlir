// RUN: fuse-opt %s --fuse-separate-columns | FileCheck %s

// CHECK-LABEL: func @sums_that_fit_registers_stay
// CHECK: fuse_kernel.kernel
// CHECK-NOT: fuse_kernel.kernel
func.func @sums_that_fit_registers_stay(%X: tensor<4096x1024xf32>, %OUT: tensor<4096xf32>, %OUT2: tensor<1024xf32>) -> (tensor<4096xf32>, tensor<1024xf32>) {
  %r:2 = fuse_kernel.kernel ins(%X : tensor<4096x1024xf32>) outs(%OUT, %OUT2 : tensor<4096xf32>, tensor<1024xf32>) -> tensor<4096xf32>, tensor<1024xf32>
      axes [4096, 1024, 1] offsets ([d0 * 1024 + d1], [d0], [d0]) bounds [4194304]
      collapsed ranges [4096, 4096, 4096, 1024, 1024, 1024] {
  ^bb0(%x: tensor<4096x1024xf32>, %out: tensor<4096xf32>, %out2: tensor<1024xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<4096x1024xf32> -> f32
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
    fuse_kernel.store %row, %out[d0] over [0] : f32, tensor<4096xf32>
    fuse_kernel.store %column, %out2[d1] over [1] : f32, tensor<1024xf32>
  }
  return %r#0, %r#1 : tensor<4096xf32>, tensor<1024xf32>
}

// CHECK-LABEL: func @those_of_long_rows_do_not
// CHECK: axes [64, 500000, 1]
// CHECK-NOT: over [0] identity
// CHECK: axes [500000, 64, 1] {{.+}} attributes {auxiliary}
// CHECK: fuse_kernel.load %{{.+}}[d1, d0]
// CHECK: fuse_kernel.reduce %{{.+}} over [1]
func.func @those_of_long_rows_do_not(%X: tensor<64x500000xf32>, %OUT: tensor<64xf32>, %OUT2: tensor<500000xf32>) -> (tensor<64xf32>, tensor<500000xf32>) {
  %r:2 = fuse_kernel.kernel ins(%X : tensor<64x500000xf32>) outs(%OUT, %OUT2 : tensor<64xf32>, tensor<500000xf32>) -> tensor<64xf32>, tensor<500000xf32>
      axes [64, 500000, 1] offsets ([d0 * 500000 + d1], [d0], [d0]) bounds [32000000]
      collapsed ranges [64, 64, 64, 500000, 500000, 500000] {
  ^bb0(%x: tensor<64x500000xf32>, %out: tensor<64xf32>, %out2: tensor<500000xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<64x500000xf32> -> f32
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
    fuse_kernel.store %row, %out[d0] over [0] : f32, tensor<64xf32>
    fuse_kernel.store %column, %out2[d1] over [1] : f32, tensor<500000xf32>
  }
  return %r#0, %r#1 : tensor<64xf32>, tensor<500000xf32>
}
