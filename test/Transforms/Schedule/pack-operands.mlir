// RUN: fuse-opt %s --fuse-pack-operands | FileCheck %s

module attributes {fuse.target = "sm_90"} {

// CHECK-LABEL: func @odd_rows_are_padded
// CHECK: fuse_kernel.kernel
// CHECK: fuse_kernel.kernel
// CHECK: axes [4096, 2048, 1032, 1, 1, 1]
// CHECK: fuse_kernel.contract
func.func @odd_rows_are_padded(%X: tensor<4096x1027xf16>, %Y: tensor<1027x2048xf16>, %OUT: tensor<4096x2048xf32>) -> tensor<4096x2048xf32> {
  %result = fuse_kernel.kernel ins(%X, %Y : tensor<4096x1027xf16>, tensor<1027x2048xf16>) outs(%OUT : tensor<4096x2048xf32>) -> tensor<4096x2048xf32>
      axes [4096, 2048, 1027, 1, 1, 1] offsets ([d0 * 1027 + d1], [d0 * 2048 + d1], [d0 * 2048 + d1]) bounds [8388608] collapsed {
  ^bb0(%x: tensor<4096x1027xf16>, %y: tensor<1027x2048xf16>, %out: tensor<4096x2048xf32>):
    %a = fuse_kernel.load %x[d0, d2] : tensor<4096x1027xf16> -> f16
    %b = fuse_kernel.load %y[d2, d1] : tensor<1027x2048xf16> -> f16
    %s = fuse_kernel.contract %a, %b : (f16, f16) -> f32
    fuse_kernel.store %s, %out[d0, d1] over [0, 1, 4] : f32, tensor<4096x2048xf32>
  }
  return %result : tensor<4096x2048xf32>
}

// CHECK-LABEL: func @of_two_within_sectors_the_smaller_is_copied
// CHECK: tensor.empty() : tensor<1000x3008xf16>
// CHECK-COUNT-2: fuse_kernel.kernel
// CHECK-NOT: fuse_kernel.kernel
func.func @of_two_within_sectors_the_smaller_is_copied(%X: tensor<4096x1000xf16>, %Y: tensor<1000x3000xf16>, %OUT: tensor<4096x3000xf32>) -> tensor<4096x3000xf32> {
  %result = fuse_kernel.kernel ins(%X, %Y : tensor<4096x1000xf16>, tensor<1000x3000xf16>) outs(%OUT : tensor<4096x3000xf32>) -> tensor<4096x3000xf32>
      axes [4096, 3000, 1000, 1, 1, 1] offsets ([d0 * 1000 + d1], [d0 * 3000 + d1], [d0 * 3000 + d1]) bounds [12288000] collapsed {
  ^bb0(%x: tensor<4096x1000xf16>, %y: tensor<1000x3000xf16>, %out: tensor<4096x3000xf32>):
    %a = fuse_kernel.load %x[d0, d2] : tensor<4096x1000xf16> -> f16
    %b = fuse_kernel.load %y[d2, d1] : tensor<1000x3000xf16> -> f16
    %s = fuse_kernel.contract %a, %b : (f16, f16) -> f32
    fuse_kernel.store %s, %out[d0, d1] over [0, 1, 4] : f32, tensor<4096x3000xf32>
  }
  return %result : tensor<4096x3000xf32>
}

// CHECK-LABEL: func @a_small_product_is_not_worth_a_copy
// CHECK-COUNT-1: fuse_kernel.kernel
// CHECK-NEXT: axes [32, 32, 27, 1, 1, 1]
// CHECK-NOT: fuse_kernel.kernel
func.func @a_small_product_is_not_worth_a_copy(%X: tensor<32x27xf16>, %Y: tensor<27x32xf16>, %OUT: tensor<32x32xf32>) -> tensor<32x32xf32> {
  %result = fuse_kernel.kernel ins(%X, %Y : tensor<32x27xf16>, tensor<27x32xf16>) outs(%OUT : tensor<32x32xf32>) -> tensor<32x32xf32>
      axes [32, 32, 27, 1, 1, 1] offsets ([d0 * 27 + d1], [d0 * 32 + d1], [d0 * 32 + d1]) bounds [1024] collapsed {
  ^bb0(%x: tensor<32x27xf16>, %y: tensor<27x32xf16>, %out: tensor<32x32xf32>):
    %a = fuse_kernel.load %x[d0, d2] : tensor<32x27xf16> -> f16
    %b = fuse_kernel.load %y[d2, d1] : tensor<27x32xf16> -> f16
    %s = fuse_kernel.contract %a, %b : (f16, f16) -> f32
    fuse_kernel.store %s, %out[d0, d1] over [0, 1, 4] : f32, tensor<32x32xf32>
  }
  return %result : tensor<32x32xf32>
}

}
