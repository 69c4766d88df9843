// The form of what the importer makes. Execution/test_importers.py has the values.
// RUN: fuse-opt %s --fuse-from-linalg --mlir-print-local-scope | FileCheck %s
// RUN: fuse-opt %s --fuse-from-linalg --mlir-print-local-scope --mlir-print-debuginfo \
// RUN:   | FileCheck %s --check-prefix=LOCATION

#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#rows = {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
#pair = {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
#spread = {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
!x = tensor<4x8xf32>
!r = tensor<4xf32>

// CHECK-LABEL: func @transposed_write_is_a_transposed_read
// CHECK-NEXT: %[[READ:.+]] = fuse.view %arg0 at affine_map<(d0, d1) -> (d1, d0)>
// CHECK-NEXT: %[[MAP:.+]] = fuse.map %[[READ]] : (tensor<8x4xf32>) -> tensor<8x4xf32>
// CHECK: return %[[MAP]]
// LOCATION: math.exp {{.+}} loc("inner")
// LOCATION: } loc("outer")
func.func @transposed_write_is_a_transposed_read(%x: !x, %out: tensor<8x4xf32>) -> tensor<8x4xf32> {
  %r:2 = linalg.generic {
      indexing_maps = [#all, affine_map<(i, j) -> (j, i)>, #all], iterator_types = ["parallel", "parallel"]}
      ins(%x : !x) outs(%out, %x : tensor<8x4xf32>, !x) {
  ^bb0(%e: f32, %a: f32, %b: f32):
    %live = math.exp %e : f32 loc("inner")
    %dead = math.log %b : f32
    linalg.yield %live, %dead : f32, f32
  } -> (tensor<8x4xf32>, !x) loc("outer")
  return %r#0 : tensor<8x4xf32>
}

// CHECK-LABEL: func @half_sum_from_zero
// CHECK: arith.mulf {{.+}} : f16
// CHECK: arith.extf
// CHECK: fuse.reduce %{{[0-9]+}} axes [1] identity [0.000000e+00 : f32]
// CHECK: arith.truncf
func.func @half_sum_from_zero(%x: tensor<4x8xf16>) -> tensor<4xf16> {
  %zero = arith.constant dense<0.0> : tensor<4xf16>
  %r = linalg.generic #rows ins(%x : tensor<4x8xf16>) outs(%zero : tensor<4xf16>) {
  ^bb0(%e: f16, %sum: f16):
    %two = arith.constant 2.0 : f16
    %scaled = arith.mulf %e, %two : f16
    %next = arith.addf %scaled, %sum : f16
    linalg.yield %next : f16
  } -> tensor<4xf16>
  return %r : tensor<4xf16>
}

// CHECK-LABEL: func @init_counts_once
// CHECK-NEXT: fuse.reduce %arg0 init(%arg1 : tensor<4xf32>) axes [1] identity [-0.000000e+00 : f32]
func.func @init_counts_once(%x: !x, %init: !r) -> !r {
  %r = linalg.reduce { arith.addf } ins(%x : !x) outs(%init : !r) dimensions = [1]
  return %r : !r
}

// CHECK-LABEL: func @dead_index_costs_nothing
// CHECK-NEXT: fuse.reduce %arg0 axes [1] identity [0xFF800000 : f32]
// CHECK-NEXT: ^bb0
// CHECK-NEXT: arith.maximumf
// CHECK-NOT: fuse.reduce
// CHECK: return
func.func @dead_index_costs_nothing(%x: !x, %start: tensor<4xi64>) -> !r {
  %low = arith.constant dense<0xFF800000> : !r
  %r:2 = linalg.generic #pair ins(%x : !x) outs(%low, %start : !r, tensor<4xi64>) {
  ^bb0(%e: f32, %best: f32, %where: i64):
    %j = linalg.index 1 : index
    %i = arith.index_cast %j : index to i64
    %value = arith.maximumf %e, %best : f32
    %take = arith.cmpf ogt, %e, %best : f32
    %index = arith.select %take, %i, %where : i64
    linalg.yield %value, %index : f32, i64
  } -> (!r, tensor<4xi64>)
  return %r#0 : !r
}

