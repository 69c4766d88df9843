// The public passes from traces to launches. Each is a stage: it runs its own
// small passes, after those of any earlier stage that a kernel still lacks.

#include "Dialect/Fuse/Attributes.h"
#include "Transforms/KernelPasses.h"
#include "mlir-fuse/Target.h"
#include "mlir-fuse/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::fuse {

#define GEN_PASS_DEF_GENERATELOOPSPASS
#define GEN_PASS_DEF_GENERATEMETADATAPASS
#define GEN_PASS_DEF_OUTLINEPASS
#define GEN_PASS_DEF_PLANBUFFERSPASS
#define GEN_PASS_DEF_SCHEDULEPASS
#define GEN_PASS_DEF_VECTORIZEPASS
#include "mlir-fuse/Transforms/Passes.h.inc"

using namespace kernel;

namespace {

enum class Stage { Outline, Schedule, Vectorize, Loops, Metadata, Buffers };

/// The first stage that `op` lacks. `Vectorize` is never one: it is optional.
Stage findMissingStage(Operation *op) {
  auto function = dyn_cast<func::FuncOp>(op);
  if (isPrimitive(op) || isa<TraceOp>(op) ||
      (function && !function.isExternal() &&
       (!op->hasAttr(tracesAttrName) ||
        op->hasAttr(needsDestinationsAttrName))))
    return Stage::Outline;
  auto kernel = dyn_cast<KernelOp>(op);
  if (isa<VariantsOp>(op) ||
      (kernel && (!kernel.getSchedule() || needsSplitting(kernel))))
    return Stage::Schedule;
  if (!kernel)
    return Stage::Buffers;
  return kernel.getSharedBytes() ? Stage::Metadata : Stage::Loops;
}

bool anyKernel(ModuleOp module, function_ref<bool(KernelOp)> matches) {
  return module
      .walk<WalkOrder::PreOrder>([&](KernelOp kernel) {
        return matches(kernel) ? WalkResult::interrupt() : WalkResult::skip();
      })
      .wasInterrupted();
}

LogicalResult recordTarget(ModuleOp module, StringRef wanted) {
  auto recorded = module->getAttrOfType<StringAttr>(targetAttrName);
  if (recorded && !wanted.empty() && recorded != wanted)
    return emitError(module.getLoc())
           << "the module is scheduled for " << recorded.getValue() << ", not "
           << wanted;
  std::string name = recorded         ? recorded.str()
                     : wanted.empty() ? KernelPipelineOptions().target
                                      : wanted.str();
  if (llvm::Error error = Target::get(name).takeError())
    return emitError(module.getLoc(), llvm::toString(std::move(error)));
  module->setAttr(targetAttrName, StringAttr::get(module.getContext(), name));
  return success();
}

LogicalResult checkLoopFree(ModuleOp module) {
  WalkResult walk = module.walk([](Operation *op) -> WalkResult {
    auto kernel = dyn_cast<KernelOp>(op);
    const char *late = kernel && kernel.getGrid()      ? "loops"
                       : op->hasAttr(scheduleAttrName) ? "metadata"
                                                       : nullptr;
    if (!late)
      return success();
    return emitError(op->getLoc())
           << "cannot vectorize a kernel that already has " << late
           << "; run --fuse-vectorize before --fuse-generate-" << late;
  });
  return failure(walk.wasInterrupted());
}

template <typename Base, Stage Last>
class KernelStage : public Base {
public:
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    if (Last >= Stage::Metadata)
      insertVendorDialects(registry, this->target);
  }

  void runOnOperation() override {
    Stage first = Stage::Buffers;
    this->getOperation().template walk<WalkOrder::PreOrder>([&](Operation *op) {
      first = std::min(first, findMissingStage(op));
      return isa<KernelOp, gpu::GPUModuleOp>(op) ? WalkResult::skip()
                                                 : WalkResult::advance();
    });
    for (Stage stage : {Stage::Outline, Stage::Schedule, Stage::Vectorize,
                        Stage::Loops, Stage::Metadata, Stage::Buffers}) {
      if (stage > Last)
        break;
      bool isWanted =
          stage == Stage::Vectorize ? stage == Last : stage >= first;
      if ((stage == Stage::Schedule && failed(checkOptions())) ||
          (isWanted && failed(runStage(stage))))
        return this->signalPassFailure();
    }
  }

private:
  template <typename... Passes>
  LogicalResult runPasses(Passes... passes) {
    OpPassManager pm(ModuleOp::getOperationName());
    (pm.addPass(std::move(passes)), ...);
    return this->runPipeline(pm, this->getOperation());
  }

