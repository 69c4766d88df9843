// The attributes that the passes leave on modules, functions and kernels.

#ifndef MLIR_FUSE_DIALECT_FUSE_ATTRIBUTES_H
#define MLIR_FUSE_DIALECT_FUSE_ATTRIBUTES_H

#include "mlir/IR/Operation.h"

namespace mlir::fuse {

/// On a module: the chip that its kernels are scheduled for.
inline constexpr llvm::StringLiteral targetAttrName = "fuse.target";

/// On a module: that it will run on no GPU, which decomposition and fusion may
/// then rely on.
inline constexpr llvm::StringLiteral onlyCpuAttrName = "fuse.only_cpu";

/// On a function: how many traces it had, the message of each fault code, and
/// that each of its ops is to keep a launch of its own.
inline constexpr llvm::StringLiteral tracesAttrName = "fuse.traces",
                                     faultsAttrName = "fuse.faults",
                                     isolatedAttrName = "fuse.isolated";

/// On a function: that the results of its kernels have yet to be put where its
/// signature wants them.
inline constexpr llvm::StringLiteral needsDestinationsAttrName =
    "fuse.needs_destinations";

/// On a `gpu.func`: what it computes, its schedule, and how many of its
/// workgroups a compute unit must fit.
inline constexpr llvm::StringLiteral descriptionAttrName = "fuse.description",
                                     scheduleAttrName = "fuse.schedule",
                                     residentAttrName =
                                         "fuse.resident_workgroups";

/// Bytes to which every pointer that a kernel takes is aligned.
inline constexpr int64_t bufferAlignment = 16;

inline bool isOnlyForCpu(Operation *op) {
  for (; op; op = op->getParentOp())
    if (op->hasAttr(onlyCpuAttrName))
      return true;
  return false;
}

} // namespace mlir::fuse

#endif // MLIR_FUSE_DIALECT_FUSE_ATTRIBUTES_H
