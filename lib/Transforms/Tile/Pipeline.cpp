// Software pipelining. The buffers of a loop become a ring of stages. While one
// tile is multiplied, a later one goes into a stage that all waves had left by
// the last barrier. With one stage, the next tile waits in registers until a
// second barrier.

#include "Transforms/Kernel/IndexedKernel.h"
#include "Transforms/KernelPasses.h"
#include "Transforms/Tile/Fills.h"
#include "mlir/IR/Matchers.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_PIPELINEPASS
#include "Transforms/KernelPasses.h.inc"

namespace {

using Operations = SmallVector<Operation *>;

/// The body of an innermost loop that fills buffers, in three parts that meet
/// in those buffers alone.
struct StagedLoop {
  static std::optional<StagedLoop> match(scf::ForOp loop);

  scf::ForOp loop;
  /// What issues the loads, what waits for them and stores, and the rest.
  Operations start, finish, consume;
  SmallVector<AllocOp> buffers;
};

std::optional<StagedLoop> StagedLoop::match(scf::ForOp loop) {
  if (!loop.getOps<scf::ForOp>().empty() ||
      !matchPattern(loop.getStep(), m_One()) ||
      loop.getInductionVar().getType().isIndex())
    return std::nullopt;
  StagedLoop staged{loop};
  Operations writes;
  for (AcquireOp acquire : loop.getOps<AcquireOp>()) {
    writes.append(findWrites(acquire));
    for (Value each : acquire.getBuffers()) {
      auto buffer = each.getDefiningOp<AllocOp>();
      if (!buffer || loop->isAncestor(buffer) ||
          llvm::any_of(buffer->getUsers(), [&](Operation *user) {
            return !isa<DeallocOp>(user) && user->getParentOp() != loop;
          }))
        return std::nullopt;
      staged.buffers.push_back(buffer);
    }
  }
  std::optional<DenseSet<Operation *>> fill = findSources(writes, loop);
  if (writes.empty() || !fill)
    return std::nullopt;
  DenseSet<Operation *> start = *findSources(
      llvm::filter_to_vector(*fill, llvm::IsaPred<LoadOp, AsyncCopyOp>), loop);
  for (Operation &op : loop.getBody()->without_terminator()) {
    if (fill->contains(&op))
      (start.contains(&op) ? staged.start : staged.finish).push_back(&op);
    if (!llvm::is_contained(writes, &op) && !isa<AcquireOp, ReleaseOp>(op))
      staged.consume.push_back(&op);
  }
  return staged;
}

/// Whether all that `loop` does with what it carries is to add products to it.
bool onlyMultiplies(scf::ForOp loop) {
  return llvm::hasSingleElement(loop.getOps<AwaitProductsOp>()) &&
         llvm::all_of(loop.getRegionIterArgs(), [](Value sums) {
           return llvm::all_of(sums.getUsers(), llvm::IsaPred<ContractOp>);
         });
}

class Pipeliner {
public:
  Pipeliner(StagedLoop staged, const Tiling &tiling)
      : staged(std::move(staged)), loop(this->staged.loop),
        stages(tiling.stages),
        isAsynchronous(tiling.intrinsic == Tiling::Wgmma),
        lagging(stages > 3 && onlyMultiplies(loop) ? findLastAwait(loop)
                                                   : nullptr),
        ahead(std::max<int64_t>(stages - (lagging ? 2 : 1), 1)),
        masksCopies(!tiling.isAmds()), b(loop.getLoc(), loop),
        begin{&b, loop.getLowerBound()}, end{&b, loop.getUpperBound()} {}

  void run();

private:
  IRMapping mapStep(Number step, Number stage);
  IRMapping startTransfer(Number step);
  void finishTransfer(IRMapping &mapping);
  Values runStep(Number step, ValueRange state);

  StagedLoop staged;
  scf::ForOp loop;
  int64_t stages;
  /// Whether products go on after their op, and the wait of those that may
  /// outlast their step.
  bool isAsynchronous;
  AwaitProductsOp lagging;
  /// How many tiles are in flight.
  int64_t ahead;
  bool masksCopies;
  ImplicitLocOpBuilder b;
  Number begin, end;
};

IRMapping Pipeliner::mapStep(Number step, Number stage) {
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), step.value);
  Value slot = (stage % stages).value;
  for (AllocOp buffer : staged.buffers)
    mapping.map(
        buffer.getResult(),
        SelectStageOp::create(b, buffer.getType().withStages(1), buffer, slot)
            .getResult());
  return mapping;
}

