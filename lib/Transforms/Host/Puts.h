// Decides which puts may change their base where it is.

#ifndef MLIR_FUSE_TRANSFORMS_HOST_PUTS_H
#define MLIR_FUSE_TRANSFORMS_HOST_PUTS_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::fuse::kernel {

/// The kernel of a put stores under a mask, into an output that is its base.
/// This gives it a copy if the base is still needed, or is not the function's
/// to overwrite.
void copyNeededBases(ModuleOp module);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_HOST_PUTS_H
