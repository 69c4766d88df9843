// RUN: fuse-opt %s --fuse-separate-layouts | FileCheck %s

// CHECK-LABEL: func @interleaved_rows_are_summed_as_columns
// CHECK: %[[PARTS:.+]] = fuse_kernel.kernel {{.+}} -> tensor<8x64x5xf32>
// CHECK: fuse_kernel.reduce %{{.+}} over [1] identity
// CHECK: fuse_kernel.kernel ins(%[[PARTS]] :
// CHECK-NEXT: axes [8, 1, 64, 5]
// CHECK: fuse_kernel.reduce %{{.+}} over [3] identity
func.func @interleaved_rows_are_summed_as_columns(%X: tensor<8x4000x64x5xf32>, %OUT: tensor<8x64xf32>) -> tensor<8x64xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<8x4000x64x5xf32>) outs(%OUT : tensor<8x64xf32>) -> tensor<8x64xf32>
      axes [8, 4000, 64, 5] offsets ([d0 * 1280000 + d1 * 320 + d2 * 5 + d3], [d0 * 64 + d1]) bounds [10240000] {
  ^bb0(%x: tensor<8x4000x64x5xf32>, %out: tensor<8x64xf32>):
    %v = fuse_kernel.load %x[d0, d1, d2, d3] : tensor<8x4000x64x5xf32> -> f32
    %s = fuse_kernel.reduce %v over [1, 3] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0, d2] over [0, 2] : f32, tensor<8x64xf32>
  }
  return %r : tensor<8x64xf32>
}

// CHECK-LABEL: func @a_transposed_store_gets_its_own_kernel
// CHECK: fuse_kernel.kernel {{.+}} -> tensor<1024x1024xf32>
// CHECK-NOT: fuse_kernel.reduce
// CHECK: fuse_kernel.kernel {{.+}} -> tensor<1024xf32>
// CHECK: fuse_kernel.reduce
func.func @a_transposed_store_gets_its_own_kernel(%X: tensor<1024x1024xf32>, %OUT: tensor<1024xf32>, %OUT2: tensor<1024x1024xf32>) -> (tensor<1024xf32>, tensor<1024x1024xf32>) {
  %r:2 = fuse_kernel.kernel ins(%X : tensor<1024x1024xf32>) outs(%OUT, %OUT2 : tensor<1024xf32>, tensor<1024x1024xf32>) -> tensor<1024xf32>, tensor<1024x1024xf32>
      axes [1024, 1024] offsets ([d0 * 1024 + d1], [d0], [d0 * 1024 + d1]) bounds [1048576] {
  ^bb0(%x: tensor<1024x1024xf32>, %out: tensor<1024xf32>, %out2: tensor<1024x1024xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<1024x1024xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<1024xf32>
    fuse_kernel.store %v, %out2[d1, d0] over [0, 1] : f32, tensor<1024x1024xf32>
  }
  return %r#0, %r#1 : tensor<1024xf32>, tensor<1024x1024xf32>
}

// CHECK-LABEL: func @a_small_one_stays
// CHECK: fuse_kernel.kernel
// CHECK-NOT: fuse_kernel.kernel
func.func @a_small_one_stays(%X: tensor<32x32xf32>, %OUT: tensor<32xf32>, %OUT2: tensor<32x32xf32>) -> (tensor<32xf32>, tensor<32x32xf32>) {
  %r:2 = fuse_kernel.kernel ins(%X : tensor<32x32xf32>) outs(%OUT, %OUT2 : tensor<32xf32>, tensor<32x32xf32>) -> tensor<32xf32>, tensor<32x32xf32>
      axes [32, 32] offsets ([d0 * 32 + d1], [d0], [d0 * 32 + d1]) bounds [1024] {
  ^bb0(%x: tensor<32x32xf32>, %out: tensor<32xf32>, %out2: tensor<32x32xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<32x32xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<32xf32>
    fuse_kernel.store %v, %out2[d1, d0] over [0, 1] : f32, tensor<32x32xf32>
  }
  return %r#0, %r#1 : tensor<32xf32>, tensor<32x32xf32>
}
