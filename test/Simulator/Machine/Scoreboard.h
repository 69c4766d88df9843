// The memory operations that a wave has issued and has not yet waited for.

#ifndef FUSE_SIM_MACHINE_SCOREBOARD_H
#define FUSE_SIM_MACHINE_SCOREBOARD_H

#include "Isa/Issue.h"

#include <array>
#include <deque>
#include <functional>

namespace hip_sim {

/// Here a load has its value at once. Hardware writes the register some time
/// before the wait that covers the load, so any use before that wait is a bug.
class Scoreboard {
public:
  /// Throws a `Violation` if `issue` names a register that is still loading.
  void check(const Issue &issue) const;

  /// Notes that `issue` joined its queue, and asked global memory for `bytes`.
  /// `complete`, if any, is called at the wait that covers it.
  void push(const Issue &issue, uint64_t bytes, std::function<void()> complete);

  /// Lets all but the `left` newest operations of `queue` complete.
  void wait(Queue queue, unsigned left);

  /// The bytes that have been asked for and not waited for.
  uint64_t getBytesInFlight() const { return bytesInFlight; }

  void clear();

private:
  struct Pending {
    Registers destination;
    uint64_t bytes;
    std::function<void()> complete;
  };

  void checkRegisters(Registers registers, std::optional<Queue> except) const;

  std::array<std::deque<Pending>, queueCount> queues;
  /// For each queue and register, how many of its loads will write it.
  std::array<std::array<uint8_t, firstVectorRegister + 512>, queueCount>
      writers = {};
  unsigned loadsInFlight = 0;
  uint64_t bytesInFlight = 0;
};

} // namespace hip_sim

#endif // FUSE_SIM_MACHINE_SCOREBOARD_H
