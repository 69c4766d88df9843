// What the passes that regroup primitives have in common.

#ifndef MLIR_FUSE_TRANSFORMS_FUSION_FUSIONPASS_H
#define MLIR_FUSE_TRANSFORMS_FUSION_FUSIONPASS_H

#include "Transforms/Fusion/Grouping.h"

namespace mlir::fuse {

/// Calls `Derived::decide` on the grouping of each segment, explains it if the
/// pass is asked to, and writes it back as traces. `Base` is from TableGen.
template <template <typename> class Base, typename Derived>
struct FusionPass : Base<Derived> {
  FusionPass() = default;
  template <typename Options>
  explicit FusionPass(Options options, FusionVeto veto = {})
      : Base<Derived>(options), veto(std::move(veto)) {}

  void runOnOperation() override { regroup(/*reports=*/false); }

  /// With `reports`, it emits remarks even if it is not asked to explain.
  Explained regroup(bool reports) {
    Explained counts;
    if (failed(groupPrimitives(
            this->getOperation(), veto, [&](Grouping &grouping) {
              Derived::decide(grouping);
              if (this->explain || reports)
                fuse::explain(grouping, counts, this->explain);
              grouping.apply(Derived::wrapsReductions);
            })))
      this->signalPassFailure();
    return counts;
  }

  FusionVeto veto;
};

} // namespace mlir::fuse

#endif // MLIR_FUSE_TRANSFORMS_FUSION_FUSIONPASS_H
