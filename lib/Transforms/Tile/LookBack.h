// A scan in a single pass, whose workgroups wait for the totals of earlier
// ones.

#ifndef MLIR_FUSE_TRANSFORMS_TILE_LOOKBACK_H
#define MLIR_FUSE_TRANSFORMS_TILE_LOOKBACK_H

#include "Transforms/Tile/Distributor.h"
#include "Transforms/Tile/TileEmitter.h"

namespace mlir::fuse::kernel {

/// Numbers the workgroups in the order in which they start, so that none waits
/// for one that has yet to find a compute unit.
Number drawTicket(LoopBuilder &loops);

/// Posts `total`, and gives every thread the total of all earlier parts.
/// `sumWave` combines the states of one wave's threads, in their order.
Values lookBack(Distributor &threads, ScanOp op, ValueRange total,
                function_ref<Values(ValueRange)> sumWave);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_TILE_LOOKBACK_H
