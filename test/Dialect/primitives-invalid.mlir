// RUN: fuse-opt %s --split-input-file --verify-diagnostics

func.func @map_does_not_broadcast(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{expected one shape}}
  %r = fuse.map %x : (tensor<4x8xf32>) -> tensor<4x1xf32> {
  ^bb0(%e: f32):
    fuse.yield %e : f32
  }
  return
}

// -----

func.func @map_body_is_signless(%x: tensor<4xui8>) {
  // expected-error @+1 {{expected the body to take ('i8')}}
  %r = fuse.map %x : (tensor<4xui8>) -> tensor<4xf32> {
  ^bb0(%e: f32):
    fuse.yield %e : f32
  }
  return
}

// -----

func.func @map_yields_its_results(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{expected the body to yield ('i1')}}
  %r = fuse.map %x : (tensor<4x8xf32>) -> tensor<4x8xi1> {
  ^bb0(%e: f32):
    fuse.yield %e : f32
  }
  return
}

// -----

func.func @map_body_is_scalar(%x: tensor<4x8xf32>, %t: tensor<f32>) {
  // expected-error @+1 {{got tensor.extract}}
  %r = fuse.map %x : (tensor<4x8xf32>) -> tensor<4x8xf32> {
  ^bb0(%e: f32):
    %v = tensor.extract %t[] : tensor<f32>
    fuse.yield %v : f32
  }
  return
}

// -----

func.func @reduce_axis(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{expected axis below 2, got 2}}
  %r = fuse.reduce %x axes [2] identity [0.0 : f32] : (tensor<4x8xf32>) -> tensor<4xf32> {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    fuse.yield %c : f32
  }
  return
}

// -----

func.func @reduce_axes_ascend(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{expected ascending axes}}
  %r = fuse.reduce %x axes [1, 0] identity [0.0 : f32] : (tensor<4x8xf32>) -> tensor<f32> {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    fuse.yield %c : f32
  }
  return
}

// -----

func.func @reduce_identity_type(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{expected an identity of types ('f32')}}
  %r = fuse.reduce %x axes [1] identity [0 : i32] : (tensor<4x8xf32>) -> tensor<4xf32> {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    fuse.yield %c : f32
  }
  return
}

// -----

func.func @ordered_reduce_needs_init(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{expected inits of types ('f32')}}
  %r = fuse.reduce %x axes [1] : (tensor<4x8xf32>) -> tensor<4xf32> {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    fuse.yield %c : f32
  }
  return
}

// -----

func.func @associative_reduce_keeps_its_type(%x: tensor<4x8xf16>) {
  // expected-error @+1 {{since it has an identity}}
  %r = fuse.reduce %x axes [1] identity [0.0 : f32] : (tensor<4x8xf16>) -> tensor<4xf32> {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    fuse.yield %c : f32
  }
  return
}

// -----

func.func @view_map_rank(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{expected a map from 1 dimensions and 0 symbols to 2 results}}
  %r = fuse.view %x at affine_map<(i) -> (i)> : tensor<4x8xf32> to tensor<4xf32>
  return
}

// -----

func.func @view_keeps_elements(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{expected elements of 'i32'}}
  %r = fuse.view %x at affine_map<(i) -> (i, 0)> : tensor<4x8xf32> to tensor<4xi32>
  return
}

// -----

func.func @reshape_count(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{expected 32 elements, got 30}}
  %r = fuse.reshape %x : tensor<4x8xf32> to tensor<30xf32>
  return
}

// -----

func.func @sizes_of_dynamic_extents(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{expected 1 sizes, got 0}}
  %r = fuse.reshape %x : tensor<4x8xf32> to tensor<?xf32>
  return
}

// -----

func.func @full_scalar(%s: f64) {
  // expected-error @+1 {{expected a scalar of 'f32', got 'f64'}}
  %r = fuse.full %s : f64 to tensor<4xf32>
  return
}

// -----

func.func @iota_counts_in_integers() {
  // expected-error @+1 {{expected integer elements}}
  %r = fuse.iota axis 0 : tensor<4xf32>
  return
}

// -----

func.func @concat_other_axes(%x: tensor<4x8xf32>, %y: tensor<4x9xf32>) {
  // expected-error @+1 {{expected shapes that differ only along axis 0}}
  %r = fuse.concat %x, %y axis 0 : (tensor<4x8xf32>, tensor<4x9xf32>) -> tensor<8x8xf32>
  return
}

// -----

func.func @concat_rank(%x: tensor<4x8xf32>, %y: tensor<8xf32>) {
  // expected-error @+1 {{expected inputs of rank 2}}
  %r = fuse.concat %x, %y axis 0 : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<5x8xf32>
  return
}

// -----

func.func @update_steps(%x: tensor<4x8xf32>, %i: index) {
  // expected-error @+1 {{expected positive steps}}
  %r = fuse.update_slice %x into %x offsets [%i, %i] steps [1, 0] : tensor<4x8xf32> into tensor<4x8xf32>
  return
}

// -----

func.func @update_rank(%x: tensor<4x8xf32>, %i: index) {
  // expected-error @+1 {{expected an update, offsets and steps of rank 2}}
  %r = fuse.update_slice %x into %x offsets [%i] steps [1] : tensor<4x8xf32> into tensor<4x8xf32>
  return
}

// -----

func.func @gather_table_rank(%x: tensor<4x8xf32>, %i: tensor<4x8xi64>) {
  // expected-error @+1 {{expected a table of rank 3}}
  %r = fuse.gather %x[%i] : (tensor<4x8xf32>, tensor<4x8xi64>) -> tensor<4x8xf32>
  return
}

// -----

