// Reads what a kernel takes from its chip out of the final assembly, for
// `--stats`. No decision depends on it.

#ifndef MLIR_FUSE_CODEGEN_RESOURCES_H
#define MLIR_FUSE_CODEGEN_RESOURCES_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Twine.h"

namespace mlir_fuse::codegen {

int64_t toNumber(llvm::StringRef digits, int64_t otherwise);

/// The number that the one group of `pattern` first matches, or 0.
int64_t findNumber(llvm::StringRef text, llvm::StringRef pattern);

/// "loads 4x16B 1x4B": counts the lines that match `pattern`, by width.
std::string describeAccesses(
    llvm::StringRef assembly, llvm::StringRef what, const llvm::Twine &pattern,
    llvm::function_ref<int64_t(llvm::ArrayRef<llvm::StringRef>)> getBytes);

} // namespace mlir_fuse::codegen

#endif // MLIR_FUSE_CODEGEN_RESOURCES_H
