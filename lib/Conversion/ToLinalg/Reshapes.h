// Reshapes as the ops of the tensor dialect.

#ifndef MLIR_FUSE_CONVERSION_TOLINALG_RESHAPES_H
#define MLIR_FUSE_CONVERSION_TOLINALG_RESHAPES_H

#include "Analysis/Extents.h"
#include "Conversion/ScalarBuilder.h"

namespace mlir::fuse {

/// The elements of `tensor`, whose extents are `from`, in row-major order and
/// in the type and shape of `like`. `host` builds the sizes. Upstream's MLIR
/// cannot lower an expansion of one axis into several dynamic ones, so that is
/// a `tensor.reshape` unless `mayExpand`.
Value buildReshape(ScalarBuilder &builder, ScalarBuilder &host,
                   Extents &extents, Value tensor, ArrayRef<Index> from,
                   Value like, bool mayExpand = false);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_TOLINALG_RESHAPES_H
