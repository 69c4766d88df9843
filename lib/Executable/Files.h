// Reading and writing whole files.

#ifndef MLIR_FUSE_LIB_EXECUTABLE_FILES_H
#define MLIR_FUSE_LIB_EXECUTABLE_FILES_H

#include "mlir-fuse/Executable/Error.h"

#include <string_view>

namespace mlir_fuse {

/// Owns a file descriptor, unless it is negative.
class FileDescriptor {
public:
  explicit FileDescriptor(int descriptor = -1) : descriptor(descriptor) {}
  FileDescriptor(FileDescriptor &&other) noexcept
      : descriptor(std::exchange(other.descriptor, -1)) {}
  ~FileDescriptor();

  int get() const { return descriptor; }
  explicit operator bool() const { return descriptor >= 0; }

  /// On failure, these two leave the cause in errno.
  bool readAll(std::string &bytes) const;
  bool writeAll(std::string_view bytes) const;

private:
  int descriptor;
};

/// The machine's memory, or the cgroup's if that is less. A process that fills
/// more is killed with no message, so sizes are checked against it first.
size_t getHostMemoryBytes();

/// "cannot `action` 'path'", and the cause that errno has.
Error makeIoError(std::string_view action, const std::string &path);

/// "-" is standard input. A file must fit in half of the machine's memory.
Expected<std::string> readFile(const std::string &path);

/// Writes a temporary file beside `path`, then renames it, so that `path` is
/// never half written. "-" is standard output; that, a pipe or a device is
/// written directly.
Status writeFileAtomically(const std::string &path, std::string_view bytes,
                           unsigned mode = 0666);

/// Whether a file's name is that of such a temporary file.
inline bool isTemporaryName(std::string_view name) {
  return name.starts_with(".fuse-") && name.ends_with(".tmp");
}

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_EXECUTABLE_FILES_H
