// The order in which a scheduled kernel's ops must run.

#include "Transforms/Kernel/Phases.h"

#include "Analysis/Cost.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse {

Phases::Phases(const Draft &draft) : body(draft.getBody()) {
  DenseMap<Operation *, AxisSet> variation = draft.getVariation();
  DenseMap<Operation *, unsigned> depths;
  DenseSet<Operation *> afterRows;
  for (Operation &op : body) {
    AxisSet scope = variation.lookup(&op) & (rowsBit | innerBit);
    unsigned depth = 0;
    for (Value operand : op.getOperands()) {
      Operation *source = operand.getDefiningOp();
      scope |= scopes.lookup(source);
      depth = std::max(depth, depths.lookup(source));
      if (afterRows.contains(source))
        afterRows.insert(&op);
    }
    auto fold = dyn_cast<FoldOp>(op);
    if (auto write = dyn_cast<WriteOp>(op))
      scope = toAxisSet(write.getOver());
    if (fold || (isa<WriteOp, RequireOp>(op) && scope & innerBit &&
                 !afterRows.contains(&op))) {
      passes.resize(std::max<size_t>(passes.size(), depth + 1));
      passes[depth].push_back(&op);
    } else if (isa<WriteOp, RequireOp>(op)) {
      (afterRows.contains(&op) ? columnSinks : rowSinks).push_back(&op);
    }
    if (fold && axisOf(fold) == Rows)
      afterRows.insert(&op);
    else if (fold)
      ++depth;
    scopes[&op] = fold ? axisBit(1 - axisOf(fold)) : scope;
    depths[&op] = depth;
  }
}

SmallVector<Operation *>
Phases::needsOf(ArrayRef<Operation *> sinks,
                function_ref<bool(Operation *)> given) const {
  DenseSet<Operation *> needed;
  auto need = [&](Operation *user) {
    user->walk([&](Operation *op) {
      for (Value operand : op->getOperands())
        needed.insert(operand.getDefiningOp());
    });
  };
  llvm::for_each(sinks, need);
  SmallVector<Operation *> ops;
  for (Operation &op : llvm::reverse(body)) {
    if (!needed.contains(&op) || isa<FoldOp>(op))
      continue;
    ops.push_back(&op);
    if (!given || !given(&op))
      need(&op);
  }
  std::ranges::reverse(ops);
  return ops;
}

/// The values that a pass would take from an earlier one, given which may stay.
SmallVector<Operation *>
Phases::reused(function_ref<bool(Operation *)> keeps) const {
  DenseSet<Operation *> available;
  llvm::SetVector<Operation *> found;
  auto isAvailable = [&](Operation *op) { return available.contains(op); };
  for (ArrayRef<Operation *> sinks : passes) {
    SmallVector<Operation *> ops = needsOf(sinks, isAvailable);
    found.insert_range(llvm::make_filter_range(ops, isAvailable));
    for (Operation *op : ops)
      if (scopeOf(op) == (rowsBit | innerBit) && keeps(op))
        available.insert(op);
  }
  return found.takeVector();
}

SmallVector<Operation *> Phases::carriedValues() const {
  return reused([](Operation *) { return true; });
}

SmallVector<Operation *> Phases::heldValues(bool isGpu) const {
  constexpr int64_t slow = 8;
  return reused([&](Operation *op) {
    Type type = getElementTypeOrSelf(op->getResult(0));
    return !type.isInteger(1) && !type.isIndex() &&
           (isGpu ? isa<ReadOp>(op) : instructionsOf(op) >= slow);
  });
}

} // namespace mlir::fuse
