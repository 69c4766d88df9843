// Rewrites the ops of a segment into a trace for each group.

#include "Transforms/Fusion/Grouping.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::fuse {

void Grouping::buildTrace(const Group &group) {
  OpBuilder builder(block, end);
  Location loc = builder.getFusedLoc(
      llvm::map_to_vector(group.members, std::mem_fn(&Operation::getLoc)));
  auto trace =
      TraceOp::create(builder, loc, ValueRange(group.outputs).getTypes());
  Block *body = builder.createBlock(&trace.getRegion());
  IRMapping copies;
  for (Operation *op : group.members) {
    for (OpOperand &use : op->getOpOperands()) {
      SmallVector<Operation *> chain;
      for (Value value = use.get();
           isFree(value.getDefiningOp()) && !copies.contains(value);) {
        chain.push_back(value.getDefiningOp());
        if (!isView(chain.back()))
          break;
        value = chain.back()->getOperand(0);
      }
      for (Operation *free : llvm::reverse(chain))
        builder.clone(*free, copies);
      use.set(copies.lookupOrDefault(use.get()));
    }
    op->moveBefore(body, body->end());
  }
  YieldOp::create(builder, loc, group.outputs);
  for (auto [inner, outer] : llvm::zip(group.outputs, trace.getResults()))
    Value(inner).replaceUsesWithIf(outer, [&](OpOperand &use) {
      return use.getOwner()->getBlock() != body;
    });
}

void Grouping::apply(bool wrapReductions) {
  auto lastPosition = [&](Id id) {
    return groups[id].members.empty() ? 0
                                      : positions.at(groups[id].members.back());
  };
  for (Id id : graph.sort(lastPosition)) {
    const Group &group = groups[id];
    if (group.members.empty())
      continue;
    Operation *first = group.members.front();
    bool bare = !wrapReductions && group.reduces && group.members.size() == 1 &&
                llvm::none_of(first->getOperands(), [&](Value operand) {
                  return isFree(operand.getDefiningOp());
                });
    if (group.fusable && !bare)
      buildTrace(group);
    else
      first->moveBefore(block, end);
  }
  // Every trace now has copies of its own.
  for (Operation *op : freeOps)
    op->dropAllReferences();
  for (Operation *op : std::exchange(freeOps, {})) {
    extents.forget(op);
    op->erase();
  }
}

} // namespace mlir::fuse
