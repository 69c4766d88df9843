// The layouts that a schedule gives to tiles, in registers and in workgroup
// memory.

#ifndef MLIR_FUSE_TRANSFORMS_TILE_TILELAYOUTS_H
#define MLIR_FUSE_TRANSFORMS_TILE_TILELAYOUTS_H

#include "Dialect/Kernel/TileOps.h"
#include "Transforms/Kernel/IndexedKernel.h"

namespace mlir::fuse::kernel {

/// The kernel's schedule. Unless the kernel is vectorized, it has the same
/// tiles made of scalars.
Schedule getTileSchedule(KernelOp kernel);

/// The digits of `count` vectors for each of some threads, whose IDs are
/// `stride` apart. Neighbouring threads have neighbouring vectors.
Digits spread(int64_t count, int64_t threads, int64_t stride, int64_t lanes);

/// The distance in thread IDs between neighbours along rows or inner.
int64_t getThreadStride(const Schedule &schedule, unsigned axis);

/// The tile of a kernel of rows. If it `transposes`, each thread's rows are
/// adjacent, so that it can load a square sideways.
Layout getRowsLayout(const Schedule &schedule, bool transposes);

/// How the operand of a contraction along `side` lies in workgroup memory.
SharedType getStagedType(const Schedule &schedule, Type element, unsigned side,
                         const Target &target);

/// The layout in which that operand is loaded and computed.
Layout getLoadLayout(const Schedule &schedule, Type element, unsigned side,
                     const Target &target);

/// The layout in which the epilogue of a contraction runs.
Layout getEpilogueLayout(const Schedule &schedule);

/// For a kernel with a contraction, the axes of each op's tile.
Variation getContractionScopes(const IndexedKernel &kernel);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_TILE_TILELAYOUTS_H
