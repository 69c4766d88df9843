// RUN: rm -rf %t && mkdir -p %t

// One executable holds several targets and every public function.
// RUN: fuse-compile %s --target gfx942,sm_90,cpu -o %t/all.fuse --dump-dir %t/dump
// RUN: ls %t/dump/gfx942-*.hsaco %t/dump/gfx942-*.s %t/dump/sm_90-*.ptx %t/dump/x86-64*.so
// RUN: fuse-run %t/all.fuse --report - | FileCheck %s --check-prefix=FUSED
// RUN: fuse-run %t/all.fuse --entry negate --report - | FileCheck %s --check-prefix=FUSED
// FUSED-DAG: "compilations":0
// FUSED-DAG: "traces":1

// RUN: fuse-compile %s --target cpu --entry main --no-fusion -o %t/unfused.fuse
// RUN: fuse-run %t/unfused.fuse --report - | FileCheck %s --check-prefix=UNFUSED
// RUN: not fuse-run %t/unfused.fuse --entry negate
// UNFUSED: "traces":2

// RUN: fuse-compile %s --target gfx1100 --entry main --stats | FileCheck %s --check-prefix=STATS
// STATS: gfx1100-{{[0-9a-f]+}}: exp, addf; {{.*}}width=4
// STATS-NEXT: threads, {{[0-9]+}} vector and {{[0-9]+}} scalar registers, 0 B workgroup memory, 0 B scratch, occupancy 16 waves a SIMD, loads {{[0-9]+}}x16B

// RUN: fuse-compile %s --entry main --schedule width=1 --stats | FileCheck %s --check-prefix=NARROW
// NARROW: loads {{[0-9]+}}x4B, stores {{[0-9]+}}x4B

// RUN: fuse-compile %s --entry main --explain | FileCheck %s --check-prefix=EXPLAIN
// EXPLAIN: fuse-compile.mlir:{{[0-9]+}}:{{[0-9]+}}: {{.+}}

// The same executable comes from bytecode, from text with a BOM and CRLF on
// standard input, and from what --fuse-gpu-pipeline printed.
// RUN: fuse-compile %s -o %t/text.fuse
// RUN: fuse-opt %s --emit-bytecode -o "%t/é b.mlirbc"
// RUN: fuse-compile "%t/é b.mlirbc" -o %t/bytecode.fuse
// RUN: cmp %t/text.fuse %t/bytecode.fuse
// RUN: sed '1s/^/\xef\xbb\xbf/; s/$/\r/' %s | fuse-compile - -o - > %t/marked.fuse
// RUN: cmp %t/text.fuse %t/marked.fuse
// RUN: fuse-opt %s --fuse-gpu-pipeline="target=gfx942" | fuse-compile - -o %t/printed.fuse
// RUN: cmp %t/text.fuse %t/printed.fuse

// RUN: fuse-opt %s --fuse-gpu-pipeline="target=cpu fusion=false fast-math" -o %t/cpu.mlir
// RUN: fuse-run %t/cpu.mlir --report - | FileCheck %s --check-prefix=UNFUSED

func.func private @helper(%x: tensor<4096xf32>) -> tensor<4096xf32> {
  %y = math.exp %x : tensor<4096xf32>
  return %y : tensor<4096xf32>
}

func.func @main(%x: tensor<4096xf32>) -> tensor<4096xf32> {
  %e = call @helper(%x) : (tensor<4096xf32>) -> tensor<4096xf32>
  %y = arith.addf %e, %x : tensor<4096xf32>
  return %y : tensor<4096xf32>
}

func.func @negate(%x: tensor<8xf32>) -> tensor<8xf32> {
  %y = arith.negf %x : tensor<8xf32>
  return %y : tensor<8xf32>
}
