// RUN: fuse-opt %s --fuse-normalize-host | FileCheck %s --implicit-check-not=index. --implicit-check-not=affine.

!t = tensor<4xf32>

ml_program.global private @fixed(dense<2.0> : !t) : !t
ml_program.global private mutable @changing(dense<3.0> : !t) : !t

// CHECK-LABEL: func @only_an_immutable_global_is_a_constant
// CHECK: arith.constant dense<2.0
// CHECK: ml_program.global_load @changing
func.func @only_an_immutable_global_is_a_constant() -> (!t, !t) {
  %a = ml_program.global_load_const @fixed : !t
  %b = ml_program.global_load @changing : !t
  return %a, %b : !t, !t
}

// CHECK-LABEL: func @sizes_are_arith
// CHECK: arith.index_castui
// CHECK: arith.ceildivsi
// CHECK: arith.addi
// CHECK: arith.cmpi ule
func.func @sizes_are_arith(%n: i32, %m: index) -> i1 {
  %a = index.castu %n : i32 to index
  %b = index.ceildivs %a, %m
  %c = affine.apply affine_map<(d0) -> (d0 + 3)>(%b)
  %d = index.cmp ule(%c, %m)
  return %d : i1
}

// CHECK-LABEL: func @a_switch_is_a_chain_of_branches
// CHECK: %[[SEVEN:.+]] = arith.constant 7
// CHECK: %[[IS:.+]] = arith.cmpi eq, %arg0, %[[SEVEN]]
// CHECK: scf.if %[[IS]]
// CHECK-NEXT: yield %arg1
// CHECK-NEXT: else
// CHECK-NEXT: yield %arg2
func.func @a_switch_is_a_chain_of_branches(%i: index, %x: !t, %y: !t) -> !t {
  %r = scf.index_switch %i -> !t
  case 7 { scf.yield %x : !t }
  default { scf.yield %y : !t }
  return %r : !t
}

// CHECK-LABEL: func @a_loop_carries_what_changes_and_on_the_device
// CHECK: scf.for {{.*}} -> (tensor<f32>) {
func.func @a_loop_carries_what_changes_and_on_the_device(%x: !t, %s: f32, %n: index, %m: index) -> f32 {
  %r:2 = scf.for %i = %m to %n step %m iter_args(%same = %x, %total = %s) -> (!t, f32) {
    %y = math.exp %same : !t
    %e = tensor.extract %y[%i] : !t
    %next = arith.addf %total, %e : f32
    scf.yield %same, %next : !t, f32
  }
  return %r#1 : f32
}

// CHECK-LABEL: func @recursive(%arg0: tensor<4xf32> {fuse.donated})
// CHECK: call @[[COPY:recursive_[0-9]+]](
// CHECK: func private @[[COPY]](%arg0: tensor<4xf32>)
// CHECK: call @[[COPY]](
func.func @recursive(%x: !t {fuse.donated}) -> !t {
  %r = call @recursive(%x) : (!t) -> !t
  return %r : !t
}
