// The sums of the exponentials of rows, for any number of rows.
func.func @main(%x: tensor<?x2048xf32> {fuse.example = array<i64: 50000, 2048>}) -> tensor<?xf32> {
  %e = fuse.exp %x : tensor<?x2048xf32>
  %s = fuse.sum %e axes [1] : (tensor<?x2048xf32>) -> tensor<?xf32>
  return %s : tensor<?xf32>
}
