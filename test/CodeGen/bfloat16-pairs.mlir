// What is widened, computed and rounded back needs no conversion on sm_90.

// RUN: rm -rf %t
// RUN: fuse-compile %s --target sm_90 --fast-math --dump-dir %t
// RUN: cat %t/*.ptx | FileCheck %s --implicit-check-not=cvt.rn --implicit-check-not=fma

// CHECK-COUNT-4: mul.rn.bf16x2
// CHECK-COUNT-4: add.rn.bf16x2

!narrow = tensor<4096xbf16>
!wide = tensor<4096xf32>

func.func @main(%x: !narrow, %y: !narrow) -> !narrow {
  %a = fuse.cast %x : (!narrow) -> !wide
  %b = fuse.cast %y : (!narrow) -> !wide
  %product = fuse.mul %a, %b : (!wide, !wide) -> !wide
  %rounded = fuse.cast %product : (!wide) -> !narrow
  %c = fuse.cast %rounded : (!narrow) -> !wide
  %sum = fuse.add %c, %a : (!wide, !wide) -> !wide
  %result = fuse.cast %sum : (!wide) -> !narrow
  return %result : !narrow
}
