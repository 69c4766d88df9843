// The syntax of version 0.1, which later versions must still read. Beside it is
// what version 0.1 made of it with `fuse-compile --target cpu:x86-64-v2`.
func.func @main(%x: tensor<?x?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %y = fuse.mul %x, %b : (tensor<?x?xf32>, tensor<?xf32>) -> tensor<?x?xf32>
  %s = fuse.sum %y axes [1] : (tensor<?x?xf32>) -> tensor<?xf32>
  return %s : tensor<?xf32>
}
