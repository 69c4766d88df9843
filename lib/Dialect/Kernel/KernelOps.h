// The kernel-level ops, which are internal.

#ifndef MLIR_FUSE_DIALECT_KERNEL_KERNELOPS_H
#define MLIR_FUSE_DIALECT_KERNEL_KERNELOPS_H

#include "Dialect/Kernel/Schedule.h"
#include "mlir-fuse/Dialect/Primitives.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"

#define GET_ATTRDEF_CLASSES
#include "mlir-fuse/Dialect/KernelAttrs.h.inc"

#define GET_OP_CLASSES
#include "mlir-fuse/Dialect/KernelOps.h.inc"

namespace mlir::fuse {

/// A set of a kernel's axes, one bit each.
using AxisSet = uint64_t;
constexpr unsigned maxAxes = 64;
constexpr AxisSet axisBit(unsigned axis) { return AxisSet{1} << axis; }
AxisSet toAxisSet(ArrayRef<int64_t> axes);
SmallVector<int64_t> toAxisList(AxisSet axes);

/// A map to `exprs` with just the dimensions and symbols that they name.
AffineMap makeExprList(MLIRContext *context, ArrayRef<AffineExpr> exprs);

/// What reads, writes, positions and bounds tests have in common.
struct IndexedOp {
  static std::optional<IndexedOp> get(Operation *op);
  void setMap(AffineMap map) const;
  void setLaneAxis(std::optional<int64_t> axis) const;

  Operation *op;
  AffineMap map;
  OperandRange with;
  MutableOperandRange at;
  std::optional<int64_t> laneAxis;
  /// Null unless the op is a read or a write.
  BlockArgument buffer;
};

/// The axes over which each op of a loop-free body varies, given those that
/// the op's own index expressions name.
DenseMap<Operation *, AxisSet>
computeVariation(Block &body, function_ref<AxisSet(Operation *)> ownAxes);

} // namespace mlir::fuse

#endif // MLIR_FUSE_DIALECT_KERNEL_KERNELOPS_H
