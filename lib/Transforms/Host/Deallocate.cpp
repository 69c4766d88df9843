// Frees each buffer after its last use. --fuse-copy-carried has left each with
// one owner, so that place is known without any count at run time.

#include "Transforms/Host/Deallocate.h"

#include "Transforms/Host/Destinations.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::fuse::kernel {

/// Frees `buffer` in `block`, which owns it.
static LogicalResult release(Value buffer, Block &block,
                             ArrayRef<Operation *> users) {
  Operation *last = nullptr;
  SmallVector<Operation *> takers;
  for (Operation *user : users) {
    Operation *ancestor = block.findAncestorOpInBlock(*user);
    if (!ancestor)
      continue;
    if (!last || last->isBeforeInBlock(ancestor))
      last = ancestor;
    if (takesOwnership(user))
      takers.push_back(user);
  }
  if (takers.empty()) {
    OpBuilder builder = OpBuilder::atBlockBegin(&block);
    if (isa_and_present<func::ReturnOp>(last))
      return success();
    if (last)
      builder.setInsertionPointAfter(last);
    else if (buffer.getParentBlock() == &block)
      builder.setInsertionPointAfterValue(buffer);
    gpu::DeallocOp::create(builder, buffer.getLoc(), Type(), ValueRange(),
                           buffer);
    return success();
  }
  if (takers.size() == 1 && takers.front() == last)
    return success();
  auto choice = dyn_cast<scf::IfOp>(last);
  if (!choice || !llvm::all_of(takers, [&](Operation *taker) {
        return choice->isAncestor(taker);
      }))
    return emitError(takers.front()->getLoc())
           << "'" << takers.front()->getName()
           << "' takes over a tensor that is still needed; run "
              "--fuse-copy-carried";
  // One branch hands it on, so each branch owns it.
  OpBuilder builder(choice);
  return success(llvm::all_of(choice->getRegions(), [&](Region &branch) {
    scf::IfOp::ensureTerminator(branch, builder, choice.getLoc());
    return succeeded(release(buffer, branch.front(), users));
  }));
}

LogicalResult deallocate(Block &body, const MemoryUsers &users) {
  SmallVector<Value> owned;
  body.walk([&](Operation *op) {
    if (isa<gpu::AllocOp, scf::ForOp, scf::WhileOp, scf::IfOp, func::CallOp>(
            op))
      llvm::append_range(owned, op->getResults());
    for (Region &region : op->getRegions())
      llvm::append_range(owned, region.getArguments());
  });
  return success(llvm::all_of(owned, [&](Value buffer) {
    return !isa<MemRefType>(buffer.getType()) ||
           succeeded(
               release(buffer, *buffer.getParentBlock(), users.lookup(buffer)));
  }));
}

} // namespace mlir::fuse::kernel
