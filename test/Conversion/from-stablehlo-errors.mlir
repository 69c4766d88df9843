// RUN: fuse-opt %s --split-input-file --fuse-from-stablehlo --verify-diagnostics
// RUN: not fuse-opt %s --split-input-file --fuse-fusion-pipeline | FileCheck %s

// The fusion pipeline leaves to its host what the pass alone refuses.
// CHECK-LABEL: func @unknown_target
// CHECK: fuse.trace
// CHECK: "stablehlo.custom_call"
func.func @unknown_target(%x: tensor<4xf32>) -> tensor<4xf32> {
  %e = "stablehlo.exponential"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  // expected-error @+1 {{cannot import 'stablehlo.custom_call' of 'mine': it is not supported}}
  %y = "stablehlo.custom_call"(%e) <{call_target_name = "mine"}> : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @custom_form(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{convert it with `python -m mlir_fuse.jax IN > OUT`}}
  %y = stablehlo.sine %x : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @complex(%x: tensor<complex<f32>>) -> tensor<f32> {
  // expected-error @+1 {{'stablehlo.abs': the type tensor<complex<f32>> is not supported}}
  %y = "stablehlo.abs"(%x) : (tensor<complex<f32>>) -> tensor<f32>
  return %y : tensor<f32>
}

// -----

func.func @missing_operand(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{'stablehlo.dot_general': expected 2 operands, got 1}}
  %y = "stablehlo.dot_general"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @repeated_axis(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  // expected-error @+1 {{expected a permutation of the axes}}
  %y = "stablehlo.transpose"(%x) <{permutation = array<i64: 1, 1>}> : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// -----

func.func @wrong_result(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  // expected-error @+1 {{expected a result of tensor<3x2xf32>, got tensor<2x3xf32>}}
  %y = "stablehlo.transpose"(%x) <{permutation = array<i64: 1, 0>}> : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// -----

func.func @shape_of_another_rank(%shape: tensor<2xi32>) -> tensor<?xi32> {
  // expected-error @+1 {{expected operand 0 to hold 1 sizes}}
  %y = "stablehlo.dynamic_iota"(%shape) <{iota_dimension = 0 : i64}> : (tensor<2xi32>) -> tensor<?xi32>
  return %y : tensor<?xi32>
}

// -----

func.func @op_in_a_region(%x: tensor<4xf32>, %init: tensor<f32>) -> tensor<f32> {
  // expected-error @+1 {{at 'stablehlo.dot' in its region, expected an elementwise op}}
  %y = "stablehlo.reduce"(%x, %init) <{dimensions = array<i64: 0>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %z = "stablehlo.dot"(%a, %b) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%z) : (tensor<f32>) -> ()
  }) : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}
