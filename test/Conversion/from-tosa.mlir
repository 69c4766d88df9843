// The form of what the importer makes. Execution/test_importers.py has the values.
// RUN: fuse-opt %s --fuse-from-tosa --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: func @dynamic_broadcast_takes_no_branch
// CHECK-NOT: scf.if
// CHECK: fuse.broadcast_size
// CHECK-COUNT-2: fuse.view {{.+}} affine_map<(d0)[s0] -> (d0 mod s0)>
// CHECK: arith.addf
func.func @dynamic_broadcast_takes_no_branch(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %0 = tosa.add %x, %y : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func @computed_shape
// CHECK-NOT: tosa.
// CHECK: %[[N:.+]] = tensor.dim %arg0
// CHECK: %[[ROWS:.+]] = arith.muli %[[N]], %c2
// CHECK: fuse.reshape %arg0 sizes(%[[ROWS]]) : tensor<?x6xf32> to tensor<?x3xf32>
func.func @computed_shape(%x: tensor<?x6xf32>) -> tensor<?x3xf32> {
  %n = tosa.dim %x {axis = 0 : i32} : (tensor<?x6xf32>) -> !tosa.shape<1>
  %two = tosa.const_shape {values = dense<2> : tensor<1xindex>} : () -> !tosa.shape<1>
  %three = tosa.const_shape {values = dense<3> : tensor<1xindex>} : () -> !tosa.shape<1>
  %rows = tosa.mul_shape %n, %two : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>
  %shape = tosa.concat_shape %rows, %three : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<2>
  %0 = tosa.reshape %x, %shape : (tensor<?x6xf32>, !tosa.shape<2>) -> tensor<?x3xf32>
  return %0 : tensor<?x3xf32>
}

// CHECK-LABEL: func @foreign_ops_stay
// CHECK-NEXT: tosa.rfft2d
// CHECK-NEXT: tosa.exp {{.+}} -> tensor<*xf32>
// CHECK-NEXT: tosa.exp {{.+}} -> tensor<2xi32>
func.func @foreign_ops_stay(%x: tensor<1x4x4xf32>, %i: tensor<2xi32>) -> (tensor<*xf32>, tensor<2xi32>) {
  %0, %imaginary = tosa.rfft2d %x : (tensor<1x4x4xf32>) -> (tensor<1x4x3xf32>, tensor<1x4x3xf32>)
  %1 = tosa.exp %0 : (tensor<1x4x3xf32>) -> tensor<*xf32>
  %2 = tosa.exp %i : (tensor<2xi32>) -> tensor<2xi32>
  return %1, %2 : tensor<*xf32>, tensor<2xi32>
}
