// Puts for hosts that have none: a linalg op cannot store at an index.

#ifndef MLIR_FUSE_CONVERSION_TOLINALG_PUTS_H
#define MLIR_FUSE_CONVERSION_TOLINALG_PUTS_H

#include "mlir/IR/Operation.h"

namespace mlir::fuse {

/// Rewrites each put below `root` as loops over its updates that insert one
/// slice for each index. A trace that holds one is taken apart. Fails if sizes
/// do not fit.
LogicalResult expandPuts(Operation *root);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_TOLINALG_PUTS_H
