// Makes sure that each tensor has one owner at a time, so that loops and
// branches can hand memory on and never count references.

#include "Analysis/Extents.h"
#include "Dialect/Fuse/Attributes.h"
#include "Transforms/Host/Destinations.h"
#include "Transforms/KernelPasses.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_COPYCARRIEDPASS
#include "Transforms/KernelPasses.h.inc"

static bool needsCopy(OpOperand &use) {
  Value tensor = use.get();
  Operation *op = use.getOwner();
  if (!takesOwnership(op))
    return getSignatureAttr(tensor, signature::strided) != nullptr;
  auto isAlsoUsedWithin = [&](OpOperand &other) {
    return &other != &use && op->isAncestor(other.getOwner());
  };
  return !isOwned(tensor) || !isDeadAfter(tensor, op) ||
         llvm::any_of(tensor.getUses(), isAlsoUsedWithin);
}

static void copyCarried(func::FuncOp function) {
  SmallVector<Operation *> takers;
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (takesOwnership(op) || isa<func::CallOp>(op))
      takers.push_back(op);
    return isa<KernelOp>(op) ? WalkResult::skip() : WalkResult::advance();
  });
  for (Operation *op : takers)
    for (OpOperand &use : op->getOpOperands())
      if (auto type = dyn_cast<RankedTensorType>(use.get().getType());
          type && isElementType(type.getElementType()) && needsCopy(use))
        useCopy(use);
}

namespace {
struct CopyCarriedPass final : impl::CopyCarriedPassBase<CopyCarriedPass> {
  using Base::Base;
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (function->hasAttr(needsDestinationsAttrName))
        copyCarried(function);
  }
};
} // namespace

} // namespace mlir::fuse::kernel
