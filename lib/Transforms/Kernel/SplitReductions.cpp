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
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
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
    // A scan that has been split needs its parts to stay as they are.
    if (llvm::none_of(rest->kernel.getBody().getOps<ScanOp>(),
                      std::mem_fn(&ScanOp::getPartial)))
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

/// The scans that are whole, and need no reduction and no other such scan.
static SmallVector<ScanOp> findFirstScans(Block &body) {
  SmallVector<ScanOp> scans;
  DenseSet<Operation *> late;
  for (Operation &op : body) {
    bool isLate = llvm::any_of(op.getOperands(), [&](Value operand) {
      return late.contains(operand.getDefiningOp());
    });
    auto scan = dyn_cast<ScanOp>(op);
    bool isWhole = scan && !scan.getPartial();
    if (isWhole && !isLate)
      scans.push_back(scan);
    if (isLate || isWhole || isa<ReduceOp>(op))
      late.insert(&op);
  }
  return scans;
}

/// The results of `scan` at the last point of each part, as a reduction that
/// keeps the greatest position.
static ValueRange reduceToLast(IndexedKernel &kernel, ScanOp scan) {
  ImplicitLocOpBuilder b(scan.getLoc(), kernel.atEnd());
  Type integer = b.getIntegerType(kernel.getSchedule().indexBits);
  SmallVector<Value> inputs = {
      kernel.evaluate<PositionOp>(b, integer, kernel.axis(Inner))};
  llvm::append_range(inputs, scan.getResults());
  SmallVector<Attribute> identity = {b.getIntegerAttr(integer, -1)};
  llvm::append_range(identity, scan.getIdentity());
  SmallVector<Type> types(ValueRange(inputs).getTypes());
  auto last = ReduceOp::create(b, types, inputs, /*inits=*/ValueRange(),
                               /*mask=*/Value(), AxisList{Inner},
                               b.getArrayAttr(identity), /*form=*/nullptr,
                               /*partial=*/true);
  llvm::append_range(types, ValueRange(inputs).getTypes());
  ValueRange x = b.createBlock(&last.getRegion(), {}, types,
                               SmallVector<Location>(types.size(), b.getLoc()))
                     ->getArguments();
  size_t count = inputs.size();
  Value isLater =
      arith::CmpIOp::create(b, arith::CmpIPredicate::slt, x[0], x[count]);
  YieldOp::create(
      b, llvm::map_to_vector(llvm::seq(count), [&](size_t i) -> Value {
        return arith::SelectOp::create(b, isLater, x[count + i], x[i]);
      }));
  return last.getResults().drop_front();
}

/// Reduce-then-scan, in which no workgroup waits for another. `first` finds the
/// total of each part, a second kernel scans those, and a third does all that
/// `first` did, with each part going on from the total before it.
static void splitScans(IndexedKernel &first, ArrayRef<ScanOp> scans,
                       Index parts, ArrayRef<ExtentRange> finishRanges) {
  Operations sinks = sinksOf(first);
  KernelCopy rest(first), finish(first);
  first.setExtent(Parts, parts);
  rest.kernel.setExtent(Parts, parts);
  finish.kernel.setExtent(Inner, parts);
  bool byRows = first.getSchedule().vectorAxis == Rows;
  auto inOrder = [&](unsigned part) {
    return byRows ? AxisList{part, Rows} : AxisList{Rows, part};
  };
  for (ScanOp scan : scans) {
    auto total = cast<ScanOp>(finish[scan]), own = cast<ScanOp>(rest[scan]);
    scan.setPartial(true);
    own.setPartial(true);
    total.getInputsMutable().assign(handOver(first, reduceToLast(first, scan),
                                             inOrder(Parts), finish.kernel,
                                             total, inOrder(Inner)));
    SmallVector<Value> inits =
        handOver(finish.kernel, total.getResults(), inOrder(Inner), rest.kernel,
                 own, inOrder(Parts));

    ImplicitLocOpBuilder b(own.getLoc(), own);
    Indices before = {rest.kernel.axis(Rows), rest.kernel.axis(Parts) - 1};
    Value exists = rest.kernel.evaluate<WithinOp>(b, b.getI1Type(), before[1]);
    if (byRows)
      std::swap(before[0], before[1]);
    for (auto [init, identity] : llvm::zip_equal(inits, own.getIdentity()))
      init = arith::SelectOp::create(
          b, exists,
          rest.kernel.load(b, init.getDefiningOp<LoadOp>().getBuffer(), before,
                           {}, exists),
          arith::ConstantOp::create(b, cast<TypedAttr>(identity)));
    own.getInitsMutable().assign(inits);
  }
  rest.kernel.prune();
  eraseSinks(finish.kernel, finish[sinks]);
  eraseSinks(first, sinks);
  first->setDescription(("totals of " + first->getDescription()).str());
  unschedule(finish.kernel.getOp(), "finish");
  finish.kernel->setAuxiliary(true);
  finish.kernel->setRanges(finishRanges);
}

/// A single pass, for which a kernel in front clears a mailbox for each scan.
static void addMailboxes(IndexedKernel &kernel) {
  Index parts =
      kernel.getExtents()[Inner].ceilDiv(kernel.getSchedule().partLength());
  kernel.setExtent(Parts, parts);
  for (ScanOp scan : llvm::to_vector(kernel.getBody().getOps<ScanOp>())) {
    Index ofRow = parts * scan.getRecordSize();
    Index size = kernel.getExtents()[Rows] * ofRow;
    kernel.addBound(size);
    Value empty = createScratch(kernel, size, Builder(scan).getI64Type());
    ImplicitLocOpBuilder b(scan.getLoc(), kernel.getOp());
    IndexedKernel clear = kernel.createBefore(empty);
    clear.setExtents(size);
    clear.addBound(size);
    clear->setDescription("clear");
    clear->setAuxiliary(true);
    b.setInsertionPointToEnd(&clear.getBody());
    clear.store(b, arith::ConstantIntOp::create(b, 0, 64),
                clear.getBody().getArgument(0), clear.axis(0), axisBit(0));

    Value mailbox =
        kernel.addOutput(clear->getResult(0), kernel.denseOffset(size));
    b.setInsertionPoint(scan);
    scan.getMailboxMutable().assign(
        AddressOp::create(b, b.getType<LLVM::LLVMPointerType>(), mailbox,
                          kernel.toMap(kernel.axis(Rows) * ofRow), ValueRange(),
                          ValueRange(), nullptr));
    // Loops put the workgroup's own in its place.
    scan.getPartMutable().assign(arith::ConstantIntOp::create(b, 0, 32));
  }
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
  } else if (schedule.lookBack) {
    addMailboxes(kernel);
  } else if (int64_t groups = schedule.groups) {
    splitAlong(kernel, Rows, kernel.getSpace().constant(groups),
               {inner, {groups, groups, groups}});
  } else {
    int64_t span = schedule.partLength();
    for (int64_t *end : {&inner.least, &inner.typical, &inner.most})
      if (*end != ExtentRange::unbounded)
        *end = llvm::divideCeilSigned(*end, span);
    Index parts = kernel.getExtents()[Inner].ceilDiv(span);
    if (SmallVector<ScanOp> scans = findFirstScans(kernel.getBody());
        !scans.empty())
      splitScans(kernel, scans, parts, {rows, inner});
    else
      splitAlong(kernel, Inner, parts, {rows, inner});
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
