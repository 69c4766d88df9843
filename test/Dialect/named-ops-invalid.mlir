// RUN: fuse-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{expected one result}}
  %r = fuse.exp %x : (tensor<2x3xf32>) -> ()
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{expected 2 operands, got 1}}
  %r = fuse.add %x : tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{expected 1 to 2 operands, got 3}}
  %r = fuse.rms_norm %x, %x, %x axes [1] eps 0.0 : tensor<2x3xf32>
  return
}

// -----

func.func @f(%s: f32) {
  // expected-error @below {{expected a tensor, got 'f32'}}
  %r = fuse.exp %s : (f32) -> tensor<f32>
  return
}

// -----

func.func @f(%i: tensor<3xi32>) {
  // expected-error @below {{expected floats, got 'i32'}}
  %r = fuse.exp %i : tensor<3xi32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{expected integers, got 'f32'}}
  %r = fuse.clz %x : tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{expected integers or i1, got 'f32'}}
  %r = fuse.not %x : tensor<2x3xf32>
  return
}

// -----

func.func @f(%b: tensor<0xi1>) {
  // expected-error @below {{expected numbers, got 'i1'}}
  %r = fuse.neg %b : tensor<0xi1>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>, %i: tensor<3xi32>) {
  // expected-error @below {{expected operand 1 to hold 'f32', got 'tensor<3xi32>'}}
  %r = fuse.add %x, %i : (tensor<2x3xf32>, tensor<3xi32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{expected operand 0 to hold 'i1'}}
  %r = fuse.select %x, %x, %x : tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{expected integer indices, got 'f32'}}
  %r = fuse.take_along_axis %x, %x axis 0 : tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{expected a result of 'i1', got 'f32'}}
  %r = fuse.lt %x, %x : tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{expected a result of 32 bits, got 'i16'}}
  %r = fuse.bitcast %x : (tensor<2x3xf32>) -> tensor<2x3xi16>
  return
}

// -----

