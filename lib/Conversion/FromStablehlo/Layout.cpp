// StableHLO's ops that make or rearrange elements, and their dynamic twins,
// which take as operands what the others have as attributes.

#include "Conversion/Decompose/Decompose.h"
#include "Conversion/FromStablehlo/Importers.h"

namespace mlir::fuse::hlo {

/// The result's shape: from its type, or else from the last operand of a
/// dynamic twin.
static Shape getResultShape(PrimitiveBuilder &b, HloOp &op) {
  RankedTensorType type = op.getType();
  if (op.getName().starts_with("stablehlo.dynamic_") && !type.hasStaticShape())
    return refineShape(
        b, getSizes(b, op, op->getNumOperands() - 1, type.getRank()), type);
  op.require(type.hasStaticShape(), "a result of static shape");
  return asShape(b, type.getShape());
}

Replacement importConstant(PrimitiveBuilder &b, HloOp &op) {
  auto value = dyn_cast_if_present<ElementsAttr>(op.get("value"));
  if (!op.require(value && value.getType() == op.getType(),
                  "a 'value' of the result's type"))
    return std::nullopt;
  return replaceWith(b.constant(value));
}

Replacement importIota(PrimitiveBuilder &b, HloOp &op) {
  int64_t axis = op.getInteger("iota_dimension");
  Shape shape = getResultShape(b, op);
  if (!op.require(areAxes(axis, std::ssize(shape)), "an axis of the result"))
    return std::nullopt;
  Type element = op.getType().getElementType();
  if (isa<IntegerType>(element))
    return replaceWith(b.make<IotaOp>(axis, element, shape));
  return replaceWith(b.convertElements(b.positions(shape, axis), element));
}

Replacement importDimensionSize(PrimitiveBuilder &b, HloOp &op) {
  int64_t axis = op.getInteger("dimension");
  if (!op.require(areAxes(axis, rankOf(op.operand(0))),
                  "an axis of the operand"))
    return std::nullopt;
  Value size = b.createOrFold<arith::IndexCastOp>(
      b.getI32Type(), b.valueOf(b.extentOf(op.operand(0), axis)));
  return replaceWith(b.full(size, b.getI32Type(), {}));
}

Replacement importBroadcast(PrimitiveBuilder &b, HloOp &op) {
  Value input = op.operand(0);
  Integers axes = op.getList("broadcast_dimensions", rankOf(input));
  Shape shape = getResultShape(b, op);
  if (!op.require(areAxes(axes, std::ssize(shape)),
                  "distinct axes of the result"))
    return std::nullopt;
  IndexMap map;
  for (auto [axis, to] : llvm::enumerate(axes))
    map.results.push_back(broadcastAxis(b, map, input, axis, shape, to));
  if (TypedAttr splat = getSplatConstant(input))
    return replaceWith(b.full(b.constant(splat), elementOf(input), shape));
  return replaceWith(b.view(input, map, shape));
}

Replacement importReshape(PrimitiveBuilder &b, HloOp &op) {
  Shape shape = getResultShape(b, op);
  RankedTensorType from = typeOf(op.operand(0)), to = op.getType();
  auto count = [&](RankedTensorType type) {
    return b.countOf(asShape(b, type.getShape()),
                     otherAxes(type.getRank(), {}));
  };
  if (!op.require(!from.hasStaticShape() || !to.hasStaticShape() ||
                      isEqualConstantIntOrValue(count(from), count(to)),
                  "a result with as many elements as the operand"))
    return std::nullopt;
  return replaceWith(b.reshape(op.operand(0), shape));
}

Replacement importTranspose(PrimitiveBuilder &b, HloOp &op) {
  int64_t rank = rankOf(op.operand(0));
  Integers axes = op.getList("permutation", rank);
  if (!op.require(areAxes(axes, rank), "a permutation of the axes"))
    return std::nullopt;
  return replaceWith(b.transpose(op.operand(0), axes));
}

Replacement importReverse(PrimitiveBuilder &b, HloOp &op) {
  Integers axes = op.getList("dimensions");
  if (!op.require(areAxes(axes, rankOf(op.operand(0))),
                  "distinct axes of the operand"))
    return std::nullopt;
  return replaceWith(buildFlip(b, op.operand(0), axes));
}

/// One size for each axis of the first operand: from the attribute `name`, or
/// from that operand of a dynamic twin.
static Shape getPerAxis(PrimitiveBuilder &b, HloOp &op, StringRef name,
                        unsigned operand) {
  int64_t rank = rankOf(op.operand(0));
  return operand < op->getNumOperands() ? getSizes(b, op, operand, rank)
                                        : asShape(b, op.getList(name, rank));
}

Replacement importSlice(PrimitiveBuilder &b, HloOp &op) {
  Shape starts = getPerAxis(b, op, "start_indices", 1);
  Shape limits = getPerAxis(b, op, "limit_indices", 2);
  Shape steps = getPerAxis(b, op, "strides", 3), sizes;
  for (auto [start, limit, step] : llvm::zip_equal(starts, limits, steps)) {
    if (!op.require(getConstantIntValue(step).value_or(1) > 0,
                    "positive strides"))
      return std::nullopt;
    sizes.push_back(b.compute<arith::CeilDivSIOp>(
        b.compute<arith::SubIOp>(limit, start), step));
  }
  return replaceWith(b.slice(op.operand(0), starts,
                             refineShape(b, sizes, op.getType()), steps));
}

Replacement importConcatenate(PrimitiveBuilder &b, HloOp &op) {
  int64_t axis = op.getInteger("dimension"), rank = op.getType().getRank();
  op.require(areAxes(axis, rank), "an axis of the result");
  for (Value input : op->getOperands())
    op.require(rankOf(input) == rank, "operands of the result's rank");
  if (!op.ok())
    return std::nullopt;
  return replaceWith(b.make<ConcatOp>(op->getOperands(), axis));
}

Value buildPad(PrimitiveBuilder &b, Value input, Value fill,
               ArrayRef<OpFoldResult> low, ArrayRef<OpFoldResult> high,
               ArrayRef<int64_t> steps) {
  if (llvm::all_of(low, isZeroInteger) && llvm::all_of(high, isZeroInteger) &&
      llvm::count(steps, 1) == std::ssize(steps))
    return input;
  Shape shape = b.shapeOf(input);
  for (auto [extent, before, after, step] :
       llvm::zip_equal(shape, low, high, steps)) {
    if (step != 1) {
      extent = b.compute<arith::MulIOp>(extent, b.getIndexAttr(step));
      extent = b.compute<arith::SubIOp>(extent, b.getIndexAttr(step - 1));
      extent = b.compute<arith::MaxSIOp>(extent, b.getIndexAttr(0));
    }
    extent = b.compute<arith::AddIOp>(extent,
                                      b.compute<arith::AddIOp>(before, after));
  }
  Value scalar = b.findUniformElement(fill);
  Value base = scalar ? b.full(scalar, elementOf(fill), shape)
                      : b.spread(fill, {}, shape);
  return b.update(base, input, low, steps);
}

Replacement importPad(PrimitiveBuilder &b, HloOp &op) {
  Shape low = getPerAxis(b, op, "edge_padding_low", 2);
  Shape high = getPerAxis(b, op, "edge_padding_high", 3);
  Integers steps;
  for (OpFoldResult gap : getPerAxis(b, op, "interior_padding", 4)) {
    int64_t constant = getConstantIntValue(gap).value_or(-1);
    if (op.require(llvm::isUInt<62>(constant),
                   "a constant interior padding that is not negative"))
      steps.push_back(constant + 1);
  }
  if (!op.require(rankOf(op.operand(1)) == 0, "a 0-d padding value"))
    return std::nullopt;
  return replaceWith(
      buildPad(b, op.operand(0), op.operand(1), low, high, steps));
}

Replacement importIdentity(PrimitiveBuilder &, HloOp &op) {
  return SmallVector<Value>(op->getOperands());
}

} // namespace mlir::fuse::hlo
