// The passes into and out of the fuse dialect, and the fusion pipeline.

#ifndef MLIR_FUSE_CONVERSION_PASSES_H
#define MLIR_FUSE_CONVERSION_PASSES_H

#include "mlir-fuse/Transforms/Passes.h"

namespace mlir {
class RewritePatternSet;
} // namespace mlir

namespace mlir::fuse {

#define GEN_PASS_DECL
#include "mlir-fuse/Conversion/Passes.h.inc"

/// The rewrites of the passes above, one op at a time, for a host's own
/// driver. Run `--fuse-decompose` after them and before fusion.
void populateFromTosaPatterns(RewritePatternSet &patterns);
void populateFromLinalgPatterns(RewritePatternSet &patterns);
void populateDecomposePatterns(RewritePatternSet &patterns);

struct FusionPipelineOptions {
  /// If false, each primitive gets a trace of its own.
  bool fusion = true;
  /// Emit a remark for each trace, and for each refusal to fuse.
  bool explain = false;
  FusionVeto veto;
  /// Asked for each op. True leaves it as it is, as `fuse.opaque` would. Passes
  /// on different functions may call it at the same time.
  std::function<bool(Operation *)> keep;
};

/// Takes TOSA, linalg, streams and named ops to traces. `pm` may be anchored
/// on a module or on any function-like op.
void buildFusionPipeline(OpPassManager &pm,
                         const FusionPipelineOptions &options = {});

/// Goes on to kernels for the chip `target`, and to the `gpu` ops that launch
/// them. Other ops stay on tensors. `pm` must be anchored on a module.
void buildLaunchPipeline(OpPassManager &pm, const FusionPipelineOptions &fusion,
                         StringRef target);

/// Lets upstream tile maps and reductions, and bufferize every primitive.
void registerExternalModels(DialectRegistry &registry);

/// Registers the passes above, `--fuse-fusion-pipeline` and
/// `--fuse-launch-pipeline`.
void registerConversionPasses();

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_PASSES_H
