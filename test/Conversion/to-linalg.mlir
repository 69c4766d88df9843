// DEFINE: %{check} = FileCheck %s --implicit-check-not=fuse. --implicit-check-not=linalg.generic \
// DEFINE:   --implicit-check-not=scf.for
// RUN: fuse-opt %s --fuse-fusion-pipeline --fuse-to-linalg --mlir-print-local-scope | %{check}
// RUN: fuse-opt %s --fuse-to-linalg | FileCheck %s --check-prefix=UNFUSED

!x = tensor<512x1024xf32>
!r = tensor<512xf32>

// CHECK-LABEL: func @views_become_indexing_maps
// CHECK: linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d1, d0)>, affine_map<(d0, d1) -> (d1)>,
// CHECK-NOT: fusion_group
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

// CHECK-LABEL: func @stages_of_one_trace_share_a_group
// CHECK: linalg.generic {{.+}}"reduction"]}{{.+}} {fusion_group = 0 : i64}
// CHECK: %[[EXP:.+]] = linalg.generic {{.+}}"parallel"]}{{.+}} {fusion_group = 0 : i64}
// CHECK: arith.subf
// CHECK-NEXT: math.exp
// CHECK: linalg.generic {{.+}}"reduction"]} ins(%[[EXP]] {{.+}} {fusion_group = 0 : i64}
// CHECK: linalg.generic {{.+}}"parallel"]} ins(%[[EXP]], {{.+}} {fusion_group = 0 : i64}
func.func @stages_of_one_trace_share_a_group(%x: !x) -> !x {
  %0 = fuse.softmax %x axis 1 : !x
  return %0 : !x
}

// CHECK-LABEL: func @a_product_takes_in_no_other_work
// CHECK: %[[LHS:.+]] = linalg.generic
// CHECK: %[[ZEROS:.+]] = linalg.fill
// CHECK: %[[SUM:.+]] = linalg.matmul {{.*}}ins(%[[LHS]], %arg1 : {{.+}}xf16>) outs(%[[ZEROS]] : {{.+}}xf32>)
// CHECK: linalg.generic {{.+}} ins(%[[SUM]] :
// UNFUSED-LABEL: func @a_product_takes_in_no_other_work
// UNFUSED: linalg.matmul
func.func @a_product_takes_in_no_other_work(%a: tensor<64x32xf16>, %b: tensor<32x48xf16>) -> tensor<64x48xf16> {
  %0 = fuse.neg %a : tensor<64x32xf16>
  %1 = fuse.matmul %0, %b : (tensor<64x32xf16>, tensor<32x48xf16>) -> tensor<64x48xf16>
  %2 = fuse.tanh %1 : tensor<64x48xf16>
  return %2 : tensor<64x48xf16>
}

// CHECK-LABEL: func @products_have_names
// CHECK-DAG: linalg.matmul indexing_maps = [{{.+}}, affine_map<(d0, d1, d2) -> (d1, d2)>, {{.+}} ins(%arg0, %arg1 :
// CHECK-DAG: linalg.contract {{.+}} ins(%arg2, %arg3 :
// CHECK-DAG: linalg.batch_matmul {{.*}}ins(%arg2, %arg4 :
func.func @products_have_names(%row: tensor<1x32xf32>, %w: tensor<48x32xf32>, %batch: tensor<4x64x32xf32>,
    %shared: tensor<32x48xf32>, %each: tensor<4x32x16xf32>)
    -> (tensor<1x48xf32>, tensor<4x64x48xf32>, tensor<4x64x16xf32>) {
  %t = fuse.transpose %w axes [1, 0] : (tensor<48x32xf32>) -> tensor<32x48xf32>
  %0 = fuse.matmul %row, %t : (tensor<1x32xf32>, tensor<32x48xf32>) -> tensor<1x48xf32>
  %1 = fuse.matmul %batch, %shared : (tensor<4x64x32xf32>, tensor<32x48xf32>) -> tensor<4x64x48xf32>
  %2 = fuse.matmul %batch, %each : (tensor<4x64x32xf32>, tensor<4x32x16xf32>) -> tensor<4x64x16xf32>
  return %0, %1, %2 : tensor<1x48xf32>, tensor<4x64x48xf32>, tensor<4x64x16xf32>
}

// Either batch may be 1 at run time, which no indexing map can say.
// CHECK-LABEL: func @factors_that_may_broadcast_are_copied_out
// CHECK-COUNT-2: linalg.generic {{.+}} outs(%{{.+}} : tensor<?x64x64xf32>)
// CHECK: linalg.batch_matmul
func.func @factors_that_may_broadcast_are_copied_out(%a: tensor<?x64x64xf32>, %b: tensor<?x64x64xf32>)
    -> tensor<?x64x64xf32> {
  %0 = fuse.matmul %a, %b : (tensor<?x64x64xf32>, tensor<?x64x64xf32>) -> tensor<?x64x64xf32>
  return %0 : tensor<?x64x64xf32>
}

// CHECK-LABEL: func @padding_is_a_fill_and_an_insert
// CHECK: %[[FILL:.+]] = linalg.fill {{.*}}ins(%arg1
// CHECK: tensor.insert_slice %arg0 into %[[FILL]][1] [512] [1]
func.func @padding_is_a_fill_and_an_insert(%x: !r, %s: f32) -> tensor<515xf32> {
  %0 = fuse.pad %x, %s low [1] high [2] : (!r, f32) -> tensor<515xf32>
  return %0 : tensor<515xf32>
}

