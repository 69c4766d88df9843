// Closed-form lower bounds on the latency and the working set of a job graph.
// They hold for every walk, and spare the tuner most of its simulations.

#ifndef MLIR_FUSE_LIB_TILING_ESTIMATE_H
#define MLIR_FUSE_LIB_TILING_ESTIMATE_H

#include "TileModel/Tiling/JobGraph.h"

namespace mlir_fuse::tiling {

class Estimate {
public:
  explicit Estimate(const JobGraph &graph);

  /// The latency if compute and traffic overlapped fully. It holds for any
  /// depth of step, and never rises as the tile grows.
  double getLeastLatency(Shape tile, bool byColumns) const;

  /// How many reduction terms fit in the first and the last step of a tile.
  struct Room {
    int64_t first, last;
    bool isEnough() const { return first > 0 && last > 0; }
  };
  Room getRoom(Shape tile) const;

  /// The depth of the longest split reduction, or 0.
  int64_t longestSplit = 0;
  /// Whether anything can be reused along a row or a column of tiles.
  bool orderMatters = false;

private:
  const JobGraph &graph;
  /// The loads that are sure to be held in those two steps of the first tile.
  std::vector<const Node *> firstLoads, lastLoads;
  std::vector<Shape> written;
};

} // namespace mlir_fuse::tiling

#endif // MLIR_FUSE_LIB_TILING_ESTIMATE_H
