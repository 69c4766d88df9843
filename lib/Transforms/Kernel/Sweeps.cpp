// The order in which the ops of a kernel of rows must run.

#include "Transforms/Kernel/Sweeps.h"

#include "Analysis/Cost.h"
#include "Dialect/Kernel/TileOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::fuse::kernel {

Sweeps::Sweeps(const IndexedKernel &kernel) : body(kernel.getBody()) {
  Variation variation = kernel.getVariation();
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
    auto reduce = dyn_cast<ReduceOp>(op);
    if (auto store = dyn_cast<StoreOp>(op))
      scope = toAxisSet(store.getOver()) & (rowsBit | innerBit);
    if (getRowAxis(&op))
      scope = rowsBit | innerBit;
    bool endsSweep = isa<ReduceOp, SortOp>(op);
    if (endsSweep || (isa<StoreOp, RequireOp>(op) && scope & innerBit &&
                      !afterRows.contains(&op))) {
      sinks.resize(std::max<size_t>(sinks.size(), depth + 1));
      sinks[depth].push_back(&op);
    } else if (isa<StoreOp, RequireOp>(op)) {
      (afterRows.contains(&op) ? columnSinks : rowSinks).push_back(&op);
    }
    if (reduce && reduce.getAxis() == Rows)
      afterRows.insert(&op);
    else if (endsSweep)
      ++depth;
    scopes[&op] = reduce ? axisBit(1 - reduce.getAxis()) : scope;
    depths[&op] = depth;
  }
}

SmallVector<Operation *>
Sweeps::needsOf(ArrayRef<Operation *> sinks,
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
    if (!needed.contains(&op) || isa<ReduceOp, SortOp>(op))
      continue;
    ops.push_back(&op);
    if (!given || !given(&op))
      need(&op);
  }
  std::ranges::reverse(ops);
  return ops;
}

/// The values that a sweep would take from an earlier one, given which may
/// stay.
SmallVector<Operation *>
Sweeps::reused(function_ref<bool(Operation *)> keeps) const {
  DenseSet<Operation *> available;
  llvm::SetVector<Operation *> found;
  auto isAvailable = [&](Operation *op) { return available.contains(op); };
  for (ArrayRef<Operation *> own : sinks) {
    SmallVector<Operation *> ops = needsOf(own, isAvailable);
    found.insert_range(llvm::make_filter_range(ops, isAvailable));
    for (Operation *op : ops)
      if (scopeOf(op) == (rowsBit | innerBit) &&
          !isa<BroadcastOp, ConvertLayoutOp>(op) && keeps(op))
        available.insert(op);
  }
  return found.takeVector();
}

SmallVector<Operation *> Sweeps::carriedValues() const {
  return reused([](Operation *) { return true; });
}

SmallVector<Operation *> Sweeps::heldValues(const Target &target) const {
  // One slow op, or a long chain of fast ones, as behind a random number.
  constexpr int64_t slow = 8, longChain = 24;
  DenseMap<Operation *, int64_t> chains;
  for (Operation &op : body) {
    int64_t length = 0;
    for (Value operand : op.getOperands())
      length = std::max(length, chains.lookup(operand.getDefiningOp()));
    bool goesOn =
        scopeOf(&op) == (rowsBit | innerBit) && instructionsOf(&op) < slow;
    chains[&op] = goesOn ? length + 1 : 0;
  }
  return reused([&](Operation *op) {
    Type type = getElementTypeOrSelf(op->getResult(0));
    return isElementType(type) && type.getIntOrFloatBitWidth() >= 8 &&
           (target.isGpu()
                ? isa<LoadOp>(op)
                : instructionsOf(op) >= slow || chains.lookup(op) >= longChain);
  });
}

} // namespace mlir::fuse::kernel
