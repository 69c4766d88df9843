// Places allocations, and finds the one that an access belongs to.

#include "Machine/AddressSpace.h"
#include "Machine/Violation.h"

#include "llvm/Support/MathExtras.h"

#include <cstdlib>
#include <cstring>

namespace hip_sim {

/// What HIP promises, and no more.
static constexpr uint64_t alignment = 256;
static constexpr uint64_t gapBytes = (1 << 20) + alignment;
static constexpr uint64_t largestAllocation = uint64_t(64) << 30;
/// Past this, pages stay untouched, so that a huge sparse buffer costs little.
static constexpr uint64_t poisonedBytes = 64 << 20;

const Allocation &AddressSpace::allocate(Allocation::Kind kind, int device,
                                         uint64_t size) {
  uint64_t padded = llvm::alignTo(size + 1, alignment);
  void *storage =
      size <= largestAllocation ? aligned_alloc(alignment, padded) : nullptr;
  if (!storage)
    throw std::bad_alloc();
  std::memset(storage, poisonByte, std::min(padded, poisonedBytes));

  auto address = reinterpret_cast<uint64_t>(storage);
  if (kind != Allocation::Kind::Pinned) {
    address = nextAddress;
    nextAddress += padded + gapBytes;
  }
  Allocation allocation{
      kind, device, address, size, {static_cast<uint8_t *>(storage), free}};
  return allocations.emplace(address, std::move(allocation)).first->second;
}

const Allocation &AddressSpace::find(uint64_t address, uint64_t bytes) const {
  auto next = allocations.upper_bound(address);
  if (next != allocations.begin()) {
    const Allocation &below = std::prev(next)->second;
    if (below.holds(address, bytes))
      return below;
    if (address - below.address < below.size + gapBytes / 2)
      throw Violation("access outside an allocation: {0} bytes at offset {1} "
                      "of one of {2} bytes",
                      bytes, address - below.address, below.size);
  }
  if (next != allocations.end() && next->first - address < gapBytes / 2)
    throw Violation("access outside an allocation: {0} bytes at offset -{1} of "
                    "one of {2} bytes",
                    bytes, next->first - address, next->second.size);
  throw Violation("access outside an allocation: {0} bytes at address {1:x}",
                  bytes, address);
}

} // namespace hip_sim
