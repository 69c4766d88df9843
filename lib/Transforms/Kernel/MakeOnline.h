// Online reductions, for the passes that make or weigh them.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_MAKEONLINE_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_MAKEONLINE_H

#include "Transforms/Kernel/IndexedKernel.h"

namespace mlir::fuse::kernel {

/// Turns `sum(exp(x - c))` and `sum((x - c)^2)`, where `c` needs a reduction of
/// its own, into reductions that need not wait for it. That saves a sweep.
void makeOnline(IndexedKernel &kernel);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_MAKEONLINE_H
