#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d1, d2)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map3 = affine_map<(d0, d1, d2) -> (d2)>
#map4 = affine_map<(d0, d1) -> (d0, d1)>
#map5 = affine_map<(d0, d1) -> (d1)>
#map6 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map7 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map8 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, 0)>
#map9 = affine_map<(d0, d1) -> (d0, 0)>
module {
  func.func @main(%arg0: tensor<1x3x32x32xf32>, %arg1: tensor<1x1x192xf32>, %arg2: tensor<5x192xf32>, %arg3: tensor<192x3x16x16xf32>, %arg4: tensor<192xf32>, %arg5: tensor<576x192xf32>, %arg6: tensor<576xf32>, %arg7: tensor<192x192xf32>, %arg8: tensor<192xf32>, %arg9: tensor<768x192xf32>, %arg10: tensor<768xf32>, %arg11: tensor<192x768xf32>, %arg12: tensor<192xf32>, %arg13: tensor<192xf32>, %arg14: tensor<192xf32>, %arg15: tensor<192xf32>, %arg16: tensor<192xf32>, %arg17: tensor<576x192xf32>, %arg18: tensor<576xf32>, %arg19: tensor<192x192xf32>, %arg20: tensor<192xf32>, %arg21: tensor<768x192xf32>, %arg22: tensor<768xf32>, %arg23: tensor<192x768xf32>, %arg24: tensor<192xf32>, %arg25: tensor<192xf32>, %arg26: tensor<192xf32>, %arg27: tensor<192xf32>, %arg28: tensor<192xf32>, %arg29: tensor<192xf32>, %arg30: tensor<192xf32>, %arg31: tensor<10x192xf32>, %arg32: tensor<10xf32>) -> tensor<1x10xf32> {
    %c0_i64 = arith.constant 0 : i64
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 0.000000e+00 : f64
    %cst_1 = arith.constant 0xFF800000 : f32
    %true = arith.constant true
    %cst_2 = arith.constant 1.000000e+00 : f32
    %cst_3 = arith.constant 5.000000e-01 : f32
    %cst_4 = arith.constant dense<0.000000e+00> : tensor<1x3x5x5xf32>
    %cst_5 = arith.constant 0xFFF0000000000000 : f64
    %cst_6 = arith.constant 0.35355339059327379 : f64
    %cst_7 = arith.constant 1.000000e-05 : f64
    %cst_8 = arith.constant 1.920000e+02 : f64
    %cst_9 = arith.constant 1.920000e+02 : f32
    %cst_10 = arith.constant 1.41421354 : f32
    %0 = tensor.empty() : tensor<1x192x2x2xf32>
    %broadcasted = linalg.broadcast ins(%arg4 : tensor<192xf32>) outs(%0 : tensor<1x192x2x2xf32>) dimensions = [0, 2, 3] 
    %1 = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<16> : vector<2xi64>} ins(%arg0, %arg3 : tensor<1x3x32x32xf32>, tensor<192x3x16x16xf32>) outs(%broadcasted : tensor<1x192x2x2xf32>) -> tensor<1x192x2x2xf32>
    %collapsed = tensor.collapse_shape %1 [[0], [1], [2, 3]] : tensor<1x192x2x2xf32> into tensor<1x192x4xf32>
    %2 = tensor.empty() : tensor<1x4x192xf32>
    %transposed = linalg.transpose ins(%collapsed : tensor<1x192x4xf32>) outs(%2 : tensor<1x4x192xf32>) permutation = [0, 2, 1] 
    %concat = tensor.concat dim(1) %arg1, %transposed : (tensor<1x1x192xf32>, tensor<1x4x192xf32>) -> tensor<1x5x192xf32>
    %3 = tensor.empty() : tensor<1x5x192xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%concat, %arg2 : tensor<1x5x192xf32>, tensor<5x192xf32>) outs(%3 : tensor<1x5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.addf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x192xf32>
    %5 = tensor.empty() : tensor<1x5x192xf64>
    %6 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%4 : tensor<1x5x192xf32>) outs(%5 : tensor<1x5x192xf64>) {
    ^bb0(%in: f32, %out: f64):
      %177 = arith.extf %in : f32 to f64
      linalg.yield %177 : f64
    } -> tensor<1x5x192xf64>
    %7 = tensor.empty() : tensor<1x5x1xf64>
    %8 = linalg.fill ins(%cst_0 : f64) outs(%7 : tensor<1x5x1xf64>) -> tensor<1x5x1xf64>
    %9 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["parallel", "parallel", "reduction"]} ins(%6 : tensor<1x5x192xf64>) outs(%8 : tensor<1x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %177 = arith.addf %in, %out : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x1xf64>
    %10 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%9 : tensor<1x5x1xf64>) outs(%7 : tensor<1x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %177 = arith.divf %in, %cst_8 : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x1xf64>
    %11 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%6, %10 : tensor<1x5x192xf64>, tensor<1x5x1xf64>) outs(%5 : tensor<1x5x192xf64>) {
    ^bb0(%in: f64, %in_88: f64, %out: f64):
      %177 = arith.subf %in, %in_88 : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x192xf64>
    %12 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%11, %11 : tensor<1x5x192xf64>, tensor<1x5x192xf64>) outs(%5 : tensor<1x5x192xf64>) {
    ^bb0(%in: f64, %in_88: f64, %out: f64):
      %177 = arith.mulf %in, %in_88 : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x192xf64>
    %13 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["parallel", "parallel", "reduction"]} ins(%12 : tensor<1x5x192xf64>) outs(%8 : tensor<1x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %177 = arith.addf %in, %out : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x1xf64>
    %14 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%13 : tensor<1x5x1xf64>) outs(%7 : tensor<1x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %177 = arith.divf %in, %cst_8 : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x1xf64>
    %15 = tensor.empty() : tensor<1x5x1xf32>
    %16 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%14 : tensor<1x5x1xf64>) outs(%15 : tensor<1x5x1xf32>) {
    ^bb0(%in: f64, %out: f32):
      %177 = arith.truncf %in : f64 to f32
      linalg.yield %177 : f32
    } -> tensor<1x5x1xf32>
    %17 = linalg.fill ins(%cst : f32) outs(%15 : tensor<1x5x1xf32>) -> tensor<1x5x1xf32>
    %18 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["parallel", "parallel", "reduction"]} ins(%4 : tensor<1x5x192xf32>) outs(%17 : tensor<1x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.addf %in, %out : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x1xf32>
    %19 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%18 : tensor<1x5x1xf32>) outs(%15 : tensor<1x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.divf %in, %cst_9 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x1xf32>
    %20 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%16 : tensor<1x5x1xf32>) outs(%15 : tensor<1x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.truncf %cst_7 : f64 to f32
      %178 = arith.addf %in, %177 : f32
      linalg.yield %178 : f32
    } -> tensor<1x5x1xf32>
    %21 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%20 : tensor<1x5x1xf32>) outs(%15 : tensor<1x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = math.rsqrt %in : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x1xf32>
    %22 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%4, %19 : tensor<1x5x192xf32>, tensor<1x5x1xf32>) outs(%3 : tensor<1x5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.subf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x192xf32>
    %23 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%22, %21 : tensor<1x5x192xf32>, tensor<1x5x1xf32>) outs(%3 : tensor<1x5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.mulf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x192xf32>
    %24 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%23, %arg13 : tensor<1x5x192xf32>, tensor<192xf32>) outs(%3 : tensor<1x5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.mulf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x192xf32>
    %25 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%24, %arg14 : tensor<1x5x192xf32>, tensor<192xf32>) outs(%3 : tensor<1x5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.addf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x192xf32>
    %26 = tensor.empty() : tensor<5x1x192xf32>
    %transposed_11 = linalg.transpose ins(%25 : tensor<1x5x192xf32>) outs(%26 : tensor<5x1x192xf32>) permutation = [1, 0, 2] 
    %collapsed_12 = tensor.collapse_shape %transposed_11 [[0], [1, 2]] : tensor<5x1x192xf32> into tensor<5x192xf32>
    %27 = tensor.empty() : tensor<192x576xf32>
    %transposed_13 = linalg.transpose ins(%arg5 : tensor<576x192xf32>) outs(%27 : tensor<192x576xf32>) permutation = [1, 0] 
    %28 = tensor.empty() : tensor<5x576xf32>
    %29 = linalg.fill ins(%cst : f32) outs(%28 : tensor<5x576xf32>) -> tensor<5x576xf32>
    %30 = linalg.matmul ins(%collapsed_12, %transposed_13 : tensor<5x192xf32>, tensor<192x576xf32>) outs(%29 : tensor<5x576xf32>) -> tensor<5x576xf32>
    %31 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel"]} ins(%30, %arg6 : tensor<5x576xf32>, tensor<576xf32>) outs(%28 : tensor<5x576xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.addf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<5x576xf32>
    %expanded = tensor.expand_shape %31 [[0, 1], [2, 3, 4]] output_shape [1, 5, 1, 3, 192] : tensor<5x576xf32> into tensor<1x5x1x3x192xf32>
    %32 = tensor.empty() : tensor<3x5x1x1x192xf32>
    %transposed_14 = linalg.transpose ins(%expanded : tensor<1x5x1x3x192xf32>) outs(%32 : tensor<3x5x1x1x192xf32>) permutation = [3, 1, 2, 0, 4] 
    %collapsed_15 = tensor.collapse_shape %transposed_14 [[0], [1], [2, 3], [4]] : tensor<3x5x1x1x192xf32> into tensor<3x5x1x192xf32>
    %extracted_slice = tensor.extract_slice %collapsed_15[0, 0, 0, 0] [1, 5, 1, 192] [1, 1, 1, 1] : tensor<3x5x1x192xf32> to tensor<1x5x1x192xf32>
    %extracted_slice_16 = tensor.extract_slice %collapsed_15[1, 0, 0, 0] [1, 5, 1, 192] [1, 1, 1, 1] : tensor<3x5x1x192xf32> to tensor<1x5x1x192xf32>
    %extracted_slice_17 = tensor.extract_slice %collapsed_15[2, 0, 0, 0] [1, 5, 1, 192] [1, 1, 1, 1] : tensor<3x5x1x192xf32> to tensor<1x5x1x192xf32>
    %collapsed_18 = tensor.collapse_shape %extracted_slice [[0, 1], [2, 3]] : tensor<1x5x1x192xf32> into tensor<5x192xf32>
    %expanded_19 = tensor.expand_shape %collapsed_18 [[0], [1, 2]] output_shape [5, 3, 64] : tensor<5x192xf32> into tensor<5x3x64xf32>
    %33 = tensor.empty() : tensor<3x5x64xf32>
    %transposed_20 = linalg.transpose ins(%expanded_19 : tensor<5x3x64xf32>) outs(%33 : tensor<3x5x64xf32>) permutation = [1, 0, 2] 
    %collapsed_21 = tensor.collapse_shape %extracted_slice_16 [[0, 1], [2, 3]] : tensor<1x5x1x192xf32> into tensor<5x192xf32>
    %expanded_22 = tensor.expand_shape %collapsed_21 [[0], [1, 2]] output_shape [5, 3, 64] : tensor<5x192xf32> into tensor<5x3x64xf32>
    %transposed_23 = linalg.transpose ins(%expanded_22 : tensor<5x3x64xf32>) outs(%33 : tensor<3x5x64xf32>) permutation = [1, 0, 2] 
    %collapsed_24 = tensor.collapse_shape %extracted_slice_17 [[0, 1], [2, 3]] : tensor<1x5x1x192xf32> into tensor<5x192xf32>
    %expanded_25 = tensor.expand_shape %collapsed_24 [[0], [1, 2]] output_shape [5, 3, 64] : tensor<5x192xf32> into tensor<5x3x64xf32>
    %transposed_26 = linalg.transpose ins(%expanded_25 : tensor<5x3x64xf32>) outs(%33 : tensor<3x5x64xf32>) permutation = [1, 0, 2] 
    %expanded_27 = tensor.expand_shape %transposed_20 [[0, 1], [2], [3]] output_shape [1, 3, 5, 64] : tensor<3x5x64xf32> into tensor<1x3x5x64xf32>
    %expanded_28 = tensor.expand_shape %transposed_23 [[0, 1], [2], [3]] output_shape [1, 3, 5, 64] : tensor<3x5x64xf32> into tensor<1x3x5x64xf32>
    %34 = tensor.empty() : tensor<1x3x5x64xf32>
    %35 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded_27 : tensor<1x3x5x64xf32>) outs(%34 : tensor<1x3x5x64xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.truncf %cst_6 : f64 to f32
      %178 = arith.mulf %in, %177 : f32
      linalg.yield %178 : f32
    } -> tensor<1x3x5x64xf32>
    %36 = tensor.empty() : tensor<1x3x64x5xf32>
    %transposed_29 = linalg.transpose ins(%expanded_28 : tensor<1x3x5x64xf32>) outs(%36 : tensor<1x3x64x5xf32>) permutation = [0, 1, 3, 2] 
    %37 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%transposed_29 : tensor<1x3x64x5xf32>) outs(%36 : tensor<1x3x64x5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.truncf %cst_6 : f64 to f32
      %178 = arith.mulf %in, %177 : f32
      linalg.yield %178 : f32
    } -> tensor<1x3x64x5xf32>
    %collapsed_30 = tensor.collapse_shape %35 [[0, 1], [2], [3]] : tensor<1x3x5x64xf32> into tensor<3x5x64xf32>
    %collapsed_31 = tensor.collapse_shape %37 [[0, 1], [2], [3]] : tensor<1x3x64x5xf32> into tensor<3x64x5xf32>
    %38 = tensor.empty() : tensor<3x5x5xf32>
    %39 = linalg.fill ins(%cst : f32) outs(%38 : tensor<3x5x5xf32>) -> tensor<3x5x5xf32>
    %40 = linalg.batch_matmul ins(%collapsed_30, %collapsed_31 : tensor<3x5x64xf32>, tensor<3x64x5xf32>) outs(%39 : tensor<3x5x5xf32>) -> tensor<3x5x5xf32>
    %expanded_32 = tensor.expand_shape %40 [[0, 1], [2], [3]] output_shape [1, 3, 5, 5] : tensor<3x5x5xf32> into tensor<1x3x5x5xf32>
    %41 = tensor.empty() : tensor<1x3x5xi64>
    %42 = linalg.fill ins(%c0_i64 : i64) outs(%41 : tensor<1x3x5xi64>) -> tensor<1x3x5xi64>
    %43 = tensor.empty() : tensor<1x3x5xf32>
    %44 = linalg.fill ins(%cst_1 : f32) outs(%43 : tensor<1x3x5xf32>) -> tensor<1x3x5xf32>
    %45:2 = linalg.generic {indexing_maps = [#map6, #map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%expanded_32 : tensor<1x3x5x5xf32>) outs(%44, %42 : tensor<1x3x5xf32>, tensor<1x3x5xi64>) {
    ^bb0(%in: f32, %out: f32, %out_88: i64):
      %177 = linalg.index 3 : index
      %178 = arith.index_cast %177 : index to i64
      %179 = arith.maximumf %in, %out : f32
      %180 = arith.cmpf ogt, %in, %out : f32
      %181 = arith.select %180, %178, %out_88 : i64
      linalg.yield %179, %181 : f32, i64
    } -> (tensor<1x3x5xf32>, tensor<1x3x5xi64>)
    %expanded_33 = tensor.expand_shape %45#0 [[0], [1], [2, 3]] output_shape [1, 3, 5, 1] : tensor<1x3x5xf32> into tensor<1x3x5x1xf32>
    %46 = tensor.empty() : tensor<1x3x5x5xf32>
    %47 = linalg.generic {indexing_maps = [#map6, #map8, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded_32, %expanded_33 : tensor<1x3x5x5xf32>, tensor<1x3x5x1xf32>) outs(%46 : tensor<1x3x5x5xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.subf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x3x5x5xf32>
    %48 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%47 : tensor<1x3x5x5xf32>) outs(%46 : tensor<1x3x5x5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = math.exp %in : f32
      linalg.yield %177 : f32
    } -> tensor<1x3x5x5xf32>
    %49 = tensor.empty() : tensor<1x3x5x1xf32>
    %50 = linalg.fill ins(%cst : f32) outs(%49 : tensor<1x3x5x1xf32>) -> tensor<1x3x5x1xf32>
    %51 = linalg.generic {indexing_maps = [#map6, #map8], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%48 : tensor<1x3x5x5xf32>) outs(%50 : tensor<1x3x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.addf %in, %out : f32
      linalg.yield %177 : f32
    } -> tensor<1x3x5x1xf32>
    %52 = linalg.generic {indexing_maps = [#map6, #map8, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%48, %51 : tensor<1x3x5x5xf32>, tensor<1x3x5x1xf32>) outs(%46 : tensor<1x3x5x5xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.divf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x3x5x5xf32>
    %53 = tensor.empty() : tensor<1x3x5x5xi1>
    %54 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded_32 : tensor<1x3x5x5xf32>) outs(%53 : tensor<1x3x5x5xi1>) {
    ^bb0(%in: f32, %out: i1):
      %177 = arith.extf %in : f32 to f64
      %178 = arith.cmpf oeq, %177, %cst_5 : f64
      linalg.yield %178 : i1
    } -> tensor<1x3x5x5xi1>
    %55 = tensor.empty() : tensor<1x3x5x1xi1>
    %56 = linalg.fill ins(%true : i1) outs(%55 : tensor<1x3x5x1xi1>) -> tensor<1x3x5x1xi1>
    %57 = linalg.generic {indexing_maps = [#map6, #map8], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%54 : tensor<1x3x5x5xi1>) outs(%56 : tensor<1x3x5x1xi1>) {
    ^bb0(%in: i1, %out: i1):
      %177 = arith.andi %in, %out : i1
      linalg.yield %177 : i1
    } -> tensor<1x3x5x1xi1>
    %58 = linalg.generic {indexing_maps = [#map8, #map6, #map6, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%57, %cst_4, %52 : tensor<1x3x5x1xi1>, tensor<1x3x5x5xf32>, tensor<1x3x5x5xf32>) outs(%46 : tensor<1x3x5x5xf32>) {
    ^bb0(%in: i1, %in_88: f32, %in_89: f32, %out: f32):
      %177 = arith.select %in, %in_88, %in_89 : f32
      linalg.yield %177 : f32
    } -> tensor<1x3x5x5xf32>
    %collapsed_34 = tensor.collapse_shape %58 [[0, 1], [2], [3]] : tensor<1x3x5x5xf32> into tensor<3x5x5xf32>
    %59 = linalg.fill ins(%cst : f32) outs(%33 : tensor<3x5x64xf32>) -> tensor<3x5x64xf32>
    %60 = linalg.batch_matmul ins(%collapsed_34, %transposed_26 : tensor<3x5x5xf32>, tensor<3x5x64xf32>) outs(%59 : tensor<3x5x64xf32>) -> tensor<3x5x64xf32>
    %expanded_35 = tensor.expand_shape %60 [[0, 1], [2], [3]] output_shape [1, 3, 5, 64] : tensor<3x5x64xf32> into tensor<1x3x5x64xf32>
    %61 = tensor.empty() : tensor<5x1x3x64xf32>
    %transposed_36 = linalg.transpose ins(%expanded_35 : tensor<1x3x5x64xf32>) outs(%61 : tensor<5x1x3x64xf32>) permutation = [2, 0, 1, 3] 
    %collapsed_37 = tensor.collapse_shape %transposed_36 [[0], [1, 2, 3]] : tensor<5x1x3x64xf32> into tensor<5x192xf32>
    %62 = tensor.empty() : tensor<192x192xf32>
    %transposed_38 = linalg.transpose ins(%arg7 : tensor<192x192xf32>) outs(%62 : tensor<192x192xf32>) permutation = [1, 0] 
    %63 = tensor.empty() : tensor<5x192xf32>
    %64 = linalg.fill ins(%cst : f32) outs(%63 : tensor<5x192xf32>) -> tensor<5x192xf32>
    %65 = linalg.matmul ins(%collapsed_37, %transposed_38 : tensor<5x192xf32>, tensor<192x192xf32>) outs(%64 : tensor<5x192xf32>) -> tensor<5x192xf32>
    %66 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel"]} ins(%65, %arg8 : tensor<5x192xf32>, tensor<192xf32>) outs(%63 : tensor<5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.addf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<5x192xf32>
    %expanded_39 = tensor.expand_shape %66 [[0], [1, 2]] output_shape [5, 1, 192] : tensor<5x192xf32> into tensor<5x1x192xf32>
    %transposed_40 = linalg.transpose ins(%expanded_39 : tensor<5x1x192xf32>) outs(%3 : tensor<1x5x192xf32>) permutation = [1, 0, 2] 
    %67 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%4, %transposed_40 : tensor<1x5x192xf32>, tensor<1x5x192xf32>) outs(%3 : tensor<1x5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.addf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x192xf32>
    %68 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%67 : tensor<1x5x192xf32>) outs(%5 : tensor<1x5x192xf64>) {
    ^bb0(%in: f32, %out: f64):
      %177 = arith.extf %in : f32 to f64
      linalg.yield %177 : f64
    } -> tensor<1x5x192xf64>
    %69 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["parallel", "parallel", "reduction"]} ins(%68 : tensor<1x5x192xf64>) outs(%8 : tensor<1x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %177 = arith.addf %in, %out : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x1xf64>
    %70 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%69 : tensor<1x5x1xf64>) outs(%7 : tensor<1x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %177 = arith.divf %in, %cst_8 : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x1xf64>
    %71 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%68, %70 : tensor<1x5x192xf64>, tensor<1x5x1xf64>) outs(%5 : tensor<1x5x192xf64>) {
    ^bb0(%in: f64, %in_88: f64, %out: f64):
      %177 = arith.subf %in, %in_88 : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x192xf64>
    %72 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%71, %71 : tensor<1x5x192xf64>, tensor<1x5x192xf64>) outs(%5 : tensor<1x5x192xf64>) {
    ^bb0(%in: f64, %in_88: f64, %out: f64):
      %177 = arith.mulf %in, %in_88 : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x192xf64>
    %73 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["parallel", "parallel", "reduction"]} ins(%72 : tensor<1x5x192xf64>) outs(%8 : tensor<1x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %177 = arith.addf %in, %out : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x1xf64>
    %74 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%73 : tensor<1x5x1xf64>) outs(%7 : tensor<1x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %177 = arith.divf %in, %cst_8 : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x1xf64>
    %75 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%74 : tensor<1x5x1xf64>) outs(%15 : tensor<1x5x1xf32>) {
    ^bb0(%in: f64, %out: f32):
      %177 = arith.truncf %in : f64 to f32
      linalg.yield %177 : f32
    } -> tensor<1x5x1xf32>
    %76 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["parallel", "parallel", "reduction"]} ins(%67 : tensor<1x5x192xf32>) outs(%17 : tensor<1x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.addf %in, %out : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x1xf32>
    %77 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%76 : tensor<1x5x1xf32>) outs(%15 : tensor<1x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.divf %in, %cst_9 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x1xf32>
    %78 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%75 : tensor<1x5x1xf32>) outs(%15 : tensor<1x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.truncf %cst_7 : f64 to f32
      %178 = arith.addf %in, %177 : f32
      linalg.yield %178 : f32
    } -> tensor<1x5x1xf32>
    %79 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%78 : tensor<1x5x1xf32>) outs(%15 : tensor<1x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = math.rsqrt %in : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x1xf32>
    %80 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%67, %77 : tensor<1x5x192xf32>, tensor<1x5x1xf32>) outs(%3 : tensor<1x5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.subf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x192xf32>
    %81 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%80, %79 : tensor<1x5x192xf32>, tensor<1x5x1xf32>) outs(%3 : tensor<1x5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.mulf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x192xf32>
    %82 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%81, %arg15 : tensor<1x5x192xf32>, tensor<192xf32>) outs(%3 : tensor<1x5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.mulf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x192xf32>
    %83 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%82, %arg16 : tensor<1x5x192xf32>, tensor<192xf32>) outs(%3 : tensor<1x5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.addf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x192xf32>
    %collapsed_41 = tensor.collapse_shape %83 [[0, 1], [2]] : tensor<1x5x192xf32> into tensor<5x192xf32>
    %84 = tensor.empty() : tensor<192x768xf32>
    %transposed_42 = linalg.transpose ins(%arg9 : tensor<768x192xf32>) outs(%84 : tensor<192x768xf32>) permutation = [1, 0] 
    %85 = tensor.empty() : tensor<5x768xf32>
    %86 = linalg.fill ins(%cst : f32) outs(%85 : tensor<5x768xf32>) -> tensor<5x768xf32>
    %87 = linalg.matmul ins(%collapsed_41, %transposed_42 : tensor<5x192xf32>, tensor<192x768xf32>) outs(%86 : tensor<5x768xf32>) -> tensor<5x768xf32>
    %88 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel"]} ins(%87, %arg10 : tensor<5x768xf32>, tensor<768xf32>) outs(%85 : tensor<5x768xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.addf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<5x768xf32>
    %expanded_43 = tensor.expand_shape %88 [[0, 1], [2]] output_shape [1, 5, 768] : tensor<5x768xf32> into tensor<1x5x768xf32>
    %89 = tensor.empty() : tensor<1x5x768xf32>
    %90 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded_43 : tensor<1x5x768xf32>) outs(%89 : tensor<1x5x768xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.divf %in, %cst_10 : f32
      %178 = math.erf %177 : f32
      %179 = arith.addf %178, %cst_2 : f32
      %180 = arith.mulf %179, %cst_3 : f32
      %181 = arith.mulf %in, %180 : f32
      linalg.yield %181 : f32
    } -> tensor<1x5x768xf32>
    %collapsed_44 = tensor.collapse_shape %90 [[0, 1], [2]] : tensor<1x5x768xf32> into tensor<5x768xf32>
    %91 = tensor.empty() : tensor<768x192xf32>
    %transposed_45 = linalg.transpose ins(%arg11 : tensor<192x768xf32>) outs(%91 : tensor<768x192xf32>) permutation = [1, 0] 
    %92 = linalg.matmul ins(%collapsed_44, %transposed_45 : tensor<5x768xf32>, tensor<768x192xf32>) outs(%64 : tensor<5x192xf32>) -> tensor<5x192xf32>
    %93 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel"]} ins(%92, %arg12 : tensor<5x192xf32>, tensor<192xf32>) outs(%63 : tensor<5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.addf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<5x192xf32>
    %expanded_46 = tensor.expand_shape %93 [[0, 1], [2]] output_shape [1, 5, 192] : tensor<5x192xf32> into tensor<1x5x192xf32>
    %94 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%67, %expanded_46 : tensor<1x5x192xf32>, tensor<1x5x192xf32>) outs(%3 : tensor<1x5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.addf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x192xf32>
    %95 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%94 : tensor<1x5x192xf32>) outs(%5 : tensor<1x5x192xf64>) {
    ^bb0(%in: f32, %out: f64):
      %177 = arith.extf %in : f32 to f64
      linalg.yield %177 : f64
    } -> tensor<1x5x192xf64>
    %96 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["parallel", "parallel", "reduction"]} ins(%95 : tensor<1x5x192xf64>) outs(%8 : tensor<1x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %177 = arith.addf %in, %out : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x1xf64>
    %97 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%96 : tensor<1x5x1xf64>) outs(%7 : tensor<1x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %177 = arith.divf %in, %cst_8 : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x1xf64>
    %98 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%95, %97 : tensor<1x5x192xf64>, tensor<1x5x1xf64>) outs(%5 : tensor<1x5x192xf64>) {
    ^bb0(%in: f64, %in_88: f64, %out: f64):
      %177 = arith.subf %in, %in_88 : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x192xf64>
    %99 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%98, %98 : tensor<1x5x192xf64>, tensor<1x5x192xf64>) outs(%5 : tensor<1x5x192xf64>) {
    ^bb0(%in: f64, %in_88: f64, %out: f64):
      %177 = arith.mulf %in, %in_88 : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x192xf64>
    %100 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["parallel", "parallel", "reduction"]} ins(%99 : tensor<1x5x192xf64>) outs(%8 : tensor<1x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %177 = arith.addf %in, %out : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x1xf64>
    %101 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%100 : tensor<1x5x1xf64>) outs(%7 : tensor<1x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %177 = arith.divf %in, %cst_8 : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x1xf64>
    %102 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%101 : tensor<1x5x1xf64>) outs(%15 : tensor<1x5x1xf32>) {
    ^bb0(%in: f64, %out: f32):
      %177 = arith.truncf %in : f64 to f32
      linalg.yield %177 : f32
    } -> tensor<1x5x1xf32>
    %103 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["parallel", "parallel", "reduction"]} ins(%94 : tensor<1x5x192xf32>) outs(%17 : tensor<1x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.addf %in, %out : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x1xf32>
    %104 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%103 : tensor<1x5x1xf32>) outs(%15 : tensor<1x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.divf %in, %cst_9 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x1xf32>
    %105 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%102 : tensor<1x5x1xf32>) outs(%15 : tensor<1x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.truncf %cst_7 : f64 to f32
      %178 = arith.addf %in, %177 : f32
      linalg.yield %178 : f32
    } -> tensor<1x5x1xf32>
    %106 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%105 : tensor<1x5x1xf32>) outs(%15 : tensor<1x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = math.rsqrt %in : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x1xf32>
    %107 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%94, %104 : tensor<1x5x192xf32>, tensor<1x5x1xf32>) outs(%3 : tensor<1x5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.subf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x192xf32>
    %108 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%107, %106 : tensor<1x5x192xf32>, tensor<1x5x1xf32>) outs(%3 : tensor<1x5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.mulf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x192xf32>
    %109 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%108, %arg25 : tensor<1x5x192xf32>, tensor<192xf32>) outs(%3 : tensor<1x5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.mulf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x192xf32>
    %110 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%109, %arg26 : tensor<1x5x192xf32>, tensor<192xf32>) outs(%3 : tensor<1x5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.addf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x192xf32>
    %transposed_47 = linalg.transpose ins(%110 : tensor<1x5x192xf32>) outs(%26 : tensor<5x1x192xf32>) permutation = [1, 0, 2] 
    %collapsed_48 = tensor.collapse_shape %transposed_47 [[0], [1, 2]] : tensor<5x1x192xf32> into tensor<5x192xf32>
    %transposed_49 = linalg.transpose ins(%arg17 : tensor<576x192xf32>) outs(%27 : tensor<192x576xf32>) permutation = [1, 0] 
    %111 = linalg.matmul ins(%collapsed_48, %transposed_49 : tensor<5x192xf32>, tensor<192x576xf32>) outs(%29 : tensor<5x576xf32>) -> tensor<5x576xf32>
    %112 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel"]} ins(%111, %arg18 : tensor<5x576xf32>, tensor<576xf32>) outs(%28 : tensor<5x576xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.addf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<5x576xf32>
    %expanded_50 = tensor.expand_shape %112 [[0, 1], [2, 3, 4]] output_shape [1, 5, 1, 3, 192] : tensor<5x576xf32> into tensor<1x5x1x3x192xf32>
    %transposed_51 = linalg.transpose ins(%expanded_50 : tensor<1x5x1x3x192xf32>) outs(%32 : tensor<3x5x1x1x192xf32>) permutation = [3, 1, 2, 0, 4] 
    %collapsed_52 = tensor.collapse_shape %transposed_51 [[0], [1], [2, 3], [4]] : tensor<3x5x1x1x192xf32> into tensor<3x5x1x192xf32>
    %extracted_slice_53 = tensor.extract_slice %collapsed_52[0, 0, 0, 0] [1, 5, 1, 192] [1, 1, 1, 1] : tensor<3x5x1x192xf32> to tensor<1x5x1x192xf32>
    %extracted_slice_54 = tensor.extract_slice %collapsed_52[1, 0, 0, 0] [1, 5, 1, 192] [1, 1, 1, 1] : tensor<3x5x1x192xf32> to tensor<1x5x1x192xf32>
    %extracted_slice_55 = tensor.extract_slice %collapsed_52[2, 0, 0, 0] [1, 5, 1, 192] [1, 1, 1, 1] : tensor<3x5x1x192xf32> to tensor<1x5x1x192xf32>
    %collapsed_56 = tensor.collapse_shape %extracted_slice_53 [[0, 1], [2, 3]] : tensor<1x5x1x192xf32> into tensor<5x192xf32>
    %expanded_57 = tensor.expand_shape %collapsed_56 [[0], [1, 2]] output_shape [5, 3, 64] : tensor<5x192xf32> into tensor<5x3x64xf32>
    %transposed_58 = linalg.transpose ins(%expanded_57 : tensor<5x3x64xf32>) outs(%33 : tensor<3x5x64xf32>) permutation = [1, 0, 2] 
    %collapsed_59 = tensor.collapse_shape %extracted_slice_54 [[0, 1], [2, 3]] : tensor<1x5x1x192xf32> into tensor<5x192xf32>
    %expanded_60 = tensor.expand_shape %collapsed_59 [[0], [1, 2]] output_shape [5, 3, 64] : tensor<5x192xf32> into tensor<5x3x64xf32>
    %transposed_61 = linalg.transpose ins(%expanded_60 : tensor<5x3x64xf32>) outs(%33 : tensor<3x5x64xf32>) permutation = [1, 0, 2] 
    %collapsed_62 = tensor.collapse_shape %extracted_slice_55 [[0, 1], [2, 3]] : tensor<1x5x1x192xf32> into tensor<5x192xf32>
    %expanded_63 = tensor.expand_shape %collapsed_62 [[0], [1, 2]] output_shape [5, 3, 64] : tensor<5x192xf32> into tensor<5x3x64xf32>
    %transposed_64 = linalg.transpose ins(%expanded_63 : tensor<5x3x64xf32>) outs(%33 : tensor<3x5x64xf32>) permutation = [1, 0, 2] 
    %expanded_65 = tensor.expand_shape %transposed_58 [[0, 1], [2], [3]] output_shape [1, 3, 5, 64] : tensor<3x5x64xf32> into tensor<1x3x5x64xf32>
    %expanded_66 = tensor.expand_shape %transposed_61 [[0, 1], [2], [3]] output_shape [1, 3, 5, 64] : tensor<3x5x64xf32> into tensor<1x3x5x64xf32>
    %113 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded_65 : tensor<1x3x5x64xf32>) outs(%34 : tensor<1x3x5x64xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.truncf %cst_6 : f64 to f32
      %178 = arith.mulf %in, %177 : f32
      linalg.yield %178 : f32
    } -> tensor<1x3x5x64xf32>
    %transposed_67 = linalg.transpose ins(%expanded_66 : tensor<1x3x5x64xf32>) outs(%36 : tensor<1x3x64x5xf32>) permutation = [0, 1, 3, 2] 
    %114 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%transposed_67 : tensor<1x3x64x5xf32>) outs(%36 : tensor<1x3x64x5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.truncf %cst_6 : f64 to f32
      %178 = arith.mulf %in, %177 : f32
      linalg.yield %178 : f32
    } -> tensor<1x3x64x5xf32>
    %collapsed_68 = tensor.collapse_shape %113 [[0, 1], [2], [3]] : tensor<1x3x5x64xf32> into tensor<3x5x64xf32>
    %collapsed_69 = tensor.collapse_shape %114 [[0, 1], [2], [3]] : tensor<1x3x64x5xf32> into tensor<3x64x5xf32>
    %115 = linalg.batch_matmul ins(%collapsed_68, %collapsed_69 : tensor<3x5x64xf32>, tensor<3x64x5xf32>) outs(%39 : tensor<3x5x5xf32>) -> tensor<3x5x5xf32>
    %expanded_70 = tensor.expand_shape %115 [[0, 1], [2], [3]] output_shape [1, 3, 5, 5] : tensor<3x5x5xf32> into tensor<1x3x5x5xf32>
    %116:2 = linalg.generic {indexing_maps = [#map6, #map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%expanded_70 : tensor<1x3x5x5xf32>) outs(%44, %42 : tensor<1x3x5xf32>, tensor<1x3x5xi64>) {
    ^bb0(%in: f32, %out: f32, %out_88: i64):
      %177 = linalg.index 3 : index
      %178 = arith.index_cast %177 : index to i64
      %179 = arith.maximumf %in, %out : f32
      %180 = arith.cmpf ogt, %in, %out : f32
      %181 = arith.select %180, %178, %out_88 : i64
      linalg.yield %179, %181 : f32, i64
    } -> (tensor<1x3x5xf32>, tensor<1x3x5xi64>)
    %expanded_71 = tensor.expand_shape %116#0 [[0], [1], [2, 3]] output_shape [1, 3, 5, 1] : tensor<1x3x5xf32> into tensor<1x3x5x1xf32>
    %117 = linalg.generic {indexing_maps = [#map6, #map8, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded_70, %expanded_71 : tensor<1x3x5x5xf32>, tensor<1x3x5x1xf32>) outs(%46 : tensor<1x3x5x5xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.subf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x3x5x5xf32>
    %118 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%117 : tensor<1x3x5x5xf32>) outs(%46 : tensor<1x3x5x5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = math.exp %in : f32
      linalg.yield %177 : f32
    } -> tensor<1x3x5x5xf32>
    %119 = linalg.generic {indexing_maps = [#map6, #map8], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%118 : tensor<1x3x5x5xf32>) outs(%50 : tensor<1x3x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.addf %in, %out : f32
      linalg.yield %177 : f32
    } -> tensor<1x3x5x1xf32>
    %120 = linalg.generic {indexing_maps = [#map6, #map8, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%118, %119 : tensor<1x3x5x5xf32>, tensor<1x3x5x1xf32>) outs(%46 : tensor<1x3x5x5xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.divf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x3x5x5xf32>
    %121 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded_70 : tensor<1x3x5x5xf32>) outs(%53 : tensor<1x3x5x5xi1>) {
    ^bb0(%in: f32, %out: i1):
      %177 = arith.extf %in : f32 to f64
      %178 = arith.cmpf oeq, %177, %cst_5 : f64
      linalg.yield %178 : i1
    } -> tensor<1x3x5x5xi1>
    %122 = linalg.generic {indexing_maps = [#map6, #map8], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%121 : tensor<1x3x5x5xi1>) outs(%56 : tensor<1x3x5x1xi1>) {
    ^bb0(%in: i1, %out: i1):
      %177 = arith.andi %in, %out : i1
      linalg.yield %177 : i1
    } -> tensor<1x3x5x1xi1>
    %123 = linalg.generic {indexing_maps = [#map8, #map6, #map6, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%122, %cst_4, %120 : tensor<1x3x5x1xi1>, tensor<1x3x5x5xf32>, tensor<1x3x5x5xf32>) outs(%46 : tensor<1x3x5x5xf32>) {
    ^bb0(%in: i1, %in_88: f32, %in_89: f32, %out: f32):
      %177 = arith.select %in, %in_88, %in_89 : f32
      linalg.yield %177 : f32
    } -> tensor<1x3x5x5xf32>
    %collapsed_72 = tensor.collapse_shape %123 [[0, 1], [2], [3]] : tensor<1x3x5x5xf32> into tensor<3x5x5xf32>
    %124 = linalg.batch_matmul ins(%collapsed_72, %transposed_64 : tensor<3x5x5xf32>, tensor<3x5x64xf32>) outs(%59 : tensor<3x5x64xf32>) -> tensor<3x5x64xf32>
    %expanded_73 = tensor.expand_shape %124 [[0, 1], [2], [3]] output_shape [1, 3, 5, 64] : tensor<3x5x64xf32> into tensor<1x3x5x64xf32>
    %transposed_74 = linalg.transpose ins(%expanded_73 : tensor<1x3x5x64xf32>) outs(%61 : tensor<5x1x3x64xf32>) permutation = [2, 0, 1, 3] 
    %collapsed_75 = tensor.collapse_shape %transposed_74 [[0], [1, 2, 3]] : tensor<5x1x3x64xf32> into tensor<5x192xf32>
    %transposed_76 = linalg.transpose ins(%arg19 : tensor<192x192xf32>) outs(%62 : tensor<192x192xf32>) permutation = [1, 0] 
    %125 = linalg.matmul ins(%collapsed_75, %transposed_76 : tensor<5x192xf32>, tensor<192x192xf32>) outs(%64 : tensor<5x192xf32>) -> tensor<5x192xf32>
    %126 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel"]} ins(%125, %arg20 : tensor<5x192xf32>, tensor<192xf32>) outs(%63 : tensor<5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.addf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<5x192xf32>
    %expanded_77 = tensor.expand_shape %126 [[0], [1, 2]] output_shape [5, 1, 192] : tensor<5x192xf32> into tensor<5x1x192xf32>
    %transposed_78 = linalg.transpose ins(%expanded_77 : tensor<5x1x192xf32>) outs(%3 : tensor<1x5x192xf32>) permutation = [1, 0, 2] 
    %127 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%94, %transposed_78 : tensor<1x5x192xf32>, tensor<1x5x192xf32>) outs(%3 : tensor<1x5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.addf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x192xf32>
    %128 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%127 : tensor<1x5x192xf32>) outs(%5 : tensor<1x5x192xf64>) {
    ^bb0(%in: f32, %out: f64):
      %177 = arith.extf %in : f32 to f64
      linalg.yield %177 : f64
    } -> tensor<1x5x192xf64>
    %129 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["parallel", "parallel", "reduction"]} ins(%128 : tensor<1x5x192xf64>) outs(%8 : tensor<1x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %177 = arith.addf %in, %out : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x1xf64>
    %130 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%129 : tensor<1x5x1xf64>) outs(%7 : tensor<1x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %177 = arith.divf %in, %cst_8 : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x1xf64>
    %131 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%128, %130 : tensor<1x5x192xf64>, tensor<1x5x1xf64>) outs(%5 : tensor<1x5x192xf64>) {
    ^bb0(%in: f64, %in_88: f64, %out: f64):
      %177 = arith.subf %in, %in_88 : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x192xf64>
    %132 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%131, %131 : tensor<1x5x192xf64>, tensor<1x5x192xf64>) outs(%5 : tensor<1x5x192xf64>) {
    ^bb0(%in: f64, %in_88: f64, %out: f64):
      %177 = arith.mulf %in, %in_88 : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x192xf64>
    %133 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["parallel", "parallel", "reduction"]} ins(%132 : tensor<1x5x192xf64>) outs(%8 : tensor<1x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %177 = arith.addf %in, %out : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x1xf64>
    %134 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%133 : tensor<1x5x1xf64>) outs(%7 : tensor<1x5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %177 = arith.divf %in, %cst_8 : f64
      linalg.yield %177 : f64
    } -> tensor<1x5x1xf64>
    %135 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%134 : tensor<1x5x1xf64>) outs(%15 : tensor<1x5x1xf32>) {
    ^bb0(%in: f64, %out: f32):
      %177 = arith.truncf %in : f64 to f32
      linalg.yield %177 : f32
    } -> tensor<1x5x1xf32>
    %136 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["parallel", "parallel", "reduction"]} ins(%127 : tensor<1x5x192xf32>) outs(%17 : tensor<1x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.addf %in, %out : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x1xf32>
    %137 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%136 : tensor<1x5x1xf32>) outs(%15 : tensor<1x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.divf %in, %cst_9 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x1xf32>
    %138 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%135 : tensor<1x5x1xf32>) outs(%15 : tensor<1x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.truncf %cst_7 : f64 to f32
      %178 = arith.addf %in, %177 : f32
      linalg.yield %178 : f32
    } -> tensor<1x5x1xf32>
    %139 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%138 : tensor<1x5x1xf32>) outs(%15 : tensor<1x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = math.rsqrt %in : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x1xf32>
    %140 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%127, %137 : tensor<1x5x192xf32>, tensor<1x5x1xf32>) outs(%3 : tensor<1x5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.subf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x192xf32>
    %141 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%140, %139 : tensor<1x5x192xf32>, tensor<1x5x1xf32>) outs(%3 : tensor<1x5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.mulf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x192xf32>
    %142 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%141, %arg27 : tensor<1x5x192xf32>, tensor<192xf32>) outs(%3 : tensor<1x5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.mulf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x192xf32>
    %143 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%142, %arg28 : tensor<1x5x192xf32>, tensor<192xf32>) outs(%3 : tensor<1x5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.addf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x192xf32>
    %collapsed_79 = tensor.collapse_shape %143 [[0, 1], [2]] : tensor<1x5x192xf32> into tensor<5x192xf32>
    %transposed_80 = linalg.transpose ins(%arg21 : tensor<768x192xf32>) outs(%84 : tensor<192x768xf32>) permutation = [1, 0] 
    %144 = linalg.matmul ins(%collapsed_79, %transposed_80 : tensor<5x192xf32>, tensor<192x768xf32>) outs(%86 : tensor<5x768xf32>) -> tensor<5x768xf32>
    %145 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel"]} ins(%144, %arg22 : tensor<5x768xf32>, tensor<768xf32>) outs(%85 : tensor<5x768xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.addf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<5x768xf32>
    %expanded_81 = tensor.expand_shape %145 [[0, 1], [2]] output_shape [1, 5, 768] : tensor<5x768xf32> into tensor<1x5x768xf32>
    %146 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded_81 : tensor<1x5x768xf32>) outs(%89 : tensor<1x5x768xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.divf %in, %cst_10 : f32
      %178 = math.erf %177 : f32
      %179 = arith.addf %178, %cst_2 : f32
      %180 = arith.mulf %179, %cst_3 : f32
      %181 = arith.mulf %in, %180 : f32
      linalg.yield %181 : f32
    } -> tensor<1x5x768xf32>
    %collapsed_82 = tensor.collapse_shape %146 [[0, 1], [2]] : tensor<1x5x768xf32> into tensor<5x768xf32>
    %transposed_83 = linalg.transpose ins(%arg23 : tensor<192x768xf32>) outs(%91 : tensor<768x192xf32>) permutation = [1, 0] 
    %147 = linalg.matmul ins(%collapsed_82, %transposed_83 : tensor<5x768xf32>, tensor<768x192xf32>) outs(%64 : tensor<5x192xf32>) -> tensor<5x192xf32>
    %148 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel"]} ins(%147, %arg24 : tensor<5x192xf32>, tensor<192xf32>) outs(%63 : tensor<5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.addf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<5x192xf32>
    %expanded_84 = tensor.expand_shape %148 [[0, 1], [2]] output_shape [1, 5, 192] : tensor<5x192xf32> into tensor<1x5x192xf32>
    %149 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%127, %expanded_84 : tensor<1x5x192xf32>, tensor<1x5x192xf32>) outs(%3 : tensor<1x5x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.addf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x5x192xf32>
    %extracted_slice_85 = tensor.extract_slice %149[0, 0, 0] [1, 1, 192] [1, 1, 1] : tensor<1x5x192xf32> to tensor<1x1x192xf32>
    %collapsed_86 = tensor.collapse_shape %extracted_slice_85 [[0, 1], [2]] : tensor<1x1x192xf32> into tensor<1x192xf32>
    %150 = tensor.empty() : tensor<1x192xf64>
    %151 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%collapsed_86 : tensor<1x192xf32>) outs(%150 : tensor<1x192xf64>) {
    ^bb0(%in: f32, %out: f64):
      %177 = arith.extf %in : f32 to f64
      linalg.yield %177 : f64
    } -> tensor<1x192xf64>
    %152 = tensor.empty() : tensor<1x1xf64>
    %153 = linalg.fill ins(%cst_0 : f64) outs(%152 : tensor<1x1xf64>) -> tensor<1x1xf64>
    %154 = linalg.generic {indexing_maps = [#map4, #map9], iterator_types = ["parallel", "reduction"]} ins(%151 : tensor<1x192xf64>) outs(%153 : tensor<1x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %177 = arith.addf %in, %out : f64
      linalg.yield %177 : f64
    } -> tensor<1x1xf64>
    %155 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%154 : tensor<1x1xf64>) outs(%152 : tensor<1x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %177 = arith.divf %in, %cst_8 : f64
      linalg.yield %177 : f64
    } -> tensor<1x1xf64>
    %156 = linalg.generic {indexing_maps = [#map4, #map9, #map4], iterator_types = ["parallel", "parallel"]} ins(%151, %155 : tensor<1x192xf64>, tensor<1x1xf64>) outs(%150 : tensor<1x192xf64>) {
    ^bb0(%in: f64, %in_88: f64, %out: f64):
      %177 = arith.subf %in, %in_88 : f64
      linalg.yield %177 : f64
    } -> tensor<1x192xf64>
    %157 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%156, %156 : tensor<1x192xf64>, tensor<1x192xf64>) outs(%150 : tensor<1x192xf64>) {
    ^bb0(%in: f64, %in_88: f64, %out: f64):
      %177 = arith.mulf %in, %in_88 : f64
      linalg.yield %177 : f64
    } -> tensor<1x192xf64>
    %158 = linalg.generic {indexing_maps = [#map4, #map9], iterator_types = ["parallel", "reduction"]} ins(%157 : tensor<1x192xf64>) outs(%153 : tensor<1x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %177 = arith.addf %in, %out : f64
      linalg.yield %177 : f64
    } -> tensor<1x1xf64>
    %159 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%158 : tensor<1x1xf64>) outs(%152 : tensor<1x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %177 = arith.divf %in, %cst_8 : f64
      linalg.yield %177 : f64
    } -> tensor<1x1xf64>
    %160 = tensor.empty() : tensor<1x1xf32>
    %161 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%159 : tensor<1x1xf64>) outs(%160 : tensor<1x1xf32>) {
    ^bb0(%in: f64, %out: f32):
      %177 = arith.truncf %in : f64 to f32
      linalg.yield %177 : f32
    } -> tensor<1x1xf32>
    %162 = linalg.fill ins(%cst : f32) outs(%160 : tensor<1x1xf32>) -> tensor<1x1xf32>
    %163 = linalg.generic {indexing_maps = [#map4, #map9], iterator_types = ["parallel", "reduction"]} ins(%collapsed_86 : tensor<1x192xf32>) outs(%162 : tensor<1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.addf %in, %out : f32
      linalg.yield %177 : f32
    } -> tensor<1x1xf32>
    %164 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%163 : tensor<1x1xf32>) outs(%160 : tensor<1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.divf %in, %cst_9 : f32
      linalg.yield %177 : f32
    } -> tensor<1x1xf32>
    %165 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%161 : tensor<1x1xf32>) outs(%160 : tensor<1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = arith.truncf %cst_7 : f64 to f32
      %178 = arith.addf %in, %177 : f32
      linalg.yield %178 : f32
    } -> tensor<1x1xf32>
    %166 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%165 : tensor<1x1xf32>) outs(%160 : tensor<1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %177 = math.rsqrt %in : f32
      linalg.yield %177 : f32
    } -> tensor<1x1xf32>
    %167 = tensor.empty() : tensor<1x192xf32>
    %168 = linalg.generic {indexing_maps = [#map4, #map9, #map4], iterator_types = ["parallel", "parallel"]} ins(%collapsed_86, %164 : tensor<1x192xf32>, tensor<1x1xf32>) outs(%167 : tensor<1x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.subf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x192xf32>
    %169 = linalg.generic {indexing_maps = [#map4, #map9, #map4], iterator_types = ["parallel", "parallel"]} ins(%168, %166 : tensor<1x192xf32>, tensor<1x1xf32>) outs(%167 : tensor<1x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.mulf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x192xf32>
    %170 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel"]} ins(%169, %arg29 : tensor<1x192xf32>, tensor<192xf32>) outs(%167 : tensor<1x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.mulf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x192xf32>
    %171 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel"]} ins(%170, %arg30 : tensor<1x192xf32>, tensor<192xf32>) outs(%167 : tensor<1x192xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.addf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x192xf32>
    %172 = tensor.empty() : tensor<192x10xf32>
    %transposed_87 = linalg.transpose ins(%arg31 : tensor<10x192xf32>) outs(%172 : tensor<192x10xf32>) permutation = [1, 0] 
    %173 = tensor.empty() : tensor<1x10xf32>
    %174 = linalg.fill ins(%cst : f32) outs(%173 : tensor<1x10xf32>) -> tensor<1x10xf32>
    %175 = linalg.matmul ins(%171, %transposed_87 : tensor<1x192xf32>, tensor<192x10xf32>) outs(%174 : tensor<1x10xf32>) -> tensor<1x10xf32>
    %176 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel"]} ins(%175, %arg32 : tensor<1x10xf32>, tensor<10xf32>) outs(%173 : tensor<1x10xf32>) {
    ^bb0(%in: f32, %in_88: f32, %out: f32):
      %177 = arith.addf %in, %in_88 : f32
      linalg.yield %177 : f32
    } -> tensor<1x10xf32>
    return %176 : tensor<1x10xf32>
  }
}
