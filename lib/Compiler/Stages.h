// The stages of the pipeline, for a driver that steps in between them.

#ifndef MLIR_FUSE_COMPILER_STAGES_H
#define MLIR_FUSE_COMPILER_STAGES_H

#include "mlir-fuse/Compiler/Pipelines.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::fuse {

/// Front ends leave helpers as calls, which would keep kernels apart. The trace
/// stage begins with this.
void addInlining(OpPassManager &pm);

/// From any input to traces.
void buildTraceStage(OpPassManager &pm, const GpuPipelineOptions &options);

/// After the trace stage: the first op that no kernel and no host expression
/// can stand for, or null.
Operation *findForeignOp(func::FuncOp function);

/// From traces to launch form. A foreign op is an error.
void buildLaunchStage(OpPassManager &pm, const GpuPipelineOptions &options);

} // namespace mlir::fuse

#endif // MLIR_FUSE_COMPILER_STAGES_H
