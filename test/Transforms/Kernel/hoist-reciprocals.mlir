// RUN: fuse-opt %s --fuse-hoist-reciprocals | FileCheck %s

// CHECK-LABEL: func @a_row_is_divided_once
// CHECK: %[[SCALED:.+]] = arith.mulf
// CHECK: %[[R:.+]] = arith.divf %{{.+}}, %[[SCALED]]
// CHECK: %[[Y:.+]] = arith.mulf %{{.+}}, %[[R]]
// CHECK: fuse_kernel.store %[[Y]]
func.func @a_row_is_divided_once(%X: tensor<4x8xf32>, %OUT: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %r = fuse_kernel.kernel ins(%X : tensor<4x8xf32>) outs(%OUT : tensor<4x8xf32>) -> tensor<4x8xf32>
      axes [4, 8] offsets ([d0 * 8 + d1], [d0 * 8 + d1]) bounds [32] {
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

// CHECK-LABEL: func @other_divisions_stay_exact
// CHECK-NOT: arith.mulf
// CHECK-COUNT-2: arith.divf
func.func @other_divisions_stay_exact(%X: tensor<4x8xf32>, %Y: tensor<4xf32>, %OUT: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %r = fuse_kernel.kernel ins(%X, %Y : tensor<4x8xf32>, tensor<4xf32>) outs(%OUT : tensor<4x8xf32>) -> tensor<4x8xf32>
      axes [4, 8] offsets ([d0 * 8 + d1], [d0], [d0 * 8 + d1]) bounds [32] {
  ^bb0(%x: tensor<4x8xf32>, %y: tensor<4xf32>, %out: tensor<4x8xf32>):
    %v = fuse_kernel.load %x[d0, d1] : tensor<4x8xf32> -> f32
    %d = fuse_kernel.load %y[d0] : tensor<4xf32> -> f32
    %max = fuse_kernel.reduce %v over [1] identity [0xFF800000 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.maximumf %p, %q : f32
      fuse.yield %pq : f32
    }
    %u = arith.divf %v, %max : f32
    %w = arith.divf %u, %d : f32
    fuse_kernel.store %w, %out[d0, d1] over [0, 1] : f32, tensor<4x8xf32>
  }
  return %r : tensor<4x8xf32>
}
