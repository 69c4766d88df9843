// The layouts that a schedule gives to tiles, in registers and in workgroup
// memory.

#ifndef MLIR_FUSE_TRANSFORMS_TILE_TILELAYOUTS_H
#define MLIR_FUSE_TRANSFORMS_TILE_TILELAYOUTS_H

#include "Dialect/Kernel/TileOps.h"
#include "Transforms/Kernel/Slices.h"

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
                         unsigned depth, const Target &target);

/// Whether `lhs` is loaded straight into the threads that multiply it.
bool holdsLhs(const Schedule &schedule);

/// Whether the operand along `side` may go to workgroup memory by AMD's direct
/// loads, where each thread of a wave writes right behind the one before it.
bool takesDirectLoads(const Schedule &schedule, Type element, unsigned side);

/// The layout in which an operand is loaded and computed.
Layout getLoadLayout(const Schedule &schedule, Type element, unsigned side,
                     const Target &target);

/// The layout of the ops that follow the contractions along `depth`. On a GPU
/// each thread keeps the sums that it has, and makes vectors of neighbours.
Layout getSumsLayout(const IndexedKernel &kernel, const Slices &slices,
                     const Schedule &schedule, unsigned depth,
                     const Target &target);

/// `layout` with at most `most` of a thread's neighbours along `axis` as lanes.
Layout withNeighboursAsLanes(const Layout &layout, unsigned axis, int64_t most);

/// The layout in which an epilogue along `axis` loads and stores. Each wave has
/// the elements that it has of the sums, and its threads follow memory.
Layout getAccessLayout(const Schedule &schedule, unsigned axis);

/// `schedule` with one subtile of such an epilogue as its tile.
Schedule getSubtileSchedule(Schedule schedule, unsigned axis);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_TILE_TILELAYOUTS_H
