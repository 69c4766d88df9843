// What single ops cost: packed 16-bit floats, and exchanges across lanes.

// RUN: rm -rf %t
// RUN: sed 's/CHIP/sm_90/; s/WAVE/32/' %s | fuse-compile - --dump-dir %t
// RUN: cat %t/sm_90*.ptx | FileCheck %s --check-prefix=SM90 --implicit-check-not=cvt.f32.bf16
// RUN: sed 's/CHIP/gfx942/; s/WAVE/64/' %s | fuse-compile - --dump-dir %t
// RUN: cat %t/gfx942*.s | FileCheck %s --check-prefix=GFX942 --implicit-check-not=ds_bpermute
// RUN: sed 's/CHIP/gfx950/; s/WAVE/64/' %s | fuse-compile - --dump-dir %t
// RUN: cat %t/gfx950*.s | FileCheck %s --check-prefix=GFX950 --implicit-check-not='{{[[:space:]]ds_}}'
// RUN: sed 's/CHIP/gfx1100/; s/WAVE/32/' %s | fuse-compile - --dump-dir %t
// RUN: cat %t/gfx1100*.s | FileCheck %s --check-prefix=GFX1100 --implicit-check-not='{{[[:space:]]ds_}}'

// SM90: cvt.rn.bf16x2.f32
// SM90: add.rn.bf16x2
// SM90: max.NaN.f32
// SM90-COUNT-2: shfl.sync.bfly

// GFX942: row_half_mirror
// GFX942: quad_perm:[3,2,1,0]
// GFX942: ds_swizzle_b32

// GFX950: v_cvt_pk_bf16_f32
// GFX950: v_maximum3_f32
// GFX950: v_permlane16_swap_b32

// GFX1100: row_xmask:4
// GFX1100: v_permlanex16_b32

module attributes {gpu.container_module, fuse.target = "CHIP"} {
  gpu.module @k0 {
    gpu.func @kernel(%data: !llvm.ptr) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
      %thread = gpu.thread_id x
      %i = arith.index_cast %thread : index to i32
      %at = llvm.getelementptr %data[%i] : (!llvm.ptr, i32) -> !llvm.ptr, vector<2xf32>
      %x = llvm.load %at : !llvm.ptr -> vector<2xf32>
      %narrow = arith.truncf %x : vector<2xf32> to vector<2xbf16>
      %twice = arith.addf %narrow, %narrow : vector<2xbf16>
      %wide = arith.extf %twice : vector<2xbf16> to vector<2xf32>
      %product = arith.mulf %wide, %x : vector<2xf32>
      %first = vector.extract %product[0] : f32 from vector<2xf32>
      %second = vector.extract %product[1] : f32 from vector<2xf32>
      %max = arith.maximumf %first, %second : f32
      %wave = arith.constant WAVE : i32
      %c4 = arith.constant 4 : i32
      %c16 = arith.constant 16 : i32
      %near, %0 = gpu.shuffle xor %max, %c4, %wave : f32
      %far, %1 = gpu.shuffle xor %near, %c16, %wave : f32
      llvm.store %far, %at : f32, !llvm.ptr
      gpu.return
    }
  }
  func.func @main() {
    return
  }
}
