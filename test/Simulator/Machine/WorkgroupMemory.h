// Workgroup memory (LDS), which knows who last touched each byte.

#ifndef FUSE_SIM_MACHINE_WORKGROUPMEMORY_H
#define FUSE_SIM_MACHINE_WORKGROUPMEMORY_H

#include <cstdint>
#include <vector>

namespace hip_sim {

/// Between two barriers each wave of a workgroup runs for one numbered *turn*.
/// Two turns of one such *phase* have no order on hardware, so they race if
/// they touch the same byte and either writes it, whichever ran first here.
class WorkgroupMemory {
public:
  explicit WorkgroupMemory(unsigned size) : bytes(size), touches(size) {}

  void beginWorkgroup() { firstTurnOfWorkgroup = turn + 1; }
  void beginPhase() { firstTurnOfPhase = turn + 1; }
  void beginTurn() { ++turn; }

  /// Checks and records an access, and returns where its bytes are.
  uint8_t *access(uint32_t address, unsigned size, bool isStore);

private:
  struct Touch {
    uint64_t lastWrite = 0;
    /// The first reader of the latest phase that read: if any other wave has
    /// read the byte in this phase, then this one has.
    uint64_t firstRead = 0;
  };

  bool isConcurrent(uint64_t other) const {
    return other >= firstTurnOfPhase && other != turn;
  }

  std::vector<uint8_t> bytes;
  std::vector<Touch> touches;
  uint64_t turn = 0;
  uint64_t firstTurnOfPhase = 0;
  uint64_t firstTurnOfWorkgroup = 0;
};

} // namespace hip_sim

#endif // FUSE_SIM_MACHINE_WORKGROUPMEMORY_H
