// Finds input on which MLIR's parser, its verifier or a later walk would crash.

#ifndef MLIR_FUSE_COMPILER_INPUTVALIDATION_H
#define MLIR_FUSE_COMPILER_INPUTVALIDATION_H

#include "mlir/IR/Operation.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::fuse {

/// Copies text or bytecode, without a BOM, into a buffer that is safe to parse.
/// The error says why it would not be.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
validateSource(StringRef source, StringRef name, MLIRContext &context);

/// False if `validateOps` can find nothing in this text or bytecode.
bool mayNeedValidation(StringRef source);

/// The checks that upstream's ops lack, on IR that has not been verified.
LogicalResult validateOps(Operation *root);

} // namespace mlir::fuse

#endif // MLIR_FUSE_COMPILER_INPUTVALIDATION_H
