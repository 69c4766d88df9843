// Takes a kernel apart where its schedule spreads a reduction over workgroups.
// Each stores a partial result, and a second kernel adds those in a fixed
// order.

#include "Transforms/Kernel/CollapseAxes.h"
#include "Transforms/Kernel/Reductions.h"
#include "Transforms/Kernel/Slices.h"
#include "Transforms/Kernel/Splitting.h"
#include "Transforms/Kernel/Sweeps.h"
#include "Transforms/KernelPasses.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/SetVector.h"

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

static SmallVector<Value> add(OpBuilder &builder, Location loc,
                              ValueRange terms) {
  if (isa<FloatType>(terms[0].getType()))
    return {arith::AddFOp::create(builder, loc, terms)};
  return {arith::AddIOp::create(builder, loc, terms)};
}

/// The sums that the ops of `slice` need, and the maxima of their
/// weights, in the order of the body.
static Operations findSums(const Slice &slice) {
  llvm::SetVector<Operation *> sums;
  for (Operation *op : slice.ops)
    for (Value operand : op->getOperands())
      if (Operation *sum = operand.getDefiningOp();
          isa_and_present<ReduceOp, ContractOp>(sum)) {
        sums.insert(sum);
        if (WeightOp weight = findWeight(sum))
          sums.insert(findMaximum(weight));
      }
  Operations ordered(sums.getArrayRef());
  llvm::sort(ordered, std::mem_fn(&Operation::isBeforeInBlock));
  return ordered;
}

/// Adds a plain reduction that joins the parts of the sums that `slice` needs,
/// and then runs it. `first` stores those parts. `columns` is the axis of the
/// slice besides M, if it has one.
static void finishSums(IndexedKernel &first, KernelCopy &finish,
                       const Slice &slice, unsigned depth,
                       std::optional<unsigned> columns) {
  using namespace matmul;
  Operations sums = findSums(slice);
  for (unsigned axis : {N, K, L})
    if (axis != columns)
      finish.kernel.setExtent(axis, axis == depth && !sums.empty()
                                        ? first.getExtents()[SplitK]
                                        : first.getSpace().constant(1));
  for (Operation *sum : sums) {
    Operation *stale = finish[sum];
    AxisList stored = {SplitK, Batch, M};
    if (auto contraction = dyn_cast<ContractOp>(sum))
      stored.push_back(contraction.getSide(1));
    AxisList loaded = stored;
    loaded.front() = depth;
    SmallVector<Value> parts = handOver(first, sum->getResults(), stored,
                                        finish.kernel, stale, loaded);

    // Each part is weighted from its own maximum.
    ImplicitLocOpBuilder b(sum->getLoc(), stale);
    if (WeightOp weight = findWeight(sum)) {
      auto maximum = cast<ReduceOp>(finish[findMaximum(weight)]);
      Value gap = arith::SubFOp::create(b, maximum.getInputs().front(),
                                        finiteShift(b, maximum.getResult(0)));
      Value factor = math::ExpOp::create(
          b,
          arith::MulFOp::create(
              b, gap, floatLike(b, gap, weight.getScale().convertToDouble())));
      parts = {arith::MulFOp::create(b, parts[0],
                                     convertScalarToDtype(b, b.getLoc(), factor,
                                                          parts[0].getType(),
                                                          false))};
    }
    if (auto reduce = dyn_cast<ReduceOp>(stale))
      reduce.getInputsMutable().assign(parts);
    else
      stale->replaceAllUsesWith(createReduction(
          b, parts[0], {depth}, b.getZeroAttr(parts[0].getType()), add));
  }
  eraseSinks(finish.kernel,
             except(sinksOf(finish.kernel), finish[slice.sinks]));
  unschedule(finish.kernel.getOp(), "finish");
  finish.kernel->setCollapsed(false);
  finish.kernel->removeRangesAttr();
  finish.kernel->setWideIndices(false);
}

/// Split-K, or a split of the one sweep along N. `first` stores the sums of
/// each part, and plain reductions add them and run what follows.
static void splitContraction(IndexedKernel &first) {
  using namespace matmul;
  Slices slices(first);
  // Checks alone do not get a kernel.
  if (llvm::none_of(slices.rows.sinks, llvm::IsaPred<StoreOp>)) {
    slices.epilogue.ops.append(slices.rows.ops);
    slices.epilogue.sinks.append(std::exchange(slices.rows.sinks, {}));
  }
  std::optional<KernelCopy> rows, last;
  if (!slices.epilogue.sinks.empty())
    last.emplace(first);
  if (!slices.rows.sinks.empty())
    rows.emplace(first);
  first.setExtent(SplitK,
                  first.getSpace().constant(first.getSchedule().tiling.splitK));
  unsigned depth = slices.isSwept() ? N : K;
  if (last)
    finishSums(first, *last, slices.epilogue, depth, slices.getLastAxis());
  if (rows)
    finishSums(first, *rows, slices.rows, depth, std::nullopt);
  slices.epilogue.sinks.append(slices.rows.sinks);
  eraseSinks(first, slices.epilogue.sinks);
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
