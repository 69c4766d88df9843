// A nest is a plan that runs as tiled matrix products: contractions along K,
// what is computed from their sums, reductions of that along N, and chained
// contractions, which sum along N too. Axes.h names the axes.

#ifndef MLIR_FUSE_ANALYSIS_NEST_H
#define MLIR_FUSE_ANALYSIS_NEST_H

#include "Analysis/IterationSpace.h"

namespace mlir::fuse {

struct TracePlan;

namespace matmul {

/// The longest axis whose sums a workgroup can keep in its registers.
constexpr int64_t longestHeldAxis = 256;

struct Nest {
  /// The plan's axes that make up M, N, K, L and the batch.
  std::array<AxisSet, Batch + 1> axes = {};
  /// The steps that are contractions, chained ones included.
  SmallVector<unsigned> contractions;
  /// For each step, the axes of its tile among M, N, K and L.
  SmallVector<AxisSet> scopes;
  /// Whether anything reduces N.
  bool isSwept = false;
  /// Whether it is one contraction and its epilogue, which can also run as a
  /// plain reduction.
  bool isSimple = false;
};

/// The nest of `plan`; none if it has no product that is worth tiles. The error
/// says what keeps a plan that has one from being tiled.
llvm::Expected<std::optional<Nest>> findNest(const TracePlan &plan,
                                             Extents &extents);

} // namespace matmul

/// For a nested plan without products, such as `max(sum(x, 2), 1)`: the axes of
/// its inner reductions. The rest must be a plain reduction of their results.
/// 0 if the plan has another form.
AxisSet findInnerAxes(const TracePlan &plan);

} // namespace mlir::fuse

#endif // MLIR_FUSE_ANALYSIS_NEST_H
