// sum(tanh(log(x + 5)) * 3) along the middle axis: five ops, one kernel.
func.func @main(%x: tensor<512x512x64xf32>) -> tensor<512x64xf32> {
  %five = arith.constant 5.0 : f32
  %three = arith.constant 3.0 : f32
  %a = fuse.add %x, %five : (tensor<512x512x64xf32>, f32) -> tensor<512x512x64xf32>
  %b = fuse.log %a : tensor<512x512x64xf32>
  %c = fuse.tanh %b : tensor<512x512x64xf32>
  %d = fuse.mul %c, %three : (tensor<512x512x64xf32>, f32) -> tensor<512x512x64xf32>
  %sum = fuse.sum %d axes [1] : (tensor<512x512x64xf32>) -> tensor<512x64xf32>
  return %sum : tensor<512x64xf32>
}
