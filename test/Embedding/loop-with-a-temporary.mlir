// Fusion drops the temporary that let the source overwrite its state, so the
// result is copied there. One-shot bufferization refuses any other loop.
// RUN: fuse-opt %s --fuse-fusion-pipeline --fuse-to-linalg -o %t.mlir
// RUN: FileCheck %s < %t.mlir
// RUN: mlir-opt %t.mlir --one-shot-bufferize=bufferize-function-boundaries -o /dev/null

!m = tensor<64x64xf32>

// CHECK: iter_args(%[[STATE:.+]] = %arg0)
// CHECK: %[[NEXT:.+]] = linalg.generic
// CHECK: linalg.copy ins(%[[NEXT]] : {{.+}}) outs(%[[STATE]] :
func.func @main(%x: !m, %n: index) -> !m {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = scf.for %i = %c0 to %n step %c1 iter_args(%state = %x) -> !m {
    %empty = tensor.empty() : !m
    %1 = linalg.transpose ins(%state : !m) outs(%empty : !m) permutation = [1, 0]
    %2 = linalg.tanh ins(%1 : !m) outs(%state : !m) -> !m
    scf.yield %2 : !m
  }
  return %0 : !m
}
