// Writes the plan of one trace as upstream ops on tensors.

#ifndef MLIR_FUSE_CONVERSION_TOLINALG_TRACETOLINALG_H
#define MLIR_FUSE_CONVERSION_TOLINALG_TRACETOLINALG_H

#include "Analysis/TracePlan.h"

namespace mlir::fuse {

/// Builds the results of `trace` in front of it, with no temporary tensor:
///  - a trace of one shape is one `linalg.generic`, which reduces if its
///  results
///    are plain reductions, and otherwise has any reduction as an `scf.for`;
///  - one that spreads a reduction back over its row is an `scf.forall` over
///  the
///    rows, around those loops and a generic for the row;
///  - reductions along the columns of such rows are one more generic.
SmallVector<Value> buildLinalg(TraceOp trace, const TracePlan &plan,
                               Extents &extents);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_TOLINALG_TRACETOLINALG_H
