// RUN: fuse-opt %s --split-input-file --verify-diagnostics

func.func @a_row_has_one_value(%X: tensor<4x8xf32>, %OUT: tensor<4xf32>) -> tensor<4xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<4x8xf32>) outs(%OUT : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] offsets ([d0 * 8 + d1], [d0]) bounds [32] {
  ^bb0(%x: tensor<4x8xf32>, %out: tensor<4xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<4x8xf32> -> f32
    // expected-error @+1 {{varies over axis 1, which it is not stored over}}
    fuse_kernel.store %v, %out[d0] over [0] : f32, tensor<4xf32>
  }
  return %r : tensor<4xf32>
}

// -----

func.func @unknown_axis(%X: tensor<4x8xf32>, %OUT: tensor<4xf32>) -> tensor<4xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<4x8xf32>) outs(%OUT : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] offsets ([d0 * 8 + d1], [d0]) bounds [32] {
  ^bb0(%x: tensor<4x8xf32>, %out: tensor<4xf32>):
    // expected-error @+1 {{expected at most 2 dimensions and 0 sizes}}
    %v = fuse_kernel.load %x[d0, d2] : tensor<4x8xf32> -> f32
  }
  return %r : tensor<4xf32>
}

// -----

func.func @index_count(%X: tensor<4x8xf32>, %OUT: tensor<4xf32>) -> tensor<4xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<4x8xf32>) outs(%OUT : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] offsets ([d0 * 8 + d1], [d0]) bounds [32] {
  ^bb0(%x: tensor<4x8xf32>, %out: tensor<4xf32>):
    // expected-error @+1 {{expected 2 indices, got 1}}
    %v = fuse_kernel.load %x[d0] : tensor<4x8xf32> -> f32
  }
  return %r : tensor<4xf32>
}

// -----

func.func @element_type(%X: tensor<4x8xf32>, %OUT: tensor<4xf32>) -> tensor<4xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<4x8xf32>) outs(%OUT : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] offsets ([d0 * 8 + d1], [d0]) bounds [32] {
  ^bb0(%x: tensor<4x8xf32>, %out: tensor<4xf32>):
    // expected-error @+1 {{expected elements of 'f32', got 'i32'}}
    %v = fuse_kernel.load %x[d0, d1] : tensor<4x8xf32> -> i32
  }
  return %r : tensor<4xf32>
}

// -----

func.func @outputs_are_not_loaded(%X: tensor<4x8xf32>, %OUT: tensor<4xf32>) -> tensor<4xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<4x8xf32>) outs(%OUT : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] offsets ([d0 * 8 + d1], [d0]) bounds [32] {
  ^bb0(%x: tensor<4x8xf32>, %out: tensor<4xf32>):
    // expected-error @+1 {{expected an input of the kernel}}
    %v = fuse_kernel.load %out[d0] : tensor<4xf32> -> f32
  }
  return %r : tensor<4xf32>
}

// -----

func.func @reduction_axis(%X: tensor<4x8xf32>, %OUT: tensor<4xf32>) -> tensor<4xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<4x8xf32>) outs(%OUT : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] offsets ([d0 * 8 + d1], [d0]) bounds [32] {
  ^bb0(%x: tensor<4x8xf32>, %out: tensor<4xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<4x8xf32> -> f32
    // expected-error @+1 {{expected axis below 2, got 2}}
    %s = fuse_kernel.reduce %v over [2] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
  }
  return %r : tensor<4xf32>
}

// -----

func.func @reduction_start(%X: tensor<4x8xf32>, %OUT: tensor<4xf32>) -> tensor<4xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<4x8xf32>) outs(%OUT : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] offsets ([d0 * 8 + d1], [d0]) bounds [32] {
  ^bb0(%x: tensor<4x8xf32>, %out: tensor<4xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<4x8xf32> -> f32
    // expected-error @+1 {{expected either inits}}
    %s = fuse_kernel.reduce %v over [1] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
  }
  return %r : tensor<4xf32>
}

// -----

func.func @reduction_form(%X: tensor<4x8xf32>, %OUT: tensor<4xf32>) -> tensor<4xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<4x8xf32>) outs(%OUT : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] offsets ([d0 * 8 + d1], [d0]) bounds [32] {
  ^bb0(%x: tensor<4x8xf32>, %out: tensor<4xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<4x8xf32> -> f32
    // expected-error @+1 {{does not have the form 'moments'}}
    %s = fuse_kernel.reduce %v over [1] as moments identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
  }
  return %r : tensor<4xf32>
}

