// Models cache lines, and the banks of workgroup memory as AMD's "AMDGPU Kernel
// Optimization Guide" describes them.

#include "Machine/Profile.h"

#include "llvm/ADT/STLExtras.h"

#include <bit>

namespace hip_sim {

constexpr unsigned bankBytes = 4, mostBanks = 64, mostPhases = 8;

void Profile::accessGlobal(uint64_t address, unsigned size, bool isStore) {
  for (uint64_t byte = address; byte < address + size; ++byte)
    lines[byte / lineSize * 2 + isStore].set(byte % lineSize);
  bytesRead += isStore ? 0 : size;
}

/// A wave's lanes are served in phases, each of as many lanes as could use
/// every bank once. Only lanes of one phase can conflict.
unsigned Profile::getLdsPhase(unsigned lane, unsigned size,
                              bool isStore) const {
  unsigned words = std::bit_ceil(std::max(size, bankBytes)) / bankBytes;
  if (words < 4 || isStore || !chip.isCdna())
    return lane * words / chip.ldsBanks;
  // A read of 16 bytes takes fours of lanes from all over its half of the wave.
  unsigned half = lane / 32, four = lane / 4 % 8;
  if (chip.ldsBanks == 64)
    return half * 2 + std::popcount(four) % 2;
  return half * 4 + (four < 4 ? four : (four - 4) ^ 1);
}

void Profile::accessLds(unsigned lane, unsigned element, uint32_t address,
                        unsigned size, bool isStore) {
  unsigned phase = element * mostPhases + getLdsPhase(lane, size, isStore);
  for (unsigned offset = 0; offset < size; offset += bankBytes)
    ldsWords.emplace_back(phase, (address + offset) / bankBytes);
}

/// A bank gives one word a cycle, to any number of lanes.
void Profile::countLdsCycles() {
  llvm::sort(ldsWords);
  ldsWords.erase(llvm::unique(ldsWords), ldsWords.end());
  uint8_t wordsOfBank[2 * mostPhases][mostBanks] = {};
  for (auto [phase, word] : ldsWords)
    ++wordsOfBank[phase][word % chip.ldsBanks];
  for (const auto &banks : wordsOfBank)
    if (unsigned cycles = *llvm::max_element(banks)) {
      costs.ldsCycles += cycles;
      costs.ldsConflictCycles += cycles - 1;
    }
  ldsWords.clear();
}

uint64_t Profile::endInstruction(const Issue &issue) {
  costs.vectorInstructions += issue.vectorCost;
  costs.matrixInstructions += issue.isMatrix;
  if (!ldsWords.empty())
    countLdsCycles();
  return std::exchange(bytesRead, 0);
}

void Profile::endWorkgroup() {
  for (const auto &line : lines) {
    costs.lineBytes += lineSize;
    costs.usedBytes += line.second.count();
  }
  lines.clear();
}

} // namespace hip_sim
