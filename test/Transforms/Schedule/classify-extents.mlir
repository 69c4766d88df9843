// RUN: fuse-opt %s --fuse-classify-extents | FileCheck %s

// CHECK-LABEL: func @a_held_row_has_a_longest_length
// CHECK: assume_nonnegative [{{.*}}s0 - 33, -s0 + 1024] collapsed ranges [9999, 9999, 9999, 33, 1024, 1024] {
func.func @a_held_row_has_a_longest_length(%X: tensor<9999x?xf32>, %OUT: tensor<9999x?xf32>, %n: index {fuse.example = array<i64: 1000>}) -> tensor<9999x?xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<9999x?xf32>) outs(%OUT : tensor<9999x?xf32>) sizes(%n) -> tensor<9999x?xf32>
      axes [9999, s0, 1] offsets ([d0 * s0 + d1], [d0 * s0 + d1]) bounds [9999 * s0]
      class example collapsed {
  ^bb0(%x: tensor<9999x?xf32>, %out: tensor<9999x?xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<9999x?xf32> -> f32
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
    fuse_kernel.store %y, %out[d0, d1] over [0, 1] : f32, tensor<9999x?xf32>
  }
  return %r : tensor<9999x?xf32>
}

// CHECK-LABEL: func @a_contraction_has_powers_of_four
// CHECK: ranges [65, 256, 256, 64, 64, 64, 64, 64, 64, 1, 1, 1]
func.func @a_contraction_has_powers_of_four(%X: tensor<?x64xf32>, %Y: tensor<64x64xf32>, %OUT: tensor<?x64xf32>, %n: index {fuse.example = array<i64: 100>}) -> tensor<?x64xf32> {
  %r = fuse_kernel.kernel ins(%X, %Y : tensor<?x64xf32>, tensor<64x64xf32>) outs(%OUT : tensor<?x64xf32>) sizes(%n) -> tensor<?x64xf32>
      axes [s0, 64, 64, 1, 1, 1] offsets ([d0 * 64 + d1], [d0 * 64 + d1], [d0 * 64 + d1]) bounds [4096 * s0]
      class example collapsed {
  ^bb0(%x: tensor<?x64xf32>, %y: tensor<64x64xf32>, %out: tensor<?x64xf32>):
    %a = fuse_kernel.load %x[d0, d2] : tensor<?x64xf32> -> f32
    %b = fuse_kernel.load %y[d2, d1] : tensor<64x64xf32> -> f32
    %s = fuse_kernel.contract %a, %b : (f32, f32) -> f32
    fuse_kernel.store %s, %out[d0, d1] over [0, 1, 4] : f32, tensor<?x64xf32>
  }
  return %r : tensor<?x64xf32>
}

// CHECK-LABEL: func @the_general_variant_has_wide_indices
// CHECK-NOT: assume_nonnegative
// CHECK: ranges [0, {{.+}} attributes {wide_indices}
func.func @the_general_variant_has_wide_indices(%X: tensor<?x64xf32>, %OUT: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<?x64xf32>) outs(%OUT : tensor<?xf32>) sizes(%n) -> tensor<?xf32>
      axes [s0, 64, 1] offsets ([d0 * 64 + d1], [d0]) bounds [64 * s0]
      class general collapsed {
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

// No tensor is large, but a dividend is.
// CHECK-LABEL: func @a_subscript_counts_in_a_dividend
// CHECK-NOT: wide_indices
// CHECK: fuse_kernel.store
// CHECK: wide_indices
func.func @a_subscript_counts_in_a_dividend(%X: tensor<8xf32>, %OUT: tensor<8xf32>, %I: i64) -> (tensor<8xf32>, tensor<8xf32>) {
  %narrow = fuse_kernel.kernel ins(%X : tensor<8xf32>) outs(%OUT : tensor<8xf32>) scalars(%I : i64) -> tensor<8xf32>
      axes [8, 1, 1] offsets ([d0], [d0]) bounds [8] class example collapsed {
  ^bb0(%x: tensor<8xf32>, %out: tensor<8xf32>, %i: i64):
    %zero = arith.constant 0 : i64
    %limit = fuse_kernel.position [1000] : i64
    %valid = arith.cmpi ult, %i, %limit : i64
    %checked = arith.select %valid, %i, %zero : i64
    %v = fuse_kernel.load %x[((d3 * 100003 + d0) floordiv 7) mod 8] with(%checked : i64) : tensor<8xf32> -> f32
    fuse_kernel.store %v, %out[d0] over [0] : f32, tensor<8xf32>
  }
  %wide = fuse_kernel.kernel ins(%X : tensor<8xf32>) outs(%OUT : tensor<8xf32>) scalars(%I : i64) -> tensor<8xf32>
      axes [8, 1, 1] offsets ([d0], [d0]) bounds [8] class example collapsed {
  ^bb0(%x: tensor<8xf32>, %out: tensor<8xf32>, %i: i64):
    %zero = arith.constant 0 : i64
    %limit = fuse_kernel.position [100000] : i64
    %valid = arith.cmpi ult, %i, %limit : i64
    %checked = arith.select %valid, %i, %zero : i64
    %v = fuse_kernel.load %x[((d3 * 100003 + d0) floordiv 7) mod 8] with(%checked : i64) : tensor<8xf32> -> f32
    fuse_kernel.store %v, %out[d0] over [0] : f32, tensor<8xf32>
  }
  return %narrow, %wide : tensor<8xf32>, tensor<8xf32>
}
