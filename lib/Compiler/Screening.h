// Finds text on which MLIR's parser, or a later walk, would crash.

#ifndef MLIR_FUSE_COMPILER_SCREENING_H
#define MLIR_FUSE_COMPILER_SCREENING_H

#include "llvm/Support/Error.h"

namespace mlir::fuse {

/// The error says what is wrong with `text`.
llvm::Error screenText(llvm::StringRef text);

} // namespace mlir::fuse

#endif // MLIR_FUSE_COMPILER_SCREENING_H
