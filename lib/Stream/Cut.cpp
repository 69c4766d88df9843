// Where to cut a queue that has grown to its bound.

#include "Stream/Cut.h"

namespace mlir_fuse::detail {

/// A loop of up to kLongestCut less this many ops is always cut in one place.
constexpr size_t kShortestCut = 48;
/// How many ops in front of a place tell it from other places.
constexpr size_t kContextOps = 16;

void findLastUses(std::span<const Operation> ops, std::vector<size_t> &uses) {
  uses.resize(ops.size());
  for (size_t i = 0; i < ops.size(); ++i) {
    uses[i] = i;
    for (const Value &operand : ops[i].operands)
      if (operand.node && operand.node->isPending())
        uses[operand.node->position] = i;
  }
}

size_t chooseCut(std::span<const Operation> ops) {
  std::vector<size_t> lastUses;
  findLastUses(ops, lastUses);
  std::vector<int> endings(ops.size());
  size_t best = 0;
  std::pair<int, uint64_t> lowest(INT32_MAX, 0);
  int crossing = 0;
  uint64_t context = 0;
  for (size_t i = 0; i < kLongestCut; ++i) {
    if (!ops[i].result->isHeld()) {
      ++crossing;
      ++endings[lastUses[i]];
    }
    crossing -= endings[i];
    // Each op is shifted out of the hash after kContextOps more.
    context = (context << 64 / kContextOps) +
              ops[i].getSignature() * uint64_t{0x9e3779b97f4a7c15};
    if (std::pair cost(crossing, context);
        i + 1 >= kShortestCut && cost <= lowest) {
      lowest = cost;
      best = i + 1;
    }
  }
  return best;
}

} // namespace mlir_fuse::detail
