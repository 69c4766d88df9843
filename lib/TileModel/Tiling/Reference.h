// The plain evaluator, against which the fast one is tested.

#ifndef MLIR_FUSE_LIB_TILING_REFERENCE_H
#define MLIR_FUSE_LIB_TILING_REFERENCE_H

#include "TileModel/Tiling/Group.h"

namespace mlir_fuse::tiling {

Outcome runEveryStep(const Group &group, Granularity granularity,
                     const TileOrder &order);

} // namespace mlir_fuse::tiling

#endif // MLIR_FUSE_LIB_TILING_REFERENCE_H
