// Contractions under the names by which hosts match them.

#ifndef MLIR_FUSE_CONVERSION_TOLINALG_NAMEDCONTRACTIONS_H
#define MLIR_FUSE_CONVERSION_TOLINALG_NAMEDCONTRACTIONS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::fuse {

/// Replaces a sum of products, which has no uses yet, by the `linalg.matmul`,
/// `batch_matmul` or `contract` that has its body and maps. Returns that op, or
/// `generic` if there is none.
Operation *nameContraction(linalg::GenericOp generic);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_TOLINALG_NAMEDCONTRACTIONS_H
