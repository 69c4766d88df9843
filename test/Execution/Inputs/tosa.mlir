// TOSA ops, for test_importers.py.

!f = tensor<6x9xf32>
!i = tensor<6x9xi32>
!b = tensor<6x9xi1>

func.func @float_arithmetic(%x: tensor<6x9xf32>, %y: tensor<1x9xf32>) -> (tensor<6x9xf32>, tensor<6x9xf32>) {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %0 = tosa.abs %x : (!f) -> !f
  %1 = tosa.pow %0, %y : (!f, tensor<1x9xf32>) -> !f
  %2 = tosa.log %1 : (!f) -> !f
  %3 = tosa.sin %2 : (!f) -> !f
  %4 = tosa.cos %3 : (!f) -> !f
  %5 = tosa.rsqrt %4 : (!f) -> !f
  %6 = tosa.reciprocal %5 : (!f) -> !f
  %7 = tosa.erf %6 : (!f) -> !f
  %8 = tosa.negate %7, %zero, %zero : (!f, tensor<1xf32>, tensor<1xf32>) -> !f
  %9 = tosa.exp %8 : (!f) -> !f
  %10 = tosa.tanh %9 : (!f) -> !f
  %up = tosa.ceil %x : (!f) -> !f
  %down = tosa.floor %2 : (!f) -> !f
  %gap = tosa.sub %up, %down : (!f, !f) -> !f
  %same = tosa.identity %gap : (!f) -> !f
  return %10, %same : !f, !f
}

// case: range=-3:3 special=0.3
func.func @nan_modes(%x: tensor<6x9xf32>, %y: tensor<6x9xf32>)
    -> (tensor<6x9xf32>, tensor<6x9xf32>, tensor<6x9xf32>, tensor<6x9xf32>) {
  %0 = tosa.maximum %x, %y : (!f, !f) -> !f
  %1 = tosa.minimum %x, %y {nan_mode = IGNORE} : (!f, !f) -> !f
  %2 = tosa.clamp %x {min_val = -1.0 : f32, max_val = 1.5 : f32} : (!f) -> !f
  %3 = tosa.clamp %x {min_val = -1.0 : f32, max_val = 1.5 : f32, nan_mode = IGNORE} : (!f) -> !f
  return %0, %1, %2, %3 : !f, !f, !f, !f
}

// case: range=-3:3 special=0.3
func.func @reductions_with_nan(%x: tensor<6x9xf32>) -> (tensor<6x1xf32>, tensor<6x1xf32>, tensor<6xi32>, tensor<6xi32>) {
  %0 = tosa.reduce_max %x {axis = 1 : i32} : (!f) -> tensor<6x1xf32>
  %1 = tosa.reduce_min %x {axis = 1 : i32, nan_mode = IGNORE} : (!f) -> tensor<6x1xf32>
  %2 = tosa.argmax %x {axis = 1 : i32} : (!f) -> tensor<6xi32>
  %3 = tosa.argmax %x {axis = 1 : i32, nan_mode = IGNORE} : (!f) -> tensor<6xi32>
  return %0, %1, %2, %3 : tensor<6x1xf32>, tensor<6x1xf32>, tensor<6xi32>, tensor<6xi32>
}

