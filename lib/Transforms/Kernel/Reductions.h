// What the rewrites of a kernel's reductions share.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_REDUCTIONS_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_REDUCTIONS_H

#include "Dialect/Kernel/KernelOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::fuse::kernel {

/// The reductions for which `matches` holds, and the ops that need one of them.
DenseSet<Operation *> downstreamOf(Block &body,
                                   function_ref<bool(ReduceOp)> matches);

/// Those of the first reduction, which `body` must have.
AxisSet findFirstReducedAxes(Block &body);

/// Whether `reduce` combines with just one op of type `Op`.
template <typename Op>
bool isPlainReduction(ReduceOp reduce) {
  Block &body = *reduce.getBody();
  Operation *op = body.getTerminator()->getOperand(0).getDefiningOp();
  return !reduce.isOrdered() && reduce.getNumResults() == 1 &&
         isa_and_present<Op>(op) && op->getOperand(0) != op->getOperand(1) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return llvm::is_contained(body.getArguments(), operand);
         });
}

/// An unordered reduction of one input, whose state has the type of the input
/// and starts as `identity`. `merge` joins two states.
ReduceOp createReduction(ImplicitLocOpBuilder &b, Value input,
                         ArrayRef<int64_t> over, ArrayRef<Attribute> identity,
                         BodyBuilder merge);

/// The maximum of a float along `over`.
ReduceOp createMaximum(ImplicitLocOpBuilder &b, Value input,
                       ArrayRef<int64_t> over);

/// For math whose last bits a sum will hide: it may use the hardware's
/// approximation, and a compiler may evaluate it.
constexpr arith::FastMathFlags getRoughMathFlags() {
  return arith::FastMathFlags::afn | arith::FastMathFlags::reassoc;
}

/// A constant of the type of `like`.
Value floatLike(ImplicitLocOpBuilder &b, Value like, double value);

/// `x` with infinities replaced by the largest finite values, which makes it
/// safe to subtract from a row that holds them.
Value finiteShift(ImplicitLocOpBuilder &b, Value x);

/// If `reduce` is a float sum of products, lets those be added unrounded.
void allowFusedMultiplyAdds(ReduceOp reduce);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_REDUCTIONS_H
