// Five kinds of work, written by hand as loop-free kernels. They verify, print
// back, and go all the way to code.

// RUN: fuse-opt %s | fuse-opt | FileCheck %s
// RUN: fuse-opt %s --fuse-vectorize --fuse-plan-buffers --fuse-generate-code | FileCheck %s --check-prefix=CODE

// CODE-NOT: fuse_kernel.kernel
// CODE: gpu.binary
// CODE-NOT: fuse_kernel.kernel

!x = tensor<?x64xf32>

// CHECK-LABEL: func @softmax
// CHECK: axes [s0, 64] offsets ([d0 * 64 + d1], [d0 * 64 + d1])
// CHECK: %[[MAX:.+]] = fuse_kernel.reduce %{{.+}} over [1]
// CHECK: arith.subf %{{.+}}, %[[MAX]]
func.func @softmax(%x: !x, %out: !x, %n: index) -> !x {
  %r = fuse_kernel.kernel ins(%x : !x) outs(%out : !x) sizes(%n) -> !x
      axes [s0, 64] offsets ([d0 * 64 + d1], [d0 * 64 + d1]) bounds [s0 * 64] {
  ^bb0(%in: !x, %to: !x):
    %v = fuse_kernel.load %in[d0, d1] : !x -> f32
    %max = fuse_kernel.reduce %v over [1] identity [0xFF800000 : f32] : (f32) -> f32 {
    ^bb0(%a: f32, %b: f32):
      %c = arith.maximumf %a, %b : f32
      fuse.yield %c : f32
    }
    %shifted = arith.subf %v, %max : f32
    %e = math.exp %shifted : f32
    %sum = fuse_kernel.reduce %e over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      fuse.yield %c : f32
    }
    %p = arith.divf %e, %sum : f32
    fuse_kernel.store %p, %to[d0, d1] over [0, 1] : f32, !x
  }
  return %r : !x
}

!m = tensor<48x64xf32>
!rows = tensor<48xf32>
!columns = tensor<64xf32>

// CHECK-LABEL: func @rows_and_columns
// CHECK: fuse_kernel.reduce %[[V:.+]] over [1]
// CHECK: fuse_kernel.reduce %[[V]] over [0]
func.func @rows_and_columns(%x: !m, %a: !rows, %b: !columns) -> (!rows, !columns) {
  %r:2 = fuse_kernel.kernel ins(%x : !m) outs(%a, %b : !rows, !columns) -> !rows, !columns
      axes [48, 64] offsets ([d0 * 64 + d1], [d0], [d0]) bounds [3072] {
  ^bb0(%in: !m, %rows: !rows, %columns: !columns):
    %v = fuse_kernel.load %in[d0, d1] : !m -> f32
    %row = fuse_kernel.reduce %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %c = arith.addf %p, %q : f32
      fuse.yield %c : f32
    }
    %column = fuse_kernel.reduce %v over [0] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %c = arith.addf %p, %q : f32
      fuse.yield %c : f32
    }
    fuse_kernel.store %row, %rows[d0] over [0] : f32, !rows
    fuse_kernel.store %column, %columns[d1] over [1] : f32, !columns
  }
  return %r#0, %r#1 : !rows, !columns
}

// CHECK-LABEL: func @pad
// CHECK: %[[INSIDE:.+]] = fuse_kernel.within [d0 - 8, -d0 + 55] : i1
// CHECK: fuse_kernel.load %{{.+}}[d0 - 8] if %[[INSIDE]]
func.func @pad(%x: !rows, %out: !columns, %value: f32) -> !columns {
  %r = fuse_kernel.kernel ins(%x : !rows) outs(%out : !columns) scalars(%value : f32) -> !columns
      axes [64] offsets ([d0], [d0]) bounds [64] {
  ^bb0(%in: !rows, %to: !columns, %fill: f32):
    %inside = fuse_kernel.within [d0 - 8, 55 - d0] : i1
    %v = fuse_kernel.load %in[d0 - 8] if %inside : i1 : !rows -> f32
    %padded = arith.select %inside, %v, %fill : f32
    fuse_kernel.store %padded, %to[d0] over [0] : f32, !columns
  }
  return %r : !columns
}

!t = tensor<64x48xf32>

// CHECK-LABEL: func @transpose
// CHECK: fuse_kernel.load %{{.+}}[d1, d0]
func.func @transpose(%x: !m, %out: !t) -> !t {
  %r = fuse_kernel.kernel ins(%x : !m) outs(%out : !t) -> !t
      axes [64, 48] offsets ([d0 * 64 + d1], [d0 * 48 + d1]) bounds [3072] {
  ^bb0(%in: !m, %to: !t):
    %v = fuse_kernel.load %in[d1, d0] : !m -> f32
    fuse_kernel.store %v, %to[d0, d1] over [0, 1] : f32, !t
  }
  return %r : !t
}

!s = tensor<48x48xf32>

// CHECK-LABEL: func @matmul
// CHECK: fuse_kernel.load %{{.+}}[d0, d2]
// CHECK: fuse_kernel.load %{{.+}}[d2, d1]
// CHECK: fuse_kernel.reduce %{{.+}} over [2]
func.func @matmul(%x: !m, %y: !t, %out: !s) -> !s {
  %r = fuse_kernel.kernel ins(%x, %y : !m, !t) outs(%out : !s) -> !s
      axes [48, 48, 64] offsets ([d0 * 64 + d1], [d0 * 48 + d1], [d0 * 48 + d1]) bounds [3072] {
  ^bb0(%lhs: !m, %rhs: !t, %to: !s):
    %a = fuse_kernel.load %lhs[d0, d2] : !m -> f32
    %b = fuse_kernel.load %rhs[d2, d1] : !t -> f32
    %product = arith.mulf %a, %b : f32
    %sum = fuse_kernel.reduce %product over [2] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%p: f32, %q: f32):
      %c = arith.addf %p, %q : f32
      fuse.yield %c : f32
    }
    fuse_kernel.store %sum, %to[d0, d1] over [0, 1] : f32, !s
  }
  return %r : !s
}
