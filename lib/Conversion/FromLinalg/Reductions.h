// Turns the accumulators of a foreign body into reductions.

#ifndef MLIR_FUSE_CONVERSION_FROMLINALG_REDUCTIONS_H
#define MLIR_FUSE_CONVERSION_FROMLINALG_REDUCTIONS_H

#include "Conversion/FromLinalg/ScalarBody.h"

namespace mlir::fuse {

struct Accumulator {
  /// Its value in the body before and after a step.
  Value current, next;
  /// The tensor that it starts from.
  Value init;
  bool live = true;
};

/// A tensor for each live accumulator, and null for the others. Accumulators
/// that do not need each other get reductions of their own. A known step runs
/// in any order, and any other in row-major order.
SmallVector<Value> reduceAccumulators(ScalarBody &body,
                                      ArrayRef<Accumulator> accumulators,
                                      ArrayRef<int64_t> axes);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_FROMLINALG_REDUCTIONS_H
