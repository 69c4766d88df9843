// What the passes that store results over other tensors share.

#ifndef MLIR_FUSE_TRANSFORMS_HOST_DESTINATIONS_H
#define MLIR_FUSE_TRANSFORMS_HOST_DESTINATIONS_H

#include "mlir/IR/Operation.h"
#include "mlir/IR/Value.h"

namespace mlir::fuse::kernel {

/// The tensor whose memory holds `tensor`: the output that kernels have written
/// it into, or itself.
Value findStorage(Value tensor);

/// Whether no op after `op` needs an element of `tensor`.
bool isDeadAfter(Value tensor, Operation *op);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_HOST_DESTINATIONS_H
