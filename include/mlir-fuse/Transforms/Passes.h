// The passes from primitives to launches.

#ifndef MLIR_FUSE_TRANSFORMS_PASSES_H
#define MLIR_FUSE_TRANSFORMS_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

#include <functional>
#include <string>

namespace mlir::fuse {

#define GEN_PASS_DECL
#include "mlir-fuse/Transforms/Passes.h.inc"

/// Asked before two primitives are put into one trace: one that produces a
/// value and one that consumes it, or two siblings. True keeps them apart.
/// Passes on different functions may call it at the same time.
using FusionVeto = std::function<bool(Operation *first, Operation *second)>;

std::unique_ptr<Pass> createElementwisePass(ElementwisePassOptions options,
                                            FusionVeto veto);
std::unique_ptr<Pass> createReduceOnReadPass(ReduceOnReadPassOptions options,
                                             FusionVeto veto);
std::unique_ptr<Pass>
createNarrowBoundariesPass(NarrowBoundariesPassOptions options,
                           FusionVeto veto);

struct KernelPipelineOptions {
  std::string target = "gfx942";
  /// Schedule fields to force, such as "width=2,inner_threads=32".
  std::string schedule;
  /// Emit a remark with each kernel's schedule.
  bool explain = false;
};

/// Takes a module of traces to `gpu.module`s and `gpu.launch_func`s on
/// memrefs, with no fuse op left.
void buildKernelPipeline(OpPassManager &pm,
                         const KernelPipelineOptions &options);

#define GEN_PASS_REGISTRATION
#include "mlir-fuse/Transforms/Passes.h.inc"

} // namespace mlir::fuse

#endif // MLIR_FUSE_TRANSFORMS_PASSES_H
