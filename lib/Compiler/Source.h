// Reads a source, finds its entries, and sets and describes their signatures.

#ifndef MLIR_FUSE_COMPILER_SOURCE_H
#define MLIR_FUSE_COMPILER_SOURCE_H

#include "mlir-fuse/Executable/CompileOptions.h"
#include "mlir-fuse/Executable/Signature.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::fuse {

/// Parses and verifies MLIR text or bytecode; null after an error.
OwningOpRef<ModuleOp> parseSource(StringRef source, StringRef name,
                                  MLIRContext &context);

/// "file:line:column", as far as it is known.
std::string getPlace(Location location);
/// `message`, after that place and a colon.
std::string withPlace(Location location, StringRef message);

/// The public functions that have a body.
SmallVector<func::FuncOp> getPublicFunctions(ModuleOp module);

/// The function called `name`; if that is empty, `main` or else the only public
/// function.
FailureOr<func::FuncOp> findEntry(ModuleOp module, StringRef name);

/// Sets the signature attributes that `options` asks for.
LogicalResult applySignatureOptions(func::FuncOp function,
                                    const mlir_fuse::CompileOptions &options);

/// `function` may be on tensors, or in launch form.
FailureOr<mlir_fuse::Signature> getSignature(func::FuncOp function);

} // namespace mlir::fuse

#endif // MLIR_FUSE_COMPILER_SOURCE_H
