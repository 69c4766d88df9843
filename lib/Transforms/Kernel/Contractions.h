// Finds a matrix product in a kernel, and the parts of a kernel that has one.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_CONTRACTIONS_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_CONTRACTIONS_H

#include "Transforms/Kernel/IndexedKernel.h"

namespace mlir::fuse::kernel {

/// A sum of products, and the kernel's axes by their part in it: M, N, K and
/// the batch.
struct Product {
  ReduceOp reduce;
  std::array<Value, 2> operands;
  std::array<AxisList, 4> groups;
};

/// The kernel's one reduction, if it sums products along both an M and an N.
std::optional<Product> findProduct(const IndexedKernel &kernel);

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

/// The ops of a kernel with a contraction that run for each element of one
/// operand, or for each sum. Both lists are in the order of the body.
struct Slice {
  SmallVector<Operation *> ops, sinks;
};

/// The slices of the two operands are numbered by their sides, M and N.
constexpr unsigned epilogue = 2;
std::array<Slice, 3> slicesOf(const IndexedKernel &kernel);

/// What `operand` was before it was extended without loss.
Value narrowed(Value operand);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_CONTRACTIONS_H
