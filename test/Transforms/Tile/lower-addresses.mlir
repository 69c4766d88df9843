// RUN: fuse-opt %s --split-input-file --verify-diagnostics --fuse-lower-addresses | FileCheck %s

!kib = !fuse_kernel.shared<f32, 1 along 0, 256 along 1, run 256, swizzle 1, padding 0, stages 1>

// CHECK: gpu.func @kernel(%[[X:[^:]+]]: !llvm.ptr {{{.*}}llvm.readonly}, %{{.+}}: !llvm.ptr {{{.*}}llvm.noalias}, %[[N:.+]]: i32, %[[FAULT:.+]]: !llvm.ptr)
// CHECK-SAME: workgroup(%{{.+}} : memref<2048xi8, #gpu.address_space<workgroup>>
// CHECK: arith.muli %{{.+}}, %[[N]]
// CHECK: %[[AT:.+]] = llvm.getelementptr inbounds %[[X]][%{{.+}}] : (!llvm.ptr, i32)
// CHECK: llvm.load %[[AT]] {alignment = 16 : i64} : !llvm.ptr -> vector<4xf32>
// CHECK: llvm.getelementptr inbounds %{{.+}}[%c1024_i32] : (!llvm.ptr<3>, i32)
// CHECK: llvm.store %{{.+}}, %[[FAULT]]
// CHECK-COUNT-4: llvm.store {{.+}} : f32, !llvm.ptr
// CHECK: fuse_kernel.launch @k0::@kernel grid {{.+}} threads 64 {{.+}} writes [1] faults {"{{[0-9]+}}" = "it fails"}
func.func @sizes_become_arguments(%X: tensor<4x?xf32>, %OUT: tensor<4x?xf32>, %n: index) -> tensor<4x?xf32> {
  %r = fuse_kernel.kernel of threads ins(%X : tensor<4x?xf32>) outs(%OUT : tensor<4x?xf32>) sizes(%n) -> tensor<4x?xf32>
      axes [4, s0, 1] offsets ([d0 * s0 + d1], [d0 * s0 + d1]) bounds [4 * s0]
      collapsed
      schedule<inner_threads = 64, wave = 64> vectorized grid [1] attributes {shared_bytes = 2048} {
  ^bb0(%x: tensor<4x?xf32>, %out: tensor<4x?xf32>):
    %id = gpu.thread_id x
    %i = arith.index_cast %id : index to i32
    %v = fuse_kernel.load %x[d0, d1] at(%i, %i, %i : i32, i32, i32) {lane_axis = 1, wide = 4} : tensor<4x?xf32> -> vector<4xf32>
    %buffer = fuse_kernel.alloc at 1024 : !kib
    %slot = fuse_kernel.shared_address %buffer[%i] : !kib, i32 -> !llvm.ptr<3>
    llvm.store %v, %slot : vector<4xf32>, !llvm.ptr<3>
    %false = arith.constant false
    fuse_kernel.require %false, "it fails" : i1
    fuse_kernel.store %v, %out[d0, d1] at(%i, %i, %i : i32, i32, i32) over [0, 1] {lane_axis = 1} : vector<4xf32>, tensor<4x?xf32>
  }
  return %r : tensor<4x?xf32>
}

// -----

func.func @out_of_order(%OUT: tensor<f32>) -> tensor<f32> {
  %r = fuse_kernel.kernel of threads outs(%OUT : tensor<f32>) -> tensor<f32>
      axes [1, 1, 1] offsets ([0]) bounds [1]
      collapsed
      schedule<inner_threads = 64, wave = 64> vectorized grid [1] attributes {shared_bytes = 0} {
  ^bb0(%out: tensor<f32>):
    // expected-error @+1 {{needs --fuse-lower-collectives first}}
    fuse_kernel.commit_copies
  }
  return %r : tensor<f32>
}
