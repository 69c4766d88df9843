// Where the norm of a vector is computed, if a matrix is multiplied by it.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_VECTORNORMS_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_VECTORNORMS_H

#include "Transforms/Kernel/IndexedKernel.h"

namespace mlir::fuse::kernel {

/// Whether `kernel` has such a norm, and that is not worth repeating. It then
/// tries to leave the product to a second kernel.
bool separateVectorNorm(IndexedKernel &kernel, const Target &target);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_VECTORNORMS_H
