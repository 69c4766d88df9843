// The state of one wave: what its instructions read and write.

#ifndef FUSE_SIM_MACHINE_WAVE_H
#define FUSE_SIM_MACHINE_WAVE_H

#include "Machine/GlobalMemory.h"
#include "Machine/Profile.h"
#include "Machine/Scoreboard.h"
#include "Machine/WorkgroupMemory.h"

#include <vector>

namespace hip_sim {

inline constexpr unsigned maxLanes = 64;

/// One 32-bit value in each lane.
struct alignas(32) Row : std::array<uint32_t, maxLanes> {};

/// Scalar registers with a name, numbered as the encodings number them.
namespace sreg {
enum : unsigned {
  flatScratch = 102,
  vcc = 106,
  ttmp = 108,
  m0 = 124,
  exec = 126,
  // These two have no such number; they are kept here to be operands like any.
  scc = 128,
  discard = 130,
  count = 132
};
} // namespace sreg

/// The upper halves of flat addresses that mean workgroup and private memory.
inline constexpr uint32_t sharedAperture = 0x10000, privateAperture = 0x20000;

struct Wave {
  enum class State { Running, AtBarrier, Ended };

  unsigned lanes;
  GlobalMemory *global;
  WorkgroupMemory *lds;
  /// Null unless the launch is profiled.
  Profile *profile;
  Scoreboard scoreboard;
  /// What the last instruction leaves to do when it is waited for.
  std::function<void()> completion;
  /// Whether its next load from global memory starts another trip there.
  bool hasWaited;
  /// Private memory, lane after lane.
  std::vector<uint8_t> scratch;
  std::vector<Row> vgprs;
  std::array<uint32_t, sreg::count> sgprs;
  /// The address of the next instruction.
  uint64_t pc;
  State state;
  /// MODE.FP_DENORM: two bits for f32, then two for f16 and f64. Of each pair,
  /// the lower keeps denormal inputs and the upper denormal results.
  unsigned denormalMode;
  /// What `s_set_gpr_idx_on` adds to the register numbers of a move.
  unsigned sourceIndex, destinationIndex;

  uint64_t getPair(unsigned index) const {
    return sgprs[index] | uint64_t(sgprs[index + 1]) << 32;
  }
  void setPair(unsigned index, uint64_t value) {
    sgprs[index] = value;
    sgprs[index + 1] = value >> 32;
  }
  /// A mask has a bit for each lane, in one register or two.
  uint64_t getMask(unsigned index) const {
    return lanes == 64 ? getPair(index) : sgprs[index];
  }
  uint64_t exec() const { return getMask(sreg::exec); }
};

inline bool hasLane(uint64_t mask, unsigned lane) { return mask >> lane & 1; }

} // namespace hip_sim

#endif // FUSE_SIM_MACHINE_WAVE_H
