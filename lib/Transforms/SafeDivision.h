// Integer division that cannot trap.

#ifndef MLIR_FUSE_TRANSFORMS_SAFEDIVISION_H
#define MLIR_FUSE_TRANSFORMS_SAFEDIVISION_H

#include "mlir/IR/Operation.h"

namespace mlir::fuse {

/// Gives x / 0 = 0 and x % 0 = 0, and lets the most negative x / -1 wrap.
/// Leaves other ops alone.
void makeDivisionSafe(Operation *op);

} // namespace mlir::fuse

#endif // MLIR_FUSE_TRANSFORMS_SAFEDIVISION_H
