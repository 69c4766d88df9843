// Who produces and who reads each tensor of a problem.

#ifndef MLIR_FUSE_LIB_TILING_GRAPH_H
#define MLIR_FUSE_LIB_TILING_GRAPH_H

#include "mlir-fuse/Tiling/Problem.h"

namespace mlir_fuse::tiling {

struct Graph {
  explicit Graph(const Problem &problem);

  bool isInput(int tensor) const {
    return producers[tensor] < 0 && isRead[tensor];
  }
  bool isOutput(int tensor) const {
    return producers[tensor] >= 0 && !isRead[tensor];
  }

  std::vector<int> producers; ///< By tensor; -1 if there is none.
  std::vector<bool> isRead;
};

/// The ops, producers first, depth first from the outputs. The order follows
/// operand positions, so layers that are alike come out alike however the ops
/// are numbered. Fails on a cycle.
Expected<std::vector<int>> sortOps(const Problem &problem);

} // namespace mlir_fuse::tiling

#endif // MLIR_FUSE_LIB_TILING_GRAPH_H
