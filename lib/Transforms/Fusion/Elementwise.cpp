// --fuse-elementwise: groups maps, views and gathers into traces.

#include "Transforms/Fusion/FusionPass.h"
#include "Transforms/Fusion/Merging.h"

namespace mlir::fuse {
#define GEN_PASS_DEF_ELEMENTWISEPASS
#include "mlir-fuse/Transforms/Passes.h.inc"

namespace {
struct ElementwisePass final
    : FusionPass<impl::ElementwisePassBase, ElementwisePass> {
  using FusionPass::FusionPass;
  static constexpr bool wrapsReductions = false;

  static void decide(Grouping &grouping) {
    mergeElementwise(grouping);
    // What borders on a reduction is better off with that.
    auto reduces = [&](Grouping::Id id) { return grouping[id].reduces; };
    mergeSiblings(grouping, [&](Grouping::Id id) {
      const MergeGraph &graph = grouping.getGraph();
      return !reduces(id) && llvm::none_of(graph.successors(id), reduces) &&
             llvm::none_of(graph.predecessors(id), reduces);
    });
  }
};
} // namespace

std::unique_ptr<Pass> createElementwisePass(ElementwisePassOptions options,
                                            FusionVeto veto) {
  return std::make_unique<ElementwisePass>(options, std::move(veto));
}

} // namespace mlir::fuse
