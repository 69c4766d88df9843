// The caching allocator of a device.

#include "Runtime/Pool.h"
#include "Runtime/System.h"

#include <bit>

namespace mlir_fuse {

using detail::Block;

constexpr size_t kSmallestBlockBytes = 256;
/// Far above any device's memory, and far below an overflow.
constexpr size_t kLargestBlockBytes = size_t{1} << 56;
/// Eight classes to a power of two waste at most an eighth.
constexpr unsigned kClassBits = 3;
/// The pool holds at most twice its peak use, and this.
constexpr size_t kSlackBytes = 64 << 20;

namespace {
struct SizeClass {
  size_t index, bytes;
};
} // namespace

static SizeClass getSizeClass(size_t bytes) {
  size_t last = std::max(bytes, kSmallestBlockBytes) - 1;
  unsigned shift = std::bit_width(last) - 1 - kClassBits;
  return {(size_t{shift} << kClassBits) + (last >> shift), ((last >> shift) + 1)
                                                               << shift};
}

Pool::Pool(Driver &driver)
    : driver(driver), caching(getEnvironment("FUSE_POOL") != "0") {}

Block *Pool::takeFree(FreeLists &lists, size_t sizeClass) {
  if (sizeClass >= lists.size() || lists[sizeClass].empty())
    return nullptr;
  Block *block = lists[sizeClass].back();
  lists[sizeClass].pop_back();
  used.splice(used.end(), cached, block->position);
  bytesCached -= block->bytes;
  return block;
}

void Pool::listFree(Block *block, FreeLists &lists) {
  if (*block->sizeClass >= lists.size())
    lists.resize(*block->sizeClass + 1);
  lists[*block->sizeClass].push_back(block);
  block->lists = &lists;
}

void Pool::shrinkCacheTo(size_t bytes) {
  while (bytesCached > bytes && captures == 0) {
    Block &block = cached.front();
    if (block.lists)
      std::erase((*block.lists)[*block.sizeClass], &block);
    bytesCached -= block.bytes;
    driver.free(block.data);
    cached.pop_front();
  }
}

Expected<Block *> Pool::allocateAnew(size_t bytes,
                                     std::optional<size_t> sizeClass) {
  size_t needed = bytesInUse + bytes;
  if (needed > limit)
    return Error{ErrorCode::OutOfMemory,
                 "the limit is " + std::to_string(limit) + " bytes"};
  size_t bound = 2 * std::max(peakBytesInUse, needed) + kSlackBytes;
  shrinkCacheTo(std::min(limit, bound) - needed);
  FUSE_TRY_VALUE(data, driver.allocate(bytes));
  ++driverAllocations;
  Block &block = used.emplace_back();
  block.data = data;
  block.bytes = bytes;
  block.sizeClass = sizeClass;
  block.position = std::prev(used.end());
  return &block;
}

Expected<Block *> Pool::allocate(size_t bytes, FreeLists &lists) {
  auto refuse = [&](const std::string &why) {
    return Error{ErrorCode::OutOfMemory,
                 "out of memory: cannot allocate " + std::to_string(bytes) +
                     " bytes on " + driver.info.id + ": " + why};
  };
  if (bytes > kLargestBlockBytes)
    return refuse("no device has so many");
  SizeClass sizeClass = getSizeClass(bytes);
  size_t exact = std::max<size_t>(bytes, 1);

  std::lock_guard lock(mutex);
  Block *block = takeFree(lists, sizeClass.index);
  if (!block)
    block = takeFree(idle, sizeClass.index);
  if (!block) {
    // What does not fit is tried with the cache empty, and then unrounded.
    auto allocateRounded = [&] {
      return caching ? allocateAnew(sizeClass.bytes, sizeClass.index)
                     : allocateAnew(exact, std::nullopt);
    };
    Expected<Block *> fresh = allocateRounded();
    auto isOutOfMemory = [&] {
      return fresh.failed() && fresh.getError().code == ErrorCode::OutOfMemory;
    };
    if (isOutOfMemory()) {
      shrinkCacheTo(0);
      fresh = allocateRounded();
    }
    if (isOutOfMemory())
      fresh = allocateAnew(exact, std::nullopt);
    if (isOutOfMemory())
      return refuse(fresh.getError().message + ", and " +
                    std::to_string(bytesInUse) + " bytes are in use");
    FUSE_TRY(fresh);
    block = *fresh;
  }
  ++allocations;
  bytesInUse += block->bytes;
  peakBytesInUse = std::max(peakBytesInUse, bytesInUse);
  return block;
}

void Pool::release(Block *block, FreeLists &lists) {
  std::lock_guard lock(mutex);
  bytesInUse -= block->bytes;
  if (!block->sizeClass) {
    driver.free(block->data);
    used.erase(block->position);
    return;
  }
  listFree(block, lists);
  cached.splice(cached.end(), used, block->position);
  bytesCached += block->bytes;
}

void Pool::retire(Block *block) {
  std::lock_guard lock(mutex);
  block->lists = nullptr;
  cached.splice(cached.end(), used, block->position);
  bytesInUse -= block->bytes;
  bytesCached += block->bytes;
}

void Pool::adopt(FreeLists &lists) {
  std::lock_guard lock(mutex);
  for (std::vector<Block *> &list : std::exchange(lists, {}))
    for (Block *block : list)
      listFree(block, idle);
}

void Pool::trim() {
  std::lock_guard lock(mutex);
  shrinkCacheTo(0);
  peakBytesInUse = bytesInUse;
}

void Pool::setLimit(size_t bytes) {
  std::lock_guard lock(mutex);
  limit = bytes;
  shrinkCacheTo(limit - std::min(limit, bytesInUse));
}

void Pool::addCounters(Counters &counters) {
  std::lock_guard lock(mutex);
  counters.allocations += allocations;
  counters.driverAllocations += driverAllocations;
  counters.bytesInUse += static_cast<int64_t>(bytesInUse);
  counters.bytesCached += static_cast<int64_t>(bytesCached);
}

} // namespace mlir_fuse
