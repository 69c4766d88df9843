// What keeps a fused kernel on the CPU from going through memory lane by lane.
// RUN: fuse-opt %s --fuse-fusion-pipeline --fuse-generate-metadata=target=cpu:x86-64-v3 | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: fuse-opt %s --fuse-fusion-pipeline --fuse-generate-metadata=target=gfx942 | FileCheck %s --check-prefixes=CHECK,GPU
// RUN: fuse-opt %s --fuse-fusion-pipeline --fuse-vectorize=target=cpu:x86-64-v3 --fuse-generate-metadata | FileCheck %s --check-prefix=MASKED
// RUN: fuse-opt %s --fuse-fusion-pipeline --fuse-schedule=target=cpu:x86-64-v3 | FileCheck %s --check-prefix=HELD

// MASKED: arith.cmpi sge, {{.+}} : vector<8xi32>
// MASKED: llvm.intr.masked.load
// MASKED: func @roll
func.func @roll(%x: tensor<1024xf32>) -> tensor<1024xf32> {
  %head = tensor.extract_slice %x[0] [3] [1] : tensor<1024xf32> to tensor<3xf32>
  %tail = tensor.extract_slice %x[3] [1021] [1] : tensor<1024xf32> to tensor<1021xf32>
  %y = fuse.concat %tail, %head axis 0 : (tensor<1021xf32>, tensor<3xf32>) -> tensor<1024xf32>
  return %y : tensor<1024xf32>
}

// CHECK-LABEL: func @interleaved_rows
// CPU-COUNT-2: fuse_kernel.launch
// GPU: fuse_kernel.launch
// CHECK-NOT: fuse_kernel.launch
func.func @interleaved_rows(%x: tensor<4096x5xf32>) -> tensor<4096x5xf32> {
  %s = fuse.sum %x axes [1] keepdims : (tensor<4096x5xf32>) -> tensor<4096x1xf32>
  %y = fuse.mul %x, %s : (tensor<4096x5xf32>, tensor<4096x1xf32>) -> tensor<4096x5xf32>
  return %y : tensor<4096x5xf32>
}

// CHECK-LABEL: func @a_transposition_beside_a_scan
// CPU-COUNT-2: fuse_kernel.launch
// GPU: fuse_kernel.launch
// CHECK-NOT: fuse_kernel.launch
!m = tensor<256x256xf32>
func.func @a_transposition_beside_a_scan(%x: !m) -> (!m, !m) {
  %s = fuse.cumsum %x axis 1 : !m
  %t = fuse.transpose %x axes [1, 0] : (!m) -> !m
  return %s, %t : !m, !m
}

// Each row of the matrix repeats the norm, where the chip has time for that.
// CHECK-LABEL: func @a_norm_before_a_product_with_a_vector
// CPU-COUNT-2: fuse_kernel.launch
// GPU: fuse_kernel.launch
// CHECK-NOT: fuse_kernel.launch
!v = tensor<1x1024xf32>
func.func @a_norm_before_a_product_with_a_vector(%x: !v, %w: tensor<512x1024xf32>) -> tensor<1x512xf32> {
  %p = fuse.softmax %x axis 1 : !v
  %t = fuse.transpose %w axes [1, 0] : (tensor<512x1024xf32>) -> tensor<1024x512xf32>
  %y = fuse.matmul %p, %t : (!v, tensor<1024x512xf32>) -> tensor<1x512xf32>
  return %y : tensor<1x512xf32>
}

// CHECK-LABEL: func @a_map_beside_a_sort
// CPU-COUNT-2: fuse_kernel.launch
// GPU: fuse_kernel.launch
// CHECK-NOT: fuse_kernel.launch
func.func @a_map_beside_a_sort(%x: !m) -> (!m, !m) {
  %s = fuse.sort %x axis 1 : (!m) -> !m
  %e = fuse.exp %x : !m
  return %s, %e : !m, !m
}

// The second sweep does not draw the numbers again.
// CHECK-LABEL: func @a_long_chain_is_held
// HELD-LABEL: func @a_long_chain_is_held
// HELD: hold = shared
func.func @a_long_chain_is_held(%seed: tensor<i64>, %offset: tensor<i64>) -> !m {
  %r = fuse.random_uniform %seed, %offset sizes [256, 256] : (tensor<i64>, tensor<i64>) -> !m
  %s = fuse.sum %r axes [1] keepdims : (!m) -> tensor<256x1xf32>
  %y = fuse.div %r, %s : (!m, tensor<256x1xf32>) -> !m
  return %y : !m
}

// CHECK-LABEL: func @the_axes_come_from_the_result_that_has_most
// HELD-LABEL: func @the_axes_come_from_the_result_that_has_most
// HELD: axes [256, 256, 1]
func.func @the_axes_come_from_the_result_that_has_most(%x: !m, %row: tensor<256xf32>) -> (tensor<65536xf32>, !m) {
  %flat = fuse.reshape %x : !m to tensor<65536xf32>
  %y = fuse.add %x, %row : (!m, tensor<256xf32>) -> !m
  return %flat, %y : tensor<65536xf32>, !m
}
