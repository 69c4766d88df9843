// RUN: fuse-opt %s --split-input-file --mlir-print-local-scope --fuse-assign-layouts --fuse-tile-loops | FileCheck %s

// The kernels are written as points, which is shorter than as tiles.

// CHECK-LABEL: func @a_row_in_registers_is_loaded_once
// CHECK: fuse_kernel.kernel of loops
// CHECK: grid [8]
// CHECK-NOT: scf.for
// CHECK: fuse_kernel.load {{.+}} at(
// CHECK: fuse_kernel.reduce {{.+}} -> tensor<64xf32, #fuse_kernel.layout<d1 = [thread 64 by 1]>>
// CHECK: fuse_kernel.reduce {{.+}} -> f32 {
// CHECK-NOT: fuse_kernel.load
// CHECK: fuse_kernel.store
func.func @a_row_in_registers_is_loaded_once(%X: tensor<8x512xf32>, %OUT: tensor<8x512xf32>) -> tensor<8x512xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<8x512xf32>) outs(%OUT : tensor<8x512xf32>) -> tensor<8x512xf32>
      axes [8, 512, 1] offsets ([d0 * 512 + d1], [d0 * 512 + d1]) bounds [4096]
      collapsed
      schedule<vector_axis = inner, width = 4, inner_threads = 64, inner_unroll = 2, hold = registers, wave = 64> {
  ^bb0(%x: tensor<8x512xf32>, %out: tensor<8x512xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<8x512xf32> -> f32
    %max = fuse_kernel.reduce %v over [1] identity [0xFF800000 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.maximumf %p, %q : f32
      fuse.yield %pq : f32
    }
    %shifted = arith.subf %v, %max : f32
    %e = math.exp %shifted : f32
    %s = fuse_kernel.reduce %e over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    %y = arith.divf %e, %s : f32
    fuse_kernel.store %y, %out[d0, d1] over [0, 1] : f32, tensor<8x512xf32>
  }
  return %r : tensor<8x512xf32>
}

// CHECK-LABEL: func @an_idle_thread_repeats_the_last_vector
// CHECK: %[[ACTIVE:.+]] = fuse_kernel.inside {{.+}} known 1
// CHECK: %[[AT:.+]] = arith.select %[[ACTIVE]]
// CHECK: fuse_kernel.load {{.+}} at(%{{.+}}, %[[AT]],
// CHECK: fuse_kernel.reduce {{.+}} if %[[ACTIVE]]
// CHECK: fuse_kernel.reduce {{.+}} attributes {first_only}
// CHECK: scf.if
// CHECK: fuse_kernel.store
func.func @an_idle_thread_repeats_the_last_vector(%X: tensor<8x400xf32>, %OUT: tensor<8xf32>) -> tensor<8xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<8x400xf32>) outs(%OUT : tensor<8xf32>) -> tensor<8xf32>
      axes [8, 400, 1] offsets ([d0 * 400 + d1], [d0]) bounds [3200]
      collapsed
      schedule<vector_axis = inner, width = 4, inner_threads = 64, inner_unroll = 2, hold = registers, wave = 64> {
  ^bb0(%x: tensor<8x400xf32>, %out: tensor<8xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<8x400xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<8xf32>
  }
  return %r : tensor<8xf32>
}

// CHECK-LABEL: func @a_row_in_workgroup_memory
// CHECK: %[[ROW:.+]] = fuse_kernel.alloc : !fuse_kernel.shared<f32, 1 along 0, 1024 along 1
// CHECK: %[[V:.+]] = fuse_kernel.load %
// CHECK: fuse_kernel.store_shared %[[V]], %[[ROW]]
// CHECK-NOT: fuse_kernel.load %
// CHECK-COUNT-2: fuse_kernel.load_shared %[[ROW]]
func.func @a_row_in_workgroup_memory(%X: tensor<8x1024xf32>, %OUT: tensor<8x1024xf32>) -> tensor<8x1024xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<8x1024xf32>) outs(%OUT : tensor<8x1024xf32>) -> tensor<8x1024xf32>
      axes [8, 1024, 1] offsets ([d0 * 1024 + d1], [d0 * 1024 + d1]) bounds [8192]
      collapsed
      schedule<vector_axis = inner, width = 4, inner_threads = 64, hold = shared, held_tiles = 4, wave = 64> {
  ^bb0(%x: tensor<8x1024xf32>, %out: tensor<8x1024xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<8x1024xf32> -> f32
    %max = fuse_kernel.reduce %v over [1] identity [0xFF800000 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.maximumf %p, %q : f32
      fuse.yield %pq : f32
    }
    %shifted = arith.subf %v, %max : f32
    %e = math.exp %shifted : f32
    %s = fuse_kernel.reduce %e over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    %y = arith.divf %e, %s : f32
    fuse_kernel.store %y, %out[d0, d1] over [0, 1] : f32, tensor<8x1024xf32>
  }
  return %r : tensor<8x1024xf32>
}

