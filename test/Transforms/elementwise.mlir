// RUN: fuse-opt %s --fuse-decompose --fuse-elementwise | FileCheck %s --implicit-check-not=fuse.trace

!t = tensor<64x32xf32>

// CHECK-LABEL: func @clamps_fuse_as_basic_ops
// CHECK: fuse.trace -> tensor<64x32xf32> {
// CHECK-COUNT-2: arith.select
func.func @clamps_fuse_as_basic_ops(%x: !t, %low: f32, %high: f32) -> !t {
  %a = fuse.clamp_min %x, %low : (!t, f32) -> !t
  %b = fuse.clamp_max %a, %high : (!t, f32) -> !t
  return %b : !t
}

// CHECK-LABEL: func @only_what_is_used_outside_is_yielded
// CHECK: %[[R:.+]]:2 = fuse.trace -> tensor<64x32xf32>, tensor<64x32xf32> {
// CHECK-NOT: math.sin
// CHECK: return %[[R]]#1, %[[R]]#0
func.func @only_what_is_used_outside_is_yielded(%x: !t, %y: !t) -> (!t, !t) {
  %r:2 = fuse.stream -> !t, !t {
    %shared = fuse.add %x, %y : (!t, !t) -> !t
    %dropped = fuse.sin %shared : !t
    %left = fuse.exp %shared : !t
    %right = fuse.tanh %shared : !t
    %both = fuse.mul %left, %right : (!t, !t) -> !t
    fuse.yield %both, %left : !t, !t
  }
  return %r#0, %r#1 : !t, !t
}

// CHECK-LABEL: func @views_are_repeated_inside
// CHECK-NEXT: fuse.trace -> tensor<32x64xf32> {
// CHECK: math.exp
// CHECK: fuse.view
// CHECK: math.log
func.func @views_are_repeated_inside(%x: !t) -> tensor<32x64xf32> {
  %a = fuse.exp %x : !t
  %b = fuse.transpose %a axes [1, 0] : (!t) -> tensor<32x64xf32>
  %c = fuse.log %b : tensor<32x64xf32>
  return %c : tensor<32x64xf32>
}

// CHECK-LABEL: func @reductions_are_left_alone
// CHECK: %[[E:.+]] = fuse.trace
// CHECK: {{^}}    %{{.+}} = fuse.reduce %[[E]]
func.func @reductions_are_left_alone(%x: !t) -> tensor<64xf32> {
  %a = fuse.exp %x : !t
  %s = fuse.sum %a axes [1] : (!t) -> tensor<64xf32>
  return %s : tensor<64xf32>
}

// CHECK-LABEL: func @no_cycle_through_a_foreign_op
// CHECK: %[[E:.+]] = fuse.trace
// CHECK: tensor.insert %{{.+}} into %[[E]]
// CHECK: fuse.trace
func.func @no_cycle_through_a_foreign_op(%x: !t, %s: f32, %i: index) -> !t {
  %a = fuse.exp %x : !t
  %b = tensor.insert %s into %a[%i, %i] : !t
  %c = fuse.add %a, %b : (!t, !t) -> !t
  return %c : !t
}

func.func private @effect()

// CHECK-LABEL: func @nothing_crosses_an_effect
// CHECK: fuse.trace
// CHECK: call @effect
// CHECK: fuse.trace
func.func @nothing_crosses_an_effect(%x: !t) -> !t {
  %a = fuse.exp %x : !t
  call @effect() : () -> ()
  %b = fuse.log %a : !t
  return %b : !t
}

// CHECK-LABEL: func @a_slow_value_is_stored_rather_than_broadcast
// CHECK: fuse.trace -> tensor<4096xf32> {
// CHECK: fuse.trace -> tensor<8192x4096xf32> {
func.func @a_slow_value_is_stored_rather_than_broadcast(%x: tensor<8192x4096xf32>, %w: tensor<4096xf32>)
    -> tensor<8192x4096xf32> {
  %a = fuse.sin %w : tensor<4096xf32>
  %b = fuse.cos %a : tensor<4096xf32>
  %c = fuse.mul %x, %b : (tensor<8192x4096xf32>, tensor<4096xf32>) -> tensor<8192x4096xf32>
  return %c : tensor<8192x4096xf32>
}
