// Kernels that together do the work of one, and the tensors between them.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_SEQUENCE_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_SEQUENCE_H

#include "Transforms/Kernel/Draft.h"

namespace mlir::fuse {

class Sequence {
public:
  /// Sizes are computed at `sizes`, ahead of all sequences that share them.
  Sequence(OpBuilder &sizes, Extents &host) : sizes(&sizes), host(&host) {}

  /// A new tensor, for one kernel to write and later ones to read.
  Value addScratch(Location loc, ArrayRef<Index> shape, Type element);
  /// Emits the kernels, and returns what they leave in `outputs`.
  SmallVector<Value> emit(OpBuilder &where, ValueRange outputs);
  /// Takes back what it has added to the IR.
  void discard();

  std::vector<Draft> kernels;

private:
  OpBuilder *sizes;
  Extents *host;
  SmallVector<Operation *> scratch;
};

} // namespace mlir::fuse

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_SEQUENCE_H
