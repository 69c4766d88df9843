// Lets a put into a view change the tensor behind it.

#ifndef MLIR_FUSE_TRANSFORMS_FUSION_PUTTHROUGHVIEWS_H
#define MLIR_FUSE_TRANSFORMS_FUSION_PUTTHROUGHVIEWS_H

#include "mlir/IR/Block.h"

namespace mlir::fuse {

/// A put's base must be in memory, so a view there would be a copy. Where the
/// result goes back to the place that the view came from, the put's map takes
/// the view in:
///
///   %v = reshape %x
///   %p = put %u into %v at (k, j) -> (k, j)
///   %y = reshape %p
///
/// becomes
///
///   %y = put %u into %x at (k, j) -> (k * n + j)
///
/// The way back may also be an `update_slice`. Sizes must have been resolved.
void putThroughViews(Block &block);

} // namespace mlir::fuse

#endif // MLIR_FUSE_TRANSFORMS_FUSION_PUTTHROUGHVIEWS_H
