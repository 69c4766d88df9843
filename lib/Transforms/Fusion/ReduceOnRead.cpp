// --fuse-reduce-on-read: fuses reductions with what surrounds them.

#include "Transforms/Fusion/FusionPass.h"
#include "Transforms/Fusion/Merging.h"

namespace mlir::fuse {
#define GEN_PASS_DEF_REDUCEONREADPASS
#include "mlir-fuse/Transforms/Passes.h.inc"

/// Rematerialization: offers each stored value to be computed again by its
/// users.
static void recomputeCheapValues(Grouping &grouping) {
  using Id = Grouping::Id;
  SmallVector<Id> ids = grouping.fusableGroups();
  // Each offer plans the group and its consumers again.
  constexpr size_t maxOffers = 8;
  auto lastOutputs = [&](Id id) {
    return SmallVector<Value>(
        llvm::reverse(ArrayRef(grouping[id].outputs).take_back(maxOffers)));
  };
  for (Id id : llvm::reverse(ids))
    while (llvm::any_of(lastOutputs(id), [&](Value output) {
      return grouping.recompute(output);
    }))
      ;
}

namespace {
struct ReduceOnReadPass final
    : FusionPass<impl::ReduceOnReadPassBase, ReduceOnReadPass> {
  using FusionPass::FusionPass;
  static constexpr bool wrapsReductions = true;

  static void decide(Grouping &grouping) {
    // The pass may run alone. After --fuse-elementwise, this finds little.
    mergeElementwise(grouping);
    // A merge can remove what stood between two other groups.
    constexpr int maxRounds = 3;
    for (int round = 0; round < maxRounds && mergeReductions(grouping); ++round)
      ;
    mergeNests(grouping);
    recomputeCheapValues(grouping);
    mergeSiblings(grouping, [](Grouping::Id) { return true; });
    mergeReductions(grouping);
    mergeNestedReductions(grouping);
  }
};
} // namespace

std::unique_ptr<Pass> createReduceOnReadPass(ReduceOnReadPassOptions options,
                                             FusionVeto veto) {
  return std::make_unique<ReduceOnReadPass>(options, std::move(veto));
}

} // namespace mlir::fuse