// CHECK-LABEL: func @a_tail_goes_vector_by_vector
// CHECK: scf.for {{.+}} step %c1024_i32
// CHECK: fuse_kernel.load {{.+}}<d1 = [reg 4, thread 64 by 1, lane 4]>
// CHECK: scf.for {{.+}} step %c256_i32
// CHECK: fuse_kernel.load {{.+}}<d1 = [thread 64 by 1, lane 4]>
func.func @a_tail_goes_vector_by_vector(%X: tensor<8x4000xf32>, %OUT: tensor<8xf32>) -> tensor<8xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<8x4000xf32>) outs(%OUT : tensor<8xf32>) -> tensor<8xf32>
      axes [8, 4000, 1] offsets ([d0 * 4000 + d1], [d0]) bounds [32000]
      collapsed
      schedule<vector_axis = inner, width = 4, inner_threads = 64, inner_unroll = 4, wave = 64> {
  ^bb0(%x: tensor<8x4000xf32>, %out: tensor<8xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<8x4000xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<8xf32>
  }
  return %r : tensor<8xf32>
}

// CHECK-LABEL: func @or_at_once_under_masks
// CHECK: scf.for
// CHECK: scf.if
// CHECK: fuse_kernel.inside {{.+}} known 1
// CHECK: fuse_kernel.load {{.+}}<d1 = [reg 3, thread 64 by 1, lane 4]>
func.func @or_at_once_under_masks(%X: tensor<8x4000xf32>, %OUT: tensor<8xf32>) -> tensor<8xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<8x4000xf32>) outs(%OUT : tensor<8xf32>) -> tensor<8xf32>
      axes [8, 4000, 1] offsets ([d0 * 4000 + d1], [d0]) bounds [32000]
      collapsed
      schedule<vector_axis = inner, width = 4, inner_threads = 64, inner_unroll = 4, masked_tail = 1, wave = 64> {
  ^bb0(%x: tensor<8x4000xf32>, %out: tensor<8xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<8x4000xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<8xf32>
  }
  return %r : tensor<8xf32>
}

// CHECK-LABEL: func @a_peeled_row_has_scalar_edges
// CHECK: fuse_kernel.position [d0 * 4001] at(
// CHECK: fuse_kernel.load {{.+}} {wide = 4 : i64} {{.+}} lane 4]>
// CHECK: scf.for {{.+}} step %c64_i32
// CHECK: fuse_kernel.load {{.+}}<d1 = [thread 64 by 1]>
func.func @a_peeled_row_has_scalar_edges(%X: tensor<8x4001xf32>, %OUT: tensor<8xf32>) -> tensor<8xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<8x4001xf32>) outs(%OUT : tensor<8xf32>) -> tensor<8xf32>
      axes [8, 4001, 1] offsets ([d0 * 4001 + d1], [d0]) bounds [32008]
      collapsed
      schedule<vector_axis = inner, width = 4, inner_threads = 64, peel = 1, wave = 64> row_start [d0 * 4001] {
  ^bb0(%x: tensor<8x4001xf32>, %out: tensor<8xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<8x4001xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<8xf32>
  }
  return %r : tensor<8xf32>
}

// CHECK-LABEL: func @a_chunk_is_summed_apart
// CHECK: scf.for {{.+}} step %c2048_i32{{.*}} iter_args(%[[TOTAL:.+]] = %
// CHECK: %[[CHUNK:.+]]:2 = scf.for {{.+}} step %c256_i32
// CHECK: fuse_kernel.reduce %[[CHUNK]]#0 init(%[[TOTAL]]
func.func @a_chunk_is_summed_apart(%X: tensor<8x65536xf32>, %OUT: tensor<8xf32>) -> tensor<8xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<8x65536xf32>) outs(%OUT : tensor<8xf32>) -> tensor<8xf32>
      axes [8, 65536, 1] offsets ([d0 * 65536 + d1], [d0]) bounds [524288]
      collapsed
      schedule<vector_axis = inner, width = 4, inner_threads = 64, chunk = 8, wave = 64> {
  ^bb0(%x: tensor<8x65536xf32>, %out: tensor<8xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<8x65536xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<8xf32>
  }
  return %r : tensor<8xf32>
}

