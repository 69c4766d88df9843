// Each AMD chip multiplies with the widest instruction that it has for a type.

// DEFINE: %{chip} =
// DEFINE: %{type} =
// DEFINE: %{assembly} = rm -rf %t && sed 's/TYPE/%{type}/g' %s | \
// DEFINE:   fuse-compile - --target %{chip} --dump-dir %t -o %t.fuse && cat %t/*.s

// REDEFINE: %{chip} = gfx942
// REDEFINE: %{type} = f8E4M3FNUZ
// RUN: %{assembly} | FileCheck %s -DOP=v_mfma_f32_16x16x32_fp8_fp8
// REDEFINE: %{type} = f8E4M3FN
// RUN: %{assembly} | FileCheck %s -DOP=v_mfma_f32_16x16x16_f16
// REDEFINE: %{chip} = gfx1201
// RUN: %{assembly} | FileCheck %s -DOP=v_wmma_f32_16x16x16_fp8_fp8
// REDEFINE: %{chip} = gfx950
// REDEFINE: %{type} = bf16
// RUN: %{assembly} | FileCheck %s --check-prefix=GFX950

// CHECK: [[OP]]

// The next tiles go straight to workgroup memory, and nothing waits for them
// until this step's products are issued.
// GFX950: s_waitcnt vmcnt(0)
// GFX950: s_barrier
// GFX950: global_load_lds_dwordx4
// GFX950-NOT: vmcnt
// GFX950: v_mfma_f32_16x16x32_bf16
// GFX950: .group_segment_fixed_size: 131072
func.func @main(%a: tensor<4096x512xTYPE>, %b: tensor<4096x512xTYPE>) -> tensor<4096x4096xf32> {
  %zero = arith.constant dense<0.0> : tensor<4096x4096xf32>
  %c = linalg.matmul
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%a, %b : tensor<4096x512xTYPE>, tensor<4096x512xTYPE>) outs(%zero : tensor<4096x4096xf32>) -> tensor<4096x4096xf32>
  return %c : tensor<4096x4096xf32>
}
