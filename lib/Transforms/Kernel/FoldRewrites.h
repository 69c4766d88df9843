// Rewrites of a loop-free kernel's arithmetic that its folds allow.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_FOLDREWRITES_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_FOLDREWRITES_H

#include "Transforms/Kernel/Draft.h"

namespace mlir::fuse {

/// The folds for which `matches` holds, and the ops that need one of them.
DenseSet<Operation *> downstreamOf(Block &body,
                                   function_ref<bool(FoldOp)> matches);

/// Makes one op of those that compute the same.
void mergeRepeats(Draft &draft);

/// Divides a row by a value that comes from its sum with one reciprocal.
void divideByReciprocals(Draft &draft);

/// Turns `sum(exp(x - c))` and `sum((x - c)^2)`, where `c` needs a fold of its
/// own, into folds that need not wait for it. That saves a pass over the row.
void foldInOnePass(Draft &draft);

/// Carries positions through folds, as an argmax does, in 32 bits.
void narrowPositions(Draft &draft);

/// A constant of the type of `like`.
Value floatLike(ImplicitLocOpBuilder &b, Value like, double value);

/// `x` with infinities replaced by the largest finite values, which makes it
/// safe to subtract from a row that holds them.
Value finiteShift(ImplicitLocOpBuilder &b, Value x);

} // namespace mlir::fuse

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_FOLDREWRITES_H
