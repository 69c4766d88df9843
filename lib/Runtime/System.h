// Small services of the operating system.

#ifndef MLIR_FUSE_LIB_RUNTIME_SYSTEM_H
#define MLIR_FUSE_LIB_RUNTIME_SYSTEM_H

#include "mlir-fuse/Executable/Error.h"

#include <cstdint>
#include <optional>
#include <string_view>

namespace mlir_fuse {

/// An environment variable, or "" if it is not set.
std::string getEnvironment(const char *name);

/// All of `text` as a decimal number that is not negative.
std::optional<int64_t> parseCount(std::string_view text);

/// Why dlopen or dlsym just failed.
std::string getLoaderError();

/// Loaders trust an ELF file's tables, and HIP's takes no length at all.
Status checkElf(std::string_view code);

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_SYSTEM_H
