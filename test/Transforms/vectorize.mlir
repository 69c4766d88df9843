// RUN: fuse-opt %s --fuse-fusion-pipeline --fuse-vectorize=schedule=width=4 | FileCheck %s --implicit-check-not=scf.for --implicit-check-not=gpu.
// RUN: not fuse-opt %s --fuse-fusion-pipeline --fuse-generate-loops --fuse-vectorize 2>&1 | FileCheck %s --check-prefix=LOOPS
// RUN: not fuse-opt %s --fuse-fusion-pipeline --fuse-generate-metadata --fuse-vectorize 2>&1 | FileCheck %s --check-prefix=METADATA

// LOOPS: error: cannot vectorize a kernel that already has loops
// METADATA: error: cannot vectorize a kernel that already has metadata

!t = tensor<64x64xf32>

// The stage outlines and schedules first. Tile/assign-layouts.mlir has its rules.
// CHECK: #[[LANES:.+]] = #fuse_kernel.layout<d0 = [thread 256 by 1, lane 4]>
// CHECK-LABEL: func @main
// CHECK: fuse_kernel.load {{.+}} {wide = 4 : i64} : tensor<64x64xf32> -> tensor<1024xf32, #[[LANES]]>
// CHECK: math.exp {{.+}} : tensor<1024xf32, #[[LANES]]>
// CHECK: fuse_kernel.store {{.+}} {wide = 4 : i64}
func.func @main(%x: !t) -> !t {
  %r = fuse.exp %x : !t
  return %r : !t
}