// -----

func.func @a_combiner_sees_no_point(%X: tensor<4x8xf32>, %OUT: tensor<4xf32>) -> tensor<4xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<4x8xf32>) outs(%OUT : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] offsets ([d0 * 8 + d1], [d0]) bounds [32] {
  ^bb0(%x: tensor<4x8xf32>, %out: tensor<4xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<4x8xf32> -> f32
    // expected-error @+1 {{expected a body that is the same at every point}}
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      fuse.yield %v : f32
    }
  }
  return %r : tensor<4xf32>
}

// -----

func.func @no_loops(%X: tensor<4x8xf32>, %OUT: tensor<4xf32>) -> tensor<4xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<4x8xf32>) outs(%OUT : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] offsets ([d0 * 8 + d1], [d0]) bounds [32] {
  ^bb0(%x: tensor<4x8xf32>, %out: tensor<4xf32>):
    %n = arith.constant 1 : index
    // expected-error @+1 {{cannot stand in a loop-free kernel}}
    scf.for %i = %n to %n step %n {
    }
  }
  return %r : tensor<4xf32>
}

// -----

func.func @no_vectors(%X: tensor<4x8xf32>, %OUT: tensor<4xf32>) -> tensor<4xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<4x8xf32>) outs(%OUT : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] offsets ([d0 * 8 + d1], [d0]) bounds [32] {
  ^bb0(%x: tensor<4x8xf32>, %out: tensor<4xf32>):
    // expected-error @+1 {{cannot give 'vector<4xf32>' in a kernel of points}}
    %v = fuse_kernel.load %x[d0, d1] : tensor<4x8xf32> -> vector<4xf32>
  }
  return %r : tensor<4xf32>
}

// -----

func.func @offset_count(%X: tensor<4x8xf32>, %OUT: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{expected 2 offsets, got 1}}
  %r = fuse_kernel.kernel ins(%X : tensor<4x8xf32>) outs(%OUT : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] offsets ([d0]) bounds [32] {
  ^bb0(%x: tensor<4x8xf32>, %out: tensor<4xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<4x8xf32> -> f32
  }
  return %r : tensor<4xf32>
}

// -----

func.func @a_schedule_needs_collapsed_axes(%X: tensor<4x8xf32>, %OUT: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{expected collapsed axes}}
  %r = fuse_kernel.kernel ins(%X : tensor<4x8xf32>) outs(%OUT : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] offsets ([d0 * 8 + d1], [d0]) bounds [32]
      schedule<width = 4> {
  ^bb0(%x: tensor<4x8xf32>, %out: tensor<4xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<4x8xf32> -> f32
  }
  return %r : tensor<4xf32>
}

// -----

func.func @axis_count(%X: tensor<4x8xf32>, %OUT: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{expected 3 collapsed axes}}
  %r = fuse_kernel.kernel ins(%X : tensor<4x8xf32>) outs(%OUT : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] offsets ([d0 * 8 + d1], [d0]) bounds [32]
      collapsed {
  ^bb0(%x: tensor<4x8xf32>, %out: tensor<4xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<4x8xf32> -> f32
  }
  return %r : tensor<4xf32>
}

// -----

func.func @tiles_need_a_schedule(%X: tensor<4x8xf32>, %OUT: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{expected a schedule}}
  %r = fuse_kernel.kernel of tiles ins(%X : tensor<4x8xf32>) outs(%OUT : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] offsets ([d0 * 8 + d1], [d0]) bounds [32] {
  ^bb0(%x: tensor<4x8xf32>, %out: tensor<4xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<4x8xf32> -> f32
  }
  return %r : tensor<4xf32>
}

// -----

func.func @rows_cannot_wait_for_columns(%X: tensor<4x8xf32>, %OUT: tensor<4xf32>) -> tensor<4xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<4x8xf32>) outs(%OUT : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8, 1] offsets ([d0 * 8 + d1], [d0]) bounds [32]
      collapsed {
  ^bb0(%x: tensor<4x8xf32>, %out: tensor<4xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<4x8xf32> -> f32
    %column = fuse_kernel.reduce %v over [0] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    // expected-error @+1 {{cannot wait for a reduction along the rows}}
    %gap = arith.subf %v, %column : f32
  }
  return %r : tensor<4xf32>
}

// -----

