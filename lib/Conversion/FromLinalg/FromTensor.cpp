// The ops of the tensor dialect that rearrange elements, as primitives.

#include "Conversion/FromLinalg/ScalarBody.h"
#include "Conversion/Importer.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::fuse {

static Replacement convert(PrimitiveBuilder &b, tensor::CollapseShapeOp op) {
  Shape from = b.shapeOf(op.getSrc()), shape;
  for (const ReassociationIndices &group : op.getReassociationIndices())
    shape.push_back(b.countOf(from, group));
  return replaceWith(b.reshape(op.getSrc(), shape));
}

static Replacement convert(PrimitiveBuilder &b, tensor::ExpandShapeOp op) {
  return replaceWith(b.reshape(op.getSrc(), op.getMixedOutputShape()));
}

/// Taken where the host can see into the tensor of extents.
static Replacement convert(PrimitiveBuilder &b, tensor::ReshapeOp op) {
  auto type = dyn_cast<RankedTensorType>(op.getType());
  auto elements = op.getShape().getDefiningOp<tensor::FromElementsOp>();
  DenseIntElementsAttr constants;
  matchPattern(op.getShape(), m_Constant(&constants));
  if (!type || !isPrimitiveTensor(op.getSource().getType()) ||
      !(type.hasStaticShape() || elements || constants))
    return std::nullopt;
  Shape shape;
  for (auto [axis, size] : llvm::enumerate(type.getShape())) {
    if (ShapedType::isStatic(size))
      shape.push_back(b.getIndexAttr(size));
    else if (elements)
      shape.push_back(b.convert(elements.getOperand(axis), b.getIndexType()));
    else
      shape.push_back(b.make<arith::ConstantIndexOp>(
          constants.getValues<APInt>()[axis].getSExtValue()));
  }
  return replaceWith(b.reshape(op.getSource(), shape));
}

static Replacement convert(PrimitiveBuilder &b, tensor::ExtractSliceOp op) {
  llvm::SmallBitVector dropped = op.getDroppedDims();
  IndexMap map;
  Shape shape;
  for (auto [axis, offset, size, step] : llvm::enumerate(
           op.getMixedOffsets(), op.getMixedSizes(), op.getMixedStrides())) {
    AffineExpr index = map(offset);
    if (!dropped[axis]) {
      index = b.getAffineDimExpr(shape.size()) * map(step) + index;
      shape.push_back(size);
    }
    map.results.push_back(index);
  }
  return replaceWith(b.view(op.getSource(), map, shape));
}

static Replacement convert(PrimitiveBuilder &b, tensor::InsertSliceOp op) {
  auto steps = getConstantIntValues(op.getMixedStrides());
  if (!steps || llvm::any_of(*steps, [](int64_t step) { return step < 1; }))
    return std::nullopt;
  llvm::SmallBitVector dropped = op.getDroppedDims();
  Shape offsets = op.getMixedOffsets();
  Value update = b.spread(
      op.getSource(), llvm::to_vector_of<int64_t>(dropped.flip().set_bits()),
      op.getMixedSizes());
  return replaceWith(b.update(op.getDest(), update, offsets, *steps));
}

static Replacement convert(PrimitiveBuilder &b, tensor::ConcatOp op) {
  return replaceWith(b.make<ConcatOp>(ValueRange(op.getInputs()),
                                      static_cast<int64_t>(op.getDim())));
}

/// The tensor whose elements `source` computes from their positions.
static Value generate(PrimitiveBuilder &b, Block &source, Type element,
                      ArrayRef<OpFoldResult> shape) {
  ScalarBody body(b, shape);
  return body.materialize(body.import(source, body.positions())[0], element);
}

static Replacement convert(PrimitiveBuilder &b, tensor::GenerateOp op) {
  Block &source = op.getBody().front();
  if (!ScalarBody::canImport(source))
    return std::nullopt;
  Shape shape =
      getMixedValues(op.getType().getShape(), op.getDynamicExtents(), b);
  return replaceWith(generate(b, source, elementOf(op), shape));
}

static Replacement convert(PrimitiveBuilder &b, tensor::PadOp op) {
  Block &source = op.getRegion().front();
  if (!ScalarBody::canImport(source))
    return std::nullopt;
  Shape low = op.getMixedLowPad();
  Shape shape = b.paddedShape(op.getSource(), low, op.getMixedHighPad());
  Value padding = generate(b, source, elementOf(op), shape);
  return replaceWith(b.update(padding, op.getSource(), low));
}

/// A cast that keeps the bits, and may know more or less of the shape.
static Replacement importCast(PrimitiveBuilder &b, Operation *op) {
  if (op->getNumOperands() != 1 || op->getNumResults() != 1)
    return std::nullopt;
  Value source = op->getOperand(0);
  auto from = dyn_cast<RankedTensorType>(source.getType());
  auto to = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  if (!from || !to || failed(verifyCompatibleShape(from, to)))
    return std::nullopt;
  if (getBodyType(from) == getBodyType(to))
    return replaceWith(b.convertElements(source, to.getElementType()));
  if (!isa<tensor::BitcastOp>(op))
    return std::nullopt;
  return replaceWith(
      b.map(source, to.getElementType(), [&](ScalarBuilder &s, ValueRange x) {
        return s.make<arith::BitcastOp>(getBodyType(to), x[0]);
      }));
}

/// Sizes often make a detour through a small tensor.
static Replacement convert(PrimitiveBuilder &b, tensor::ExtractOp op) {
  Value tensor = op.getTensor();
  auto elements = tensor.getDefiningOp<tensor::FromElementsOp>();
  auto indices = getConstantIntValues(getAsOpFoldResult(op.getIndices()));
  if (!indices || indices->size() > 1)
    return std::nullopt;
  int64_t index = indices->empty() ? 0 : indices->front();
  if (!typeOf(tensor).hasStaticShape() || index < 0 ||
      index >= typeOf(tensor).getNumElements())
    return std::nullopt;
  if (elements)
    return replaceWith(elements.getOperand(index));
  if (auto full = tensor.getDefiningOp<FullOp>();
      full && full.getValue().getType() == op.getType())
    return replaceWith(full.getValue());
  DenseElementsAttr constants;
  if (!matchPattern(tensor, m_Constant(&constants)) ||
      !op.getType().isSignlessIntOrIndexOrFloat())
    return std::nullopt;
  return replaceWith(b.constant(constants.getValues<TypedAttr>()[index]));
}

Replacement importTensorOp(PrimitiveBuilder &b, Operation *op) {
  if (!isa<tensor::ReshapeOp, tensor::ExtractOp>(op) &&
      !hasPrimitiveTensors(op))
    return std::nullopt;
  if (isa<tensor::CastOp, tensor::BitcastOp, UnrealizedConversionCastOp>(op))
    return importCast(b, op);
  return llvm::TypeSwitch<Operation *, Replacement>(op)
      .Case<tensor::CollapseShapeOp, tensor::ExpandShapeOp, tensor::ReshapeOp,
            tensor::ExtractSliceOp, tensor::InsertSliceOp, tensor::ConcatOp,
            tensor::GenerateOp, tensor::PadOp, tensor::ExtractOp>(
          [&](auto typed) { return convert(b, typed); })
      .Default([](Operation *) { return std::nullopt; });
}

} // namespace mlir::fuse
