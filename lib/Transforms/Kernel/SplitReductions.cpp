// Takes a kernel apart where its schedule spreads a reduction over workgroups.
// Each stores a partial result, and a second kernel adds those in a fixed
// order.

#include "Transforms/Kernel/CollapseAxes.h"
#include "Transforms/Kernel/Contractions.h"
#include "Transforms/Kernel/Reductions.h"
#include "Transforms/Kernel/Splitting.h"
#include "Transforms/Kernel/Sweeps.h"
#include "Transforms/KernelPasses.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_SPLITREDUCTIONSPASS
#include "Transforms/KernelPasses.h.inc"

/// Readies a copy of a scheduled kernel to get a schedule of its own.
static void unschedule(KernelOp copy, StringRef role) {
  copy.setDescription((role + " of " + copy.getDescription()).str());
  copy.removeScheduleAttr();
  copy.removeRowStartAttr();
}

/// Makes the reductions along `axis` that wait for no other partial ones, over
/// `parts` workgroups. `first` keeps those and the stores that go with them. If
/// points wait for the totals, a third kernel does the rest.
static void splitAlong(IndexedKernel &first, unsigned axis, Index parts,
                       ArrayRef<ExtentRange> finishRanges) {
  Sweeps sweeps(first);
  Operations reductions, staying;
  for (ArrayRef<Operation *> sinks :
       ArrayRef(sweeps.sinks).take_front(axis == Inner ? 1 : SIZE_MAX))
    for (Operation *op : sinks)
      if (auto reduce = dyn_cast<ReduceOp>(op); !reduce)
        staying.push_back(op);
      else if (reduce.getAxis() == axis)
        reductions.push_back(op);
  if (axis == Rows)
    llvm::append_range(staying, sweeps.rowSinks);
  Operations sinks = sinksOf(first), finishing = except(sinks, staying);

  std::optional<KernelCopy> rest;
  if (axis == Inner && sweeps.sinks.size() > 1) {
    finishing = sinksOfRow(first, reductions, innerBit);
    rest.emplace(first);
  }
  KernelCopy finish(first);
  first.setExtent(Parts, parts);
  finish.kernel.setExtent(axis, parts);
  // Partial results lie so that both kernels touch them in the order of memory.
  unsigned kept = 1 - axis;
  auto inOrder = [&](unsigned part) {
    return first.getSchedule().vectorAxis == kept ? AxisList{part, kept}
                                                  : AxisList{kept, part};
  };
  for (Operation *op : reductions) {
    cast<ReduceOp>(op).setPartial(true);
    auto total = cast<ReduceOp>(finish[op]);
    total.getInputsMutable().assign(handOver(first, op->getResults(),
                                             inOrder(Parts), finish.kernel,
                                             total, inOrder(axis)));
    total.removeFormAttr();
    if (rest)
      (*rest)[op]->replaceAllUsesWith(
          handOver(finish.kernel, total.getResults(), {Rows}, rest->kernel,
                   (*rest)[op], {Rows}));
  }

  if (rest) {
    Operations done = finishing;
    llvm::append_range(done, staying);
    eraseSinks(rest->kernel, (*rest)[done]);
    unschedule(rest->kernel.getOp(), "rest");
  }
  eraseSinks(finish.kernel, finish[except(sinks, finishing)]);
  eraseSinks(first, except(sinks, staying));
  unschedule(finish.kernel.getOp(), "finish");
  finish.kernel->setAuxiliary(true);
  finish.kernel->setRanges(finishRanges);
  if (axis == Rows)
    swapAxes(finish.kernel);
}

/// Split-K. `first` stores the sums of each part, and a plain reduction adds
/// them and runs the epilogue.
static void splitContraction(IndexedKernel &first) {
  using namespace matmul;
  std::array<Slice, 3> slices = slicesOf(first);
  ContractOp contraction = findContraction(first.getOp());
  KernelCopy finish(first);
  Index parts = first.getSpace().constant(first.getSchedule().tiling.splitK);
  first.setExtent(SplitK, parts);
  finish.kernel.setExtent(K, parts);

  Operation *stale = finish[contraction];
  Operations operandChecks = except(sinksOf(first), slices[epilogue].sinks);
  Value partial =
      handOver(first, contraction.getResult(), {SplitK, Batch, M, N},
               finish.kernel, stale, {K, Batch, M, N})
          .front();
  ImplicitLocOpBuilder b(contraction.getLoc(), stale);
  auto add = [](OpBuilder &builder, Location loc, ValueRange terms) {
    if (isa<FloatType>(terms[0].getType()))
      return SmallVector<Value>{arith::AddFOp::create(builder, loc, terms)};
    return SmallVector<Value>{arith::AddIOp::create(builder, loc, terms)};
  };
  stale->replaceAllUsesWith(
      createReduction(b, partial, {K}, b.getZeroAttr(partial.getType()), add));
  eraseSinks(finish.kernel, finish[operandChecks]);
  eraseSinks(first, slices[epilogue].sinks);
  unschedule(finish.kernel.getOp(), "finish");
  finish.kernel->setCollapsed(false);
  finish.kernel->removeRangesAttr();
  finish.kernel->setWideIndices(false);
}

static LogicalResult splitReductions(IndexedKernel &kernel, const Target &) {
  Schedule schedule = kernel.getSchedule();
  ExtentRange rows = kernel->getRange(Rows), inner = kernel->getRange(Inner);
  if (schedule.tiling.enabled) {
    splitContraction(kernel);
  } else if (int64_t groups = schedule.groups) {
    splitAlong(kernel, Rows, kernel.getSpace().constant(groups),
               {inner, {groups, groups, groups}});
  } else {
    int64_t span = schedule.split * schedule.tile(Inner);
    for (int64_t *end : {&inner.least, &inner.typical, &inner.most})
      if (*end != ExtentRange::unbounded)
        *end = llvm::divideCeilSigned(*end, span);
    splitAlong(kernel, Inner, kernel.getExtents()[Inner].ceilDiv(span),
               {rows, inner});
    schedule.streaming = 0;
    kernel.setSchedule(schedule);
  }
  return success();
}

namespace {
struct SplitReductionsPass final
    : impl::SplitReductionsPassBase<SplitReductionsPass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(forEachKernel(getOperation(), needsSplitting, splitReductions)))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
