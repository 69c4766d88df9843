// RUN: fuse-opt %s --fuse-narrow-boundaries | FileCheck %s
// RUN: fuse-opt %s --fuse-fusion-pipeline | FileCheck %s --check-prefix=PIPELINE

!half = tensor<4096xf16>
!full = tensor<4096xf32>

// CHECK-LABEL: func @a_widening_moves_to_the_consumer
// CHECK: fuse.trace -> tensor<4096xf16> {
// CHECK-NOT: arith.extf
// CHECK: fuse.trace -> tensor<4096xf32> {
// CHECK: arith.extf
// CHECK: math.exp
func.func @a_widening_moves_to_the_consumer(%x: !half) -> !full {
  %wide = fuse.trace -> !full {
    %a = fuse.map %x : (!half) -> !half {
    ^bb0(%e: f16):
      %r = arith.mulf %e, %e : f16
      fuse.yield %r : f16
    }
    %b = fuse.map %a : (!half) -> !full {
    ^bb0(%e: f16):
      %r = arith.extf %e : f16 to f32
      fuse.yield %r : f32
    }
    fuse.yield %b : !full
  }
  %y = fuse.map %wide : (!full) -> !full {
  ^bb0(%e: f32):
    %r = math.exp %e : f32
    fuse.yield %r : f32
  }
  return %y : !full
}

// CHECK-LABEL: func @a_narrowing_moves_to_the_producer
// CHECK: fuse.trace -> tensor<4096xf16> {
// CHECK: math.exp
// CHECK: arith.truncf
// CHECK: fuse.trace -> tensor<4096xf16> {
// CHECK-NOT: arith.truncf
// CHECK: return
func.func @a_narrowing_moves_to_the_producer(%x: !full) -> !half {
  %wide = fuse.map %x : (!full) -> !full {
  ^bb0(%e: f32):
    %r = math.exp %e : f32
    fuse.yield %r : f32
  }
  %y = fuse.trace -> !half {
    %a = fuse.map %wide : (!full) -> !half {
    ^bb0(%e: f32):
      %r = arith.truncf %e : f32 to f16
      fuse.yield %r : f16
    }
    %b = fuse.map %a : (!half) -> !half {
    ^bb0(%e: f16):
      %r = arith.mulf %e, %e : f16
      fuse.yield %r : f16
    }
    fuse.yield %b : !half
  }
  return %y : !half
}

// CHECK-LABEL: func @a_result_of_the_function_stays_wide
// CHECK: fuse.trace -> tensor<4096xf32> {
// CHECK: arith.extf
// CHECK-NOT: fuse.trace
// CHECK: return
func.func @a_result_of_the_function_stays_wide(%x: !half) -> !full {
  %wide = fuse.trace -> !full {
    %a = fuse.map %x : (!half) -> !half {
    ^bb0(%e: f16):
      %r = arith.mulf %e, %e : f16
      fuse.yield %r : f16
    }
    %b = fuse.map %a : (!half) -> !full {
    ^bb0(%e: f16):
      %r = arith.extf %e : f16 to f32
      fuse.yield %r : f32
    }
    fuse.yield %b : !full
  }
  return %wide : !full
}

!square = tensor<1024x1024xf16>

// PIPELINE-LABEL: func @a_gated_layer_stores_only_halves
// PIPELINE-NOT: fuse.trace -> {{.*}}xf32>
// PIPELINE: return
func.func @a_gated_layer_stores_only_halves(%x: !square, %g: !square, %u: !square, %d: !square) -> !square {
  %gate = fuse.matmul %x, %g : (!square, !square) -> !square
  %up = fuse.matmul %x, %u : (!square, !square) -> !square
  %open = fuse.silu %gate : !square
  %h = fuse.mul %open, %up : !square
  %y = fuse.matmul %h, %d : (!square, !square) -> !square
  return %y : !square
}

// PIPELINE-LABEL: func @attention_stores_only_halves
// PIPELINE-NOT: fuse.trace -> {{.*}}x1024xf32>
// PIPELINE: return
func.func @attention_stores_only_halves(%q: !square, %k: !square, %v: !square) -> !square {
  %s = fuse.matmul %q, %k : (!square, !square) -> !square
  %p = fuse.softmax %s axis 1 : !square
  %y = fuse.matmul %p, %v : (!square, !square) -> !square
  return %y : !square
}
