// The body of the released fuse-opt, which shares the compiler's copy of MLIR.
// Of upstream's passes it has the general ones, such as --canonicalize; all of
// them would not fit in the archive.

#include "Compiler/OptDriver.h"
#include "mlir/Transforms/Passes.h"

extern "C" int fuseOptMain(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::registerTransformsPasses();
  return mlir::fuse::runOptDriver(argc, argv, registry);
}
