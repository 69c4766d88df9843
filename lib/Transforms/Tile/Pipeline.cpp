// Software pipelining. The buffers of a loop become a ring of stages. While one
// tile is multiplied, a later one goes into a stage that all waves had left by
// the last barrier.

#include "Transforms/Kernel/IndexedKernel.h"
#include "Transforms/KernelPasses.h"
#include "Transforms/Tile/Builders.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_PIPELINEPASS
#include "Transforms/KernelPasses.h.inc"

namespace {

using Operations = SmallVector<Operation *>;

/// A loop body of the form that staging leaves:
///
///   start; commit_copies; finish; await_copies; barrier;
///   consume; await_products; barrier
struct StagedLoop {
  static std::optional<StagedLoop> match(scf::ForOp loop);

  scf::ForOp loop;
  Operations start, finish, consume;
  SmallVector<AllocOp> buffers;
};

std::optional<StagedLoop> StagedLoop::match(scf::ForOp loop) {
  StagedLoop staged{loop};
  Operations ops(
      llvm::make_pointer_range(loop.getBody()->without_terminator()));
  auto *commit = llvm::find_if(ops, llvm::IsaPred<CommitCopiesOp>);
  auto *await = std::find_if(commit, ops.end(), llvm::IsaPred<AwaitCopiesOp>);
  if (ops.end() - await < 4 || !isa<gpu::BarrierOp>(await[1]) ||
      !isa<AwaitProductsOp>(ops.end()[-2]) ||
      !isa<gpu::BarrierOp>(ops.back()) ||
      !matchPattern(loop.getLowerBound(), m_Zero()) ||
      !matchPattern(loop.getStep(), m_One()) ||
      loop.getInductionVar().getType().isIndex())
    return std::nullopt;
  staged.start.assign(ops.begin(), commit);
  staged.finish.assign(commit + 1, await);
  staged.consume.assign(await + 2, ops.end() - 2);

  // The two halves must meet in the buffers alone, which only the loop uses.
  for (Operation *op : llvm::concat<Operation *>(staged.start, staged.finish)) {
    if (op->getNumRegions() || isa<StoreOp, LoadSharedOp>(op) ||
        llvm::any_of(op->getOperands(),
                     [&](Value operand) {
                       return llvm::is_contained(loop.getRegionIterArgs(),
                                                 operand);
                     }) ||
        llvm::any_of(op->getUsers(), [&](Operation *user) {
          return user->getBlock() != op->getBlock() ||
                 (*await)->isBeforeInBlock(user);
        }))
      return std::nullopt;
    if (!isa<StoreSharedOp, AsyncCopyOp>(op))
      continue;
    auto buffer = op->getOperand(1).getDefiningOp<AllocOp>();
    if (!buffer || loop->isAncestor(buffer) ||
        llvm::any_of(buffer->getUsers(), [&](Operation *user) {
          return !isa<DeallocOp>(user) && !loop->isAncestor(user);
        }))
      return std::nullopt;
    staged.buffers.push_back(buffer);
  }
  return staged;
}

class Pipeliner {
public:
  Pipeliner(StagedLoop staged, const Tiling &tiling)
      : staged(std::move(staged)), loop(this->staged.loop),
        stages(tiling.stages),
        isAsynchronous(tiling.intrinsic == Tiling::Wgmma),
        lag(isAsynchronous && stages > 3), ahead(stages - 1 - lag),
        b(loop.getLoc(), loop), steps{&b, loop.getUpperBound()} {}

  void run();

private:
  IRMapping mapStep(Number step, Number stage);
  void transfer(Number step, function_ref<void()> meanwhile);
  Values runStep(Number step, ValueRange state);

  StagedLoop staged;
  scf::ForOp loop;
  int64_t stages;
  /// Whether products go on after their op, and how many may outlast their
  /// step.
  bool isAsynchronous;
  int64_t lag;
  /// How many tiles are in flight.
  int64_t ahead;
  ImplicitLocOpBuilder b;
  Number steps;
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
/// the loop. Only asynchronous copies can be masked for free.
void Pipeliner::transfer(Number step, function_ref<void()> meanwhile) {
  IRMapping mapping = mapStep(step.min(steps - 1), step);
  for (Operation *op : staged.start) {
    auto copy = dyn_cast<AsyncCopyOp>(op);
    if (!copy) {
      b.clone(*op, mapping);
      continue;
    }
    Value mask =
        copy.getMask() ? mapping.lookupOrDefault(copy.getMask()) : Value();
    mask = both(b, step.isBelow(steps), mask);
    cast<AsyncCopyOp>(b.clone(*op, mapping)).getMaskMutable().assign(mask);
  }
  CommitCopiesOp::create(b);
  meanwhile();
  for (Operation *op : staged.finish)
    b.clone(*op, mapping);
}

Values Pipeliner::runStep(Number step, ValueRange state) {
  Values next;
  auto consume = [&] {
    IRMapping mapping = mapStep(step, step);
    mapping.map(loop.getRegionIterArgs(), state);
    for (Operation *op : staged.consume)
      b.clone(*op, mapping);
    for (Value yielded : loop.getYieldedValues())
      next.push_back(mapping.lookupOrDefault(yielded));
  };
  AwaitCopiesOp::create(b, ahead - 1);
  gpu::BarrierOp::create(b);
  // Whichever of the two goes on by itself is started first.
  if (isAsynchronous) {
    consume();
    transfer(step + ahead, [] {});
    AwaitProductsOp::create(b, lag);
  } else {
    transfer(step + ahead, [&] {
      consume();
      AwaitProductsOp::create(b, 0);
    });
  }
  return next;
}

void Pipeliner::run() {
  for (AllocOp buffer : staged.buffers)
    buffer.getResult().setType(buffer.getType().withStages(stages));
  Number zero = steps.constant(0);
  loop.replaceAllUsesWith(
      emitIf(b, zero.isBelow(steps), loop.getInitArgs(), [&] {
        emitLoop(zero, zero + ahead, 1,
                 [&](Number step) { transfer(step, [] {}); });
        Values results = emitLoop(zero, steps, 1, loop.getInitArgs(),
                                  [&](Number step, ValueRange state) {
                                    return runStep(step, state);
                                  });
        AwaitProductsOp::create(b, 0);
        AwaitCopiesOp::create(b, 0);
        return results;
      }));
  loop.erase();
}

} // namespace

static LogicalResult pipeline(KernelOp kernel, const Target &) {
  Tiling tiling = kernel.getSchedule()->tiling;
  if (tiling.stages > 1)
    kernel.walk([&](scf::ForOp loop) {
      if (std::optional<StagedLoop> staged = StagedLoop::match(loop))
        Pipeliner(std::move(*staged), tiling).run();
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
