// A schedule does not multiply code that is long already.

// RUN: fuse-compile %s --entry written_out --target gfx942 --stats -o %t.fuse | FileCheck %s --check-prefix=ONCE
// RUN: fuse-compile %s --entry costly_scan --target gfx1100 --stats -o %t.fuse | FileCheck %s --check-prefix=WAVES

// Each of the 80 terms has two loads.
// ONCE: loads 160x2B
func.func @written_out(%x: tensor<5x80xf16>, %w: tensor<24x80xf16>) -> tensor<5x24xf32> {
  %t = fuse.transpose %w axes [1, 0] : (tensor<24x80xf16>) -> tensor<80x24xf16>
  %s = fuse.matmul %x, %t : (tensor<5x80xf16>, tensor<80x24xf16>) -> tensor<5x24xf32>
  %y = fuse.softmax %s axis 1 : tensor<5x24xf32>
  return %y : tensor<5x24xf32>
}

// WAVES: inner_unroll=2
// WAVES-NEXT: 256 threads
func.func @costly_scan(%x: tensor<999x65536xf32>) -> tensor<999x65536xf32> {
  %p = fuse.softmax %x axis 1 : tensor<999x65536xf32>
  %y = fuse.logcumsumexp %p axis 1 : tensor<999x65536xf32>
  return %y : tensor<999x65536xf32>
}
