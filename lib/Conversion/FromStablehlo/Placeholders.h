// Lets a tool without the StableHLO library parse StableHLO's generic form.

#ifndef MLIR_FUSE_CONVERSION_FROMSTABLEHLO_PLACEHOLDERS_H
#define MLIR_FUSE_CONVERSION_FROMSTABLEHLO_PLACEHOLDERS_H

#include "mlir/IR/DialectRegistry.h"
#include "llvm/Support/Error.h"

namespace mlir::fuse {

/// Adds dialects that have the names of those in JAX's output, and no ops: each
/// op is unregistered, and each attribute opaque. They are for our own tools; a
/// host may have the real ones.
void registerStablehloPlaceholders(DialectRegistry &registry);

/// Fails on bytecode that only the real dialects can read, and says how to
/// convert it.
llvm::Error rejectStablehloBytecode(StringRef bytecode);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_FROMSTABLEHLO_PLACEHOLDERS_H
