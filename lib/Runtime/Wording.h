// Phrases for messages.

#ifndef MLIR_FUSE_LIB_RUNTIME_WORDING_H
#define MLIR_FUSE_LIB_RUNTIME_WORDING_H

#include <concepts>
#include <string>

namespace mlir_fuse {

/// "1 result", "2 results", "2 launches".
inline std::string countOf(std::integral auto count, const std::string &noun) {
  const char *plural = noun.ends_with("ch") ? "es" : "s";
  return std::to_string(count) + " " + noun + (count == 1 ? "" : plural);
}

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_WORDING_H
