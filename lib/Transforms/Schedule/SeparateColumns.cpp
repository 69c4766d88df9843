// Moves reductions along the rows to a kernel of their own, if a workgroup
// could not keep them in registers.

#include "Transforms/Kernel/CollapseAxes.h"
#include "Transforms/Kernel/Splitting.h"
#include "Transforms/Kernel/Sweeps.h"
#include "Transforms/KernelPasses.h"
#include "Transforms/Schedule/Profile.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_SEPARATECOLUMNSPASS
#include "Transforms/KernelPasses.h.inc"

static Operations reductionsAlong(KernelOp kernel, unsigned axis) {
  Operations found;
  for (ReduceOp reduce : kernel.getOps<ReduceOp>())
    if (reduce.getAxis() == axis)
      found.push_back(reduce);
  return found;
}

static void separateColumns(IndexedKernel &first) {
  Sweeps sweeps(first);
  Operations others = except(sinksOf(first), sweeps.columnSinks);
  Operations columns = reductionsAlong(first.getOp(), Rows);
  Operations needs = sweeps.needsOf(columns);
  llvm::append_range(needs, columns);

  // The columns may need the results of rows, through no other such result.
  KernelCopy second(first);
  for (Operation *op : reductionsAlong(first.getOp(), Inner))
    if (llvm::any_of(op->getUsers(), [&](Operation *user) {
          return llvm::is_contained(needs, user);
        }))
      second[op]->replaceAllUsesWith(handOver(
          first, op->getResults(), {Rows}, second.kernel, second[op], {Rows}));
  eraseSinks(second.kernel, second[others]);
  eraseSinks(first, sweeps.columnSinks);
  swapAxes(second.kernel);
  second.kernel->setRanges({first->getRange(Inner), first->getRange(Rows)});
  second.kernel->setAuxiliary(true);
}

namespace {
struct SeparateColumnsPass final
    : impl::SeparateColumnsPassBase<SeparateColumnsPass> {
  using Base::Base;
  void runOnOperation() override {
    auto reducesColumns = [](KernelOp kernel) {
      return kernel.getRanges() && !kernel.getSchedule() &&
             !reductionsAlong(kernel, Rows).empty();
    };
    auto separate = [&](IndexedKernel &kernel, const Target &target) {
      // If no schedule can be chosen, the next pass says why.
      std::optional<Schedule> chosen = llvm::expectedToOptional(chooseSchedule(
          profileOf(kernel, target), target,
          kernel->getAuxiliary() ? StringRef() : StringRef(schedule)));
      if (chosen && !chosen->groups)
        separateColumns(kernel);
      return success();
    };
    if (failed(forEachKernel(getOperation(), reducesColumns, separate)))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
