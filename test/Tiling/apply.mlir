// With no solution given, the pass searches for one. The loops then print what
// the same function prints without a schedule.

// DEFINE: %{run} = mlir-opt --convert-elementwise-to-linalg \
// DEFINE:     --one-shot-bufferize=bufferize-function-boundaries \
// DEFINE:     --convert-linalg-to-loops --expand-strided-metadata \
// DEFINE:     --lower-affine --convert-scf-to-cf --convert-to-llvm \
// DEFINE:     --reconcile-unrealized-casts \
// DEFINE:   | mlir-runner --entry-point-result=void \
// DEFINE:     --shared-libs=%{llvm-lib}/libmlir_runner_utils.so \
// DEFINE:     --shared-libs=%{llvm-lib}/libmlir_c_runner_utils.so \
// DEFINE:   | FileCheck %s --check-prefix=VALUES

// RUN: fuse-opt %s --fuse-apply-tile-schedule > %t.mlir
// RUN: FileCheck %s --implicit-check-not=fuse. < %t.mlir
// RUN: cat %t.mlir | %{run}
// RUN: fuse-opt %s --fuse-to-linalg | %{run}

// CHECK-LABEL: func @layer
// CHECK: memref.alloc() : memref<{{.+}}xf32, 1>
// CHECK: scf.for
// CHECK: linalg.copy
// CHECK: linalg.matmul
// CHECK: linalg.map
// CHECK: bufferization.to_tensor
func.func @layer(%x: tensor<3x5xf32>, %s: f32)
    -> (tensor<3x3xf32>, tensor<3x3xf32>)
    attributes {fuse.machine = {capacity = 14, bandwidth = 1, native_width = 2,
                                native_height = 2, pointwise_cost = 1,
                                matmul_term_cost = 1}} {
  %w = arith.constant dense<[[1., 0., -1.], [0., 2., 0.], [1., 1., 1.],
                             [-2., 0., 1.], [0., -1., 3.]]> : tensor<5x3xf32>
  %low = arith.constant -2.0 : f32
  %product = fuse.matmul %x, %w
      : (tensor<3x5xf32>, tensor<5x3xf32>) -> tensor<3x3xf32>
  %clamped = fuse.clamp %product, %low, %s
      : (tensor<3x3xf32>, f32, f32) -> tensor<3x3xf32>
  %squared = fuse.mul %clamped, %clamped : tensor<3x3xf32>
  %result = fuse.map %squared, %product
      : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x3xf32> {
  ^bb0(%a: f32, %b: f32):
    %scaled = arith.mulf %b, %s : f32
    %difference = arith.subf %a, %scaled : f32
    fuse.yield %difference : f32
  }
  return %clamped, %result : tensor<3x3xf32>, tensor<3x3xf32>
}

func.func private @printMemrefF32(tensor<*xf32> {bufferization.access = "read"})

// The product is [[-4, 2, 21], [1, -1, 2], [-1, 3, 2]].
// VALUES: [-2, 2, 4],
// VALUES-NEXT: [1, -1, 2],
// VALUES-NEXT: [-1, 3, 2]]
// VALUES: [20, -4, -68],
// VALUES-NEXT: [-3, 5, -4],
// VALUES-NEXT: [5, -3, -4]]
func.func @main() {
  %x = arith.constant dense<[[1., 2., 3., 4., 5.], [1., 0., 0., 0., 1.],
                             [0., 1., 1., 1., 0.]]> : tensor<3x5xf32>
  %s = arith.constant 4.0 : f32
  %y:2 = call @layer(%x, %s)
      : (tensor<3x5xf32>, f32) -> (tensor<3x3xf32>, tensor<3x3xf32>)
  %a = tensor.cast %y#0 : tensor<3x3xf32> to tensor<*xf32>
  %b = tensor.cast %y#1 : tensor<3x3xf32> to tensor<*xf32>
  call @printMemrefF32(%a) : (tensor<*xf32>) -> ()
  call @printMemrefF32(%b) : (tensor<*xf32>) -> ()
  return
}
