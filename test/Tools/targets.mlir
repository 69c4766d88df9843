// Every chip of every kind compiles a reduction with math in it.

// RUN: fuse-compile %s -o %t.fuse --target gfx900,gfx902,gfx904,gfx906,gfx908,gfx909,gfx90a,gfx90c,gfx942,gfx950
// RUN: fuse-compile %s -o %t.fuse --target gfx1010,gfx1011,gfx1012,gfx1013,gfx1030,gfx1031,gfx1032,gfx1033,gfx1034,gfx1035,gfx1036
// RUN: fuse-compile %s -o %t.fuse --target gfx1100,gfx1101,gfx1102,gfx1103,gfx1150,gfx1151,gfx1152,gfx1153,gfx1200,gfx1201,gfx1250,gfx1251
// RUN: fuse-compile %s -o %t.fuse --target sm_70,sm_72,sm_75,sm_80,sm_86,sm_87,sm_88,sm_89,sm_90,sm_100,sm_101,sm_103,sm_110,sm_120,sm_121
// RUN: fuse-compile %s -o %t.fuse --target cpu,cpu:x86-64,cpu:x86-64-v2,cpu:x86-64-v3,cpu:x86-64-v4

// RUN: rm -rf %t
// RUN: fuse-compile %s --target gfx906,gfx90a:xnack+,gfx1030,gfx1201 --dump-dir %t
// RUN: grep -h wavefront_size: %t/gfx9*.s | not grep -v 64
// RUN: grep -h wavefront_size: %t/gfx1*.s | not grep -v 32

// RUN: not fuse-compile %s -o %t.fuse --target gfx11-generic 2>&1 | FileCheck %s
// RUN: not fuse-compile %s -o %t.fuse --target gfx942:fast 2>&1 | FileCheck %s
// RUN: not fuse-compile %s -o %t.fuse --target sm_60 2>&1 | FileCheck %s
// RUN: not fuse-compile %s -o %t.fuse --target cpu:x86-64-v9 2>&1 | FileCheck %s
// RUN: not fuse-opt %s --fuse-gpu-pipeline="target=tpu" 2>&1 | FileCheck %s
// CHECK: unknown target

func.func @main(%x: tensor<64x1024xf32>) -> tensor<64xf32> {
  %e = math.exp %x : tensor<64x1024xf32>
  %zero = arith.constant dense<0.0> : tensor<64xf32>
  %sum = linalg.reduce { arith.addf } ins(%e : tensor<64x1024xf32>) outs(%zero : tensor<64xf32>) dimensions = [1]
  return %sum : tensor<64xf32>
}
