// Translates host code in launch form into the manifest of an executable.

#ifndef MLIR_FUSE_COMPILER_MANIFEST_H
#define MLIR_FUSE_COMPILER_MANIFEST_H

#include "mlir-fuse/Executable/Executable.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::fuse {

/// Adds `function` to `program` as an entry, with the `gpu.binary` ops that it
/// launches, and adds the globals that it reads to `constants`.
LogicalResult addEntry(func::FuncOp function, mlir_fuse::Signature signature,
                       mlir_fuse::TargetProgram &program,
                       std::vector<std::string> &constants);

} // namespace mlir::fuse

#endif // MLIR_FUSE_COMPILER_MANIFEST_H
