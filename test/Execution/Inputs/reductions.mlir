// Reductions as front ends spell them, for test_importers.py.

#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#one = {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
#pair = {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
#both = {indexing_maps = [#all, #all, #row, #row], iterator_types = ["parallel", "reduction"]}

func.func @sum_of_differences(%x: tensor<40x9xf32>, %init: tensor<40xf32>) -> tensor<40xf32> {
  %r = linalg.generic #one ins(%x : tensor<40x9xf32>) outs(%init : tensor<40xf32>) {
  ^bb0(%e: f32, %acc: f32):
    %next = arith.subf %acc, %e : f32
    linalg.yield %next : f32
  } -> tensor<40xf32>
  return %r : tensor<40xf32>
}

func.func @sum_by_fma(%x: tensor<40x9xf32>, %init: tensor<40xf32>) -> tensor<40xf32> {
  %r = linalg.generic #one ins(%x : tensor<40x9xf32>) outs(%init : tensor<40xf32>) {
  ^bb0(%e: f32, %acc: f32):
    %next = math.fma %e, %e, %acc : f32
    linalg.yield %next : f32
  } -> tensor<40xf32>
  return %r : tensor<40xf32>
}

func.func @sum_of_two_terms(%x: tensor<40x9xf32>, %init: tensor<40xf32>) -> tensor<40xf32> {
  %r = linalg.generic #one ins(%x : tensor<40x9xf32>) outs(%init : tensor<40xf32>) {
  ^bb0(%e: f32, %acc: f32):
    %s = arith.mulf %e, %e : f32
    %t = arith.addf %acc, %e : f32
    %next = arith.addf %s, %t : f32
    linalg.yield %next : f32
  } -> tensor<40xf32>
  return %r : tensor<40xf32>
}

// case: range=-2:3 special=0.15
func.func @masked_product(%x: tensor<40x9xf32>, %init: tensor<40xf32>) -> tensor<40xf32> {
  %r = linalg.generic #one ins(%x : tensor<40x9xf32>) outs(%init : tensor<40xf32>) {
  ^bb0(%e: f32, %acc: f32):
    %zero = arith.constant 0.0 : f32
    %skip = arith.cmpf ueq, %e, %zero : f32
    %p = arith.mulf %acc, %e : f32
    %next = arith.select %skip, %acc, %p : f32
    linalg.yield %next : f32
  } -> tensor<40xf32>
  return %r : tensor<40xf32>
}

// case: range=-9:9
func.func @half_sum_widened(%x: tensor<40x9xf32>, %init: tensor<40xf16>) -> tensor<40xf16> {
  %r = linalg.generic #one ins(%x : tensor<40x9xf32>) outs(%init : tensor<40xf16>) {
  ^bb0(%e: f32, %acc: f16):
    %a = arith.extf %acc : f16 to f32
    %s = arith.addf %a, %e : f32
    %next = arith.truncf %s : f32 to f16
    linalg.yield %next : f16
  } -> tensor<40xf16>
  return %r : tensor<40xf16>
}

func.func @parity(%x: tensor<40x9xi8>, %init: tensor<40xi8>) -> tensor<40xi8> {
  %r = linalg.generic #one ins(%x : tensor<40x9xi8>) outs(%init : tensor<40xi8>) {
  ^bb0(%e: i8, %acc: i8):
    %next = arith.xori %e, %acc : i8
    linalg.yield %next : i8
  } -> tensor<40xi8>
  return %r : tensor<40xi8>
}

// case: range=-2:3 special=0.15
func.func @max_that_skips_nan(%x: tensor<40x9xf32>, %init: tensor<40xf32>) -> tensor<40xf32> {
  %r = linalg.generic #one ins(%x : tensor<40x9xf32>) outs(%init : tensor<40xf32>) {
  ^bb0(%e: f32, %acc: f32):
    %next = arith.maxnumf %e, %acc : f32
    linalg.yield %next : f32
  } -> tensor<40xf32>
  return %r : tensor<40xf32>
}