// CHECK-LABEL: func @what_lands_outside_is_cut_off
// CHECK: %[[PART:.+]] = tensor.extract_slice %arg0[1] [511] [1]
// CHECK: tensor.insert_slice %[[PART]] into %{{.+}}[0] [511] [1]
func.func @what_lands_outside_is_cut_off(%x: !r, %s: f32) -> tensor<513xf32> {
  %0 = fuse.pad %x, %s low [-1] high [2] : (!r, f32) -> tensor<513xf32>
  return %0 : tensor<513xf32>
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

// The importer makes two reductions of it, so that threads can share a row.
// CHECK-LABEL: func @an_argmax_that_stops_at_nan_is_one_pass
// CHECK: linalg.generic {{.+}}"reduction"]} ins(%arg0 :
// CHECK: linalg.generic {{.+}} iterator_types = ["parallel"]}
func.func @an_argmax_that_stops_at_nan_is_one_pass(%x: !x, %best: !r, %where: tensor<512xi64>) -> tensor<512xi64> {
  %0:2 = linalg.reduce ins(%x, %x : !x, !x) outs(%best, %where : !r, tensor<512xi64>) dimensions = [1]
      (%key: f32, %unused: f32, %max: f32, %at: i64) {
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i64
    %larger = arith.maximumf %key, %max : f32
    %wins = arith.cmpf ogt, %key, %max : f32
    %next = arith.select %wins, %here, %at : i64
    linalg.yield %larger, %next : f32, i64
  }
  return %0#1 : tensor<512xi64>
}

// CHECK-LABEL: func @float_arithmetic_stays_in_the_body
// CHECK-NOT: math.sqrt
// CHECK: arith.constant 1.000000e-01 : f32
// CHECK-NOT: math.sqrt
// CHECK: linalg.generic
// CHECK: math.sqrt %arg1 : f16
func.func @float_arithmetic_stays_in_the_body(%x: !r, %s: f16) -> !r {
  %wide = arith.constant 0.1 : f64
  %empty = tensor.empty() : !r
  %0 = linalg.map ins(%x : !r) outs(%empty : !r) (%in: f32, %out: f32) {
    %tenth = arith.truncf %wide : f64 to f32
    %root = math.sqrt %s : f16
    %scale = arith.extf %root : f16 to f32
    %y = math.fma %in, %scale, %tenth : f32
    linalg.yield %y : f32
  }
  return %0 : !r
}

// CHECK-LABEL: func @windows_are_indexing_maps
// CHECK: linalg.pooling_nwc_max {{.+}}strides = dense<2>{{.+}} ins(%arg0, %{{.+}} : tensor<1x9x4xf32>, tensor<3xf32>)
func.func @windows_are_indexing_maps(%x: tensor<1x9x4xf32>) -> tensor<1x4x4xf32> {
  %0 = fuse.view %x at affine_map<(n, w, c, k) -> (n, w * 2 + k, c)> : tensor<1x9x4xf32> to tensor<1x4x4x3xf32>
  %1 = fuse.max %0 axes [3] : (tensor<1x4x4x3xf32>) -> tensor<1x4x4xf32>
  return %1 : tensor<1x4x4xf32>
}

// CHECK-LABEL: func @an_update_at_an_offset_from_data_keeps_its_destination
// CHECK: linalg.generic {{.+}} iterator_types = []
// CHECK: linalg.generic {{.+}} outs(%arg0 :
func.func @an_update_at_an_offset_from_data_keeps_its_destination(%cache: !x, %row: tensor<1024xf32>,
    %position: tensor<i32>) -> !x {
  %0 = tensor.extract %position[] : tensor<i32>
  %at = arith.index_cast %0 : i32 to index
  %1 = tensor.insert_slice %row into %cache[%at, 0] [1, 1024] [1, 1] : tensor<1024xf32> into !x
  return %1 : !x
}

// Hosts fuse across an expansion, and not across a tensor.reshape.
// CHECK-LABEL: func @a_dynamic_expansion_stays_one
// CHECK: tensor.expand_shape %arg0 {{.+}} output_shape [%arg1, %arg2]
// CHECK: linalg.generic
func.func @a_dynamic_expansion_stays_one(%x: tensor<?xf32>, %n: index, %m: index) -> tensor<?x?xf32> {
  %0 = tensor.expand_shape %x [[0, 1]] output_shape [%n, %m] : tensor<?xf32> into tensor<?x?xf32>
  %1 = math.tanh %0 : tensor<?x?xf32>
  return %1 : tensor<?x?xf32>
}

// CHECK-LABEL: func @convolutions_keep_their_names
// CHECK: linalg.conv_2d_nchw_fchw {{.+}} ins(%arg0, %arg1 : {{.+}} outs(%arg2 :
func.func @convolutions_keep_their_names(%x: tensor<1x3x9x9xf32>, %w: tensor<8x3x3x3xf32>, %y: tensor<1x8x4x4xf32>)
    -> tensor<1x8x4x4xf32> {
  %0 = linalg.conv_2d_nchw_fchw {strides = dense<2> : tensor<2xi64>}
    ins(%x, %w : tensor<1x3x9x9xf32>, tensor<8x3x3x3xf32>) outs(%y : tensor<1x8x4x4xf32>) -> tensor<1x8x4x4xf32>
  return %0 : tensor<1x8x4x4xf32>
}
