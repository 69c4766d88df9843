// RUN: fuse-opt %s --fuse-form-kernels --fuse-copy-carried | FileCheck %s
// RUN: fuse-opt %s --fuse-plan-buffers | FileCheck %s --check-prefix=FREED

!t = tensor<4xf32>

// CHECK-LABEL: func @only_a_donated_argument_is_carried_as_it_is
// CHECK: %[[COPY:.+]] = fuse_kernel.kernel ins(%arg0 :
// CHECK: scf.for {{.*}} = %[[COPY]], %{{.+}} = %arg1)
// CHECK-NEXT: scf.yield
// FREED-LABEL: func @only_a_donated_argument_is_carried_as_it_is
// FREED: %[[LOOP:.+]]:2 = scf.for
// FREED: gpu.dealloc %[[LOOP]]#1
// FREED-NEXT: return %[[LOOP]]#0
func.func @only_a_donated_argument_is_carried_as_it_is(%x: !t, %y: !t {fuse.donated}, %n: index) -> !t {
  %r:2 = scf.for %i = %n to %n step %n iter_args(%a = %x, %b = %y) -> (!t, !t) {
    scf.yield %b, %a : !t, !t
  }
  return %r#0 : !t
}

// CHECK-LABEL: func @a_branch_hands_on_what_is_dead_after_it
// CHECK: scf.if
// CHECK-NEXT: scf.yield
// CHECK-NEXT: else
// CHECK: fuse_kernel.kernel ins(%arg0 :
// FREED-LABEL: func @a_branch_hands_on_what_is_dead_after_it
// FREED: %[[Y:.+]] = gpu.alloc
// FREED: scf.if
// FREED-NEXT: scf.yield %[[Y]]
// FREED-NEXT: else
// FREED-NEXT: gpu.dealloc %[[Y]]
func.func @a_branch_hands_on_what_is_dead_after_it(%x: !t, %c: i1) -> !t {
  %y = fuse.map %x : (!t) -> !t {
  ^bb0(%e: f32):
    %minus = arith.negf %e : f32
    fuse.yield %minus : f32
  }
  %r = scf.if %c -> !t {
    scf.yield %y : !t
  } else {
    scf.yield %x : !t
  }
  return %r : !t
}
