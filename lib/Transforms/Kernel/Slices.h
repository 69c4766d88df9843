// The parts of a kernel with contractions, and the order in which they run.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_SLICES_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_SLICES_H

#include "Transforms/Kernel/IndexedKernel.h"

namespace mlir::fuse::kernel {

/// Stores, checks and sums are sinks. `ops` are what they need, up to the
/// results of other sums. Both lists are in the order of the body.
struct Slice {
  SmallVector<Operation *> ops, sinks;
};

/// What runs for each element of an operand that is loaded.
struct OperandSlice : Slice {
  Value value;
  unsigned side;
};

struct Slices {
  explicit Slices(const IndexedKernel &kernel);

  /// The slice of an operand; null for the `lhs` of a chained contraction.
  const OperandSlice *find(ContractOp contraction, unsigned number) const;
  bool isSwept() const { return !sweeps.empty(); }
  /// The axis, besides M, along which the epilogue runs.
  unsigned getLastAxis() const { return isSwept() ? matmul::L : matmul::N; }
  /// The ops of the sweeps, the rows and the epilogue.
  SmallVector<Operation *> getSumOps() const;

  /// The axes of each op's tile.
  Variation scopes;
  SmallVector<ContractOp> first, chained;
  /// Contractions that share an operand share its slice.
  SmallVector<OperandSlice> operands;
  /// A reduction along N ends a sweep, and what needs its result waits for the
  /// next. A weight does not wait for its maximum.
  SmallVector<Slice> sweeps;
  /// What runs for each row after the sweeps, and for each of the last sums.
  Slice rows, epilogue;
};

/// Whether `sweep` loads, stores or checks along N. If not, its vectors may
/// reach past the end of N.
bool needsWholeVectors(const Slices &slices, const Slice &sweep);

/// The weight to which the terms of a sum are proportional; null if none.
WeightOp findWeight(Operation *sum);

/// The ops that `sinks` need, up to the results of sums.
SmallVector<Operation *> findNeeds(Block &body, ArrayRef<Operation *> sinks);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_SLICES_H
