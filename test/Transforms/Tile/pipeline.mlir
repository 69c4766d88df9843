// RUN: fuse-opt %s --mlir-print-local-scope --fuse-pipeline | FileCheck %s

!a = !fuse_kernel.shared<f16, 16 along 0, 16 along 2, run 16, swizzle 2, padding 0, stages 1>
!from = tensor<16x16x!llvm.ptr, #fuse_kernel.layout<d0 = [thread 16 by 2], d2 = [thread 2 by 1, splat 8]>>
!lhs = tensor<16x16xf16, #fuse_kernel.layout<d0 = [thread 16 by 2], d2 = [thread 2 by 1, lane 8]>>
!sums = tensor<16x16xf32, #fuse_kernel.layout<d0 = [reg 2, thread 8 by 4], d1 = [reg 2, thread 4 by 1, reg 2]>>

module attributes {fuse.target = "sm_90"} {

// CHECK-LABEL: func @two_tiles_are_in_flight
// CHECK: fuse_kernel.alloc {{.+}} stages 3>
// CHECK: scf.for %{{.+}} to %c2_i32
// CHECK: fuse_kernel.async_copy {{.+}} if
// CHECK: scf.for %{{.+}} to %c4_i32
// CHECK-NEXT: fuse_kernel.await_copies pending 1
// CHECK-NEXT: gpu.barrier
// CHECK: %[[LATER:.+]] = fuse_kernel.select_stage
// CHECK: fuse_kernel.async_copy %{{.+}} to %[[LATER]] if
// CHECK-NEXT: fuse_kernel.commit_copies
// CHECK: %[[NOW:.+]] = fuse_kernel.select_stage
// CHECK: fuse_kernel.load_shared %[[NOW]]
// CHECK-NOT: gpu.barrier
// CHECK: fuse_kernel.await_copies pending 0
func.func @two_tiles_are_in_flight(%X: tensor<16x64xf16>, %OUT: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %r = fuse_kernel.kernel of loops ins(%X : tensor<16x64xf16>) outs(%OUT : tensor<16x16xf32>) -> tensor<16x16xf32>
      axes [16, 16, 64, 1, 1, 1] offsets ([d0 * 64 + d1], [d0 * 16 + d1]) bounds [1024]
      collapsed
      schedule<width = 4, inner_threads = 32, wave = 32, tiled = 1, tile_width = 16, tile_height = 16, tile_depth = 16, unit = mma_sync, lhs_width = 8, rhs_width = 8, lhs_along_k = 1, stages = 3> vectorized grid [1] {
  ^bb0(%x: tensor<16x64xf16>, %out: tensor<16x16xf32>):
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c4 = arith.constant 4 : i32
    %c16 = arith.constant 16 : i32
    %zero = arith.constant dense<0.0> : !sums
    %buffer = fuse_kernel.alloc : !a
    %total = scf.for %step = %c0 to %c4 step %c1 iter_args(%sums = %zero) -> !sums : i32 {
      %k = arith.muli %step, %c16 : i32
      %from = fuse_kernel.address %x[d0, d2] at(%c0, %c0, %k, %c0, %c0, %c0 : i32, i32, i32, i32, i32, i32) : tensor<16x64xf16> -> !from
      fuse_kernel.async_copy %from to %buffer : !from, !a
      fuse_kernel.acquire %buffer : !a
      %a = fuse_kernel.load_shared %buffer : !a -> !lhs
      %next = fuse_kernel.contract %a, %a init(%sums : !sums) : (!lhs, !lhs) -> !sums
      fuse_kernel.await_products pending 0
      fuse_kernel.release %buffer : !a
      scf.yield %next : !sums
    }
    fuse_kernel.store %total, %out[d0, d1] at(%c0, %c0, %c0, %c0, %c0, %c0 : i32, i32, i32, i32, i32, i32) over [0, 1, 4] : !sums, tensor<16x16xf32>
  }
  return %r : tensor<16x16xf32>
}

// CHECK-LABEL: func @one_stage_is_refilled_from_registers
// CHECK: scf.for %{{.+}} to %c4_i32
// CHECK: gpu.barrier
// CHECK: %[[NEXT:.+]] = fuse_kernel.load %
// CHECK: fuse_kernel.contract
// CHECK: gpu.barrier
// CHECK-NEXT: fuse_kernel.store_shared %[[NEXT]]
func.func @one_stage_is_refilled_from_registers(%X: tensor<16x64xf16>, %OUT: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %r = fuse_kernel.kernel of loops ins(%X : tensor<16x64xf16>) outs(%OUT : tensor<16x16xf32>) -> tensor<16x16xf32>
      axes [16, 16, 64, 1, 1, 1] offsets ([d0 * 64 + d1], [d0 * 16 + d1]) bounds [1024]
      collapsed
      schedule<width = 4, inner_threads = 32, wave = 32, tiled = 1, tile_width = 16, tile_height = 16, tile_depth = 16, unit = wmma_rdna4, lhs_width = 8, rhs_width = 8, lhs_along_k = 1, prefetch = 1> vectorized grid [1] {
  ^bb0(%x: tensor<16x64xf16>, %out: tensor<16x16xf32>):
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c4 = arith.constant 4 : i32
    %c16 = arith.constant 16 : i32
    %zero = arith.constant dense<0.0> : !sums
    %buffer = fuse_kernel.alloc : !a
    %total = scf.for %step = %c0 to %c4 step %c1 iter_args(%sums = %zero) -> !sums : i32 {
      %k = arith.muli %step, %c16 : i32
      %tile = fuse_kernel.load %x[d0, d2] at(%c0, %c0, %k, %c0, %c0, %c0 : i32, i32, i32, i32, i32, i32) {wide = 8} : tensor<16x64xf16> -> !lhs
      fuse_kernel.store_shared %tile, %buffer : !lhs, !a
      fuse_kernel.acquire %buffer : !a
      %a = fuse_kernel.load_shared %buffer : !a -> !lhs
      %next = fuse_kernel.contract %a, %a init(%sums : !sums) : (!lhs, !lhs) -> !sums
      fuse_kernel.await_products pending 0
      fuse_kernel.release %buffer : !a
      scf.yield %next : !sums
    }
    fuse_kernel.store %total, %out[d0, d1] at(%c0, %c0, %c0, %c0, %c0, %c0 : i32, i32, i32, i32, i32, i32) over [0, 1, 4] : !sums, tensor<16x16xf32>
  }
  return %r : tensor<16x16xf32>
}

// CHECK-LABEL: func @wgmma_starts_first_and_may_lag
// CHECK: fuse_kernel.await_copies pending 1
// CHECK: fuse_kernel.load_shared
// CHECK: fuse_kernel.async_copy
// CHECK: fuse_kernel.await_products pending 1
// CHECK: fuse_kernel.await_products pending 0
func.func @wgmma_starts_first_and_may_lag(%X: tensor<16x64xf16>, %OUT: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %r = fuse_kernel.kernel of loops ins(%X : tensor<16x64xf16>) outs(%OUT : tensor<16x16xf32>) -> tensor<16x16xf32>
      axes [16, 16, 64, 1, 1, 1] offsets ([d0 * 64 + d1], [d0 * 16 + d1]) bounds [1024]
      collapsed
      schedule<width = 4, inner_threads = 32, wave = 32, tiled = 1, tile_width = 16, tile_height = 16, tile_depth = 16, unit = wgmma, lhs_width = 8, rhs_width = 8, lhs_along_k = 1, stages = 4> vectorized grid [1] {
  ^bb0(%x: tensor<16x64xf16>, %out: tensor<16x16xf32>):
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c4 = arith.constant 4 : i32
    %c16 = arith.constant 16 : i32
    %zero = arith.constant dense<0.0> : !sums
    %buffer = fuse_kernel.alloc : !a
    %total = scf.for %step = %c0 to %c4 step %c1 iter_args(%sums = %zero) -> !sums : i32 {
      %k = arith.muli %step, %c16 : i32
      %from = fuse_kernel.address %x[d0, d2] at(%c0, %c0, %k, %c0, %c0, %c0 : i32, i32, i32, i32, i32, i32) : tensor<16x64xf16> -> !from
      fuse_kernel.async_copy %from to %buffer : !from, !a
      fuse_kernel.acquire %buffer : !a
      %a = fuse_kernel.load_shared %buffer : !a -> !lhs
      %next = fuse_kernel.contract %a, %a init(%sums : !sums) : (!lhs, !lhs) -> !sums
      %done = fuse_kernel.await_products pending 0 (%next) : (!sums) -> !sums
      fuse_kernel.release %buffer : !a
      scf.yield %done : !sums
    }
    fuse_kernel.store %total, %out[d0, d1] at(%c0, %c0, %c0, %c0, %c0, %c0 : i32, i32, i32, i32, i32, i32) over [0, 1, 4] : !sums, tensor<16x16xf32>
  }
  return %r : tensor<16x16xf32>
}

// CHECK-LABEL: func @one_stage_waits_at_barriers
// CHECK-NOT: fuse_kernel.select_stage
// CHECK-COUNT-2: gpu.barrier
func.func @one_stage_waits_at_barriers(%X: tensor<16x64xf16>, %OUT: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %r = fuse_kernel.kernel of loops ins(%X : tensor<16x64xf16>) outs(%OUT : tensor<16x16xf32>) -> tensor<16x16xf32>
      axes [16, 16, 64, 1, 1, 1] offsets ([d0 * 64 + d1], [d0 * 16 + d1]) bounds [1024]
      collapsed
      schedule<width = 4, inner_threads = 32, wave = 32, tiled = 1, tile_width = 16, tile_height = 16, tile_depth = 16, unit = mma_sync, lhs_width = 8, rhs_width = 8, lhs_along_k = 1> vectorized grid [1] {
  ^bb0(%x: tensor<16x64xf16>, %out: tensor<16x16xf32>):
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c4 = arith.constant 4 : i32
    %c16 = arith.constant 16 : i32
    %zero = arith.constant dense<0.0> : !sums
    %buffer = fuse_kernel.alloc : !a
    %total = scf.for %step = %c0 to %c4 step %c1 iter_args(%sums = %zero) -> !sums : i32 {
      %k = arith.muli %step, %c16 : i32
      %from = fuse_kernel.address %x[d0, d2] at(%c0, %c0, %k, %c0, %c0, %c0 : i32, i32, i32, i32, i32, i32) : tensor<16x64xf16> -> !from
      fuse_kernel.async_copy %from to %buffer : !from, !a
      fuse_kernel.acquire %buffer : !a
      %a = fuse_kernel.load_shared %buffer : !a -> !lhs
      %next = fuse_kernel.contract %a, %a init(%sums : !sums) : (!lhs, !lhs) -> !sums
      fuse_kernel.await_products pending 0
      fuse_kernel.release %buffer : !a
      scf.yield %next : !sums
    }
    fuse_kernel.store %total, %out[d0, d1] at(%c0, %c0, %c0, %c0, %c0, %c0 : i32, i32, i32, i32, i32, i32) over [0, 1, 4] : !sums, tensor<16x16xf32>
  }
  return %r : tensor<16x16xf32>
}

}