// case: range=-3:3
func.func @logic_and_reductions(%x: tensor<6x9xi32>, %y: tensor<6x9xi32>)
    -> (tensor<1x9xi1>, tensor<1x9xi1>, tensor<1x9xi32>, tensor<1x9xi32>) {
  %eq = tosa.equal %x, %y : (!i, !i) -> !b
  %gt = tosa.greater %x, %y : (!i, !i) -> !b
  %ge = tosa.greater_equal %y, %x : (!i, !i) -> !b
  %not = tosa.logical_not %eq : (!b) -> !b
  %or = tosa.logical_or %not, %gt : (!b, !b) -> !b
  %and = tosa.logical_and %eq, %ge : (!b, !b) -> !b
  %xor = tosa.logical_xor %and, %gt : (!b, !b) -> !b
  %s = tosa.select %xor, %x, %y : (!b, !i, !i) -> !i
  %all = tosa.reduce_all %or {axis = 0 : i32} : (!b) -> tensor<1x9xi1>
  %any = tosa.reduce_any %and {axis = 0 : i32} : (!b) -> tensor<1x9xi1>
  %sum = tosa.reduce_sum %s {axis = 0 : i32} : (!i) -> tensor<1x9xi32>
  %product = tosa.reduce_product %s {axis = 0 : i32} : (!i) -> tensor<1x9xi32>
  return %all, %any, %sum, %product : tensor<1x9xi1>, tensor<1x9xi1>, tensor<1x9xi32>, tensor<1x9xi32>
}

// case: range=-100000:100000
func.func @integer_arithmetic(%x: tensor<6x9xi32>, %y: tensor<6x9xi32>)
    -> (tensor<6x9xi32>, tensor<6x9xi32>, tensor<6x9xi32>, tensor<6x9xi32>, tensor<6x9xi32>) {
  %mask = "tosa.const"() <{values = dense<15> : tensor<1x1xi32>}> : () -> tensor<1x1xi32>
  %nine = "tosa.const"() <{values = dense<9> : tensor<1xi8>}> : () -> tensor<1xi8>
  %count = tosa.bitwise_and %y, %mask : (!i, tensor<1x1xi32>) -> !i
  %left = tosa.logical_left_shift %x, %count : (!i, !i) -> !i
  %right = tosa.logical_right_shift %x, %count : (!i, !i) -> !i
  %signed = tosa.arithmetic_right_shift %x, %count {round = false} : (!i, !i) -> !i
  %rounded = tosa.arithmetic_right_shift %x, %count {round = true} : (!i, !i) -> !i
  %mixed = tosa.bitwise_xor %left, %right : (!i, !i) -> !i
  %inverse = tosa.bitwise_not %signed : (!i) -> !i
  %zeros = tosa.clz %inverse : (!i) -> !i
  %odd = tosa.bitwise_or %count, %mask : (!i, tensor<1x1xi32>) -> !i
  %quotient = tosa.intdiv %x, %odd : (!i, !i) -> !i
  %scaled = tosa.mul %x, %y, %nine : (!i, !i, tensor<1xi8>) -> !i
  return %mixed, %rounded, %zeros, %quotient, %scaled : !i, !i, !i, !i, !i
}

func.func @casts(%x: tensor<6x9xf32>) -> (tensor<6x9xi8>, tensor<6x9xi32>, tensor<6x9xf16>) {
  %none = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %hundred = "tosa.const"() <{values = dense<100.0> : tensor<1x1xf32>}> : () -> tensor<1x1xf32>
  %huge = "tosa.const"() <{values = dense<2.0e9> : tensor<1x1xf32>}> : () -> tensor<1x1xf32>
  %a = tosa.mul %x, %hundred, %none : (!f, tensor<1x1xf32>, tensor<1xi8>) -> !f
  %b = tosa.mul %x, %huge, %none : (!f, tensor<1x1xf32>, tensor<1xi8>) -> !f
  %0 = tosa.cast %a : (!f) -> tensor<6x9xi8>
  %1 = tosa.cast %b : (!f) -> !i
  %2 = tosa.cast %0 : (tensor<6x9xi8>) -> tensor<6x9xf16>
  return %0, %1, %2 : tensor<6x9xi8>, !i, tensor<6x9xf16>
}

