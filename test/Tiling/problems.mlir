// A function is exported as a problem.
// RUN: fuse-opt %s --fuse-export-tiling-problem=problem=%t.json -o /dev/null
// RUN: FileCheck %s < %t.json

// A problem survives the way through IR, with the numbers of its tensors and
// ops, although those are not in an order that a function could have.
// RUN: sed 's/\[\[0,1\],\[2\],\[3,2\],\[3\]\]/[[0,1],[2],[5,2],[3]]/' %t.json > %t.in
// RUN: fuse-opt /dev/null --fuse-import-tiling-problem=problem=%t.in \
// RUN:   | tee %t.mlir | fuse-opt --fuse-export-tiling-problem -o /dev/null \
// RUN:   | diff %t.in -
// RUN: FileCheck %s --check-prefix=IMPORTED < %t.mlir

// The last op is a free copy of %scaled, which is both read and returned.
// CHECK: "widths": [32,8,8,8,8,8],
// CHECK: "heights": [16,32,16,16,16,16],
// CHECK: "op_types": ["MatMul","Pointwise","Pointwise","Pointwise"],
// CHECK: "inputs": {{\[\[}}0,1],[2],[3,2],[3]],
// CHECK: "outputs": {{\[\[}}2],[3],[4],[5]],
// CHECK: "base_costs": [64,200,7,0],
// CHECK: "fast_memory_capacity": 500,
// CHECK: "slow_memory_bandwidth": 4,
// CHECK: "native_granularity": [128,8]
func.func @layer(%x: tensor<16x32xf32>, %w: tensor<32x8xf32>, %s: f32)
    -> (tensor<16x8xf32>, tensor<16x8xf32>)
    attributes {fuse.machine = {capacity = 500, bandwidth = 4,
                                native_height = 8, matmul_term_cost = 2}} {
  %product = fuse.matmul %x, %w
      : (tensor<16x32xf32>, tensor<32x8xf32>) -> tensor<16x8xf32>
  %scaled = fuse.mul %product, %s : (tensor<16x8xf32>, f32) -> tensor<16x8xf32>
  %sum = fuse.add %scaled, %product {fuse.base_cost = 7} : tensor<16x8xf32>
  return %sum, %scaled : tensor<16x8xf32>, tensor<16x8xf32>
}

// IMPORTED: func.func @main(%[[X:.+]]: tensor<16x32xf32>, %[[W:.+]]: tensor<32x8xf32>)
// IMPORTED-SAME: fuse.op_numbers = array<i64: 0, 1, 3, 2>
// IMPORTED: %[[P:.+]] = fuse.matmul %[[X]], %[[W]] {fuse.base_cost = 64 : i64}
// IMPORTED: %[[A:.+]] = fuse.relu %[[P]]
// IMPORTED: %[[B:.+]] = fuse.relu %[[A]]
// IMPORTED: %[[C:.+]] = fuse.add %[[B]], %[[P]]
// IMPORTED: return %[[C]]
