// Finds input on which MLIR's parser, its verifier or a later walk would crash.

#ifndef MLIR_FUSE_COMPILER_SCREENING_H
#define MLIR_FUSE_COMPILER_SCREENING_H

#include "mlir/IR/Operation.h"
#include "llvm/Support/Error.h"

namespace mlir::fuse {

/// The error says what is wrong with `text`.
llvm::Error screenText(llvm::StringRef text, MLIRContext &context);

/// `mlir::verify`, with the checks that upstream's ops lack.
LogicalResult screenAndVerify(Operation *root);

} // namespace mlir::fuse

#endif // MLIR_FUSE_COMPILER_SCREENING_H
