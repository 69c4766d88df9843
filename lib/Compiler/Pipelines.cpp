// Strings the passes together, and registers them.

#include "mlir-fuse/Compiler/Pipelines.h"

#include "CodeGen/Passes.h"
#include "Compiler/Inline.h"
#include "Compiler/Stages.h"
#include "Conversion/HostAttributes.h"
#include "Dialect/Kernel/KernelOps.h"
#include "mlir-fuse/Conversion/Passes.h"
#include "mlir-fuse/Dialect/Dialect.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Pass/PassRegistry.h"

namespace mlir::fuse {

Operation *findForeignOp(func::FuncOp function) {
  for (Operation &op : function.getOps()) {
    if ((isa_and_nonnull<FuseDialect, kernel::KernelDialect>(op.getDialect()) &&
         !isWithinOpaque(&op)) ||
        op.hasTrait<OpTrait::ConstantLike>() ||
        isa<func::ReturnOp, tensor::DimOp, tensor::CastOp, tensor::EmptyOp>(op))
      continue;
    // A scalar result is returned as the 0-d tensor that it comes from.
    if (isa<tensor::ExtractOp>(op) && op.getNumOperands() == 1 &&
        llvm::all_of(op.getUsers(), llvm::IsaPred<func::ReturnOp>))
      continue;
    if (op.getNumRegions() || op.getNumSuccessors() ||
        isa<CallOpInterface>(op) ||
        llvm::any_of(op.getOperandTypes(), llvm::IsaPred<ShapedType>) ||
        llvm::any_of(op.getResultTypes(), llvm::IsaPred<ShapedType>))
      return &op;
  }
  return nullptr;
}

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
                        << "'; lower such a program with "
                           "--fuse-fusion-pipeline and --fuse-to-linalg";
        return signalPassFailure();
      }
    }
    markAllAnalysesPreserved();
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

void addInlining(OpPassManager &pm) {
  // A function cannot be inlined while it holds StableHLO's unregistered ops.
  pm.addPass(createFromStablehloPass());
  pm.addPass(createInlinePass());
}

void buildTraceStage(OpPassManager &pm, const GpuPipelineOptions &options) {
  addInlining(pm);
  buildFusionPipeline(pm,
                      {.fusion = options.fusion, .explain = options.explain});
}

void buildLaunchStage(OpPassManager &pm, const GpuPipelineOptions &options) {
  pm.addPass(std::make_unique<RejectForeignOpsPass>());
  buildKernelPipeline(pm, {.target = options.target,
                           .schedule = options.schedule,
                           .explain = options.explain});
}

void buildGpuPipeline(OpPassManager &pm, const GpuPipelineOptions &options) {
  buildTraceStage(pm, options);
  buildLaunchStage(pm, options);
  pm.addPass(createGenerateCodePass({options.fastMath}));
}

void registerFusePasses() {
  registerFuseTransformsPasses();
  registerConversionPasses();
  registerPass(createInlinePass);
  PassRegistration<RejectForeignOpsPass>();
  registerFuseCodeGenPasses();
  PassPipelineRegistration<GpuPipelineFlags>(
      "fuse-gpu-pipeline", "Take any input to gpu.binary ops and host code",
      [](OpPassManager &pm, const GpuPipelineFlags &flags) {
        buildGpuPipeline(pm, {flags.target, flags.fusion, flags.fastMath,
                              flags.schedule, flags.explain});
      });
}

} // namespace mlir::fuse
