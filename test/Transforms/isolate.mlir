// RUN: fuse-opt %s --fuse-decompose --fuse-isolate | FileCheck %s --implicit-check-not=fuse.trace

!t = tensor<8x8xf32>

// CHECK-LABEL: func @a_view_stays_with_its_reader
// CHECK-SAME: fuse.isolated
// CHECK: fuse.trace
// CHECK: math.exp
// CHECK: fuse.trace
// CHECK-NEXT: fuse.view
// CHECK: math.log
func.func @a_view_stays_with_its_reader(%x: !t) -> !t {
  %a = fuse.exp %x : !t
  %b = fuse.transpose %a axes [1, 0] : (!t) -> !t
  %c = fuse.log %b : !t
  return %c : !t
}

// CHECK-LABEL: func @a_product_stays_with_its_sum
// CHECK: fuse.trace
// CHECK: arith.mulf
// CHECK: fuse.reduce
func.func @a_product_stays_with_its_sum(%x: !t) -> !t {
  %a = fuse.matmul %x, %x : (!t, !t) -> !t
  return %a : !t
}
