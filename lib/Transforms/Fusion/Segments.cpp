// Cuts blocks into effect-free segments, within which ops may be regrouped.

#include "Transforms/Fusion/Grouping.h"
#include "Transforms/Fusion/PutThroughViews.h"
#include "Transforms/Fusion/ResolveSizes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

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
  putThroughViews(block);

  Extents extents;
  llvm::SetVector<Operation *> segment;
  auto finish = [&](Block::iterator end) {
    if (!segment.empty()) {
      Grouping grouping(segment.getArrayRef(), end, extents, veto);
      decide(grouping);
    }
    segment.clear();
  };
  for (Operation &op : llvm::make_early_inc_range(block)) {
    // Size arithmetic and its checks go ahead of the segment, so that they hold
    // for all of it. A check that cannot ends the segment, like an effect.
    bool early = (isBodyOp(&op) || isa<tensor::DimOp>(op)) &&
                 llvm::none_of(op.getOperands(), [&](Value operand) {
                   return segment.contains(operand.getDefiningOp());
                 });
    if (early && !segment.empty())
      op.moveBefore(segment.front());
    else if (op.mightHaveTrait<OpTrait::IsTerminator>() ||
             !isMemoryEffectFree(&op))
      finish(op.getIterator());
    else if (!early &&
             (!segment.empty() || isPrimitive(&op) || isa<TraceOp>(op)))
      segment.insert(&op);
    extents.visit(&op);
  }
  finish(block.end());
  return success();
}

LogicalResult groupPrimitives(Operation *root, const FusionVeto &veto,
                              function_ref<void(Grouping &)> decide) {
  return success(llvm::all_of(findBlocksOfPrimitives(root), [&](Block *block) {
    return succeeded(groupBlock(*block, veto, decide));
  }));
}

} // namespace mlir::fuse
