// Turns an error on which LLVM would end the process into a value.

#ifndef MLIR_FUSE_CODEGEN_FATALERRORS_H
#define MLIR_FUSE_CODEGEN_FATALERRORS_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

namespace mlir_fuse::codegen {

/// LLVM has one handler for the whole process. So the tools and the compiler's
/// C interface call this, and the passes leave it to whoever embeds them.
void installFatalErrorHandler();

/// Runs `work` until it ends or, under that handler, until LLVM gives up. Its
/// objects are then abandoned, not destroyed, so it must hold no lock and must
/// own all LLVM IR that it works on.
llvm::Error runUntilFatalError(llvm::function_ref<void()> work);

} // namespace mlir_fuse::codegen

#endif // MLIR_FUSE_CODEGEN_FATALERRORS_H
