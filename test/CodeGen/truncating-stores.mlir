// RUN: rm -rf %t && fuse-compile %s --target sm_90 --dump-dir %t
// RUN: cat %t/*.ptx | FileCheck %s

// Given `st.b32 [a], %rd`, the driver's assembler would convert the f64 to an
// integer rather than take its low word.
// CHECK: mul.rn.f64
// CHECK: st.global.b32 [{{.+}}], %r{{[0-9]+}};
func.func @main(%x: tensor<1xf64>) -> tensor<1xi32> {
  %square = fuse.square %x : tensor<1xf64>
  %bits = fuse.bitcast %square : (tensor<1xf64>) -> tensor<1xi64>
  %low = fuse.cast %bits : (tensor<1xi64>) -> tensor<1xi32>
  return %low : tensor<1xi32>
}
