// RUN: fuse-opt %s --split-input-file --fuse-convert-to-rocdl | FileCheck %s
// RUN: fuse-opt %s --split-input-file --fuse-convert-to-rocdl --fuse-emit-binaries | FileCheck %s --check-prefix=BINARY
// BINARY-COUNT-4: gpu.binary

// A module that names no chip gets the first target.
// CHECK: fuse.target = "gfx942"
// CHECK-LABEL: llvm.func @shuffle_becomes_dpp(%{{.+}}: !llvm.ptr<1>)
// CHECK-SAME: rocdl.kernel
// CHECK: %[[THREAD:.+]] = rocdl.workitem.id.x
// CHECK: rocdl.update.dpp {{.+}} with 177, 15, 15
// CHECK-NOT: ds_bpermute
// CHECK-LABEL: func.func @host_code_stays
// CHECK: arith.addi
gpu.module @k0 {
  gpu.func @shuffle_becomes_dpp(%out: !llvm.ptr) kernel {
    %c1 = arith.constant 1 : i32
    %c64 = arith.constant 64 : i32
    %thread = gpu.thread_id x
    %x = arith.index_cast %thread : index to i32
    %y, %valid = gpu.shuffle xor %x, %c1, %c64 : i32
    llvm.store %y, %out : i32, !llvm.ptr
    gpu.return
  }
}
func.func @host_code_stays(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  return %y : i32
}

// -----

// CHECK-LABEL: llvm.func @math_becomes_a_placeholder
// CHECK: llvm.call @"math.exp:(f32) -> f32"
gpu.module @k0 {
  gpu.func @math_becomes_a_placeholder(%out: !llvm.ptr, %x: f32) kernel {
    %y = math.exp %x : f32
    llvm.store %y, %out : f32, !llvm.ptr
    gpu.return
  }
}

// -----

// CHECK-LABEL: llvm.func @mfma
// CHECK: rocdl.mfma.f32.16x16x16bf16.1k
// CHECK: rocdl.mfma.i32.16x16x32.i8
gpu.module @k0 {
  gpu.func @mfma(%p: !llvm.ptr, %q: !llvm.ptr) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %a = llvm.load %p : !llvm.ptr -> vector<4xbf16>
    %c = llvm.load %q : !llvm.ptr -> vector<4xf32>
    %d = amdgpu.mfma 16x16x16 %a * %a + %c blgp = none : vector<4xbf16>, vector<4xbf16>, vector<4xf32>
    llvm.store %d, %q : vector<4xf32>, !llvm.ptr
    %i = llvm.load %p : !llvm.ptr -> vector<8xi8>
    %k = llvm.load %q : !llvm.ptr -> vector<4xi32>
    %l = amdgpu.mfma 16x16x32 %i * %i + %k blgp = none : vector<8xi8>, vector<8xi8>, vector<4xi32>
    llvm.store %l, %p : vector<4xi32>, !llvm.ptr
    gpu.return
  }
}

// -----

// CHECK-LABEL: llvm.func @wmma
// CHECK: rocdl.wmma.f32.16x16x16.f16
module attributes {fuse.target = "gfx1100"} {
  gpu.module @k0 {
    gpu.func @wmma(%p: !llvm.ptr, %q: !llvm.ptr) kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
      %a = llvm.load %p : !llvm.ptr -> vector<16xf16>
      %c = llvm.load %q : !llvm.ptr -> vector<8xf32>
      %d = amdgpu.wmma 16x16x16 %a * %a + %c : vector<16xf16>, vector<16xf16>, vector<8xf32>
      llvm.store %d, %q : vector<8xf32>, !llvm.ptr
      gpu.return
    }
  }
}
