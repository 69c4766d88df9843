// `linalg.pack` and `linalg.unpack`, as views.

#ifndef MLIR_FUSE_CONVERSION_FROMLINALG_PACKING_H
#define MLIR_FUSE_CONVERSION_FROMLINALG_PACKING_H

#include "Conversion/Importer.h"

namespace mlir::fuse {

/// `op` is one of the two.
Replacement importPacking(PrimitiveBuilder &b, Operation *op);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_FROMLINALG_PACKING_H
