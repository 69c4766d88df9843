// Elementwise named ops: broadcasting, and the arithmetic of one element.

#ifndef MLIR_FUSE_CONVERSION_DECOMPOSE_ELEMENTWISE_H
#define MLIR_FUSE_CONVERSION_DECOMPOSE_ELEMENTWISE_H

#include "Conversion/PrimitiveBuilder.h"
#include "Dialect/Fuse/AnyNamedOp.h"

namespace mlir::fuse {

/// Widens `shape` to what it broadcasts to with `other`.
void broadcastShape(PrimitiveBuilder &builder, Shape &shape,
                    ArrayRef<OpFoldResult> other);

/// The index that reads an axis of `tensor` along axis `to` of `shape`, where
/// it may be 1. A static extent replaces the one in `shape`, so that whatever
/// uses the view demands that they agree.
AffineExpr broadcastAxis(PrimitiveBuilder &builder, IndexMap &map, Value tensor,
                         int64_t axis, Shape &shape, int64_t to);

/// `tensor` lined up with the last axes of `shape`, which it broadcasts to.
Value broadcastTo(PrimitiveBuilder &builder, Value tensor, Shape shape);

/// A map over `operands`, which broadcast. Scalars are passed on as they are.
Value mapBroadcasting(PrimitiveBuilder &builder, ValueRange operands,
                      Type result, ScalarFunction body);

/// One element of an elementwise op that works on elements of type `element`,
/// and gives elements of type `result`.
Value computeElement(ScalarBuilder &builder, OpKind kind, ValueRange operands,
                     Type element, Type result);

/// The whole of such an op.
Value buildElementwise(PrimitiveBuilder &builder, OpKind kind,
                       ValueRange operands, Type element, Type result);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_DECOMPOSE_ELEMENTWISE_H
