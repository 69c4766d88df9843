// DEFINE: %{opt} = mlir-opt %s --load-dialect-plugin=%{build}/lib/MLIRFusePlugin.so
// RUN: %{opt} --pass-pipeline='builtin.module(fuse-fusion-pipeline)' | FileCheck %s --check-prefix=FUSED
// RUN: %{opt} --pass-pipeline='builtin.module(fuse-fusion-pipeline{fusion=false})' | FileCheck %s --check-prefix=APART
// RUN: %{opt} --pass-pipeline='builtin.module(fuse-launch-pipeline{target=sm_90})' \
// RUN:   | mlir-opt | FileCheck %s --check-prefix=LAUNCH

// FUSED: fuse.trace
// FUSED-NOT: fuse.trace

// APART-COUNT-2: fuse.trace

// An mlir-opt without the plugin reads this, so no fuse op is left in it.
// LAUNCH: gpu.container_module
// LAUNCH-DAG: gpu.module @[[MODULE:[a-z0-9]+]]
// LAUNCH-DAG: gpu.launch_func async [{{.+}}] @[[MODULE]]::

func.func @main(%x: tensor<64x128xf32>) -> tensor<64xf32> {
  %0 = fuse.tanh %x : tensor<64x128xf32>
  %1 = fuse.sum %0 axes [1] : (tensor<64x128xf32>) -> tensor<64xf32>
  return %1 : tensor<64xf32>
}
