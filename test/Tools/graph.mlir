// The picture has a box for each trace and an arrow for each boundary, and a
// name from the source stays text in it.

// RUN: fuse-compile %s --graph %t.dot | FileCheck %s --check-prefix=QUIET
// RUN: FileCheck %s < %t.dot
// RUN: fuse-run %s --graph %t.run.dot
// RUN: cmp %t.dot %t.run.dot

// QUIET-NOT: trace

// CHECK: digraph fusion {
// CHECK: "1trace 0" [label="trace 0\n{{.*}}exp{{.*}}\nreads {{.*}}"];
// CHECK: "1trace 1" [label="trace 1\na\"]; b\\N&amp;lt;:1:2\n{{.*}}"];
// CHECK-NEXT: "1trace 0" -> "1trace 1" [label="{{.+}}"];
// CHECK-NEXT: }

func.func @main(%x: tensor<512x4096xf32>) -> tensor<f32> {
  %e = math.exp %x : tensor<512x4096xf32>
  %zeros = arith.constant dense<0.0> : tensor<4096xf32>
  %sums = linalg.reduce { arith.addf } ins(%e : tensor<512x4096xf32>) outs(%zeros : tensor<4096xf32>) dimensions = [0]
  %odd = tensor.extract_slice %sums[1] [2048] [2] : tensor<4096xf32> to tensor<2048xf32>
  %zero = arith.constant dense<0.0> : tensor<f32>
  %max = linalg.reduce { arith.maximumf } ins(%odd : tensor<2048xf32>) outs(%zero : tensor<f32>) dimensions = [0] loc("a\"]; b\\N&lt;":1:2)
  return %max : tensor<f32>
}
