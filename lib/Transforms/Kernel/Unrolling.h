// Writes out the neighbouring points of an axis within one point's work.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_UNROLLING_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_UNROLLING_H

#include "Transforms/Kernel/IndexedKernel.h"

namespace mlir::fuse::kernel {

/// Copies what varies along `axis` for each of `count` neighbours, and divides
/// its extent by `count`. A reduction along it must be unordered, and takes all
/// of it.
void unroll(IndexedKernel &kernel, unsigned axis, int64_t count);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_UNROLLING_H
