// A put fuses with its updates, sees through views, and is in place if it may be.
// RUN: fuse-opt %s --split-input-file --verify-diagnostics --fuse-fusion-pipeline --fuse-outline | FileCheck %s

!x = tensor<8x6xf32>
!u = tensor<3x4xf32>
!i = tensor<3x4xi32>

// CHECK-LABEL: func @through_a_reshape
// CHECK-SAME: (%[[X:[^:]+]]:
// CHECK: fuse_kernel.kernel {{.+}} outs(%[[X]] :
// CHECK: math.exp
// CHECK: fuse_kernel.store {{.+}} with({{.+}}) if
// CHECK-NOT: fuse_kernel.kernel
func.func @through_a_reshape(%x: !x {fuse.donated}, %u: !u, %i: !i) -> !x {
  %n = arith.constant 12 : index
  %e = fuse.exp %u : !u
  %rows = fuse.reshape %x : !x to tensor<12x4xf32>
  %p = fuse.put %e into %rows at affine_map<(k, i, j) -> (k, j)> with %i below %n
      : !u, !i into tensor<12x4xf32> {
  ^bb0(%old: f32, %new: f32):
    fuse.yield %new : f32
  }
  %y = fuse.reshape %p : tensor<12x4xf32> to !x
  return %y : !x
}

// CHECK-LABEL: func @a_base_that_is_needed_later
// CHECK: %[[COPY:.+]] = fuse_kernel.kernel
// CHECK: fuse_kernel.kernel {{.+}} outs(%[[COPY]] :
func.func @a_base_that_is_needed_later(%x: !x {fuse.donated}, %u: !u, %i: !i) -> (!x, !x) {
  %n = arith.constant 8 : index
  %p = fuse.put %u into %x at affine_map<(k, i, j) -> (k, j)> with %i below %n
      : !u, !i into !x {
  ^bb0(%old: f32, %new: f32):
    fuse.yield %new : f32
  }
  return %p, %x : !x, !x
}

// Updates that come from the base are stored first, since they are few.
// CHECK-LABEL: func @updates_from_the_base
// CHECK-SAME: (%[[X:[^:]+]]:
// CHECK: math.exp
// CHECK: fuse_kernel.kernel {{.+}} outs(%[[X]] :
// CHECK-NOT: fuse_kernel.kernel
func.func @updates_from_the_base(%x: !x {fuse.donated}, %i: !i) -> !x {
  %n = arith.constant 8 : index
  %u = fuse.view %x at affine_map<(i, j) -> (i, j)> : !x to !u
  %e = fuse.exp %u : !u
  %p = fuse.put %e into %x at affine_map<(k, i, j) -> (k, j)> with %i below %n
      : !u, !i into !x {
  ^bb0(%old: f32, %new: f32):
    fuse.yield %new : f32
  }
  return %p : !x
}

// -----

func.func @a_limit_past_the_base(%x: tensor<8xf32>, %u: tensor<3xf32>, %i: tensor<3xi64>) -> tensor<8xf32> {
  %n = arith.constant 9 : index
  // expected-error @below {{a put lies outside its base along axis 0 ([3] into [8])}}
  %p = fuse.put %u into %x at affine_map<(k, i) -> (k)> with %i below %n
      : tensor<3xf32>, tensor<3xi64> into tensor<8xf32> {
  ^bb0(%old: f32, %new: f32):
    fuse.yield %new : f32
  }
  return %p : tensor<8xf32>
}
