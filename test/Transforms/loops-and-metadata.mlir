// DEFINE: %{vectorize} = fuse-opt %s --fuse-fusion-pipeline --fuse-vectorize="target=gfx942 schedule=inner_threads=128,inner_unroll=1,hold=0"
// RUN: %{vectorize} --fuse-generate-loops | fuse-opt | FileCheck %s --check-prefix=LOOPS
// RUN: %{vectorize} --fuse-generate-metadata | fuse-opt | FileCheck %s --check-prefix=METADATA
// RUN: fuse-opt %s --fuse-decompose --fuse-generate-loops | FileCheck %s --check-prefix=SCALAR

// Loops count in vectors, and indices are still maps.
// LOOPS-LABEL: func @main
// LOOPS: grid [
// LOOPS: scf.for %[[J:[^ ]+]] = {{.+}} step %c512_i32
// LOOPS: fuse_kernel.load %{{.+}}[d0, d1] at(%{{.+}}, %[[J]], {{.+}} -> vector<4xf32>
// LOOPS: fuse_kernel.all_reduce %{{.+}} threads 128 by 1
// LOOPS: fuse_kernel.store

// Sizes have become arguments, and maps addresses.
// METADATA: gpu.func @kernel(%[[X:[^:]+]]: !llvm.ptr {{{.*}}llvm.readonly}, %{{.+}}: !llvm.ptr {{{.*}}llvm.noalias}, %{{.+}}: i32
// METADATA-NOT: fuse_kernel.load
// METADATA: %[[AT:.+]] = llvm.getelementptr inbounds %[[X]][%{{.+}}] : (!llvm.ptr, i32)
// METADATA: llvm.load %[[AT]] {alignment = 16 : i64} : !llvm.ptr -> vector<4xf32>
// METADATA-COUNT-6: gpu.shuffle xor
// METADATA: gpu.barrier
// METADATA: gpu.shuffle xor
// METADATA-NOT: gpu.shuffle
// METADATA: fuse_kernel.launch @k0::@kernel grid

// The pass runs the stages before it, but does not vectorize.
// SCALAR: grid [
// SCALAR-NOT: vector<

func.func @main(%x: tensor<?x?xf32> {fuse.example = array<i64: 9000, 4096>}) -> tensor<?xf32> {
  %r = fuse.sum %x axes [1] : (tensor<?x?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}
