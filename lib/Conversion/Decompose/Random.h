// Counter-based random numbers, as one map over positions.

#ifndef MLIR_FUSE_CONVERSION_DECOMPOSE_RANDOM_H
#define MLIR_FUSE_CONVERSION_DECOMPOSE_RANDOM_H

#include "Conversion/Decompose/Elementwise.h"

namespace mlir::fuse {

/// An op of the random family. Each of `operands` is a scalar or has `shape`.
Value buildRandom(PrimitiveBuilder &builder, OpKind kind, ValueRange operands,
                  ArrayRef<OpFoldResult> shape, Type element);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_DECOMPOSE_RANDOM_H
