// RUN: fuse-opt %s --mlir-print-local-scope --fuse-specialize-waves | FileCheck %s

!a = !fuse_kernel.shared<f16, 64 along 0, 64 along 2, run 64, swizzle 8, padding 0, stages 1>
!b = !fuse_kernel.shared<f16, 64 along 2, 64 along 1, run 64, swizzle 8, padding 0, stages 1>
!fromA = tensor<64x64x!llvm.ptr, #fuse_kernel.layout<d0 = [reg 4, thread 16 by 8], d2 = [thread 8 by 1, splat 8]>>
!fromB = tensor<64x64x!llvm.ptr, #fuse_kernel.layout<d1 = [thread 8 by 1, splat 8], d2 = [reg 4, thread 16 by 8]>>
!sums = tensor<64x64xf32, #fuse_kernel.layout<d0 = [thread 4 by 32, reg 2, thread 8 by 4], d1 = [reg 8, thread 4 by 1, reg 2]>>

module attributes {fuse.target = "sm_90"} {

// A stage is full when 128 threads have copied, and empty when 4 waves have read.
// CHECK-LABEL: func @one_side_copies_and_the_other_multiplies
// CHECK-COUNT-2: fuse_kernel.alloc {{.+}} stages 3>
// CHECK: fuse_kernel.init_signal %{{.+}} count 128
// CHECK: fuse_kernel.init_signal %{{.+}} count 4
// CHECK: gpu.barrier
// CHECK: scf.for
// CHECK-NOT: fuse_kernel.async_copy
// CHECK: fuse_kernel.await_signal {{.+}} copies
// CHECK: fuse_kernel.contract
// CHECK: fuse_kernel.await_products pending 1
// CHECK: fuse_kernel.arrive
// CHECK: fuse_kernel.store
// CHECK: } else {
// CHECK-NOT: {{fuse_kernel.contract|gpu.barrier}}
// CHECK: fuse_kernel.await_signal
// CHECK-COUNT-2: fuse_kernel.async_copy
// CHECK: fuse_kernel.arrive {{.+}} after_copies
// CHECK-NOT: {{fuse_kernel.contract|fuse_kernel.store}}
func.func @one_side_copies_and_the_other_multiplies(%X: tensor<64x512xf16>, %Y: tensor<512x64xf16>, %OUT: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %r = fuse_kernel.kernel of loops ins(%X, %Y : tensor<64x512xf16>, tensor<512x64xf16>) outs(%OUT : tensor<64x64xf32>) -> tensor<64x64xf32>
      axes [64, 64, 512, 1, 1, 1] offsets ([d0 * 512 + d1], [d0 * 64 + d1], [d0 * 64 + d1]) bounds [32768]
      collapsed
      schedule<inner_threads = 128, wave = 32, tiled = 1, tile_width = 64, tile_height = 64, tile_depth = 64, height_waves = 4, stages = 3, unit = wgmma, lhs_width = 8, rhs_width = 8, lhs_along_k = 1, producer = 1> vectorized grid [1] {
  ^bb0(%x: tensor<64x512xf16>, %y: tensor<512x64xf16>, %out: tensor<64x64xf32>):
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c8 = arith.constant 8 : i32
    %c64 = arith.constant 64 : i32
    %zero = arith.constant dense<0.0> : !sums
    %a = fuse_kernel.alloc {alignment = 1024} : !a
    %b = fuse_kernel.alloc {alignment = 1024} : !b
    %total = scf.for %step = %c0 to %c8 step %c1 iter_args(%sums = %zero) -> !sums : i32 {
      %k = arith.muli %step, %c64 : i32
      %fromA = fuse_kernel.address %x[d0, d2] at(%c0, %c0, %k, %c0, %c0, %c0 : i32, i32, i32, i32, i32, i32) : tensor<64x512xf16> -> !fromA
      fuse_kernel.async_copy %fromA to %a : !fromA, !a
      %fromB = fuse_kernel.address %y[d2, d1] at(%c0, %c0, %k, %c0, %c0, %c0 : i32, i32, i32, i32, i32, i32) : tensor<512x64xf16> -> !fromB
      fuse_kernel.async_copy %fromB to %b : !fromB, !b
      fuse_kernel.acquire %a, %b : !a, !b
      %started = fuse_kernel.contract %a, %b init(%sums : !sums) by wgmma : (!a, !b) -> !sums
      %next = fuse_kernel.await_products pending 0 (%started) : (!sums) -> !sums
      fuse_kernel.release %a, %b : !a, !b
      scf.yield %next : !sums
    }
    fuse_kernel.store %total, %out[d0, d1] at(%c0, %c0, %c0, %c0, %c0, %c0 : i32, i32, i32, i32, i32, i32) over [0, 1, 4] : !sums, tensor<64x64xf32>
  }
  return %r : tensor<64x64xf32>
}

}
