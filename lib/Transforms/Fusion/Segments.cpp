// Cuts blocks into the stretches of code within which ops may be regrouped.

#include "Transforms/Fusion/Grouping.h"
#include "Transforms/Fusion/ResolveSizes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/RegionKindInterface.h"

namespace mlir::fuse {

/// Turns a concatenation of very many tensors into a tree, so that each of its
/// nodes fits a kernel's arguments.
static void narrowConcat(ConcatOp concat) {
  constexpr size_t maxInputs = 16;
  OpBuilder builder(concat);
  while (concat.getInputs().size() > maxInputs) {
    SmallVector<Value> joined;
    for (ValueRange rest = concat.getInputs(); !rest.empty();) {
      ValueRange some = rest.take_front(maxInputs);
      joined.push_back(builder.createOrFold<ConcatOp>(
          concat.getLoc(), some, static_cast<int64_t>(concat.getAxis())));
      rest = rest.drop_front(some.size());
    }
    concat.getInputsMutable().assign(joined);
  }
}

static LogicalResult groupBlock(Block &block, const FusionVeto &veto,
                                function_ref<void(Grouping &)> decide) {
  llvm::for_each(block.getOps<ConcatOp>(), narrowConcat);
  if (failed(resolveSizes(block)))
    return failure();

  Extents extents;
  llvm::SetVector<Operation *> stretch;
  auto finish = [&](Block::iterator end) {
    if (!stretch.empty()) {
      Grouping grouping(stretch.getArrayRef(), end, extents, veto);
      decide(grouping);
    }
    stretch.clear();
  };
  for (Operation &op : llvm::make_early_inc_range(block)) {
    // Size arithmetic and its checks go ahead of the stretch, so that they hold
    // for all of it. A check that cannot ends the stretch, like an effect.
    bool early = (isBodyOp(&op) || isa<tensor::DimOp>(op)) &&
                 llvm::none_of(op.getOperands(), [&](Value operand) {
                   return stretch.contains(operand.getDefiningOp());
                 });
    if (early && !stretch.empty())
      op.moveBefore(stretch.front());
    else if (op.mightHaveTrait<OpTrait::IsTerminator>() ||
             !isMemoryEffectFree(&op))
      finish(op.getIterator());
    else if (!early &&
             (!stretch.empty() || isPrimitive(&op) || isa<TraceOp>(op)))
      stretch.insert(&op);
    extents.visit(&op);
  }
  finish(block.end());
  return success();
}

LogicalResult groupPrimitives(Operation *root, const FusionVeto &veto,
                              function_ref<void(Grouping &)> decide) {
  // Inner blocks come first, since their sizes may lead to outer primitives.
  SmallVector<Block *> blocks;
  root->walk([&](Block *block) {
    if (!isa<TraceOp>(block->getParentOp()) &&
        mayHaveSSADominance(*block->getParent()) &&
        llvm::any_of(*block, [](Operation &op) {
          return isPrimitive(&op) || isa<TraceOp, BroadcastSizeOp>(op);
        }))
      blocks.push_back(block);
  });
  return success(llvm::all_of(blocks, [&](Block *block) {
    return succeeded(groupBlock(*block, veto, decide));
  }));
}

} // namespace mlir::fuse
