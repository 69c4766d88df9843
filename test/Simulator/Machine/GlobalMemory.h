// Global memory as one launch sees it: checked, and counted.

#ifndef FUSE_SIM_MACHINE_GLOBALMEMORY_H
#define FUSE_SIM_MACHINE_GLOBALMEMORY_H

#include "Machine/AddressSpace.h"

#include <algorithm>
#include <array>

namespace hip_sim {

/// How many accesses had each width in bytes. Every active lane counts, even
/// where lanes share an address. Arguments and constant tables do not.
struct Traffic {
  using Counts = std::array<uint64_t, 65>;
  Counts reads = {}, writes = {}, scalarReads = {};
};

class GlobalMemory {
public:
  GlobalMemory(const AddressSpace &space, int device)
      : space(space), device(device) {}

  /// Checks and counts one lane's access, and returns where its bytes are.
  uint8_t *access(uint64_t address, unsigned size, bool isStore) {
    const Allocation &allocation = find(address, size);
    bool isConstant = allocation.kind == Allocation::Kind::Constant;
    if (isConstant && isStore)
      refuseStore();
    // Hardware needs a wide access aligned to 4 bytes only. The compiler claims
    // more for those that it makes, and is held to that claim.
    checkAlignment(address, size,
                   isConstant || size == 12 ? std::min(size, 4u) : size);
    if (!isConstant)
      ++(isStore ? traffic.writes : traffic.reads)[size];
    return allocation.at(address);
  }

  /// The same for a load by the scalar unit.
  const uint8_t *scalarLoad(uint64_t address, unsigned size);

  const Traffic &getTraffic() const { return traffic; }

private:
  const Allocation &find(uint64_t address, unsigned size) {
    if (!recent || !recent->holds(address, size))
      recent = &findOnDevice(address, size);
    return *recent;
  }
  static void checkAlignment(uint64_t address, unsigned size,
                             unsigned alignment) {
    if (address & (alignment - 1))
      refuseAlignment(address, size);
  }

  const Allocation &findOnDevice(uint64_t address, unsigned size) const;
  [[noreturn]] static void refuseAlignment(uint64_t address, unsigned size);
  [[noreturn]] static void refuseStore();

  const AddressSpace &space;
  int device;
  const Allocation *recent = nullptr;
  Traffic traffic;
};

} // namespace hip_sim

#endif // FUSE_SIM_MACHINE_GLOBALMEMORY_H
