// Matrix products as fusion sees them: a sum of a product of two values, each
// of which lacks some axes of the other.

#ifndef MLIR_FUSE_ANALYSIS_PRODUCTS_H
#define MLIR_FUSE_ANALYSIS_PRODUCTS_H

#include "Analysis/TracePlan.h"

namespace mlir::fuse::matmul {

/// Smaller products, those with a vector among them, are plain reductions.
constexpr std::array<int64_t, 3> leastExtents = {4, 4, 8};
constexpr int64_t leastArea = 128;

/// Whether the body of a reduction just adds.
bool isSum(Region &body);
/// Whether `op`, which may be null, is a scalar multiplication.
bool isProduct(Operation *op);

/// The map that multiplies two views, if `op` is a reduction that sums one.
Operation *findSummedProduct(Operation *op);

/// A matrix product of a plan that is large enough for tiles.
struct PlannedProduct {
  /// `points` counts those of some axes.
  static std::optional<PlannedProduct>
  find(const TracePlan &plan, function_ref<double(AxisSet)> points);

  /// Whether the rest of the plan runs on a factor's load or on the sums.
  bool fitsTiles(const TracePlan &plan) const;
  /// How often the tiles run `step`; the product counts by its cost.
  double countEvaluations(const Step &step,
                          function_ref<double(AxisSet)> points) const;

  const Step *product, *sum;
  AxisSet m, n, k, all;
};

} // namespace mlir::fuse::matmul

#endif // MLIR_FUSE_ANALYSIS_PRODUCTS_H
