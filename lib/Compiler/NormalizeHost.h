// Brings the code around tensor ops into the few forms that an executable has.

#ifndef MLIR_FUSE_COMPILER_NORMALIZEHOST_H
#define MLIR_FUSE_COMPILER_NORMALIZEHOST_H

#include "mlir/Pass/Pass.h"

namespace mlir::fuse {

/// `--fuse-normalize-host`, which runs after inlining and before the importers.
std::unique_ptr<Pass> createNormalizeHostPass();

} // namespace mlir::fuse

#endif // MLIR_FUSE_COMPILER_NORMALIZEHOST_H
