// RUN: fuse-opt %s --fuse-find-masks | FileCheck %s

!t = tensor<256x64xf32>

// CHECK-LABEL: func @a_comparison_of_positions
// CHECK: %[[S:.+]] = fuse_kernel.reduce
// CHECK: %[[SEEN:.+]] = fuse_kernel.within [d0 - d1]
// CHECK: arith.select %[[SEEN]], %[[S]], %
func.func @a_comparison_of_positions(%X: !t, %OUT: !t) -> !t {
  %result = fuse_kernel.kernel ins(%X : !t) outs(%OUT : !t) -> !t
      axes [256, 256, 64, 64] offsets ([d0 * 64 + d1], [d0 * 64 + d1]) bounds [16384] roles [0, 1, 2, 3] {
  ^bb0(%x: !t, %out: !t):
    %a = fuse_kernel.load %x[d0, d2] : !t -> f32
    %b = fuse_kernel.load %x[d1, d2] : !t -> f32
    %ab = arith.mulf %a, %b : f32
    %s = fuse_kernel.reduce %ab over [2] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%l: f32, %r: f32):
      %lr = arith.addf %l, %r : f32
      fuse.yield %lr : f32
    }
    %zero = arith.constant 0.0 : f32
    %row = fuse_kernel.position [d0] : i64
    %column = fuse_kernel.position [d1] : i64
    %later = arith.cmpi sgt, %column, %row : i64
    %masked = arith.select %later, %zero, %s : f32
    %c = fuse_kernel.load %x[d1, d3] : !t -> f32
    %mc = arith.mulf %masked, %c : f32
    %o = fuse_kernel.reduce %mc over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%l: f32, %r: f32):
      %lr = arith.addf %l, %r : f32
      fuse.yield %lr : f32
    }
    fuse_kernel.store %o, %out[d0, d3] over [0, 3] : f32, !t
  }
  return %result : !t
}

// CHECK-LABEL: func @a_band_has_two_bounds
// CHECK: fuse_kernel.within [d0 - d1, -d0 + d1 + 31]
func.func @a_band_has_two_bounds(%X: !t, %OUT: !t) -> !t {
  %result = fuse_kernel.kernel ins(%X : !t) outs(%OUT : !t) -> !t
      axes [256, 256, 64, 64] offsets ([d0 * 64 + d1], [d0 * 64 + d1]) bounds [16384] roles [0, 1, 2, 3] {
  ^bb0(%x: !t, %out: !t):
    %a = fuse_kernel.load %x[d0, d2] : !t -> f32
    %b = fuse_kernel.load %x[d1, d2] : !t -> f32
    %ab = arith.mulf %a, %b : f32
    %s = fuse_kernel.reduce %ab over [2] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%l: f32, %r: f32):
      %lr = arith.addf %l, %r : f32
      fuse.yield %lr : f32
    }
    %zero = arith.constant 0.0 : f32
    %row = fuse_kernel.position [d0] : i64
    %column = fuse_kernel.position [d1] : i64
    %c0 = arith.constant 0 : i64
    %c32 = arith.constant 32 : i64
    %gap = arith.subi %row, %column : i64
    %past = arith.cmpi sge, %gap, %c0 : i64
    %near = arith.cmpi slt, %gap, %c32 : i64
    %seen = arith.andi %past, %near : i1
    %masked = arith.select %seen, %s, %zero : f32
    %c = fuse_kernel.load %x[d1, d3] : !t -> f32
    %mc = arith.mulf %masked, %c : f32
    %o = fuse_kernel.reduce %mc over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%l: f32, %r: f32):
      %lr = arith.addf %l, %r : f32
      fuse.yield %lr : f32
    }
    fuse_kernel.store %o, %out[d0, d3] over [0, 3] : f32, !t
  }
  return %result : !t
}

// In 8 bits the positions wrap around.
// CHECK-LABEL: func @arithmetic_that_overflows_stays
// CHECK-NOT: fuse_kernel.within
// CHECK: arith.cmpi
// CHECK-NOT: fuse_kernel.within
func.func @arithmetic_that_overflows_stays(%X: !t, %OUT: !t) -> !t {
  %result = fuse_kernel.kernel ins(%X : !t) outs(%OUT : !t) -> !t
      axes [256, 256, 64, 64] offsets ([d0 * 64 + d1], [d0 * 64 + d1]) bounds [16384] roles [0, 1, 2, 3] {
  ^bb0(%x: !t, %out: !t):
    %a = fuse_kernel.load %x[d0, d2] : !t -> f32
    %b = fuse_kernel.load %x[d1, d2] : !t -> f32
    %ab = arith.mulf %a, %b : f32
    %s = fuse_kernel.reduce %ab over [2] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%l: f32, %r: f32):
      %lr = arith.addf %l, %r : f32
      fuse.yield %lr : f32
    }
    %zero = arith.constant 0.0 : f32
    %row = fuse_kernel.position [d0] : i64
    %column = fuse_kernel.position [d1] : i64
    %i = arith.trunci %row : i64 to i8
    %j = arith.trunci %column : i64 to i8
    %later = arith.cmpi sgt, %j, %i : i8
    %masked = arith.select %later, %zero, %s : f32
    %c = fuse_kernel.load %x[d1, d3] : !t -> f32
    %mc = arith.mulf %masked, %c : f32
    %o = fuse_kernel.reduce %mc over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%l: f32, %r: f32):
      %lr = arith.addf %l, %r : f32
      fuse.yield %lr : f32
    }
    fuse_kernel.store %o, %out[d0, d3] over [0, 3] : f32, !t
  }
  return %result : !t
}
