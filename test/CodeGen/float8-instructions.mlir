// A chip converts the 8-bit floats that it has, and computes the others.

// RUN: rm -rf %t && fuse-compile %s --target gfx942 --dump-dir %t/fnuz && cat %t/fnuz/*.s | FileCheck %s --check-prefix=FNUZ --implicit-check-not=v_cvt_pk_f32_fp8
// RUN: fuse-compile %s --target gfx950 --dump-dir %t/ocp && cat %t/ocp/*.s | FileCheck %s --check-prefix=OCP --implicit-check-not=v_cvt_pk_bf8_f32
// RUN: fuse-compile %s --target sm_89 --dump-dir %t/ptx && cat %t/ptx/*.ptx | FileCheck %s --check-prefix=PTX --implicit-check-not=e5m2x2

// FNUZ: v_cvt_pk_bf8_f32
// OCP: v_cvt_pk_f32_fp8
// PTX: cvt.rn.f16x2.e4m3x2
func.func @main(%x: tensor<4096xf8E4M3FN>) -> tensor<4096xf8E5M2FNUZ> {
  %y = fuse.cast %x : (tensor<4096xf8E4M3FN>) -> tensor<4096xf8E5M2FNUZ>
  return %y : tensor<4096xf8E5M2FNUZ>
}
