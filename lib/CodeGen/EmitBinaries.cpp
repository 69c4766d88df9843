// The pass that compiles converted kernels, and the stage that converts too.

#include "CodeGen/Binaries.h"
#include "CodeGen/CodeGen.h"
#include "CodeGen/Passes.h"

namespace mlir::fuse {

#define GEN_PASS_DEF_EMITBINARIESPASS
#define GEN_PASS_DEF_GENERATECODEPASS
#include "mlir-fuse/CodeGen/Passes.h.inc"

static void insertAllCodeGenDialects(DialectRegistry &registry) {
  for (Target::Kind kind :
       {Target::Kind::Cpu, Target::Kind::Amd, Target::Kind::Nvidia})
    insertCodeGenDialects(registry, kind);
}

namespace {

struct EmitBinariesPass final : impl::EmitBinariesPassBase<EmitBinariesPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    insertAllCodeGenDialects(registry);
  }

  void runOnOperation() override {
    WalkResult checked = getOperation().walk([](gpu::GPUFuncOp kernel) {
      return WalkResult(kernel.emitError(
          "expected a kernel in the LLVM dialect; run --fuse-convert-to-rocdl, "
          "-nvvm or -llvm first"));
    });
    BinaryReport report;
    if (checked.wasInterrupted() ||
        failed(generateBinaries(getOperation(), {fastMath}, report)))
      signalPassFailure();
  }
};

/// Converts inside each compilation, so that equal kernels are converted once.
struct GenerateCodePass final : impl::GenerateCodePassBase<GenerateCodePass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    insertAllCodeGenDialects(registry);
  }

  void runOnOperation() override {
    BinaryReport report;
    if (failed(generateBinaries(getOperation(), {fastMath}, report)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlir::fuse