// case: range=-128:128
func.func @quantized(%a: tensor<2x5x7xi8>, %b: tensor<2x7x3xi8>, %table: tensor<256xi8>) -> tensor<2x5x3xi8> {
  %three = "tosa.const"() <{values = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %low = "tosa.const"() <{values = dense<-20> : tensor<1xi8>}> : () -> tensor<1xi8>
  %zero = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %factors = "tosa.const"() <{values = dense<[1073741824, 1518500250, 2000000000]> : tensor<3xi32>}> : () -> tensor<3xi32>
  %shifts = "tosa.const"() <{values = dense<[36, 38, 40]> : tensor<3xi8>}> : () -> tensor<3xi8>
  %0 = tosa.matmul %a, %b, %three, %low : (tensor<2x5x7xi8>, tensor<2x7x3xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x5x3xi32>
  %1 = tosa.rescale %0, %factors, %shifts, %zero, %low
      {scale32 = true, rounding_mode = DOUBLE_ROUND, per_channel = true, input_unsigned = false, output_unsigned = false}
      : (tensor<2x5x3xi32>, tensor<3xi32>, tensor<3xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<2x5x3xi8>
  %2 = tosa.negate %1, %three, %low : (tensor<2x5x3xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2x5x3xi8>
  %3 = tosa.table %2, %table : (tensor<2x5x3xi8>, tensor<256xi8>) -> tensor<2x5x3xi8>
  return %3 : tensor<2x5x3xi8>
}

// case: range=-32768:32768
func.func @interpolating_table(%x: tensor<50xi16>, %table: tensor<513xi16>) -> tensor<50xi32> {
  %0 = tosa.table %x, %table : (tensor<50xi16>, tensor<513xi16>) -> tensor<50xi32>
  return %0 : tensor<50xi32>
}

// case: shapes=4x6
func.func @layout(%x: tensor<?x6xf32>, %fill: tensor<1xf32>) -> tensor<?x3xf32> {
  %padding = tosa.const_shape {values = dense<[1, 0, 2, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %start = tosa.const_shape {values = dense<[1, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %size = tosa.const_shape {values = dense<[-1, 12]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %times = tosa.const_shape {values = dense<[2, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %shape = tosa.const_shape {values = dense<[-1, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.pad %x, %padding, %fill : (tensor<?x6xf32>, !tosa.shape<4>, tensor<1xf32>) -> tensor<?x9xf32>
  %1 = tosa.reverse %0 {axis = 0 : i32} : (tensor<?x9xf32>) -> tensor<?x9xf32>
  %2 = tosa.concat %0, %1 {axis = 1 : i32} : (tensor<?x9xf32>, tensor<?x9xf32>) -> tensor<?x18xf32>
  %3 = tosa.slice %2, %start, %size : (tensor<?x18xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<?x12xf32>
  %4 = tosa.tile %3, %times : (tensor<?x12xf32>, !tosa.shape<2>) -> tensor<?x24xf32>
  %5 = tosa.reshape %4, %shape : (tensor<?x24xf32>, !tosa.shape<2>) -> tensor<?x3xf32>
  return %5 : tensor<?x3xf32>
}

// case: range=0:7
func.func @gather_rows(%values: tensor<2x7x4xf32>, %ids: tensor<2x5xi32>) -> tensor<2x5x4xf32> {
  %0 = tosa.gather %values, %ids : (tensor<2x7x4xf32>, tensor<2x5xi32>) -> tensor<2x5x4xf32>
  return %0 : tensor<2x5x4xf32>
}

func.func @convolution(%x: tensor<1x6x6x2xf32>, %w: tensor<3x2x2x2xf32>, %bias: tensor<3xf32>) -> tensor<1x6x6x3xf32> {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %0 = tosa.conv2d %x, %w, %bias, %zero, %zero
      {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 0, 0, 1>, stride = array<i64: 1, 1>}
      : (tensor<1x6x6x2xf32>, tensor<3x2x2x2xf32>, tensor<3xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x6x6x3xf32>
  %1 = tosa.sigmoid %0 : (tensor<1x6x6x3xf32>) -> tensor<1x6x6x3xf32>
  return %1 : tensor<1x6x6x3xf32>
}
