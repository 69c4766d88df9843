// RUN: fuse-opt %s --fuse-decompose --fuse-reduce-on-read | FileCheck %s --implicit-check-not=fuse.trace
// A second run changes nothing.
// RUN: fuse-opt %s --fuse-fusion-pipeline --fuse-reduce-on-read | FileCheck %s --implicit-check-not=fuse.trace

!t = tensor<4096x2048xf32>
!rows = tensor<4096xf32>
!columns = tensor<2048xf32>

// CHECK-LABEL: func @producers_and_consumers
// CHECK: fuse.trace -> tensor<4096xf32> {
// CHECK: math.exp
// CHECK: fuse.reduce
// CHECK: math.log
func.func @producers_and_consumers(%x: !t) -> !rows {
  %e = fuse.exp %x : !t
  %s = fuse.sum %e axes [1] : (!t) -> !rows
  %l = fuse.log %s : !rows
  return %l : !rows
}

// CHECK-LABEL: func @through_a_reshape
// CHECK: fuse.trace -> tensor<512xf32> {
// CHECK: math.exp
// CHECK: fuse.reshape
// CHECK: fuse.reduce
func.func @through_a_reshape(%x: !t) -> tensor<512xf32> {
  %e = fuse.exp %x : !t
  %r = fuse.reshape %e : !t to tensor<512x16384xf32>
  %s = fuse.sum %r axes [1] : (tensor<512x16384xf32>) -> tensor<512xf32>
  return %s : tensor<512xf32>
}

// CHECK-LABEL: func @siblings_share_the_read
// CHECK: fuse.trace -> tensor<4096xf32>, tensor<4096xf32>, tensor<2048xf32> {
func.func @siblings_share_the_read(%x: !t) -> (!rows, !rows, !columns) {
  %a = fuse.sum %x axes [1] : (!t) -> !rows
  %b = fuse.max %x axes [1] : (!t) -> !rows
  %c = fuse.sum %x axes [0] : (!t) -> !columns
  return %a, %b, %c : !rows, !rows, !columns
}

// CHECK-LABEL: func @dependent_reductions_on_any_axis
// CHECK: fuse.trace -> tensor<4096x2048xf32> {
// CHECK-COUNT-4: fuse.reduce
func.func @dependent_reductions_on_any_axis(%x: !t) -> !t {
  %p = fuse.softmax %x axis 0 : !t
  %n = fuse.layer_norm %p axes [0] eps 1.0e-5 : !t
  return %n : !t
}

// CHECK-LABEL: func @rows_cannot_wait_for_columns_that_wait_for_rows
// CHECK-COUNT-2: fuse.trace
func.func @rows_cannot_wait_for_columns_that_wait_for_rows(%x: !t) -> !t {
  %p = fuse.softmax %x axis 1 : !t
  %q = fuse.softmax %p axis 0 : !t
  return %q : !t
}

// CHECK-LABEL: func @a_cheap_value_is_recomputed
// CHECK: fuse.trace -> tensor<4096xf32> {
// CHECK: arith.extf
// CHECK: fuse.trace -> tensor<4096x2048xf32> {
// CHECK: arith.extf
func.func @a_cheap_value_is_recomputed(%x: tensor<4096x2048xf16>) -> !t {
  %wide = fuse.cast %x : (tensor<4096x2048xf16>) -> !t
  %s = fuse.sum %wide axes [1] : (!t) -> !rows
  %other = fuse.view %s at affine_map<(i, j) -> (4095 - i)> : !rows to !t
  %r = fuse.mul %wide, %other : (!t, !t) -> !t
  return %r : !t
}

