// Global memory: the allocations of all devices, in one range of addresses.

#ifndef FUSE_SIM_MACHINE_ADDRESSSPACE_H
#define FUSE_SIM_MACHINE_ADDRESSSPACE_H

#include <cstdint>
#include <map>
#include <memory>

namespace hip_sim {

/// Fills fresh memory and registers. As a float of any width it is a NaN.
inline constexpr uint8_t poisonByte = 0xff;

struct Allocation {
  enum class Kind {
    Device,
    /// Host memory that every device reaches at the host's address.
    Pinned,
    /// A loaded code object, or the arguments of a launch.
    Constant
  };

  Kind kind;
  int device;
  uint64_t address;
  uint64_t size;
  std::unique_ptr<uint8_t, void (*)(void *)> storage;

  bool holds(uint64_t begin, uint64_t bytes) const {
    return bytes <= size && begin - address <= size - bytes;
  }
  uint8_t *at(uint64_t begin) const {
    return storage.get() + (begin - address);
  }
};

/// Device addresses mean nothing to the host, are never used twice and have
/// gaps between them, so that a stale or stray pointer always misses.
class AddressSpace {
public:
  /// Throws `std::bad_alloc` if the host has no room.
  const Allocation &allocate(Allocation::Kind kind, int device, uint64_t size);
  void release(uint64_t address) { allocations.erase(address); }

  /// The allocation that holds the whole range; a `Violation` if none does.
  const Allocation &find(uint64_t address, uint64_t bytes) const;

  const std::map<uint64_t, Allocation> &all() const { return allocations; }

private:
  std::map<uint64_t, Allocation> allocations;
  uint64_t nextAddress = 0x2000'0000'0000;
};

/// A constant allocation that lasts as long as this object.
class ConstantMemory {
public:
  ConstantMemory(AddressSpace &space, int device, uint64_t size)
      : space(space),
        allocation(space.allocate(Allocation::Kind::Constant, device, size)) {}
  ConstantMemory(const ConstantMemory &) = delete;
  ~ConstantMemory() { space.release(allocation.address); }

  const Allocation *operator->() const { return &allocation; }

private:
  AddressSpace &space;
  const Allocation &allocation;
};

} // namespace hip_sim

#endif // FUSE_SIM_MACHINE_ADDRESSSPACE_H
