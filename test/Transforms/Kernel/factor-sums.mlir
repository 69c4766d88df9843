// RUN: fuse-opt %s --fuse-factor-sums | FileCheck %s

!t = tensor<256x64xf32>

// CHECK-LABEL: func @nothing_waits_for_the_maximum_or_the_sum
// CHECK: %[[S:.+]] = fuse_kernel.contract
// CHECK: %[[MAX:.+]] = fuse_kernel.reduce %[[S]]
// CHECK: %[[W:.+]] = fuse_kernel.weight %[[S]], %[[MAX]]
// CHECK: fuse_kernel.reduce %[[W]]
// CHECK: fuse_kernel.contract chained %[[W]]
// CHECK: arith.divf
// CHECK: fuse_kernel.store
func.func @nothing_waits_for_the_maximum_or_the_sum(%X: !t, %OUT: !t) -> !t {
  %result = fuse_kernel.kernel ins(%X : !t) outs(%OUT : !t) -> !t
      axes [256, 256, 64, 64, 1, 1] offsets ([d0 * 64 + d1], [d0 * 64 + d1]) bounds [16384] collapsed {
  ^bb0(%x: !t, %out: !t):
    %a = fuse_kernel.load %x[d0, d2] : !t -> f32
    %b = fuse_kernel.load %x[d1, d2] : !t -> f32
    %c = fuse_kernel.load %x[d1, d3] : !t -> f32
    %s = fuse_kernel.contract %a, %b : (f32, f32) -> f32
    %max = fuse_kernel.reduce %s over [1] identity [0xFF800000 : f32] : (f32) -> f32 {
    ^bb0(%l: f32, %r: f32):
      %lr = arith.maximumf %l, %r : f32
      fuse.yield %lr : f32
    }
    %shifted = arith.subf %s, %max : f32
    %e = math.exp %shifted : f32
    %sum = fuse_kernel.reduce %e over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%l: f32, %r: f32):
      %lr = arith.addf %l, %r : f32
      fuse.yield %lr : f32
    }
    %p = arith.divf %e, %sum : f32
    %o = fuse_kernel.contract chained %p, %c : (f32, f32) -> f32
    fuse_kernel.store %o, %out[d0, d3] over [0, 3, 4] : f32, !t
  }
  return %result : !t
}

// CHECK-LABEL: func @any_factor_of_a_row_moves_past_the_sum
// CHECK: %[[S:.+]] = fuse_kernel.contract
// CHECK: %[[SUM:.+]] = fuse_kernel.reduce %[[S]]
// CHECK: %[[O:.+]] = fuse_kernel.contract chained %[[S]]
// CHECK: arith.mulf %[[O]], %[[SUM]]
func.func @any_factor_of_a_row_moves_past_the_sum(%X: !t, %OUT: !t) -> !t {
  %result = fuse_kernel.kernel ins(%X : !t) outs(%OUT : !t) -> !t
      axes [256, 256, 64, 64, 1, 1] offsets ([d0 * 64 + d1], [d0 * 64 + d1]) bounds [16384] collapsed {
  ^bb0(%x: !t, %out: !t):
    %a = fuse_kernel.load %x[d0, d2] : !t -> f32
    %b = fuse_kernel.load %x[d1, d2] : !t -> f32
    %c = fuse_kernel.load %x[d1, d3] : !t -> f32
    %s = fuse_kernel.contract %a, %b : (f32, f32) -> f32
    %sum = fuse_kernel.reduce %s over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%l: f32, %r: f32):
      %lr = arith.addf %l, %r : f32
      fuse.yield %lr : f32
    }
    %p = arith.mulf %s, %sum : f32
    %o = fuse_kernel.contract chained %p, %c : (f32, f32) -> f32
    fuse_kernel.store %o, %out[d0, d3] over [0, 3, 4] : f32, !t
  }
  return %result : !t
}

// CHECK-LABEL: func @what_is_no_factor_keeps_its_sweep
// CHECK-NOT: fuse_kernel.weight
// CHECK: %[[P:.+]] = math.tanh
// CHECK: fuse_kernel.contract chained %[[P]]
func.func @what_is_no_factor_keeps_its_sweep(%X: !t, %OUT: !t) -> !t {
  %result = fuse_kernel.kernel ins(%X : !t) outs(%OUT : !t) -> !t
      axes [256, 256, 64, 64, 1, 1] offsets ([d0 * 64 + d1], [d0 * 64 + d1]) bounds [16384] collapsed {
  ^bb0(%x: !t, %out: !t):
    %a = fuse_kernel.load %x[d0, d2] : !t -> f32
    %b = fuse_kernel.load %x[d1, d2] : !t -> f32
    %c = fuse_kernel.load %x[d1, d3] : !t -> f32
    %s = fuse_kernel.contract %a, %b : (f32, f32) -> f32
    %max = fuse_kernel.reduce %s over [1] identity [0xFF800000 : f32] : (f32) -> f32 {
    ^bb0(%l: f32, %r: f32):
      %lr = arith.maximumf %l, %r : f32
      fuse.yield %lr : f32
    }
    %shifted = arith.subf %s, %max : f32
    %p = math.tanh %shifted : f32
    %o = fuse_kernel.contract chained %p, %c : (f32, f32) -> f32
    fuse_kernel.store %o, %out[d0, d3] over [0, 3, 4] : f32, !t
  }
  return %result : !t
}
