// The cache of what the compiler made.

#include "Runtime/Cache.h"
#include "Executable/Files.h"
#include "Executable/Verify.h"
#include "Runtime/System.h"

#include <algorithm>
#include <ctime>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace mlir_fuse {

namespace fs = std::filesystem;

constexpr int64_t kDefaultLimitMiB = 1024;
constexpr size_t kMaxRecentBytes = 32 << 20;
/// Files are counted in whole pages, as file systems store them.
constexpr uint64_t kPageBytes = 4096;
/// A temporary file of this age was left by a writer that died.
constexpr std::time_t kAbandonedSeconds = 600;
constexpr std::string_view kEntrySuffix = ".fuse-entry";
/// Its length is the number of pages in the folder. Appending is atomic, so no
/// writer needs a lock, nor a scan of the folder.
constexpr const char *kUsageName = "fuse-usage";

static fs::path getConfiguredDirectory() {
  if (std::string path = getEnvironment("FUSE_CACHE_DIR"); !path.empty())
    return path;
  if (fs::path path = getEnvironment("XDG_CACHE_HOME"); path.is_absolute())
    return path / "mlir-fuse";
  if (fs::path path = getEnvironment("HOME"); !path.empty())
    return path / ".cache" / "mlir-fuse";
  return {};
}

/// Entries hold code, so whoever can write one can run anything as this user.
static bool isPrivate(const struct stat &status) {
  return status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

std::shared_ptr<Cache> Cache::get() {
  static std::mutex mutex;
  static std::shared_ptr<Cache> current;
  std::error_code ignored;
  fs::path directory = fs::absolute(getConfiguredDirectory(), ignored);
  int64_t mebibytes =
      parseCount(getEnvironment("FUSE_CACHE_MIB")).value_or(kDefaultLimitMiB);
  uint64_t limit = std::min<uint64_t>(mebibytes, UINT32_MAX) << 20;
  std::lock_guard lock(mutex);
  if (!current || current->directory != directory ||
      current->limitBytes != limit)
    current = std::make_shared<Cache>(directory, limit);
  return current;
}

Cache::Cache(fs::path directory, uint64_t limitBytes)
    : directory(std::move(directory)), limitBytes(limitBytes) {
  if (limitBytes == 0)
    return;
  Status status = openDirectory();
  usesDisk = !status.failed();
  if (!usesDisk)
    warn("the cache on disk is not used: " + status.getError().message);
}

Status Cache::openDirectory() {
  if (directory.empty())
    return Error{ErrorCode::Io, "neither FUSE_CACHE_DIR nor HOME is set"};
  fs::path prefix;
  for (const fs::path &part : directory)
    if (prefix /= part; mkdir(prefix.c_str(), S_IRWXU) != 0 &&
                        errno != EEXIST && access(prefix.c_str(), F_OK) != 0)
      return makeIoError("create", directory);
  struct stat status;
  if (stat((directory / ".").c_str(), &status) != 0)
    return makeIoError("open", directory);
  if (!isPrivate(status))
    return Error{ErrorCode::Io, "other users can write to '" +
                                    directory.string() +
                                    "'; it must be yours, with mode 700"};
  return {};
}

std::optional<std::string> Cache::lookup(const std::string &key) {
  {
    std::lock_guard lock(mutex);
    if (auto found = recent.find(key); found != recent.end())
      return found->second;
  }
  std::optional<std::string> value = usesDisk ? readEntry(key) : std::nullopt;
  if (value)
    remember(key, *value);
  return value;
}

void Cache::store(const std::string &key, std::string_view value) {
  remember(key, value);
  if (!usesDisk)
    return;
  if (Status status = writeEntry(key, value); status.failed())
    warn("the cache on disk is not updated: " + status.getError().message);
}

std::optional<std::string> Cache::readEntry(const std::string &key) {
  fs::path path = (directory / key).concat(kEntrySuffix);
  FileDescriptor file(
      open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  if (!file)
    return std::nullopt;
  struct stat status;
  std::string bytes;
  if (fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) &&
      isPrivate(status) && file.readAll(bytes)) {
    Expected<FileSections> sections = unseal(kCacheEntryFormat, bytes);
    if (!sections.failed() && sections->head == key) {
      // Eviction goes by this time.
      futimens(file.get(), nullptr);
      return std::string(sections->body);
    }
  }
  warn("ignored the cache entry '" + path.string() +
       "', which is damaged or which others can write");
  unlink(path.c_str());
  return std::nullopt;
}

Status Cache::writeEntry(const std::string &key, std::string_view value) {
  std::string bytes = seal(kCacheEntryFormat, {key, value});
  uint64_t size = alignUp(bytes.size(), kPageBytes);
  if (size > limitBytes / 2)
    return Error{ErrorCode::Io, "an entry of " + std::to_string(size) +
                                    " bytes is over half of FUSE_CACHE_MIB"};
  // The user may have emptied the cache by removing its folder.
  FUSE_TRY(openDirectory());
  // Counted first, so that what a killed writer leaves is counted too.
  FUSE_TRY_VALUE(usage, addUsage(size));
  if (usage > limitBytes) {
    evictTo(limitBytes / 4 * 3 - size);
    FUSE_TRY(addUsage(size));
  }
  return writeFileAtomically((directory / key).concat(kEntrySuffix), bytes,
                             S_IRUSR | S_IWUSR);
}

Expected<uint64_t> Cache::addUsage(uint64_t bytes) {
  fs::path path = directory / kUsageName;
  FileDescriptor file(
      open(path.c_str(),
           O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK,
           S_IRUSR | S_IWUSR));
  struct stat status;
  if (!file || !file.writeAll(std::string(bytes / kPageBytes, '.')) ||
      fstat(file.get(), &status) != 0)
    return makeIoError("write", path);
  return static_cast<uint64_t>(status.st_size) * kPageBytes;
}

void Cache::evictTo(uint64_t bytes) {
  struct File {
    std::pair<std::time_t, long> used;
    uint64_t bytes;
    fs::path path;
  };
  std::vector<File> files;
  uint64_t total = 0;
  std::error_code error;
  // The folder may hold the user's own files, which stay.
  for (fs::directory_iterator it(directory, error), end; !error && it != end;
       it.increment(error)) {
    std::string name = it->path().filename();
    struct stat status;
    if (lstat(it->path().c_str(), &status) != 0)
      continue;
    if (name.ends_with(kEntrySuffix)) {
      files.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                       alignUp(status.st_size, kPageBytes),
                       it->path()});
      total += files.back().bytes;
    } else if (isTemporaryName(name) &&
               std::time(nullptr) - status.st_mtime > kAbandonedSeconds) {
      unlink(it->path().c_str());
    }
  }
  std::ranges::sort(files, {}, &File::used);
  for (auto file = files.begin(); total > bytes; ++file) {
    unlink(file->path.c_str());
    total -= file->bytes;
  }
  fs::resize_file(directory / kUsageName, total / kPageBytes, error);
}

void Cache::remember(const std::string &key, std::string_view value) {
  if (value.size() > kMaxRecentBytes / 8)
    return;
  std::lock_guard lock(mutex);
  if (recentBytes > kMaxRecentBytes) {
    recent.clear();
    recentBytes = 0;
  }
  recent[key] = value;
  recentBytes += key.size() + value.size();
}

void Cache::warn(const std::string &message) {
  std::lock_guard lock(mutex);
  if (warning.empty())
    warning = message;
}

std::string Cache::getWarning() {
  std::lock_guard lock(mutex);
  return warning;
}

} // namespace mlir_fuse
