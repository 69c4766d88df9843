// RUN: fuse-opt %s --split-input-file --verify-diagnostics --fuse-lower-collectives | FileCheck %s

!scratch = !fuse_kernel.shared<i32, 2 along 0, 1 along 1, run 1, swizzle 1, padding 0, stages 1>

// CHECK-LABEL: func @a_wave_shuffles
// CHECK: gpu.shuffle xor %{{.+}}, %c8_i32
// CHECK: gpu.shuffle xor %{{.+}}, %c16_i32
// CHECK-NOT: gpu.
func.func @a_wave_shuffles(%OUT: tensor<f32>) -> tensor<f32> {
  %r = fuse_kernel.kernel of threads outs(%OUT : tensor<f32>) -> tensor<f32>
      axes [1, 1, 1] offsets ([0]) bounds [1]
      collapsed
      schedule<inner_threads = 64, wave = 64> vectorized grid [1] {
  ^bb0(%out: tensor<f32>):
    %one = arith.constant 1.0 : f32
    %s = fuse_kernel.all_reduce %one threads 4 by 8 : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
  }
  return %r : tensor<f32>
}

// CHECK-LABEL: func @neighbours_share_a_barrier
// CHECK-COUNT-2: llvm.store
// CHECK: gpu.barrier
// CHECK-NOT: gpu.barrier
func.func @neighbours_share_a_barrier(%OUT: tensor<f32>) -> tensor<f32> {
  %r = fuse_kernel.kernel of threads outs(%OUT : tensor<f32>) -> tensor<f32>
      axes [1, 1, 1] offsets ([0]) bounds [1]
      collapsed
      schedule<inner_threads = 128, wave = 64> vectorized grid [1] {
  ^bb0(%out: tensor<f32>):
    %one = arith.constant 1.0 : f32
    %first = fuse_kernel.alloc : !scratch
    %s = fuse_kernel.all_reduce %one threads 128 by 1 through %first : !scratch : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.addf %p, %q : f32
      fuse.yield %pq : f32
    }
    %second = fuse_kernel.alloc : !scratch
    %m = fuse_kernel.all_reduce %one threads 128 by 1 through %second : !scratch : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %pq = arith.maximumf %p, %q : f32
      fuse.yield %pq : f32
    }
  }
  return %r : tensor<f32>
}

// CHECK-LABEL: func @mfma
// CHECK: amdgpu.mfma 16x16x16
// CHECK: amdgpu.sched_barrier allow = <none>
func.func @mfma(%OUT: tensor<f32>) -> tensor<f32> {
  %r = fuse_kernel.kernel of threads outs(%OUT : tensor<f32>) -> tensor<f32>
      axes [1, 1, 1, 1, 1, 1] offsets ([0]) bounds [1]
      collapsed
      schedule<inner_threads = 64, wave = 64, tiled = 1, tile_width = 16, tile_height = 16, tile_depth = 16, unit = mfma_cdna3> vectorized grid [1] {
  ^bb0(%out: tensor<f32>):
    %a = arith.constant dense<0.0> : vector<4xf16>
    %c = arith.constant dense<0.0> : vector<4xf32>
    %d = fuse_kernel.mma mfma_cdna3 f16 (%a : vector<4xf16>) (%a : vector<4xf16>) init(%c) : (vector<4xf32>) -> (vector<4xf32>)
    fuse_kernel.commit_copies
  }
  return %r : tensor<f32>
}

// -----

module attributes {fuse.target = "gfx1201"} {

// CHECK-LABEL: func @wmma
// CHECK: amdgpu.wmma 16x16x16
func.func @wmma(%OUT: tensor<f32>) -> tensor<f32> {
  %r = fuse_kernel.kernel of threads outs(%OUT : tensor<f32>) -> tensor<f32>
      axes [1, 1, 1, 1, 1, 1] offsets ([0]) bounds [1]
      collapsed
      schedule<inner_threads = 32, wave = 32, tiled = 1, tile_width = 16, tile_height = 16, tile_depth = 16, unit = wmma_rdna4> vectorized grid [1] {
  ^bb0(%out: tensor<f32>):
    %a = arith.constant dense<0.0> : vector<8xf16>
    %c = arith.constant dense<0.0> : vector<8xf32>
    %d = fuse_kernel.mma wmma_rdna4 f16 (%a : vector<8xf16>) (%a : vector<8xf16>) init(%c) : (vector<8xf32>) -> (vector<8xf32>)
  }
  return %r : tensor<f32>
}

}

