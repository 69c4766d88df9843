// Finds text on which MLIR's parser, or a later walk, would run out of stack.

#ifndef MLIR_FUSE_COMPILER_NESTING_H
#define MLIR_FUSE_COMPILER_NESTING_H

#include "llvm/Support/Error.h"

namespace mlir::fuse {

/// The error names the limit that `text` passes.
llvm::Error checkNesting(llvm::StringRef text);

} // namespace mlir::fuse

#endif // MLIR_FUSE_COMPILER_NESTING_H
