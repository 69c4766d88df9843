// The ops that move tiles, and those that threads carry out together.

#ifndef MLIR_FUSE_DIALECT_KERNEL_TILEOPS_H
#define MLIR_FUSE_DIALECT_KERNEL_TILEOPS_H

#include "Dialect/Kernel/KernelOps.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"

#define GET_OP_CLASSES
#include "Dialect/Kernel/TileOps.h.inc"

namespace mlir::fuse::kernel {

/// Swizzles permute pieces of this many bytes within lines that cover all banks
/// of workgroup memory once.
constexpr int64_t pieceBytes = 16, lineBytes = 128;

/// The side of the operand that `buffer` holds, and the axis that is summed.
std::pair<unsigned, unsigned> getOperandAxes(SharedType buffer);

/// Whether a bulk copy can lay elements out as `type` does.
bool takesBulkCopies(SharedType type);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_DIALECT_KERNEL_TILEOPS_H
