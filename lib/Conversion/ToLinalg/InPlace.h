// Gives linalg ops the destinations under which they bufferize in place.

#ifndef MLIR_FUSE_CONVERSION_TOLINALG_INPLACE_H
#define MLIR_FUSE_CONVERSION_TOLINALG_INPLACE_H

#include "mlir/IR/Operation.h"

namespace mlir::fuse {

/// Replaces the `tensor.empty` that a value below `root` is computed into:
///  - by the iteration argument, if a loop carries the value. One-shot
///    bufferization refuses any other loop;
///  - by the slice, if the value is inserted into one;
///  - by the second of a pair in `hints`, if it is the first.
/// Only ops in `written` get a new destination.
void writeInPlace(Operation *root, const DenseSet<Operation *> &written,
                  ArrayRef<std::pair<Value, Value>> hints);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_TOLINALG_INPLACE_H
