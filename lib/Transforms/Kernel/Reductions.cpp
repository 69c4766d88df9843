// What the rewrites of a kernel's reductions share.

#include "Transforms/Kernel/Reductions.h"

#include "Analysis/Products.h"
#include "Dialect/Kernel/Dependents.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse::kernel {

DenseSet<Operation *> downstreamOf(Block &body,
                                   function_ref<bool(ReduceOp)> matches) {
  return findDependents(body, [&](Operation *op) {
    return isa<ReduceOp>(op) && matches(cast<ReduceOp>(op));
  });
}

AxisSet findFirstReducedAxes(Block &body) {
  return toAxisSet((*body.getOps<ReduceOp>().begin()).getOver());
}

ReduceOp createReduction(ImplicitLocOpBuilder &b, Value input,
                         ArrayRef<int64_t> over, ArrayRef<Attribute> identity,
                         BodyBuilder merge) {
  SmallVector<Type> state(identity.size(), input.getType());
  auto reduce =
      ReduceOp::create(b, state, input, /*inits=*/ValueRange(),
                       /*mask=*/Value(), over, b.getArrayAttr(identity),
                       /*form=*/nullptr);
  state.resize(2 * identity.size(), input.getType());
  OpBuilder::InsertionGuard guard(b);
  Block *body = b.createBlock(&reduce.getRegion(), {}, state,
                              SmallVector<Location>(state.size(), b.getLoc()));
  YieldOp::create(b, merge(b, b.getLoc(), body->getArguments()));
  return reduce;
}

ReduceOp createMaximum(ImplicitLocOpBuilder &b, Value input,
                       ArrayRef<int64_t> over) {
  return createReduction(b, input, over,
                         b.getFloatAttr(input.getType(), -INFINITY),
                         [](OpBuilder &builder, Location loc, ValueRange pair) {
                           return SmallVector<Value>{
                               arith::MaximumFOp::create(builder, loc, pair)};
                         });
}

static Value floatLike(ImplicitLocOpBuilder &b, Value like, APFloat value) {
  bool lost = false;
  value.convert(cast<FloatType>(getElementTypeOrSelf(like)).getFloatSemantics(),
                APFloat::rmNearestTiesToEven, &lost);
  return createScalarOrSplatConstant(b, b.getLoc(), like.getType(), value);
}

Value floatLike(ImplicitLocOpBuilder &b, Value like, double value) {
  return floatLike(b, like, APFloat(value));
}

Value finiteShift(ImplicitLocOpBuilder &b, Value x) {
  APFloat largest = APFloat::getLargest(
      cast<FloatType>(getElementTypeOrSelf(x)).getFloatSemantics());
  Value raised = arith::MaximumFOp::create(b, x, floatLike(b, x, -largest));
  return arith::MinimumFOp::create(b, raised, floatLike(b, x, largest));
}

void allowFusedMultiplyAdds(ReduceOp reduce) {
  auto product = reduce.getInputs().front().getDefiningOp<arith::MulFOp>();
  if (!product || !product->hasOneUse() || !matmul::isSum(reduce.getRegion()))
    return;
  auto sum = cast<arith::AddFOp>(reduce.getBody()->front());
  product.setFastmath(product.getFastmath() | arith::FastMathFlags::contract);
  sum.setFastmath(sum.getFastmath() | arith::FastMathFlags::contract);
}

} // namespace mlir::fuse::kernel
