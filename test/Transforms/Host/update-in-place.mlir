// RUN: fuse-opt %s --fuse-update-in-place | FileCheck %s

!cache = tensor<64x8xf32>
!row = tensor<1x8xf32>

// CHECK-LABEL: func @only_the_row_is_written
// CHECK-NEXT: fuse_kernel.kernel ins(%arg1 : tensor<1x8xf32>) outs(%arg0 :
// CHECK-NEXT: axes [1, 8]
// CHECK: %[[V:.+]] = fuse_kernel.load %{{.+}}[0, d1] :
// CHECK-NEXT: fuse_kernel.store %[[V]], %{{.+}}[5, d1]
func.func @only_the_row_is_written(%cache: !cache {fuse.donated}, %row: !row) -> !cache
    attributes {fuse.needs_destinations} {
  %new = tensor.empty() : !cache
  %r = fuse_kernel.kernel ins(%cache, %row : !cache, !row) outs(%new : !cache) -> !cache
      axes [64, 8] offsets ([d0 * 8 + d1], [d1], [d0 * 8 + d1]) bounds [512] {
  ^bb0(%old: !cache, %in: !row, %out: !cache):
    %inside = fuse_kernel.within [d0 - 5, 5 - d0] : i1
    %update = fuse_kernel.load %in[0, d1] if %inside : i1 : !row -> f32
    %base = fuse_kernel.load %old[d0, d1] : !cache -> f32
    %v = arith.select %inside, %update, %base : f32
    fuse_kernel.store %v, %out[d0, d1] over [0, 1] : f32, !cache
  }
  return %r : !cache
}

// CHECK-LABEL: func @the_caller_still_needs_the_base
// CHECK: axes [64, 8]
func.func @the_caller_still_needs_the_base(%cache: !cache, %row: !row) -> !cache
    attributes {fuse.needs_destinations} {
  %new = tensor.empty() : !cache
  %r = fuse_kernel.kernel ins(%cache, %row : !cache, !row) outs(%new : !cache) -> !cache
      axes [64, 8] offsets ([d0 * 8 + d1], [d1], [d0 * 8 + d1]) bounds [512] {
  ^bb0(%old: !cache, %in: !row, %out: !cache):
    %inside = fuse_kernel.within [d0 - 5, 5 - d0] : i1
    %update = fuse_kernel.load %in[0, d1] if %inside : i1 : !row -> f32
    %base = fuse_kernel.load %old[d0, d1] : !cache -> f32
    %v = arith.select %inside, %update, %base : f32
    fuse_kernel.store %v, %out[d0, d1] over [0, 1] : f32, !cache
  }
  return %r : !cache
}

// CHECK-LABEL: func @the_update_loads_the_base_elsewhere
// CHECK: axes [64, 8]
func.func @the_update_loads_the_base_elsewhere(%cache: !cache {fuse.donated}, %row: !row) -> !cache
    attributes {fuse.needs_destinations} {
  %new = tensor.empty() : !cache
  %r = fuse_kernel.kernel ins(%cache, %row : !cache, !row) outs(%new : !cache) -> !cache
      axes [64, 8] offsets ([d0 * 8 + d1], [d1], [d0 * 8 + d1]) bounds [512] {
  ^bb0(%old: !cache, %in: !row, %out: !cache):
    %inside = fuse_kernel.within [d0 - 5, 5 - d0] : i1
    %update = fuse_kernel.load %old[d0, 7 - d1] if %inside : i1 : !cache -> f32
    %base = fuse_kernel.load %old[d0, d1] : !cache -> f32
    %v = arith.select %inside, %update, %base : f32
    fuse_kernel.store %v, %out[d0, d1] over [0, 1] : f32, !cache
  }
  return %r : !cache
}
