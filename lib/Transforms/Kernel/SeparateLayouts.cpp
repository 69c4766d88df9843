// Takes apart a kernel whose reductions no one schedule suits. Only a kernel
// without reductions can transpose, and rows that interleave are summed as
// columns first. A norm that each row of a matrix would repeat may go first
// too.

#include "Analysis/Cost.h"
#include "Dialect/Kernel/Dependents.h"
#include "Transforms/Kernel/Accesses.h"
#include "Transforms/Kernel/Contractions.h"
#include "Transforms/Kernel/MakeOnline.h"
#include "Transforms/Kernel/Reductions.h"
#include "Transforms/Kernel/Splitting.h"
#include "Transforms/Kernel/VectorNorms.h"
#include "Transforms/KernelPasses.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_SEPARATELAYOUTSPASS
#include "Transforms/KernelPasses.h.inc"

/// The bytes of an access that is worth a launch, which a CPU has far cheaper.
static double getLargeBytes(const Target &target) {
  return target.isGpu() ? largeBytes : 1 << 15;
}

/// The large stores that need no reduction, and whose memory runs along another
/// axis than that of the heaviest load.
static SmallVector<Operation *>
findTransposedStores(const IndexedKernel &kernel, const Target &target) {
  SmallVector<Access> accesses = accessesOf(kernel);
  auto *load = llvm::find_if(
      accesses, [](const Access &access) { return isa<LoadOp>(access.op); });
  if (load == accesses.end() || load->weight < getLargeBytes(target))
    return {};
  AxisList axes = inMemoryOrder(kernel, load->offset);
  auto isLong = [&](int64_t axis) {
    return kernel.host.estimate(kernel.getExtents()[axis]) >= longAxis;
  };
  DenseSet<Operation *> late =
      findDependents(kernel.getBody(), llvm::IsaPred<ReduceOp, ScanOp, SortOp>);
  // The CPU sorts without vectors, and so would do all else.
  bool isScalar = !target.isGpu() && !kernel.getBody().getOps<SortOp>().empty();
  SmallVector<Operation *> stores;
  for (const Access &access : accesses) {
    if (!isa<StoreOp>(access.op) || late.contains(access.op) ||
        access.weight < heavyShare * load->weight)
      continue;
    int64_t fastest = fastestAxis(kernel, access.offset, axes);
    if (isScalar ||
        (fastest != axes.back() && isLong(fastest) && isLong(axes.back())))
      stores.push_back(access.op);
  }
  return stores;
}

/// A reduced axis that is contiguous but short, and lies just inside one that
/// is not reduced, as a group's channels do in an image. Rows then interleave.
static std::optional<unsigned>
findShortReducedAxis(const IndexedKernel &kernel) {
  constexpr int64_t shortBytes = 128, manyTerms = 64;
  auto reductions = kernel.getBody().getOps<ReduceOp>();
  SmallVector<Access> accesses = accessesOf(kernel);
  if (reductions.empty() || accesses.empty())
    return std::nullopt;
  ArrayRef<int64_t> over = (*reductions.begin()).getOver();
  Access lead = accesses.front();
  AxisList axes = inMemoryOrder(kernel, lead.offset);
  if (over.size() < 2 || axes.size() < 3 || lead.weight < largeBytes ||
      !llvm::is_contained(over, axes.back()) ||
      llvm::is_contained(over, axes[axes.size() - 2]) ||
      llvm::any_of(
          reductions,
          [&](ReduceOp reduce) {
            return reduce.isOrdered() || reduce.getOver() != over;
          }))
    return std::nullopt;
  int64_t terms = 1;
  for (int64_t axis : over)
    terms *= axis == axes.back()
                 ? 1
                 : kernel.host.estimate(kernel.getExtents()[axis]);
  if (kernel.host.estimate(kernel.getExtents()[axes.back()]) *
              lead.elementBytes >=
          shortBytes ||
      terms < manyTerms)
    return std::nullopt;
  return axes.back();
}

