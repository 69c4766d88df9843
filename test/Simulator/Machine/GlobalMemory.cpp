// The rare paths of a launch's accesses to global memory.

#include "Machine/GlobalMemory.h"
#include "Machine/Violation.h"

#include <bit>

namespace hip_sim {

const uint8_t *GlobalMemory::scalarLoad(uint64_t address, unsigned size) {
  checkAlignment(address, size, std::min(size, 4u));
  // LLVM widens a scalar load within the alignment that it knows, such as one
  // byte to a dword. That cannot leave the page, so it may pass the end.
  bool mayBeWidened = address % std::bit_ceil(size) == 0;
  const Allocation &allocation = find(address, mayBeWidened ? 1 : size);
  if (allocation.kind != Allocation::Kind::Constant)
    ++traffic.scalarReads[size];
  return allocation.at(address);
}

const Allocation &GlobalMemory::findOnDevice(uint64_t address,
                                             unsigned size) const {
  const Allocation &allocation = space.find(address, size);
  if (allocation.kind != Allocation::Kind::Pinned &&
      allocation.device != device)
    throw Violation("device {0} accesses memory of device {1}", device,
                    allocation.device);
  return allocation;
}

void GlobalMemory::refuseAlignment(uint64_t address, unsigned size) {
  throw Violation("misaligned access: {0} bytes at address {1:x}", size,
                  address);
}

void GlobalMemory::refuseStore() {
  throw Violation("store to constant memory");
}

} // namespace hip_sim