// CHECK-LABEL: func @the_last_sweep_streams
// CHECK-COUNT-2: fuse_kernel.load {{.+}} {wide = 4 : i64}
// CHECK: %[[BACKWARDS:.+]] = arith.subi {{.+}} : tensor<256xi32
// CHECK: fuse_kernel.load {{.+}} at(%{{.+}}, %[[BACKWARDS]], {{.+}} {nontemporal,
// CHECK: fuse_kernel.store {{.+}} {nontemporal,
func.func @the_last_sweep_streams(%X: tensor<8x4096xf32>, %OUT: tensor<8x4096xf32>) -> tensor<8x4096xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<8x4096xf32>) outs(%OUT : tensor<8x4096xf32>) -> tensor<8x4096xf32>
      axes [8, 4096, 1] offsets ([d0 * 4096 + d1], [d0 * 4096 + d1]) bounds [32768]
      collapsed
      schedule<vector_axis = inner, width = 4, inner_threads = 64, wave = 64, streaming = 1> {
  ^bb0(%x: tensor<8x4096xf32>, %out: tensor<8x4096xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<8x4096xf32> -> f32
    %max = fuse_kernel.reduce %v over [1] identity [0xFF800000 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.maximumf %p, %q : f32
      fuse.yield %pq : f32
    }
    %shifted = arith.subf %v, %max : f32
    %e = math.exp %shifted : f32
    %s = fuse_kernel.reduce %e over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    %y = arith.divf %e, %s : f32
    fuse_kernel.store %y, %out[d0, d1] over [0, 1] : f32, tensor<8x4096xf32>
  }
  return %r : tensor<8x4096xf32>
}

// CHECK-LABEL: func @rows_that_fill_no_vector_get_their_own_workgroups
// CHECK: grid [5]
// CHECK: scf.if
// CHECK: fuse_kernel.load {{.+}} lane 4]>
// CHECK: } else {
// CHECK: fuse_kernel.load {{.+}} [thread 64 by 1]>
func.func @rows_that_fill_no_vector_get_their_own_workgroups(%X: tensor<1001xf32>, %OUT: tensor<1001xf32>) -> tensor<1001xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<1001xf32>) outs(%OUT : tensor<1001xf32>) -> tensor<1001xf32>
      axes [1001, 1, 1] offsets ([d0], [d0]) bounds [1001]
      collapsed
      schedule<width = 4, row_threads = 64, wave = 64> {
  ^bb0(%x: tensor<1001xf32>, %out: tensor<1001xf32>):
    %v = fuse_kernel.load %x[d0] : tensor<1001xf32> -> f32
    fuse_kernel.store %v, %out[d0] over [0] : f32, tensor<1001xf32>
  }
  return %r : tensor<1001xf32>
}

