// The passes from traces to launches, and the pipeline of them.

#include "mlir-fuse/Transforms/Passes.h"

#include "Transforms/Fusion/Grouping.h"
#include "Transforms/Kernel/Draft.h"
#include "Transforms/Kernel/Steps.h"
#include "mlir-fuse/Dialect/Dialect.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::fuse {
#define GEN_PASS_DEF_GENERATELOOPSPASS
#define GEN_PASS_DEF_GENERATEMETADATAPASS
#define GEN_PASS_DEF_OUTLINEPASS
#define GEN_PASS_DEF_PLANBUFFERSPASS
#define GEN_PASS_DEF_SCHEDULEPASS
#define GEN_PASS_DEF_VECTORIZEPASS
#include "mlir-fuse/Transforms/Passes.h.inc"

namespace {

enum class Stage { Outline, Schedule, Vectorize, Loops, Metadata, Buffers };

LogicalResult schedule(ModuleOp module, StringRef targetName, StringRef forced,
                       bool explain) {
  auto recorded = module->getAttrOfType<StringAttr>(targetAttrName);
  if (recorded && !targetName.empty() && recorded != targetName)
    return emitError(module.getLoc())
           << "the module is scheduled for " << recorded.getValue() << ", not "
           << targetName;
  KernelPipelineOptions defaults;
  StringRef name = recorded             ? recorded.getValue()
                   : targetName.empty() ? defaults.target
                                        : targetName;
  llvm::Expected<Target> target = Target::get(name);
  if (!target)
    return emitError(module.getLoc(), llvm::toString(target.takeError()));
  module->setAttr(targetAttrName, StringAttr::get(module.getContext(), name));
  return scheduleKernels(module, {*target, forced.str(), explain});
}

/// Takes apart a trace that has no plan: a pass that ran after fusion may have
/// changed it. Its ops then count as traces of their own.
LogicalResult dissolveIfUnplanned(TraceOp trace, Extents &extents) {
  if (!trace.getResults().empty() &&
      llvm::errorToBool(planTrace(trace, extents).takeError()))
    dissolve(trace, extents);
  return success();
}

/// Gives a trace to each primitive that is in none.
LogicalResult wrapPrimitives(ModuleOp module) {
  (void)forEachWithExtents<TraceOp>(module, dissolveIfUnplanned);
  WalkResult walk = module.walk([](Operation *op) {
    bool isBare = isPrimitive(op) && !isa<TraceOp>(op->getParentOp());
    return isBare ? WalkResult::interrupt() : WalkResult::advance();
  });
  if (!walk.wasInterrupted())
    return success();
  return groupPrimitives(module, {}, [](Grouping &grouping) {
    grouping.apply(/*wrapReductions=*/true);
  });
}

/// Takes every kernel as far as `last`.
LogicalResult advance(ModuleOp module, Stage last, StringRef target,
                      StringRef forced, bool explain) {
  if (failed(wrapPrimitives(module)) || failed(outlineTraces(module)))
    return failure();
  if (last >= Stage::Schedule &&
      failed(schedule(module, target, forced, explain)))
    return failure();
  if (last == Stage::Vectorize)
    return vectorizeKernels(module);
  if (last >= Stage::Loops && failed(generateLoops(module)))
    return failure();
  if (last >= Stage::Metadata && failed(generateMetadata(module)))
    return failure();
  if (last < Stage::Buffers)
    return success();
  shareLaunches(module);
  return planBuffers(module);
}

template <typename Base, Stage Last>
struct KernelPass : Base {
  using Base::Base;
  void runOnOperation() override {
    if (failed(advance(this->getOperation(), Last, this->target, this->schedule,
                       this->explain)))
      this->signalPassFailure();
  }
};

struct OutlinePass final
    : KernelPass<impl::OutlinePassBase<OutlinePass>, Stage::Outline> {
  using KernelPass::KernelPass;
};
struct SchedulePass final
    : KernelPass<impl::SchedulePassBase<SchedulePass>, Stage::Schedule> {
  using KernelPass::KernelPass;
};
struct VectorizePass final
    : KernelPass<impl::VectorizePassBase<VectorizePass>, Stage::Vectorize> {
  using KernelPass::KernelPass;
};
struct GenerateLoopsPass final
    : KernelPass<impl::GenerateLoopsPassBase<GenerateLoopsPass>, Stage::Loops> {
  using KernelPass::KernelPass;
};
struct GenerateMetadataPass final
    : KernelPass<impl::GenerateMetadataPassBase<GenerateMetadataPass>,
                 Stage::Metadata> {
  using KernelPass::KernelPass;
};
struct PlanBuffersPass final
    : KernelPass<impl::PlanBuffersPassBase<PlanBuffersPass>, Stage::Buffers> {
  using KernelPass::KernelPass;
};

} // namespace

void buildKernelPipeline(OpPassManager &pm,
                         const KernelPipelineOptions &options) {
  pm.addPass(createOutlinePass());
  pm.addPass(
      createSchedulePass({options.target, options.schedule, options.explain}));
  pm.addPass(createVectorizePass());
  pm.addPass(createGenerateLoopsPass());
  pm.addPass(createGenerateMetadataPass());
  pm.addPass(createPlanBuffersPass());
  pm.addPass(createCSEPass());
}

} // namespace mlir::fuse