/// What follows from `reductions` once for each row, and is then used by its
/// points. A kernel without rows would compute it again at every point.
static SmallVector<Operation *> lastOfRow(const IndexedKernel &kernel,
                                          ArrayRef<Operation *> reductions,
                                          AxisSet over) {
  Variation variation = kernel.getVariation();
  DenseSet<Operation *> early =
      downstreamOf(kernel.getBody(), [&](ReduceOp reduce) {
        return llvm::is_contained(reductions, reduce);
      });
  DenseSet<Operation *> late =
      downstreamOf(kernel.getBody(), [&](ReduceOp reduce) {
        return !llvm::is_contained(reductions, reduce);
      });
  SmallVector<Operation *> sinks = sinksOfRow(kernel, reductions, over);
  auto isOfRow = [&](Operation *op) {
    return early.contains(op) && !late.contains(op) &&
           !(variation.lookup(op) & over) && op->getNumResults();
  };
  return llvm::filter_to_vector(
      llvm::make_pointer_range(kernel.getBody()), [&](Operation *op) {
        return isOfRow(op) &&
               llvm::all_of(op->getResultTypes(), isElementType) &&
               llvm::any_of(op->getUsers(), [&](Operation *user) {
                 return !llvm::is_contained(sinks, user) &&
                        (!isOfRow(user) ||
                         !llvm::all_of(user->getResultTypes(), isElementType));
               });
      });
}

/// Leaves `first` to reduce all of its reduced axes but `last`. A second kernel
/// reduces that one and, if points wait for the results, a third does the rest.
static void reduceAxisLast(IndexedKernel &first, unsigned last) {
  makeOnline(first);
  DenseSet<Operation *> late =
      downstreamOf(first.getBody(), [](ReduceOp) { return true; });
  Operations reductions;
  for (ReduceOp reduce : first.getBody().getOps<ReduceOp>())
    if (llvm::none_of(reduce->getOperands(), [&](Value operand) {
          return late.contains(operand.getDefiningOp());
        }))
      reductions.push_back(reduce);
  AxisSet over = toAxisSet(cast<ReduceOp>(reductions.front()).getOver());
  AxisSet kept = (axisBit(first.getExtents().size()) - 1) & ~over;
  Operations sinks = sinksOf(first),
             rowSinks = sinksOfRow(first, reductions, over),
             rowResults = lastOfRow(first, reductions, over);

  std::optional<KernelCopy> rest;
  if (sinks.size() > rowSinks.size())
    rest.emplace(first);
  KernelCopy finish(first);
  AxisList partials = toAxisList(kept | axisBit(last)), rows = toAxisList(kept);
  for (Operation *op : reductions) {
    auto partial = cast<ReduceOp>(op), total = cast<ReduceOp>(finish[op]);
    partial.setOver(toAxisList(over & ~axisBit(last)));
    total.setOver(toAxisList(axisBit(last)));
    total.getInputsMutable().assign(handOver(first, op->getResults(), partials,
                                             finish.kernel, total, partials));
    total.removeFormAttr();
  }
  if (rest) {
    for (Operation *op : rowResults)
      (*rest)[op]->replaceAllUsesWith(
          handOver(finish.kernel, finish[op]->getResults(), rows, rest->kernel,
                   (*rest)[op], rows));
    eraseSinks(rest->kernel, (*rest)[rowSinks]);
  }
  eraseSinks(finish.kernel, finish[except(sinks, rowSinks)]);
  eraseSinks(first, sinks);
  for (int64_t axis : toAxisList(over & ~axisBit(last)))
    finish.kernel.setExtent(axis, first.getSpace().constant(1));
}

