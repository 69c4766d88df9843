// RUN: fuse-opt %s --split-input-file --mlir-print-local-scope --fuse-stage | FileCheck %s

!lhs = tensor<16x16xf16, #fuse_kernel.layout<d0 = [thread 16 by 2], d2 = [thread 2 by 1, lane 8]>>
!rhs = tensor<16x16xf16, #fuse_kernel.layout<d1 = [thread 2 by 1, lane 8], d2 = [thread 16 by 2]>>
!sums = tensor<16x16xf32, #fuse_kernel.layout<d0 = [reg 2, thread 8 by 4], d1 = [reg 2, thread 4 by 1, reg 2]>>

module attributes {fuse.target = "sm_80"} {

// What is only loaded is copied. What is computed is stored.
// CHECK-LABEL: func @operands_pass_through_workgroup_memory
// CHECK: %[[A:.+]] = fuse_kernel.alloc : !fuse_kernel.shared<f16, 16 along 0, 16 along 2, run 16, swizzle 2,
// CHECK: %[[B:.+]] = fuse_kernel.alloc : !fuse_kernel.shared<f16, 16 along 2, 16 along 1,
// CHECK: scf.for
// CHECK: %[[FROM:.+]] = fuse_kernel.address
// CHECK-NEXT: fuse_kernel.async_copy %[[FROM]] to %[[A]]
// CHECK-NEXT: fuse_kernel.load
// CHECK-NEXT: %[[NEGATED:.+]] = arith.negf
// CHECK-NEXT: fuse_kernel.store_shared %[[NEGATED]], %[[B]]
// CHECK-NEXT: fuse_kernel.acquire %[[A]], %[[B]]
// CHECK: fuse_kernel.load_shared %[[A]] {{.+}} {matrices}
// CHECK: fuse_kernel.contract {{.+}} by mma_sync
// CHECK: fuse_kernel.release %[[A]], %[[B]]
// CHECK: fuse_kernel.dealloc %[[A]], %[[B]]
func.func @operands_pass_through_workgroup_memory(%X: tensor<16x64xf16>, %Y: tensor<64x16xf16>, %OUT: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %r = fuse_kernel.kernel of loops ins(%X, %Y : tensor<16x64xf16>, tensor<64x16xf16>) outs(%OUT : tensor<16x16xf32>) -> tensor<16x16xf32>
      axes [16, 16, 64, 1, 1, 1] offsets ([d0 * 64 + d1], [d0 * 16 + d1], [d0 * 16 + d1]) bounds [1024]
      collapsed
      schedule<width = 4, inner_threads = 32, wave = 32, tiled = 1, tile_width = 16, tile_height = 16, tile_depth = 16, unit = mma_sync, lhs_width = 8, rhs_width = 8, lhs_along_k = 1> vectorized grid [1] {
  ^bb0(%x: tensor<16x64xf16>, %y: tensor<64x16xf16>, %out: tensor<16x16xf32>):
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c4 = arith.constant 4 : i32
    %c16 = arith.constant 16 : i32
    %zero = arith.constant dense<0.0> : !sums
    %total = scf.for %step = %c0 to %c4 step %c1 iter_args(%sums = %zero) -> !sums : i32 {
      %k = arith.muli %step, %c16 : i32
      %a = fuse_kernel.load %x[d0, d2] at(%c0, %c0, %k, %c0, %c0, %c0 : i32, i32, i32, i32, i32, i32) {wide = 8} : tensor<16x64xf16> -> !lhs
      %b = fuse_kernel.load %y[d2, d1] at(%c0, %c0, %k, %c0, %c0, %c0 : i32, i32, i32, i32, i32, i32) {wide = 8} : tensor<64x16xf16> -> !rhs
      %negated = arith.negf %b : !rhs
      %next = fuse_kernel.contract %a, %negated init(%sums : !sums) : (!lhs, !rhs) -> !sums
      scf.yield %next : !sums
    }
    fuse_kernel.store %total, %out[d0, d1] at(%c0, %c0, %c0, %c0, %c0, %c0 : i32, i32, i32, i32, i32, i32) over [0, 1, 4] : !sums, tensor<16x16xf32>
  }
  return %r : tensor<16x16xf32>
}

}

// -----

!rows = tensor<8x8xf32, #fuse_kernel.layout<d0 = [thread 8 by 8], d1 = [thread 8 by 1]>>
!columns = tensor<8x8xf32, #fuse_kernel.layout<d0 = [thread 8 by 1], d1 = [thread 8 by 8]>>

// CHECK-LABEL: func @a_conversion_that_crosses_threads
// CHECK: fuse_kernel.store_shared
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: %[[TURNED:.+]] = fuse_kernel.load_shared
// CHECK-NEXT: fuse_kernel.dealloc
// CHECK-NEXT: fuse_kernel.store %[[TURNED]]
func.func @a_conversion_that_crosses_threads(%X: tensor<8x8xf32>, %OUT: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %r = fuse_kernel.kernel of loops ins(%X : tensor<8x8xf32>) outs(%OUT : tensor<8x8xf32>) -> tensor<8x8xf32>
      axes [8, 8, 1] offsets ([d0 * 8 + d1], [d0 * 8 + d1]) bounds [64]
      collapsed
      schedule<inner_threads = 64, wave = 64> vectorized grid [1] {
  ^bb0(%x: tensor<8x8xf32>, %out: tensor<8x8xf32>):
    %c0 = arith.constant 0 : i32
    %v = fuse_kernel.load %x[d1, d0] at(%c0, %c0, %c0 : i32, i32, i32) : tensor<8x8xf32> -> !columns
    %turned = fuse_kernel.convert_layout %v : !columns -> !rows
    fuse_kernel.store %turned, %out[d0, d1] at(%c0, %c0, %c0 : i32, i32, i32) over [0, 1] : !rows, tensor<8x8xf32>
  }
  return %r : tensor<8x8xf32>
}
