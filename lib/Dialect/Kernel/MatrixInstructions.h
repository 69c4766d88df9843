// The matrix instructions, each as the layouts of its operands and its result.

#ifndef MLIR_FUSE_DIALECT_KERNEL_MATRIXINSTRUCTIONS_H
#define MLIR_FUSE_DIALECT_KERNEL_MATRIXINSTRUCTIONS_H

#include "Dialect/Kernel/Layout.h"
#include "Dialect/Kernel/Schedule.h"

namespace mlir::fuse::kernel {

/// What one wave multiplies at once. `Fma` stands for plain outer products.
///
/// Here and below, `depth` is the axis that is summed: K, or N if the
/// contraction is chained.
struct MatrixInstruction {
  /// The one that `schedule` names.
  static MatrixInstruction get(const Schedule &schedule, int64_t operandBytes,
                               unsigned depth = matmul::K);

  /// Its extent along each axis.
  Offsets shape;
  /// `wgmma` leaves its operands in workgroup memory, but for a chained `lhs`.
  std::array<Layout, 2> operands;
  Layout accumulator;
};

/// The most elements of each operand that a thread gives to one MFMA
/// instruction.
int64_t getMfmaLanes(int64_t intrinsic, int64_t operandBytes);

/// The least that a schedule may give a wave along each axis.
Offsets getWaveStep(const Schedule &schedule, int64_t operandBytes,
                    unsigned depth = matmul::K);

/// How the threads of a workgroup hold the sums of its tile. On the CPU, it is
/// one block of registers.
Layout getAccumulatorLayout(const Schedule &schedule, int64_t operandBytes,
                            unsigned depth = matmul::K);

/// How they hold the operand along `side`, for one instruction along `depth`.
Layout getOperandLayout(const Schedule &schedule, int64_t operandBytes,
                        unsigned side, unsigned depth = matmul::K);

/// How they hold `lhs` for a whole tile. Most instructions leave their sums in
/// just the threads that need them as the `lhs` of a chained contraction.
Layout getWholeLhsLayout(const Schedule &schedule, int64_t operandBytes,
                         unsigned depth);

/// The bytes after each row of a chained `rhs` in workgroup memory. MFMA reads
/// it in half pieces, which a swizzle of whole ones would not spread over the
/// banks.
int64_t getChainedPadding(const Tiling &tiling, int64_t operandBytes);

/// Why the tiling of `schedule` cannot be built; null if it can.
const char *findTilingFault(const Schedule &schedule, int64_t operandBytes,
                            unsigned depth = matmul::K);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_DIALECT_KERNEL_MATRIXINSTRUCTIONS_H
