// RUN: fuse-opt %s --fuse-specialize | FileCheck %s

// CHECK-LABEL: func @an_example_gives_one_variant
// CHECK: fuse_kernel.variants
// CHECK: axes [1, 64] {{.+}} class example assume_zero [s0 - 1]
// CHECK-NOT: fuse_kernel.kernel
func.func @an_example_gives_one_variant(%X: tensor<?x64xf32>, %OUT: tensor<?xf32>, %n: index {fuse.example = array<i64: 1>}) -> tensor<?xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<?x64xf32>) outs(%OUT : tensor<?xf32>) sizes(%n) -> tensor<?xf32>
      axes [s0, 64] offsets ([d0 * 64 + d1], [d0]) bounds [64 * s0] {
  ^bb0(%x: tensor<?x64xf32>, %out: tensor<?xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<?x64xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

// CHECK-LABEL: func @without_one_the_last_takes_anything
// CHECK-COUNT-4: class probe
// CHECK: class general attributes
func.func @without_one_the_last_takes_anything(%X: tensor<?x64xf32>, %OUT: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<?x64xf32>) outs(%OUT : tensor<?xf32>) sizes(%n) -> tensor<?xf32>
      axes [s0, 64] offsets ([d0 * 64 + d1], [d0]) bounds [64 * s0] {
  ^bb0(%x: tensor<?x64xf32>, %out: tensor<?xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<?x64xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

// CHECK-LABEL: func @empty_tensors_get_their_own
// CHECK: class general assume_zero [s0 * 64]
func.func @empty_tensors_get_their_own(%X: tensor<?x64xf32>, %OUT: tensor<?xf32>, %n: index {fuse.example = array<i64: 0>}) -> tensor<?xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<?x64xf32>) outs(%OUT : tensor<?xf32>) sizes(%n) -> tensor<?xf32>
      axes [s0, 64] offsets ([d0 * 64 + d1], [d0]) bounds [64 * s0] {
  ^bb0(%x: tensor<?x64xf32>, %out: tensor<?xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<?x64xf32> -> f32
    %s = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    fuse_kernel.store %s, %out[d0] over [0] : f32, tensor<?xf32>
  }
  return %r : tensor<?xf32>
}
