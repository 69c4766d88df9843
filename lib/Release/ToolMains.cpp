// The bodies of the released fuse-opt and fuse-lsp-server, which share the
// compiler's copy of MLIR. Of upstream's dialects they have those that the
// compiler reads or writes, and of its passes the general ones, such as
// --canonicalize; all of them would not fit in the archive.

#include "Compiler/OptDriver.h"
#include "mlir-fuse/Compiler/Pipelines.h"
#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"
#include "mlir/Transforms/Passes.h"

extern "C" int fuseOptMain(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::registerTransformsPasses();
  return mlir::fuse::runOptDriver(argc, argv, registry);
}

extern "C" int fuseLspServerMain(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::fuse::registerFuseDialects(registry);
  return failed(mlir::MlirLspServerMain(argc, argv, registry));
}
