// Finds the matrix product in a kernel that has no other reduction.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_CONTRACTIONS_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_CONTRACTIONS_H

#include "Target/CodeGenFeatures.h"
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
/// 8-bit floats and packed integers stay extended.
Value narrowed(Value operand);

/// The load that gives `operand`, but for zeros where one of `masks` is false,
/// as in padding. Null if it is more than that.
LoadOp findPaddedLoad(Value operand, SmallVectorImpl<Value> &masks);

/// The 8-bit float that `operand` was extended from, or null.
Value findFloat8Source(Value operand);

/// The kind of 8-bit float that all operands of all contractions are, if they
/// have one type.
CodeGenFeatures::Float8 findFloat8Operands(const IndexedKernel &kernel);

/// The 16-bit float that holds both operands exactly, or null.
Type findHalfType(ContractOp contraction);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_CONTRACTIONS_H
