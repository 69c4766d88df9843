// RUN: rm -rf %t
// RUN: fuse-compile %s --entry long_softmax --target sm_90,sm_80 --dump-dir %t/rows -o %t.fuse
// RUN: cat %t/rows/sm_90*.ptx | FileCheck %s --check-prefix=CLUSTER
// RUN: cat %t/rows/sm_80*.ptx | not grep cluster
// RUN: fuse-compile %s --entry gate --target sm_90 --dump-dir %t/gate -o %t.fuse
// RUN: cat %t/gate/*.ptx | FileCheck %s --check-prefix=GATE --implicit-check-not=rcp.rn --implicit-check-not=div.rn
// RUN: fuse-compile %s --entry negated --target sm_90 --dump-dir %t/negated -o %t.fuse
// RUN: cat %t/negated/*.ptx | FileCheck %s --check-prefix=NEGATED --implicit-check-not=neg.s32

// No workgroup stores in another's memory before that one has started.
// CLUSTER: .reqnctapercluster 8
// CLUSTER: barrier.cluster.arrive;
// CLUSTER: barrier.cluster.wait
// CLUSTER: st.shared::cluster
// CLUSTER: barrier.cluster.arrive;
// CLUSTER: barrier.cluster.wait
func.func @long_softmax(%x: tensor<64x131072xbf16>) -> tensor<64x131072xbf16> {
  %y = fuse.softmax %x axis 1 : tensor<64x131072xbf16>
  return %y : tensor<64x131072xbf16>
}

// GATE: rcp.approx.ftz.f32
func.func @gate(%x: tensor<4096xf32>) -> tensor<4096xf32> {
  %y = fuse.silu %x : tensor<4096xf32>
  return %y : tensor<4096xf32>
}

// NEGATED: %ctaid.z
// NEGATED: max.s32
func.func @negated(%x: tensor<3x8xi32>) -> tensor<8xi32> {
  %n = fuse.neg %x : (tensor<3x8xi32>) -> tensor<3x8xi32>
  %y = fuse.max %n axes [0] : (tensor<3x8xi32>) -> tensor<8xi32>
  return %y : tensor<8xi32>
}
