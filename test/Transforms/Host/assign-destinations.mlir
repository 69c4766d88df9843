// RUN: fuse-opt %s --fuse-assign-destinations | FileCheck %s

// CHECK-LABEL: func @a_donated_argument_is_overwritten
// CHECK-NOT: tensor.empty
// CHECK: ins(%arg0 : tensor<8xf32>) outs(%arg0 :
func.func @a_donated_argument_is_overwritten(%x: tensor<8xf32> {fuse.donated}) -> (tensor<8xf32>)
    attributes {fuse.needs_destinations} {
  %new = tensor.empty() : tensor<8xf32>
  %r = fuse_kernel.kernel ins(%x : tensor<8xf32>) outs(%new : tensor<8xf32>) -> tensor<8xf32>
      axes [8] offsets ([d0], [d0]) bounds [8] {
  ^bb0(%in: tensor<8xf32>, %out: tensor<8xf32>):
    %v = fuse_kernel.load %in[d0] : tensor<8xf32> -> f32
    fuse_kernel.store %v, %out[d0] over [0] : f32, tensor<8xf32>
  }
  return %r : tensor<8xf32>
}

// CHECK-LABEL: func @unless_another_thread_loads_the_element
// CHECK: %[[NEW:.+]] = tensor.empty
// CHECK: outs(%[[NEW]] :
func.func @unless_another_thread_loads_the_element(%x: tensor<8xf32> {fuse.donated}) -> (tensor<8xf32>)
    attributes {fuse.needs_destinations} {
  %new = tensor.empty() : tensor<8xf32>
  %r = fuse_kernel.kernel ins(%x : tensor<8xf32>) outs(%new : tensor<8xf32>) -> tensor<8xf32>
      axes [8] offsets ([d0], [d0]) bounds [8] {
  ^bb0(%in: tensor<8xf32>, %out: tensor<8xf32>):
    %v = fuse_kernel.load %in[7 - d0] : tensor<8xf32> -> f32
    fuse_kernel.store %v, %out[d0] over [0] : f32, tensor<8xf32>
  }
  return %r : tensor<8xf32>
}

// CHECK-LABEL: func @a_copy_then_meets_the_request
// CHECK: %[[FLIPPED:.+]] = fuse_kernel.kernel ins(%arg0
// CHECK: fuse_kernel.kernel ins(%[[FLIPPED]] : tensor<8xf32>) outs(%arg0 :
func.func @a_copy_then_meets_the_request(%x: tensor<8xf32>) -> (tensor<8xf32> {fuse.into = 0 : i64})
    attributes {fuse.needs_destinations} {
  %new = tensor.empty() : tensor<8xf32>
  %r = fuse_kernel.kernel ins(%x : tensor<8xf32>) outs(%new : tensor<8xf32>) -> tensor<8xf32>
      axes [8] offsets ([d0], [d0]) bounds [8] {
  ^bb0(%in: tensor<8xf32>, %out: tensor<8xf32>):
    %v = fuse_kernel.load %in[7 - d0] : tensor<8xf32> -> f32
    fuse_kernel.store %v, %out[d0] over [0] : f32, tensor<8xf32>
  }
  return %r : tensor<8xf32>
}