func.func @f(%i: tensor<3xi32>) {
  // expected-error @below {{expected a result of 'i32' or a wider type of its kind, got 'f64'}}
  %r = fuse.matmul %i, %i : (tensor<3xi32>, tensor<3xi32>) -> tensor<f64>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{expected an axis from 0 to below 2, got -1}}
  %r = fuse.softmax %x axis -1 : tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{expected ascending axes, got 1, 0}}
  %r = fuse.sum %x axes [1, 0] : (tensor<2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{expected a permutation of 2 axes, got 1, 1}}
  %r = fuse.transpose %x axes [1, 1] : tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>, %v: tensor<2xf32>) {
  // expected-error @below {{expected shapes that broadcast}}
  %r = fuse.add %x, %v : (tensor<2x3xf32>, tensor<2xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{expected the result 'tensor<2x1xf32>', got 'tensor<2xf32>'}}
  %r = fuse.max %x axes [1] keepdims : (tensor<2x3xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%b: tensor<0xi1>) {
  // expected-error @below {{expected elements along axis 0}}
  %r = fuse.argmax %b axes [0] : (tensor<0xi1>) -> tensor<i64>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>, %i: tensor<3xi32>) {
  // expected-error @below {{expected indices of rank 2}}
  %r = fuse.take_along_axis %x, %i axis 0 : (tensor<2x3xf32>, tensor<3xi32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{expected operands with one inner extent}}
  %r = fuse.matmul %x, %x : tensor<2x3xf32>
  return
}

// -----

func.func @f(%v: tensor<2xf32>) {
  // expected-error @below {{cannot broadcast 'tensor<2xf32>' to 'tensor<2x3xf32>'}}
  %r = fuse.broadcast %v to [2, 3] : (tensor<2xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%v: tensor<2xf32>) {
  // expected-error @below {{expected 1 offsets, got 2}}
  %r = fuse.slice %v offsets [0, 0] sizes [1] steps [1] : (tensor<2xf32>) -> tensor<1xf32>
  return
}

// -----

func.func @f(%v: tensor<2xf32>) {
  // expected-error @below {{expected 1 run-time sizes, got 0}}
  %r = "fuse.broadcast"(%v) {static_sizes = array<i64: -9223372036854775808>} : (tensor<2xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @f(%v: tensor<2xf32>) {
  // expected-error @below {{expected a non-zero step on axis 0}}
  %r = fuse.slice %v offsets [0] sizes [1] steps [0] : (tensor<2xf32>) -> tensor<1xf32>
  return
}

// -----

func.func @f(%v: tensor<2xf32>) {
  // expected-error @below {{expected a slice within the 2 elements of axis 0}}
  %r = fuse.slice %v offsets [0] sizes [2] steps [-1] : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%v: tensor<2xf32>, %s: f32) {
  // expected-error @below {{would give axis 0 the extent -1}}
  %r = fuse.pad %v, %s low [-3] high [0] : (tensor<2xf32>, f32) -> tensor<?xf32>
  return
}

// -----

func.func @f(%s: i64) {
  // expected-error @below {{expected 2 operands, got 1}}
  %r = fuse.random_uniform %s sizes [4] : (i64) -> tensor<4xf32>
  return
}

// -----

func.func @f(%s: i64, %o: i32) {
  // expected-error @below {{expected an offset of i64, got 'i32'}}
  %r = fuse.random_uniform %s, %o sizes [4] : (i64, i32) -> tensor<4xf32>
  return
}

// -----

func.func @f(%s: tensor<f64>, %o: i64) {
  // expected-error @below {{expected a seed of i64, got 'tensor<f64>'}}
  %r = fuse.random_normal %s, %o sizes [4] : (tensor<f64>, i64) -> tensor<4xf32>
  return
}

// -----

func.func @f(%s: i64) {
  // expected-error @below {{expected floats, got 'i32'}}
  %r = fuse.random_normal %s, %s sizes [4] : (i64, i64) -> tensor<4xi32>
  return
}

// -----

func.func @f(%s: i64, %p: f32) {
  // expected-error @below {{expected a result of 'i1', got 'f32'}}
  %r = fuse.random_bernoulli %s, %s, %p sizes [4] : (i64, i64, f32) -> tensor<4xf32>
  return
}

// -----

func.func @f(%s: i64, %p: tensor<3xf32>) {
  // expected-error @below {{cannot broadcast 'tensor<3xf32>' to 'tensor<4xi1>'}}
  %r = fuse.random_bernoulli %s, %s, %p sizes [4] : (i64, i64, tensor<3xf32>) -> tensor<4xi1>
  return
}

// -----

func.func @f(%s: i64) {
  // expected-error @below {{expected operand 2 to hold 'i32', got 'i64'}}
  %r = fuse.random_integers %s, %s, %s, %s sizes [4] : (i64, i64, i64, i64) -> tensor<4xi32>
  return
}

// -----

func.func @f(%s: i64) {
  // expected-error @below {{expected the result 'tensor<4xf32>', got 'tensor<5xf32>'}}
  %r = fuse.random_uniform %s, %s sizes [4] : (i64, i64) -> tensor<5xf32>
  return
}

// -----

func.func @f(%x: tensor<3xi1>) {
  // expected-error @below {{expected numbers}}
  %r = fuse.cumsum %x axis 0 : tensor<3xi1>
  return
}

// -----

func.func @f(%x: tensor<3xf32>) {
  // expected-error @below {{expected 4 to 2147483647 elements in a row, got 3}}
  %r = fuse.sort %x axis 0 first 4 : (tensor<3xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<3xf32>) {
  // expected-error @below {{expected 0 to 2 elements in a row, got 3}}
  %r = fuse.sort %x axis 0 longest 2 : tensor<3xf32>
  return
}

// -----

func.func @f(%x: tensor<3x2xf32>, %i: tensor<3xi32>) {
  // expected-error @below {{expected operands of one rank}}
  %r = fuse.scatter %x, %i, %x axis 0 : (tensor<3x2xf32>, tensor<3xi32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  return
}

// -----

func.func @f(%x: tensor<3xf32>, %i: tensor<1xi32>) {
  // expected-error @below {{expected extents that agree along axis 0}}
  %r = fuse.scatter_add %x, %i, %x axis 0 : (tensor<3xf32>, tensor<1xi32>, tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%x: tensor<3xf32>) {
  // expected-error @below {{expected integer indices}}
  %r = fuse.scatter %x, %x, %x axis 0 : tensor<3xf32>
  return
}
