// RUN: fuse-opt %s --fuse-fusion-pipeline --fuse-schedule=target=sm_90 | FileCheck %s
// RUN: fuse-opt %s --fuse-fusion-pipeline --fuse-generate-loops=target=sm_90 | fuse-opt | FileCheck %s --check-prefix=THREADS
// RUN: fuse-opt %s --fuse-fusion-pipeline --fuse-schedule=target=gfx942 | FileCheck %s --check-prefix=AMD

// On NVIDIA a long row is one pass, after its mailbox has been cleared. On AMD
// it gets totals for its parts, a scan of those, and the parts again.
// CHECK-LABEL: @long
// CHECK: description = "clear"
// CHECK: look_back = 1
// CHECK: fuse_kernel.scan %{{.*}} mailbox
// AMD-LABEL: @long
// AMD: fuse_kernel.scan partial
// AMD: fuse_kernel.reduce partial
// AMD: fuse_kernel.scan %
// AMD: fuse_kernel.scan partial %{{.*}} init(
// THREADS-LABEL: @long
// THREADS: llvm.atomicrmw add
// THREADS: gpu.shuffle xor
// THREADS: gpu.barrier
// THREADS: llvm.store {{.*}} atomic
// THREADS: scf.while
// THREADS: llvm.load {{.*}} atomic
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

// The threads of a wave vote to find those with the same digit.
// THREADS-LABEL: @by_digits
// THREADS-COUNT-8: fuse_kernel.ballot
// THREADS: math.ctpop
func.func @by_digits(%x: tensor<100000xbf16>) -> tensor<100000xbf16> {
  %y = fuse.sort %x axis 0 : tensor<100000xbf16>
  return %y : tensor<100000xbf16>
}