/// Whether memory changes between reduced and other axes before a vector of the
/// CPU is full. A kernel with reductions then goes through it lane by lane.
static bool interleavesRows(const IndexedKernel &kernel, AxisSet over,
                            const Target &target) {
  Access lead = accessesOf(kernel).front();
  AxisList axes = inMemoryOrder(kernel, lead.offset);
  int64_t run = 1;
  for (int64_t axis : llvm::reverse(axes)) {
    if (!(over & axisBit(axis)) != !(over & axisBit(axes.back())))
      return run < longAxis && lead.weight >= getLargeBytes(target);
    run *= kernel.host.estimate(kernel.getExtents()[axis]);
  }
  return false;
}

/// Leaves what is stored at each point to a second kernel, whose vectors can
/// follow memory, if the rows interleave.
static void separatePoints(IndexedKernel &kernel, const Target &target) {
  Operations reductions = llvm::filter_to_vector(
      llvm::make_pointer_range(kernel.getBody()), llvm::IsaPred<ReduceOp>);
  AxisSet over = findFirstReducedAxes(kernel.getBody());
  auto isOwn = [&](Operation *op) {
    return toAxisSet(cast<ReduceOp>(op).getOver()) == over &&
           llvm::all_of(op->getResultTypes(), isElementType);
  };
  if (!llvm::all_of(reductions, isOwn) ||
      !interleavesRows(kernel, over, target))
    return;
  // Both kernels compute what comes before the reductions.
  constexpr int64_t mostRepeated = 48;
  DenseSet<Operation *> late =
      downstreamOf(kernel.getBody(), [](ReduceOp) { return true; });
  int64_t repeated = 0;
  DenseSet<Operation *> needed(llvm::from_range, reductions);
  for (Operation &op : llvm::reverse(kernel.getBody())) {
    if (!needed.contains(&op))
      continue;
    repeated += late.contains(&op) ? 0 : instructionsOf(&op);
    for (Value operand : op.getOperands())
      needed.insert(operand.getDefiningOp());
  }
  Operations rowSinks = sinksOfRow(kernel, reductions, over);
  if (repeated > mostRepeated ||
      llvm::none_of(except(sinksOf(kernel), rowSinks), llvm::IsaPred<StoreOp>))
    return;
  separateReductions(kernel, reductions,
                     (axisBit(kernel->getNumAxes()) - 1) & ~over, rowSinks);
}

static LogicalResult separateLayouts(IndexedKernel &kernel,
                                     const Target &target) {
  bool onlyReduces = !goesInOrder(kernel.getOp());
  // On a GPU, it is not known that a scan would gain.
  if (!onlyReduces && target.isGpu())
    return success();
  if (onlyReduces && separateVectorNorm(kernel, target))
    return success();
  std::optional<Product> product = findProduct(kernel);
  if (product && !findObjection(kernel, *product, ""))
    return success();
  std::optional<KernelCopy> others;
  if (Operations stores = findTransposedStores(kernel, target);
      !stores.empty()) {
    others.emplace(kernel);
    eraseSinks(others->kernel, (*others)[stores]);
    eraseSinks(kernel, except(sinksOf(kernel), stores));
  }
  IndexedKernel &reducing = others ? others->kernel : kernel;
  if (!onlyReduces)
    return success();
  if (std::optional<unsigned> axis = findShortReducedAxis(reducing))
    reduceAxisLast(reducing, *axis);
  else if (!target.isGpu() && !reducing.getBody().getOps<ReduceOp>().empty())
    separatePoints(reducing, target);
  return success();
}

namespace {
struct SeparateLayoutsPass final
    : impl::SeparateLayoutsPassBase<SeparateLayoutsPass> {
  using Base::Base;
  void runOnOperation() override {
    auto mayNeedIt = [](KernelOp kernel) {
      return !kernel.getCollapsed() && !kernel.getShapeClass() &&
             !kernel.getRoles() && !takesTurns(kernel) &&
             (!kernel.getOps<ReduceOp>().empty() || goesInOrder(kernel));
    };
    if (failed(forEachKernel(getOperation(), mayNeedIt, separateLayouts)))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
