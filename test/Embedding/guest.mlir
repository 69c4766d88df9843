// The pipeline in a module that is not its own.
// DEFINE: %{fuse} = fuse-opt --allow-unregistered-dialect --mlir-print-local-scope \
// DEFINE:   --pass-pipeline='builtin.module(any(fuse-fusion-pipeline))'
// RUN: %{fuse} %s -o %t.once
// RUN: FileCheck %s --implicit-check-not=fuse.trace < %t.once

// A second run, and a run on one thread, change nothing.
// RUN: %{fuse} %t.once | diff - %t.once
// RUN: %{fuse} %s --mlir-disable-threading | diff - %t.once

!t = tensor<64xf32>

// CHECK-LABEL: func @nothing_crosses_an_effect(%arg0: tensor<64xf32> {user.name = "x"}, %arg1: !host.token)
// CHECK: fuse.trace
// CHECK: math.exp
// CHECK: "host.print"
// CHECK: fuse.trace
// CHECK: math.log
func.func @nothing_crosses_an_effect(%x: !t {user.name = "x"}, %token: !host.token) -> !t {
  %0 = fuse.exp %x : !t
  "host.print"(%token) : (!host.token) -> ()
  %1 = fuse.log %0 : !t
  return %1 : !t
}

// CHECK-LABEL: func @no_cycle_through_a_foreign_op
// CHECK: %[[FIRST:.+]] = fuse.trace
// CHECK: tensor.insert %{{.+}} into %[[FIRST]]
// CHECK: fuse.trace
func.func @no_cycle_through_a_foreign_op(%x: !t, %s: f32, %i: index) -> !t {
  %0 = math.exp %x : !t
  %1 = tensor.insert %s into %0[%i] : !t
  %2 = arith.addf %0, %1 : !t
  return %2 : !t
}

// CHECK-LABEL: func @fusion_in_regions_and_blocks
// CHECK: scf.while
// CHECK: } do {
// CHECK: fuse.trace
// CHECK: math.sin
// CHECK: arith.mulf
// CHECK: ^bb1
// CHECK: fuse.trace
// CHECK: math.cos
// CHECK: arith.negf
func.func @fusion_in_regions_and_blocks(%x: tensor<?xf32>) -> tensor<?xf32> {
  %r = scf.while (%y = %x) : (tensor<?xf32>) -> tensor<?xf32> {
    %more = "host.more"() : () -> i1
    scf.condition(%more) %y : tensor<?xf32>
  } do {
  ^bb0(%y: tensor<?xf32>):
    %0 = math.sin %y : tensor<?xf32>
    %1 = arith.mulf %0, %x : tensor<?xf32>
    scf.yield %1 : tensor<?xf32>
  }
  cf.br ^next
^next:
  %2 = fuse.cos %r : tensor<?xf32>
  %3 = fuse.neg %2 : tensor<?xf32>
  return %3 : tensor<?xf32>
}

// CHECK-LABEL: ml_program.func @any_function_like_op
// CHECK: fuse.trace
// CHECK-COUNT-2: fuse.reduce
ml_program.func @any_function_like_op(%x: !t) -> !t {
  %0 = fuse.softmax %x axis 0 : !t
  ml_program.return %0 : !t
}