// case: range=-2:3 special=0.15
func.func @max_by_ordered_compare(%x: tensor<40x9xf32>, %init: tensor<40xf32>) -> tensor<40xf32> {
  %r = linalg.generic #one ins(%x : tensor<40x9xf32>) outs(%init : tensor<40xf32>) {
  ^bb0(%e: f32, %acc: f32):
    %c = arith.cmpf ogt, %e, %acc : f32
    %next = arith.select %c, %e, %acc : f32
    linalg.yield %next : f32
  } -> tensor<40xf32>
  return %r : tensor<40xf32>
}

// case: range=-2:3 special=0.15
func.func @min_by_unordered_compare(%x: tensor<40x9xf32>, %init: tensor<40xf32>) -> tensor<40xf32> {
  %r = linalg.generic #one ins(%x : tensor<40x9xf32>) outs(%init : tensor<40xf32>) {
  ^bb0(%e: f32, %acc: f32):
    %c = arith.cmpf ult, %e, %acc : f32
    %next = arith.select %c, %e, %acc : f32
    linalg.yield %next : f32
  } -> tensor<40xf32>
  return %r : tensor<40xf32>
}

// case: range=-2:3 special=0.15
func.func @min_that_keeps_nan(%x: tensor<40x9xf32>, %init: tensor<40xf32>) -> tensor<40xf32> {
  %r = linalg.generic #one ins(%x : tensor<40x9xf32>) outs(%init : tensor<40xf32>) {
  ^bb0(%e: f32, %acc: f32):
    %c = arith.cmpf olt, %e, %acc : f32
    %nan = arith.cmpf uno, %e, %e : f32
    %take = arith.ori %c, %nan : i1
    %next = arith.select %take, %e, %acc : f32
    linalg.yield %next : f32
  } -> tensor<40xf32>
  return %r : tensor<40xf32>
}

func.func @unsigned_max_by_compare(%x: tensor<40x9xi16>, %init: tensor<40xi16>) -> tensor<40xi16> {
  %r = linalg.generic #one ins(%x : tensor<40x9xi16>) outs(%init : tensor<40xi16>) {
  ^bb0(%e: i16, %acc: i16):
    %c = arith.cmpi ult, %e, %acc : i16
    %next = arith.select %c, %acc, %e : i16
    linalg.yield %next : i16
  } -> tensor<40xi16>
  return %r : tensor<40xi16>
}

func.func @horner(%x: tensor<3x300xi32>, %init: tensor<3xi32>) -> tensor<3xi32> {
  %r = linalg.generic #one ins(%x : tensor<3x300xi32>) outs(%init : tensor<3xi32>) {
  ^bb0(%e: i32, %acc: i32):
    %three = arith.constant 3 : i32
    %m = arith.muli %acc, %three : i32
    %next = arith.addi %m, %e : i32
    linalg.yield %next : i32
  } -> tensor<3xi32>
  return %r : tensor<3xi32>
}

func.func @last_element(%x: tensor<40x9xf32>, %init: tensor<40xf32>) -> tensor<40xf32> {
  %r = linalg.generic #one ins(%x : tensor<40x9xf32>) outs(%init : tensor<40xf32>) {
  ^bb0(%e: f32, %acc: f32):
    %next = arith.negf %e : f32
    linalg.yield %next : f32
  } -> tensor<40xf32>
  return %r : tensor<40xf32>
}

func.func @sum_of_no_elements(%x: tensor<4x0xf32>, %init: tensor<4xf32>) -> tensor<4xf32> {
  %r = linalg.generic #one ins(%x : tensor<4x0xf32>) outs(%init : tensor<4xf32>) {
  ^bb0(%e: f32, %acc: f32):
    %next = arith.addf %e, %acc : f32
    linalg.yield %next : f32
  } -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// case: range=-2:3 special=0.15