func.func @gather_indices(%x: tensor<4x8xf32>, %i: tensor<8xf32>) {
  // expected-error @+1 {{expected integer indices}}
  %r = fuse.gather %x[%i] : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @trace_holds_primitives(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{expected only primitives, got fuse.exp}}
  %r = fuse.trace -> tensor<4x8xf32> {
    %e = fuse.exp %x : tensor<4x8xf32>
    fuse.yield %e : tensor<4x8xf32>
  }
  return
}

// -----

func.func @trace_yields_its_own(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{expected to yield only values that it computes}}
  %r = fuse.trace -> tensor<4x8xf32> {
    fuse.yield %x : tensor<4x8xf32>
  }
  return
}

// -----

// expected-error @+1 {{argument 0: fuse.strided needs a tensor}}
func.func private @strided_scalar(f32 {fuse.strided})

// -----

// expected-error @+1 {{must be an array of 2 i64}}
func.func private @example_rank(tensor<?x4xf32> {fuse.example = array<i64: 3>})

// -----

// expected-error @+1 {{does not fit}}
func.func private @example_shape(tensor<?x4xf32> {fuse.example = array<i64: 3, 5>})

// -----

// expected-error @+1 {{is not an attribute of arguments}}
func.func private @unknown_attribute(tensor<4xf32> {fuse.stride})

// -----

// expected-error @+1 {{must be a permutation of 2 axes}}
func.func private @order() -> (tensor<2x2xf32> {fuse.order = array<i64: 0, 0>})

// -----

// expected-error @+1 {{must be the number of an argument}}
func.func private @into_nothing() -> (tensor<2xf32> {fuse.into = 0})

// -----

// expected-error @+1 {{names an argument that cannot hold}}
func.func private @into_other_shape(tensor<3xf32>) -> (tensor<2xf32> {fuse.into = 0})

// -----

func.func @f(%x: tensor<3xi32>) {
  // expected-error @below {{expected axis below 1, got 1}}
  %r = fuse.scan %x axis 1 identity [0 : i32] : (tensor<3xi32>) -> tensor<3xi32> {
  ^bb0(%a: i32, %b: i32):
    %c = arith.addi %a, %b : i32
    fuse.yield %c : i32
  }
  return
}

// -----

func.func @f(%x: tensor<3xi32>) {
  // expected-error @below {{expected an identity of types}}
  %r = fuse.scan %x axis 0 identity [0 : i8] : (tensor<3xi32>) -> tensor<3xi32> {
  ^bb0(%a: i32, %b: i32):
    %c = arith.addi %a, %b : i32
    fuse.yield %c : i32
  }
  return
}

// -----

func.func @f(%x: tensor<3xi32>) {
  // expected-error @below {{expected the body to yield}}
  %r = fuse.sort_by %x axis 0 capacity 4 padding [0 : i32] : (tensor<3xi32>) -> tensor<3xi32> {
  ^bb0(%a: i32, %b: i32):
    %c = arith.addi %a, %b : i32
    fuse.yield %c : i32
  }
  return
}

// -----

func.func @f(%x: tensor<3xi32>) {
  // expected-error @below {{expected a row of at most 32768 bytes, got 16384 items of 4}}
  %r = fuse.sort_by %x axis 0 capacity 16384 padding [0 : i32] : (tensor<3xi32>) -> tensor<3xi32> {
  ^bb0(%a: i32, %b: i32):
    %c = arith.addi %a, %b : i32
    fuse.yield %c : i32
  }
  return
}

// -----

func.func @f(%x: tensor<3xi8>) {
  // expected-error @below {{expected elements of 32 or 64 bits}}
  %r = fuse.sort_by %x axis 0 capacity 4 padding [0 : i8] : (tensor<3xi8>) -> tensor<3xi8> {
  ^bb0(%a: i8, %b: i8):
    %c = arith.cmpi slt, %a, %b : i8
    fuse.yield %c : i1
  }
  return
}

// -----

func.func @f(%x: tensor<9xf32>, %u: tensor<3xf32>, %i: tensor<3xi32>, %n: index) {
  // expected-error @below {{expected axis below 1, got 1}}
  %r = fuse.put %u into %x at affine_map<(k, p) -> (k)> with %i below %n in_order 1
      : tensor<3xf32>, tensor<3xi32> into tensor<9xf32> {
  ^bb0(%old: f32, %new: f32):
    fuse.yield %new : f32
  }
  return
}

// -----

func.func @f(%x: tensor<9xf32>, %u: tensor<3xf32>, %i: tensor<3xi32>, %n: index) {
  // expected-error @below {{expected a map from 2 dimensions and 0 symbols to 1 results}}
  %r = fuse.put %u into %x at affine_map<(k) -> (k)> with %i below %n
      : tensor<3xf32>, tensor<3xi32> into tensor<9xf32> {
  ^bb0(%old: f32, %new: f32):
    fuse.yield %new : f32
  }
  return
}

// -----

func.func @f(%x: tensor<9xf32>, %u: tensor<3xf32>, %i: tensor<4xi32>, %n: index) {
  // expected-error @below {{expected one shape}}
  %r = fuse.put %u into %x at affine_map<(k, p) -> (k)> with %i below %n
      : tensor<3xf32>, tensor<4xi32> into tensor<9xf32> {
  ^bb0(%old: f32, %new: f32):
    fuse.yield %new : f32
  }
  return
}

// -----

func.func @f(%x: tensor<9xf32>, %u: tensor<3xi8>, %i: tensor<3xi32>, %n: index) {
  // expected-error @below {{expected the body to yield ('f32')}}
  %r = fuse.put %u into %x at affine_map<(k, p) -> (k)> with %i below %n
      : tensor<3xi8>, tensor<3xi32> into tensor<9xf32> {
  ^bb0(%old: f32, %new: i8):
    fuse.yield %new : i8
  }
  return
}
