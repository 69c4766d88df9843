// Merges a kernel's axes into rows and inner, each in the order of memory.

#include "Transforms/Kernel/CollapseAxes.h"

#include "Transforms/Kernel/Accesses.h"
#include "Transforms/KernelPasses.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_COLLAPSEAXESPASS
#include "Transforms/KernelPasses.h.inc"

void mergeAxes(IndexedKernel &kernel, ArrayRef<AxisList> groups) {
  IndexSpace &space = kernel.getSpace();
  Substitution substitution;
  Indices extents;
  for (auto [number, group] : llvm::enumerate(groups)) {
    Indices shape = llvm::map_to_vector<4>(
        group, [&](int64_t axis) { return kernel.getExtents()[axis]; });
    extents.push_back(space.product(shape));
    for (auto [axis, index] :
         llvm::zip(group, space.delinearize(space.axis(number, extents.back()),
                                            shape)))
      substitution.set(kernel.axis(axis), index);
  }
  extents.push_back(space.constant(1));
  kernel.substitute(substitution, extents);
  kernel->setCollapsed(true);
}

/// Makes rows and inner of two groups of axes.
static void collapse(IndexedKernel &kernel,
                     const std::array<AxisList, 2> &groups) {
  mergeAxes(kernel, groups);
  AxisSet rows = toAxisSet(groups[Rows]), inner = toAxisSet(groups[Inner]);
  // Every store covers a single row, unless it is of a reduction along the
  // rows.
  bool isOneRow =
      kernel.getExtents()[Rows].is(1) &&
      llvm::all_of(kernel.getBody().getOps<ReduceOp>(), [&](ReduceOp op) {
        return toAxisSet(op.getOver()) & inner;
      });
  for (Operation &op : kernel.getBody()) {
    if (auto reduce = dyn_cast<ReduceOp>(op))
      reduce.setOver(
          toAxisList(toAxisSet(reduce.getOver()) & inner ? innerBit : rowsBit));
    if (std::optional<unsigned> axis = getRowAxis(&op))
      op.setAttr("axis", Builder(&op).getI64IntegerAttr(
                             axisBit(*axis) & inner ? Inner : Rows));
    if (auto store = dyn_cast<StoreOp>(op)) {
      AxisSet over = toAxisSet(store.getOver());
      store.setOver(
          toAxisList((over & rows || !rows || isOneRow ? rowsBit : 0) |
                     (over & inner ? innerBit : 0)));
    }
  }
}

void swapAxes(IndexedKernel &kernel) { collapse(kernel, {{{Inner}, {Rows}}}); }

/// How many of the last `axes` every index sees as one.
static size_t countMergeable(const IndexedKernel &kernel,
                             ArrayRef<Access> accesses,
                             ArrayRef<int64_t> axes) {
  Indices exprs =
      llvm::map_to_vector<4>(accesses, std::mem_fn(&Access::offset));
  for (Operation &op : kernel.getBody())
    if (isa<PositionOp, WithinOp>(op))
      llvm::append_range(exprs, kernel.indicesOf(&op));
  size_t count = 1;
  for (; count < axes.size(); ++count) {
    int64_t outer = axes[axes.size() - count - 1],
            inner = axes[axes.size() - count];
    auto step = [&](Index expr, int64_t axis) {
      return substitute(expr, kernel.axis(axis), kernel.axis(axis) + 1) - expr;
    };
    if (llvm::any_of(exprs, [&](Index expr) {
          return step(expr, outer) !=
                 step(expr, inner) * kernel.getExtents()[inner];
        }))
      break;
  }
  return count;
}

/// How many of the last `axes` a kernel without reductions keeps as its inner
/// axis.
static size_t countInner(const IndexedKernel &kernel, ArrayRef<Access> accesses,
                         ArrayRef<int64_t> axes, const Target &target) {
  auto extentOfLast = [&](size_t count) {
    int64_t product = 1;
    for (int64_t axis : axes.take_back(count))
      product *= kernel.host.estimate(kernel.getExtents()[axis]);
    return product;
  };
  for (const Access &access : accesses.drop_front()) {
    int64_t fastest = fastestAxis(kernel, access.offset, axes);
    size_t count = axes.end() - llvm::find(axes, fastest) - 1;
    if (access.weight >= heavyShare * accesses.front().weight && count &&
        strideOf(kernel, access.offset, fastest) == 1 &&
        access.offset.dependsOn(kernel.axis(axes.back())) &&
        extentOfLast(count) >= longAxis)
      return count;
  }
  if (target.isGpu())
    return 0;
  size_t count = countMergeable(kernel, accesses, axes);
  return count < axes.size() && extentOfLast(count) >= longAxis ? count : 0;
}

