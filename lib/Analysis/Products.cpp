// Matrix products as fusion sees them.

#include "Analysis/Products.h"

#include "Analysis/Cost.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::fuse::matmul {

/// The op whose result a body yields, if it yields one value.
static Operation *yieldedBy(Region &body) {
  Operation *yield = body.front().getTerminator();
  return yield->getNumOperands() == 1 ? yield->getOperand(0).getDefiningOp()
                                      : nullptr;
}

bool isSum(Region &body) {
  Operation *add = yieldedBy(body);
  return isa_and_nonnull<arith::AddFOp, arith::AddIOp>(add) &&
         std::ranges::is_permutation(llvm::to_vector(add->getOperands()),
                                     SmallVector<Value>(body.getArguments()));
}

bool isProduct(Operation *op) {
  return isa_and_nonnull<arith::MulFOp, arith::MulIOp>(op);
}

static bool multipliesTwo(Operation *op) {
  return isa_and_nonnull<MapOp>(op) && op->getNumOperands() == 2 &&
         isProduct(yieldedBy(op->getRegion(0))) &&
         bytesOf(op->getResult(0).getType()) >= 4;
}

/// Whether `factor` is a view that repeats its source along some axis.
static bool isRepeated(Value factor) {
  auto view = factor.getDefiningOp<ViewOp>();
  return view && getUnusedDimsBitVector(view.getMap()).any();
}

bool sumsProducts(Operation *op) {
  return isa<ReduceOp>(op) && isSum(op->getRegion(0)) &&
         multipliesTwo(op->getOperand(0).getDefiningOp());
}

Operation *findSummedProduct(Operation *op) {
  Operation *map =
      sumsProducts(op) ? op->getOperand(0).getDefiningOp() : nullptr;
  return map && map->hasOneUse() && llvm::all_of(map->getOperands(), isRepeated)
             ? map
             : nullptr;
}

/// The type that a scalar of a map's body was extended from, in that map or in
/// the one that feeds it.
static Type findNarrowType(Value scalar) {
  if (auto argument = dyn_cast<BlockArgument>(scalar);
      argument && isa<MapOp>(argument.getOwner()->getParentOp())) {
    Value input =
        argument.getOwner()->getParentOp()->getOperand(argument.getArgNumber());
    while (isView(input.getDefiningOp()))
      input = input.getDefiningOp()->getOperand(0);
    if (auto map = input.getDefiningOp<MapOp>();
        map && yieldedBy(map.getRegion()))
      scalar = yieldedBy(map.getRegion())->getResult(0);
  }
  Operation *op = scalar.getDefiningOp();
  return isa_and_nonnull<arith::ExtFOp, arith::ExtSIOp>(op)
             ? op->getOperand(0).getType()
             : scalar.getType();
}

bool hasNarrowFactors(Operation *map) {
  Operation *product = yieldedBy(map->getRegion(0));
  Type type = findNarrowType(product->getOperand(0));
  return type == findNarrowType(product->getOperand(1)) &&
         bytesOf(type) == (isa<FloatType>(type) ? 2 : 1);
}

AxisSet findVectorDepth(const TracePlan &plan) {
  AxisSet all = plan.domain.all(), depth = 0;
  bool hasProduct = false, hasNorm = false;
  for (const Step &step : plan.steps) {
    if (!step.over)
      continue;
    depth = depth ? depth : step.over;
    if (step.over != depth || !cast<fuse::ReduceOp>(step.op).getIdentityAttr())
      return 0;
    if ((step.varies | depth) == all) {
      hasProduct |= findSummedProduct(step.op) != nullptr;
      continue;
    }
    // With more, or with a number that may grow, the product wants tiles.
    Index vectors = plan.domain.axes.front().getSpace().product(
        plan.domain.extents(step.varies));
    if (vectors.getConstant().value_or(INT64_MAX) >= leastExtents[M])
      return 0;
    hasNorm = true;
  }
  bool storesRows =
      llvm::all_of(plan.domain.outputs, [&](const IndexingMap &output) {
        return output.over == (all & ~depth);
      });
  return hasProduct && hasNorm && storesRows ? depth : 0;
}

} // namespace mlir::fuse::matmul
