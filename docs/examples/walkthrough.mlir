// A softmax over any number of rows.
func.func @main(%x: tensor<?x1024xf32> {fuse.example = array<i64: 50000, 1024>}) -> tensor<?x1024xf32> {
  %p = fuse.softmax %x axis 1 : tensor<?x1024xf32>
  return %p : tensor<?x1024xf32>
}
