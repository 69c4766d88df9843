// The header that guards a stored file: its kind, version, length and checksum.

#ifndef MLIR_FUSE_EXECUTABLE_CONTAINERHEADER_H
#define MLIR_FUSE_EXECUTABLE_CONTAINERHEADER_H

#include "mlir-fuse/Executable/Error.h"

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace mlir_fuse {

/// A 128-bit hash of a list of strings, as 32 hexadecimal digits. It guards
/// against accidents, not against an adversary.
std::string digest(std::initializer_list<std::string_view> parts);

struct FileFormat {
  /// For messages: ".fuse file".
  std::string_view name;
  /// 8 bytes.
  std::string_view magic;
  /// The one that is written. Earlier ones are read too.
  uint64_t version;
};

/// A short description, and the data that it describes.
struct FileSections {
  std::string_view head, body;
  /// From `unseal`: the version that the file was written in.
  uint64_t version = 0;
};

std::string seal(const FileFormat &format, FileSections sections);
/// The sections point into `bytes`.
Expected<FileSections> unseal(const FileFormat &format, std::string_view bytes);

} // namespace mlir_fuse

#endif // MLIR_FUSE_EXECUTABLE_CONTAINERHEADER_H
