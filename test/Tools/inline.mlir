// RUN: fuse-opt %s --allow-unregistered-dialect --fuse-inline | FileCheck %s --implicit-check-not=@inner --implicit-check-not=@outer --implicit-check-not=@unused
// RUN: not fuse-opt %s --allow-unregistered-dialect --fuse-gpu-pipeline 2>&1 | FileCheck %s --check-prefix=REFUSED

!t = tensor<4xf32>

// CHECK-LABEL: func @an_unregistered_op_keeps_the_symbols_that_it_names
// CHECK: "host.op"
// CHECK-NEXT: fuse.exp
// CHECK: func private @named
// REFUSED: error: cannot make a kernel of 'host.op'
func.func @an_unregistered_op_keeps_the_symbols_that_it_names(%x: !t) -> !t {
  %r = "host.op"(%x) ({
    %e = fuse.exp %x : !t
    "host.yield"(%e) : (!t) -> ()
  }) {helper = @named} : (!t) -> !t
  return %r : !t
}
func.func private @named() { return }
func.func private @unused() { return }

// CHECK-LABEL: func @nested_calls
// CHECK-NEXT: fuse.exp
// CHECK-NEXT: fuse.exp
// CHECK-NEXT: return
func.func @nested_calls(%x: !t) -> !t {
  %r = call @outer(%x) : (!t) -> !t
  return %r : !t
}
func.func private @outer(%x: !t) -> !t {
  %a = call @inner(%x) : (!t) -> !t
  %b = call @inner(%a) : (!t) -> !t
  return %b : !t
}
func.func private @inner(%x: !t) -> !t {
  %r = fuse.exp %x : !t
  return %r : !t
}

// CHECK-LABEL: func @recursion_stays
// CHECK-NEXT: call @ping
// CHECK: func private @ping
// CHECK: func private @pong
func.func @recursion_stays() {
  call @ping() : () -> ()
  return
}
func.func private @ping() {
  call @pong() : () -> ()
  return
}
func.func private @pong() {
  call @ping() : () -> ()
  return
}
