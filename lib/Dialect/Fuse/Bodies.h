// Building and checking the scalar bodies of maps and reductions.

#ifndef MLIR_FUSE_DIALECT_FUSE_BODIES_H
#define MLIR_FUSE_DIALECT_FUSE_BODIES_H

#include "mlir-fuse/Dialect/Primitives.h"

namespace mlir::fuse {

/// The body type of each of `types`.
SmallVector<Type> getBodyTypes(TypeRange types);

/// Gives `state` a region with these arguments, filled by `body`.
void buildBody(OpBuilder &builder, OperationState &state, TypeRange arguments,
               BodyBuilder body);

/// Checks that the one block of `op` takes `arguments`, yields `results` and
/// holds only scalar ops.
LogicalResult verifyBody(Operation *op, TypeRange arguments, TypeRange results);

/// Checks that `identity` has one constant of each of `types`.
LogicalResult verifyIdentity(Operation *op, ArrayAttr identity,
                             TypeRange types);

/// Checks that `capacity` items, with a scalar of each of `types`, can be
/// sorted on chip.
LogicalResult verifySortedItems(Operation *op, TypeRange types,
                                int64_t capacity);

} // namespace mlir::fuse

#endif // MLIR_FUSE_DIALECT_FUSE_BODIES_H
