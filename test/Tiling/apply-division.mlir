// In tiled loops too, an integer division by zero gives 0 and does not trap.

// RUN: fuse-opt %s --fuse-apply-tile-schedule \
// RUN:   | mlir-opt --one-shot-bufferize=bufferize-function-boundaries \
// RUN:     --convert-linalg-to-loops --expand-strided-metadata --lower-affine \
// RUN:     --convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm \
// RUN:     --reconcile-unrealized-casts \
// RUN:   | mlir-runner --entry-point-result=void \
// RUN:     --shared-libs=%{llvm-lib}/libmlir_runner_utils.so \
// RUN:     --shared-libs=%{llvm-lib}/libmlir_c_runner_utils.so | FileCheck %s

func.func @divide(%x: tensor<1x3xi32>, %y: tensor<1x3xi32>) -> tensor<1x3xi32>
    attributes {fuse.machine = {capacity = 6, bandwidth = 1}} {
  %quotient = fuse.div %x, %y : tensor<1x3xi32>
  return %quotient : tensor<1x3xi32>
}

func.func private @printMemrefI32(tensor<*xi32> {bufferization.access = "read"})

// CHECK: [-3, 0, 4]
func.func @main() {
  %x = arith.constant dense<[[-7, 5, 8]]> : tensor<1x3xi32>
  %y = arith.constant dense<[[2, 0, 2]]> : tensor<1x3xi32>
  %quotient = call @divide(%x, %y)
      : (tensor<1x3xi32>, tensor<1x3xi32>) -> tensor<1x3xi32>
  %any = tensor.cast %quotient : tensor<1x3xi32> to tensor<*xi32>
  call @printMemrefI32(%any) : (tensor<*xi32>) -> ()
  return
}
