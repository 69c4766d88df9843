// RUN: fuse-opt %s | fuse-opt | FileCheck %s
// RUN: fuse-opt %s --canonicalize | FileCheck %s --check-prefix=FOLD

// CHECK-LABEL: func @syntax
func.func @syntax(%x: tensor<4x?xf32>, %ids: tensor<5x?xui8>, %n: index, %s: f32)
    -> (tensor<4xf32>, tensor<5x?xf32>, tensor<?xf32>, tensor<4x?xi64>) {
  %c0 = arith.constant 0 : index
  // CHECK: fuse.stream -> tensor<4xf32> {
  // CHECK: fuse.map %{{.+}} : (tensor<4x?xf32>) -> tensor<4x?xf32> {
  // CHECK: fuse.reduce %{{.+}} axes [1] identity [0.000000e+00 : f32]
  %sum = fuse.stream -> tensor<4xf32> {
    %scaled = fuse.map %x : (tensor<4x?xf32>) -> tensor<4x?xf32> {
    ^bb0(%e: f32):
      %r = arith.mulf %e, %s : f32
      fuse.yield %r : f32
    }
    %r = fuse.reduce %scaled axes [1] identity [0.0 : f32] : (tensor<4x?xf32>) -> tensor<4xf32> {
    ^bb0(%a: f32, %b: f32):
      %r = arith.addf %a, %b : f32
      fuse.yield %r : f32
    }
    fuse.yield %r : tensor<4xf32>
  }
  // CHECK: fuse.view %{{.+}} at #{{.+}} sizes(%{{.+}}) : tensor<4x?xf32> to tensor<4x5x?xf32>
  // CHECK: fuse.gather %{{.+}}[%{{.+}}] :
  %table = fuse.view %x at affine_map<(v, i, j) -> (v, j)> sizes(%n) : tensor<4x?xf32> to tensor<4x5x?xf32>
  %rows = fuse.gather %table[%ids] : (tensor<4x5x?xf32>, tensor<5x?xui8>) -> tensor<5x?xf32>
  // CHECK: fuse.full
  // CHECK: fuse.update_slice %{{.+}} into %{{.+}} offsets [%{{.+}}] steps [2]
  // CHECK: fuse.concat %{{.+}}, %{{.+}} axis 0
  %base = fuse.full %s sizes(%n) : f32 to tensor<?xf32>
  %updated = fuse.update_slice %sum into %base offsets [%c0] steps [2] : tensor<4xf32> into tensor<?xf32>
  %joined = fuse.concat %updated, %sum axis 0 : (tensor<?xf32>, tensor<4xf32>) -> tensor<?xf32>
  // CHECK: fuse.iota axis 1 sizes(
  %iota = fuse.iota axis 1 sizes(%n) : tensor<4x?xi64>
  return %sum, %rows, %joined, %iota : tensor<4xf32>, tensor<5x?xf32>, tensor<?xf32>, tensor<4x?xi64>
}

// FOLD-LABEL: func @ops_that_change_nothing_fold
// FOLD-SAME: (%[[X:.+]]: tensor<2x6xf32>, %[[N:.+]]: index)
// FOLD-NEXT: return %[[X]], %[[N]]
func.func @ops_that_change_nothing_fold(%x: tensor<2x6xf32>, %n: index) -> (tensor<2x6xf32>, index) {
  %flat = fuse.reshape %x : tensor<2x6xf32> to tensor<12xf32>
  %back = fuse.reshape %flat : tensor<12xf32> to tensor<2x6xf32>
  %same = fuse.view %back at affine_map<(i, j) -> (i, j)> : tensor<2x6xf32> to tensor<2x6xf32>
  %alone = fuse.concat %same axis 0 : (tensor<2x6xf32>) -> tensor<2x6xf32>
  %copy = fuse.map %alone : (tensor<2x6xf32>) -> tensor<2x6xf32> {
  ^bb0(%e: f32):
    fuse.yield %e : f32
  }
  %one = arith.constant 1 : index
  %size = fuse.broadcast_size %one, %n
  return %copy, %size : tensor<2x6xf32>, index
}