// Rows of an odd length are read lane by lane, each under its mask.
// CHECK-LABEL: func @a_stencil_is_not_computed_again_at_each_offset
// CHECK: fuse.trace
// CHECK: fuse.update_slice
// CHECK: fuse.trace
// CHECK: fuse.update_slice
func.func @a_stencil_is_not_computed_again_at_each_offset(%u0: tensor<511x511xf32>) -> tensor<511x511xf32> {
  %c1 = arith.constant 1 : index
  %n0 = fuse.view %u0 at affine_map<(i, j) -> (i, j + 1)> : tensor<511x511xf32> to tensor<509x509xf32>
  %s0 = fuse.view %u0 at affine_map<(i, j) -> (i + 2, j + 1)> : tensor<511x511xf32> to tensor<509x509xf32>
  %w0 = fuse.view %u0 at affine_map<(i, j) -> (i + 1, j)> : tensor<511x511xf32> to tensor<509x509xf32>
  %e0 = fuse.view %u0 at affine_map<(i, j) -> (i + 1, j + 2)> : tensor<511x511xf32> to tensor<509x509xf32>
  %ns0 = fuse.add %n0, %s0 : tensor<509x509xf32>
  %we0 = fuse.add %w0, %e0 : tensor<509x509xf32>
  %sum0 = fuse.add %ns0, %we0 : tensor<509x509xf32>
  %u1 = fuse.update_slice %sum0 into %u0 offsets [%c1, %c1] steps [1, 1] : tensor<509x509xf32> into tensor<511x511xf32>
  %n1 = fuse.view %u1 at affine_map<(i, j) -> (i, j + 1)> : tensor<511x511xf32> to tensor<509x509xf32>
  %s1 = fuse.view %u1 at affine_map<(i, j) -> (i + 2, j + 1)> : tensor<511x511xf32> to tensor<509x509xf32>
  %w1 = fuse.view %u1 at affine_map<(i, j) -> (i + 1, j)> : tensor<511x511xf32> to tensor<509x509xf32>
  %e1 = fuse.view %u1 at affine_map<(i, j) -> (i + 1, j + 2)> : tensor<511x511xf32> to tensor<509x509xf32>
  %ns1 = fuse.add %n1, %s1 : tensor<509x509xf32>
  %we1 = fuse.add %w1, %e1 : tensor<509x509xf32>
  %sum1 = fuse.add %ns1, %we1 : tensor<509x509xf32>
  %u2 = fuse.update_slice %sum1 into %u1 offsets [%c1, %c1] steps [1, 1] : tensor<509x509xf32> into tensor<511x511xf32>
  return %u2 : tensor<511x511xf32>
}

// CHECK-LABEL: func @two_steps_on_whole_vectors_are_one_trace
// CHECK: fuse.trace
// CHECK-NOT: fuse.trace
// CHECK: return
func.func @two_steps_on_whole_vectors_are_one_trace(%u0: tensor<512x512xf32>) -> tensor<512x512xf32> {
  %c1 = arith.constant 1 : index
  %n0 = fuse.view %u0 at affine_map<(i, j) -> (i, j + 1)> : tensor<512x512xf32> to tensor<510x510xf32>
  %s0 = fuse.view %u0 at affine_map<(i, j) -> (i + 2, j + 1)> : tensor<512x512xf32> to tensor<510x510xf32>
  %w0 = fuse.view %u0 at affine_map<(i, j) -> (i + 1, j)> : tensor<512x512xf32> to tensor<510x510xf32>
  %e0 = fuse.view %u0 at affine_map<(i, j) -> (i + 1, j + 2)> : tensor<512x512xf32> to tensor<510x510xf32>
  %ns0 = fuse.add %n0, %s0 : tensor<510x510xf32>
  %we0 = fuse.add %w0, %e0 : tensor<510x510xf32>
  %sum0 = fuse.add %ns0, %we0 : tensor<510x510xf32>
  %u1 = fuse.update_slice %sum0 into %u0 offsets [%c1, %c1] steps [1, 1] : tensor<510x510xf32> into tensor<512x512xf32>
  %n1 = fuse.view %u1 at affine_map<(i, j) -> (i, j + 1)> : tensor<512x512xf32> to tensor<510x510xf32>
  %s1 = fuse.view %u1 at affine_map<(i, j) -> (i + 2, j + 1)> : tensor<512x512xf32> to tensor<510x510xf32>
  %w1 = fuse.view %u1 at affine_map<(i, j) -> (i + 1, j)> : tensor<512x512xf32> to tensor<510x510xf32>
  %e1 = fuse.view %u1 at affine_map<(i, j) -> (i + 1, j + 2)> : tensor<512x512xf32> to tensor<510x510xf32>
  %ns1 = fuse.add %n1, %s1 : tensor<510x510xf32>
  %we1 = fuse.add %w1, %e1 : tensor<510x510xf32>
  %sum1 = fuse.add %ns1, %we1 : tensor<510x510xf32>
  %u2 = fuse.update_slice %sum1 into %u1 offsets [%c1, %c1] steps [1, 1] : tensor<510x510xf32> into tensor<512x512xf32>
  return %u2 : tensor<512x512xf32>
}