// CHECK-LABEL: func @a_persistent_workgroup_loads_ahead
// CHECK: grid [8]
// CHECK: %[[FIRST:.+]] = fuse_kernel.load
// CHECK: scf.for {{.+}} iter_args(%[[COLUMNS:.+]] = %{{.+}}, %[[ROW:.+]] = %[[FIRST]])
// CHECK: %[[NEXT:.+]] = fuse_kernel.load
// CHECK: %[[MORE:.+]] = fuse_kernel.reduce partial %[[ROW]] init(%[[COLUMNS]]
// CHECK: scf.yield %[[MORE]], %[[NEXT]]
func.func @a_persistent_workgroup_loads_ahead(%X: tensor<512x256xf32>, %OUT: tensor<512xf32>, %OUT2: tensor<8x256xf32>) -> (tensor<512xf32>, tensor<8x256xf32>) {
  %r:2 = fuse_kernel.kernel ins(%X : tensor<512x256xf32>) outs(%OUT, %OUT2 : tensor<512xf32>, tensor<8x256xf32>) -> tensor<512xf32>, tensor<8x256xf32>
      axes [512, 256, 8] offsets ([d0 * 256 + d1], [d0], [d0 * 256 + d1]) bounds [131072]
      collapsed
      schedule<vector_axis = inner, width = 4, inner_threads = 64, groups = 8, hold = registers, wave = 64, prefetch = 1> {
  ^bb0(%x: tensor<512x256xf32>, %out: tensor<512xf32>, %out2: tensor<8x256xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<512x256xf32> -> f32
    %row = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    %column = fuse_kernel.reduce partial %v over [0] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %row, %out[d0] over [0] : f32, tensor<512xf32>
    fuse_kernel.store %column, %out2[d2, d1] over [1, 2] : f32, tensor<8x256xf32>
  }
  return %r#0, %r#1 : tensor<512xf32>, tensor<8x256xf32>
}

// -----

module attributes {fuse.target = "sm_80"} {

// Past the end of K the operands are zero. The epilogue takes 16 rows at a time.
// CHECK-LABEL: func @a_contraction_steps_along_k
// CHECK: %[[SUMS:.+]] = scf.for
// CHECK: fuse_kernel.inside
// CHECK-COUNT-2: arith.select {{.+}}xf16
// CHECK: fuse_kernel.contract {{.+}} init(
// CHECK: fuse_kernel.slice %{{.+}} along 0 from 0
// CHECK: fuse_kernel.convert_layout
// CHECK: fuse_kernel.store
// CHECK: fuse_kernel.slice %{{.+}} along 0 from 16
func.func @a_contraction_steps_along_k(%X: tensor<32x40xf16>, %Y: tensor<40x16xf16>, %OUT: tensor<32x16xf32>) -> tensor<32x16xf32> {
  %r = fuse_kernel.kernel ins(%X, %Y : tensor<32x40xf16>, tensor<40x16xf16>) outs(%OUT : tensor<32x16xf32>) -> tensor<32x16xf32>
      axes [32, 16, 40, 1, 1, 1] offsets ([d0 * 40 + d1], [d0 * 16 + d1], [d0 * 16 + d1]) bounds [1280]
      collapsed
      schedule<width = 4, inner_threads = 32, wave = 32, tiled = 1, tile_width = 16, tile_height = 32, tile_depth = 16, unit = mma_sync, lhs_width = 8, rhs_width = 8, lhs_along_k = 1> {
  ^bb0(%x: tensor<32x40xf16>, %y: tensor<40x16xf16>, %out: tensor<32x16xf32>):
    %a = fuse_kernel.load %x[d0, d2] : tensor<32x40xf16> -> f16
    %b = fuse_kernel.load %y[d2, d1] : tensor<40x16xf16> -> f16
    %s = fuse_kernel.contract %a, %b : (f16, f16) -> f32
    fuse_kernel.store %s, %out[d0, d1] over [0, 1, 4] : f32, tensor<32x16xf32>
  }
  return %r : tensor<32x16xf32>
}

}

// -----

module attributes {fuse.target = "cpu:x86-64-v3"} {

// CHECK-LABEL: func @the_cpu_packs_both_operands
// CHECK: fuse_kernel.load {{.+}}<d2 = [lane 8]>
// CHECK: fuse_kernel.store_shared
// CHECK: fuse_kernel.load {{.+}}<d1 = [reg 8], d2 = [lane 8]>
// CHECK: fuse_kernel.convert_layout {{.+}}<d1 = [lane 8], d2 = [reg 8]>
// CHECK: fuse_kernel.contract {{.+}} by fma {{.+}}<d0 = [reg 4], d1 = [lane 16]>
func.func @the_cpu_packs_both_operands(%X: tensor<16x16xf32>, %Y: tensor<16x16xf32>, %OUT: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %r = fuse_kernel.kernel ins(%X, %Y : tensor<16x16xf32>, tensor<16x16xf32>) outs(%OUT : tensor<16x16xf32>) -> tensor<16x16xf32>
      axes [16, 16, 16, 1, 1, 1] offsets ([d0 * 16 + d1], [d0 * 16 + d1], [d0 * 16 + d1]) bounds [256]
      collapsed
      schedule<width = 8, tiled = 1, tile_width = 16, tile_height = 16, tile_depth = 16, height_waves = 4, lhs_width = 8, rhs_width = 8, lhs_along_k = 1, rhs_along_k = 1> {
  ^bb0(%x: tensor<16x16xf32>, %y: tensor<16x16xf32>, %out: tensor<16x16xf32>):
    %a = fuse_kernel.load %x[d0, d2] : tensor<16x16xf32> -> f32
    %b = fuse_kernel.load %y[d1, d2] : tensor<16x16xf32> -> f32
    %s = fuse_kernel.contract %a, %b : (f32, f32) -> f32
    fuse_kernel.store %s, %out[d0, d1] over [0, 1, 4] : f32, tensor<16x16xf32>
  }
  return %r : tensor<16x16xf32>
}

}
