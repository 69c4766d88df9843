// Ops that move elements, and bodies that read tensors, for test_importers.py.

#all = affine_map<(i, j) -> (i, j)>
#make = {indexing_maps = [#all], iterator_types = ["parallel", "parallel"]}
#byRow = {indexing_maps = [affine_map<(i, j) -> (i)>, #all], iterator_types = ["parallel", "parallel"]}

// case: range=-10:10 shapes=6
func.func @embedding(%words: tensor<10x8xf32>, %ids: tensor<?xi64>) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %c10 = arith.constant 10 : index
  %n = tensor.dim %ids, %c0 : tensor<?xi64>
  %empty = tensor.empty(%n) : tensor<?x8xf32>
  %r = linalg.generic #byRow ins(%ids : tensor<?xi64>) outs(%empty : tensor<?x8xf32>) {
  ^bb0(%id: i64, %out: f32):
    %raw = arith.index_cast %id : i64 to index
    %negative = arith.cmpi slt, %raw, %c0 : index
    %wrapped = arith.addi %raw, %c10 : index
    %row = arith.select %negative, %wrapped, %raw : index
    %ok = arith.cmpi slt, %row, %c10 : index
    cf.assert %ok, "index must be smaller than dim size"
    %j = linalg.index 1 : index
    %e = tensor.extract %words[%row, %j] : tensor<10x8xf32>
    linalg.yield %e : f32
  } -> tensor<?x8xf32>
  return %r : tensor<?x8xf32>
}

// case: range=0:5
func.func @gather_of_a_gather(%table: tensor<5x4xi32>, %order: tensor<3xi32>) -> tensor<3x4xi32> {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %r = tensor.generate {
  ^bb0(%i: index, %j: index):
    %first = tensor.extract %order[%i] : tensor<3xi32>
    %row = arith.index_cast %first : i32 to index
    %second = tensor.extract %table[%row, %j] : tensor<5x4xi32>
    %next = arith.index_cast %second : i32 to index
    %raised = arith.maxsi %j, %c0 : index
    %column = arith.minsi %raised, %c3 : index
    %e = tensor.extract %table[%next, %column] : tensor<5x4xi32>
    tensor.yield %e : i32
  } : tensor<3x4xi32>
  return %r : tensor<3x4xi32>
}

// case: shapes=1x6,5x6
func.func @broadcast_where_one(%x: tensor<?x?xf32>, %like: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %x, %c0 : tensor<?x?xf32>
  %columns = tensor.dim %x, %c1 : tensor<?x?xf32>
  %oneRow = arith.cmpi eq, %rows, %c1 : index
  %oneColumn = arith.cmpi eq, %columns, %c1 : index
  %r = linalg.generic #make outs(%like : tensor<?x?xf32>) {
  ^bb0(%out: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %row = arith.select %oneRow, %c0, %i : index
    %column = arith.select %oneColumn, %c0, %j : index
    %e = tensor.extract %x[%row, %column] : tensor<?x?xf32>
    linalg.yield %e : f32
  } -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// case: shapes=4x7
func.func @flip_roll_and_repeat(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %rows = tensor.dim %x, %c0 : tensor<?x?xf32>
  %columns = tensor.dim %x, %c1 : tensor<?x?xf32>
  %r = linalg.generic #make outs(%x : tensor<?x?xf32>) {
  ^bb0(%out: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %last = arith.subi %rows, %c1 : index
    %flipped = arith.subi %last, %i : index
    %shifted = arith.addi %j, %c2 : index
    %rolled = arith.remsi %shifted, %columns : index
    %halved = arith.divui %j, %c2 : index
    %a = tensor.extract %x[%flipped, %rolled] : tensor<?x?xf32>
    %b = tensor.extract %x[%i, %halved] : tensor<?x?xf32>
    %e = arith.subf %a, %b : f32
    linalg.yield %e : f32
  } -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

func.func @concat_by_branches(%a: tensor<3x4xf32>, %b: tensor<3x6xf32>) -> tensor<3x10xf32> {
  %c4 = arith.constant 4 : index
  %empty = tensor.empty() : tensor<3x10xf32>
  %r = linalg.generic #make outs(%empty : tensor<3x10xf32>) {
  ^bb0(%out: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %first = arith.cmpi ult, %j, %c4 : index
    %e = scf.if %first -> f32 {
      %left = tensor.extract %a[%i, %j] : tensor<3x4xf32>
      scf.yield %left : f32
    } else {
      %k = arith.subi %j, %c4 : index
      %right = tensor.extract %b[%i, %k] : tensor<3x6xf32>
      scf.yield %right : f32
    }
    linalg.yield %e : f32
  } -> tensor<3x10xf32>
  return %r : tensor<3x10xf32>
}

// case: range=-4:5 shapes=0
func.func @untaken_branch_does_nothing(%table: tensor<?xi32>, %x: tensor<20xi32>) -> tensor<20x2xi32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %n = tensor.dim %table, %c0 : tensor<?xi32>
  %empty = tensor.empty() : tensor<20x2xi32>
  %r = linalg.generic #byRow ins(%x : tensor<20xi32>) outs(%empty : tensor<20x2xi32>) {
  ^bb0(%id: i32, %out: i32):
    %i = arith.index_cast %id : i32 to index
    %within = arith.cmpi ult, %i, %n : index
    %e = scf.if %within -> i32 {
      %positive = arith.cmpi sgt, %id, %zero : i32
      cf.assert %positive, "not positive"
      %found = tensor.extract %table[%i] : tensor<?xi32>
      %quotient = arith.divsi %found, %id : i32
      scf.yield %quotient : i32
    } else {
      scf.yield %id : i32
    }
    linalg.yield %e : i32
  } -> tensor<20x2xi32>
  return %r : tensor<20x2xi32>
}

