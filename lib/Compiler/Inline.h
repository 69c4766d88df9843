// Takes calls and unused symbols out of a module.

#ifndef MLIR_FUSE_COMPILER_INLINE_H
#define MLIR_FUSE_COMPILER_INLINE_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::fuse {

/// `--fuse-inline`. Front ends leave helpers as calls, which would keep kernels
/// apart. Recursive calls stay.
std::unique_ptr<Pass> createInlinePass();

/// A new module with a copy of the symbol `entry`, and private copies of the
/// symbols that it needs.
OwningOpRef<ModuleOp> extractEntry(Operation *entry);

} // namespace mlir::fuse

#endif // MLIR_FUSE_COMPILER_INLINE_H