func.func @argmax_of_torch(%x: tensor<200x7xf32>, %v: tensor<200xf32>, %w: tensor<200xi32>)
    -> (tensor<200xf32>, tensor<200xi32>) {
  %r:2 = linalg.generic #pair ins(%x : tensor<200x7xf32>) outs(%v, %w : tensor<200xf32>, tensor<200xi32>) {
  ^bb0(%e: f32, %best: f32, %where: i32):
    %j = linalg.index 1 : index
    %i = arith.index_cast %j : index to i32
    %value = arith.maximumf %e, %best : f32
    %take = arith.cmpf ogt, %e, %best : f32
    %index = arith.select %take, %i, %where : i32
    linalg.yield %value, %index : f32, i32
  } -> (tensor<200xf32>, tensor<200xi32>)
  return %r#0, %r#1 : tensor<200xf32>, tensor<200xi32>
}

// case: range=-2:3 special=0.15
func.func @argmin_that_skips_nan(%x: tensor<200x7xf32>, %v: tensor<200xf32>, %w: tensor<200xi32>)
    -> (tensor<200xf32>, tensor<200xi32>) {
  %r:2 = linalg.generic #pair ins(%x : tensor<200x7xf32>) outs(%v, %w : tensor<200xf32>, tensor<200xi32>) {
  ^bb0(%e: f32, %best: f32, %where: i32):
    %j = linalg.index 1 : index
    %i = arith.index_cast %j : index to i32
    %value = arith.minnumf %e, %best : f32
    %take = arith.cmpf olt, %e, %best : f32
    %index = arith.select %take, %i, %where : i32
    linalg.yield %value, %index : f32, i32
  } -> (tensor<200xf32>, tensor<200xi32>)
  return %r#0, %r#1 : tensor<200xf32>, tensor<200xi32>
}

// case: range=-2:3 special=0.15
func.func @last_argmax(%x: tensor<200x7xf32>, %v: tensor<200xf32>, %w: tensor<200xi32>)
    -> (tensor<200xf32>, tensor<200xi32>) {
  %r:2 = linalg.generic #pair ins(%x : tensor<200x7xf32>) outs(%v, %w : tensor<200xf32>, tensor<200xi32>) {
  ^bb0(%e: f32, %best: f32, %where: i32):
    %j = linalg.index 1 : index
    %i = arith.index_cast %j : index to i32
    %take = arith.cmpf oge, %e, %best : f32
    %value = arith.select %take, %e, %best : f32
    %index = arith.select %take, %i, %where : i32
    linalg.yield %value, %index : f32, i32
  } -> (tensor<200xf32>, tensor<200xi32>)
  return %r#0, %r#1 : tensor<200xf32>, tensor<200xi32>
}

// case: range=-2:3 special=0.15
func.func @argmax_of_jax(%x: tensor<200x7xf32>, %v: tensor<200xf32>, %w: tensor<200xi32>)
    -> (tensor<200xf32>, tensor<200xi32>) {
  %r:2 = linalg.generic #pair ins(%x : tensor<200x7xf32>) outs(%v, %w : tensor<200xf32>, tensor<200xi32>) {
  ^bb0(%e: f32, %best: f32, %where: i32):
    %j = linalg.index 1 : index
    %i = arith.index_cast %j : index to i32
    %gt = arith.cmpf ogt, %best, %e : f32
    %nan = arith.cmpf une, %best, %best : f32
    %wins = arith.ori %gt, %nan : i1
    %eq = arith.cmpf oeq, %best, %e : f32
    %lower = arith.cmpi slt, %where, %i : i32
    %tie = arith.andi %eq, %lower : i1
    %keeps = arith.ori %wins, %tie : i1
    %value = arith.select %wins, %best, %e : f32
    %index = arith.select %keeps, %where, %i : i32
    linalg.yield %value, %index : f32, i32
  } -> (tensor<200xf32>, tensor<200xi32>)
  return %r#0, %r#1 : tensor<200xf32>, tensor<200xi32>
}

