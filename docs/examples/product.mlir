// A linear layer.
func.func @main(%x: tensor<2048x512xf16>, %w: tensor<512x1024xf16>) -> tensor<2048x1024xf16> {
  %p = fuse.matmul %x, %w : (tensor<2048x512xf16>, tensor<512x1024xf16>) -> tensor<2048x1024xf16>
  %r = fuse.relu %p : tensor<2048x1024xf16>
  return %r : tensor<2048x1024xf16>
}
