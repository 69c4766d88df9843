// DEFINE: %{opt} = fuse-opt %s --fuse-fusion-pipeline
// RUN: %{opt} --fuse-vectorize=target=sm_90 | fuse-opt | FileCheck %s
// RUN: %{opt} --fuse-schedule="target=sm_90 explain" 2>&1 >/dev/null | FileCheck %s --check-prefix=EXPLAIN
// RUN: %{opt} --fuse-schedule="target=sm_90 schedule=tiled=0" | FileCheck %s --check-prefix=PLAIN
// RUN: %{opt} --fuse-generate-metadata=target=gfx942 | FileCheck %s --check-prefix=SCALAR
// RUN: rm -rf %t && fuse-compile %s --entry linear --target sm_90,sm_80,gfx942,gfx1100,cpu:x86-64-v3 -o %t.fuse --dump-dir %t
// RUN: cat %t/sm_90*.ptx | FileCheck %s --check-prefix=HOPPER --implicit-check-not=ld.shared.b16
// RUN: cat %t/sm_80*.ptx | FileCheck %s --check-prefix=AMPERE
// RUN: cat %t/gfx942*.s | FileCheck %s --check-prefix=CDNA
// RUN: cat %t/gfx1100*.s | FileCheck %s --check-prefix=RDNA
// RUN: cat %t/x86*.s | FileCheck %s --check-prefix=CPU

// PLAIN-NOT: fuse_kernel.contract
// SCALAR: amdgpu.mfma

// HOPPER: .target sm_90a
// HOPPER-DAG: cp.async.cg.shared.global
// HOPPER-DAG: wgmma.mma_async{{.+}}.f32.bf16.bf16 {{.+}}, p, 1, 1, 0, 1;
// HOPPER-DAG: st.global.v4.b32
// AMPERE: cp.async.cg.shared.global
// AMPERE: ldmatrix.sync.aligned.m8n8.x4.trans
// AMPERE: mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32
// CDNA: v_mfma_f32_16x16x16_bf16
// CDNA: .private_segment_fixed_size: 0
// RDNA: v_wmma_f32_16x16x16_bf16
// RDNA: .private_segment_fixed_size: 0
// CPU: vfmadd231ps {{.*}}%ymm

// Each operand has lanes along its own memory, and the sums along N.
// CHECK-LABEL: func @linear
// CHECK: axes [2048, 1024, 512, 1, 1, 1]
// CHECK: schedule<{{.*}}tiled = 1, {{.*}}lhs_along_k = 1
// CHECK-DAG: %[[X:.+]] = fuse_kernel.load %{{.+}}[d0, d2] {wide = 8
// CHECK-DAG: %[[W:.+]] = fuse_kernel.load %{{.+}}[d2, d1] {wide = 8
// CHECK: fuse_kernel.contract %[[X]], %[[W]] : (tensor<128x64xbf16, {{.+}} -> tensor<128x128xf32,
// CHECK: arith.addf {{.+}} : tensor<128x128xbf16,
// CHECK-NOT: fuse_kernel.kernel
func.func @linear(%x: tensor<2048x512xbf16>, %w: tensor<512x1024xbf16>, %b: tensor<1024xbf16>) -> tensor<2048x1024xbf16> {
  %p = fuse.matmul %x, %w : (tensor<2048x512xbf16>, tensor<512x1024xbf16>) -> tensor<2048x1024xbf16>
  %r = fuse.add %p, %b : (tensor<2048x1024xbf16>, tensor<1024xbf16>) -> tensor<2048x1024xbf16>
  return %r : tensor<2048x1024xbf16>
}

// The batch of one operand joins its rows, and what lies between two products
// runs once, after the first.
// CHECK-LABEL: func @an_activation_is_an_epilogue
// CHECK: axes [4096, 2048, 512, 1, 1, 1]
// CHECK: fuse_kernel.contract
// CHECK: math.erf
// CHECK: axes [4096, 512, 2048, 1, 1, 1]
// CHECK-NOT: math.erf
func.func @an_activation_is_an_epilogue(%x: tensor<4x1024x512xf16>, %u: tensor<512x2048xf16>, %d: tensor<2048x512xf16>) -> tensor<4x1024x512xf16> {
  %h = fuse.matmul %x, %u : (tensor<4x1024x512xf16>, tensor<512x2048xf16>) -> tensor<4x1024x2048xf16>
  %g = fuse.gelu %h : tensor<4x1024x2048xf16>
  %r = fuse.matmul %g, %d : (tensor<4x1024x2048xf16>, tensor<2048x512xf16>) -> tensor<4x1024x512xf16>
  return %r : tensor<4x1024x512xf16>
}

// CHECK-LABEL: func @a_slow_prologue_is_not_repeated_for_each_tile
// CHECK: math.erf
// CHECK: fuse_kernel.kernel
// CHECK-NOT: math.erf
// CHECK: fuse_kernel.contract
func.func @a_slow_prologue_is_not_repeated_for_each_tile(%x: tensor<4096x4096xf16>) -> tensor<4096x4096xf16> {
  %g = fuse.gelu %x : tensor<4096x4096xf16>
  %r = fuse.matmul %g, %x : (tensor<4096x4096xf16>, tensor<4096x4096xf16>) -> tensor<4096x4096xf16>
  return %r : tensor<4096x4096xf16>
}

// CHECK-LABEL: func @a_long_sum_is_split_and_finished_in_order
// CHECK: split_k = 
// CHECK: fuse_kernel.contract
// CHECK-NOT: math.tanh
// CHECK: fuse_kernel.reduce
// CHECK: math.tanh
func.func @a_long_sum_is_split_and_finished_in_order(%x: tensor<64x65536xf32>, %w: tensor<65536x64xf32>) -> tensor<64x64xf32> {
  %p = fuse.matmul %x, %w : (tensor<64x65536xf32>, tensor<65536x64xf32>) -> tensor<64x64xf32>
  %r = fuse.tanh %p : tensor<64x64xf32>
  return %r : tensor<64x64xf32>
}

// EXPLAIN: remark: matrix product not tiled: it is too small
// CHECK-LABEL: func @a_small_product_is_a_reduction
// CHECK-NOT: fuse_kernel.contract
func.func @a_small_product_is_a_reduction(%x: tensor<999x3x3xf32>) -> tensor<999x3x3xf32> {
  %r = fuse.matmul %x, %x : (tensor<999x3x3xf32>, tensor<999x3x3xf32>) -> tensor<999x3x3xf32>
  return %r : tensor<999x3x3xf32>
}
