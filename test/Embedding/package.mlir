// The example compilers, built outside the tree from the installed package.
// RUN: rm -rf %t
// RUN: %{cmake} --install %{build} --component Passes --prefix %t/prefix > /dev/null
// DEFINE: %{configure} = %{cmake} -G Ninja -S %{source}/docs/examples/compiler \
// DEFINE:   -DCMAKE_C_COMPILER=%{cc} -DCMAKE_CXX_COMPILER=%{cxx}
// RUN: %{configure} -B %t/installed -DCMAKE_PREFIX_PATH=%t/prefix
// RUN: %{cmake} --build %t/installed
// RUN: %t/installed/tiny-compiler %s | FileCheck %s --implicit-check-not=linalg.generic
// RUN: %t/installed/tiny-compiler %{programs}/05-residual-layernorm/program.mlir \
// RUN:   | FileCheck %s --check-prefix=NORM
// RUN: %t/installed/tiny-compiler-c | FileCheck %s --check-prefix=C

// The C example of version 0.1 still builds and runs as it was.
// RUN: %{cc} %S/Inputs/TinyCompiler-0.1.c -I%t/prefix/include -I%{llvm-lib}/../include \
// RUN:   -L%t/prefix/lib -L%{llvm-lib} -Wl,-rpath,%t/prefix/lib,-rpath,%{llvm-lib} -lMLIRFuseCAPI \
// RUN:   -lMLIRCAPIFunc -lMLIRCAPIIR -lMLIR -lLLVM -lstdc++ -o %t/released
// RUN: %t/released | FileCheck %s --check-prefix=RELEASED
// RELEASED: linalg.generic
// RELEASED: // {{[1-9][0-9]*}} fusions were offered

// They need neither the code generators nor the runtime.
// RUN: ldd %t/installed/tiny-compiler | FileCheck %s --check-prefix=LINKED \
// RUN:   --implicit-check-not=CodeGen --implicit-check-not=Runtime --implicit-check-not=Executable

// With add_subdirectory, only the passes are there to be built.
// RUN: %{configure} -B %t/along -DMLIR_FUSE_SOURCE=%{source}
// RUN: %{cmake} --build %t/along --target MLIRFuseGenerated
// RUN: %{cmake} --build %t/along -- -n | FileCheck %s --check-prefix=LINKED \
// RUN:   --implicit-check-not=CodeGen --implicit-check-not=Runtime --implicit-check-not=Executable

// LINKED: libMLIRFuseConversion.so

// NORM: linalg.generic {{.+}} {fusion_group = 0 : i64}
// NORM-NOT: fusion_group = 1

// C: linalg.generic
// C: math.tanh %{{[0-9]+}} : tensor
// C: // {{[1-9][0-9]*}} fusions were offered

// CHECK: linalg.generic
// CHECK: math.exp
// CHECK-NEXT: math.log
// CHECK: linalg.generic
// CHECK: math.sin
// CHECK: = linalg.tanh ins(
func.func @main(%x: tensor<64xf32>) -> tensor<64xf32> {
  %0 = fuse.exp %x : tensor<64xf32>
  %1 = fuse.log %0 : tensor<64xf32>
  %2 = fuse.sin %1 : tensor<64xf32> loc("apart")
  %3 = linalg.tanh ins(%2 : tensor<64xf32>) outs(%2 : tensor<64xf32>) -> tensor<64xf32>
  return %3 : tensor<64xf32>
}
