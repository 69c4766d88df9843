// What the passes that store results over other tensors share.

#ifndef MLIR_FUSE_TRANSFORMS_HOST_DESTINATIONS_H
#define MLIR_FUSE_TRANSFORMS_HOST_DESTINATIONS_H

#include "mlir/IR/Operation.h"
#include "mlir/IR/Value.h"

namespace mlir::fuse::kernel {

/// The tensor whose memory holds `tensor`: the output that kernels have written
/// it into, or itself.
Value findStorage(Value tensor);

/// Whether the function may overwrite the memory of `tensor` and hand it on: it
/// is new, or carried by a loop, or donated and promised to no result.
bool isOwned(Value tensor);

/// Whether nothing needs an element of `tensor` after `op`, be it in a later
/// iteration of a loop.
bool isDeadAfter(Value tensor, Operation *op);

/// Whether `op` takes over the memory of its tensor operands: it is a loop, or
/// ends a region of a loop or a branch, or returns from a private function.
bool takesOwnership(Operation *op);

/// Whether only kernels read `tensor`. They alone can follow any layout.
bool isOnlyReadByKernels(Value tensor);

/// Gives `use` a copy of its tensor, which a kernel makes just before.
Value useCopy(OpOperand &use);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_HOST_DESTINATIONS_H
