// What issuing an instruction involves, apart from its result: the unit that it
// occupies, the registers that it names, and the queues of memory operations.

#ifndef FUSE_SIM_ISA_ISSUE_H
#define FUSE_SIM_ISA_ISSUE_H

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <optional>

namespace hip_sim {

struct DecodeContext;

/// The hardware's counters of operations that have not completed. Before gfx12
/// they are `vmcnt` and `lgkmcnt`, the second of which stands for two of these.
enum Queue : uint8_t { VectorQueue, LdsQueue, ScalarQueue, queueCount };

/// Vector registers are numbered after the scalar ones.
inline constexpr unsigned firstVectorRegister = 256;

struct Registers {
  unsigned begin = 0, end = 0;
};

struct Issue {
  /// Its time in the vector ALU: 1, or 4 for a transcendental.
  unsigned vectorCost = 0;
  bool isMatrix = false;
  /// The queue that it joins, and the registers that are then not yet written.
  std::optional<Queue> queue;
  Registers destination;
  /// All other registers that it names.
  llvm::SmallVector<Registers, 4> operands;
  /// For a wait: how many operations may stay in each queue that it names.
  llvm::SmallVector<std::pair<Queue, unsigned>, 3> waits;
};

Issue decodeIssue(llvm::StringRef text, const DecodeContext &context);

} // namespace hip_sim

#endif // FUSE_SIM_ISA_ISSUE_H
