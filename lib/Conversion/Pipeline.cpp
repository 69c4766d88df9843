// The fusion pipeline, and the registration of the passes of this library.

#include "mlir-fuse/Conversion/Passes.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::fuse {
namespace {
#define GEN_PASS_REGISTRATION
#include "mlir-fuse/Conversion/Passes.h.inc"

struct PipelineFlags final : PassPipelineOptions<PipelineFlags> {
  Option<bool> fusion{
      *this, "fusion",
      llvm::cl::desc("If false, each primitive gets a trace of its own"),
      llvm::cl::init(true)};
  Option<bool> explain{
      *this, "explain",
      llvm::cl::desc("Emit a remark for each trace and each refusal to fuse")};
};
} // namespace

void buildFusionPipeline(OpPassManager &pm,
                         const FusionPipelineOptions &options) {
  pm.addPass(createFromTosaPass());
  pm.addPass(createFromLinalgPass());
  pm.addPass(createDecomposePass());
  pm.addPass(createCSEPass());
  if (!options.fusion) {
    pm.addPass(createIsolatePass());
    return;
  }
  pm.addPass(createElementwisePass({options.explain}, options.veto));
  pm.addPass(createReduceOnReadPass({options.explain}, options.veto));
}

void registerConversionPasses() {
  registerFuseConversionPasses();
  PassPipelineRegistration<PipelineFlags>(
      "fuse-fusion-pipeline", "Take TOSA, linalg and named ops to traces",
      [](OpPassManager &pm, const PipelineFlags &flags) {
        buildFusionPipeline(pm, {flags.fusion, flags.explain});
      });
}

} // namespace mlir::fuse
