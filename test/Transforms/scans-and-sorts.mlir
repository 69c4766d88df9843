// RUN: fuse-opt %s --fuse-fusion-pipeline --fuse-schedule=target=sm_90 | FileCheck %s
// RUN: fuse-opt %s --fuse-fusion-pipeline --fuse-generate-loops=target=sm_90 | fuse-opt | FileCheck %s --check-prefix=THREADS

// A long row gets totals for its parts, a scan of those, and the parts again.
// CHECK-LABEL: @long
// CHECK: fuse_kernel.scan partial
// CHECK: fuse_kernel.reduce partial
// CHECK: fuse_kernel.scan %
// CHECK: fuse_kernel.scan partial %{{.*}} init(
// THREADS-LABEL: @long
// THREADS: gpu.shuffle xor
// THREADS: gpu.barrier
func.func @long(%x: tensor<16777216xf32>) -> tensor<16777216xf32> {
  %y = fuse.cumsum %x axis 0 : tensor<16777216xf32>
  return %y : tensor<16777216xf32>
}

// CHECK-LABEL: @fused
// CHECK: fuse_kernel.kernel
// CHECK-NOT: fuse_kernel.kernel
// CHECK: math.exp
// CHECK-NOT: fuse_kernel.kernel
// CHECK: fuse_kernel.sort {{.*}} along 1 capacity 128
// CHECK-NOT: fuse_kernel.kernel
// CHECK: fuse_kernel.scan
// THREADS-LABEL: @fused
// THREADS: fuse_kernel.alloc at 0
// THREADS-NOT: fuse_kernel.sort
func.func @fused(%x: tensor<512x100xf32>) -> tensor<512x100xf32> {
  %e = fuse.exp %x : tensor<512x100xf32>
  %s = fuse.sort %e axis 1 : tensor<512x100xf32>
  %y = fuse.cumsum %s axis 1 : tensor<512x100xf32>
  return %y : tensor<512x100xf32>
}

// Scans that run in other directions cannot share a sweep.
// CHECK-LABEL: @both_ways
// CHECK: fuse_kernel.scan
// CHECK: fuse_kernel.kernel
// CHECK: fuse_kernel.scan
func.func @both_ways(%x: tensor<512x100xf32>) -> tensor<512x100xf32> {
  %s = fuse.cumsum %x axis 1 : tensor<512x100xf32>
  %y = fuse.cumsum %s axis 1 reverse : tensor<512x100xf32>
  return %y : tensor<512x100xf32>
}
