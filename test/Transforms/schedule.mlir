// RUN: fuse-opt %s --fuse-fusion-pipeline --fuse-schedule=target=sm_90 | FileCheck %s
// RUN: not fuse-opt %s --fuse-fusion-pipeline --fuse-schedule=target=gfx1 2>&1 | FileCheck %s --check-prefix=TARGET
// RUN: not fuse-opt %s --fuse-fusion-pipeline --fuse-schedule=schedule=depth=2 2>&1 | FileCheck %s --check-prefix=FIELD
// RUN: not fuse-opt %s --fuse-fusion-pipeline --fuse-schedule=schedule=row_threads=64,inner_threads=64 2>&1 | FileCheck %s --check-prefix=ILLEGAL
// RUN: not fuse-opt %s --fuse-fusion-pipeline --fuse-schedule=target=cpu --fuse-vectorize=target=sm_90 2>&1 | FileCheck %s --check-prefix=TWICE

// TARGET: error: {{.*}}gfx1
// FIELD: error: unknown schedule field 'depth'; the fields are vector_axis, width
// ILLEGAL: error: illegal schedule '{{.+}}': a workgroup has at most 1024 threads
// TWICE: error: the module is scheduled for cpu, not sm_90

// CHECK-LABEL: func @contiguous_axes_merge
// CHECK: axes [105, 1, 1]
func.func @contiguous_axes_merge(%x: tensor<3x5x7xf32>) -> tensor<3x5x7xf32> {
  %r = fuse.exp %x : tensor<3x5x7xf32>
  return %r : tensor<3x5x7xf32>
}

// CHECK-LABEL: func @a_short_row_is_held
// CHECK: schedule<vector_axis = inner, width = 8, {{.*}}hold = registers
// CHECK-NOT: exp_sum
func.func @a_short_row_is_held(%x: tensor<9999x512xf16>) -> tensor<9999x512xf16> {
  %r = fuse.softmax %x axis 1 : tensor<9999x512xf16>
  return %r : tensor<9999x512xf16>
}

// CHECK-LABEL: func @a_long_odd_row_is_peeled_and_read_once
// CHECK: peel = 1{{.*}} row_start [d0 * 100001]
// CHECK: fuse_kernel.reduce {{.+}} as exp_sum
func.func @a_long_odd_row_is_peeled_and_read_once(%x: tensor<9999x100001xf32>) -> tensor<9999xf32> {
  %r = fuse.logsumexp %x axes [1] : (tensor<9999x100001xf32>) -> tensor<9999xf32>
  return %r : tensor<9999xf32>
}

// CHECK-LABEL: func @few_rows_are_split
// CHECK: %[[PARTS:.+]] = fuse_kernel.kernel
// CHECK: split = 
// CHECK: fuse_kernel.reduce partial
// CHECK: fuse_kernel.kernel ins(%[[PARTS]] :
func.func @few_rows_are_split(%x: tensor<2x9000000xf32>) -> tensor<2xf32> {
  %r = fuse.sum %x axes [1] : (tensor<2x9000000xf32>) -> tensor<2xf32>
  return %r : tensor<2xf32>
}

// CHECK-LABEL: func @interleaved_rows_are_summed_as_columns
// CHECK: axes [2560, 4000,
// CHECK: axes [512, 5, 1]
func.func @interleaved_rows_are_summed_as_columns(%x: tensor<8x4000x64x5xf32>) -> tensor<8x64xf32> {
  %r = fuse.sum %x axes [1, 3] : (tensor<8x4000x64x5xf32>) -> tensor<8x64xf32>
  return %r : tensor<8x64xf32>
}

// CHECK-LABEL: func @a_large_offset_needs_64_bits
// CHECK: index_bits = 64
func.func @a_large_offset_needs_64_bits(%x: tensor<3000000000xi8>) -> tensor<3xi8> {
  %r = fuse.view %x at affine_map<(i) -> (i * 1400000000)> : tensor<3000000000xi8> to tensor<3xi8>
  return %r : tensor<3xi8>
}

// CHECK-LABEL: func @examples_give_one_guarded_class
// CHECK-NOT: scf.if
// CHECK: cf.assert %{{.+}} {fuse.guard}
// CHECK: axes [s0, (s1 floordiv 4) * 4, 1]
func.func @examples_give_one_guarded_class(%x: tensor<?x?xf32> {fuse.example = array<i64: 5000, 768>}) -> tensor<?xf32> {
  %r = fuse.sum %x axes [1] : (tensor<?x?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// CHECK-LABEL: func @the_last_variant_takes_anything
// CHECK-NOT: fuse.guard
// CHECK: scf.if
// CHECK: else
// CHECK: index_bits = 64
func.func @the_last_variant_takes_anything(%x: tensor<?xf32>) -> tensor<?xf32> {
  %r = fuse.exp %x : tensor<?xf32>
  return %r : tensor<?xf32>
}
