// The orders in which the fusion passes offer groups for merging. Whether an
// offer is taken is for `Grouping` to say.

#ifndef MLIR_FUSE_TRANSFORMS_FUSION_MERGING_H
#define MLIR_FUSE_TRANSFORMS_FUSION_MERGING_H

#include "Transforms/Fusion/Grouping.h"

namespace mlir::fuse {

/// Merges each matrix product's multiplication with its sum. Apart, as if
/// unfused, it would store every term.
void mergeProducts(Grouping &grouping);

/// Producer-consumer fusion of the groups that hold no reduction.
void mergeElementwise(Grouping &grouping);

/// Offers every group to its producers, with or without reductions. Says
/// whether any merged.
bool mergeReductions(Grouping &grouping);

/// Fusion through matrix products: with the reductions and products that take
/// their sums, with those that share an operand, and with a norm before them.
void mergeNests(Grouping &grouping);

/// Offers each reduction to the one group that takes its results, if that
/// reduces them along other axes.
void mergeNestedReductions(Grouping &grouping);

/// Horizontal fusion, of groups that do not need each other: large ones that
/// share much of what they read, and any that are too small to be worth a
/// launch.
void mergeSiblings(Grouping &grouping,
                   function_ref<bool(Grouping::Id)> isEligible);

} // namespace mlir::fuse

#endif // MLIR_FUSE_TRANSFORMS_FUSION_MERGING_H
