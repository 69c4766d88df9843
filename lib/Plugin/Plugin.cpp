// The entry points through which a stock mlir-opt loads the dialect and passes.

#include "Dialect/Kernel/KernelOps.h"
#include "mlir-fuse/Conversion/Passes.h"
#include "mlir-fuse/Dialect/Dialect.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

#include <mutex>

/// Either entry point is enough for the passes, and both may be called.
static void registerPasses() {
  static std::once_flag once;
  std::call_once(once, [] {
    mlir::fuse::registerFuseTransformsPasses();
    mlir::fuse::registerConversionPasses();
  });
}

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "MLIRFuse", MLIR_FUSE_VERSION,
          [](mlir::DialectRegistry *registry) {
            registry->insert<mlir::fuse::FuseDialect,
                             mlir::fuse::kernel::KernelDialect>();
            mlir::fuse::registerExternalModels(*registry);
            registerPasses();
          }};
}

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "MLIRFuse", MLIR_FUSE_VERSION,
          registerPasses};
}
