// RUN: fuse-opt %s | fuse-opt --mlir-print-op-generic | fuse-opt | FileCheck %s

// CHECK-LABEL: func @one_type_is_written_once
// CHECK: fuse.exp %{{.+}} : tensor<8xf32>
// CHECK: fuse.add %{{.+}}, %{{.+}} : tensor<8xf32>
// CHECK: fuse.clamp_min %{{.+}}, %{{.+}} : (tensor<8xf32>, f32) -> tensor<8xf32>
func.func @one_type_is_written_once(%x: tensor<8xf32>, %s: f32) -> tensor<8xf32> {
  %0 = fuse.exp %x : tensor<8xf32>
  %1 = fuse.add %0, %x : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  %2 = fuse.clamp_min %1, %s : (tensor<8xf32>, f32) -> tensor<8xf32>
  return %2 : tensor<8xf32>
}

// CHECK-LABEL: func @every_family
// CHECK: fuse.sum %arg0 axes [1] keepdims : (tensor<4x?xf32>) -> tensor<4x1xf32>
// CHECK: fuse.var %arg0 axes [0, 1] : (tensor<4x?xf32>) -> tensor<f32>
// CHECK: fuse.std %arg0 axes [0] correction 1.000000e+00 : (tensor<4x?xf32>) -> tensor<?xf32>
// CHECK: fuse.softmax %arg0 axis 1 : tensor<4x?xf32>
// CHECK: fuse.layer_norm %arg0 axes [1] eps 1.000000e-05 : tensor<4x?xf32>
// CHECK: fuse.transpose %arg0 axes [1, 0] : (tensor<4x?xf32>) -> tensor<?x4xf32>
// CHECK: fuse.take %arg0, %arg1 axis 0 : (tensor<4x?xf32>, tensor<2x3xui8>) -> tensor<2x3x?xf32>
// CHECK: fuse.matmul %arg0, %{{.+}} : (tensor<4x?xf32>, tensor<?x4xf32>) -> tensor<4x4xf64>
// CHECK: fuse.broadcast %arg0 to [2, 4, %arg2] : (tensor<4x?xf32>) -> tensor<2x4x?xf32>
// CHECK: fuse.slice %arg0 offsets [3, %arg2] sizes [2, 1] steps [-2, 1] : (tensor<4x?xf32>) -> tensor<2x1xf32>
// CHECK: fuse.pad %arg0, %arg3 low [1, %arg2] high [-2, 0] : (tensor<4x?xf32>, f32) -> tensor<3x?xf32>
!x = tensor<4x?xf32>
func.func @every_family(%x: !x, %ids: tensor<2x3xui8>, %n: index, %s: f32) {
  %0 = fuse.sum %x axes [1] keepdims : (!x) -> tensor<4x1xf32>
  %1 = fuse.var %x axes [0, 1] : (!x) -> tensor<f32>
  %2 = fuse.std %x axes [0] correction 1.0 : (!x) -> tensor<?xf32>
  %3 = fuse.softmax %x axis 1 : !x
  %4 = fuse.layer_norm %x axes [1] eps 1.0e-5 : !x
  %5 = fuse.transpose %x axes [1, 0] : (!x) -> tensor<?x4xf32>
  %6 = fuse.take %x, %ids axis 0 : (!x, tensor<2x3xui8>) -> tensor<2x3x?xf32>
  %7 = fuse.matmul %x, %5 : (!x, tensor<?x4xf32>) -> tensor<4x4xf64>
  %8 = fuse.broadcast %x to [2, 4, %n] : (!x) -> tensor<2x4x?xf32>
  %9 = fuse.slice %x offsets [3, %n] sizes [2, 1] steps [-2, 1] : (!x) -> tensor<2x1xf32>
  %10 = fuse.pad %x, %s low [1, %n] high [-2, 0] : (!x, f32) -> tensor<3x?xf32>
  return
}

// CHECK-LABEL: func @random_numbers
// CHECK: fuse.random_uniform %arg0, %arg1 sizes [%arg2, 4] : (i64, tensor<ui64>) -> tensor<?x4xf16>
// CHECK: fuse.random_normal %arg0, %arg0 sizes [] : (i64, i64) -> tensor<f64>
// CHECK: fuse.random_bernoulli %arg0, %arg1, %0 sizes [2, %arg2, 4] : (i64, tensor<ui64>, tensor<?x4xf16>) -> tensor<2x?x4xi1>
// CHECK: fuse.random_integers %arg0, %arg1, %arg3, %arg3 sizes [3] : (i64, tensor<ui64>, i8, i8) -> tensor<3xui8>
func.func @random_numbers(%seed: i64, %offset: tensor<ui64>, %n: index, %bound: i8) {
  %0 = fuse.random_uniform %seed, %offset sizes [%n, 4] : (i64, tensor<ui64>) -> tensor<?x4xf16>
  %1 = fuse.random_normal %seed, %seed sizes [] : (i64, i64) -> tensor<f64>
  %2 = fuse.random_bernoulli %seed, %offset, %0 sizes [2, %n, 4]
      : (i64, tensor<ui64>, tensor<?x4xf16>) -> tensor<2x?x4xi1>
  %3 = fuse.random_integers %seed, %offset, %bound, %bound sizes [3]
      : (i64, tensor<ui64>, i8, i8) -> tensor<3xui8>
  return
}
