// The fuse_kernel dialect, which is internal.

#ifndef MLIR_FUSE_DIALECT_KERNEL_KERNELOPS_H
#define MLIR_FUSE_DIALECT_KERNEL_KERNELOPS_H

#include "Dialect/Kernel/Layout.h"
#include "Dialect/Kernel/Schedule.h"
#include "mlir-fuse/Dialect/Primitives.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/IR/TensorEncoding.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"

#include "Dialect/Kernel/KernelDialect.h.inc"
#include "Dialect/Kernel/KernelEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "Dialect/Kernel/KernelAttrs.h.inc"

#define GET_TYPEDEF_CLASSES
#include "Dialect/Kernel/KernelTypes.h.inc"

namespace mlir::fuse::kernel {

LogicalResult verifyInKernel(Operation *op);

template <typename Op>
struct InKernel : OpTrait::TraitBase<Op, InKernel> {
  static LogicalResult verifyTrait(Operation *op) { return verifyInKernel(op); }
};

} // namespace mlir::fuse::kernel

#define GET_OP_CLASSES
#include "Dialect/Kernel/KernelOps.h.inc"

namespace mlir::fuse::kernel {

/// Whether `type` is a tensor with a layout.
bool isTile(Type type);
/// The layout of a tile. That of any other type has no digits.
const Layout &layoutOf(Type type);
inline const Layout &layoutOf(Value value) { return layoutOf(value.getType()); }
/// A tile of the elements of `type`; just the element if there are no digits.
Type getTileType(Type type, const Layout &layout);

/// A map to `exprs` with just the dimensions and symbols that they name.
AffineMap makeExprList(MLIRContext *context, ArrayRef<AffineExpr> exprs);

/// What the ops with index expressions have in common.
struct IndexedOp {
  static std::optional<IndexedOp> get(Operation *op);
  void setMap(AffineMap map) const;
  void setLaneAxis(std::optional<int64_t> axis) const;
  /// The value that it stores, or else its result.
  Value getElements() const;

  Operation *op;
  AffineMap map;
  OperandRange with;
  MutableOperandRange at;
  std::optional<int64_t> laneAxis;
  /// Null unless the op touches a buffer.
  BlockArgument buffer;
};

/// The axes over which each op of a loop-free body varies.
using Variation = DenseMap<Operation *, AxisSet>;
/// `ownAxes` gives those that an op's own index expressions name.
Variation computeVariation(Block &body,
                           function_ref<AxisSet(Operation *)> ownAxes);

/// For a kernel with contractions, the axes of each op's tile. A value that is
/// made from a sum lies where that does, whether or not it varies.
Variation computeTileScopes(Block &body, Variation variation);

/// The kernel's first contraction, if its body is loop-free and has one.
ContractOp findContraction(KernelOp kernel);
/// Whether such a kernel reduces N, which its workgroups then sweep over.
bool isSwept(KernelOp kernel);

/// The axis of a scan, a sort or an access in order; nothing for other ops.
std::optional<unsigned> getRowAxis(Operation *op);
/// Whether a loop-free kernel has such an op. A workgroup's threads then go
/// along their rows together, and in order.
bool goesInOrder(KernelOp kernel);
/// Whether it has an access in order, so that a thread must finish each point
/// of a row before it starts the next.
bool takesTurns(KernelOp kernel);

/// `value`, or the tile that it repeats.
Value skipBroadcast(Value value);
/// The reduction that gives a weight its maximum; null if there is none.
ReduceOp findMaximum(WeightOp weight);

/// Whether the schedule spreads a reduction over workgroups, and the kernel has
/// yet to be taken apart for that.
bool needsSplitting(KernelOp kernel);

/// Checks that the schedule of a loop-free kernel computes it correctly.
LogicalResult verifySchedule(KernelOp kernel, const Variation &variation);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_DIALECT_KERNEL_KERNELOPS_H
