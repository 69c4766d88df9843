// mlir-opt, with the project's dialect, passes and pipelines.

#include "Compiler/OptDriver.h"
#include "mlir-fuse/TilingPasses/Passes.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::registerAllPasses();
  mlir::fuse::registerFuseTilingPasses();
  return mlir::fuse::runOptDriver(argc, argv, registry);
}
