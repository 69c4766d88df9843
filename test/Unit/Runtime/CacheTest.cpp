// The cache on disk, and files, under faults.

#include "Runtime/Cache.h"
#include "Support/Testing.h"

#include <csignal>
#include <fstream>

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

namespace mlir_fuse::testing {
namespace {

namespace fs = std::filesystem;

/// Starts a process that exits with 0 if `body` returns true.
template <typename Body>
pid_t spawn(Body body) {
  pid_t child = fork();
  if (child == 0)
    _exit(body() ? 0 : 1);
  return child;
}

int waitFor(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

/// A write past this size kills the process, or with `survives` fails as on a
/// full disk.
void limitFileSize(rlim_t bytes, bool survives) {
  std::signal(SIGXFSZ, survives ? SIG_IGN : SIG_DFL);
  rlimit size{bytes, bytes}, core{0, 0};
  setrlimit(RLIMIT_FSIZE, &size);
  setrlimit(RLIMIT_CORE, &core);
}

struct DiskCache : RuntimeTest {
  /// As a new process would: with nothing in memory.
  Cache open() { return {folder, kLimit}; }
  fs::path getPath(const std::string &key) {
    return folder / (key + ".fuse-entry");
  }
  int countTemporaries() {
    return std::ranges::count_if(
        fs::directory_iterator(folder), [](auto &file) {
          return isTemporaryName(file.path().filename().native());
        });
  }
  void overfill() {
    for (int i = 0; i < 20; ++i)
      open().store("filler" + std::to_string(i), value);
  }

  static constexpr uint64_t kLimit = 1 << 20;
  fs::path folder = scratch / "deep" / "cache";
  const std::string value = std::string(100000, 'v');
};

TEST_F(DiskCache, IsPrivateToItsUser) {
  mode_t before = umask(0);
  open().store("a", value);
  umask(before);
  EXPECT_EQ(open().lookup("a"), value);
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms(0700));
  EXPECT_EQ(fs::status(getPath("a")).permissions(), fs::perms(0600));
}

TEST_F(DiskCache, IsNotUsedIfOthersCanWrite) {
  open().store("a", value);
  for (int mode : {0770, 0707}) {
    fs::permissions(folder, fs::perms(mode));
    Cache cache = open();
    EXPECT_EQ(cache.lookup("a"), std::nullopt);
    cache.store("b", value);
    EXPECT_FALSE(fs::exists(getPath("b")));
    EXPECT_NE(cache.getWarning().find("other users"), std::string::npos);
  }
  fs::permissions(folder, fs::perms(0700));
  fs::permissions(getPath("a"), fs::perms(0666));
  EXPECT_EQ(open().lookup("a"), std::nullopt);
}

TEST_F(DiskCache, TakesADamagedEntryForAMiss) {
  open().store("other", "another value");
  const std::function<void(const fs::path &)> damages[] = {
      [](auto &path) { fs::resize_file(path, 0); },
      [](auto &path) { fs::resize_file(path, 5000); },
      [](auto &path) { std::ofstream(path, std::ios::app) << "more"; },
      [](auto &path) { std::fstream(path).seekp(999) << "w"; },
      [&](auto &path) { fs::rename(getPath("other"), path); }};
  for (const auto &damage : damages) {
    open().store("a", value);
    damage(getPath("a"));
    Cache cache = open();
    EXPECT_EQ(cache.lookup("a"), std::nullopt);
    EXPECT_NE(cache.getWarning().find("damaged"), std::string::npos);
  }
}

TEST_F(DiskCache, NeverMixesTheEntriesOfEightWriters) {
  std::vector<pid_t> writers;
  for (char letter = 'a'; letter < 'i'; ++letter)
    writers.push_back(spawn([&] {
      for (int i = 0; i < 40; ++i) {
        Cache cache = open();
        std::optional<std::string> found = cache.lookup("key");
        if (found &&
            *found != std::string(found->front() * 100, found->front()))
          return false;
        cache.store("key", std::string(letter * 100, letter));
        if (!cache.getWarning().empty())
          return false;
      }
      return true;
    }));
  for (pid_t writer : writers)
    EXPECT_EQ(waitFor(writer), 0);
  EXPECT_TRUE(open().lookup("key"));
  EXPECT_EQ(countTemporaries(), 0);
}

TEST_F(DiskCache, SurvivesAKillInMidWriteAndCleansUp) {
  open().store("a", "old");
  int status = waitFor(spawn([&] {
    limitFileSize(50000, /*survives=*/false);
    open().store("a", value);
    return true;
  }));
  ASSERT_TRUE(WIFSIGNALED(status));
  EXPECT_EQ(open().lookup("a"), "old");
  ASSERT_EQ(countTemporaries(), 1);
  for (const auto &file : fs::directory_iterator(folder))
    fs::last_write_time(file, file.last_write_time() - std::chrono::hours(1));
  overfill();
  EXPECT_EQ(countTemporaries(), 0);
}

TEST_F(DiskCache, ServesFromMemoryOnAFullDisk) {
  EXPECT_EQ(0, waitFor(spawn([&] {
              limitFileSize(50000, /*survives=*/true);
              Cache cache = open();
              cache.store("a", value);
              return cache.lookup("a") == value && !cache.getWarning().empty();
            })));
  EXPECT_EQ(open().lookup("a"), std::nullopt);
  EXPECT_EQ(countTemporaries(), 0);
}

TEST_F(DiskCache, EvictsTheLongestUnusedAndOnlyItsOwn) {
  open().store("used", value);
  must(writeFileAtomically(folder / "notes.txt", "mine"));
  for (int i = 0; i < 40; ++i) {
    open().store(std::to_string(i), value);
    // The clock of a file system may be too coarse to order them.
    fs::last_write_time(getPath(std::to_string(i)),
                        fs::file_time_type::clock::now() -
                            std::chrono::minutes(99 - i));
    ASSERT_EQ(open().lookup("used"), value);
    uint64_t total = 0;
    for (const auto &file : fs::directory_iterator(folder))
      total += file.file_size();
    ASSERT_LE(total, kLimit);
  }
  EXPECT_TRUE(open().lookup("39"));
  EXPECT_FALSE(open().lookup("0"));
  EXPECT_TRUE(fs::exists(folder / "notes.txt"));
}

TEST_F(DiskCache, GoesOnAfterItsFolderIsRemoved) {
  Cache cache = open();
  fs::remove_all(folder);
  cache.store("a", value);
  EXPECT_EQ(open().lookup("a"), value);
}

TEST_F(RuntimeTest, OutputFileIsWholeOrUntouched) {
  fs::path path = scratch / "résultat 1.npy", link = scratch / "link";
  must(writeFileAtomically(path, "old"));
  EXPECT_EQ(0, waitFor(spawn([&] {
              limitFileSize(100, /*survives=*/true);
              return writeFileAtomically(path, std::string(200, 'n')).failed();
            })));
  EXPECT_EQ(must(readFile(path)), "old");
  fs::create_symlink(path, link);
  must(writeFileAtomically(link, "new"));
  EXPECT_EQ(must(readFile(path)), "new");
  EXPECT_TRUE(fails(readFile(scratch), ErrorCode::Io, "Is a directory"));
}

} // namespace
} // namespace mlir_fuse::testing
