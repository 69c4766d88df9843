// Contractions and convolutions under the names by which hosts match them.

#ifndef MLIR_FUSE_CONVERSION_TOLINALG_NAMEDOPS_H
#define MLIR_FUSE_CONVERSION_TOLINALG_NAMEDOPS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::fuse {

/// Replaces `generic`, which has no uses yet, by the product, convolution or
/// pooling that has its body and maps. Returns that op, or `generic` if there
/// is none.
Operation *giveName(linalg::GenericOp generic);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_TOLINALG_NAMEDOPS_H
