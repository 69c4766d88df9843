// mlir-lsp-server, with the project's dialects.

#include "mlir-fuse/Compiler/Pipelines.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::fuse::registerFuseDialects(registry);
  return failed(mlir::MlirLspServerMain(argc, argv, registry));
}
