// A part with fewer compute units than its chip's usual gets larger shares.

// RUN: fuse-opt %s --fuse-fusion-pipeline --fuse-schedule=target=gfx942 | FileCheck %s --check-prefix=USUAL
// RUN: fuse-opt %s --fuse-fusion-pipeline --fuse-schedule=target=gfx942:units=38 | FileCheck %s --check-prefix=FEW
// RUN: not fuse-compile %s --target gfx942:units=0 -o %t 2>&1 | FileCheck %s --check-prefix=NONE

// USUAL: tile_width = 64, tile_height = 64
// FEW: tile_width = 128, tile_height = 256
// NONE: expected 1 to 4096 compute units in the target 'gfx942:units=0'
func.func @main(%a: tensor<1024x512xf16>, %b: tensor<512x1024xf16>) -> tensor<1024x1024xf16> {
  %c = fuse.matmul %a, %b : (tensor<1024x512xf16>, tensor<512x1024xf16>) -> tensor<1024x1024xf16>
  return %c : tensor<1024x1024xf16>
}
