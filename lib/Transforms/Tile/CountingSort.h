// One row in workgroup memory, sorted by a short digit.

#ifndef MLIR_FUSE_TRANSFORMS_TILE_COUNTINGSORT_H
#define MLIR_FUSE_TRANSFORMS_TILE_COUNTINGSORT_H

#include "Transforms/Tile/TileEmitter.h"

namespace mlir::fuse::kernel {

/// Whether `op` has a digit, and a schedule with which counting can sort it.
bool sortsByCounting(SortOp op, const Schedule &schedule);

/// Returns a new buffer with the first input of `op` in order. `keys` holds
/// that input, and is overwritten.
Value sortByCounting(LoopBuilder &loops, SortOp op, Value keys);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_TILE_COUNTINGSORT_H