/// Each reduction must run along all of one group. Axes of extent 1 may go with
/// either.
static LogicalResult checkGroups(const IndexedKernel &kernel,
                                 const std::array<AxisList, 2> &groups) {
  auto longOnes = [&](ArrayRef<int64_t> axes) {
    AxisSet set = 0;
    for (int64_t axis : axes)
      set |= kernel.getExtents()[axis].is(1) ? 0 : axisBit(axis);
    return set;
  };
  for (ReduceOp reduce : kernel.getBody().getOps<ReduceOp>()) {
    bool isInner = toAxisSet(reduce.getOver()) & toAxisSet(groups[Inner]);
    if (longOnes(reduce.getOver()) != longOnes(groups[isInner ? Inner : Rows]))
      return reduce.emitOpError()
             << "cannot be scheduled: each reduction of this kernel must run "
                "along the axes ["
             << groups[Inner] << "] or along all the others";
  }
  return success();
}

/// The axes that become the inner one. A scan or a sort decides. Of reductions
/// along both axes, it is those that other points wait for, and else those
/// along the last of `axes`.
static AxisList findSweptAxes(const IndexedKernel &kernel,
                              ArrayRef<int64_t> axes) {
  for (Operation &op : kernel.getBody())
    if (std::optional<unsigned> axis = getRowAxis(&op))
      return {*axis};
  auto reductions = llvm::to_vector(kernel.getBody().getOps<ReduceOp>());
  auto isAwaited = [&](ReduceOp reduce) {
    AxisSet over = toAxisSet(reduce.getOver());
    llvm::SetVector<Operation *> users(llvm::from_range, reduce->getUsers());
    for (size_t i = 0; i < users.size(); ++i)
      users.insert_range(users[i]->getUsers());
    return llvm::any_of(users, [&](Operation *user) {
      auto store = dyn_cast<StoreOp>(user);
      return isa<ReduceOp>(user) ||
             (store && toAxisSet(store.getOver()) & over);
    });
  };
  ReduceOp along = *llvm::max_element(reductions, [&](ReduceOp a, ReduceOp b) {
    auto rank = [&](ReduceOp reduce) {
      return std::pair(reduce.isOrdered() || isAwaited(reduce),
                       !axes.empty() &&
                           llvm::is_contained(reduce.getOver(), axes.back()));
    };
    return rank(a) < rank(b);
  });
  return AxisList(along.getOver());
}

/// Rows that read the same elements of a large operand become neighbours, so
/// that it comes from memory once.
static void groupRowsThatShare(const IndexedKernel &kernel, const Access &lead,
                               AxisList &rows) {
  constexpr double cachedBytes = 8 << 20;
  if (!isa<LoadOp>(lead.op) || lead.weight <= cachedBytes ||
      !IndexedOp::get(lead.op)->with.empty())
    return;
  AxisList own, shared;
  for (int64_t axis : rows)
    (lead.offset.dependsOn(kernel.axis(axis)) ? own : shared).push_back(axis);
  rows = llvm::to_vector(llvm::concat<int64_t>(own, shared));
}

static LogicalResult collapseAxes(IndexedKernel &kernel, const Target &target) {
  if (kernel->getRoles())
    return kernel->emitOpError("needs --fuse-form-contractions first");
  SmallVector<Access> accesses = accessesOf(kernel);
  if (accesses.empty())
    return kernel->emitOpError("neither loads nor stores");
  AxisList axes = inMemoryOrder(kernel, accesses.front().offset);

  std::array<AxisList, 2> groups;
  if (!kernel.hasReductions()) {
    size_t count =
        axes.empty() ? 0 : countInner(kernel, accesses, axes, target);
    groups = {AxisList(ArrayRef(axes).drop_back(count)),
              AxisList(ArrayRef(axes).take_back(count))};
    collapse(kernel, groups);
    return success();
  }

  AxisList over = findSweptAxes(kernel, axes);
  for (int64_t axis : llvm::seq<int64_t>(kernel.getExtents().size()))
    if (!llvm::is_contained(axes, axis))
      axes.insert(axes.begin(), axis);
  for (int64_t axis : axes)
    groups[llvm::is_contained(over, axis) ? Inner : Rows].push_back(axis);
  if (llvm::any_of(kernel.getBody().getOps<ReduceOp>(),
                   std::mem_fn(&ReduceOp::isOrdered)))
    groups[Inner] = over;
  if (!axes.empty() && llvm::is_contained(over, axes.back()))
    groupRowsThatShare(kernel, accesses.front(), groups[Rows]);
  if (failed(checkGroups(kernel, groups)))
    return failure();
  collapse(kernel, groups);
  return verifySchedule(kernel.getOp(), kernel.getVariation());
}

namespace {
struct CollapseAxesPass final : impl::CollapseAxesPassBase<CollapseAxesPass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(forEachKernel(
            getOperation(),
            [](KernelOp kernel) { return !kernel.getCollapsed(); },
            collapseAxes)))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
