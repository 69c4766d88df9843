// The plans of one device, by the keys of their windows.

#ifndef MLIR_FUSE_LIB_STREAM_PLANSTORE_H
#define MLIR_FUSE_LIB_STREAM_PLANSTORE_H

#include "Stream/Window.h"

#include <list>
#include <mutex>
#include <unordered_map>

namespace mlir_fuse::detail {

/// Keeps the most recently used plans. The runtime keeps them all on disk.
class PlanStore {
public:
  static constexpr size_t kMaxPlans = 1024;

  explicit PlanStore(Device device) : device(std::move(device)) {}

  /// A plan is a program: a list of guarded executables, which grows when a
  /// call fits none.
  Expected<Program> obtain(const Window &window);
  void clear();
  size_t size();

  std::atomic<int64_t> hits{0}, misses{0};

private:
  struct Entry {
    Window::Key key;
    Program plan;
  };

  std::optional<Program> find(const Window::Key &key);
  void insert(const Window::Key &key, const Program &plan);

  const Device device;
  std::mutex mutex;
  /// The most recently used is first. The index points into their keys.
  std::list<Entry> entries;
  std::unordered_map<std::string_view, std::list<Entry>::iterator> index;
};

} // namespace mlir_fuse::detail

#endif // MLIR_FUSE_LIB_STREAM_PLANSTORE_H
