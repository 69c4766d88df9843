// RUN: fuse-opt %s --split-input-file --fuse-merge-launches | FileCheck %s

// CHECK: 2 kernels side by side: a | b
// CHECK-COUNT-2: scf.if
// CHECK: fuse_kernel.launch @b::@kernel grid %c4
// CHECK-NOT: fuse_kernel.launch
// CHECK: return
module attributes {gpu.container_module} {
  gpu.module @a {
    gpu.func @kernel(%out: !llvm.ptr) kernel attributes {fuse.description = "a"} {
      %workgroup = gpu.block_id x
      gpu.return
    }
  }
  gpu.module @b {
    gpu.func @kernel(%out: !llvm.ptr) kernel attributes {fuse.description = "b"} {
      %workgroup = gpu.block_id x
      gpu.return
    }
  }
  func.func @main(%x: tensor<4xf32>, %y: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>)
      attributes {fuse.traces = 2} {
    %c2 = arith.constant 2 : index
    %first = fuse_kernel.launch @a::@kernel grid %c2 threads 64 (%x) writes [0] faults {} : (tensor<4xf32>) -> tensor<4xf32>
    %second = fuse_kernel.launch @b::@kernel grid %c2 threads 64 (%y) writes [0] faults {} : (tensor<4xf32>) -> tensor<4xf32>
    return %first, %second : tensor<4xf32>, tensor<4xf32>
  }
}

// -----

// One that needs the other waits for it.
// CHECK-NOT: side by side
// CHECK-COUNT-2: fuse_kernel.launch
module attributes {gpu.container_module} {
  gpu.module @a {
    gpu.func @kernel(%out: !llvm.ptr) kernel attributes {fuse.description = "a"} {
      %workgroup = gpu.block_id x
      gpu.return
    }
  }
  gpu.module @b {
    gpu.func @kernel(%out: !llvm.ptr) kernel attributes {fuse.description = "b"} {
      %workgroup = gpu.block_id x
      gpu.return
    }
  }
  func.func @main(%x: tensor<4xf32>, %y: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>)
      attributes {fuse.traces = 2} {
    %c2 = arith.constant 2 : index
    %first = fuse_kernel.launch @a::@kernel grid %c2 threads 64 (%x) writes [0] faults {} : (tensor<4xf32>) -> tensor<4xf32>
    %second = fuse_kernel.launch @b::@kernel grid %c2 threads 64 (%first) writes [0] faults {} : (tensor<4xf32>) -> tensor<4xf32>
    return %first, %second : tensor<4xf32>, tensor<4xf32>
  }
}

// -----

// A sibling overtakes a launch that it does not need, and keeps its memory.
// CHECK: workgroup(%{{.+}} : memref<64xi8, {{.+}}>, %{{.+}} : memref<96xi8,
// CHECK-SAME: 2 kernels side by side: a | b
// CHECK: %[[BOTH:.+]]:2 = fuse_kernel.launch @b::@kernel grid %c4
// CHECK-NEXT: fuse_kernel.launch @after::@kernel {{.+}}(%[[BOTH]]#0)
// CHECK-NEXT: return
module attributes {gpu.container_module} {
  gpu.module @a {
    gpu.func @kernel(%out: !llvm.ptr) workgroup(%own : memref<64xi8, #gpu.address_space<workgroup>>)
        kernel attributes {fuse.description = "a"} {
      gpu.return
    }
  }
  gpu.module @after {
    gpu.func @kernel(%out: !llvm.ptr) kernel attributes {fuse.description = "after"} {
      gpu.return
    }
  }
  gpu.module @b {
    gpu.func @kernel(%out: !llvm.ptr) workgroup(%own : memref<96xi8, #gpu.address_space<workgroup>>)
        kernel attributes {fuse.description = "b"} {
      gpu.return
    }
  }
  func.func @main(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>)
      attributes {fuse.traces = 3} {
    %c2 = arith.constant 2 : index
    %first = fuse_kernel.launch @a::@kernel grid %c2 threads 256 (%x) writes [0] faults {} : (tensor<4xf32>) -> tensor<4xf32>
    %later = fuse_kernel.launch @after::@kernel grid %c2 threads 64 (%first) writes [0] faults {} : (tensor<4xf32>) -> tensor<4xf32>
    %y = tensor.empty() : tensor<4xf32>
    %second = fuse_kernel.launch @b::@kernel grid %c2 threads 256 (%y) writes [0] faults {} : (tensor<4xf32>) -> tensor<4xf32>
    return %later, %second : tensor<4xf32>, tensor<4xf32>
  }
}
