// The fuse dialect and its passes, for hosts that use MLIR's C API.

#ifndef MLIR_FUSE_C_PASSES_H
#define MLIR_FUSE_C_PASSES_H

#include "mlir-c/IR.h"
#include "mlir-c/Pass.h"

#ifdef __cplusplus
extern "C" {
#endif

MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(Fuse, fuse);

/// Lets upstream tile maps and reductions, and bufferize every primitive.
MLIR_CAPI_EXPORTED void
mlirFuseRegisterExternalModels(MlirDialectRegistry registry);

/// Makes every pass and pipeline known to `mlirParsePassPipeline`. Call it
/// once.
MLIR_CAPI_EXPORTED void mlirFuseRegisterPasses(void);

/// Asked before two primitives are put into one trace; true keeps them apart.
/// Passes on different functions may call it at the same time.
typedef bool (*MlirFuseVeto)(MlirOperation first, MlirOperation second,
                             void *userData);

/// Adds `--fuse-fusion-pipeline`. `veto` may be null.
MLIR_CAPI_EXPORTED void mlirFuseAddFusionPipeline(MlirOpPassManager manager,
                                                  MlirFuseVeto veto,
                                                  void *userData);

/// Asked for each op; true leaves it as it is, as `fuse.opaque` would.
typedef bool (*MlirFuseKeep)(MlirOperation op, void *userData);

/// The same pipeline with both callbacks. Either may be null.
MLIR_CAPI_EXPORTED void
mlirFuseAddFusionPipelineKeeping(MlirOpPassManager manager, MlirFuseKeep keep,
                                 MlirFuseVeto veto, void *userData);

#ifdef __cplusplus
}
#endif

// A mlirCreate... and a mlirRegister... function for each pass.
#include "mlir-fuse/Conversion/Passes.capi.h.inc"
#include "mlir-fuse/Transforms/Passes.capi.h.inc"

#endif // MLIR_FUSE_C_PASSES_H
