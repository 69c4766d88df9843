// Leaves no reduction inside another that runs along other axes. A short one is
// written out, and a long one gets a kernel of its own, whose threads can
// follow its memory.

#include "Transforms/Kernel/Splitting.h"
#include "Transforms/Kernel/Unrolling.h"
#include "Transforms/KernelPasses.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_UNNESTREDUCTIONSPASS
#include "Transforms/KernelPasses.h.inc"

/// The axes of the kernel's first reduction, if no store has them and another
/// reduction has others.
static AxisSet findInnerAxes(KernelOp kernel) {
  auto reductions = kernel.getOps<ReduceOp>();
  if (kernel.getCollapsed() || kernel.getRoles() || reductions.empty())
    return 0;
  AxisSet inner = toAxisSet((*reductions.begin()).getOver());
  bool isNested = llvm::any_of(reductions, [&](ReduceOp reduce) {
    return !(toAxisSet(reduce.getOver()) & inner);
  });
  return isNested && llvm::none_of(kernel.getOps<StoreOp>(),
                                   [&](StoreOp store) {
                                     return toAxisSet(store.getOver()) & inner;
                                   })
             ? inner
             : 0;
}

/// Leaves `axes` with one position each.
static void dropAxes(IndexedKernel &kernel, AxisSet axes) {
  for (int64_t axis : toAxisList(axes))
    kernel.setExtent(axis, kernel.getSpace().constant(1));
}

static LogicalResult unnest(IndexedKernel &kernel, const Target &) {
  // Threads that each walk their own stretch of memory are slow, which only a
  // launch saved makes up for.
  constexpr int64_t mostCopiedOps = 512, mostPoints = 1 << 18;
  AxisSet inner = findInnerAxes(kernel.getOp());
  Variation variation = kernel.getVariation();
  Operations reductions, checks;
  int64_t ops = 0;
  for (Operation &op : kernel.getBody()) {
    auto reduce = dyn_cast<ReduceOp>(op);
    if (reduce && toAxisSet(reduce.getOver()) == inner)
      reductions.push_back(&op);
    else if (!(variation.lookup(&op) & inner))
      continue;
    if (isa<RequireOp>(op))
      checks.push_back(&op);
    ++ops;
  }
  AxisSet kept = (axisBit(kernel->getNumAxes()) - 1) & ~inner;
  AxisList axes = toAxisList(inner);
  std::optional<int64_t> count =
      kernel.getExtents()[axes.front()].getConstant();
  if (axes.size() == 1 && count && *count > 0 &&
      *count * ops <= mostCopiedOps &&
      kernel.host.estimate(kernel.getSpace().product(kernel.getExtents())) <=
          mostPoints) {
    unroll(kernel, axes.front(), *count);
    return success();
  }
  IndexedKernel rest = separateReductions(kernel, reductions, kept, checks);
  dropAxes(rest, inner);
  return success();
}

namespace {
struct UnnestReductionsPass final
    : impl::UnnestReductionsPassBase<UnnestReductionsPass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(forEachKernel(
            getOperation(),
            [](KernelOp kernel) { return findInnerAxes(kernel) != 0; },
            unnest)))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
