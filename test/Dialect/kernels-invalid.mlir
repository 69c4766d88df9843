// RUN: fuse-opt %s --split-input-file --verify-diagnostics

func.func @a_row_has_one_value(%x: tensor<4x8xf32>, %out: tensor<4xf32>) {
  %r = fuse.kernel ins(%x : tensor<4x8xf32>) outs(%out : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] layouts ([d0 * 8 + d1], [d0]) reach [32] {
  ^bb0(%in: tensor<4x8xf32>, %to: tensor<4xf32>):
    %v = fuse.read %in[d0, d1] : tensor<4x8xf32> -> f32
    // expected-error @+1 {{varies over axis 1, which it is not written over}}
    fuse.write %v, %to[d0] over [0] : f32, tensor<4xf32>
  }
  return
}

// -----

func.func @unknown_axis(%x: tensor<4x8xf32>, %out: tensor<4xf32>) {
  %r = fuse.kernel ins(%x : tensor<4x8xf32>) outs(%out : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] layouts ([d0 * 8 + d1], [d0]) reach [32] {
  ^bb0(%in: tensor<4x8xf32>, %to: tensor<4xf32>):
    // expected-error @+1 {{expected at most 2 dimensions and 0 sizes}}
    %v = fuse.read %in[d0, d2] : tensor<4x8xf32> -> f32
  }
  return
}

// -----

func.func @index_count(%x: tensor<4x8xf32>, %out: tensor<4xf32>) {
  %r = fuse.kernel ins(%x : tensor<4x8xf32>) outs(%out : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] layouts ([d0 * 8 + d1], [d0]) reach [32] {
  ^bb0(%in: tensor<4x8xf32>, %to: tensor<4xf32>):
    // expected-error @+1 {{expected 2 indices, got 1}}
    %v = fuse.read %in[d0] : tensor<4x8xf32> -> f32
  }
  return
}

// -----

func.func @element_type(%x: tensor<4x8xf32>, %out: tensor<4xf32>) {
  %r = fuse.kernel ins(%x : tensor<4x8xf32>) outs(%out : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] layouts ([d0 * 8 + d1], [d0]) reach [32] {
  ^bb0(%in: tensor<4x8xf32>, %to: tensor<4xf32>):
    // expected-error @+1 {{expected elements of 'f32', got 'i32'}}
    %v = fuse.read %in[d0, d1] : tensor<4x8xf32> -> i32
  }
  return
}

// -----

func.func @outputs_are_not_read(%x: tensor<4x8xf32>, %out: tensor<4xf32>) {
  %r = fuse.kernel ins(%x : tensor<4x8xf32>) outs(%out : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] layouts ([d0 * 8 + d1], [d0]) reach [32] {
  ^bb0(%in: tensor<4x8xf32>, %to: tensor<4xf32>):
    // expected-error @+1 {{expected an input of the kernel}}
    %v = fuse.read %to[d0] : tensor<4xf32> -> f32
  }
  return
}

// -----

func.func @fold_axis(%x: tensor<4x8xf32>, %out: tensor<4xf32>) {
  %r = fuse.kernel ins(%x : tensor<4x8xf32>) outs(%out : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] layouts ([d0 * 8 + d1], [d0]) reach [32] {
  ^bb0(%in: tensor<4x8xf32>, %to: tensor<4xf32>):
    %v = fuse.read %in[d0, d1] : tensor<4x8xf32> -> f32
    // expected-error @+1 {{expected axis below 2, got 2}}
    %s = fuse.fold %v over [2] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      fuse.yield %c : f32
    }
  }
  return
}

// -----

func.func @fold_start(%x: tensor<4x8xf32>, %out: tensor<4xf32>) {
  %r = fuse.kernel ins(%x : tensor<4x8xf32>) outs(%out : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] layouts ([d0 * 8 + d1], [d0]) reach [32] {
  ^bb0(%in: tensor<4x8xf32>, %to: tensor<4xf32>):
    %v = fuse.read %in[d0, d1] : tensor<4x8xf32> -> f32
    // expected-error @+1 {{expected either inits}}
    %s = fuse.fold %v over [1] : (f32) -> f32 {
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      fuse.yield %c : f32
    }
  }
  return
}

// -----

func.func @fold_form(%x: tensor<4x8xf32>, %out: tensor<4xf32>) {
  %r = fuse.kernel ins(%x : tensor<4x8xf32>) outs(%out : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] layouts ([d0 * 8 + d1], [d0]) reach [32] {
  ^bb0(%in: tensor<4x8xf32>, %to: tensor<4xf32>):
    %v = fuse.read %in[d0, d1] : tensor<4x8xf32> -> f32
    // expected-error @+1 {{does not have the form 'moments'}}
    %s = fuse.fold "moments" %v over [1] identity [0.0 : f32] : (f32) -> f32 {
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      fuse.yield %c : f32
    }
  }
  return
}

// -----

func.func @no_loops(%x: tensor<4x8xf32>, %out: tensor<4xf32>) {
  %r = fuse.kernel ins(%x : tensor<4x8xf32>) outs(%out : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] layouts ([d0 * 8 + d1], [d0]) reach [32] {
  ^bb0(%in: tensor<4x8xf32>, %to: tensor<4xf32>):
    %n = arith.constant 1 : index
    // expected-error @+1 {{cannot stand in a loop-free kernel}}
    scf.for %i = %n to %n step %n {
    }
  }
  return
}

// -----

func.func @layout_count(%x: tensor<4x8xf32>, %out: tensor<4xf32>) {
  // expected-error @+1 {{expected 2 layouts, got 1}}
  %r = fuse.kernel ins(%x : tensor<4x8xf32>) outs(%out : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] layouts ([d0]) reach [32] {
  ^bb0(%in: tensor<4x8xf32>, %to: tensor<4xf32>):
    %v = fuse.read %in[d0, d1] : tensor<4x8xf32> -> f32
  }
  return
}

// -----

func.func @schedule_needs_merged_axes(%x: tensor<4x8xf32>, %out: tensor<4xf32>) {
  // expected-error @+1 {{expected three axes}}
  %r = fuse.kernel ins(%x : tensor<4x8xf32>) outs(%out : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] layouts ([d0 * 8 + d1], [d0]) reach [32] schedule<"width=4"> {
  ^bb0(%in: tensor<4x8xf32>, %to: tensor<4xf32>):
    %v = fuse.read %in[d0, d1] : tensor<4x8xf32> -> f32
  }
  return
}

// -----

func.func @vectors_need_a_schedule(%x: tensor<4x8xf32>, %out: tensor<4xf32>) {
  // expected-error @+1 {{expected a schedule}}
  %r = fuse.kernel ins(%x : tensor<4x8xf32>) outs(%out : tensor<4xf32>) -> tensor<4xf32>
      axes [4, 8] layouts ([d0 * 8 + d1], [d0]) reach [32] vectorized {
  ^bb0(%in: tensor<4x8xf32>, %to: tensor<4xf32>):
    %v = fuse.read %in[d0, d1] : tensor<4x8xf32> -> f32
  }
  return
}

// -----

// expected-error @+1 {{schedule field 'width' must be a power of two from 1 to 64, got '3'}}
func.func private @schedule_field() attributes {s = #fuse.schedule<"width=3">}
