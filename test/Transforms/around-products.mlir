// RUN: fuse-opt %s --split-input-file --fuse-fusion-pipeline=explain -o /dev/null 2>&1 \
// RUN:   | grep -E 'trace [0-9]+: ' | FileCheck %s --implicit-check-not='trace 2'

// The gradient of a norm sums along rows and along columns. The product before
// it runs once, and stores one narrow value.
// CHECK: trace 0: {{.*}} writes 8.39 MB to 1
// CHECK: trace 1: {{.*}} reads 16.8 MB from 3 tensors, writes 8.39 MB to 2
func.func @norm_gradient(%g: tensor<8192x512xbf16>, %w: tensor<512x512xbf16>,
    %x: tensor<8192x512xbf16>, %scale: tensor<512xf32>)
    -> (tensor<8192x512xbf16>, tensor<512xf32>) {
  %p = fuse.matmul %g, %w : (tensor<8192x512xbf16>, tensor<512x512xbf16>) -> tensor<8192x512xbf16>
  %dy = fuse.cast %p : (tensor<8192x512xbf16>) -> tensor<8192x512xf32>
  %wide = fuse.cast %x : (tensor<8192x512xbf16>) -> tensor<8192x512xf32>
  %both = fuse.mul %dy, %wide : tensor<8192x512xf32>
  %columns = fuse.sum %both axes [0] : (tensor<8192x512xf32>) -> tensor<512xf32>
  %scaled = fuse.mul %dy, %scale : (tensor<8192x512xf32>, tensor<512xf32>) -> tensor<8192x512xf32>
  %terms = fuse.mul %scaled, %wide : tensor<8192x512xf32>
  %rows = fuse.sum %terms axes [1] keepdims : (tensor<8192x512xf32>) -> tensor<8192x1xf32>
  %along = fuse.mul %wide, %rows : (tensor<8192x512xf32>, tensor<8192x1xf32>) -> tensor<8192x512xf32>
  %dx = fuse.sub %scaled, %along : tensor<8192x512xf32>
  %narrow = fuse.cast %dx : (tensor<8192x512xf32>) -> tensor<8192x512xbf16>
  return %narrow, %columns : tensor<8192x512xbf16>, tensor<512xf32>
}

// -----

// Lanes share less of a random number's work after a product than in a map.
// CHECK: trace 0: 3 ops (extf, mulf, reduce, addf, truncf)
// CHECK: trace 1: {{.*}} mului_extended
func.func @dropout(%x: tensor<8192x512xbf16>, %w: tensor<512x2048xbf16>, %gate: tensor<8192x2048xbf16>,
    %seed: tensor<i64>, %offset: tensor<i64>, %rate: tensor<f64>) -> tensor<8192x2048xbf16> {
  %p = fuse.matmul %x, %w : (tensor<8192x512xbf16>, tensor<512x2048xbf16>) -> tensor<8192x2048xbf16>
  %kept = fuse.random_bernoulli %seed, %offset, %rate sizes [8192, 2048]
      : (tensor<i64>, tensor<i64>, tensor<f64>) -> tensor<8192x2048xi1>
  %mask = fuse.cast %kept : (tensor<8192x2048xi1>) -> tensor<8192x2048xbf16>
  %gated = fuse.mul %p, %gate : tensor<8192x2048xbf16>
  %y = fuse.mul %gated, %mask : tensor<8192x2048xbf16>
  return %y : tensor<8192x2048xbf16>
}

// -----

// The scores have a trace with a plan, also once the sum over the batch has
// taken some of its maps. One without a plan would report no traffic.
// CHECK: trace 0: {{.*}} writes 83.9 MB to 2
// CHECK: trace 1: {{.*}} reads 67.1 MB from 1
func.func @bias_gradient(%q: tensor<128x512x64xf32>, %k: tensor<128x64x512xf32>,
    %v: tensor<128x512x64xf32>, %bias: tensor<1x8x512x512xbf16>, %fill: tensor<f32>,
    %rows: tensor<1x1x512x1xi1>) -> (tensor<1x8x512x512xf32>, tensor<128x512x64xf32>) {
  %seen = fuse.broadcast %rows to [16, 1, 512, 512] : (tensor<1x1x512x1xi1>) -> tensor<16x1x512x512xi1>
  %0 = fuse.cast %bias : (tensor<1x8x512x512xbf16>) -> tensor<1x8x512x512xf32>
  %1 = fuse.select %seen, %0, %fill
      : (tensor<16x1x512x512xi1>, tensor<1x8x512x512xf32>, tensor<f32>) -> tensor<16x8x512x512xf32>
  %2 = fuse.cast %1 : (tensor<16x8x512x512xf32>) -> tensor<16x8x512x512xbf16>
  %flat = fuse.matmul %q, %k : (tensor<128x512x64xf32>, tensor<128x64x512xf32>) -> tensor<128x512x512xf32>
  %scores = fuse.reshape %flat : tensor<128x512x512xf32> to tensor<16x8x512x512xf32>
  %masked = fuse.cast %2 : (tensor<16x8x512x512xbf16>) -> tensor<16x8x512x512xf32>
  %3 = fuse.add %scores, %masked : tensor<16x8x512x512xf32>
  %4 = fuse.cast %3 : (tensor<16x8x512x512xf32>) -> tensor<16x8x512x512xbf16>
  %5 = fuse.cast %4 : (tensor<16x8x512x512xbf16>) -> tensor<16x8x512x512xf32>
  %6 = fuse.cast %5 : (tensor<16x8x512x512xf32>) -> tensor<16x8x512x512xbf16>
  %7 = fuse.cast %6 : (tensor<16x8x512x512xbf16>) -> tensor<16x8x512x512xf32>
  %total = fuse.sum %7 axes [0] keepdims : (tensor<16x8x512x512xf32>) -> tensor<1x8x512x512xf32>
  %weights = fuse.reshape %masked : tensor<16x8x512x512xf32> to tensor<128x512x512xf32>
  %mixed = fuse.matmul %weights, %v : (tensor<128x512x512xf32>, tensor<128x512x64xf32>) -> tensor<128x512x64xf32>
  return %total, %mixed : tensor<1x8x512x512xf32>, tensor<128x512x64xf32>
}
