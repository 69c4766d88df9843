// Frees each buffer after its last use.

#ifndef MLIR_FUSE_TRANSFORMS_HOST_DEALLOCATE_H
#define MLIR_FUSE_TRANSFORMS_HOST_DEALLOCATE_H

#include "mlir/IR/Block.h"

namespace mlir::fuse::kernel {

/// The ops that need each buffer's memory. A launch takes only its address, so
/// the uses of the value do not tell.
using MemoryUsers = DenseMap<Value, SmallVector<Operation *, 2>>;

/// Adds a `gpu.dealloc` for each buffer that is made in `body` at any depth, or
/// that a loop carries, unless it is handed on or returned.
LogicalResult deallocate(Block &body, const MemoryUsers &users);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_HOST_DEALLOCATE_H
