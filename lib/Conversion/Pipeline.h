// The two halves of the fusion pipeline, for a driver that steps in between.

#ifndef MLIR_FUSE_CONVERSION_PIPELINE_H
#define MLIR_FUSE_CONVERSION_PIPELINE_H

#include "mlir-fuse/Conversion/Passes.h"

namespace mlir::fuse {

/// From any input to primitives.
void addImporters(OpPassManager &pm);

/// From primitives to traces.
void addFusion(OpPassManager &pm, const FusionPipelineOptions &options);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_PIPELINE_H
