// RUN: fuse-opt %s --split-input-file --fuse-convert-to-nvvm | FileCheck %s
// RUN: fuse-opt %s --split-input-file --fuse-convert-to-nvvm --fuse-emit-binaries | FileCheck %s --check-prefix=PTX
// RUN: fuse-opt %s --split-input-file --fuse-generate-code | FileCheck %s --check-prefix=PTX

// CHECK-LABEL: gpu.module @small_memory_is_static
// CHECK: llvm.mlir.global internal {{.+}} !llvm.array<49152 x i8>
// CHECK-NOT: dynamic_workgroup_bytes
// CHECK: nvvm.read.ptx.sreg.tid.x
// PTX-LABEL: gpu.binary @small_memory_is_static
// PTX-SAME: chip = "sm_90"
// PTX-SAME: [49152]
!memory = memref<49152xi8, #gpu.address_space<workgroup>>
module attributes {fuse.target = "sm_90"} {
  gpu.module @small_memory_is_static {
    gpu.func @kernel(%x: i8) workgroup(%tile: !memory) kernel {
      %thread = gpu.thread_id x
      memref.store %x, %tile[%thread] : !memory
      gpu.return
    }
  }
}

// -----

// CHECK-LABEL: gpu.module @large_memory_is_dynamic
// CHECK: llvm.mlir.global external @workgroup_memory() {{.+}} alignment = 1024 {{.+}} !llvm.array<0 x i8>
// CHECK-NOT: llvm.mlir.global
// CHECK: fuse.dynamic_workgroup_bytes = 65552
// CHECK: llvm.getelementptr %{{.+}}[16]
// PTX-LABEL: gpu.binary @large_memory_is_dynamic
// PTX-SAME: dynamic_workgroup_bytes = 65552
// PTX-SAME: .extern .shared .align 1024 .b8 workgroup_memory[]
// PTX: %[[BYTES:.+]] = arith.constant 65552 : i32
// PTX: gpu.launch_func {{.+}} dynamic_shared_memory_size %[[BYTES]]
!small = memref<3xi8, #gpu.address_space<workgroup>>
!large = memref<65536xi8, #gpu.address_space<workgroup>>
module attributes {gpu.container_module, fuse.target = "sm_90"} {
  gpu.module @large_memory_is_dynamic {
    gpu.func @kernel(%x: i8) workgroup(%flags: !small, %tile: !large) kernel {
      %thread = gpu.thread_id x
      memref.store %x, %flags[%thread] : !small
      memref.store %x, %tile[%thread] : !large
      gpu.return
    }
  }
  func.func @main(%one: index, %x: i8) {
    gpu.launch_func @large_memory_is_dynamic::@kernel
        blocks in (%one, %one, %one) threads in (%one, %one, %one) args(%x : i8)
    return
  }
}

// -----

// Later chips have these instructions too, so the PTX target stays plain.
// CHECK-LABEL: gpu.module @mma_sync
// CHECK: nvvm.cp.async.shared.global
// CHECK: nvvm.ldmatrix
// CHECK: nvvm.mma.sync
// PTX-LABEL: gpu.binary @mma_sync
// PTX-SAME: chip = "sm_90"
// PTX-SAME: cp.async.cg.shared.global
// PTX-SAME: cp.async.commit_group
// PTX-SAME: cp.async.wait_group
// PTX-SAME: ldmatrix.sync.aligned.m8n8.x1.trans
// PTX-SAME: mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32
!sums = !llvm.struct<(f32, f32, f32, f32)>
module attributes {fuse.target = "sm_90"} {
  gpu.module @mma_sync {
    gpu.func @kernel(%p: !llvm.ptr, %offset: i32, %c: f32) kernel {
      %global = llvm.addrspacecast %p : !llvm.ptr to !llvm.ptr<1>
      %shared = llvm.inttoptr %offset : i32 to !llvm.ptr<3>
      nvvm.cp.async.shared.global %shared, %global, 16, cache = cg, %offset : !llvm.ptr<3>, !llvm.ptr<1>, i32
      nvvm.cp.async.commit.group
      nvvm.cp.async.wait.group 0
      %a = nvvm.ldmatrix %shared {num = 1 : i32, layout = #nvvm.mma_layout<col>,
          shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>, eltType = #nvvm.ld_st_matrix_elt_type<b16>}
          : (!llvm.ptr<3>) -> i32
      %d = nvvm.mma.sync A[%a, %a, %a, %a] B[%a, %a] C[%c, %c, %c, %c]
          {layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>,
           multiplicandAPtxType = #nvvm.mma_type<bf16>, multiplicandBPtxType = #nvvm.mma_type<bf16>,
           shape = #nvvm.shape<m = 16, n = 8, k = 16>} : (i32, i32, f32) -> !sums
      llvm.store %d, %p : !sums, !llvm.ptr
      gpu.return
    }
  }
}

// -----

// LLVM has no intrinsic for the product itself.
// CHECK-LABEL: gpu.module @wgmma
// CHECK: nvvm.wgmma.fence.aligned
// CHECK: llvm.inline_asm has_side_effects {{.+}}wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16
// CHECK: nvvm.wgmma.commit.group.sync.aligned
// PTX-LABEL: gpu.binary @wgmma
// PTX-SAME: chip = "sm_90a"
// PTX-SAME: .version 8.0\0A.target sm_90a
// PTX-SAME: fence.proxy.async
// PTX-SAME: wgmma.mma_async
// PTX-SAME: wgmma.wait_group
!sums = !llvm.struct<(f32, f32, f32, f32)>
module attributes {fuse.target = "sm_90"} {
  gpu.module @wgmma {
    gpu.func @kernel(%p: !llvm.ptr, %a: i64, %steps: index) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %zero = llvm.mlir.zero : !sums
      nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
      %d = scf.for %step = %c0 to %steps step %c1 iter_args(%c = %zero) -> !sums {
        %b = arith.index_cast %step : index to i64
        nvvm.wgmma.fence.aligned
        %next = nvvm.wgmma.mma_async %a, %b, %c, #nvvm.shape<m = 64, n = 8, k = 16>,
            D [<f32>, <one>], A [<f16>, <one>, <row>], B [<f16>, <one>, <col>] : !sums -> !sums
        nvvm.wgmma.commit.group.sync.aligned
        scf.yield %next : !sums
      }
      nvvm.wgmma.wait.group.sync.aligned 0
      llvm.store %d, %p : !sums, !llvm.ptr
      gpu.return
    }
  }
}
