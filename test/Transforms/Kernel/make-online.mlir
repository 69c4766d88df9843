// RUN: fuse-opt %s --fuse-make-online | FileCheck %s

// CHECK-LABEL: func @online_softmax
// CHECK: %[[V:.+]] = fuse_kernel.load
// CHECK: fuse_kernel.reduce %[[V]] over [1] as exp_sum
func.func @online_softmax(%X: tensor<4x4096xf32>, %OUT: tensor<4x4096xf32>) -> tensor<4x4096xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<4x4096xf32>) outs(%OUT : tensor<4x4096xf32>) -> tensor<4x4096xf32>
      axes [4, 4096, 1] offsets ([d0 * 4096 + d1], [d0 * 4096 + d1]) bounds [16384]
      collapsed
      schedule<> {
  ^bb0(%x: tensor<4x4096xf32>, %out: tensor<4x4096xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<4x4096xf32> -> f32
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
    fuse_kernel.store %y, %out[d0, d1] over [0, 1] : f32, tensor<4x4096xf32>
  }
  return %r : tensor<4x4096xf32>
}

// CHECK-LABEL: func @welford
// CHECK: %[[V:.+]] = fuse_kernel.load
// CHECK: fuse_kernel.reduce %[[V]] over [1] as moments
func.func @welford(%X: tensor<4x4096xf32>, %OUT: tensor<4xf32>) -> tensor<4xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<4x4096xf32>) outs(%OUT : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 4096, 1] offsets ([d0 * 4096 + d1], [d0]) bounds [16384]
      collapsed
      schedule<> {
  ^bb0(%x: tensor<4x4096xf32>, %out: tensor<4xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<4x4096xf32> -> f32
    %mean = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    %gap = arith.subf %v, %mean : f32
    %square = arith.mulf %gap, %gap : f32
    %s = fuse_kernel.reduce %square over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<4xf32>
  }
  return %r : tensor<4xf32>
}

// CHECK-LABEL: func @a_held_row_is_swept_again
// CHECK-NOT: exp_sum
func.func @a_held_row_is_swept_again(%X: tensor<4x8xf32>, %OUT: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<4x8xf32>) outs(%OUT : tensor<4x8xf32>) -> tensor<4x8xf32>
      axes [4, 8, 1] offsets ([d0 * 8 + d1], [d0 * 8 + d1]) bounds [32]
      collapsed
      schedule<inner_unroll = 8, hold = registers> {
  ^bb0(%x: tensor<4x8xf32>, %out: tensor<4x8xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<4x8xf32> -> f32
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
    fuse_kernel.store %y, %out[d0, d1] over [0, 1] : f32, tensor<4x8xf32>
  }
  return %r : tensor<4x8xf32>
}
