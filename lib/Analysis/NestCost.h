// What the tiles of a nest repeat, and what its matrix products cost.

#ifndef MLIR_FUSE_ANALYSIS_NESTCOST_H
#define MLIR_FUSE_ANALYSIS_NESTCOST_H

#include "Analysis/TracePlan.h"

namespace mlir::fuse::matmul {

class NestCost {
public:
  /// `plan` must have a nest.
  NestCost(const TracePlan &plan, Extents &extents);

  /// The instructions of a step in all, given those for one point.
  double countInstructions(unsigned step, double instructions) const;
  /// How often an input of this size comes from memory.
  double countPasses(double bytes) const;
  /// How much longer a GPU takes because the sweeps keep it from being filled.
  double getSlowdown() const;

private:
  /// Whether a sweep that ends in no product touches `position` across memory.
  bool isAcrossSweep(ArrayRef<Index> position) const;
  void countSweeps();
  double count(AxisSet roles) const;

  const TracePlan &plan;
  const Nest &nest;
  /// The points of M, N, K, L and the batch.
  std::array<double, Batch + 1> sizes;
  DenseSet<unsigned> products;
  /// The time of one multiply-add, in instructions.
  double multiplyAdd = 1;
  /// The sweeps along N, and how many of them compute the first sums.
  unsigned sweeps = 1, repeats = 1;
};

/// Whether the mask of a read changes from one element in memory to the next.
bool isMaskedByLane(const Step &read);

} // namespace mlir::fuse::matmul

#endif // MLIR_FUSE_ANALYSIS_NESTCOST_H
