// The cache of what the compiler made. It never fails: what it cannot keep or
// cannot trust is a miss, and `getWarning` says why.

#ifndef MLIR_FUSE_LIB_RUNTIME_CACHE_H
#define MLIR_FUSE_LIB_RUNTIME_CACHE_H

#include "Executable/ContainerHeader.h"

#include <filesystem>
#include <mutex>
#include <optional>
#include <unordered_map>

namespace mlir_fuse {

/// The head of an entry is its key, so a renamed file is not taken for another.
constexpr FileFormat kCacheEntryFormat{"cache entry", "\211FUSEKC\n", 1};

/// A folder of entries, shared by the user's processes with no lock, and the
/// most recent entries in memory. Keys are digests. Thread-safe.
class Cache {
public:
  /// The cache that the environment names now.
  static std::shared_ptr<Cache> get();

  Cache(std::filesystem::path directory, uint64_t limitBytes);

  std::optional<std::string> lookup(const std::string &key);
  void store(const std::string &key, std::string_view value);

  /// The first problem that it met, or "".
  std::string getWarning();

private:
  Status openDirectory();
  std::optional<std::string> readEntry(const std::string &key);
  Status writeEntry(const std::string &key, std::string_view value);
  /// Adds to the tally of what was written, and returns that tally.
  Expected<uint64_t> addUsage(uint64_t bytes);
  /// Removes the longest-unused entries until at most `bytes` are left.
  void evictTo(uint64_t bytes);
  void remember(const std::string &key, std::string_view value);
  void warn(const std::string &message);

  const std::filesystem::path directory;
  const uint64_t limitBytes;
  bool usesDisk = false;

  std::mutex mutex;
  std::unordered_map<std::string, std::string> recent;
  size_t recentBytes = 0;
  std::string warning;
};

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_CACHE_H