// case: range=-2:3 special=0.15
func.func @argmax_of_jax_with_index_input(%x: tensor<200x7xf32>, %ids: tensor<200x7xi32>, %v: tensor<200xf32>, %w: tensor<200xi32>)
    -> (tensor<200xf32>, tensor<200xi32>) {
  %r:2 = linalg.generic #both ins(%x, %ids : tensor<200x7xf32>, tensor<200x7xi32>) outs(%v, %w : tensor<200xf32>, tensor<200xi32>) {
  ^bb0(%e: f32, %i: i32, %best: f32, %where: i32):
    %gt = arith.cmpf ogt, %e, %best : f32
    %nan = arith.cmpf une, %e, %e : f32
    %wins = arith.ori %gt, %nan : i1
    %eq = arith.cmpf oeq, %e, %best : f32
    %lower = arith.cmpi slt, %i, %where : i32
    %tie = arith.andi %eq, %lower : i1
    %keeps = arith.ori %wins, %tie : i1
    %value = arith.select %wins, %e, %best : f32
    %index = arith.select %keeps, %i, %where : i32
    linalg.yield %value, %index : f32, i32
  } -> (tensor<200xf32>, tensor<200xi32>)
  return %r#0, %r#1 : tensor<200xf32>, tensor<200xi32>
}

// case: range=-2:3
func.func @argmax_of_integers(%x: tensor<200x7xi32>, %ids: tensor<200x7xi32>, %v: tensor<200xi32>, %w: tensor<200xi32>)
    -> (tensor<200xi32>, tensor<200xi32>) {
  %r:2 = linalg.generic #both ins(%x, %ids : tensor<200x7xi32>, tensor<200x7xi32>) outs(%v, %w : tensor<200xi32>, tensor<200xi32>) {
  ^bb0(%e: i32, %i: i32, %best: i32, %where: i32):
    %ge = arith.cmpi sge, %best, %e : i32
    %value = arith.select %ge, %best, %e : i32
    %eq = arith.cmpi eq, %best, %e : i32
    %low = arith.minsi %where, %i : i32
    %own = arith.select %ge, %where, %i : i32
    %index = arith.select %eq, %low, %own : i32
    linalg.yield %value, %index : i32, i32
  } -> (tensor<200xi32>, tensor<200xi32>)
  return %r#0, %r#1 : tensor<200xi32>, tensor<200xi32>
}

// case: range=-2:3 special=0.15
func.func @payload_of_first_maximum(%x: tensor<200x7xf32>, %ids: tensor<200x7xi32>, %v: tensor<200xf32>, %w: tensor<200xi32>)
    -> (tensor<200xf32>, tensor<200xi32>) {
  %r:2 = linalg.generic #both ins(%x, %ids : tensor<200x7xf32>, tensor<200x7xi32>) outs(%v, %w : tensor<200xf32>, tensor<200xi32>) {
  ^bb0(%e: f32, %i: i32, %best: f32, %where: i32):
    %take = arith.cmpf ogt, %e, %best : f32
    %value = arith.select %take, %e, %best : f32
    %index = arith.select %take, %i, %where : i32
    linalg.yield %value, %index : f32, i32
  } -> (tensor<200xf32>, tensor<200xi32>)
  return %r#0, %r#1 : tensor<200xf32>, tensor<200xi32>
}

// case: range=-2:3 special=0.15
func.func @running_state(%x: tensor<200x7xf32>, %v: tensor<200xf32>, %w: tensor<200xi32>)
    -> (tensor<200xf32>, tensor<200xi32>) {
  %r:2 = linalg.generic #pair ins(%x : tensor<200x7xf32>) outs(%v, %w : tensor<200xf32>, tensor<200xi32>) {
  ^bb0(%e: f32, %best: f32, %where: i32):
    %j = linalg.index 1 : index
    %i = arith.index_cast %j : index to i32
    %value = arith.maximumf %e, %best : f32
    %up = arith.cmpf ogt, %e, %best : f32
    %one = arith.extui %up : i1 to i32
    %index = arith.addi %where, %one : i32
    linalg.yield %value, %index : f32, i32
  } -> (tensor<200xf32>, tensor<200xi32>)
  return %r#0, %r#1 : tensor<200xf32>, tensor<200xi32>
}

