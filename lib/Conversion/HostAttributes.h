// What a host has said about its ops, on its way through the primitives.

#ifndef MLIR_FUSE_CONVERSION_HOSTATTRIBUTES_H
#define MLIR_FUSE_CONVERSION_HOSTATTRIBUTES_H

#include "mlir/Pass/Pass.h"

namespace mlir::fuse {

/// On a primitive: for each result, the argument of the function that the
/// imported op wrote it into, or -1. It is a hint, and changes no value.
inline constexpr StringLiteral destinationsAttrName = "fuse.destinations";

/// On a `fuse.update_slice`: no element of the update lands outside.
inline constexpr StringLiteral inBoundsAttrName = "fuse.in_bounds";

/// On a `fuse.reshape`: the host itself expands an axis into several dynamic
/// ones here, so it can lower that.
inline constexpr StringLiteral expandsAttrName = "fuse.expands";

/// On a `fuse.reduce`: a reduction that reads it along its own axes gets the
/// same result from its value so far, if both run in order.
inline constexpr StringLiteral runningAttrName = "fuse.running";

/// On a `fuse.reduce` that selects a float: in order, its body's comparison of
/// positions may be taken as false.
inline constexpr StringLiteral firstWinsAttrName = "fuse.first_wins";

/// On the ops that `--fuse-to-linalg` makes of one trace, if there are several:
/// the trace's number in its function.
inline constexpr StringLiteral groupAttrName = "fusion_group";

/// On an op that the host keeps for itself.
inline constexpr StringLiteral opaqueAttrName = "fuse.opaque";

/// On an op for which the host's callback answered true, while the fusion
/// pipeline runs.
inline constexpr StringLiteral keptAttrName = "fuse.kept";

/// Whether the host keeps `op`, with all that is inside it, for itself.
bool isOpaque(Operation *op);
/// Whether `op` or an op around it is opaque.
bool isWithinOpaque(Operation *op);

/// Marks the ops for which `keep` is true. With none, it removes the marks.
std::unique_ptr<Pass> createKeepOpsPass(std::function<bool(Operation *)> keep);

/// The discardable attributes of `op`, less our own.
SmallVector<NamedAttribute> getHostAttributes(Operation *op);

/// Passes the attributes and destinations of `op` on to the primitives that
/// replace it. They lie between `before`, which may be null, and `op`.
void inheritAttributes(Operation *op, Operation *before, ValueRange values);

/// The argument that the primitive behind `value` should be written into, or
/// null.
BlockArgument getDestinationHint(Value value);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_HOSTATTRIBUTES_H
