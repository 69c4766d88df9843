// A dense layer: a product, a bias and a ReLU.
!x = tensor<256x512xf32>
!w = tensor<512x512xf32>
!y = tensor<256x512xf32>
func.func @main(%x: !x, %w: !w, %bias: tensor<512xf32>) -> !y {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !y
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !y) -> !y
  %product = linalg.matmul ins(%x, %w : !x, !w) outs(%zeros : !y) -> !y
  %biases = linalg.broadcast ins(%bias : tensor<512xf32>) outs(%empty : !y) dimensions = [0]
  %sum = linalg.map { arith.addf } ins(%product, %biases : !y, !y) outs(%empty : !y)
  %y = linalg.map { arith.maximumf } ins(%sum, %zeros : !y, !y) outs(%empty : !y)
  return %y : !y
}
