// The matrix instructions, each as the layouts of its operands and its result.

#ifndef MLIR_FUSE_DIALECT_KERNEL_MATRIXINSTRUCTIONS_H
#define MLIR_FUSE_DIALECT_KERNEL_MATRIXINSTRUCTIONS_H

#include "Dialect/Kernel/Layout.h"
#include "Dialect/Kernel/Schedule.h"

namespace mlir::fuse::kernel {

/// What one wave multiplies at once. `Fma` stands for plain outer products.
struct MatrixInstruction {
  /// The one that `schedule` names.
  static MatrixInstruction get(const Schedule &schedule, int64_t operandBytes);

  /// Its extents along M, N and K.
  Offsets shape;
  /// Those of `wgmma`'s operands are empty: they stay in workgroup memory.
  std::array<Layout, 2> operands;
  Layout accumulator;
};

/// The elements of each operand that a thread gives to one MFMA instruction.
int64_t getMfmaLanes(int64_t intrinsic, int64_t operandBytes);

/// The least that a schedule may give a wave along M, N and K.
Offsets getWaveStep(const Schedule &schedule, int64_t operandBytes);

/// How the threads of a workgroup hold the sums of its tile. On the CPU, it is
/// one block of registers.
Layout getAccumulatorLayout(const Schedule &schedule, int64_t operandBytes);

/// How they hold the operand along `side`, for one instruction along K.
Layout getOperandLayout(const Schedule &schedule, int64_t operandBytes,
                        unsigned side);

/// Why the tiling of `schedule` cannot be built; null if it can.
const char *findTilingFault(const Schedule &schedule, int64_t operandBytes);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_DIALECT_KERNEL_MATRIXINSTRUCTIONS_H
