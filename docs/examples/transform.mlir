// A dense layer, and a transform script that runs our passes on it. The script
// then tiles the epilogue, and pulls the rest of its fusion group into that loop.
!x = tensor<64x128xf32>
func.func @layer(%x: !x, %w: tensor<128x128xf32>, %bias: tensor<128xf32>) -> !x {
  %0 = fuse.matmul %x, %w : (!x, tensor<128x128xf32>) -> !x
  %1 = fuse.add %0, %bias : (!x, tensor<128xf32>) -> !x
  %2 = fuse.tanh %1 : !x
  return %2 : !x
}

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %function = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    %traced = transform.apply_registered_pass "fuse-fusion-pipeline" to %function : (!op) -> !op
    %linalg = transform.apply_registered_pass "fuse-to-linalg" to %traced : (!op) -> !op

    %epilogue = transform.structured.match ops{["linalg.generic"]}
      attributes {fusion_group = 0} in %linalg : (!op) -> !op
    %product = transform.structured.match ops{["linalg.fill", "linalg.matmul"]}
      attributes {fusion_group = 0} in %linalg : (!op) -> !op
    %tile, %loop = transform.structured.tile_using_forall %epilogue tile_sizes [16, 32]
      : (!op) -> (!op, !op)
    transform.structured.fuse_into_containing_op %product into %loop : (!op, !op) -> (!op, !op)
    transform.apply_dce to %linalg : !op
    transform.yield
  }
}
