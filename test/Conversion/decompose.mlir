// RUN: fuse-opt %s --fuse-decompose --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: func @stream_keeps_only_what_it_yields
// CHECK-NOT: fuse.stream
// CHECK-NOT: math.log
// CHECK: math.exp
// CHECK-NOT: math.log
func.func @stream_keeps_only_what_it_yields(%x: tensor<8xf32>) -> tensor<8xf32> {
  %y = fuse.stream -> tensor<8xf32> {
    %dropped = fuse.log %x : tensor<8xf32>
    %e = fuse.exp %x : tensor<8xf32>
    fuse.yield %e : tensor<8xf32>
  }
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func @clamp_is_a_compare_and_a_select
// CHECK: fuse.map %arg0
// CHECK: %[[LOW:.+]] = arith.cmpi ult, %[[X:.+]], %arg1
// CHECK: arith.select %[[LOW]], %arg1, %[[X]]
func.func @clamp_is_a_compare_and_a_select(%x: tensor<8xui8>, %low: i8) -> tensor<8xui8> {
  %y = fuse.clamp_min %x, %low : (tensor<8xui8>, i8) -> tensor<8xui8>
  return %y : tensor<8xui8>
}

// CHECK-LABEL: func @dynamic_extent_may_be_one
// CHECK: fuse.broadcast_size
// CHECK-COUNT-2: fuse.view {{.+}} affine_map<(d0)[s0] -> (d0 mod s0)>
func.func @dynamic_extent_may_be_one(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %z = fuse.add %x, %y : tensor<?xf32>
  return %z : tensor<?xf32>
}

// CHECK-LABEL: func @evidently_equal_extents_do_not_broadcast
// CHECK-NOT: fuse.broadcast_size
// CHECK: fuse.view {{.+}} affine_map<(d0, d1) -> (d0, 0)>
// CHECK-NOT: mod
// CHECK: return
!t = tensor<?x?xf32>
func.func @evidently_equal_extents_do_not_broadcast(%x: !t) -> !t {
  %e = fuse.exp %x : !t
  %s = fuse.sum %e axes [1] keepdims : (!t) -> tensor<?x1xf32>
  %y = fuse.div %x, %s : (!t, tensor<?x1xf32>) -> !t
  return %y : !t
}

// CHECK-LABEL: func @explicit_broadcast_is_checked
// CHECK: cf.assert {{.+}} "fuse.broadcast: an extent is neither 1 nor the new one"
func.func @explicit_broadcast_is_checked(%x: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %y = fuse.broadcast %x to [%n] : (tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: func @argmax_needs_an_element
// CHECK: cf.assert {{.+}} "argmin and argmax need at least one element"
func.func @argmax_needs_an_element(%x: tensor<?xf32>) -> tensor<i64> {
  %y = fuse.argmax %x axes [0] : (tensor<?xf32>) -> tensor<i64>
  return %y : tensor<i64>
}

// CHECK-LABEL: func @half_mean_rounds_once
// CHECK: fuse.reduce {{.+}} -> tensor<f32>
// CHECK: arith.divf {{.+}} : f32
// CHECK: arith.truncf
// CHECK-NOT: arith.truncf
// CHECK: return
func.func @half_mean_rounds_once(%x: tensor<8xf16>) -> tensor<f16> {
  %y = fuse.mean %x axes [0] : (tensor<8xf16>) -> tensor<f16>
  return %y : tensor<f16>
}

// CHECK-LABEL: func @splat_constants_take_no_memory
// CHECK-NOT: dense
// CHECK: %[[FULL:.+]] = fuse.full %{{.+}} : i8 to tensor<4xui8>
// CHECK: fuse.concat %arg0, %[[FULL]]
func.func @splat_constants_take_no_memory(%x: tensor<4xui8>) -> tensor<8xui8> {
  %c = arith.constant dense<200> : tensor<4xui8>
  %y = fuse.concat %x, %c axis 0 : (tensor<4xui8>, tensor<4xui8>) -> tensor<8xui8>
  return %y : tensor<8xui8>
}

// CHECK-LABEL: func @scalar_from_a_tensor_stays_there
// CHECK-NOT: tensor.extract
// CHECK: %[[ROOT:.+]] = fuse.map %arg1 : (tensor<f32>) -> tensor<f32>
// CHECK: %[[SPREAD:.+]] = fuse.view %[[ROOT]]
// CHECK: fuse.map %arg0, %[[SPREAD]]
func.func @scalar_from_a_tensor_stays_there(%x: tensor<4xf32>, %t: tensor<f32>) -> tensor<4xf32> {
  %s = tensor.extract %t[] : tensor<f32>
  %root = math.sqrt %s : f32
  %y = fuse.mul %x, %root : (tensor<4xf32>, f32) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: func @a_constant_exponent_is_seen_through_casts
// CHECK-NOT: math.powf
// CHECK-COUNT-2: arith.mulf
// CHECK-NOT: math.powf
func.func @a_constant_exponent_is_seen_through_casts(%x: tensor<4xf32>) -> tensor<4xf32> {
  %three = arith.constant dense<3.0> : tensor<f32>
  %narrow = fuse.cast %three : (tensor<f32>) -> tensor<bf16>
  %wide = fuse.cast %narrow : (tensor<bf16>) -> tensor<f32>
  %y = fuse.pow %x, %wide : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: func @a_cast_that_rounds_a_constant_stays
// CHECK: arith.truncf
func.func @a_cast_that_rounds_a_constant_stays() -> tensor<bf16> {
  %tenth = arith.constant dense<0.1> : tensor<f32>
  %y = fuse.cast %tenth : (tensor<f32>) -> tensor<bf16>
  return %y : tensor<bf16>
}
