// --fuse-reduce-on-read: fuses reductions with what surrounds them.

#include "Analysis/Products.h"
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

/// Gives each product with a vector its own copy of the vector's norm, which
/// then needs no launch.
static void recomputeNorms(Grouping &grouping) {
  auto isOfFewVectors = [](Operation *op) {
    auto type = cast<ShapedType>(op->getResult(0).getType());
    return isa<MapOp, GatherOp>(op) ||
           (isa<ReduceOp>(op) && !matmul::findSummedProduct(op) &&
            type.hasStaticShape() &&
            type.getNumElements() < matmul::leastExtents[matmul::M]);
  };
  auto multiplies = [&](Grouping::Id id) {
    return llvm::any_of(grouping[id].members, matmul::findSummedProduct);
  };
  for (Grouping::Id id : grouping.fusableGroups()) {
    const Grouping::Group &norm = grouping[id];
    if (norm.reduces && norm.outputs.size() == 1 &&
        llvm::all_of(norm.members, isOfFewVectors) &&
        llvm::any_of(grouping.getGraph().successors(id), multiplies) &&
        grouping.costOf(id).isLaunchBound())
      grouping.recompute(norm.outputs.front(),
                         SmallVector<Operation *>(norm.members),
                         /*leastShare=*/0);
  }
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
    recomputeNorms(grouping);
    mergeNestedReductions(grouping);
  }
};
} // namespace

std::unique_ptr<Pass> createReduceOnReadPass(ReduceOnReadPassOptions options,
                                             FusionVeto veto) {
  return std::make_unique<ReduceOnReadPass>(options, std::move(veto));
}

} // namespace mlir::fuse
