// Finds stray, misaligned, uninitialized and racing uses of workgroup memory.

#include "Machine/WorkgroupMemory.h"
#include "Machine/Violation.h"

#include <bit>

namespace hip_sim {

static Violation race(const char *mine, const char *theirs, uint32_t address) {
  return Violation("workgroup-memory race: {0} byte {1}, which another wave "
                   "{2} with no barrier between",
                   mine, address, theirs);
}

uint8_t *WorkgroupMemory::access(uint32_t address, unsigned size,
                                 bool isStore) {
  if (uint64_t(address) + size > bytes.size())
    throw Violation("access outside workgroup memory: {0} bytes at offset {1} "
                    "of {2}",
                    size, address, bytes.size());
  if (address & (std::bit_ceil(size) - 1))
    throw Violation("misaligned access: {0} bytes at offset {1} of workgroup "
                    "memory",
                    size, address);
  for (uint32_t byte = address; byte < address + size; ++byte) {
    Touch &touch = touches[byte];
    if (isConcurrent(touch.lastWrite))
      throw race(isStore ? "writes" : "reads", "wrote", byte);
    if (isStore) {
      if (isConcurrent(touch.firstRead))
        throw race("writes", "read", byte);
      touch.lastWrite = turn;
      continue;
    }
    if (touch.lastWrite < firstTurnOfWorkgroup)
      throw Violation("reads byte {0} of workgroup memory, which nothing wrote "
                      "before a barrier",
                      byte);
    if (touch.firstRead < firstTurnOfPhase)
      touch.firstRead = turn;
  }
  return &bytes[address];
}

} // namespace hip_sim
