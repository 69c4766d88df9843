// RUN: fuse-opt %s --split-input-file --fuse-from-stablehlo | FileCheck %s

// CHECK-LABEL: func @calls_are_inlined
// CHECK: fuse.map %arg0
// CHECK: math.exp
// CHECK-NOT: func @helper
func.func @calls_are_inlined(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = call @helper(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
func.func private @helper(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = "stablehlo.exponential"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

// Older writers have no properties, and their lists are dense tensors.
// CHECK: affine_map<(d0, d1) -> (d1, d0)>
// CHECK-LABEL: func @attributes_in_the_dictionary
// CHECK-NEXT: fuse.view %arg0
func.func @attributes_in_the_dictionary(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %y = "stablehlo.transpose"(%x) {permutation = dense<[1, 0]> : tensor<2xi64>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// -----

// CHECK-LABEL: func @shapes_are_computed_on_the_host
// CHECK: %[[N:.+]] = tensor.dim %arg0
// CHECK: %[[TWICE:.+]] = arith.addi %[[N]], %[[N]] : index
// CHECK-NEXT: fuse.iota axis 0 sizes(%[[TWICE]])
func.func @shapes_are_computed_on_the_host(%x: tensor<?xf32>) -> tensor<?xi32> {
  %n = "stablehlo.get_dimension_size"(%x) <{dimension = 0 : i64}> : (tensor<?xf32>) -> tensor<i32>
  %twice = "stablehlo.add"(%n, %n) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %shape = "stablehlo.reshape"(%twice) : (tensor<i32>) -> tensor<1xi32>
  %y = "stablehlo.dynamic_iota"(%shape) <{iota_dimension = 0 : i64}> : (tensor<1xi32>) -> tensor<?xi32>
  return %y : tensor<?xi32>
}

// -----

// CHECK: affine_map<(d0) -> (d0 + 5)>
// CHECK-LABEL: func @constant_offset_is_clamped_to_a_view
// CHECK-NEXT: fuse.view %arg0
func.func @constant_offset_is_clamped_to_a_view(%x: tensor<8xf32>) -> tensor<3xf32> {
  %at = "stablehlo.constant"() <{value = dense<100> : tensor<i32>}> : () -> tensor<i32>
  %y = "stablehlo.dynamic_slice"(%x, %at) <{slice_sizes = array<i64: 3>}> : (tensor<8xf32>, tensor<i32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// -----

// CHECK-LABEL: func @offset_that_is_data_stays_on_the_device
// CHECK-NOT: tensor.extract
// CHECK: fuse.gather
func.func @offset_that_is_data_stays_on_the_device(%x: tensor<8xf32>, %at: tensor<i32>) -> tensor<3xf32> {
  %y = "stablehlo.dynamic_slice"(%x, %at) <{slice_sizes = array<i64: 3>}> : (tensor<8xf32>, tensor<i32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// -----

// CHECK: affine_map<(d0, d1) -> (d0 * 2 + d1)>
// CHECK-LABEL: func @window_is_a_view_under_a_reduction
// CHECK: %[[WINDOWS:.+]] = fuse.view %arg0 {{.+}} to tensor<4x3xf32>
// CHECK: fuse.reduce %[[WINDOWS]] axes [1] identity [0xFF800000 : f32]
func.func @window_is_a_view_under_a_reduction(%x: tensor<9xf32>) -> tensor<4xf32> {
  %init = "stablehlo.constant"() <{value = dense<0xFF800000> : tensor<f32>}> : () -> tensor<f32>
  %y = "stablehlo.reduce_window"(%x, %init) <{window_dimensions = array<i64: 3>, window_strides = array<i64: 2>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %m = "stablehlo.maximum"(%a, %b) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%m) : (tensor<f32>) -> ()
  }) : (tensor<9xf32>, tensor<f32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

!i = tensor<i32>
!x = tensor<4xf32>

// CHECK-LABEL: func @short_loop_is_unrolled
// CHECK-NOT: scf.
// CHECK-COUNT-2: math.sin
// CHECK-NOT: math.sin
func.func @short_loop_is_unrolled(%x: !x) -> !x {
  %two = "stablehlo.constant"() <{value = dense<2> : !i}> : () -> !i
  %y = call @repeat(%x, %two) : (!x, !i) -> !x
  return %y : !x
}

// CHECK-LABEL: func @repeat
// CHECK: %[[N:.+]] = tensor.extract %arg1[]
// CHECK: scf.for %{{.+}} to %[[N]] step
// CHECK: math.sin
func.func @repeat(%x: !x, %n: !i) -> !x {
  %zero = "stablehlo.constant"() <{value = dense<0> : !i}> : () -> !i
  %y:2 = "stablehlo.while"(%zero, %x) ({
  ^bb0(%i: !i, %v: !x):
    %go = "stablehlo.compare"(%i, %n) <{comparison_direction = #stablehlo<comparison_direction LT>}> : (!i, !i) -> tensor<i1>
    "stablehlo.return"(%go) : (tensor<i1>) -> ()
  }, {
  ^bb0(%i: !i, %v: !x):
    %one = "stablehlo.constant"() <{value = dense<1> : !i}> : () -> !i
    %next = "stablehlo.add"(%i, %one) : (!i, !i) -> !i
    %sine = "stablehlo.sine"(%v) : (!x) -> !x
    "stablehlo.return"(%next, %sine) : (!i, !x) -> ()
  }) : (!i, !x) -> (!i, !x)
  return %y#1 : !x
}

// -----

!b = tensor<i1>

// CHECK-LABEL: func @branches_become_a_select
// CHECK: fuse.map %arg0, %arg1, %arg2
// CHECK: ^bb0(%[[C:.+]]: i1, %[[X:.+]]: i1, %[[Y:.+]]: i1)
// CHECK: %[[TAKEN:.+]] = arith.cmpi eq, %[[C]], %true
// CHECK: arith.select %[[TAKEN]], %[[X]], %[[Y]]
func.func @branches_become_a_select(%c: !b, %x: !b, %y: !b) -> !b {
  %z = "stablehlo.if"(%c) ({
    "stablehlo.return"(%x) : (!b) -> ()
  }, {
    "stablehlo.return"(%y) : (!b) -> ()
  }) : (!b) -> !b
  return %z : !b
}

// CHECK-LABEL: func @loop_that_may_not_end_stays_in_its_branch
// CHECK: scf.index_switch
// CHECK-NEXT: case -1 {
// CHECK-NEXT: scf.while
func.func @loop_that_may_not_end_stays_in_its_branch(%c: !b, %x: !b) -> !b {
  %z = "stablehlo.if"(%c) ({
    %y = "stablehlo.while"(%x) ({
    ^bb0(%v: !b):
      "stablehlo.return"(%v) : (!b) -> ()
    }, {
    ^bb0(%v: !b):
      "stablehlo.return"(%v) : (!b) -> ()
    }) : (!b) -> !b
    "stablehlo.return"(%y) : (!b) -> ()
  }, {
    "stablehlo.return"(%x) : (!b) -> ()
  }) : (!b) -> !b
  return %z : !b
}

// -----

// CHECK-LABEL: func @opaque_op_stays
// CHECK-NEXT: "stablehlo.sine"
func.func @opaque_op_stays(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = "stablehlo.sine"(%x) {fuse.opaque} : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
