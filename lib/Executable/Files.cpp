// Reading and writing whole files.

#include "Executable/Files.h"

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace mlir_fuse {

FileDescriptor::~FileDescriptor() {
  if (descriptor >= 0)
    close(descriptor);
}

size_t getHostMemoryBytes() {
  size_t bytes = sysconf(_SC_PHYS_PAGES) * getpagesize(), quota = 0;
  if (std::ifstream("/sys/fs/cgroup/memory.max") >> quota)
    return std::min(bytes, quota);
  return bytes;
}

bool FileDescriptor::readAll(std::string &bytes) const {
  static const size_t limit = getHostMemoryBytes() / 2;
  struct stat status;
  size_t expected = fstat(descriptor, &status) == 0 ? status.st_size : 0;
  size_t size = 0;
  // The byte past the expected end lets one more read find that end.
  for (size_t capacity = expected + 1;; capacity = capacity * 2 + 4096) {
    if (capacity > limit) {
      errno = EFBIG;
      return false;
    }
    try {
      bytes.resize(capacity);
    } catch (const std::bad_alloc &) {
      errno = ENOMEM;
      return false;
    }
    while (size < capacity) {
      ssize_t count = read(descriptor, bytes.data() + size, capacity - size);
      if (count == 0) {
        bytes.resize(size);
        return true;
      }
      if (count < 0 && errno != EINTR)
        return false;
      size += std::max<ssize_t>(count, 0);
    }
  }
}

bool FileDescriptor::writeAll(std::string_view bytes) const {
  while (!bytes.empty()) {
    ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR)
      return false;
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return true;
}

Error makeIoError(std::string_view action, const std::string &path) {
  std::string cause = std::generic_category().message(errno);
  return {ErrorCode::Io,
          "cannot " + std::string(action) + " '" + path + "': " + cause};
}

Expected<std::string> readFile(const std::string &path) {
  FileDescriptor file(path == "-" ? dup(STDIN_FILENO)
                                  : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes;
  if (!file || !file.readAll(bytes))
    return makeIoError("read", path);
  return bytes;
}

static Status writeDirectly(const std::string &path, std::string_view bytes) {
  FileDescriptor file(path == "-" ? dup(STDOUT_FILENO)
                                  : open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file || !file.writeAll(bytes))
    return makeIoError("write", path);
  return {};
}

/// Creates a file beside `target` under a name that nobody else has.
static FileDescriptor createTemporary(const std::filesystem::path &target,
                                      unsigned mode, std::string &name) {
  static std::atomic<unsigned> counter;
  while (true) {
    name = target.parent_path() / (".fuse-" + std::to_string(getpid()) + "-" +
                                   std::to_string(counter++) + ".tmp");
    FileDescriptor file(
        open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (file || errno != EEXIST)
      return file;
  }
}

Status writeFileAtomically(const std::string &path, std::string_view bytes,
                           unsigned mode) {
  struct stat status;
  if (path == "-" ||
      (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)))
    return writeDirectly(path, bytes);

  // A symbolic link stays one: the file that it names is replaced.
  std::error_code missing;
  std::filesystem::path target = std::filesystem::canonical(path, missing);
  if (missing)
    target = path;
  std::string temporary;
  FileDescriptor file = createTemporary(target, mode, temporary);
  if (!file)
    return makeIoError("write", path);
  if (file.writeAll(bytes) && rename(temporary.c_str(), target.c_str()) == 0)
    return {};
  Error error = makeIoError("write", path);
  unlink(temporary.c_str());
  return error;
}

} // namespace mlir_fuse
