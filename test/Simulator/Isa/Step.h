// One operation on decoded operands. An arithmetic instruction is one step, or
// two that both read before either writes: packed halves, dual issue, a swap.

#ifndef FUSE_SIM_ISA_STEP_H
#define FUSE_SIM_ISA_STEP_H

#include "Isa/Operand.h"

namespace hip_sim {

/// Data-parallel primitives: the first source comes from another lane.
struct Dpp {
  static constexpr int8_t noLane = -1;

  std::array<int8_t, maxLanes> sourceLane;
  /// The lanes that `row_mask` and `bank_mask` let write.
  u64 enabled;
  /// Whether a lane with no source reads 0, or else writes nothing.
  bool readsZero;
  /// Whether an inactive lane can be a source.
  bool readsInactive;
};

std::optional<Dpp> takeDpp(Syntax &syntax);

struct Step {
  const Operation *operation;
  /// Whether it runs once for the wave, whichever lanes are active.
  bool isScalar;
  llvm::SmallVector<Operand, maxSources> sources;
  Operand destination, flagDestination;
  std::optional<Dpp> dpp;
  /// Whether a floating-point result is clamped to [0, 1].
  bool clamps = false;
};

void execute(Wave &wave, const Step &step);
void execute(Wave &wave, const Step &first, const Step &second);

} // namespace hip_sim

#endif // FUSE_SIM_ISA_STEP_H