// CHECK-LABEL: func @argmax_runs_in_any_order
// CHECK: %[[IOTA:.+]] = fuse.iota axis 1 : tensor<4x8xi32>
// CHECK: fuse.reduce %arg0, %[[IOTA]] axes [1] identity [0xFF800000 : f32, 2147483647 : i32]
// CHECK-NOT: fuse.reduce
// CHECK: return
func.func @argmax_runs_in_any_order(%x: !x, %low: !r, %start: tensor<4xi64>) -> tensor<4xi64> {
  %r:2 = linalg.generic #pair ins(%x : !x) outs(%low, %start : !r, tensor<4xi64>) {
  ^bb0(%e: f32, %best: f32, %where: i64):
    %j = linalg.index 1 : index
    %i = arith.index_cast %j : index to i64
    %above = arith.cmpf ugt, %e, %best : f32
    %number = arith.cmpf ord, %best, %best : f32
    %take = arith.andi %above, %number : i1
    %value = arith.select %take, %e, %best : f32
    %index = arith.select %take, %i, %where : i64
    linalg.yield %value, %index : f32, i64
  } -> (!r, tensor<4xi64>)
  return %r#1 : tensor<4xi64>
}

// CHECK-LABEL: func @compare_and_select_is_a_minimum
// CHECK: identity [-1 : i8]
// CHECK: arith.minui
func.func @compare_and_select_is_a_minimum(%x: tensor<4x8xi8>, %init: tensor<4xi8>) -> tensor<4xi8> {
  %r = linalg.generic #rows ins(%x : tensor<4x8xi8>) outs(%init : tensor<4xi8>) {
  ^bb0(%e: i8, %best: i8):
    %keep = arith.cmpi uge, %e, %best : i8
    %next = arith.select %keep, %best, %e : i8
    linalg.yield %next : i8
  } -> tensor<4xi8>
  return %r : tensor<4xi8>
}

// CHECK-LABEL: func @unknown_step_runs_in_order
// CHECK-NEXT: fuse.reduce %arg0 init(%arg1 : tensor<4xf32>) axes [1] : (
func.func @unknown_step_runs_in_order(%x: !x, %init: !r) -> !r {
  %r = linalg.generic #rows ins(%x : !x) outs(%init : !r) {
  ^bb0(%e: f32, %state: f32):
    %next = arith.subf %e, %state : f32
    linalg.yield %next : f32
  } -> !r
  return %r : !r
}

// CHECK-LABEL: func @only_data_dependent_axes_are_gathered
// CHECK: %[[IDS:.+]] = fuse.map
// CHECK: cf.assert {{.+}} "negative"
// CHECK: %[[TABLE:.+]] = fuse.view %arg0 at affine_map<(d0, d1, d2) -> (d0, -d2 + 7)>
// CHECK: %[[ROWS:.+]] = fuse.gather %[[TABLE]][%[[IDS]]] {{.*}}: (tensor<100x4x8xf32>, tensor<4x8xi32>)
// CHECK-NEXT: return %[[ROWS]]
func.func @only_data_dependent_axes_are_gathered(%words: tensor<100x8xf32>, %ids: tensor<4xi32>, %out: !x) -> !x {
  %zero = arith.constant 0 : i32
  %r = linalg.generic #spread ins(%ids : tensor<4xi32>) outs(%out : !x) {
  ^bb0(%id: i32, %old: f32):
    %ok = arith.cmpi sge, %id, %zero : i32
    cf.assert %ok, "negative"
    %i = arith.index_cast %id : i32 to index
    %j = linalg.index 1 : index
    %flipped = affine.apply affine_map<(j) -> (7 - j)>(%j)
    %e = tensor.extract %words[%i, %flipped] : tensor<100x8xf32>
    linalg.yield %e : f32
  } -> !x
  return %r : !x
}

// CHECK-LABEL: func @affine_read_is_a_view
// CHECK-NEXT: fuse.view %arg0 at affine_map<(d0, d1)[s0] -> (d0 * 2 + s0, d1 floordiv 2)>[%arg1]
// CHECK-NEXT: return
func.func @affine_read_is_a_view(%x: tensor<?x4xf32>, %offset: index) -> !x {
  %c2 = arith.constant 2 : index
  %r = tensor.generate {
  ^bb0(%i: index, %j: index):
    %twice = arith.muli %i, %c2 : index
    %row = arith.addi %twice, %offset : index
    %column = arith.divui %j, %c2 : index
    %e = tensor.extract %x[%row, %column] : tensor<?x4xf32>
    tensor.yield %e : f32
  } : !x
  return %r : !x
}

// CHECK-LABEL: func @square_is_a_product
// CHECK: arith.mulf %[[X:.+]], %[[X]] : f32
// CHECK-NOT: powf
func.func @square_is_a_product(%x: !x) -> !x {
  %two = arith.constant dense<2.0> : !x
  %r = math.powf %x, %two : !x
  return %r : !x
}

