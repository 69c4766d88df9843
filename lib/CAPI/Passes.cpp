// The fuse dialect and its passes, for hosts that use MLIR's C API.

#include "mlir-fuse/c/Passes.h"

#include "mlir-fuse/Conversion/Passes.h"
#include "mlir-fuse/Dialect/Dialect.h"
#include "mlir/CAPI/Pass.h"
#include "mlir/CAPI/Registration.h"

using namespace mlir::fuse;

namespace {
#define GEN_PASS_REGISTRATION
#include "mlir-fuse/Conversion/Passes.h.inc"
} // namespace

MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(Fuse, fuse, FuseDialect)

#include "mlir-fuse/Conversion/Passes.capi.cpp.inc"
#include "mlir-fuse/Transforms/Passes.capi.cpp.inc"

void mlirFuseRegisterExternalModels(MlirDialectRegistry registry) {
  registerExternalModels(*unwrap(registry));
}

void mlirFuseRegisterPasses() {
  registerFuseTransformsPasses();
  registerConversionPasses();
}

void mlirFuseAddFusionPipeline(MlirOpPassManager manager, MlirFuseVeto veto,
                               void *userData) {
  mlirFuseAddFusionPipelineKeeping(manager, nullptr, veto, userData);
}

void mlirFuseAddFusionPipelineKeeping(MlirOpPassManager manager,
                                      MlirFuseKeep keep, MlirFuseVeto veto,
                                      void *userData) {
  FusionPipelineOptions options;
  if (keep)
    options.keep = [=](mlir::Operation *op) {
      return keep(wrap(op), userData);
    };
  if (veto)
    options.veto = [=](mlir::Operation *first, mlir::Operation *second) {
      return veto(wrap(first), wrap(second), userData);
    };
  buildFusionPipeline(*unwrap(manager), options);
}
