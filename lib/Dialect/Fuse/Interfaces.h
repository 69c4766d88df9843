// What follows for any primitive from its interface.

#ifndef MLIR_FUSE_DIALECT_FUSE_INTERFACES_H
#define MLIR_FUSE_DIALECT_FUSE_INTERFACES_H

#include "mlir-fuse/Dialect/Primitives.h"

namespace mlir::fuse {

/// Every primitive's `reifyResultShapes`.
LogicalResult reifyPrimitiveShapes(PrimitiveOpInterface op, OpBuilder &builder,
                                   ReifiedRankedShapedTypeDims &shapes);

} // namespace mlir::fuse

#endif // MLIR_FUSE_DIALECT_FUSE_INTERFACES_H
