// Merges axes, for the passes that bring a kernel to a fixed set of them.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_COLLAPSEAXES_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_COLLAPSEAXES_H

#include "Transforms/Kernel/IndexedKernel.h"

namespace mlir::fuse::kernel {

/// Rewrites the indices for new axes, each the merge of a group of old ones,
/// and one more of extent 1. What reductions and stores run over is left to the
/// caller.
void mergeAxes(IndexedKernel &kernel, ArrayRef<AxisList> groups);

/// Makes the rows of a collapsed kernel its inner axis, and the other way
/// round.
void swapAxes(IndexedKernel &kernel);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_COLLAPSEAXES_H
