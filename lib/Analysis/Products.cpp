// Matrix products as fusion sees them.

#include "Analysis/Products.h"

#include "Analysis/Cost.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::fuse::matmul {

/// The side of a usual tile. A factor is computed again for each.
constexpr double tileSide = 128;
/// Multiply-adds that a matrix unit does in the time of a plain instruction.
constexpr double unitSpeedup = 64;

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

Operation *findSummedProduct(Operation *op) {
  if (!isa<ReduceOp>(op) || !isSum(op->getRegion(0)))
    return nullptr;
  Operation *map = op->getOperand(0).getDefiningOp();
  return multipliesTwo(map) && map->hasOneUse() &&
                 llvm::all_of(map->getOperands(), isRepeated)
             ? map
             : nullptr;
}

std::optional<PlannedProduct>
PlannedProduct::find(const TracePlan &plan,
                     function_ref<double(AxisSet)> points) {
  for (const Step &sum : plan.steps) {
    if (!sum.over || !isSum(sum.op->getRegion(0)))
      continue;
    const Step &product = plan.steps[sum.operands.front().step];
    if (product.kind != Step::Kind::Compute || !multipliesTwo(product.op))
      continue;
    AxisSet lhs = plan.steps[product.operands[M].step].varies & ~sum.over;
    AxisSet rhs = plan.steps[product.operands[N].step].varies & ~sum.over;
    AxisSet m = lhs & ~rhs, n = rhs & ~lhs;
    if (points(m) >= leastExtents[M] && points(n) >= leastExtents[N] &&
        points(sum.over) >= leastExtents[K] && points(m | n) >= leastArea)
      return {{&product, &sum, m, n, sum.over, plan.domain.all()}};
  }
  return std::nullopt;
}

bool PlannedProduct::fitsTiles(const TracePlan &plan) const {
  auto belongs = [&](const Step &step) {
    return &step == product || &step == sum ||
           (!step.over &&
            !(step.varies & m && step.varies & n && step.varies & k));
  };
  return llvm::all_of(plan.steps, belongs) &&
         llvm::all_of(plan.domain.outputs, [&](const IndexingMap &output) {
           return output.over == (all & ~k);
         });
}

double
PlannedProduct::countEvaluations(const Step &step,
                                 function_ref<double(AxisSet)> points) const {
  if (&step == product || &step == sum)
    return points(all) / unitSpeedup;
  if (!(step.varies & k))
    return points(all & ~k);
  AxisSet other = step.varies & n ? m : n;
  return points(all & ~other) * std::ceil(points(other) / tileSide);
}

} // namespace mlir::fuse::matmul
