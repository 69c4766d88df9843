// RUN: fuse-opt %s --split-input-file --fuse-fusion-pipeline --fuse-vectorize --fuse-plan-buffers --verify-diagnostics | FileCheck %s --implicit-check-not='tensor<'

!t = tensor<512x512xf32>

// CHECK-LABEL: func @a_temporary_is_freed_after_its_last_kernel
// CHECK-DAG: %[[SUMS:.+]] = gpu.alloc () : memref<512xf32>
// CHECK-DAG: %[[TOTAL:.+]] = gpu.alloc () : memref<f32>
// CHECK-DAG: gpu.launch_func @k0
// CHECK: gpu.launch_func @k1
// CHECK-NEXT: gpu.dealloc %[[SUMS]]
// CHECK-NEXT: return %[[TOTAL]]
func.func @a_temporary_is_freed_after_its_last_kernel(%x: !t) -> tensor<f32> {
  %sums = fuse.sum %x axes [1] : (!t) -> tensor<512xf32>
  %r = fuse.max %sums axes [0] : (tensor<512xf32>) -> tensor<f32>
  return %r : tensor<f32>
}

// CHECK-LABEL: func @an_empty_grid_is_not_launched
// CHECK-SAME: memref<?xf32, strided<[?], offset: ?>>
// CHECK: arith.cmpi sgt
// CHECK: scf.if
// CHECK: gpu.launch_func
func.func @an_empty_grid_is_not_launched(%x: tensor<?xf32> {fuse.strided}) -> tensor<?xf32> {
  %r = fuse.exp %x : tensor<?xf32>
  return %r : tensor<?xf32>
}

// CHECK: 2 kernels side by side: exp | log
// CHECK-LABEL: func @small_kernels_share_a_launch
// CHECK: gpu.launch_func
// CHECK-NOT: gpu.launch_func
func.func @small_kernels_share_a_launch(%x: tensor<7xf32>, %y: tensor<300xf32>) -> (tensor<7xf32>, tensor<300xf32>) {
  %a = fuse.exp %x : tensor<7xf32>
  %b = fuse.log %y : tensor<300xf32>
  return %a, %b : tensor<7xf32>, tensor<300xf32>
}

// -----

func.func @foreign(%x: tensor<4xf32>, %s: f32, %i: index) -> tensor<4xf32> {
  // expected-error @+1 {{'tensor.insert' is in no trace, and cannot be launched}}
  %r = tensor.insert %s into %x[%i] : tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

// expected-error @+1 {{a function with branches cannot be launched}}
func.func @branches(%x: tensor<4xf32>, %c: i1) -> tensor<4xf32> {
  cf.cond_br %c, ^first, ^second
^first:
  return %x : tensor<4xf32>
^second:
  %r = fuse.exp %x : tensor<4xf32>
  return %r : tensor<4xf32>
}
