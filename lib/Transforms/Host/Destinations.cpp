// What the passes that store results over other tensors share.

#include "Transforms/Host/Destinations.h"

#include "Dialect/Kernel/KernelOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::fuse::kernel {

Value findStorage(Value tensor) {
  while (auto kernel = tensor.getDefiningOp<KernelOp>())
    tensor = kernel.getTiedOpOperand(cast<OpResult>(tensor))->get();
  return tensor;
}

bool isDeadAfter(Value tensor, Operation *op) {
  return llvm::all_of(tensor.getUsers(), [&](Operation *user) {
    Operation *ancestor = op->getBlock()->findAncestorOpInBlock(*user);
    return isa<tensor::DimOp, StridesOp>(user) ||
           (ancestor && !op->isBeforeInBlock(ancestor));
  });
}

} // namespace mlir::fuse::kernel
