// Strings the passes together, and registers them.

#include "mlir-fuse/Compiler/Pipelines.h"

#include "CodeGen/Passes.h"
#include "Compiler/ForeignOps.h"
#include "Compiler/Inline.h"
#include "Compiler/NormalizeHost.h"
#include "Compiler/Stages.h"
#include "Conversion/Pipeline.h"
#include "Dialect/Fuse/Attributes.h"
#include "mlir-fuse/Target.h"
#include "mlir/Pass/PassRegistry.h"

namespace mlir::fuse {

namespace {

struct RejectForeignOpsPass final
    : PassWrapper<RejectForeignOpsPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(RejectForeignOpsPass)

  StringRef getArgument() const override { return "fuse-reject-foreign-ops"; }
  StringRef getDescription() const override {
    return "Fail on an op that fusion has left outside every trace";
  }

  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      if (Operation *op = findForeignOp(function)) {
        op->emitError() << "cannot make a kernel of '" << op->getName()
                        << "'; fuse-compile runs such an op on the host, and "
                           "--fuse-launch-pipeline leaves it as it is";
        return signalPassFailure();
      }
    }
    markAllAnalysesPreserved();
  }
};

struct AssumeCpuPass final
    : PassWrapper<AssumeCpuPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(AssumeCpuPass)

  StringRef getArgument() const override { return "fuse-assume-cpu"; }
  StringRef getDescription() const override {
    return "Let decomposition and fusion choose for the CPU alone";
  }

  void runOnOperation() override {
    getOperation()->setAttr(onlyCpuAttrName, UnitAttr::get(&getContext()));
  }
};

struct GpuPipelineFlags : PassPipelineOptions<GpuPipelineFlags> {
  Option<std::string> target{
      *this, "target", llvm::cl::desc("The chip: gfx942, sm_90, cpu, ..."),
      llvm::cl::init(GpuPipelineOptions().target)};
  Option<bool> fusion{*this, "fusion", llvm::cl::desc("Fuse primitives"),
                      llvm::cl::init(true)};
  Option<bool> fastMath{
      *this, "fast-math",
      llvm::cl::desc("Allow contraction and approximate math")};
  Option<std::string> schedule{
      *this, "schedule",
      llvm::cl::desc("Schedule fields to force on every kernel")};
  Option<bool> explain{*this, "explain",
                       llvm::cl::desc("Emit remarks on every decision")};
};

} // namespace

void buildImportStage(OpPassManager &pm, bool onlyCpu) {
  if (onlyCpu)
    pm.addPass(std::make_unique<AssumeCpuPass>());
  // A function cannot be inlined while it holds StableHLO's unregistered ops.
  pm.addPass(createFromStablehloPass());
  pm.addPass(createInlinePass());
  pm.addPass(createNormalizeHostPass());
  addImporters(pm);
}

void buildTraceStage(OpPassManager &pm, const GpuPipelineOptions &options) {
  addFusion(pm, {.fusion = options.fusion, .explain = options.explain});
}

void buildLaunchStage(OpPassManager &pm, const GpuPipelineOptions &options) {
  pm.addPass(std::make_unique<RejectForeignOpsPass>());
  buildKernelPipeline(pm, {.target = options.target,
                           .schedule = options.schedule,
                           .explain = options.explain});
}

void buildGpuPipeline(OpPassManager &pm, const GpuPipelineOptions &options) {
  // Scheduling reports a name that is no target's.
  std::optional<Target> target =
      llvm::expectedToOptional(Target::get(options.target));
  buildImportStage(pm, target && !target->isGpu());
  buildTraceStage(pm, options);
  buildLaunchStage(pm, options);
  pm.addPass(createGenerateCodePass({options.fastMath}));
}

void registerFusePasses() {
  registerFuseTransformsPasses();
  registerConversionPasses();
  registerPass(createInlinePass);
  registerPass(createNormalizeHostPass);
  PassRegistration<RejectForeignOpsPass>();
  PassRegistration<AssumeCpuPass>();
  registerFuseCodeGenPasses();
  PassPipelineRegistration<GpuPipelineFlags>(
      "fuse-gpu-pipeline", "Take any input to gpu.binary ops and host code",
      [](OpPassManager &pm, const GpuPipelineFlags &flags) {
        buildGpuPipeline(pm, {flags.target, flags.fusion, flags.fastMath,
                              flags.schedule, flags.explain});
      });
}

} // namespace mlir::fuse
