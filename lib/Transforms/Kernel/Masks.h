// What index facts say about whole tiles of a sweep.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_MASKS_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_MASKS_H

#include "Transforms/Kernel/Slices.h"

namespace mlir::fuse::kernel {

/// `m * M + n * N + rest >= 0`, where `rest` names neither axis.
struct HalfPlane {
  int64_t m, n;
  Index rest;
};
using HalfPlanes = SmallVector<HalfPlane>;

/// The conditions of `mask`, if it is a `within` and they all have that form.
std::optional<HalfPlanes> findHalfPlanes(const IndexedKernel &kernel,
                                         Value mask);

/// Conditions outside of which the points of `sweep` add nothing to any sum.
HalfPlanes findSweepLimits(const IndexedKernel &kernel, const Slices &slices,
                           const Slice &sweep);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_MASKS_H
