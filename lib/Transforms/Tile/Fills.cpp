// What the two ways of filling buffers ahead of their use have in common.

#include "Transforms/Tile/Fills.h"

#include "mlir/IR/Iterators.h"

namespace mlir::fuse::kernel {

SmallVector<Operation *> findWrites(AcquireOp acquire) {
  SmallVector<Operation *> writes;
  for (Value buffer : acquire.getBuffers())
    llvm::copy_if(buffer.getUsers(), std::back_inserter(writes),
                  llvm::IsaPred<StoreSharedOp, AsyncCopyOp, BulkCopyOp>);
  return writes;
}

std::optional<DenseSet<Operation *>> findSources(ArrayRef<Operation *> ops,
                                                 Operation *scope) {
  DenseSet<Operation *> found;
  for (SmallVector<Operation *> pending(ops); !pending.empty();) {
    Operation *op = pending.pop_back_val();
    if (!scope->isProperAncestor(op) || !found.insert(op).second)
      continue;
    pending.push_back(op->getParentOp());
    auto loop = dyn_cast<scf::ForOp>(op);
    if (!loop && (op->getNumRegions() || isa<LoadSharedOp>(op)))
      return std::nullopt;
    for (Value operand :
         op->getOperands().drop_back(loop ? loop.getNumRegionIterArgs() : 0)) {
      Operation *source = operand.getDefiningOp();
      auto owner = dyn_cast<scf::ForOp>(
          source ? source : operand.getParentBlock()->getParentOp());
      if (owner && scope->isAncestor(owner) &&
          operand != owner.getInductionVar())
        return std::nullopt;
      if (source)
        pending.push_back(source);
    }
  }
  return found;
}

AwaitProductsOp findLastAwait(scf::ForOp loop) {
  Operation *yield = loop.getBody()->getTerminator();
  auto release = dyn_cast_if_present<ReleaseOp>(yield->getPrevNode());
  auto await = dyn_cast_if_present<AwaitProductsOp>(
      release ? release->getPrevNode() : nullptr);
  if (!await || await.getSums().empty() ||
      !llvm::all_of(await.getResults(), [&](Value sums) {
        return sums.hasOneUse() && *sums.user_begin() == yield;
      }))
    return {};
  return await;
}

void eraseDeadOps(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != root && isOpTriviallyDead(op))
      op->erase();
  });
}

} // namespace mlir::fuse::kernel
