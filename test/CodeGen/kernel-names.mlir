// RUN: fuse-opt %s --fuse-gpu-pipeline=target=gfx942 | FileCheck %s -DBEFORE=.name
// RUN: fuse-opt %s --fuse-gpu-pipeline=target=sm_90 | FileCheck %s -DBEFORE=.entry
// RUN: fuse-opt %s --fuse-gpu-pipeline=target=cpu | FileCheck %s -DBEFORE=ELF

// The code object, its properties and the launch agree on a name that lists the
// kernel's ops, and ends with the start of its ID.
// CHECK: id = "[[ID:[0-9a-f]{8}]]
// CHECK-SAME: symbol = "[[NAME:fuse_[a-z_]*exp_[a-z_]*]][[ID]]"
// CHECK-SAME: [[BEFORE]]{{.+}}[[NAME]][[ID]]
// CHECK: gpu.launch_func @{{.+}}::@[[NAME]][[ID]]
func.func @main(%x: tensor<256xf32>) -> tensor<256xf32> {
  %e = math.exp %x : tensor<256xf32>
  %y = arith.addf %e, %x : tensor<256xf32>
  return %y : tensor<256xf32>
}

// A tiled product says so, and its casts go without saying.
// CHECK: gpu.launch_func @{{.+}}::@fuse_matmul_tanh_{{[0-9a-f]+}}
func.func @layer(%x: tensor<256x256xf16>) -> tensor<256x256xf16> {
  %p = fuse.matmul %x, %x : (tensor<256x256xf16>, tensor<256x256xf16>) -> tensor<256x256xf16>
  %y = math.tanh %p : tensor<256x256xf16>
  return %y : tensor<256x256xf16>
}
