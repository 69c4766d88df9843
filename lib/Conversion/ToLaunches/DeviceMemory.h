// The copies between host and device that our own runtime makes by itself, as
// ops for upstream's.

#ifndef MLIR_FUSE_CONVERSION_TOLAUNCHES_DEVICEMEMORY_H
#define MLIR_FUSE_CONVERSION_TOLAUNCHES_DEVICEMEMORY_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::fuse {

/// Gives the kernels of `function` a copy in device memory of each global that
/// they use, and asserts before it returns that they reported no fault.
void stageGlobals(func::FuncOp function);

/// Makes `function` take and return buffers in the host's memory.
void stageSignature(func::FuncOp function);

/// Undoes `stageGlobals` and `--gpu-async-region`, for our own runtime.
void unstageGlobals(func::FuncOp function);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_TOLAUNCHES_DEVICEMEMORY_H
