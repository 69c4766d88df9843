// Assertions whose messages show shapes.
//
// `cf.assert` has no operands for its message. So for each `?` in a shape, the
// condition also says that this extent is not negative, which always holds:
//
//   %ok = (%n == 4) & (%n >= 0)
//   cf.assert %ok, "a reshape changes the number of elements ([?] to [4])"
//
// Any host can run that, and ours prints the extents.

#ifndef MLIR_FUSE_TRANSFORMS_FUSION_SIZECHECKS_H
#define MLIR_FUSE_TRANSFORMS_FUSION_SIZECHECKS_H

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

namespace mlir::fuse {

struct SizeCheck {
  Value condition;
  std::string message;
  SmallVector<Value> extents;
};

/// The message has a `?` in square brackets for each of the extents.
cf::AssertOp createSizeCheck(OpBuilder &builder, Location loc,
                             const SizeCheck &check);

/// The way back, with `{}` for each `?`. Any other assertion has no extents.
SizeCheck parseSizeCheck(cf::AssertOp assertion);

} // namespace mlir::fuse

#endif // MLIR_FUSE_TRANSFORMS_FUSION_SIZECHECKS_H
