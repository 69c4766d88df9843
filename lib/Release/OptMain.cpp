// The body of the released fuse-opt, which shares the compiler's copy of MLIR.
// Of upstream's passes it has the general ones, such as --canonicalize; all of
// them would not fit in the archive.

#include "CodeGen/FatalErrors.h"
#include "mlir-fuse/Compiler/Pipelines.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

extern "C" int fuseOptMain(int argc, char **argv) {
  mlir_fuse::codegen::installFatalErrorHandler();
  mlir::DialectRegistry registry;
  mlir::registerTransformsPasses();
  mlir::fuse::registerFuseDialects(registry);
  mlir::fuse::registerFusePasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "mlir-fuse optimizer\n", registry));
}
