// On the CPU a scatter needs no sort, and its kernel reads what it has stored.
// RUN: fuse-opt %s --fuse-assume-cpu --fuse-decompose | FileCheck %s
// RUN: fuse-opt %s --fuse-gpu-pipeline=target=cpu --mlir-print-ir-after=fuse-outline -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --check-prefix=KERNEL

// CHECK-LABEL: func @rows
// CHECK-NOT: sort
// CHECK: fuse.put %arg2 into %arg0 {{.+}} in_order 0
// KERNEL-LABEL: func @rows
// KERNEL: fuse_kernel.load %[[OUT:[a-z0-9]+]][{{.+}} in_order 0
// KERNEL: fuse_kernel.store {{.+}}, %[[OUT]][
func.func @rows(%x: tensor<99x8xf32> {fuse.donated}, %ids: tensor<500x1xi64>,
    %rows: tensor<500x8xf32>) -> tensor<99x8xf32> {
  %y = fuse.scatter_add %x, %ids, %rows axis 0
      : (tensor<99x8xf32>, tensor<500x1xi64>, tensor<500x8xf32>) -> tensor<99x8xf32>
  return %y : tensor<99x8xf32>
}

// A copy in f32 would cost all the elements of a base that can stay in place.
// CHECK-LABEL: func @halves_in_place
// CHECK: fuse.sort_by
// CHECK-NOT: in_order
func.func @halves_in_place(%x: tensor<99x8xf16> {fuse.donated}, %ids: tensor<50x1xi64>,
    %rows: tensor<50x8xf16>) -> tensor<99x8xf16> {
  %y = fuse.scatter_add %x, %ids, %rows axis 0
      : (tensor<99x8xf16>, tensor<50x1xi64>, tensor<50x8xf16>) -> tensor<99x8xf16>
  return %y : tensor<99x8xf16>
}
