// RUN: fuse-opt %s --fuse-form-kernels | FileCheck %s

// CHECK-LABEL: func @a_view_becomes_indices
// CHECK-SAME: fuse.needs_destinations, fuse.traces = 1
// CHECK: %[[NEW:.+]] = tensor.empty() : tensor<8x4xf32>
// CHECK: fuse_kernel.kernel ins(%arg0 : tensor<4x8xf32>) outs(%[[NEW]] :
// CHECK-NEXT: axes [8, 4] offsets ([d0 * 8 + d1], [d0 * 4 + d1]) bounds [32]
// CHECK: %[[V:.+]] = fuse_kernel.load %{{.+}}[d1, d0]
// CHECK-NEXT: fuse_kernel.store %[[V]], %{{.+}}[d0, d1] over [0, 1]
func.func @a_view_becomes_indices(%x: tensor<4x8xf32>) -> tensor<8x4xf32> {
  %r = fuse.trace -> tensor<8x4xf32> {
    %t = fuse.view %x at affine_map<(i, j) -> (j, i)> : tensor<4x8xf32> to tensor<8x4xf32>
    fuse.yield %t : tensor<8x4xf32>
  }
  return %r : tensor<8x4xf32>
}

// CHECK-LABEL: func @strides_become_sizes
// CHECK: fuse_kernel.strides %arg0
// CHECK: axes [8] offsets ([{{.*}}d0 * s{{.}}{{.*}}], [d0])
func.func @strides_become_sizes(%x: tensor<8xf32> {fuse.strided}) -> tensor<8xf32> {
  %r = fuse.view %x at affine_map<(i) -> (7 - i)> : tensor<8xf32> to tensor<8xf32>
  return %r : tensor<8xf32>
}

// CHECK-LABEL: func @a_scalar_is_returned_as_a_tensor
// CHECK-SAME: -> tensor<f32>
// CHECK: scalars(%arg0 : f32)
func.func @a_scalar_is_returned_as_a_tensor(%x: f32) -> f32 {
  return %x : f32
}
