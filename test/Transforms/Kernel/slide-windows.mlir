// RUN: fuse-opt %s --mlir-print-local-scope --fuse-slide-windows | FileCheck %s

module attributes {fuse.target = "gfx942:units=38"} {

// CHECK-LABEL: func @four_rows_share_six_loads
// CHECK: axes [256, 1024, 1]
// CHECK-NOT: fuse_kernel.reduce
// CHECK-COUNT-6: fuse_kernel.load
// CHECK-NOT: fuse_kernel.load
// CHECK-COUNT-4: fuse_kernel.store
func.func @four_rows_share_six_loads(%X: tensor<1028x1024xf32>, %OUT: tensor<1024x1024xf32>) -> tensor<1024x1024xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<1028x1024xf32>) outs(%OUT : tensor<1024x1024xf32>) -> tensor<1024x1024xf32>
      axes [1024, 1024, 3] offsets ([d0 * 1024 + d1], [d0 * 1024 + d1]) bounds [1052672] {
  ^bb0(%x: tensor<1028x1024xf32>, %out: tensor<1024x1024xf32>):
    %a = fuse_kernel.load %x[d0 + d2, d1] : tensor<1028x1024xf32> -> f32
    %s = fuse_kernel.reduce %a over [2] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0, d1] over [0, 1] : f32, tensor<1024x1024xf32>
  }
  return %r : tensor<1024x1024xf32>
}

// CHECK-LABEL: func @a_short_row_is_no_window
// CHECK: fuse_kernel.reduce
func.func @a_short_row_is_no_window(%X: tensor<1024x3xf32>, %OUT: tensor<1024xf32>) -> tensor<1024xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<1024x3xf32>) outs(%OUT : tensor<1024xf32>) -> tensor<1024xf32>
      axes [1024, 3] offsets ([d0 * 3 + d1], [d0]) bounds [3072] {
  ^bb0(%x: tensor<1024x3xf32>, %out: tensor<1024xf32>):
    %a = fuse_kernel.load %x[d0, d1] : tensor<1024x3xf32> -> f32
    %s = fuse_kernel.reduce %a over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<1024xf32>
  }
  return %r : tensor<1024xf32>
}

// CHECK-LABEL: func @the_heads_of_a_token_are_rows
// CHECK: fuse_kernel.reduce
func.func @the_heads_of_a_token_are_rows(%X: tensor<1024x768xf32>, %OUT: tensor<1024x12xf32>) -> tensor<1024x12xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<1024x768xf32>) outs(%OUT : tensor<1024x12xf32>) -> tensor<1024x12xf32>
      axes [1024, 12, 64] offsets ([d0 * 768 + d1], [d0 * 12 + d1]) bounds [786432] {
  ^bb0(%x: tensor<1024x768xf32>, %out: tensor<1024x12xf32>):
    %a = fuse_kernel.load %x[d0, d1 * 64 + d2] : tensor<1024x768xf32> -> f32
    %s = fuse_kernel.reduce %a over [2] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0, d1] over [0, 1] : f32, tensor<1024x12xf32>
  }
  return %r : tensor<1024x12xf32>
}

}
