// Scans, sorts and scatters.
// RUN: fuse-opt %s --fuse-from-tosa --fuse-decompose | FileCheck %s
// RUN: fuse-opt %s --fuse-from-tosa --fuse-to-linalg | FileCheck %s --check-prefix=LINALG --implicit-check-not="= fuse."

// CHECK-LABEL: @backwards
// CHECK: arith.extf
// CHECK: fuse.scan {{.*}} axis 0 identity [-0.000000e+00 : f32]
// CHECK: arith.truncf
// CHECK: fuse.view
// LINALG-LABEL: @backwards
// LINALG: scf.while
// LINALG: linalg.generic
func.func @backwards(%x: tensor<9xf16>) -> tensor<9xf16> {
  %y = fuse.cumsum %x axis 0 reverse : tensor<9xf16>
  return %y : tensor<9xf16>
}

// CHECK-LABEL: @bounded
// CHECK: cf.assert {{.*}} "a sorted row is longer than 100"
// CHECK: fuse.sort_by {{.*}} axis 1 capacity 128 padding [-1]
// CHECK-NOT: scf.while
// LINALG-LABEL: @bounded
// LINALG-COUNT-2: scf.while
func.func @bounded(%x: tensor<4x?xf32>) -> tensor<4x?xf32> {
  %y = fuse.sort %x axis 1 longest 100 : tensor<4x?xf32>
  return %y : tensor<4x?xf32>
}

// CHECK-LABEL: @long
// CHECK: fuse.sort_by {{.*}} capacity 2048
// CHECK: scf.while
// CHECK: fuse.sort_by bitonic {{.*}} capacity 2048
func.func @long(%x: tensor<100000xf64>) -> tensor<100000xi64> {
  %y = fuse.argsort %x axis 0 : (tensor<100000xf64>) -> tensor<100000xi64>
  return %y : tensor<100000xi64>
}

// CHECK-LABEL: @by_digits
// CHECK: scf.while
// CHECK: fuse.sort_by {{.*}} capacity 2048 {{.*}}digit_bits = 8
// CHECK: fuse.scan
// CHECK: fuse.put
func.func @by_digits(%x: tensor<100000xbf16>) -> tensor<100000xi64> {
  %y = fuse.argsort %x axis 0 : (tensor<100000xbf16>) -> tensor<100000xi64>
  return %y : tensor<100000xi64>
}

// CHECK-LABEL: @sum_of_one
// CHECK-NOT: fuse.reduce
// CHECK: arith.addf
func.func @sum_of_one(%x: tensor<1x9xf32>) -> tensor<9xf32> {
  %y = fuse.sum %x axes [0] : (tensor<1x9xf32>) -> tensor<9xf32>
  return %y : tensor<9xf32>
}

// CHECK-LABEL: @top
// CHECK-COUNT-3: arith.minui
// CHECK-NOT: fuse.sort_by
// CHECK: fuse.concat
func.func @top(%x: tensor<?xf32>) -> tensor<3xf32> {
  %y = fuse.sort %x axis 0 descending first 3 : (tensor<?xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: @few_wide_updates
// CHECK-NOT: fuse.reduce
// CHECK: fuse.put
func.func @few_wide_updates(%i: tensor<8x1xi32>, %u: tensor<8x1000000xf32>) -> tensor<8x1000000xf32> {
  %y = fuse.scatter_add %u, %i, %u axis 0
      : (tensor<8x1000000xf32>, tensor<8x1xi32>, tensor<8x1000000xf32>) -> tensor<8x1000000xf32>
  return %y : tensor<8x1000000xf32>
}

// CHECK-LABEL: @histogram
// CHECK: "scatter index out of range"
// CHECK: fuse.sort_by {{.*}}tensor<99xi32>
// CHECK: fuse.scan
// CHECK: fuse.put
func.func @histogram(%x: tensor<80xf32>, %i: tensor<99xi32>, %u: tensor<99xf32>) -> tensor<80xf32> {
  %y = fuse.scatter_add %x, %i, %u axis 0
      : (tensor<80xf32>, tensor<99xi32>, tensor<99xf32>) -> tensor<80xf32>
  return %y : tensor<80xf32>
}

// CHECK-LABEL: @few_bins
// CHECK-NOT: fuse.sort_by
// CHECK: fuse.reduce
func.func @few_bins(%x: tensor<8xf32>, %i: tensor<99xi32>, %u: tensor<99xf32>) -> tensor<8xf32> {
  %y = fuse.scatter_add %x, %i, %u axis 0
      : (tensor<8xf32>, tensor<99xi32>, tensor<99xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: @one_row_in_place
// CHECK-NOT: fuse.sort_by
// CHECK: fuse.put
func.func @one_row_in_place(%x: tensor<80x4xui8> {fuse.donated}, %i: tensor<1x1xi32>,
                            %u: tensor<1x4xui8>) -> tensor<80x4xui8> {
  %y = fuse.scatter_max %x, %i, %u axis 0
      : (tensor<80x4xui8>, tensor<1x1xi32>, tensor<1x4xui8>) -> tensor<80x4xui8>
  return %y : tensor<80x4xui8>
}

// CHECK-LABEL: @few_updates
// CHECK-NOT: fuse.sort_by
// CHECK: fuse.reduce
// CHECK: fuse.gather
func.func @few_updates(%x: tensor<2x9x4xf32>, %i: tensor<2x3xi32>, %u: tensor<2x3x4xf32>) -> tensor<2x9x4xf32> {
  %y = tosa.scatter %x, %i, %u
      : (tensor<2x9x4xf32>, tensor<2x3xi32>, tensor<2x3x4xf32>) -> tensor<2x9x4xf32>
  return %y : tensor<2x9x4xf32>
}
