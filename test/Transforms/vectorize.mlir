// RUN: fuse-opt %s --fuse-fusion-pipeline --fuse-vectorize=schedule=width=4 | FileCheck %s --implicit-check-not=scf.for --implicit-check-not=gpu.
// RUN: not fuse-opt %s --fuse-fusion-pipeline --fuse-generate-loops --fuse-vectorize 2>&1 | FileCheck %s --check-prefix=LOOPS
// RUN: not fuse-opt %s --fuse-fusion-pipeline --fuse-generate-metadata --fuse-vectorize 2>&1 | FileCheck %s --check-prefix=METADATA

// LOOPS: error: cannot vectorize a kernel that already has loops
// METADATA: error: cannot vectorize a kernel that already has metadata

!t = tensor<64x64xf32>

// CHECK-LABEL: func @a_value_of_the_row_stays_scalar
// CHECK-DAG: fuse.read {{.+}} {lane_axis = 0 : i64, wide = 4 : i64} : tensor<64x64xf32> -> vector<4xf32>
// CHECK-DAG: %[[ROW:.+]] = fuse.read %{{.+}}[d0 floordiv 64, 0] : tensor<64x1xf32> -> f32
// CHECK: vector.broadcast %[[ROW]]
// CHECK: fuse.write {{.+}} wide = 4
func.func @a_value_of_the_row_stays_scalar(%x: !t, %row: tensor<64x1xf32>) -> !t {
  %r = fuse.mul %x, %row : (!t, tensor<64x1xf32>) -> !t
  return %r : !t
}

// CHECK-LABEL: func @an_offset_lowers_the_alignment
// CHECK: fuse.read %{{.+}}[d0 + 2] {lane_axis = 0 : i64, wide = 2 : i64}
func.func @an_offset_lowers_the_alignment(%x: tensor<66xf32>) -> tensor<64xf32> {
  %r = fuse.view %x at affine_map<(i) -> (i + 2)> : tensor<66xf32> to tensor<64xf32>
  return %r : tensor<64xf32>
}

// CHECK-LABEL: func @a_flip_is_still_wide
// CHECK: fuse.read {{.+}} reversed, wide = 4
func.func @a_flip_is_still_wide(%x: tensor<64xf32>) -> tensor<64xf32> {
  %r = fuse.view %x at affine_map<(i) -> (63 - i)> : tensor<64xf32> to tensor<64xf32>
  return %r : tensor<64xf32>
}

// CHECK-LABEL: func @a_step_is_read_lane_by_lane
// CHECK: fuse.read %{{.+}}[d0 * 2] {lane_axis = 0 : i64} :
func.func @a_step_is_read_lane_by_lane(%x: tensor<128xf32>) -> tensor<64xf32> {
  %r = fuse.view %x at affine_map<(i) -> (2 * i)> : tensor<128xf32> to tensor<64xf32>
  return %r : tensor<64xf32>
}

// CHECK-LABEL: func @a_transpose_is_read_across
// CHECK: fuse.read %{{.+}}[d1, d0] {across, lane_axis = 1 : i64, wide = 4 : i64}
func.func @a_transpose_is_read_across(%x: !t) -> !t {
  %r = fuse.transpose %x axes [1, 0] : (!t) -> !t
  return %r : !t
}

// CHECK-LABEL: func @an_aligned_guard_is_one_for_all_lanes
// CHECK-COUNT-2: fuse.within {{.+}} : i1
func.func @an_aligned_guard_is_one_for_all_lanes(%x: tensor<8xf32>) -> tensor<16xf32> {
  %r = fuse.concat %x, %x axis 0 : (tensor<8xf32>, tensor<8xf32>) -> tensor<16xf32>
  return %r : tensor<16xf32>
}

// CHECK-LABEL: func @rows_fold_their_lanes
// CHECK: fuse.fold {{.+}} : (vector<4xf32>) -> f32
func.func @rows_fold_their_lanes(%x: !t) -> tensor<64xf32> {
  %r = fuse.sum %x axes [1] : (!t) -> tensor<64xf32>
  return %r : tensor<64xf32>
}

// CHECK-LABEL: func @columns_keep_theirs
// CHECK: fuse.fold {{.+}} : (vector<4xf32>) -> vector<4xf32>
func.func @columns_keep_theirs(%x: !t) -> tensor<64xf32> {
  %r = fuse.sum %x axes [0] : (!t) -> tensor<64xf32>
  return %r : tensor<64xf32>
}