// case: range=1:6
func.func @slice_at_an_offset_from_data(%x: tensor<9x5xf32>, %start: tensor<i32>) -> tensor<2x5xf32> {
  %raw = tensor.extract %start[] : tensor<i32>
  %index = arith.index_cast %raw : i32 to index
  %c7 = arith.constant 7 : index
  %row = arith.minsi %index, %c7 : index
  %r = tensor.extract_slice %x[%row, 0] [2, 5] [1, 1] : tensor<9x5xf32> to tensor<2x5xf32>
  return %r : tensor<2x5xf32>
}

// case: range=1:4
func.func @update_at_an_offset_from_data(%cache: tensor<9x8xf32>, %new: tensor<3xf32>, %at: tensor<2xi64>) -> tensor<9x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = tensor.extract %at[%c0] : tensor<2xi64>
  %second = tensor.extract %at[%c1] : tensor<2xi64>
  %row = arith.index_cast %first : i64 to index
  %column = arith.index_cast %second : i64 to index
  %r = tensor.insert_slice %new into %cache[%row, %column] [1, 3] [1, 2] : tensor<3xf32> into tensor<9x8xf32>
  return %r : tensor<9x8xf32>
}

func.func @scalars_from_tensors(%x: tensor<4xf32>, %s: f32) -> tensor<2x2xf32> {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %a = tensor.extract %x[%c1] : tensor<4xf32>
  %b = tensor.extract %x[%c3] : tensor<4xf32>
  %p = arith.mulf %a, %s : f32
  %elements = tensor.from_elements %a, %p, %s, %b : tensor<2x2xf32>
  %splat = tensor.splat %p : tensor<2x2xf32>
  %sum = arith.addf %elements, %splat : tensor<2x2xf32>
  %r = linalg.generic #make outs(%sum : tensor<2x2xf32>) {
  ^bb0(%out: f32):
    %e = arith.mulf %out, %b : f32
    linalg.yield %e : f32
  } -> tensor<2x2xf32>
  return %r : tensor<2x2xf32>
}

