// Reading and writing whole files.

#ifndef MLIR_FUSE_LIB_EXECUTABLE_FILES_H
#define MLIR_FUSE_LIB_EXECUTABLE_FILES_H

#include "mlir-fuse/Executable/Error.h"

#include <span>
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
/// never half written. A file that exists keeps its mode. "-" is standard
/// output; that, /dev/fd/N, a pipe or a device is written directly.
Status writeFileAtomically(const std::string &path, std::string_view bytes,
                           unsigned mode = 0666);

struct Output {
  std::string path, bytes;
};

/// The same for all that a tool writes: no file is replaced unless every write
/// succeeds. An output with no path is left out. It is a tool's last act, since
/// from then on SIGHUP, SIGINT and SIGTERM remove the temporary files and exit.
Status writeOutputs(std::span<const Output> outputs);

/// Where a tool's text for people goes: standard output, or standard error if
/// one of `outputs` takes that.
std::string getSummaryPath(std::span<const Output> outputs);

/// Takes the place of a file that a library would write at once, so that it can
/// be one of a tool's outputs.
class DeferredOutput {
public:
  /// Unless `path` is empty, changes it to that of a file in memory.
  explicit DeferredOutput(std::string &path);
  /// What was written there, with the first path.
  Expected<Output> take() const;

private:
  FileDescriptor memory;
  std::string path;
};

/// Whether a file's name is that of such a temporary file.
inline bool isTemporaryName(std::string_view name) {
  return name.starts_with(".fuse-") && name.ends_with(".tmp");
}

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_EXECUTABLE_FILES_H
