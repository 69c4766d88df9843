// Scatters with any indices, as sorts, scans and puts.

#ifndef MLIR_FUSE_CONVERSION_DECOMPOSE_SCATTER_H
#define MLIR_FUSE_CONVERSION_DECOMPOSE_SCATTER_H

#include "Conversion/PrimitiveBuilder.h"

namespace mlir::fuse {

/// The operands are as for `fuse.scatter`, but the indices are i64, and one
/// that is negative or too large is dropped. With no combiner the last update
/// replaces an element. `areDistinct` promises that no two go to one element.
Value buildScatter(PrimitiveBuilder &b, Value base, Value indices,
                   Value updates, int64_t axis,
                   std::optional<Combiner> combiner, bool areDistinct = false);

/// `indices` as i64. One that lies outside `axis` of `base` is reported.
Value checkScatterIndices(PrimitiveBuilder &b, Value indices, Value base,
                          int64_t axis);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_DECOMPOSE_SCATTER_H