// case: shapes=5x12 range=1:3
func.func @reshapes_and_slices(%x: tensor<?x12xf32>, %step: i64) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %four = arith.constant 4 : i64
  %n = tensor.dim %x, %c0 : tensor<?x12xf32>
  %stride = arith.index_cast %step : i64 to index
  %split = tensor.expand_shape %x [[0], [1, 2]] output_shape [%n, 3, 4] : tensor<?x12xf32> into tensor<?x3x4xf32>
  %joined = tensor.collapse_shape %split [[0, 1], [2]] : tensor<?x3x4xf32> into tensor<?x4xf32>
  %e = math.exp %joined : tensor<?x4xf32>
  %rows = affine.apply affine_map<()[n] -> (n * 3)>()[%n]
  %length = arith.index_cast %rows : index to i64
  %shape = tensor.from_elements %four, %length : tensor<2xi64>
  %turned = tensor.reshape %e(%shape) : (tensor<?x4xf32>, tensor<2xi64>) -> tensor<?x?xf32>
  %part = tensor.extract_slice %turned[1, 2] [3, %n] [1, %stride] : tensor<?x?xf32> to tensor<3x?xf32>
  %r = tensor.cast %part : tensor<3x?xf32> to tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// case: shapes=3x2
func.func @pad_with_positions(%x: tensor<?x?xi32>) -> tensor<?x?xi32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?x?xi32>
  %r = tensor.pad %x low[%n, 1] high[0, 2] {
  ^bb0(%i: index, %j: index):
    %p = arith.muli %i, %j : index
    %e = arith.index_cast %p : index to i32
    tensor.yield %e : i32
  } : tensor<?x?xi32> to tensor<?x?xi32>
  return %r : tensor<?x?xi32>
}

func.func @diagonal_and_strided_maps(%x: tensor<9x9xf32>, %out: tensor<4x9xf32>) -> tensor<4x9xf32> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, i)>, affine_map<(i, j) -> (j * 2 + 1, 3)>, affine_map<(i, j) -> (j, i)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%x, %x : tensor<9x9xf32>, tensor<9x9xf32>) outs(%out : tensor<4x9xf32>) {
  ^bb0(%a: f32, %b: f32, %old: f32):
    %three = arith.constant 3 : i64
    %cube = math.fpowi %a, %three : f32, i64
    %i = linalg.index 0 : index
    %k = arith.index_cast %i : index to i32
    %f = arith.sitofp %k : i32 to f32
    %e = math.fma %cube, %b, %f : f32
    linalg.yield %e : f32
  } -> tensor<4x9xf32>
  return %r : tensor<4x9xf32>
}

func.func private @double(%x: tensor<6xf32>) -> tensor<6xf32> {
  %r = arith.addf %x, %x : tensor<6xf32>
  return %r : tensor<6xf32>
}

func.func @calls_are_inlined(%x: tensor<6xf32>, %which: i1) -> tensor<6xf32> {
  %d = func.call @double(%x) : (tensor<6xf32>) -> tensor<6xf32>
  %t = math.tanh %d : tensor<6xf32>
  %r = arith.select %which, %t, %d : tensor<6xf32>
  return %r : tensor<6xf32>
}

// case: shapes=5 range=2:5
func.func @fusion_inside_a_loop(%x: tensor<?xf32>, %count: i64) -> (tensor<?xf32>, tensor<?xf32>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %r = scf.for %i = %c0 to %count step %c1 iter_args(%y = %x) -> tensor<?xf32> : i64 {
    %s = math.sin %y : tensor<?xf32>
    %next = arith.addf %s, %x : tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  return %r, %x : tensor<?xf32>, tensor<?xf32>
}

// case: range=1:6
func.func @size_from_data(%x: tensor<8xf32>, %size: tensor<i64>) -> tensor<?xf32> {
  %raw = tensor.extract %size[] : tensor<i64>
  %n = arith.index_cast %raw : i64 to index
  %part = tensor.extract_slice %x[1] [%n] [1] : tensor<8xf32> to tensor<?xf32>
  %r = arith.negf %part : tensor<?xf32>
  return %r : tensor<?xf32>
}

// case: shapes=3x5
func.func @unit_axis_between_dynamic_ones(%x: tensor<?x?xf32>) -> tensor<?x1x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %x, %c0 : tensor<?x?xf32>
  %columns = tensor.dim %x, %c1 : tensor<?x?xf32>
  %e = math.exp %x : tensor<?x?xf32>
  %r = tensor.expand_shape %e [[0, 1], [2]] output_shape [%rows, 1, %columns] : tensor<?x?xf32> into tensor<?x1x?xf32>
  return %r : tensor<?x1x?xf32>
}
