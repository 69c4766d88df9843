// RUN: fuse-opt %s --fuse-fusion-pipeline --fuse-to-linalg=nests --mlir-print-local-scope \
// RUN:   | FileCheck %s --implicit-check-not=fuse. --implicit-check-not=linalg.generic
// RUN: fuse-opt %s --fuse-to-linalg="nests signless" \
// RUN:   | FileCheck %s --check-prefix=SIGNLESS --implicit-check-not=fuse. --implicit-check-not=unrealized

!x = tensor<512x1024xf32>
!r = tensor<512xf32>

// CHECK-LABEL: func @views_become_indexing_maps
// CHECK: linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d1, d0)>, affine_map<(d0, d1) -> (d1)>,
// CHECK: arith.addf
// CHECK: math.tanh
func.func @views_become_indexing_maps(%x: !x, %b: !r) -> tensor<1024x512xf32> {
  %0 = fuse.transpose %x axes [1, 0] : (!x) -> tensor<1024x512xf32>
  %1 = fuse.add %0, %b : (tensor<1024x512xf32>, !r) -> tensor<1024x512xf32>
  %2 = fuse.tanh %1 : tensor<1024x512xf32>
  return %2 : tensor<1024x512xf32>
}

// CHECK-LABEL: func @sibling_reductions_are_one_generic
// CHECK-COUNT-2: linalg.fill
// CHECK: :2 = linalg.generic {{.+}} iterator_types = ["parallel", "reduction"]} ins(%arg0 :
func.func @sibling_reductions_are_one_generic(%x: !x) -> (!r, !r) {
  %0 = fuse.exp %x : !x
  %1 = fuse.sum %0 axes [1] : (!x) -> !r
  %2 = fuse.max %0 axes [1] : (!x) -> !r
  return %1, %2 : !r, !r
}

// CHECK-LABEL: func @reduction_with_an_epilogue_is_an_inner_loop
// CHECK: linalg.generic {{.+}} iterator_types = ["parallel"]}
// CHECK: scf.for
// CHECK: arith.divf
func.func @reduction_with_an_epilogue_is_an_inner_loop(%x: !x) -> !r {
  %0 = fuse.mean %x axes [1] : (!x) -> !r
  return %0 : !r
}

// CHECK-LABEL: func @softmax_is_one_loop_over_rows
// CHECK: tensor.empty
// CHECK-NEXT: scf.forall (%{{.+}}) in (512)
// CHECK-COUNT-2: scf.for {{.+}} -> (f32)
// CHECK: linalg.generic
// CHECK: tensor.parallel_insert_slice
func.func @softmax_is_one_loop_over_rows(%x: !x) -> !x {
  %0 = fuse.softmax %x axis 1 : !x
  return %0 : !x
}

// CHECK-LABEL: func @padding_reads_nothing
// CHECK: linalg.generic
// CHECK: scf.if
// CHECK-NEXT: tensor.extract
func.func @padding_reads_nothing(%x: !r, %s: f32) -> tensor<515xf32> {
  %0 = fuse.pad %x, %s low [1] high [2] : (!r, f32) -> tensor<515xf32>
  return %0 : tensor<515xf32>
}

// CHECK-LABEL: func @sizes_and_indices_are_checked
// CHECK: cf.assert {{.+}} do not broadcast
// CHECK: linalg.generic
// CHECK: cf.assert {{.+}} "gather index out of range"
func.func @sizes_and_indices_are_checked(%x: !r, %i: tensor<?xi64>, %j: tensor<?xi64>) -> tensor<?xf32> {
  %0 = fuse.add %i, %j : tensor<?xi64>
  %1 = fuse.take %x, %0 axis 0 : (!r, tensor<?xi64>) -> tensor<?xf32>
  return %1 : tensor<?xf32>
}

// CHECK-LABEL: func @foreign_op_keeps_its_fill
// CHECK: %[[FILL:.+]] = linalg.fill
// CHECK: tensor.insert {{.+}} into %[[FILL]]
func.func @foreign_op_keeps_its_fill(%i: index, %x: f32, %s: f32) -> !r {
  %0 = tensor.empty() : !r
  %1 = linalg.fill ins(%s : f32) outs(%0 : !r) -> !r
  %2 = tensor.insert %x into %1[%i] : !r
  return %2 : !r
}

// CHECK-LABEL: func @unsigned_division(%arg0: tensor<2xui8>) -> tensor<2xui8>
// CHECK: linalg.generic
// SIGNLESS-LABEL: func @unsigned_division(%arg0: tensor<2xi8>) -> tensor<2xi8>
// SIGNLESS-SAME: user.count = 3 : ui8
// SIGNLESS: dense<[-56, 0]> : tensor<2xi8>
// SIGNLESS: %[[DIVISOR:.+]] = arith.select %{{.+}}, %c1_i8
// SIGNLESS: arith.divui %{{.+}}, %[[DIVISOR]]
func.func @unsigned_division(%x: tensor<2xui8>) -> tensor<2xui8> attributes {user.count = 3 : ui8} {
  %y = arith.constant dense<[200, 0]> : tensor<2xui8>
  %0 = fuse.div %x, %y : tensor<2xui8>
  return %0 : tensor<2xui8>
}
