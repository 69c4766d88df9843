// Lowers the ops that threads carry out together to the chip's instructions.

#include "Target/MatrixFeatures.h"
#include "Transforms/Kernel/IndexedKernel.h"
#include "Transforms/KernelPasses.h"
#include "Transforms/Tile/Collectives.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_LOWERCOLLECTIVESPASS
#include "Transforms/KernelPasses.h.inc"

void insertVendorDialects(DialectRegistry &registry, StringRef name) {
  std::optional<Target> target = llvm::expectedToOptional(Target::get(name));
  if (!target || target->kind == Target::Kind::Nvidia)
    insertNvvmDialect(registry);
  if (!target || target->kind == Target::Kind::Amd)
    insertAmdgpuDialect(registry);
}

/// Groups the all-reduces of `block` that can wait for one another.
static void lowerAllReducesIn(Block &block, const Schedule &schedule,
                              const Target &target) {
  SmallVector<SmallVector<AllReduceOp>> batches(1);
  auto formOf = [](AllReduceOp op) {
    return std::tuple(op.getThreads(), op.getStride(), op.getFirstOnly());
  };
  for (Operation &op : block) {
    auto all = dyn_cast<AllReduceOp>(op);
    ArrayRef<AllReduceOp> batch = batches.back();
    if (!batch.empty() && ((all ? formOf(all) != formOf(batch.front())
                                : op.getNumRegions() > 0) ||
                           llvm::any_of(op.getOperands(), [&](Value operand) {
                             return llvm::is_contained(
                                 batch, operand.getDefiningOp<AllReduceOp>());
                           })))
      batches.emplace_back();
    if (all)
      batches.back().push_back(all);
  }
  for (ArrayRef<AllReduceOp> batch : batches)
    if (!batch.empty())
      lowerAllReduces(batch, schedule, target);
}

static bool isNvidias(Intrinsic intrinsic) {
  return intrinsic == Intrinsic::MmaSync || intrinsic == Intrinsic::Wgmma;
}

static bool isForProducers(Operation *op) {
  return isa<InitSignalOp, ArriveOp, AwaitSignalOp, SetRegistersOp, UnitCountOp,
             PinOp, TensorMapOp, BulkCopyOp>(op);
}

static LogicalResult lowerCollectives(KernelOp kernel, const Target &target) {
  Schedule schedule = *kernel.getSchedule();
  CodeGenFeatures features = getCodeGenFeatures(target);
  if ((schedule.cluster > 1 && !features.hasClusters) ||
      (schedule.lookBack && !features.letsWorkgroupsWait))
    return kernel.emitOpError("has workgroups that wait for one another, "
                              "which they cannot on ")
           << target.name;
  llvm::SmallSetVector<Block *, 4> reducing;
  SmallVector<Operation *> ops;
  kernel.walk([&](Operation *op) {
    if (isa<AllReduceOp>(op))
      reducing.insert(op->getBlock());
    if (isa<MmaOp, LoadMatricesOp, CopyOp, CommitCopiesOp, AwaitCopiesOp,
            AwaitProductsOp, WaveBarrierOp, BallotOp>(op) ||
        isForProducers(op))
      ops.push_back(op);
  });
  for (Block *block : reducing)
    lowerAllReducesIn(*block, schedule, target);

  bool hasCopies = llvm::any_of(ops, llvm::IsaPred<CopyOp>);
  bool isNvidia = target.kind == Target::Kind::Nvidia;
  bool loadsDirectly = getMatrixFeatures(target).unit == MatrixUnit::Cdna4;
  for (Operation *op : ops) {
    ImplicitLocOpBuilder b(op->getLoc(), op);
    auto mma = dyn_cast<MmaOp>(op);
    auto copy = dyn_cast<CopyOp>(op);
    bool isDirect = copy && loadsDirectly && copy.getBytes() == pieceBytes;
    if (mma ? !target.isGpu() || isNvidias(mma.getIntrinsic()) != isNvidia
            : (isa<LoadMatricesOp, CopyOp>(op) || isForProducers(op)) &&
                  !isNvidia && !isDirect)
      return op->emitOpError("has no instruction on ") << target.name;
    if (isa<BallotOp>(op) &&
        !op->getResult(0).getType().isInteger(target.waveSize))
      return op->emitOpError("expected a bit for each thread of a wave");
    auto bulk = dyn_cast<BulkCopyOp>(op);
    if (bulk && !bulk.getSignal())
      return op->emitOpError("needs --fuse-specialize-waves first");
    if (bulk)
      createNvvmBulkCopy(b, bulk);
    else if (auto map = dyn_cast<TensorMapOp>(op))
      map.replaceAllUsesWith(createNvvmTensorMap(b, map, schedule));
    else if (mma && isNvidia)
      op->replaceAllUsesWith(createNvvmMma(b, mma));
    else if (mma)
      op->getResult(0).replaceAllUsesWith(createAmdgpuMma(b, mma));
    else if (auto ballot = dyn_cast<BallotOp>(op))
      ballot.replaceAllUsesWith(isNvidia ? createNvvmBallot(b, ballot)
                                         : createAmdgpuBallot(b, ballot));
    else if (auto load = dyn_cast<LoadMatricesOp>(op))
      op->replaceAllUsesWith(createNvvmLoadMatrices(b, load));
    else if (isNvidia)
      op->replaceAllUsesWith(createNvvmAsync(
          b, op, hasCopies, schedule.tiling.intrinsic == Tiling::Wgmma));
    else if (copy)
      createAmdgpuCopy(b, copy, target.waveSize);
    else if (hasCopies && isa<AwaitCopiesOp>(op))
      createAmdgpuAwaitCopies(b);
    else if (target.kind == Target::Kind::Amd && isa<WaveBarrierOp>(op))
      LLVM::FenceOp::create(b, LLVM::AtomicOrdering::acq_rel, "wavefront");
    else if (target.kind == Target::Kind::Amd &&
             isa<CommitCopiesOp, AwaitProductsOp>(op))
      createAmdgpuSchedulingBarrier(b);
    if (isa<AwaitProductsOp>(op))
      op->replaceAllUsesWith(op->getOperands());
    op->erase();
  }
  return success();
}

namespace {
struct LowerCollectivesPass final
    : impl::LowerCollectivesPassBase<LowerCollectivesPass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(
            forEachKernelAt(getOperation(), Level::Threads, lowerCollectives)))
      signalPassFailure();
  }
  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    insertVendorDialects(registry, "");
  }
};
} // namespace

} // namespace mlir::fuse::kernel