// -----

module attributes {fuse.target = "sm_90"} {

// CHECK-LABEL: func @mma_sync_and_its_copies
// CHECK: nvvm.cp.async.shared.global {{.+}} 16, cache = cg
// CHECK: nvvm.cp.async.commit.group
// CHECK: nvvm.cp.async.wait.group 1
// CHECK: nvvm.ldmatrix {{.+}} layout = #nvvm.mma_layout<col>
// CHECK: nvvm.mma.sync {{.+}} #nvvm.shape<m = 16, n = 8, k = 16>
func.func @mma_sync_and_its_copies(%OUT: tensor<f32>) -> tensor<f32> {
  %r = fuse_kernel.kernel of threads outs(%OUT : tensor<f32>) -> tensor<f32>
      axes [1, 1, 1, 1, 1, 1] offsets ([0]) bounds [1]
      collapsed
      schedule<width = 4, inner_threads = 32, wave = 32, tiled = 1, tile_width = 16, tile_height = 16, tile_depth = 16, unit = mma_sync, lhs_width = 8, rhs_width = 8, lhs_along_k = 1> vectorized grid [1] {
  ^bb0(%out: tensor<f32>):
    %from = llvm.mlir.zero : !llvm.ptr
    %to = llvm.mlir.zero : !llvm.ptr<3>
    fuse_kernel.copy %from to %to bytes 16 : !llvm.ptr, !llvm.ptr<3>
    fuse_kernel.commit_copies
    fuse_kernel.await_copies pending 1
    %m:4 = fuse_kernel.load_matrices %to transposed : !llvm.ptr<3>
    %a = arith.constant dense<0.0> : vector<2xf16>
    %c = arith.constant 0.0 : f32
    %d:4 = fuse_kernel.mma mma_sync f16 (%a, %a, %a, %a : vector<2xf16>, vector<2xf16>, vector<2xf16>, vector<2xf16>) (%a, %a : vector<2xf16>, vector<2xf16>) init(%c, %c, %c, %c) : (f32, f32, f32, f32) -> (f32, f32, f32, f32)
  }
  return %r : tensor<f32>
}

// CHECK-LABEL: func @wgmma_is_fenced_and_committed
// CHECK: nvvm.fence.proxy
// CHECK: nvvm.wgmma.fence.aligned
// CHECK: nvvm.wgmma.mma_async {{.+}} <m = 64, n = 64, k = 16>
// CHECK: nvvm.wgmma.commit.group.sync.aligned
// CHECK: nvvm.wgmma.wait.group.sync.aligned 0
func.func @wgmma_is_fenced_and_committed(%OUT: tensor<f32>) -> tensor<f32> {
  %r = fuse_kernel.kernel of threads outs(%OUT : tensor<f32>) -> tensor<f32>
      axes [1, 1, 1, 1, 1, 1] offsets ([0]) bounds [1]
      collapsed
      schedule<inner_threads = 128, wave = 32, tiled = 1, tile_width = 64, tile_height = 64, tile_depth = 64, height_waves = 4, unit = wgmma> vectorized grid [1] {
  ^bb0(%out: tensor<f32>):
    fuse_kernel.await_copies pending 0
    %a = arith.constant 0 : i64
    %c = arith.constant 0.0 : f32
    %d:32 = fuse_kernel.mma wgmma bf16 (%a : i64) (%a : i64) init(%c, %c, %c, %c, %c, %c, %c, %c, %c, %c, %c, %c, %c, %c, %c, %c, %c, %c, %c, %c, %c, %c, %c, %c, %c, %c, %c, %c, %c, %c, %c, %c) {k_major = array<i1: true, false>} : (f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32) -> (f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32)
    fuse_kernel.await_products pending 0
  }
  return %r : tensor<f32>
}

}

// -----

func.func @another_vendor(%OUT: tensor<f32>) -> tensor<f32> {
  %r = fuse_kernel.kernel of threads outs(%OUT : tensor<f32>) -> tensor<f32>
      axes [1, 1, 1] offsets ([0]) bounds [1]
      collapsed
      schedule<inner_threads = 64, wave = 64> vectorized grid [1] {
  ^bb0(%out: tensor<f32>):
    %to = llvm.mlir.zero : !llvm.ptr<3>
    // expected-error @+1 {{has no instruction on gfx942}}
    %m:4 = fuse_kernel.load_matrices %to : !llvm.ptr<3>
  }
  return %r : tensor<f32>
}
