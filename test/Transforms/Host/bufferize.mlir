// RUN: fuse-opt %s --fuse-bufferize | FileCheck %s

// CHECK-LABEL: func @main(%arg0: memref<4xf32>) -> memref<4xf32>
// CHECK: %[[SCRATCH:.+]] = gpu.alloc
// CHECK: gpu.launch_func @k::@kernel
// CHECK: %[[RESULT:.+]] = gpu.alloc
// CHECK: gpu.launch_func @k::@kernel
// CHECK-NEXT: gpu.dealloc %[[SCRATCH]]
// CHECK-NEXT: return %[[RESULT]]
!t = tensor<4xf32>

module attributes {gpu.container_module} {
  gpu.module @k {
    gpu.func @kernel(%in: !llvm.ptr, %out: !llvm.ptr) kernel {
      gpu.return
    }
  }
  func.func @main(%x: !t) -> !t {
    %c1 = arith.constant 1 : index
    %scratch = tensor.empty() : !t
    %first = fuse_kernel.launch @k::@kernel grid %c1 threads 64 (%x, %scratch) writes [1] faults {} : (!t, !t) -> !t
    %result = tensor.empty() : !t
    %second = fuse_kernel.launch @k::@kernel grid %c1 threads 64 (%first, %result) writes [1] faults {} : (!t, !t) -> !t
    return %second : !t
  }
}
