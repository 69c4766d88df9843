// What bufferized with no allocation and no copy still does after our passes.
// DEFINE: %{bufferize} = mlir-opt --canonicalize --cse --one-shot-bufferize=bufferize-function-boundaries \
// DEFINE:     --canonicalize --cse --canonicalize \
// DEFINE:   | FileCheck %s --implicit-check-not=memref.alloc
// RUN: cat %s | %{bufferize}
// RUN: fuse-opt %s --fuse-fusion-pipeline --fuse-to-linalg | %{bufferize}

!v = tensor<64xf32>
!m = tensor<64x64xf32>

// CHECK-LABEL: func @cache_update(
// CHECK: memref.subview %arg0[%arg2, 0] [1, 64]
func.func @cache_update(%cache: !m, %row: !v, %at: index) -> !m {
  %0 = tensor.insert_slice %row into %cache[%at, 0] [1, 64] [1, 1] : !v into !m
  return %0 : !m
}

// CHECK-LABEL: func @out_parameters
// CHECK: linalg.fill {{.+}} outs(%arg2 :
// CHECK: linalg.matmul {{.+}} outs(%arg2 :
// CHECK: outs(%arg2 :
func.func @out_parameters(%a: !m, %b: !m, %out: !m) -> !m {
  %zero = arith.constant 0.0 : f32
  %0 = linalg.fill ins(%zero : f32) outs(%out : !m) -> !m
  %1 = linalg.matmul ins(%a, %b : !m, !m) outs(%0 : !m) -> !m
  %2 = linalg.tanh ins(%1 : !m) outs(%1 : !m) -> !m
  return %2 : !m
}

// CHECK-LABEL: func @loop_state
func.func @loop_state(%x: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = scf.for %i = %c0 to %n step %c1 iter_args(%state = %x) -> tensor<?xf32> {
    %1 = linalg.tanh ins(%state : tensor<?xf32>) outs(%state : tensor<?xf32>) -> tensor<?xf32>
    %2 = linalg.exp ins(%1 : tensor<?xf32>) outs(%1 : tensor<?xf32>) -> tensor<?xf32>
    scf.yield %2 : tensor<?xf32>
  }
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func @branch_in_a_while_loop
func.func @branch_in_a_while_loop(%x: !v, %other: !v, %go: i1, %which: i1) -> !v {
  %0 = scf.while (%before = %x) : (!v) -> !v {
    %1 = linalg.exp ins(%before : !v) outs(%before : !v) -> !v
    scf.condition(%go) %1 : !v
  } do {
  ^bb0(%state: !v):
    %2 = scf.if %which -> !v {
      %3 = linalg.tanh ins(%state : !v) outs(%state : !v) -> !v
      scf.yield %3 : !v
    } else {
      %4 = linalg.copy ins(%other : !v) outs(%state : !v) -> !v
      scf.yield %4 : !v
    }
    scf.yield %2 : !v
  }
  return %0 : !v
}

// CHECK-LABEL: func @tiles
// CHECK-NOT: memref.copy
// CHECK: return
func.func @tiles(%x: !m, %out: !m) -> !m {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %0 = scf.for %i = %c0 to %c64 step %c1 iter_args(%state = %x) -> !m {
    %row = tensor.extract_slice %state[%i, 0] [1, 64] [1, 1] : !m to !v
    %1 = linalg.exp ins(%row : !v) outs(%row : !v) -> !v
    %2 = tensor.insert_slice %1 into %state[%i, 0] [1, 64] [1, 1] : !v into !m
    scf.yield %2 : !m
  }
  %3 = scf.forall (%i) in (64) shared_outs(%shared = %out) -> !m {
    %from = tensor.extract_slice %0[%i, 0] [1, 64] [1, 1] : !m to !v
    %to = tensor.extract_slice %shared[%i, 0] [1, 64] [1, 1] : !m to !v
    %4 = linalg.tanh ins(%from : !v) outs(%to : !v) -> !v
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %4 into %shared[%i, 0] [1, 64] [1, 1] : !v into !m
    }
  }
  return %3 : !m
}
