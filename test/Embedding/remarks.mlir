// RUN: fuse-opt %s --fuse-fusion-pipeline --remarks-filter=fuse -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=remark:
// RUN: fuse-opt %s --fuse-fusion-pipeline --remarks-filter-missed=fuse --remark-format=yaml \
// RUN:   --remarks-output-file=%t.yaml -o /dev/null
// RUN: FileCheck %s --check-prefix=YAML --implicit-check-not=Passed < %t.yaml

// CHECK: remark: [Passed] Trace | Category:fuse | Function=main | {{.*}}trace 0: 2 ops
// CHECK: remark: [Passed] Trace | {{.*}}trace 1:
// CHECK: remark: [Missed] Boundary | {{.*}}trace 1 is apart from tensor.insert
// CHECK: remark: [Missed] Total | {{.*}}boundaries=1
// CHECK: remark: [Passed] Total | {{.*}}traces=2

// YAML: --- !Missed
// YAML: trace 1 is apart from tensor.insert
func.func @main(%x: tensor<64xf32>, %s: f32, %i: index) -> tensor<64xf32> {
  %0 = fuse.exp %x : tensor<64xf32>
  %1 = fuse.neg %0 : tensor<64xf32>
  %2 = tensor.insert %s into %1[%i] : tensor<64xf32>
  %3 = fuse.sin %2 : tensor<64xf32>
  return %3 : tensor<64xf32>
}
