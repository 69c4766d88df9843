// A trace as mlir_fuse.save has written it since version 0.1, of that version's ops.
func.func @main(%x0: tensor<2x3xf32>, %x1: tensor<3xf32>) -> (tensor<3xf32>) {
  %v0 = arith.constant 5.00000000e-01 : f32
  %v1 = arith.constant 3 : i64
  %v2 = arith.constant 2 : index
  %v3 = arith.constant 0 : index
  %v4 = arith.constant 2 : i64
  %v5 = arith.constant 5.00000000e+00 : f32
  %v6 = arith.constant 200 : i8
  %r0 = fuse.stream -> tensor<3xf32> {
    %t2 = fuse.mul %x0, %x1 : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
    %t3 = fuse.full %v0 : f32 to tensor<1x3xf32>
    %t4 = fuse.concat %t2, %t3 axis 0 : (tensor<2x3xf32>, tensor<1x3xf32>) -> tensor<3x3xf32>
    %t5 = fuse.iota axis 0 : tensor<2xi64>
    %t6 = fuse.sub %t5, %v1 : (tensor<2xi64>, i64) -> tensor<2xi64>
    %t7 = fuse.cast %t6 : (tensor<2xi64>) -> tensor<2xf32>
    %t8 = fuse.reshape %t7 : tensor<2xf32> to tensor<1x2xf32>
    %t9 = fuse.update_slice %t8 into %t4 offsets [%v2, %v3] steps [1, 2] : tensor<1x2xf32> into tensor<3x3xf32>
    %t10 = fuse.transpose %t9 axes [1, 0] : (tensor<3x3xf32>) -> tensor<3x3xf32>
    %t11 = fuse.flip %t10 axes [0] : (tensor<3x3xf32>) -> tensor<3x3xf32>
    %t12 = fuse.reshape %t11 : tensor<3x3xf32> to tensor<9xf32>
    %t13 = fuse.iota axis 0 : tensor<3xi64>
    %t14 = fuse.mul %t13, %v4 : (tensor<3xi64>, i64) -> tensor<3xi64>
    %t15 = fuse.take %t12, %t14 axis 0 : (tensor<9xf32>, tensor<3xi64>) -> tensor<3xf32>
    %t16 = fuse.sum %t9 axes [1] : (tensor<3x3xf32>) -> tensor<3xf32>
    %t17 = fuse.gt %t15, %v5 : (tensor<3xf32>, f32) -> tensor<3xi1>
    %t18 = fuse.cast %t17 : (tensor<3xi1>) -> tensor<3xui8>
    %t19 = fuse.add %t18, %v6 : (tensor<3xui8>, i8) -> tensor<3xui8>
    %t20 = fuse.cast %t19 : (tensor<3xui8>) -> tensor<3xf32>
    %t21 = fuse.add %t16, %t20 : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    fuse.yield %t21 : tensor<3xf32>
  }
  return %r0 : tensor<3xf32>
}
