// RUN: fuse-opt %s --fuse-launch-pipeline=target=sm_90 -o %t.mlir
// RUN: FileCheck %s < %t.mlir

// The host lowers what it kept, and upstream's pipeline does all the rest.
// RUN: mlir-opt %t.mlir --one-shot-bufferize=bufferize-function-boundaries --convert-linalg-to-loops \
// RUN:   --gpu-lower-to-nvvm-pipeline="cubin-chip=sm_90 cubin-features=+ptx80 cubin-format=isa" \
// RUN:   | mlir-translate --mlir-to-llvmir | FileCheck %s --check-prefix=LLVM

// LLVM-DAG: .visible .entry
// LLVM-DAG: call void @mgpuMemcpy
// LLVM-DAG: call void @mgpuLaunchKernel

// CHECK-LABEL: func @mixed(%arg0: tensor<66xf32>, %arg1: tensor<3xf32>) -> tensor<64xf32>
// CHECK: %[[IN:.+]] = bufferization.to_buffer %arg0 read_only
// CHECK: %[[OUT:.+]]:2 = call @mixed_segment(%[[IN]])
// CHECK: linalg.conv_1d {host.tiles = [8]}
// CHECK: call @mixed_segment_
func.func @mixed(%x: tensor<66xf32>, %w: tensor<3xf32>) -> tensor<64xf32> {
  %0 = fuse.mul %x, %x : tensor<66xf32>
  %empty = tensor.empty() : tensor<64xf32>
  %zero = arith.constant 0.0 : f32
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<64xf32>) -> tensor<64xf32>
  %1 = linalg.conv_1d {host.tiles = [8]} ins(%0, %w : tensor<66xf32>, tensor<3xf32>)
    outs(%zeros : tensor<64xf32>) -> tensor<64xf32>
  %2 = fuse.neg %1 : tensor<64xf32>
  return %2 : tensor<64xf32>
}

// CHECK-LABEL: func @lookup(%arg0: memref<4xi32>) -> memref<4xf32>
// CHECK: %[[CONSTANT:.+]] = memref.get_global @constant
// CHECK: %[[TABLE:[a-z0-9_]+]], %{{.+}} = gpu.alloc async {{.+}} : memref<5xf32>
// CHECK: gpu.memcpy async [{{.+}}] %[[TABLE]], %[[CONSTANT]]
// CHECK: memref.extract_aligned_pointer_as_index %[[TABLE]]
// CHECK: gpu.launch_func async
// CHECK: gpu.wait [
// CHECK: memref.load
// CHECK: cf.assert %{{.+}}, "gather index out of range"
func.func @lookup(%i: tensor<4xi32>) -> tensor<4xf32> {
  %table = arith.constant dense<[1.0, 2.0, 4.0, 8.0, 16.0]> : tensor<5xf32>
  %0 = fuse.take %table, %i axis 0 : (tensor<5xf32>, tensor<4xi32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