/// Past the end, the last tile is asked for again, which keeps branches out of
/// the loop. Only NVIDIA's asynchronous copies can be masked for free.
IRMapping Pipeliner::startTransfer(Number step) {
  IRMapping mapping = mapStep(step.min(end - 1), step);
  for (Operation *op : staged.start) {
    auto copy = dyn_cast<AsyncCopyOp>(op);
    if (!copy || !masksCopies) {
      b.clone(*op, mapping);
      continue;
    }
    Value mask =
        copy.getMask() ? mapping.lookupOrDefault(copy.getMask()) : Value();
    mask = both(b, step.isBelow(end), mask);
    cast<AsyncCopyOp>(b.clone(*op, mapping)).getMaskMutable().assign(mask);
  }
  CommitCopiesOp::create(b);
  return mapping;
}

void Pipeliner::finishTransfer(IRMapping &mapping) {
  for (Operation *op : staged.finish)
    b.clone(*op, mapping);
}

Values Pipeliner::runStep(Number step, ValueRange state) {
  AwaitCopiesOp::create(b, ahead - 1);
  gpu::BarrierOp::create(b);
  // Whichever of the two goes on by itself is started first.
  std::optional<IRMapping> transfer;
  if (!isAsynchronous)
    transfer = startTransfer(step + ahead);
  IRMapping mapping = mapStep(step, step);
  mapping.map(loop.getRegionIterArgs(), state);
  for (Operation *op : staged.consume) {
    if (isa<AwaitProductsOp>(op) && !transfer) {
      transfer = startTransfer(step + ahead);
      finishTransfer(*transfer);
    }
    if (op != lagging) {
      b.clone(*op, mapping);
      continue;
    }
    AwaitProductsOp::create(b, 1);
    for (auto [result, sums] : llvm::zip(op->getResults(), op->getOperands()))
      mapping.map(result, mapping.lookupOrDefault(sums));
  }
  if (!transfer)
    transfer = startTransfer(step + ahead);
  if (stages == 1)
    gpu::BarrierOp::create(b);
  if (!isAsynchronous ||
      llvm::none_of(staged.consume, llvm::IsaPred<AwaitProductsOp>))
    finishTransfer(*transfer);
  return llvm::map_to_vector(loop.getYieldedValues(), [&](Value yielded) {
    return mapping.lookupOrDefault(yielded);
  });
}

void Pipeliner::run() {
  for (AllocOp buffer : staged.buffers)
    buffer.getResult().setType(buffer.getType().withStages(stages));
  loop.replaceAllUsesWith(
      emitIf(b, begin.isBelow(end), loop.getInitArgs(), [&] {
        emitLoop(begin, begin + ahead, 1, [&](Number step) {
          IRMapping mapping = startTransfer(step);
          finishTransfer(mapping);
        });
        Values results = emitLoop(begin, end, 1, loop.getInitArgs(),
                                  [&](Number step, ValueRange state) {
                                    return runStep(step, state);
                                  });
        if (lagging)
          results = AwaitProductsOp::create(b, 0, results).getResults();
        AwaitCopiesOp::create(b, 0);
        // An outer loop is about to fill the stages again.
        if (loop->getParentOfType<scf::ForOp>())
          gpu::BarrierOp::create(b);
        return results;
      }));
  loop.erase();
}

} // namespace

/// What comes after the last load can wait until its data is needed.
static void lowerToBarrier(AcquireOp acquire) {
  ImplicitLocOpBuilder b(acquire.getLoc(), acquire);
  for (Operation *before = acquire->getPrevNode();
       before && !isa<LoadOp, AsyncCopyOp, gpu::BarrierOp, scf::ForOp>(before);
       before = before->getPrevNode())
    b.setInsertionPoint(before);
  CommitCopiesOp::create(b);
  b.setInsertionPoint(acquire);
  AwaitCopiesOp::create(b, 0);
  gpu::BarrierOp::create(b);
  acquire.erase();
}

static void lowerToBarrier(ReleaseOp release) {
  ImplicitLocOpBuilder b(release.getLoc(), release);
  if (!isa_and_present<DeallocOp>(release->getNextNode()))
    gpu::BarrierOp::create(b);
  release.erase();
}

static LogicalResult pipeline(KernelOp kernel, const Target &) {
  Schedule schedule = *kernel.getSchedule();
  const Tiling &tiling = schedule.tiling;
  if (tiling.stages > 1 || (tiling.isAmds() && schedule.prefetch)) {
    std::vector<StagedLoop> loops;
    kernel.walk([&](scf::ForOp loop) {
      if (std::optional<StagedLoop> staged = StagedLoop::match(loop))
        loops.push_back(std::move(*staged));
    });
    for (StagedLoop &staged : loops)
      Pipeliner(std::move(staged), tiling).run();
    eraseDeadOps(kernel);
  }
  kernel.walk([](Operation *op) {
    if (auto acquire = dyn_cast<AcquireOp>(op))
      lowerToBarrier(acquire);
    else if (auto release = dyn_cast<ReleaseOp>(op))
      lowerToBarrier(release);
  });
  return success();
}

namespace {
struct PipelinePass final : impl::PipelinePassBase<PipelinePass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(forEachKernelAt(getOperation(), Level::Loops, pipeline)))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