  LogicalResult checkOptions() {
    ModuleOp module = this->getOperation();
    if (failed(recordTarget(module, this->target)))
      return failure();
    if (llvm::Error error = Schedule().update(this->schedule))
      return emitError(module.getLoc(), llvm::toString(std::move(error)));
    return success();
  }

  LogicalResult runScheduling() {
    const std::string &forced = this->schedule;
    bool explain = this->explain;
    if (failed(runPasses(createSeparateLayoutsPass(), createSlideWindowsPass(),
                         createFindMasksPass(), createSpecializePass())))
      return failure();
    // A split leaves new kernels, which need schedules of their own.
    while (anyKernel(this->getOperation(), [](KernelOp kernel) {
      return !kernel.getSchedule() || needsSplitting(kernel);
    }))
      if (failed(
              runPasses(createFormContractionsPass({forced, explain}),
                        createFactorSumsPass(), createCollapseAxesPass(),
                        createAssumeAlignmentPass(), createPackOperandsPass(),
                        createClassifyExtentsPass({forced}),
                        createSeparateColumnsPass({forced}),
                        createChooseSchedulePass({forced}),
                        createMakeOnlinePass(), createSplitReductionsPass())))
        return failure();
    return runPasses(createNarrowTypesPass(), createEmitGuardsPass({explain}));
  }

  LogicalResult runStage(Stage stage) {
    switch (stage) {
    case Stage::Outline:
      return runPasses(createFormKernelsPass(), createUnnestReductionsPass(),
                       createHoistReciprocalsPass(), createCopyCarriedPass(),
                       createUpdateInPlacePass(),
                       createAssignDestinationsPass());
    case Stage::Schedule:
      return runScheduling();
    case Stage::Vectorize:
      if (failed(checkLoopFree(this->getOperation())))
        return failure();
      return runPasses(createAssignLayoutsPass());
    case Stage::Loops:
      return runPasses(createAssignLayoutsPass({/*vectorize=*/false}),
                       createTileLoopsPass(), createStagePass(),
                       createCopyInBulkPass(), createSpecializeWavesPass(),
                       createPipelinePass(), createDistributePass(),
                       createAllocateSharedPass());
    case Stage::Metadata:
      return runPasses(createLowerCollectivesPass(),
                       createLowerAddressesPass());
    case Stage::Buffers:
      return runPasses(createMergeLaunchesPass(), createBufferizePass());
    }
    llvm_unreachable("every stage is handled");
  }
};

struct OutlinePass final
    : KernelStage<fuse::impl::OutlinePassBase<OutlinePass>, Stage::Outline> {
  using KernelStage::KernelStage;
};
struct SchedulePass final
    : KernelStage<fuse::impl::SchedulePassBase<SchedulePass>, Stage::Schedule> {
  using KernelStage::KernelStage;
};
struct VectorizePass final
    : KernelStage<fuse::impl::VectorizePassBase<VectorizePass>,
                  Stage::Vectorize> {
  using KernelStage::KernelStage;
};
struct GenerateLoopsPass final
    : KernelStage<fuse::impl::GenerateLoopsPassBase<GenerateLoopsPass>,
                  Stage::Loops> {
  using KernelStage::KernelStage;
};
struct GenerateMetadataPass final
    : KernelStage<fuse::impl::GenerateMetadataPassBase<GenerateMetadataPass>,
                  Stage::Metadata> {
  using KernelStage::KernelStage;
};
struct PlanBuffersPass final
    : KernelStage<fuse::impl::PlanBuffersPassBase<PlanBuffersPass>,
                  Stage::Buffers> {
  using KernelStage::KernelStage;
};

} // namespace

void buildKernelPipeline(OpPassManager &pm,
                         const KernelPipelineOptions &options) {
  pm.addPass(createOutlinePass());
  pm.addPass(
      createSchedulePass({options.target, options.schedule, options.explain}));
  pm.addPass(createVectorizePass());
  pm.addPass(createGenerateLoopsPass());
  pm.addPass(createGenerateMetadataPass({options.target}));
  pm.addPass(createPlanBuffersPass({options.target}));
  pm.addPass(createCSEPass());
}

} // namespace mlir::fuse
