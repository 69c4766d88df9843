// RUN: fuse-opt %s --fuse-fusion-pipeline --fuse-to-linalg --mlir-print-debuginfo --mlir-print-local-scope \
// RUN:   | FileCheck %s --implicit-check-not=linalg.generic

!t = tensor<64x64xf32>

// CHECK-LABEL: func @opaque_ops_stay
// CHECK: %[[EXP:.+]] = linalg.exp {fuse.opaque} ins(%arg0 : {{.+}}) outs(%arg0 :
// CHECK: fuse.softmax %[[EXP]] axis 1 {fuse.opaque}
// CHECK: math.cos %arg0 {fuse.opaque}
// CHECK: linalg.generic
// CHECK: math.sin
func.func @opaque_ops_stay(%x: !t) -> !t {
  %0 = linalg.exp {fuse.opaque} ins(%x : !t) outs(%x : !t) -> !t
  %1 = fuse.softmax %0 axis 1 {fuse.opaque} : !t
  %dead = math.cos %x {fuse.opaque} : !t
  %2 = math.sin %1 : !t
  return %2 : !t
}

// CHECK-LABEL: func @so_does_all_inside_them
// CHECK-NEXT: math.sin %arg0 : tensor
func.func @so_does_all_inside_them(%x: !t) -> !t attributes {fuse.opaque} {
  %0 = math.sin %x : !t
  return %0 : !t
}

// CHECK-LABEL: func @attributes_and_locations_survive
// CHECK: linalg.matmul {{.+}} host.tiles = [32, 32, 8]} {{.+}}"product"
// CHECK: linalg.generic {{.+}} host.layer = "act", host.unroll = 4 : i64}
// CHECK: math.tanh {{.+}} loc("tanh")
// CHECK: math.exp {{.+}} loc("exp")
// CHECK: } -> {{.+}} loc(fused["tanh", "exp"])
func.func @attributes_and_locations_survive(%a: !t, %b: !t, %c: !t) -> !t {
  %0 = linalg.matmul {host.tiles = [32, 32, 8]} ins(%a, %b : !t, !t) outs(%c : !t) -> !t loc("product")
  %1 = math.tanh %0 {host.layer = "act"} : !t loc("tanh")
  %2 = fuse.exp %1 {host.unroll = 4} : !t loc("exp")
  return %2 : !t
}

// CHECK-LABEL: func @attributes_that_disagree_keep_ops_apart
// CHECK: linalg.generic {{.+}} host.layer = "first"}
// CHECK: linalg.generic {{.+}} host.layer = "second"}
func.func @attributes_that_disagree_keep_ops_apart(%x: !t) -> !t {
  %0 = fuse.tanh %x {host.layer = "first"} : !t
  %1 = fuse.exp %0 {host.layer = "second"} : !t
  return %1 : !t
}
