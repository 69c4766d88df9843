// Finds the matrix product in a kernel that has no other reduction.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_CONTRACTIONS_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_CONTRACTIONS_H

#include "Transforms/Kernel/IndexedKernel.h"

namespace mlir::fuse::kernel {

/// A sum of products, and the kernel's axes by their part in it: M, N, K, no L,
/// and the batch.
struct Product {
  ReduceOp reduce;
  std::array<Value, 2> operands;
  std::array<AxisList, matmul::Batch + 1> groups;
};

/// The kernel's one reduction, if it sums products along both an M and an N. If
/// the schedule `forced` is batch-invariant, one row needs no M.
std::optional<Product> findProduct(const IndexedKernel &kernel,
                                   StringRef forced = "");

/// Why a product is better, or only right, as a plain reduction.
struct Objection {
  const char *reason;
  /// If it is too small, a condition `>= 0` on the sizes that makes it so.
  Index shortfall;
};

/// `forced` is a schedule, whose `tiled` overrides the judgement of size.
std::optional<Objection> findObjection(const IndexedKernel &kernel,
                                       const Product &product,
                                       StringRef forced);

/// What `operand` was before it was extended without loss.
Value narrowed(Value operand);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_CONTRACTIONS_H
