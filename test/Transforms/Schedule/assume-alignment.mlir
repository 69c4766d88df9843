// RUN: fuse-opt %s --fuse-assume-alignment | FileCheck %s

// CHECK-LABEL: func @a_row_length_is_a_multiple
// CHECK: axes [64, (s0 floordiv 4) * 4, 1] {{.+}} assume_zero [s0 mod 4]
func.func @a_row_length_is_a_multiple(%X: tensor<64x?xf32>, %OUT: tensor<64xf32>, %n: index {fuse.example = array<i64: 1000>}) -> tensor<64xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<64x?xf32>) outs(%OUT : tensor<64xf32>) sizes(%n) -> tensor<64xf32>
      axes [64, s0, 1] offsets ([d0 * s0 + d1], [d0]) bounds [64 * s0]
      class example collapsed {
  ^bb0(%x: tensor<64x?xf32>, %out: tensor<64xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<64x?xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<64xf32>
  }
  return %r : tensor<64xf32>
}

// CHECK-LABEL: func @a_count_of_rows_gains_nothing
// CHECK-NOT: assume_zero
func.func @a_count_of_rows_gains_nothing(%X: tensor<?x64xf32>, %OUT: tensor<?xf32>, %n: index {fuse.example = array<i64: 1000>}) -> tensor<?xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<?x64xf32>) outs(%OUT : tensor<?xf32>) sizes(%n) -> tensor<?xf32>
      axes [s0, 64, 1] offsets ([d0 * 64 + d1], [d0]) bounds [64 * s0]
      class example collapsed {
  ^bb0(%x: tensor<?x64xf32>, %out: tensor<?xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<?x64xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

// CHECK-LABEL: func @the_depth_of_a_contraction
// CHECK: assume_zero [s0 mod 2]
func.func @the_depth_of_a_contraction(%X: tensor<64x?xf32>, %Y: tensor<?x64xf32>, %OUT: tensor<64x64xf32>, %n: index {fuse.example = array<i64: 1002>}) -> tensor<64x64xf32> {
  %r = fuse_kernel.kernel ins(%X, %Y : tensor<64x?xf32>, tensor<?x64xf32>) outs(%OUT : tensor<64x64xf32>) sizes(%n) -> tensor<64x64xf32>
      axes [64, 64, s0, 1, 1, 1] offsets ([d0 * s0 + d1], [d0 * 64 + d1], [d0 * 64 + d1]) bounds [4096 * s0]
      class example collapsed {
  ^bb0(%x: tensor<64x?xf32>, %y: tensor<?x64xf32>, %out: tensor<64x64xf32>):
    %a = fuse_kernel.load %x[d0, d2] : tensor<64x?xf32> -> f32
    %b = fuse_kernel.load %y[d2, d1] : tensor<?x64xf32> -> f32
    %s = fuse_kernel.contract %a, %b : (f32, f32) -> f32
    fuse_kernel.store %s, %out[d0, d1] over [0, 1, 4] : f32, tensor<64x64xf32>
  }
  return %r : tensor<64x64xf32>
}

// CHECK-LABEL: func @the_general_variant_assumes_nothing
// CHECK-NOT: assume_zero
func.func @the_general_variant_assumes_nothing(%X: tensor<64x?xf32>, %OUT: tensor<64xf32>, %n: index {fuse.example = array<i64: 1000>}) -> tensor<64xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<64x?xf32>) outs(%OUT : tensor<64xf32>) sizes(%n) -> tensor<64xf32>
      axes [64, s0, 1] offsets ([d0 * s0 + d1], [d0]) bounds [64 * s0]
      class general collapsed {
  ^bb0(%x: tensor<64x?xf32>, %out: tensor<64xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<64x?xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<64xf32>
  }
  return %r : tensor<64xf32>
}
