// Sizes that only turn out wrong once constants are followed.
// RUN: fuse-opt %s --split-input-file --verify-diagnostics --fuse-fusion-pipeline

func.func @cuts_off_too_much(%x: tensor<2xf32>, %s: f32) -> tensor<?xf32> {
  %low = arith.constant -5 : index
  // expected-error @below {{a size is negative}}
  %r = fuse.pad %x, %s low [%low] high [0] : (tensor<2xf32>, f32) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// -----

func.func @negative_destination(%s: f32) -> tensor<?xf32> {
  %n = arith.constant -1 : index
  %empty = tensor.empty(%n) : tensor<?xf32>
  // expected-error @below {{a size is negative}}
  %r = linalg.fill ins(%s : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// -----

func.func @cast_hides_a_mismatch(%x: tensor<2xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %hidden = tensor.cast %x : tensor<2xf32> to tensor<?xf32>
  // expected-error @below {{sizes differ along axis 0 ([?] against [3]): 2 and 3}}
  %r = fuse.add %hidden, %y : (tensor<?xf32>, tensor<3xf32>) -> tensor<3xf32>
  return %r : tensor<3xf32>
}
