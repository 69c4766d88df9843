// mlir-opt, with the project's dialect, passes and pipelines.

#include "CodeGen/FatalErrors.h"
#include "mlir-fuse/Compiler/Pipelines.h"
#include "mlir-fuse/TilingPasses/Passes.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir_fuse::codegen::installFatalErrorHandler();
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::registerAllPasses();
  mlir::fuse::registerFuseDialects(registry);
  mlir::fuse::registerFusePasses();
  mlir::fuse::registerFuseTilingPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "mlir-fuse optimizer\n", registry));
}
