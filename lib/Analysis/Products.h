// Matrix products as fusion sees them: a sum of a product of two values, each
// of which lacks some axes of the other.

#ifndef MLIR_FUSE_ANALYSIS_PRODUCTS_H
#define MLIR_FUSE_ANALYSIS_PRODUCTS_H

#include "Dialect/Kernel/Axes.h"
#include "mlir-fuse/Dialect/Primitives.h"

#include <array>

namespace mlir::fuse {
struct TracePlan;
} // namespace mlir::fuse

namespace mlir::fuse::matmul {

/// Smaller products, those with a vector among them, are plain reductions.
constexpr std::array<int64_t, 3> leastExtents = {4, 4, 8};
constexpr int64_t leastArea = 128;
/// Where a factor has to be computed, as by dequantizing, tiles do that once
/// for even so few lines of the other.
constexpr int64_t leastLinesByComputed = 2;

/// Whether the body of a reduction just adds.
bool isSum(Region &body);
/// Whether `op`, which may be null, is a scalar multiplication.
bool isProduct(Operation *op);

/// The map that multiplies two views, if `op` is a reduction that sums one.
Operation *findSummedProduct(Operation *op);

/// Whether `op` is a reduction that sums a map which multiplies its two inputs.
bool sumsProducts(Operation *op);

/// Whether the factors of that map are 16-bit floats or bytes that were
/// extended, which matrix units take.
bool hasNarrowFactors(Operation *map);

/// The summed axes, if a nested plan is products of matrices with a few
/// vectors, after reductions of those vectors such as a norm. Else 0. As one
/// kernel, each row of the matrix repeats those reductions.
AxisSet findVectorDepth(const TracePlan &plan);

} // namespace mlir::fuse::matmul

#endif // MLIR_FUSE_ANALYSIS_PRODUCTS_H