func.func @a_short_tile(%X: tensor<64x256xf32>, %OUT: tensor<64xf32>) -> tensor<64xf32> {
  // expected-error @+1 {{holds a row in registers, but the row may be longer than one tile}}
  %r = fuse_kernel.kernel ins(%X : tensor<64x256xf32>) outs(%OUT : tensor<64xf32>) -> tensor<64xf32>
      axes [64, 256, 1] offsets ([d0 * 256 + d1], [d0]) bounds [16384]
      collapsed
      schedule<vector_axis = inner, width = 16, inner_unroll = 2, row_tiles = 64, hold = registers> {
  ^bb0(%x: tensor<64x256xf32>, %out: tensor<64xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<64x256xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<64xf32>
  }
  return %r : tensor<64xf32>
}

// -----

func.func @a_row_of_any_length(%X: tensor<64x?xf32>, %OUT: tensor<64xf32>, %n: index) -> tensor<64xf32> {
  // expected-error @+1 {{holds fewer tiles than a row may have}}
  %r = fuse_kernel.kernel ins(%X : tensor<64x?xf32>) outs(%OUT : tensor<64xf32>) sizes(%n) -> tensor<64xf32>
      axes [64, s0, 1] offsets ([d0 * s0 + d1], [d0]) bounds [64 * s0]
      collapsed
      schedule<hold = shared, held_tiles = 64> {
  ^bb0(%x: tensor<64x?xf32>, %out: tensor<64xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<64x?xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<64xf32>
  }
  return %r : tensor<64xf32>
}

// -----

func.func @a_split_row_is_not_held(%X: tensor<64x256xf32>, %OUT: tensor<64xf32>) -> tensor<64xf32> {
  // expected-error @+1 {{splits a row that it holds}}
  %r = fuse_kernel.kernel ins(%X : tensor<64x256xf32>) outs(%OUT : tensor<64xf32>) -> tensor<64xf32>
      axes [64, 256, 1] offsets ([d0 * 256 + d1], [d0]) bounds [16384]
      collapsed
      schedule<inner_unroll = 64, split = 2, hold = registers> {
  ^bb0(%x: tensor<64x256xf32>, %out: tensor<64xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<64x256xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<64xf32>
  }
  return %r : tensor<64xf32>
}

// -----

func.func @peeling_needs_a_start(%X: tensor<64x256xf32>, %OUT: tensor<64xf32>) -> tensor<64xf32> {
  // expected-error @+1 {{peels, which needs a row_start}}
  %r = fuse_kernel.kernel ins(%X : tensor<64x256xf32>) outs(%OUT : tensor<64xf32>) -> tensor<64xf32>
      axes [64, 256, 1] offsets ([d0 * 256 + d1], [d0]) bounds [16384]
      collapsed
      schedule<vector_axis = inner, width = 4, peel = 1> {
  ^bb0(%x: tensor<64x256xf32>, %out: tensor<64xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<64x256xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<64xf32>
  }
  return %r : tensor<64xf32>
}

// -----

func.func @half_a_wave(%X: tensor<64x256xf32>, %OUT: tensor<64xf32>) -> tensor<64xf32> {
  // expected-error @+1 {{needs whole waves}}
  %r = fuse_kernel.kernel ins(%X : tensor<64x256xf32>) outs(%OUT : tensor<64xf32>) -> tensor<64xf32>
      axes [64, 256, 1] offsets ([d0 * 256 + d1], [d0]) bounds [16384]
      collapsed
      schedule<inner_threads = 32, wave = 64> {
  ^bb0(%x: tensor<64x256xf32>, %out: tensor<64xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<64x256xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<64xf32>
  }
  return %r : tensor<64xf32>
}

// -----

func.func @columns_need_groups(%X: tensor<64x256xf32>, %OUT: tensor<64xf32>, %OUT2: tensor<256xf32>) -> (tensor<64xf32>, tensor<256xf32>) {
  // expected-error @+1 {{has no groups to share a reduction along the rows}}
  %r:2 = fuse_kernel.kernel ins(%X : tensor<64x256xf32>) outs(%OUT, %OUT2 : tensor<64xf32>, tensor<256xf32>) -> tensor<64xf32>, tensor<256xf32>
      axes [64, 256, 1] offsets ([d0 * 256 + d1], [d0], [d0]) bounds [16384]
      collapsed
      schedule<> {
  ^bb0(%x: tensor<64x256xf32>, %out: tensor<64xf32>, %out2: tensor<256xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<64x256xf32> -> f32
    %row = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    %column = fuse_kernel.reduce %v over [0] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %row, %out[d0] over [0] : f32, tensor<64xf32>
    fuse_kernel.store %column, %out2[d1] over [1] : f32, tensor<256xf32>
  }
  return %r#0, %r#1 : tensor<64xf32>, tensor<256xf32>
}

// -----

func.func @an_ordered_reduction_is_one_threads(%X: tensor<64x256xf32>, %OUT: tensor<64xf32>) -> tensor<64xf32> {
  // expected-error @+1 {{takes an ordered reduction apart}}
  %r = fuse_kernel.kernel ins(%X : tensor<64x256xf32>) outs(%OUT : tensor<64xf32>) -> tensor<64xf32>
      axes [64, 256, 1] offsets ([d0 * 256 + d1], [d0]) bounds [16384]
      collapsed
      schedule<inner_threads = 2> {
  ^bb0(%x: tensor<64x256xf32>, %out: tensor<64xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<64x256xf32> -> f32
    %zero = arith.constant 0.0 : f32
    %s = fuse_kernel.reduce %v init(%zero : f32) over [1] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
  }
  return %r : tensor<64xf32>
}

// -----

func.func @a_load_in_order_is_not_unrolled(%OUT: tensor<64xf32>) -> tensor<64xf32> {
  // expected-error @+1 {{does not take the points of a row one by one}}
  %r = fuse_kernel.kernel outs(%OUT : tensor<64xf32>) -> tensor<64xf32>
      axes [64, 256, 1] offsets ([d0]) bounds [16384]
      collapsed
      schedule<inner_unroll = 2> {
  ^bb0(%out: tensor<64xf32>):
    %old = fuse_kernel.load %out[d0] in_order 1 : tensor<64xf32> -> f32
    %new = arith.addf %old, %old : f32
    fuse_kernel.store %new, %out[d0] over [0, 1] in_order 1 : f32, tensor<64xf32>
  }
  return %r : tensor<64xf32>
}

// -----

func.func @wide_indices(%X: tensor<64x100000000xf32>, %OUT: tensor<64xf32>) -> tensor<64xf32> {
  // expected-error @+1 {{has indices that do not fit 32 bits}}
  %r = fuse_kernel.kernel ins(%X : tensor<64x100000000xf32>) outs(%OUT : tensor<64xf32>) -> tensor<64xf32>
      axes [64, 100000000, 1] offsets ([d0 * 100000000 + d1], [d0]) bounds [6400000000]
      collapsed
      schedule<> {
  ^bb0(%x: tensor<64x100000000xf32>, %out: tensor<64xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<64x100000000xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<64xf32>
  }
  return %r : tensor<64xf32>
}

// -----

func.func @vectors_that_cross_the_end(%X: tensor<16x20xf16>, %Y: tensor<20x16xf16>, %OUT: tensor<16x16xf32>) -> tensor<16x16xf32> {
  // expected-error @+1 {{has vectors that do not divide their axis}}
  %r = fuse_kernel.kernel ins(%X, %Y : tensor<16x20xf16>, tensor<20x16xf16>) outs(%OUT : tensor<16x16xf32>) -> tensor<16x16xf32>
      axes [16, 16, 20, 1, 1, 1] offsets ([d0 * 20 + d1], [d0 * 16 + d1], [d0 * 16 + d1]) bounds [320]
      collapsed
      schedule<width = 4, inner_threads = 32, wave = 32, tiled = 1, tile_width = 16, tile_height = 16, tile_depth = 16, unit = mma_sync, lhs_width = 8, rhs_width = 8, lhs_along_k = 1> {
  ^bb0(%x: tensor<16x20xf16>, %y: tensor<20x16xf16>, %out: tensor<16x16xf32>):
    %a = fuse_kernel.load %x[d0, d2] : tensor<16x20xf16> -> f16
    %b = fuse_kernel.load %y[d2, d1] : tensor<20x16xf16> -> f16
    %s = fuse_kernel.contract %a, %b : (f16, f16) -> f32
    fuse_kernel.store %s, %out[d0, d1] over [0, 1, 4] : f32, tensor<16x16xf32>
  }
  return %r : tensor<16x16xf32>
}

// -----

func.func @a_tile_below_an_instruction(%X: tensor<16x16xf16>, %Y: tensor<16x16xf16>, %OUT: tensor<16x16xf32>) -> tensor<16x16xf32> {
  // expected-error @+1 {{leaves a wave less than one step of its unit}}
  %r = fuse_kernel.kernel ins(%X, %Y : tensor<16x16xf16>, tensor<16x16xf16>) outs(%OUT : tensor<16x16xf32>) -> tensor<16x16xf32>
      axes [16, 16, 16, 1, 1, 1] offsets ([d0 * 16 + d1], [d0 * 16 + d1], [d0 * 16 + d1]) bounds [256]
      collapsed
      schedule<width = 4, inner_threads = 32, wave = 32, tiled = 1, tile_width = 16, tile_height = 16, tile_depth = 8, unit = mma_sync, lhs_width = 8, rhs_width = 8, lhs_along_k = 1> {
  ^bb0(%x: tensor<16x16xf16>, %y: tensor<16x16xf16>, %out: tensor<16x16xf32>):
    %a = fuse_kernel.load %x[d0, d2] : tensor<16x16xf16> -> f16
    %b = fuse_kernel.load %y[d2, d1] : tensor<16x16xf16> -> f16
    %s = fuse_kernel.contract %a, %b : (f16, f16) -> f32
    fuse_kernel.store %s, %out[d0, d1] over [0, 1, 4] : f32, tensor<16x16xf32>
  }
  return %r : tensor<16x16xf32>
}

// -----

func.func @a_weight_that_cannot_be_rescaled(%X: tensor<64x64xf32>, %OUT: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<64x64xf32>) outs(%OUT : tensor<64x64xf32>) -> tensor<64x64xf32>
      axes [64, 64, 64, 64, 1, 1] offsets ([d0 * 64 + d1], [d0 * 64 + d1]) bounds [4096] collapsed {
  ^bb0(%x: tensor<64x64xf32>, %out: tensor<64x64xf32>):
    %a = fuse_kernel.load %x[d0, d2] : tensor<64x64xf32> -> f32
    %b = fuse_kernel.load %x[d1, d2] : tensor<64x64xf32> -> f32
    %c = fuse_kernel.load %x[d1, d3] : tensor<64x64xf32> -> f32
    %s = fuse_kernel.contract %a, %b : (f32, f32) -> f32
    %max = fuse_kernel.reduce %s over [1] identity [0xFF800000 : f32] : (f32) -> f32 {
    ^bb0(%u: f32, %v: f32):
      %uv = arith.maximumf %u, %v : f32
      fuse.yield %uv : f32
    }
    %w = fuse_kernel.weight %s, %max scale 1.0 : f32 -> f32
    // expected-error @+1 {{is not proportional to the weight that it needs}}
    %p = arith.mulf %w, %w : f32
    %o = fuse_kernel.contract chained %p, %c : (f32, f32) -> f32
    fuse_kernel.store %o, %out[d0, d3] over [0, 3, 4] : f32, tensor<64x64xf32>
  }
  return %r : tensor<64x64xf32>
}

// -----

func.func @a_weight_from_the_maximum_of_something_else(%X: tensor<64x64xf32>, %OUT: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<64x64xf32>) outs(%OUT : tensor<64x64xf32>) -> tensor<64x64xf32>
      axes [64, 64, 64, 64, 1, 1] offsets ([d0 * 64 + d1], [d0 * 64 + d1]) bounds [4096] collapsed {
  ^bb0(%x: tensor<64x64xf32>, %out: tensor<64x64xf32>):
    %a = fuse_kernel.load %x[d0, d2] : tensor<64x64xf32> -> f32
    %b = fuse_kernel.load %x[d1, d2] : tensor<64x64xf32> -> f32
    %c = fuse_kernel.load %x[d1, d3] : tensor<64x64xf32> -> f32
    %s = fuse_kernel.contract %a, %b : (f32, f32) -> f32
    %max = fuse_kernel.reduce %s over [1] identity [0xFF800000 : f32] : (f32) -> f32 {
    ^bb0(%u: f32, %v: f32):
      %uv = arith.maximumf %u, %v : f32
      fuse.yield %uv : f32
    }
    %negated = arith.negf %s : f32
    // expected-error @+1 {{expected the maximum of its source}}
    %p = fuse_kernel.weight %negated, %max scale 1.0 : f32 -> f32
    %o = fuse_kernel.contract chained %p, %c : (f32, f32) -> f32
    fuse_kernel.store %o, %out[d0, d3] over [0, 3, 4] : f32, tensor<64x64xf32>
  }
  return %r : tensor<64x64xf32>
}

// -----

func.func @a_chained_operand_with_three_axes(%X: tensor<64x64xf32>, %OUT: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<64x64xf32>) outs(%OUT : tensor<64x64xf32>) -> tensor<64x64xf32>
      axes [64, 64, 64, 64, 1, 1] offsets ([d0 * 64 + d1], [d0 * 64 + d1]) bounds [4096] collapsed {
  ^bb0(%x: tensor<64x64xf32>, %out: tensor<64x64xf32>):
    %a = fuse_kernel.load %x[d0, d2] : tensor<64x64xf32> -> f32
    %b = fuse_kernel.load %x[d1, d2] : tensor<64x64xf32> -> f32
    %c = fuse_kernel.load %x[d1, d3] : tensor<64x64xf32> -> f32
    %s = fuse_kernel.contract %a, %b : (f32, f32) -> f32
    %p = arith.addf %s, %c : f32
    // expected-error @+1 {{expected lhs along M and N, rhs loaded along N and L}}
    %o = fuse_kernel.contract chained %p, %c : (f32, f32) -> f32
    fuse_kernel.store %o, %out[d0, d3] over [0, 3, 4] : f32, tensor<64x64xf32>
  }
  return %r : tensor<64x64xf32>
}

// -----

func.func @roles_after_collapsing(%X: tensor<64x64xf32>, %OUT: tensor<64x64xf32>) -> tensor<64x64xf32> {
  // expected-error @+1 {{expected a role from 0 to 4 for each axis, until they are collapsed}}
  %r = fuse_kernel.kernel ins(%X : tensor<64x64xf32>) outs(%OUT : tensor<64x64xf32>) -> tensor<64x64xf32>
      axes [64, 64, 64, 64, 1, 1] offsets ([d0 * 64 + d1], [d0 * 64 + d1]) bounds [4096] roles [0, 1, 2, 3, 4, 4] collapsed {
  ^bb0(%x: tensor<64x64xf32>, %out: tensor<64x64xf32>):
    %a = fuse_kernel.load %x[d0, d2] : tensor<64x64xf32> -> f32
    %b = fuse_kernel.load %x[d1, d2] : tensor<64x64xf32> -> f32
    %c = fuse_kernel.load %x[d1, d3] : tensor<64x64xf32> -> f32
    %s = fuse_kernel.contract %a, %b : (f32, f32) -> f32
    %p = arith.negf %s : f32
    %o = fuse_kernel.contract chained %p, %c : (f32, f32) -> f32
    fuse_kernel.store %o, %out[d0, d3] over [0, 3, 4] : f32, tensor<64x64xf32>
  }
  return %r : tensor<64x64xf32>
}

// -----

func.func @a_sum_that_no_row_stores(%X: tensor<8xf32>, %OUT: tensor<f32>) -> tensor<f32> {
  %r = fuse_kernel.kernel ins(%X : tensor<8xf32>) outs(%OUT : tensor<f32>) -> tensor<f32>
      axes [1, 8, 1] offsets ([d0], [0]) bounds [8] collapsed {
  ^bb0(%x: tensor<8xf32>, %out: tensor<f32>):
    %v = fuse_kernel.load %x[d1] : tensor<8xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    // expected-error @+1 {{expected to run over the rows, whose reductions it stores}}
    fuse_kernel.store %s, %out[] over [] : f32, tensor<f32>
  }
  return %r : tensor<f32>
}

// -----

func.func @a_load_outside_a_kernel(%x: tensor<8xf32>) -> i8 {
  // expected-error @+1 {{expected to stand in a fuse_kernel.kernel}}
  %r = fuse_kernel.load %x[d0, d7, s3] : tensor<8xf32> -> i8
  return %r : i8
}

// -----

func.func @a_launch_of_nothing(%x: tensor<8xf32>) -> tensor<8xf32> {
  %c1 = arith.constant 1 : index
  // expected-error @+1 {{expected a gpu.func kernel named @nowhere::@kernel}}
  %r = fuse_kernel.launch @nowhere::@kernel grid %c1 threads 1 (%x) writes [0] faults {} : (tensor<8xf32>) -> tensor<8xf32>
  return %r : tensor<8xf32>
}

// -----

// expected-error @+1 {{schedule field 'width' must be a power of two from 1 to 64, got '3'}}
func.func private @schedule_field() attributes {s = #fuse_kernel.schedule<width = 3>}
