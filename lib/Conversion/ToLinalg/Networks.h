// Scans and sorts for hosts that have neither.

#ifndef MLIR_FUSE_CONVERSION_TOLINALG_NETWORKS_H
#define MLIR_FUSE_CONVERSION_TOLINALG_NETWORKS_H

#include "mlir/IR/Operation.h"

namespace mlir::fuse {

/// Rewrites each scan and sort below `root` as loops whose steps are gathers
/// and maps. A trace that holds one is taken apart.
void expandRowPrimitives(Operation *root);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_TOLINALG_NETWORKS_H
