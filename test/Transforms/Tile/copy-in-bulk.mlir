// RUN: fuse-opt %s --mlir-print-local-scope --fuse-copy-in-bulk | FileCheck %s
// RUN: fuse-opt %s --fuse-copy-in-bulk --fuse-specialize-waves --fuse-distribute --fuse-allocate-shared --fuse-lower-collectives | FileCheck %s --check-prefix=NVVM

#rows = #fuse_kernel.layout<d0 = [reg 4, thread 16 by 8]>
#columns = #fuse_kernel.layout<d2 = [thread 8 by 1, splat 8]>
!a = !fuse_kernel.shared<f16, 64 along 0, 64 along 2, run 64, swizzle 8, padding 0, stages 1>
!from = tensor<64x64x!llvm.ptr, #fuse_kernel.layout<d0 = [reg 4, thread 16 by 8], d2 = [thread 8 by 1, splat 8]>>

module attributes {fuse.target = "sm_90"} {

// The table has a map for each of 3 workgroups, and room to align them.
// CHECK-LABEL: func @a_box_of_a_matrix
// CHECK: tensor.empty() : tensor<512xi8>
// CHECK: %[[PITCH:.+]] = fuse_kernel.position [520]
// CHECK: %[[MAP:.+]] = fuse_kernel.tensor_map {{.+}} pitch %[[PITCH]]
// CHECK: scf.for %[[K:.+]] =
// CHECK-NOT: fuse_kernel.async_copy
// CHECK: fuse_kernel.bulk_copy %[[MAP]][%{{.+}}, %[[K]]]
// NVVM-LABEL: func @a_box_of_a_matrix
// NVVM: tensormap.cp_fenceproxy
// NVVM: nvvm.fence.proxy.acquire
// NVVM: nvvm.mbarrier.arrive.expect_tx
// NVVM: nvvm.cp.async.bulk.tensor
func.func @a_box_of_a_matrix(%X: tensor<64x512xf16>, %OUT: tensor<64xf32>) -> tensor<64xf32> {
  %r = fuse_kernel.kernel of loops ins(%X : tensor<64x512xf16>) outs(%OUT : tensor<64xf32>) -> tensor<64xf32>
      axes [64, 64, 512, 1, 1, 1] offsets ([d0 * 520 + d1], [d0]) bounds [65536]
      collapsed
      schedule<inner_threads = 128, wave = 32, tiled = 1, tile_width = 64, tile_height = 64, tile_depth = 64, height_waves = 4, stages = 3, unit = wgmma, lhs_width = 8, rhs_width = 8, lhs_along_k = 1, producer = 1, bulk = 1> vectorized grid [3] {
  ^bb0(%x: tensor<64x512xf16>, %out: tensor<64xf32>):
    %c0 = arith.constant 0 : i32
    %c64 = arith.constant 64 : i32
    %c512 = arith.constant 512 : i32
    %a = fuse_kernel.alloc {alignment = 1024} : !a
    scf.for %k = %c0 to %c512 step %c64 : i32 {
      %row = fuse_kernel.thread_offset(#rows) : i32
      %rows = fuse_kernel.positions %row : i32 -> tensor<64xi32, #rows>
      %offset = fuse_kernel.thread_offset(#columns) : i32
      %column = arith.addi %k, %offset : i32
      %columns = fuse_kernel.positions %column : i32 -> tensor<64xi32, #columns>
      %from = fuse_kernel.address %x[d0, d2] at(%rows, %c0, %columns, %c0, %c0, %c0 : tensor<64xi32, #rows>, i32, tensor<64xi32, #columns>, i32, i32, i32) : tensor<64x512xf16> -> !from
      fuse_kernel.async_copy %from to %a : !from, !a
      fuse_kernel.acquire %a : !a
      fuse_kernel.release %a : !a
    }
  }
  return %r : tensor<64xf32>
}

// CHECK-LABEL: func @rows_that_are_unevenly_spaced
// CHECK-NOT: fuse_kernel.tensor_map
// CHECK: fuse_kernel.async_copy
func.func @rows_that_are_unevenly_spaced(%X: tensor<64x512xf16>, %OUT: tensor<64xf32>) -> tensor<64xf32> {
  %r = fuse_kernel.kernel of loops ins(%X : tensor<64x512xf16>) outs(%OUT : tensor<64xf32>) -> tensor<64xf32>
      axes [64, 64, 512, 1, 1, 1] offsets ([d0 * 512 + (d0 floordiv 8) * 64 + d1], [d0]) bounds [65536]
      collapsed
      schedule<inner_threads = 128, wave = 32, tiled = 1, tile_width = 64, tile_height = 64, tile_depth = 64, height_waves = 4, stages = 3, unit = wgmma, lhs_width = 8, rhs_width = 8, lhs_along_k = 1, producer = 1, bulk = 1> vectorized grid [3] {
  ^bb0(%x: tensor<64x512xf16>, %out: tensor<64xf32>):
    %c0 = arith.constant 0 : i32
    %c64 = arith.constant 64 : i32
    %c512 = arith.constant 512 : i32
    %a = fuse_kernel.alloc {alignment = 1024} : !a
    scf.for %k = %c0 to %c512 step %c64 : i32 {
      %row = fuse_kernel.thread_offset(#rows) : i32
      %rows = fuse_kernel.positions %row : i32 -> tensor<64xi32, #rows>
      %offset = fuse_kernel.thread_offset(#columns) : i32
      %column = arith.addi %k, %offset : i32
      %columns = fuse_kernel.positions %column : i32 -> tensor<64xi32, #columns>
      %from = fuse_kernel.address %x[d0, d2] at(%rows, %c0, %columns, %c0, %c0, %c0 : tensor<64xi32, #rows>, i32, tensor<64xi32, #columns>, i32, i32, i32) : tensor<64x512xf16> -> !from
      fuse_kernel.async_copy %from to %a : !from, !a
      fuse_kernel.acquire %a : !a
      fuse_kernel.release %a : !a
    }
  }
  return %r : tensor<64xf32>
}

}
