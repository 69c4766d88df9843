// RUN: fuse-opt %s --split-input-file --verify-diagnostics --fuse-collapse-axes | FileCheck %s

// CHECK-LABEL: func @a_map_has_only_rows
// CHECK: axes [15, 1, 1] {{.+}} collapsed
// CHECK: fuse_kernel.load %{{.+}}[d0 floordiv 5, d0 mod 5]
func.func @a_map_has_only_rows(%X: tensor<3x5xf32>, %OUT: tensor<3x5xf32>) -> tensor<3x5xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<3x5xf32>) outs(%OUT : tensor<3x5xf32>) -> tensor<3x5xf32>
      axes [3, 5] offsets ([d0 * 5 + d1], [d0 * 5 + d1]) bounds [15] {
  ^bb0(%x: tensor<3x5xf32>, %out: tensor<3x5xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<3x5xf32> -> f32
    fuse_kernel.store %v, %out[d0, d1] over [0, 1] : f32, tensor<3x5xf32>
  }
  return %r : tensor<3x5xf32>
}

// CHECK-LABEL: func @a_transposition_keeps_two_axes
// CHECK: axes [64, 32, 1]
func.func @a_transposition_keeps_two_axes(%X: tensor<32x64xf32>, %OUT: tensor<64x32xf32>) -> tensor<64x32xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<32x64xf32>) outs(%OUT : tensor<64x32xf32>) -> tensor<64x32xf32>
      axes [64, 32] offsets ([d0 * 64 + d1], [d0 * 32 + d1]) bounds [2048] {
  ^bb0(%x: tensor<32x64xf32>, %out: tensor<64x32xf32>):
    %v = fuse_kernel.load %x[d1, d0] : tensor<32x64xf32> -> f32
    fuse_kernel.store %v, %out[d0, d1] over [0, 1] : f32, tensor<64x32xf32>
  }
  return %r : tensor<64x32xf32>
}

// CHECK-LABEL: func @reduced_axes_become_the_inner_one
// CHECK: axes [8, 128, 1]
// CHECK: fuse_kernel.load %{{.+}}[d1 floordiv 64, d0, d1 mod 64]
// CHECK: fuse_kernel.reduce %{{.+}} over [1]
func.func @reduced_axes_become_the_inner_one(%X: tensor<2x8x64xf32>, %OUT: tensor<8xf32>) -> tensor<8xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<2x8x64xf32>) outs(%OUT : tensor<8xf32>) -> tensor<8xf32>
      axes [2, 8, 64] offsets ([d0 * 512 + d1 * 64 + d2], [d0]) bounds [1024] {
  ^bb0(%x: tensor<2x8x64xf32>, %out: tensor<8xf32>):
    %v = fuse_kernel.load %x[d0, d1, d2] : tensor<2x8x64xf32> -> f32
    %s = fuse_kernel.reduce %v over [0, 2] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d1] over [1] : f32, tensor<8xf32>
  }
  return %r : tensor<8xf32>
}

// CHECK-LABEL: func @rows_that_share_a_large_operand_are_neighbours
// CHECK: axes [8192, 1024, 1]
// CHECK: fuse_kernel.load %{{.+}}[d0 mod 2, d1] : tensor<2x1024xf32>
// CHECK: fuse_kernel.load %{{.+}}[d0 floordiv 2, d1] : tensor<4096x1024xf32>
func.func @rows_that_share_a_large_operand_are_neighbours(%X: tensor<2x1024xf32>, %W: tensor<4096x1024xf32>, %OUT: tensor<2x4096xf32>) -> tensor<2x4096xf32> {
  %r = fuse_kernel.kernel ins(%X, %W : tensor<2x1024xf32>, tensor<4096x1024xf32>) outs(%OUT : tensor<2x4096xf32>) -> tensor<2x4096xf32>
      axes [2, 4096, 1024] offsets ([d0 * 1024 + d1], [d0 * 1024 + d1], [d0 * 4096 + d1]) bounds [4194304] {
  ^bb0(%x: tensor<2x1024xf32>, %w: tensor<4096x1024xf32>, %out: tensor<2x4096xf32>):
    %a = fuse_kernel.load %x[d0, d2] : tensor<2x1024xf32> -> f32
    %b = fuse_kernel.load %w[d1, d2] : tensor<4096x1024xf32> -> f32
    %v = arith.mulf %a, %b : f32
    %s = fuse_kernel.reduce %v over [2] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0, d1] over [0, 1] : f32, tensor<2x4096xf32>
  }
  return %r : tensor<2x4096xf32>
}

// -----

// Attention, over the axes i, j, d and e, has no schedule yet.
func.func @nested_reductions(%X: tensor<64x16xf32>, %Y: tensor<64x16xf32>, %Z: tensor<64x16xf32>, %OUT: tensor<64x16xf32>) -> tensor<64x16xf32> {
  %r = fuse_kernel.kernel ins(%X, %Y, %Z : tensor<64x16xf32>, tensor<64x16xf32>, tensor<64x16xf32>) outs(%OUT : tensor<64x16xf32>) -> tensor<64x16xf32>
      axes [64, 64, 16, 16] offsets ([d0 * 16 + d1], [d0 * 16 + d1], [d0 * 16 + d1], [d0 * 16 + d1]) bounds [1024] {
  ^bb0(%x: tensor<64x16xf32>, %y: tensor<64x16xf32>, %z: tensor<64x16xf32>, %out: tensor<64x16xf32>):
    %query = fuse_kernel.load %x[d0, d2] : tensor<64x16xf32> -> f32
    %key = fuse_kernel.load %y[d1, d2] : tensor<64x16xf32> -> f32
    %qk = arith.mulf %query, %key : f32
    %score = fuse_kernel.reduce %qk over [2] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    %weight = math.exp %score : f32
    // expected-error @+1 {{cannot be scheduled: each reduction of this kernel must run along the axes [2] or along all the others}}
    %total = fuse_kernel.reduce %weight over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    %value = fuse_kernel.load %z[d1, d3] : tensor<64x16xf32> -> f32
    %weighted = arith.mulf %weight, %value : f32
    %s = fuse_kernel.reduce %weighted over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    %mean = arith.divf %s, %total : f32
    fuse_kernel.store %mean, %out[d0, d3] over [0, 3] : f32, tensor<64x16xf32>
  }
  return %r : tensor<64x16xf32>
}