// CHECK-LABEL: func @signedness_is_on_the_tensors
// CHECK-NOT: unrealized
// CHECK: fuse.map %arg0 : (tensor<4xui8>) -> tensor<4xi8>
// CHECK-NOT: unrealized
// CHECK: return
func.func @signedness_is_on_the_tensors(%x: tensor<4xui8>) -> tensor<4xi8> {
  %r = builtin.unrealized_conversion_cast %x : tensor<4xui8> to tensor<4xi8>
  return %r : tensor<4xi8>
}

// CHECK-LABEL: func @a_convolution_is_a_sum_over_windows
// CHECK: fuse.view %arg0 at {{.+}} : tensor<7xf32> to tensor<4x4xf32>
// CHECK: arith.mulf
// CHECK: fuse.reduce {{.+}} axes [1]
func.func @a_convolution_is_a_sum_over_windows(%x: tensor<7xf32>, %w: !r) -> !r {
  %0 = linalg.conv_1d ins(%x, %w : tensor<7xf32>, !r) outs(%w : !r) -> !r
  return %0 : !r
}

func.func private @unknown(f32) -> f32

// CHECK-LABEL: func @foreign_ops_stay
// CHECK-NOT: fuse.
// CHECK: arith.constant dense<0.000000e+00>
// CHECK-NEXT: linalg.conv_1d
// CHECK-NEXT: linalg.generic
// CHECK: arith.addf {{.+}} : tensor<4xf8E3M4>
// CHECK-NEXT: linalg.copy
// CHECK-NEXT: tensor.extract
// CHECK-NEXT: memref.store
// CHECK-NEXT: return
func.func @foreign_ops_stay(%x: tensor<7xf32>, %w: !r, %small: tensor<4xf8E3M4>, %a: memref<f32>, %b: memref<f32>, %i: index)
    -> (!r, tensor<4xf8E3M4>) {
  %zero = arith.constant dense<0.0> : !r
  %0 = linalg.conv_1d {fuse.opaque} ins(%x, %w : tensor<7xf32>, !r) outs(%zero : !r) -> !r
  %1 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%0 : !r) {
  ^bb0(%e: f32):
    %called = func.call @unknown(%e) : (f32) -> f32
    linalg.yield %called : f32
  } -> !r
  %2 = arith.addf %small, %small : tensor<4xf8E3M4>
  linalg.copy ins(%a : memref<f32>) outs(%b : memref<f32>)
  %3 = tensor.extract %1[%i] : !r
  memref.store %3, %a[] : memref<f32>
  return %1, %2 : !r, tensor<4xf8E3M4>
}

// CHECK-LABEL: func @unsigned_scalar
// CHECK-NEXT: fuse.full %arg0 {fuse.destinations = array<i64: 1>} : i8 to tensor<4xui8>
// CHECK-NEXT: return
func.func @unsigned_scalar(%bits: i8, %out: tensor<4xui8>) -> tensor<4xui8> {
  %s = builtin.unrealized_conversion_cast %bits : i8 to ui8
  %r = linalg.fill ins(%s : ui8) outs(%out : tensor<4xui8>) -> tensor<4xui8>
  return %r : tensor<4xui8>
}

// CHECK-LABEL: func @kept_axis_of_a_dynamic_type
// CHECK: fuse.reduce %arg0 axes [1]
func.func @kept_axis_of_a_dynamic_type(%x: !x) -> tensor<4x?xf32> {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %init = tensor.splat %zero[%c1] : tensor<4x?xf32>
  %r = linalg.generic {indexing_maps = [#all, affine_map<(i, j) -> (i, 0)>], iterator_types = ["parallel", "reduction"]}
      ins(%x : !x) outs(%init : tensor<4x?xf32>) {
  ^bb0(%e: f32, %sum: f32):
    %next = arith.addf %e, %sum : f32
    linalg.yield %next : f32
  } -> tensor<4x?xf32>
  return %r : tensor<4x?xf32>
}

// CHECK-LABEL: func @only_sizes_of_tensors_stop_being_affine
// CHECK: arith.minsi
// CHECK: affine.apply
// CHECK: memref.load
func.func @only_sizes_of_tensors_stop_being_affine(%buffer: memref<?xf32>, %n: index) -> tensor<?xf32> {
  %size = affine.min affine_map<()[n] -> (n, 8)>()[%n]
  %index = affine.apply affine_map<()[n] -> (n + 1)>()[%n]
  %s = memref.load %buffer[%index] : memref<?xf32>
  %r = tensor.splat %s[%size] : tensor<?xf32>
  return %r : tensor<?xf32>
}
