// The caching allocator of a device.

#ifndef MLIR_FUSE_LIB_RUNTIME_POOL_H
#define MLIR_FUSE_LIB_RUNTIME_POOL_H

#include "Runtime/Driver.h"

#include <atomic>
#include <list>
#include <mutex>

namespace mlir_fuse {

/// Free blocks by size class, the most recently freed last.
using FreeLists = std::vector<std::vector<detail::Block *>>;

/// One allocation of the driver's.
struct detail::Block {
  void *data = nullptr;
  size_t bytes = 0;
  /// None if its size is exact; it is then never reused.
  std::optional<size_t> sizeClass;
  std::list<Block>::iterator position;

  /// While it is free: where it is listed; or null, if it is retired.
  FreeLists *lists = nullptr;

  /// While it is in use: its Buffers, its stream, and other streams that use
  /// it, which that stream's mutex guards.
  std::atomic<int64_t> references{0};
  std::shared_ptr<StreamState> stream;
  std::vector<std::shared_ptr<StreamState>> otherStreams;
};

/// A freed block may still be in use by queued work, so it is listed with its
/// stream, and only later work on that stream may have it. Once the stream is
/// gone, any may.
class Pool {
public:
  explicit Pool(Driver &driver);
  ~Pool() { trim(); }

  Expected<detail::Block *> allocate(size_t bytes, FreeLists &lists);
  void release(detail::Block *block, FreeLists &lists);
  /// For a block that queued work on any stream may still use. It is cached
  /// but never reused, and so lives until the driver frees it, which waits.
  void retire(detail::Block *block);
  /// Takes over the lists of a stream that has finished its work.
  void adopt(FreeLists &lists);
  /// The lists whose blocks no work uses.
  FreeLists &getIdleLists() { return idle; }

  void trim();
  void setLimit(size_t bytes);
  void addCounters(Counters &counters);

  /// Freeing waits for the device, which would break a capture.
  std::atomic<int> captures{0};

private:
  detail::Block *takeFree(FreeLists &lists, size_t sizeClass);
  Expected<detail::Block *> allocateAnew(size_t bytes,
                                         std::optional<size_t> sizeClass);
  void listFree(detail::Block *block, FreeLists &lists);
  /// Frees the longest-unused blocks until at most `bytes` are cached.
  void shrinkCacheTo(size_t bytes);

  Driver &driver;
  /// $FUSE_POOL is not 0.
  const bool caching;

  std::mutex mutex;
  /// `cached` is in the order of release.
  std::list<detail::Block> used, cached;
  FreeLists idle;
  size_t bytesInUse = 0, peakBytesInUse = 0, bytesCached = 0;
  size_t limit = SIZE_MAX;
  int64_t allocations = 0, driverAllocations = 0;
};

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_POOL_H
