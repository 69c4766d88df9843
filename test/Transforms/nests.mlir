// Fusion through matrix products, from plain ops down to loops.

// DEFINE: %{opt} = fuse-opt %s --mlir-print-local-scope --fuse-fusion-pipeline
// RUN: %{opt} | FileCheck %s --check-prefix=TRACES
// RUN: %{opt} --fuse-schedule=target=sm_90 | FileCheck %s --check-prefix=KERNELS
// RUN: %{opt} --fuse-vectorize=target=sm_90 --fuse-tile-loops --fuse-stage | FileCheck %s --check-prefix=STAGED
// RUN: fuse-opt %s --fuse-fusion-pipeline=explain 2>&1 >/dev/null | FileCheck %s --check-prefix=EXPLAIN

!x = tensor<32x1024x64xf16>
!turned = tensor<32x64x1024xf16>
!scores = tensor<32x1024x1024xf16>

// TRACES-LABEL: func @a_product_of_a_normalized_product
// TRACES: fuse.trace
// TRACES-NOT: fuse.trace
// KERNELS-LABEL: func @a_product_of_a_normalized_product
// KERNELS: fuse_kernel.kernel
// KERNELS: fuse_kernel.contract chained
// KERNELS-NOT: fuse_kernel.kernel
// The second product takes its first operand from registers, and each wave
// runs its part of the epilogue alone.
// STAGED-LABEL: func @a_product_of_a_normalized_product
// STAGED: fuse_kernel.contract chained {{.+}} by wgmma : (tensor<
// STAGED: fuse_kernel.store_shared
// STAGED-NEXT: fuse_kernel.wave_barrier
func.func @a_product_of_a_normalized_product(%q: !x, %k: !turned, %v: !x) -> !x {
  %s = fuse.matmul %q, %k : (!x, !turned) -> !scores
  %p = fuse.softmax %s axis 2 : !scores
  %o = fuse.matmul %p, %v : (!scores, !x) -> !x
  return %o : !x
}

// TRACES-LABEL: func @few_rows_split_the_sweep
// TRACES: fuse.trace
// TRACES-NOT: fuse.trace
// KERNELS-LABEL: func @few_rows_split_the_sweep
// KERNELS: schedule<{{.+}} split_k =
// KERNELS: description = "finish of
func.func @few_rows_split_the_sweep(%q: tensor<16x64xf16>, %k: tensor<64x65536xf16>, %v: tensor<65536x64xf16>) -> tensor<16x64xf16> {
  %s = fuse.matmul %q, %k : (tensor<16x64xf16>, tensor<64x65536xf16>) -> tensor<16x65536xf16>
  %p = fuse.softmax %s axis 1 : tensor<16x65536xf16>
  %o = fuse.matmul %p, %v : (tensor<16x65536xf16>, tensor<65536x64xf16>) -> tensor<16x64xf16>
  return %o : tensor<16x64xf16>
}

// TRACES-LABEL: func @a_reduction_along_the_other_side
// TRACES: fuse.trace
// TRACES-NOT: fuse.trace
// KERNELS-LABEL: func @a_reduction_along_the_other_side
// KERNELS: fuse_kernel.contract
// KERNELS-NEXT: arith.truncf
// KERNELS: fuse_kernel.reduce {{.+}} over [1]
func.func @a_reduction_along_the_other_side(%q: !x, %k: !turned) -> tensor<32x1024xf16> {
  %s = fuse.matmul %q, %k : (!x, !turned) -> !scores
  %m = fuse.max %s axes [1] : (!scores) -> tensor<32x1024xf16>
  return %m : tensor<32x1024xf16>
}

// TRACES-LABEL: func @products_that_share_an_operand
// TRACES: fuse.trace
// TRACES-NOT: fuse.trace
// KERNELS-LABEL: func @products_that_share_an_operand
// KERNELS: %[[X:.+]] = fuse_kernel.load %{{.+}}[d0, d2]
// KERNELS-COUNT-2: fuse_kernel.contract
// KERNELS-NOT: fuse_kernel.kernel
func.func @products_that_share_an_operand(%x: tensor<4096x512xf16>, %u: tensor<512x2048xf16>, %g: tensor<512x2048xf16>) -> tensor<4096x2048xf16> {
  %a = fuse.matmul %x, %u : (tensor<4096x512xf16>, tensor<512x2048xf16>) -> tensor<4096x2048xf16>
  %b = fuse.matmul %x, %g : (tensor<4096x512xf16>, tensor<512x2048xf16>) -> tensor<4096x2048xf16>
  %r = fuse.mul %a, %b : (tensor<4096x2048xf16>, tensor<4096x2048xf16>) -> tensor<4096x2048xf16>
  return %r : tensor<4096x2048xf16>
}

// TRACES-LABEL: func @two_wide_layers_stay_apart
// TRACES-COUNT-2: fuse.trace
// KERNELS-LABEL: func @two_wide_layers_stay_apart
// EXPLAIN: remark: trace 5 is apart from trace 4: the sums of the matrix products would not fit the registers
func.func @two_wide_layers_stay_apart(%x: tensor<4096x4096xf16>, %u: tensor<4096x4096xf16>) -> tensor<4096x4096xf16> {
  %a = fuse.matmul %x, %u : (tensor<4096x4096xf16>, tensor<4096x4096xf16>) -> tensor<4096x4096xf16>
  %b = fuse.matmul %a, %u : (tensor<4096x4096xf16>, tensor<4096x4096xf16>) -> tensor<4096x4096xf16>
  return %b : tensor<4096x4096xf16>
}
