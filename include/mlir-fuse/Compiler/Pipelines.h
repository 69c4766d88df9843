// The whole compiler as MLIR passes, for hosts that have an MLIRContext.

#ifndef MLIR_FUSE_COMPILER_PIPELINES_H
#define MLIR_FUSE_COMPILER_PIPELINES_H

#include <string>

namespace mlir {
class DialectRegistry;
class OpPassManager;
} // namespace mlir

namespace mlir::fuse {

struct GpuPipelineOptions {
  std::string target = "gfx942";
  /// If false, each primitive becomes a kernel of its own.
  bool fusion = true;
  /// Allow contraction and the hardware's approximate math.
  bool fastMath = false;
  /// Schedule fields to force on every kernel.
  std::string schedule;
  /// Emit remarks on what was fused and how it is scheduled.
  bool explain = false;
};

/// Takes a module in any input dialect to `gpu.binary` ops and the host code
/// that launches them. The target may also be the CPU.
void buildGpuPipeline(OpPassManager &pm, const GpuPipelineOptions &options);

/// Adds the fuse dialect, and the dialects that the compiler reads or writes.
void registerFuseDialects(DialectRegistry &registry);

/// Registers every pass and pipeline of the project.
void registerFusePasses();

} // namespace mlir::fuse

#endif // MLIR_FUSE_COMPILER_PIPELINES_H
