// The fusion pipeline, and the registration of the passes of this library.

#include "Conversion/Pipeline.h"

#include "Conversion/HostAttributes.h"
#include "Transforms/KernelPasses.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Pass/PassRegistry.h"

namespace mlir::fuse {
namespace {
#define GEN_PASS_REGISTRATION
#include "mlir-fuse/Conversion/Passes.h.inc"

template <typename Flags>
struct CommonFlags : PassPipelineOptions<Flags> {
  template <typename T>
  using Option = mlir::detail::PassOptions::Option<T>;

  Option<bool> fusion{
      *this, "fusion",
      llvm::cl::desc("If false, each primitive gets a trace of its own"),
      llvm::cl::init(true)};
  Option<bool> explain{
      *this, "explain",
      llvm::cl::desc("Emit a remark for each trace and each refusal to fuse")};
};

struct FusionFlags final : CommonFlags<FusionFlags> {};

struct LaunchFlags final : CommonFlags<LaunchFlags> {
  Option<std::string> target{*this, "target",
                             llvm::cl::desc("The chip to tune the kernels for"),
                             llvm::cl::init(KernelPipelineOptions().target)};
  Option<bool> convolutions{
      *this, "convolutions",
      llvm::cl::desc(
          "Take linalg's convolutions and poolings from the host too")};
};
} // namespace

void addImporters(OpPassManager &pm) {
  pm.addPass(createFromStablehloPass({.keepForeign = true}));
  pm.addPass(createFromTosaPass());
  pm.addPass(createFromLinalgPass());
  pm.addPass(createDecomposePass());
}

void addFusion(OpPassManager &pm, const FusionPipelineOptions &options) {
  pm.addPass(createShareValuesPass());
  pm.addPass(createResolveSizesPass());
  if (options.fusion) {
    pm.addPass(createElementwisePass({}, options.veto));
    pm.addPass(createReduceOnReadPass({}, options.veto));
    // Only the last pass knows the traces that will run.
    pm.addPass(createNarrowBoundariesPass({options.explain}, options.veto));
  } else {
    pm.addPass(createIsolatePass());
  }
  // For the size arithmetic that fusion adds.
  pm.addPass(createShareValuesPass());
}

void buildFusionPipeline(OpPassManager &pm,
                         const FusionPipelineOptions &options) {
  if (options.keep)
    pm.addPass(createKeepOpsPass(options.keep));
  addImporters(pm);
  addFusion(pm, options);
  if (options.keep)
    pm.addPass(createKeepOpsPass({}));
}

void registerConversionPasses() {
  registerFuseConversionPasses();
  kernel::registerFuseKernelPasses();
  PassPipelineRegistration<FusionFlags>(
      "fuse-fusion-pipeline", "Take TOSA, linalg and named ops to traces",
      [](OpPassManager &pm, const FusionFlags &flags) {
        buildFusionPipeline(pm, {flags.fusion, flags.explain});
      });
  PassPipelineRegistration<LaunchFlags>(
      "fuse-launch-pipeline",
      "Take any input to gpu.module ops and the gpu.launch_func ops for them",
      [](OpPassManager &pm, const LaunchFlags &flags) {
        FusionPipelineOptions options{flags.fusion, flags.explain};
        if (!flags.convolutions)
          options.keep = llvm::IsaPred<linalg::ConvolutionOpInterface>;
        buildLaunchPipeline(pm, options, flags.target);
      });
}

} // namespace mlir::fuse
