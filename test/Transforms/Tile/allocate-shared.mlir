// RUN: fuse-opt %s --split-input-file --verify-diagnostics --fuse-allocate-shared | FileCheck %s

!kib = !fuse_kernel.shared<f32, 1 along 0, 256 along 1, run 256, swizzle 1, padding 0, stages 1>

// CHECK-LABEL: func @freed_memory_is_used_again
// CHECK: shared_bytes = 2048
// CHECK: fuse_kernel.alloc at 0
// CHECK-NEXT: fuse_kernel.alloc at 1024
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: fuse_kernel.alloc at 0
func.func @freed_memory_is_used_again(%OUT: tensor<f32>) -> tensor<f32> {
  %r = fuse_kernel.kernel of threads outs(%OUT : tensor<f32>) -> tensor<f32>
      axes [1, 1, 1] offsets ([0]) bounds [1]
      collapsed
      schedule<inner_threads = 64, wave = 64> vectorized grid [1] {
  ^bb0(%out: tensor<f32>):
    %a = fuse_kernel.alloc : !kib
    %b = fuse_kernel.alloc : !kib
    fuse_kernel.dealloc %a, %b : !kib, !kib
    %c = fuse_kernel.alloc : !kib
  }
  return %r : tensor<f32>
}

// CHECK-LABEL: func @branches_overlap
// CHECK-COUNT-2: fuse_kernel.alloc at 0
// CHECK: fuse_kernel.alloc at 1024
func.func @branches_overlap(%OUT: tensor<f32>) -> tensor<f32> {
  %r = fuse_kernel.kernel of threads outs(%OUT : tensor<f32>) -> tensor<f32>
      axes [1, 1, 1] offsets ([0]) bounds [1]
      collapsed
      schedule<inner_threads = 64, wave = 64> vectorized grid [1] {
  ^bb0(%out: tensor<f32>):
    %true = arith.constant true
    scf.if %true {
      %a = fuse_kernel.alloc : !kib
    } else {
      %b = fuse_kernel.alloc : !kib
    }
    %c = fuse_kernel.alloc : !kib
  }
  return %r : tensor<f32>
}

// CHECK-LABEL: func @alignment_takes_room
// CHECK: shared_bytes = 2048
func.func @alignment_takes_room(%OUT: tensor<f32>) -> tensor<f32> {
  %r = fuse_kernel.kernel of threads outs(%OUT : tensor<f32>) -> tensor<f32>
      axes [1, 1, 1] offsets ([0]) bounds [1]
      collapsed
      schedule<inner_threads = 64, wave = 64> vectorized grid [1] {
  ^bb0(%out: tensor<f32>):
    %a = fuse_kernel.alloc {alignment = 1024} : !kib
  }
  return %r : tensor<f32>
}

// -----

func.func @too_much(%OUT: tensor<f32>) -> tensor<f32> {
  // expected-error @+1 {{needs 262144 bytes of workgroup memory, of 65536}}
  %r = fuse_kernel.kernel of threads outs(%OUT : tensor<f32>) -> tensor<f32>
      axes [1, 1, 1] offsets ([0]) bounds [1]
      collapsed
      schedule<inner_threads = 64, wave = 64> vectorized grid [1] {
  ^bb0(%out: tensor<f32>):
    %a = fuse_kernel.alloc : !fuse_kernel.shared<f32, 256 along 0, 256 along 1, run 256, swizzle 1, padding 0, stages 1>
  }
  return %r : tensor<f32>
}
