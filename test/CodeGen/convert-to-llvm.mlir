// RUN: fuse-opt %s --fuse-convert-to-llvm | FileCheck %s
// A kernel that is converted already is left alone.
// RUN: fuse-opt %s --fuse-convert-to-llvm | fuse-opt --fuse-convert-to-llvm | FileCheck %s

// CHECK: fuse.target = "cpu"
// CHECK: llvm.func @kernel(%[[OUT:.+]]: !llvm.ptr, %[[BLOCK:.+]]: i64)
// CHECK: llvm.alloca %{{.+}} x i64 {alignment = 64 : i64}
// CHECK-NOT: gpu.barrier
// CHECK: llvm.store %[[BLOCK]], %[[OUT]]
!memory = memref<8xi64, #gpu.address_space<workgroup>>
gpu.module @k0 {
  gpu.func @kernel(%out: !llvm.ptr) workgroup(%tile: !memory) kernel {
    %block = gpu.block_id x
    %thread = gpu.thread_id x
    %x = arith.index_cast %block : index to i64
    memref.store %x, %tile[%thread] : !memory
    gpu.barrier
    llvm.store %x, %out : i64, !llvm.ptr
    gpu.return
  }
}