// case: range=-3:3 shapes=3x5x4
func.func @argmax_over_two_axes(%x: tensor<?x5x?xf32>) -> tensor<5xi64> {
  %low = arith.constant dense<0xFF800000> : tensor<5xf32>
  %zero = arith.constant dense<0> : tensor<5xi64>
  %c2 = arith.constant 2 : index
  %r:2 = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (j)>, affine_map<(i, j, k) -> (j)>],
      iterator_types = ["reduction", "parallel", "reduction"]}
      ins(%x : tensor<?x5x?xf32>) outs(%low, %zero : tensor<5xf32>, tensor<5xi64>) {
  ^bb0(%e: f32, %best: f32, %where: i64):
    %i = linalg.index 0 : index
    %k = linalg.index 2 : index
    %n = tensor.dim %x, %c2 : tensor<?x5x?xf32>
    %flat = affine.apply affine_map<(i, k)[n] -> (i * n + k)>(%i, %k)[%n]
    %position = arith.index_cast %flat : index to i64
    %take = arith.cmpf ogt, %e, %best : f32
    %value = arith.select %take, %e, %best : f32
    %index = arith.select %take, %position, %where : i64
    linalg.yield %value, %index : f32, i64
  } -> (tensor<5xf32>, tensor<5xi64>)
  return %r#1 : tensor<5xi64>
}

func.func @results_in_two_orders(%x: tensor<3x4x5xf32>, %a: tensor<5x1x3xf32>, %b: tensor<3x5xf32>)
    -> (tensor<5x1x3xf32>, tensor<3x5xf32>) {
  %r:2 = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (k, 0, i)>, affine_map<(i, j, k) -> (i, k)>],
      iterator_types = ["parallel", "reduction", "parallel"]}
      ins(%x : tensor<3x4x5xf32>) outs(%a, %b : tensor<5x1x3xf32>, tensor<3x5xf32>) {
  ^bb0(%e: f32, %sum: f32, %least: f32):
    %s = arith.addf %sum, %e : f32
    %m = arith.minimumf %least, %e : f32
    linalg.yield %s, %m : f32, f32
  } -> (tensor<5x1x3xf32>, tensor<3x5xf32>)
  return %r#0, %r#1 : tensor<5x1x3xf32>, tensor<3x5xf32>
}

// case: traces=2
func.func @products(%m: tensor<6x9xf32>, %v: tensor<9xf32>, %u: tensor<6xf32>, %s: tensor<f32>) -> tensor<f32> {
  %w = linalg.matvec ins(%m, %v : tensor<6x9xf32>, tensor<9xf32>) outs(%u : tensor<6xf32>) -> tensor<6xf32>
  %r = linalg.dot ins(%w, %u : tensor<6xf32>, tensor<6xf32>) outs(%s : tensor<f32>) -> tensor<f32>
  return %r : tensor<f32>
}

func.func @flipped_row_sums(%x: tensor<7x5xf32>, %init: tensor<7xf32>) -> tensor<7xf32> {
  %s = linalg.reduce { arith.addf } ins(%x : tensor<7x5xf32>) outs(%init : tensor<7xf32>) dimensions = [1]
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (6 - i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%s : tensor<7xf32>) outs(%init : tensor<7xf32>) {
  ^bb0(%e: f32, %old: f32):
    %p = arith.negf %e : f32
    linalg.yield %p : f32
  } -> tensor<7xf32>
  return %r : tensor<7xf32>
}
