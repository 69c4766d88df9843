// What follows for any primitive from its interface.

#include "Dialect/Fuse/Interfaces.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include "mlir-fuse/Dialect/Interfaces.cpp.inc"

namespace mlir::fuse {

bool isPrimitive(Operation *op) { return isa<PrimitiveOpInterface>(op); }

bool isView(Operation *op) {
  auto primitive = dyn_cast_if_present<PrimitiveOpInterface>(op);
  return primitive && primitive.isView();
}

bool isRowPrimitive(Operation *op) {
  auto primitive = dyn_cast<PrimitiveOpInterface>(op);
  return primitive && primitive.getRowAxis() != kNoAxis;
}

int64_t PrimitiveOpInterface::getSourceAxis(int64_t axis) {
  OpOperand *source = getShapeSource();
  if (!source)
    return kNoAxis;
  SmallVector<int64_t> axes = getIterationAxes(*source);
  const auto *found = llvm::find(axes, axis);
  return found == axes.end() ? kNoAxis : found - axes.begin();
}

bool PrimitiveOpInterface::isElementwise(OpOperand &operand) {
  int64_t rank = cast<ShapedType>((*this)->getResult(0).getType()).getRank();
  return isa<TensorType>(operand.get().getType()) &&
         llvm::equal(getIterationAxes(operand), llvm::seq(rank));
}

/// Extent `axis` of `result`, which its type leaves open.
static Value buildExtent(PrimitiveOpInterface op, Value result, int64_t axis,
                         OpBuilder &builder) {
  auto measure = [&](Value tensor, int64_t along) {
    return builder.createOrFold<tensor::DimOp>(op.getLoc(), tensor, along);
  };
  OpOperand *source = op.getShapeSource();
  if (!source)
    return op.getSizeOperands()[cast<ShapedType>(result.getType())
                                    .getDynamicDimIndex(axis)];
  if (int64_t along = op.getSourceAxis(axis); along != kNoAxis)
    return measure(source->get(), along);
  Value total = measure(source->get(), axis);
  for (Value input : cast<ConcatOp>(*op).getInputs().drop_front())
    total = builder.createOrFold<arith::AddIOp>(op.getLoc(), total,
                                                measure(input, axis));
  return total;
}

LogicalResult reifyPrimitiveShapes(PrimitiveOpInterface op, OpBuilder &builder,
                                   ReifiedRankedShapedTypeDims &shapes) {
  for (Value result : op->getResults()) {
    auto &shape = shapes.emplace_back();
    for (auto [axis, size] :
         llvm::enumerate(cast<ShapedType>(result.getType()).getShape()))
      shape.push_back(ShapedType::isDynamic(size)
                          ? OpFoldResult(buildExtent(op, result, axis, builder))
                          : builder.getIndexAttr(size));
  }
  return success();
}

} // namespace mlir::fuse
