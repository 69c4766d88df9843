// The command line of fuse-opt, in a build and in a release.

#ifndef MLIR_FUSE_COMPILER_OPTDRIVER_H
#define MLIR_FUSE_COMPILER_OPTDRIVER_H

#include "mlir/IR/DialectRegistry.h"

namespace mlir::fuse {

/// `MlirOptMain` with the project's dialects and passes added. It reads text as
/// the compiler does, and replaces the output file only on success. Returns the
/// exit status.
int runOptDriver(int argc, char **argv, DialectRegistry &registry);

} // namespace mlir::fuse

#endif // MLIR_FUSE_COMPILER_OPTDRIVER_H
