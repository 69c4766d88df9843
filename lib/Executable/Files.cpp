// Reading and writing whole files.

#include "Executable/Files.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <random>
#include <system_error>
#include <vector>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace mlir_fuse {

namespace fs = std::filesystem;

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

//===- Writing ------------------------------------------------------------===//

namespace {
/// Bytes on their way to a path.
struct Write {
  Write(std::string path, std::string_view bytes)
      : path(std::move(path)), bytes(bytes) {
    // Symbolic links stay links: the file that they name is replaced.
    constexpr int kMaxLinks = 40;
    target = this->path == "-" ? "/dev/fd/1" : this->path;
    std::error_code error;
    for (int i = 0; i < kMaxLinks && fs::is_symlink(target, error); ++i) {
      if (fs::equivalent(target.parent_path(), "/dev/fd", error)) {
        descriptor = std::stoi(target.filename());
        return;
      }
      target = target.parent_path() / fs::read_symlink(target, error);
    }
    exists = stat(target.c_str(), &status) == 0;
    if (exists ? S_ISREG(status.st_mode) : errno == ENOENT)
      temporary = target.parent_path() /
                  (".fuse-" + std::to_string(getpid()) + "-" +
                   std::to_string(std::random_device()()) + ".tmp");
  }

  /// Closing a copy of the descriptor reports what a network file system kept.
  bool fill(const FileDescriptor &file) const {
    return file && file.writeAll(bytes) && close(dup(file.get())) == 0;
  }

  bool fillTemporary(unsigned mode) const {
    if (exists && access(target.c_str(), W_OK) != 0)
      return false;
    FileDescriptor file(open(temporary.c_str(),
                             O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                             exists ? S_IRUSR | S_IWUSR : mode));
    if (file && exists) {
      // Only root may give a file away, and some file systems have no modes.
      std::ignore = fchown(file.get(), -1, status.st_gid);
      fchmod(file.get(), status.st_mode);
      std::ignore = fchown(file.get(), status.st_uid, -1);
    }
    return fill(file);
  }

  bool fillDirectly() const {
    return fill(FileDescriptor(descriptor >= 0
                                   ? dup(descriptor)
                                   : open(path.c_str(), O_WRONLY | O_CLOEXEC)));
  }

  std::string path;
  std::string_view bytes;
  /// There is no temporary for what is written directly.
  fs::path target, temporary;
  int descriptor = -1;
  bool exists = false;
  struct stat status{};
};
} // namespace

static void removeTemporaries(std::span<const Write> writes) {
  for (const Write &write : writes)
    unlink(write.temporary.c_str());
}

/// What can be undone comes first, and renaming, which seldom fails, last.
static Status writeTogether(std::span<const Write> writes, unsigned mode) {
  auto fail = [&](const Write &write) {
    Error error = makeIoError("write", write.path);
    removeTemporaries(writes);
    return error;
  };
  for (const Write &write : writes)
    if (!write.temporary.empty() && !write.fillTemporary(mode))
      return fail(write);
  for (const Write &write : writes)
    if (write.temporary.empty() && !write.fillDirectly())
      return fail(write);
  for (const Write &write : writes)
    if (!write.temporary.empty() &&
        rename(write.temporary.c_str(), write.target.c_str()) != 0)
      return fail(write);
  return {};
}

Status writeFileAtomically(const std::string &path, std::string_view bytes,
                           unsigned mode) {
  return writeTogether({{Write(path, bytes)}}, mode);
}

Status writeOutputs(std::span<const Output> outputs) {
  // It is never freed, as a signal may come at any time.
  static std::vector<Write> *writes;
  writes = new std::vector<Write>;
  for (const Output &output : outputs)
    if (!output.path.empty())
      writes->emplace_back(output.path, output.bytes);
  auto leave = [](int signal) {
    removeTemporaries(*writes);
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  };
  for (int signal : {SIGHUP, SIGINT, SIGTERM})
    if (std::signal(signal, leave) == SIG_IGN)
      std::signal(signal, SIG_IGN);
  return writeTogether(*writes, 0666);
}

std::string getSummaryPath(std::span<const Output> outputs) {
  auto isStandardOutput = [](const Output &output) {
    return Write(output.path, {}).descriptor == STDOUT_FILENO;
  };
  return std::ranges::any_of(outputs, isStandardOutput) ? "/dev/stderr"
                                                        : "/dev/stdout";
}

DeferredOutput::DeferredOutput(std::string &path)
    : memory(memfd_create("output", MFD_CLOEXEC)), path(path) {
  if (!path.empty())
    path = "/dev/fd/" + std::to_string(memory.get());
}

Expected<Output> DeferredOutput::take() const {
  Output output{path, {}};
  if (lseek(memory.get(), 0, SEEK_SET) != 0 || !memory.readAll(output.bytes))
    return makeIoError("write", path);
  return output;
}

} // namespace mlir_fuse
