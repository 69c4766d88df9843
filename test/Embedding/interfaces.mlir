// Upstream's tiling and bufferization work on the primitives themselves.
// DEFINE: %{run} = mlir-opt --one-shot-bufferize=bufferize-function-boundaries --convert-linalg-to-loops \
// DEFINE:     --expand-strided-metadata --lower-affine --convert-scf-to-cf --convert-to-llvm \
// DEFINE:     --reconcile-unrealized-casts \
// DEFINE:   | mlir-runner --entry-point-result=void --shared-libs=%{llvm-lib}/libmlir_runner_utils.so \
// DEFINE:     --shared-libs=%{llvm-lib}/libmlir_c_runner_utils.so \
// DEFINE:   | FileCheck %s --check-prefix=VALUES

// RUN: fuse-opt %s --fuse-decompose --transform-interpreter \
// RUN:   | mlir-opt --load-dialect-plugin=%{build}/lib/MLIRFusePlugin.so --test-transform-dialect-erase-schedule -o %t.mlir
// RUN: FileCheck %s --check-prefix=TILED < %t.mlir
// RUN: fuse-opt %t.mlir --fuse-to-linalg | %{run}
// RUN: fuse-opt %t.mlir --one-shot-bufferize=bufferize-function-boundaries -o %t.buffers.mlir
// RUN: FileCheck %s --check-prefix=BUFFERS --implicit-check-not=fuse. < %t.buffers.mlir
// RUN: cat %t.buffers.mlir | %{run}

// TILED-LABEL: func @squares
// TILED: scf.for
// TILED: fuse.map {{.+}} -> tensor<?x3xf32>
// TILED: fuse.reduce {{.+}} -> tensor<?xf32>
// TILED: tensor.insert_slice
func.func @squares(%x: tensor<3x3xf32>) -> tensor<3xf32> {
  %0 = fuse.mul %x, %x : tensor<3x3xf32>
  %1 = fuse.sum %0 axes [1] : (tensor<3x3xf32>) -> tensor<3xf32>
  return %1 : tensor<3xf32>
}

// BUFFERS-LABEL: func @update
// BUFFERS-NOT: memref.alloc
// BUFFERS: memref.subview %arg0[1]
func.func @update(%base: tensor<6xf32>, %part: tensor<3xf32>) -> tensor<6xf32> {
  %c1 = arith.constant 1 : index
  %0 = fuse.update_slice %part into %base offsets [%c1] steps [2] : tensor<3xf32> into tensor<6xf32>
  return %0 : tensor<6xf32>
}

func.func private @printMemrefF32(tensor<*xf32>)

// VALUES: [14, 194, 194, 77, 77, 14]
// VALUES: [14, 77, 194, 194, 77, 14]
func.func @main() {
  %x = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]]> : tensor<3x3xf32>
  %sums = call @squares(%x) : (tensor<3x3xf32>) -> tensor<3xf32>
  %flipped = fuse.flip %sums axes [0] : tensor<3xf32>
  %both = fuse.concat %sums, %flipped axis 0 : (tensor<3xf32>, tensor<3xf32>) -> tensor<6xf32>
  %updated = call @update(%both, %flipped) : (tensor<6xf32>, tensor<3xf32>) -> tensor<6xf32>
  %first = tensor.cast %updated : tensor<6xf32> to tensor<*xf32>
  call @printMemrefF32(%first) : (tensor<*xf32>) -> ()
  %second = tensor.cast %both : tensor<6xf32> to tensor<*xf32>
  call @printMemrefF32(%second) : (tensor<*xf32>) -> ()
  return
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %sum = transform.structured.match ops{["fuse.reduce"]} in %root : (!transform.any_op) -> !transform.any_op
    %tile, %loop = transform.structured.fuse %sum tile_sizes [2, 0]
      : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
