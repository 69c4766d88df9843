// Counts of what decides a kernel's speed. They feed a model, and are no time.

#ifndef FUSE_SIM_MACHINE_PROFILE_H
#define FUSE_SIM_MACHINE_PROFILE_H

#include "Isa/Issue.h"
#include "Machine/Chip.h"

#include "llvm/ADT/DenseMap.h"

#include <bitset>

namespace hip_sim {

/// Sums over the waves of a launch.
struct Costs {
  /// A transcendental counts as 4, and a matrix instruction as none.
  uint64_t vectorInstructions = 0;
  uint64_t matrixInstructions = 0;
  /// The waits that had a load from global memory to wait for, and the bytes
  /// that the wave had in flight at them.
  uint64_t waits = 0, bytesInFlight = 0;
  /// Each load that a wave issues after such a wait starts another trip to
  /// memory, as does its first.
  uint64_t roundTrips = 0;
  /// Of the cache lines that each workgroup reads, and of those that it writes:
  /// all bytes, and those that it accesses.
  uint64_t lineBytes = 0, usedBytes = 0;
  /// The cycles of workgroup memory, and those of them lost to bank conflicts.
  uint64_t ldsCycles = 0, ldsConflictCycles = 0;
};

/// Sees every access of one launch.
class Profile {
public:
  explicit Profile(const Chip &chip) : chip(chip) {}

  void accessGlobal(uint64_t address, unsigned size, bool isStore);
  /// `element` tells the two halves of a paired access apart.
  void accessLds(unsigned lane, unsigned element, uint32_t address,
                 unsigned size, bool isStore);

  /// Returns the bytes that the instruction read from global memory.
  uint64_t endInstruction(const Issue &issue);
  void endWorkgroup();

  Costs costs;

private:
  static constexpr unsigned lineSize = 128;

  unsigned getLdsPhase(unsigned lane, unsigned size, bool isStore) const;
  void countLdsCycles();

  const Chip &chip;
  /// By twice the line's number, plus one for stores.
  llvm::DenseMap<uint64_t, std::bitset<lineSize>> lines;
  /// Of this instruction: each phase, with a word that a lane wants in it.
  std::vector<std::pair<unsigned, uint32_t>> ldsWords;
  uint64_t bytesRead = 0;
};

} // namespace hip_sim

#endif // FUSE_SIM_MACHINE_PROFILE_H
