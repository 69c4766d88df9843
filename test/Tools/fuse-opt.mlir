// RUN: rm -rf %t && mkdir %t
// RUN: sed '1s/^/\xef\xbb\xbf/; s/$/\r/' %s > "%t/é b.mlir"
// RUN: fuse-opt "%t/é b.mlir" -o "%t/é b.mlir" && FileCheck %s < "%t/é b.mlir"

// A run that fails leaves its output file as it was, even if that is the input.
// RUN: cp %s %t/kept.mlir
// RUN: not fuse-opt %t/kept.mlir --fuse-schedule=target=nothing -o %t/kept.mlir
// RUN: cmp %s %t/kept.mlir

// RUN: not fuse-opt %s -o /dev/full 2>&1 | FileCheck %s --check-prefix FULL
// FULL: fuse-opt: error: cannot write '/dev/full'

// RUN: not fuse-opt %t/absent.mlir 2>&1 | FileCheck %s --check-prefix ABSENT
// ABSENT: fuse-opt: error: cannot {{.*}}absent.mlir

// RUN: %{python} -c "print('#a = ' + '[' * 1000000)" | not fuse-opt 2>&1 \
// RUN:   | FileCheck %s --check-prefix DEEP
// DEEP: fuse-opt: error: <stdin>: brackets nest more than 200 deep

// RUN: fuse-opt --show-dialects | FileCheck %s --check-prefix DIALECTS
// DIALECTS: ,fuse,

// CHECK: linalg.elementwise kind=#linalg.elementwise_kind<exp>
// CHECK: linalg.copy
#exp = #linalg.elementwise_kind<exp>
!floats = tensor<4xf32>
func.func @main(%x: tensor<4xf32>, %i: tensor<4xi32>) -> (!floats, tensor<4xi32>) {
  %y = linalg.elementwise kind=#exp ins(%x : tensor<4xf32>) outs(%x : !floats) -> !floats
  %j = linalg.copy ins(%i : tensor<4xi32>) outs(%i : tensor<4xi32>) -> tensor<4xi32>
  return %y, %j : !floats, tensor<4xi32>
}
