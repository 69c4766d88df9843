// The least set of a kernel's instructions that is closed under a rule.

#ifndef MLIR_FUSE_CODEGEN_CLOSURE_H
#define MLIR_FUSE_CODEGEN_CLOSURE_H

#include "llvm/ADT/DenseSet.h"
#include "llvm/IR/InstIterator.h"

namespace mlir_fuse::codegen {

/// Adds each instruction that `belongs`, which may ask `set`, until no more do.
inline void
growToClosure(llvm::DenseSet<const llvm::Value *> &set, llvm::Function &kernel,
              llvm::function_ref<bool(llvm::Instruction &)> belongs) {
  for (size_t before = -1; std::exchange(before, set.size()) != set.size();)
    for (llvm::Instruction &op : llvm::instructions(kernel))
      if (belongs(op))
        set.insert(&op);
}

} // namespace mlir_fuse::codegen

#endif // MLIR_FUSE_CODEGEN_CLOSURE_H
