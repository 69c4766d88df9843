// RUN: fuse-opt %s --fuse-emit-guards | FileCheck %s --implicit-check-not=assume_

// CHECK-LABEL: func @the_last_facts_are_a_guard
// CHECK: %[[HOLDS:.+]] = arith.cmpi sge
// CHECK: cf.assert %[[HOLDS]], {{.+}} {fuse.guard}
// CHECK-NEXT: fuse_kernel.kernel
func.func @the_last_facts_are_a_guard(%OUT: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %r = fuse_kernel.variants outs(%OUT : tensor<?xf32>) -> tensor<?xf32> {
    %k = fuse_kernel.kernel outs(%OUT : tensor<?xf32>) sizes(%n) -> tensor<?xf32>
        axes [s0] offsets ([d0]) bounds [s0] assume_nonnegative [s0 - 8] {
    ^bb0(%out: tensor<?xf32>):
      %zero = arith.constant 0.0 : f32
      fuse_kernel.store %zero, %out[d0] over [0] : f32, tensor<?xf32>
    }
    fuse.yield %k : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

// CHECK-LABEL: func @a_variant_that_cannot_be_reached_is_dropped
// CHECK: %[[HOLDS:.+]] = arith.cmpi eq
// CHECK-NEXT: scf.if %[[HOLDS]]
// CHECK-NOT: scf.if
// CHECK: } else {
// CHECK-NEXT: fuse_kernel.kernel
func.func @a_variant_that_cannot_be_reached_is_dropped(%OUT: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %r = fuse_kernel.variants outs(%OUT : tensor<?xf32>) -> tensor<?xf32> {
    %k = fuse_kernel.kernel outs(%OUT : tensor<?xf32>) sizes(%n) -> tensor<?xf32>
        axes [s0] offsets ([d0]) bounds [s0] assume_zero [s0 mod 4] {
    ^bb0(%out: tensor<?xf32>):
      %zero = arith.constant 0.0 : f32
      fuse_kernel.store %zero, %out[d0] over [0] : f32, tensor<?xf32>
    }
    fuse.yield %k : tensor<?xf32>
  }, {
    %k = fuse_kernel.kernel outs(%OUT : tensor<?xf32>) sizes(%n) -> tensor<?xf32>
        axes [s0] offsets ([d0]) bounds [s0] assume_zero [s0 mod 4] assume_nonnegative [s0 - 8] {
    ^bb0(%out: tensor<?xf32>):
      %zero = arith.constant 0.0 : f32
      fuse_kernel.store %zero, %out[d0] over [0] : f32, tensor<?xf32>
    }
    fuse.yield %k : tensor<?xf32>
  }, {
    %k = fuse_kernel.kernel outs(%OUT : tensor<?xf32>) sizes(%n) -> tensor<?xf32>
        axes [s0] offsets ([d0]) bounds [s0] {
    ^bb0(%out: tensor<?xf32>):
      %zero = arith.constant 0.0 : f32
      fuse_kernel.store %zero, %out[d0] over [0] : f32, tensor<?xf32>
    }
    fuse.yield %k : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}
