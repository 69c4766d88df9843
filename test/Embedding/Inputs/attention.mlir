// Eight heads over 256 tokens, with no mask.
!x = tensor<8x256x64xf32>
!t = tensor<8x64x256xf32>
!s = tensor<8x256x256xf32>
func.func @main(%q: !x, %k: !x, %v: !x) -> !x {
  %zero = arith.constant 0.0 : f32
  %scale = arith.constant dense<0.125> : !s
  %t = tensor.empty() : !t
  %keys = linalg.transpose ins(%k : !x) outs(%t : !t) permutation = [0, 2, 1]
  %s = tensor.empty() : !s
  %s0 = linalg.fill ins(%zero : f32) outs(%s : !s) -> !s
  %scores = linalg.batch_matmul ins(%q, %keys : !x, !t) outs(%s0 : !s) -> !s
  %scaled = linalg.map { arith.mulf } ins(%scores, %scale : !s, !s) outs(%s : !s)
  %weights = linalg.softmax dimension(2) ins(%scaled : !s) outs(%s : !s) -> !s
  %y = tensor.empty() : !x
  %y0 = linalg.fill ins(%zero : f32) outs(%y : !x) -> !x
  %result = linalg.batch_matmul ins(%weights, %v : !s, !x) outs(%y0 : !x) -> !x
  return %result : !x
}
