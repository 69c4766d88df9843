// RUN: fuse-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{expected the shape of the layout, [8], got [4]}}
func.func private @f(tensor<4xf32, #fuse_kernel.layout<d0 = [reg 8]>>)

// -----

// expected-error @+1 {{expected thread digits to use different bits of the ID}}
func.func private @f(tensor<4x4xf32, #fuse_kernel.layout<d0 = [thread 4 by 2], d1 = [thread 4 by 1]>>)

// -----

// expected-error @+1 {{expected at most one digit of lanes or splat}}
func.func private @f(tensor<4x4xf32, #fuse_kernel.layout<d0 = [lane 4], d1 = [lane 4]>>)

// -----

// expected-error @+1 {{expected threads and lanes in powers of two}}
func.func private @f(tensor<3xf32, #fuse_kernel.layout<d0 = [thread 3 by 1]>>)

// -----

// expected-error @+1 {{expected a swizzle over all the pieces of a run}}
func.func private @f(!fuse_kernel.shared<f16, 16 along 0, 64 along 1, run 64, swizzle 2, padding 0, stages 1>)

// -----

!row = tensor<256xf32, #fuse_kernel.layout<d1 = [reg 2, thread 32 by 1, lane 4]>>
!other = tensor<256xf32, #fuse_kernel.layout<d1 = [thread 32 by 1, reg 2, lane 4]>>

func.func @a_broadcast_moves_nothing(%X: tensor<256xf32>, %OUT: tensor<256xf32>) -> tensor<256xf32> {
  %r = fuse_kernel.kernel of loops ins(%X : tensor<256xf32>) outs(%OUT : tensor<256xf32>) -> tensor<256xf32>
      axes [1, 256, 1] offsets ([d0], [d0]) bounds [256]
      collapsed
      schedule<inner_threads = 64, wave = 64> vectorized grid [1] {
  ^bb0(%x: tensor<256xf32>, %out: tensor<256xf32>):
    %c0 = arith.constant 0 : i32
    %v = fuse_kernel.load %x[d1] at(%c0, %c0, %c0 : i32, i32, i32) : tensor<256xf32> -> !row
    // expected-error @+1 {{expected the source's digits in the result}}
    %w = fuse_kernel.broadcast %v : !row -> !other
  }
  return %r : tensor<256xf32>
}

// -----

!row = tensor<256xf32, #fuse_kernel.layout<d1 = [reg 2, thread 32 by 1, lane 4]>>
!other = tensor<128xf32, #fuse_kernel.layout<d1 = [thread 32 by 1, lane 4]>>

func.func @a_conversion_keeps_the_shape(%X: tensor<256xf32>, %OUT: tensor<256xf32>) -> tensor<256xf32> {
  %r = fuse_kernel.kernel of loops ins(%X : tensor<256xf32>) outs(%OUT : tensor<256xf32>) -> tensor<256xf32>
      axes [1, 256, 1] offsets ([d0], [d0]) bounds [256]
      collapsed
      schedule<inner_threads = 64, wave = 64> vectorized grid [1] {
  ^bb0(%x: tensor<256xf32>, %out: tensor<256xf32>):
    %c0 = arith.constant 0 : i32
    %v = fuse_kernel.load %x[d1] at(%c0, %c0, %c0 : i32, i32, i32) : tensor<256xf32> -> !row
    // expected-error @+1 {{expected one shape}}
    %w = fuse_kernel.convert_layout %v : !row -> !other
  }
  return %r : tensor<256xf32>
}

// -----

!row = tensor<256xf32, #fuse_kernel.layout<d1 = [reg 2, thread 32 by 1, lane 4]>>
!other = tensor<128xf32, #fuse_kernel.layout<d1 = [reg 2, thread 16 by 1, lane 4]>>

func.func @a_slice_cuts_registers(%X: tensor<256xf32>, %OUT: tensor<256xf32>) -> tensor<256xf32> {
  %r = fuse_kernel.kernel of loops ins(%X : tensor<256xf32>) outs(%OUT : tensor<256xf32>) -> tensor<256xf32>
      axes [1, 256, 1] offsets ([d0], [d0]) bounds [256]
      collapsed
      schedule<inner_threads = 64, wave = 64> vectorized grid [1] {
  ^bb0(%x: tensor<256xf32>, %out: tensor<256xf32>):
    %c0 = arith.constant 0 : i32
    %v = fuse_kernel.load %x[d1] at(%c0, %c0, %c0 : i32, i32, i32) : tensor<256xf32> -> !row
    // expected-error @+1 {{expected a whole part of the slowest registers}}
    %w = fuse_kernel.slice %v along 1 from 0 : !row -> !other
  }
  return %r : tensor<256xf32>
}

// -----

!row = tensor<256xf32, #fuse_kernel.layout<d1 = [reg 2, thread 32 by 1, lane 4]>>
!other = tensor<2xf32, #fuse_kernel.layout<d1 = [reg 2]>>

func.func @a_reduction_removes_digits(%X: tensor<256xf32>, %OUT: tensor<256xf32>) -> tensor<256xf32> {
  %r = fuse_kernel.kernel of loops ins(%X : tensor<256xf32>) outs(%OUT : tensor<256xf32>) -> tensor<256xf32>
      axes [1, 256, 1] offsets ([d0], [d0]) bounds [256]
      collapsed
      schedule<inner_threads = 64, wave = 64> vectorized grid [1] {
  ^bb0(%x: tensor<256xf32>, %out: tensor<256xf32>):
    %c0 = arith.constant 0 : i32
    %v = fuse_kernel.load %x[d1] at(%c0, %c0, %c0 : i32, i32, i32) : tensor<256xf32> -> !row
    // expected-error @+1 {{expected a result without the axis's registers, lanes or all digits}}
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (!row) -> !other {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
  }
  return %r : tensor<256xf32>
}

// -----

!row = tensor<256xf32, #fuse_kernel.layout<d1 = [reg 2, thread 32 by 1, lane 4]>>
!other = tensor<256xi32, #fuse_kernel.layout<d1 = [thread 64 by 1, splat 4]>>

func.func @positions_belong_to_the_same_threads(%X: tensor<256xf32>, %OUT: tensor<256xf32>) -> tensor<256xf32> {
  %r = fuse_kernel.kernel of loops ins(%X : tensor<256xf32>) outs(%OUT : tensor<256xf32>) -> tensor<256xf32>
      axes [1, 256, 1] offsets ([d0], [d0]) bounds [256]
      collapsed
      schedule<inner_threads = 64, wave = 64> vectorized grid [1] {
  ^bb0(%x: tensor<256xf32>, %out: tensor<256xf32>):
    %c0 = arith.constant 0 : i32
    %j = fuse_kernel.positions %c0 : i32 -> !other
    // expected-error @+1 {{cannot be placed at}}
    %v = fuse_kernel.load %x[d1] at(%c0, %j, %c0 : i32, !other, i32) : tensor<256xf32> -> !row
  }
  return %r : tensor<256xf32>
}

// -----

!row = tensor<256xf32, #fuse_kernel.layout<d1 = [reg 2, thread 32 by 1, lane 4]>>

func.func @a_tile_fits_its_buffer(%X: tensor<256xf32>, %OUT: tensor<256xf32>) -> tensor<256xf32> {
  %r = fuse_kernel.kernel of loops ins(%X : tensor<256xf32>) outs(%OUT : tensor<256xf32>) -> tensor<256xf32>
      axes [1, 256, 1] offsets ([d0], [d0]) bounds [256]
      collapsed
      schedule<inner_threads = 64, wave = 64> vectorized grid [1] {
  ^bb0(%x: tensor<256xf32>, %out: tensor<256xf32>):
    %c0 = arith.constant 0 : i32
    %v = fuse_kernel.load %x[d1] at(%c0, %c0, %c0 : i32, i32, i32) : tensor<256xf32> -> !row
    %buffer = fuse_kernel.alloc : !fuse_kernel.shared<f32, 1 along 0, 64 along 1, run 64, swizzle 1, padding 0, stages 1>
    // expected-error @+1 {{to fit}}
    fuse_kernel.store_shared %v, %buffer : !row, !fuse_kernel.shared<f32, 1 along 0, 64 along 1, run 64, swizzle 1, padding 0, stages 1>
  }
  return %r : tensor<256xf32>
}

// -----

func.func @waves_need_scratch(%X: tensor<256xf32>, %OUT: tensor<256xf32>) -> tensor<256xf32> {
  %r = fuse_kernel.kernel of threads ins(%X : tensor<256xf32>) outs(%OUT : tensor<256xf32>) -> tensor<256xf32>
      axes [1, 256, 1] offsets ([d0], [d0]) bounds [256]
      collapsed
      schedule<inner_threads = 128, wave = 64> vectorized grid [1] {
  ^bb0(%x: tensor<256xf32>, %out: tensor<256xf32>):
    %one = arith.constant 1.0 : f32
    // expected-error @+1 {{expected scratch for its words, if it spans waves}}
    %s = fuse_kernel.all_reduce %one threads 128 by 1 : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
  }
  return %r : tensor<256xf32>
}

// -----

!lhs = tensor<16x16xf16, #fuse_kernel.layout<d0 = [thread 16 by 2], d2 = [thread 2 by 1, lane 8]>>
!rhs = tensor<16x16xf16, #fuse_kernel.layout<d1 = [thread 2 by 1, lane 8], d2 = [thread 16 by 2]>>
!sums = tensor<16x16xf32, #fuse_kernel.layout<d0 = [reg 2, thread 8 by 4], d1 = [reg 2, thread 4 by 1, reg 2]>>

func.func @operands_lie_as_the_instruction_wants(%OUT: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %r = fuse_kernel.kernel of loops outs(%OUT : tensor<16x16xf32>) -> tensor<16x16xf32>
      axes [16, 16, 16, 1, 1, 1] offsets ([d0 * 16 + d1]) bounds [256]
      collapsed
      schedule<width = 4, inner_threads = 32, wave = 32, tiled = 1, tile_width = 16, tile_height = 16, tile_depth = 16, unit = mma_sync, lhs_width = 8, rhs_width = 8, lhs_along_k = 1> vectorized grid [1] {
  ^bb0(%out: tensor<16x16xf32>):
    %a = arith.constant dense<0.0> : !lhs
    %b = arith.constant dense<0.0> : !rhs
    %zero = arith.constant dense<0.0> : !sums
    // expected-error @+1 {{expected operand 0 to lie as its intrinsic wants}}
    %s = fuse_kernel.contract %a, %b init(%zero : !sums) by mma_sync : (!lhs, !rhs) -> !sums
  }
  return %r : tensor<16x16xf32>
}
