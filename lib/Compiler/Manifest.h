// Translates host code in launch form into the manifest of an executable.

#ifndef MLIR_FUSE_COMPILER_MANIFEST_H
#define MLIR_FUSE_COMPILER_MANIFEST_H

#include "Compiler/HostCode.h"

namespace mlir::fuse {

/// Adds `function` to `program` as an entry, with the `gpu.binary` ops that it
/// launches and the functions that it calls, and adds the globals that they
/// read to `constants`. A declared function that `hostCode` lacks is the
/// embedder's.
LogicalResult addEntry(func::FuncOp function, mlir_fuse::Signature signature,
                       mlir_fuse::TargetProgram &program,
                       std::vector<std::string> &constants,
                       const llvm::StringMap<HostCode> &hostCode = {});

} // namespace mlir::fuse

#endif // MLIR_FUSE_COMPILER_MANIFEST_H
