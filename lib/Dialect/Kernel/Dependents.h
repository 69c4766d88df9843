// Which ops of a loop-free body need which others.

#ifndef MLIR_FUSE_DIALECT_KERNEL_DEPENDENTS_H
#define MLIR_FUSE_DIALECT_KERNEL_DEPENDENTS_H

#include "mlir/IR/Operation.h"
#include "llvm/ADT/DenseSet.h"

namespace mlir::fuse::kernel {

/// The ops for which `isSource` holds, and those that need one of them.
inline DenseSet<Operation *>
findDependents(Block &body, function_ref<bool(Operation *)> isSource) {
  DenseSet<Operation *> found;
  for (Operation &op : body)
    if (isSource(&op) || llvm::any_of(op.getOperands(), [&](Value operand) {
          return found.contains(operand.getDefiningOp());
        }))
      found.insert(&op);
  return found;
}

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_DIALECT_KERNEL_DEPENDENTS_H
