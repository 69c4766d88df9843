// The stages of the pipeline, for a driver that steps in between them.

#ifndef MLIR_FUSE_COMPILER_STAGES_H
#define MLIR_FUSE_COMPILER_STAGES_H

#include "mlir-fuse/Compiler/Pipelines.h"

namespace mlir::fuse {

/// From any input to primitives and foreign ops, with calls inlined.
void buildImportStage(OpPassManager &pm, bool onlyCpu);

/// From primitives to traces.
void buildTraceStage(OpPassManager &pm, const GpuPipelineOptions &options);

/// From traces to launch form. A foreign op is an error.
void buildLaunchStage(OpPassManager &pm, const GpuPipelineOptions &options);

} // namespace mlir::fuse

#endif // MLIR_FUSE_COMPILER_STAGES_H
