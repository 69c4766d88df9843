// StableHLO computes sizes and offsets in small integer tensors. Where those
// depend on no data they become scalars, which fold or run on the host.

#ifndef MLIR_FUSE_CONVERSION_FROMSTABLEHLO_HOSTVALUES_H
#define MLIR_FUSE_CONVERSION_FROMSTABLEHLO_HOSTVALUES_H

#include "Conversion/FromStablehlo/HloOp.h"

namespace mlir::fuse::hlo {

/// The elements of `tensor` in row-major order, if it is a small integer tensor
/// that is made of constants and scalars.
std::optional<SmallVector<Value>> getHostElements(PrimitiveBuilder &b,
                                                  Value tensor);

/// `body` at each position of `operands`, in scalar ops that are folded where
/// they can be. Null unless the host knows all operands.
Value mapOnHost(PrimitiveBuilder &b, ValueRange operands,
                RankedTensorType result, ScalarFunction body);

/// The element of a 0-d tensor, as a signless scalar. It is read back if the
/// host does not know it.
Value getScalar(PrimitiveBuilder &b, Value tensor);

/// The `count` sizes that an operand of `op` holds. They are read back if the
/// host does not know them.
Shape getSizes(PrimitiveBuilder &b, HloOp &op, unsigned operand, size_t count);

/// Like `getSizes`, for sizes that have to be constants.
Integers getConstantSizes(PrimitiveBuilder &b, HloOp &op, unsigned operand,
                          size_t count);

Shape asShape(PrimitiveBuilder &b, ArrayRef<int64_t> sizes);

/// `shape`, with the static extents of `type` in place of computed ones.
Shape refineShape(PrimitiveBuilder &b, Shape shape, RankedTensorType type);

} // namespace mlir::fuse::hlo

#endif // MLIR_FUSE_CONVERSION_FROMSTABLEHLO_HOSTVALUES_H
