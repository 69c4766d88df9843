// Keeps scalars that come out of tensors on the device, as 0-d tensors.

#include "Conversion/FromLinalg/ScalarBody.h"
#include "Conversion/HostAttributes.h"
#include "Conversion/Importer.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::fuse {
namespace {

/// Builds a 0-d twin beside each such scalar. Twins that no primitive comes to
/// use are dead, so scalar code that feeds none is left as it was.
class ScalarLifter {
public:
  explicit ScalarLifter(Operation *root)
      : b(root->getLoc(), OpBuilder(root->getContext())) {}

  void visit(Operation *op);

private:
  bool anyLifted(ValueRange values) const {
    return llvm::any_of(values,
                        [&](Value value) { return twins.contains(value); });
  }
  /// `values` as they are known in `body`.
  SmallVector<Value> enter(ScalarBody &body, ValueRange values);
  void liftScalarOp(Operation *op);
  void liftCaptures(Operation *op, MutableOperandRange inputs);
  void liftResults(Operation *op);
  Value liftView(ViewOp op);
  Value liftUpdate(UpdateSliceOp op);

  PrimitiveBuilder b;
  DenseMap<Value, Value> twins;
};

} // namespace

SmallVector<Value> ScalarLifter::enter(ScalarBody &body, ValueRange values) {
  return llvm::map_to_vector(values, [&](Value value) {
    Value twin = twins.lookup(value);
    if (!twin)
      return value;
    return body.scalars.convert(body.element(b.spread(twin, {}, body.shape)),
                                value.getType());
  });
}

void ScalarLifter::liftScalarOp(Operation *op) {
  ScalarBody body(b, {});
  SmallVector<Value> operands = enter(body, op->getOperands()), results;
  if (isa<tensor::ExtractOp>(op)) {
    results = {body.read(operands[0], ArrayRef(operands).drop_front())};
  } else if (isa<UnrealizedConversionCastOp>(op)) {
    results = operands;
  } else {
    Operation *copy = body.scalars.clone(*op);
    copy->setOperands(operands);
    results = copy->getResults();
  }
  for (auto [scalar, value] : llvm::zip_equal(op->getResults(), results)) {
    Type type = scalar.getType();
    twins[scalar] =
        body.materialize(value, type.isIndex() ? b.getI64Type() : type);
  }
}

/// Passes each lifted scalar that the body of `op` uses as one more input.
void ScalarLifter::liftCaptures(Operation *op, MutableOperandRange inputs) {
  Region &region = op->getRegion(0);
  SetVector<Value> captures;
  getUsedValuesDefinedAbove(region, captures);
  for (Value scalar : captures) {
    Value twin = twins.lookup(scalar);
    if (!twin)
      continue;
    inputs.append(b.spread(twin, {}, b.shapeOf(op->getOperand(0))));
    Value argument =
        region.addArgument(getBodyType(twin.getType()), scalar.getLoc());
    ScalarBuilder inside(scalar.getLoc(),
                         OpBuilder::atBlockBegin(&region.front()));
    replaceAllUsesInRegionWith(
        scalar, inside.convert(argument, scalar.getType()), region);
  }
}

/// A public function's scalar result is read from its twin at the very end.
void ScalarLifter::liftResults(Operation *op) {
  for (OpOperand &result : op->getOpOperands()) {
    Value scalar = result.get(), twin = twins.lookup(scalar);
    auto extract = scalar.getDefiningOp<tensor::ExtractOp>();
    if (twin && !scalar.getType().isIndex() &&
        !(extract && extract.getIndices().empty()))
      result.set(b.make<tensor::ExtractOp>(twin, ValueRange()));
  }
}

/// A view at offsets that are data is a gather.
Value ScalarLifter::liftView(ViewOp op) {
  ScalarBody body(b, b.shapeOf(op));
  SmallVector<Value> dims = body.positions();
  SmallVector<Value> symbols = enter(body, op.getSymbols()), indices;
  for (AffineExpr result : op.getMap().getResults())
    indices.push_back(body.apply(result, dims, symbols));
  return body.materialize(body.read(op.getSource(), indices), elementOf(op));
}

/// An update at offsets that are data selects between the base and a gather.
Value ScalarLifter::liftUpdate(UpdateSliceOp op) {
  ScalarBody body(b, b.shapeOf(op));
  ScalarBuilder &s = body.scalars;
  Value inside = s.constant(s.getI1Type(), 1);
  SmallVector<Value> indices = enter(body, op.getOffsets());
  for (auto [axis, index, step] : llvm::enumerate(indices, op.getSteps())) {
    index = s.sub(body.position(axis), index);
    if (step != 1) {
      Value divisor = b.valueOf(b.getIndexAttr(step));
      Value rest = s.make<arith::RemSIOp>(index, divisor);
      inside = s.both(inside, s.compare(rest, Relation::Eq, 0.0));
      index = s.make<arith::DivSIOp>(index, divisor);
    }
    Value extent = b.valueOf(b.extentOf(op.getUpdate(), axis));
    inside = s.both(
        inside, s.compare(index, Relation::Lt, extent, /*isUnsigned=*/true));
  }
  Value updated = body.read(op.getUpdate(), indices, inside);
  return body.materialize(s.select(inside, updated, body.element(op.getBase())),
                          elementOf(op));
}

void ScalarLifter::visit(Operation *op) {
  b.setInsertionPoint(op);
  b.setLoc(op->getLoc());
  if (isa<tensor::ExtractOp>(op) && hasPrimitiveTensors(op))
    return liftScalarOp(op);
  if (twins.empty())
    return;
  if (auto map = dyn_cast<MapOp>(op))
    return liftCaptures(op, map.getInputsMutable());
  if (auto reduce = dyn_cast<ReduceOp>(op); reduce && !reduce.getIdentity())
    return liftCaptures(op, reduce.getInputsMutable());
  if (!anyLifted(op->getOperands()))
    return;
  if (op->getNumResults() > 0 && ScalarBody::isArithmetic(op))
    return liftScalarOp(op);
  if (auto function = dyn_cast<FunctionOpInterface>(op->getParentOp());
      function && function.isPublic() && op->hasTrait<OpTrait::ReturnLike>())
    return liftResults(op);

  Operation *before = op->getPrevNode();
  Value lifted;
  if (auto full = dyn_cast<FullOp>(op); full && anyLifted(full.getValue()))
    lifted = b.convertElements(
        b.spread(twins.at(full.getValue()), {}, b.shapeOf(full)),
        elementOf(full));
  else if (auto view = dyn_cast<ViewOp>(op);
           view && anyLifted(view.getSymbols()))
    lifted = liftView(view);
  else if (auto update = dyn_cast<UpdateSliceOp>(op))
    lifted = liftUpdate(update);
  if (!lifted)
    return;
  inheritAttributes(op, before, lifted);
  op->getResult(0).replaceAllUsesWith(
      b.conform(lifted, typeOf(op->getResult(0))));
}

void liftScalars(Operation *root) {
  ScalarLifter lifter(root);
  for (Operation *op : collectTensorLevelOps(root))
    lifter.visit(op);
}

} // namespace mlir::fuse
