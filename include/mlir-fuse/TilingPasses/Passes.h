// The passes between fuse functions and tile schedules; see
// docs/tile-scheduling.md.

#ifndef MLIR_FUSE_TILINGPASSES_PASSES_H
#define MLIR_FUSE_TILINGPASSES_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::fuse {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "mlir-fuse/TilingPasses/Passes.h.inc"

} // namespace mlir::fuse

#endif // MLIR_FUSE_TILINGPASSES_PASSES_H
