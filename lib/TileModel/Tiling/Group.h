// One subgraph, cut out of its problem: all that its cost depends on.

#ifndef MLIR_FUSE_LIB_TILING_GROUP_H
#define MLIR_FUSE_LIB_TILING_GROUP_H

#include "mlir-fuse/Tiling/Schedule.h"

namespace mlir_fuse::tiling {

enum class Role {
  Loaded,   ///< Read from slow memory, in slices.
  Resident, ///< Left in fast memory by the subgraph before.
  Written,  ///< A result, stored tile by tile.
  Retained, ///< A result that stays in fast memory.
  Ephemeral ///< Produced and read here; takes no space.
};

/// A problem of the subgraph's ops alone. Tensors are numbered by their first
/// appearance, so that equal parts of a graph give equal groups.
struct Group : Problem {
  /// `subgraph.ops` must list producers first.
  Group(const Problem &problem, const Subgraph &subgraph,
        const std::vector<int> &resident);

  bool isProduced(int tensor) const { return roles[tensor] >= Role::Written; }
  bool isResult(int tensor) const {
    return roles[tensor] == Role::Written || roles[tensor] == Role::Retained;
  }

  /// The number of rows and columns of tiles.
  Shape getGrid(Granularity granularity) const;

  /// Equal for groups of one problem exactly when they are interchangeable.
  std::vector<int64_t> getKey() const;

  std::vector<Role> roles;
  std::vector<int> originals;      ///< Each tensor's number in the problem.
  std::vector<Shape> resultShapes; ///< Without duplicates.
  int64_t reserved = 0; ///< The size of all resident and retained tensors.
  /// The tile must span the reduction of a matmul that a pointwise op feeds.
  Shape leastTile = {1, 1};
  int64_t leastDepth = 0; ///< Of its matmuls; 0 if it has none.
};

/// The first step whose working set is above the capacity.
struct Overflow {
  int64_t tile, step, workingSet;
};

/// The cost of a group; it is partial if there is an overflow.
struct Outcome {
  Cost cost;
  std::optional<Overflow> overflow;
};

/// The cost of one step.
inline Cost getStepCost(const Machine &machine, double compute, int64_t moved,
                        int64_t workingSet) {
  double traffic = double(moved) / machine.bandwidth;
  bool computeLimits = compute >= traffic;
  return {.latency = computeLimits ? compute : traffic,
          .computeLimited = computeLimits ? compute : 0,
          .compute = compute,
          .moved = double(moved),
          .steps = 1,
          .peak = workingSet};
}

} // namespace mlir_fuse::tiling

#endif // MLIR_FUSE_LIB_TILING_GROUP_H
