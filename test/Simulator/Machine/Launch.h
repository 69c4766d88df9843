// One launch of a kernel.

#ifndef FUSE_SIM_MACHINE_LAUNCH_H
#define FUSE_SIM_MACHINE_LAUNCH_H

#include "Machine/CodeObject.h"
#include "Machine/GlobalMemory.h"
#include "Machine/Profile.h"

namespace hip_sim {

/// What the workgroups that ran did.
struct Outcome {
  uint64_t workgroups = 0;
  Traffic traffic;
  std::optional<Costs> costs;
};

struct Launch {
  Kernel *kernel;
  Dim3 grid, block;
  uint32_t dynamicLdsBytes;
  /// The arguments that the caller gave, at the metadata's offsets.
  std::vector<uint8_t> arguments;
  /// If not 0, at most so many workgroups run, and their costs are counted.
  uint64_t profiledWorkgroups = 0;

  const Chip &getChip() const { return *kernel->context.chip; }
  uint32_t getThreads() const { return block[0] * block[1] * block[2]; }
  uint32_t getWaves() const {
    return (getThreads() - 1) / getChip().waveSize + 1;
  }
  uint64_t getLdsBytes() const {
    return uint64_t(kernel->descriptor.group_segment_fixed_size) +
           dynamicLdsBytes;
  }

  /// Throws a `Violation` if HIP or the kernel's metadata forbids the launch.
  void check() const;

  /// The share of a unit's wave slots that such workgroups can fill, given
  /// their vector registers and workgroup memory.
  double getOccupancy() const;

  /// Runs every workgroup to its end, or to the first `Violation`.
  Outcome run(AddressSpace &space, int device) const;
};

} // namespace hip_sim

#endif // FUSE_SIM_MACHINE_LAUNCH_H
