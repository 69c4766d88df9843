// RUN: fuse-opt %s --split-input-file --mlir-print-local-scope --verify-diagnostics --fuse-distribute | FileCheck %s

!row = tensor<1024xf32, #fuse_kernel.layout<d1 = [reg 2, thread 128 by 1, lane 4]>>
!at = tensor<1024xi32, #fuse_kernel.layout<d1 = [reg 2, thread 128 by 1, splat 4]>>
!mask = tensor<1024xi1, #fuse_kernel.layout<d1 = [reg 2, thread 128 by 1, splat 4]>>

// CHECK-LABEL: func @loads_come_first_and_then_each_vector_whole
// CHECK: fuse_kernel.kernel of threads
// CHECK-COUNT-2: fuse_kernel.load {{.+}} {lane_axis = 1 : i64, wide = 4 : i64} : {{.+}} -> vector<4xf32>
// CHECK: math.exp
// CHECK-NOT: scf.if
// CHECK: fuse_kernel.store
// CHECK: math.exp
// CHECK: scf.if
// CHECK-NEXT: fuse_kernel.store
func.func @loads_come_first_and_then_each_vector_whole(%X: tensor<1024xf32>, %OUT: tensor<1024xf32>) -> tensor<1024xf32> {
  %r = fuse_kernel.kernel of loops ins(%X : tensor<1024xf32>) outs(%OUT : tensor<1024xf32>) -> tensor<1024xf32>
      axes [1, 1024, 1] offsets ([d0], [d0]) bounds [1024]
      collapsed
      schedule<inner_threads = 128, wave = 64> vectorized grid [1] {
  ^bb0(%x: tensor<1024xf32>, %out: tensor<1024xf32>):
    %c0 = arith.constant 0 : i32
    %end = arith.constant 1000 : i32
    %first = fuse_kernel.thread_offset(#fuse_kernel.layout<d1 = [thread 128 by 1, lane 4]>) : i32
    %j = fuse_kernel.positions %first : i32 -> !at
    %active = fuse_kernel.inside %j, %end known 1 : !at, i32 -> !mask
    %v = fuse_kernel.load %x[d1] at(%c0, %j, %c0 : i32, !at, i32) {wide = 4} : tensor<1024xf32> -> !row
    %e = math.exp %v : !row
    fuse_kernel.store %e, %out[d1] at(%c0, %j, %c0 : i32, !at, i32) if %active : !mask over [1] : !row, tensor<1024xf32>
  }
  return %r : tensor<1024xf32>
}

// CHECK-LABEL: func @a_reduction_follows_the_digits
// CHECK: arith.addf {{.+}} : vector<2xf32>
// CHECK: %[[SCRATCH:.+]] = fuse_kernel.alloc {{.+}}<i32, 2 along 0, 1 along 1
// CHECK: fuse_kernel.all_reduce %{{.+}} threads 128 by 1 through %[[SCRATCH]]
func.func @a_reduction_follows_the_digits(%X: tensor<1024xf32>, %OUT: tensor<f32>) -> tensor<f32> {
  %r = fuse_kernel.kernel of loops ins(%X : tensor<1024xf32>) outs(%OUT : tensor<f32>) -> tensor<f32>
      axes [1, 1024, 1] offsets ([d0], [0]) bounds [1024]
      collapsed
      schedule<inner_threads = 128, wave = 64> vectorized grid [1] {
  ^bb0(%x: tensor<1024xf32>, %out: tensor<f32>):
    %c0 = arith.constant 0 : i32
    %v = fuse_kernel.load %x[d1] at(%c0, %c0, %c0 : i32, i32, i32) : tensor<1024xf32> -> !row
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (!row) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[] at(%c0, %c0, %c0 : i32, i32, i32) over [0] : f32, tensor<f32>
  }
  return %r : tensor<f32>
}

// -----

!sideways = tensor<4x4xf32, #fuse_kernel.layout<d0 = [lane 4], d1 = [reg 4]>>
!square = tensor<4x4xf32, #fuse_kernel.layout<d0 = [reg 4], d1 = [lane 4]>>

// CHECK-LABEL: func @a_square_turns_by_shuffles
// CHECK-COUNT-4: fuse_kernel.load {{.+}} {lane_axis = 0
// CHECK-COUNT-8: vector.shuffle
// CHECK-NOT: vector.shuffle
func.func @a_square_turns_by_shuffles(%X: tensor<4x4xf32>, %OUT: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %r = fuse_kernel.kernel of loops ins(%X : tensor<4x4xf32>) outs(%OUT : tensor<4x4xf32>) -> tensor<4x4xf32>
      axes [4, 4, 1] offsets ([d0 * 4 + d1], [d0 * 4 + d1]) bounds [16]
      collapsed
      schedule<> vectorized grid [1] {
  ^bb0(%x: tensor<4x4xf32>, %out: tensor<4x4xf32>):
    %c0 = arith.constant 0 : i32
    %v = fuse_kernel.load %x[d1, d0] at(%c0, %c0, %c0 : i32, i32, i32) {wide = 4} : tensor<4x4xf32> -> !sideways
    %turned = fuse_kernel.convert_layout %v : !sideways -> !square
    fuse_kernel.store %turned, %out[d0, d1] at(%c0, %c0, %c0 : i32, i32, i32) over [0, 1] : !square, tensor<4x4xf32>
  }
  return %r : tensor<4x4xf32>
}

// -----

!a = !fuse_kernel.shared<f16, 16 along 0, 16 along 2, run 16, swizzle 2, padding 0, stages 1>
!b = !fuse_kernel.shared<f16, 16 along 2, 16 along 1, run 16, swizzle 2, padding 0, stages 1>
!lhs = tensor<16x16xf16, #fuse_kernel.layout<d0 = [reg 2, thread 8 by 4], d2 = [reg 2, thread 4 by 1, lane 2]>>
!rhs = tensor<16x16xf16, #fuse_kernel.layout<d1 = [reg 2, thread 8 by 4], d2 = [reg 2, thread 4 by 1, lane 2]>>
!sums = tensor<16x16xf32, #fuse_kernel.layout<d0 = [reg 2, thread 8 by 4], d1 = [reg 2, thread 4 by 1, reg 2]>>

module attributes {fuse.target = "sm_80"} {

// CHECK-LABEL: func @a_contraction_takes_an_instruction_for_each_block
// CHECK: arith.xori
// CHECK: fuse_kernel.load_matrices %{{[0-9]+}} :
// CHECK: fuse_kernel.load_matrices %{{.+}} transposed
// CHECK-COUNT-2: fuse_kernel.mma mma_sync f16
// CHECK-NOT: fuse_kernel.mma
func.func @a_contraction_takes_an_instruction_for_each_block(%OUT: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %r = fuse_kernel.kernel of loops outs(%OUT : tensor<16x16xf32>) -> tensor<16x16xf32>
      axes [16, 16, 16, 1, 1, 1] offsets ([d0 * 16 + d1]) bounds [256]
      collapsed
      schedule<width = 4, inner_threads = 32, wave = 32, tiled = 1, tile_width = 16, tile_height = 16, tile_depth = 16, unit = mma_sync, lhs_width = 8, rhs_width = 8, lhs_along_k = 1> vectorized grid [1] {
  ^bb0(%out: tensor<16x16xf32>):
    %c0 = arith.constant 0 : i32
    %zero = arith.constant dense<0.0> : !sums
    %left = fuse_kernel.alloc : !a
    %right = fuse_kernel.alloc : !b
    %a = fuse_kernel.load_shared %left {matrices} : !a -> !lhs
    %b = fuse_kernel.load_shared %right {matrices} : !b -> !rhs
    %s = fuse_kernel.contract %a, %b init(%zero : !sums) by mma_sync : (!lhs, !rhs) -> !sums
    fuse_kernel.store %s, %out[d0, d1] at(%c0, %c0, %c0, %c0, %c0, %c0 : i32, i32, i32, i32, i32, i32) over [0, 1, 4] : !sums, tensor<16x16xf32>
  }
  return %r : tensor<16x16xf32>
}

}

// -----

!buffer = !fuse_kernel.shared<f32, 1 along 0, 16 along 1, run 16, swizzle 1, padding 0, stages 1>
!row = tensor<16xf32, #fuse_kernel.layout<d1 = [thread 16 by 1]>>

// CHECK-LABEL: func @one_of_the_threads_with_a_copy_stores_it
// CHECK: arith.andi %{{.+}}, %c48_i32
// CHECK: scf.if
// CHECK: llvm.store
func.func @one_of_the_threads_with_a_copy_stores_it(%X: tensor<16xf32>, %OUT: tensor<16xf32>) -> tensor<16xf32> {
  %r = fuse_kernel.kernel of loops ins(%X : tensor<16xf32>) outs(%OUT : tensor<16xf32>) -> tensor<16xf32>
      axes [1, 16, 1] offsets ([d0], [d0]) bounds [16]
      collapsed
      schedule<inner_threads = 64, wave = 64> vectorized grid [1] {
  ^bb0(%x: tensor<16xf32>, %out: tensor<16xf32>):
    %c0 = arith.constant 0 : i32
    %buffer = fuse_kernel.alloc : !buffer
    %v = fuse_kernel.load %x[d1] at(%c0, %c0, %c0 : i32, i32, i32) : tensor<16xf32> -> !row
    fuse_kernel.store_shared %v, %buffer : !row, !buffer
  }
  return %r : tensor<16xf32>
}

// -----

!row = tensor<128xf32, #fuse_kernel.layout<d1 = [thread 128 by 1]>>

func.func @too_many_threads(%X: tensor<128xf32>, %OUT: tensor<128xf32>) -> tensor<128xf32> {
  %r = fuse_kernel.kernel of loops ins(%X : tensor<128xf32>) outs(%OUT : tensor<128xf32>) -> tensor<128xf32>
      axes [1, 128, 1] offsets ([d0], [d0]) bounds [128]
      collapsed
      schedule<inner_threads = 64, wave = 64> vectorized grid [1] {
  ^bb0(%x: tensor<128xf32>, %out: tensor<128xf32>):
    %c0 = arith.constant 0 : i32
    // expected-error @+1 {{has a layout for more threads than the workgroup has}}
    %v = fuse_kernel.load %x[d1] at(%c0, %c0, %c0 : i32, i32, i32) : tensor<128xf32> -> !row
  }
  return %r : tensor<128xf32>
}
