// Turns small integer tensors that depend on no data into scalars.

#include "Conversion/FromStablehlo/HostValues.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

namespace mlir::fuse::hlo {

using Elements = std::optional<SmallVector<Value>>;

/// Enough for a padding: two sizes for each axis of a tensor of rank 16.
constexpr int64_t kMostElements = 32;
/// How many views and concatenations are looked through.
constexpr int kMostSteps = 6;

static bool isSmall(RankedTensorType type) {
  int64_t count = 1;
  for (int64_t extent : type.getShape())
    if (extent <= 0 || extent > kMostElements ||
        (count *= extent) > kMostElements)
      return false;
  return isa<IntegerType>(type.getElementType());
}

static Elements permute(ViewOp view, ArrayRef<Value> source) {
  ArrayRef<int64_t> shape = typeOf(view.getSource()).getShape();
  Integers strides = computeStrides(view.getType().getShape());
  SmallVector<Value> elements;
  for (int64_t i = 0; i < view.getType().getNumElements(); ++i) {
    int64_t offset = 0;
    for (auto [index, extent] : llvm::zip_equal(
             view.getMap().compose(delinearize(i, strides)), shape)) {
      if (index < 0 || index >= extent)
        return std::nullopt;
      offset = offset * extent + index;
    }
    elements.push_back(source[offset]);
  }
  return elements;
}

static Elements findElements(PrimitiveBuilder &b, Value tensor, int steps) {
  RankedTensorType type = typeOf(tensor);
  Operation *op = tensor.getDefiningOp();
  if (!op || !isSmall(type) || steps == 0)
    return std::nullopt;
  if (auto full = dyn_cast<FullOp>(op))
    return SmallVector<Value>(type.getNumElements(), full.getValue());
  SmallVector<Value> elements;
  if (DenseIntElementsAttr dense; matchPattern(op, m_Constant(&dense))) {
    for (const APInt &value : dense)
      elements.push_back(
          b.constant(b.getIntegerAttr(getBodyType(type), value)));
    return elements;
  }
  if (auto view = dyn_cast<ViewOp>(op); view && view.getSymbols().empty()) {
    Elements source = findElements(b, view.getSource(), steps - 1);
    return source ? permute(view, *source) : std::nullopt;
  }
  auto concat = dyn_cast<ConcatOp>(op);
  if (!isa<ReshapeOp>(op) && (!concat || concat.getAxis() != 0))
    return std::nullopt;
  for (Value input : op->getOperands()) {
    Elements part = findElements(b, input, steps - 1);
    if (!part)
      return std::nullopt;
    elements.append(*part);
  }
  return std::ssize(elements) == type.getNumElements() ? Elements(elements)
                                                       : std::nullopt;
}

Elements getHostElements(PrimitiveBuilder &b, Value tensor) {
  return findElements(b, tensor, kMostSteps);
}

static Value buildFolded(PrimitiveBuilder &b, ValueRange operands,
                         ScalarFunction body) {
  Block scratch;
  ScalarBuilder s(b.getLoc(), OpBuilder(b.getContext()));
  s.setInsertionPointToEnd(&scratch);
  Value result = body(s, operands);
  IRMapping mapping;
  for (Operation &op : scratch) {
    SmallVector<Value> folded;
    if (succeeded(b.tryFold(b.clone(op, mapping), folded)) && !folded.empty())
      mapping.map(op.getResults(), folded);
  }
  return mapping.lookupOrDefault(result);
}

Value mapOnHost(PrimitiveBuilder &b, ValueRange operands,
                RankedTensorType result, ScalarFunction body) {
  if (!isSmall(result))
    return {};
  int64_t count = result.getNumElements();
  SmallVector<SmallVector<Value>> arguments(count);
  for (Value operand : operands) {
    Elements elements = getHostElements(b, operand);
    if (!elements || (rankOf(operand) > 0 && std::ssize(*elements) != count))
      return {};
    for (int64_t i = 0; i < count; ++i)
      arguments[i].push_back((*elements)[i % elements->size()]);
  }
  Shape shape = asShape(b, result.getShape());
  Type element = result.getElementType();
  if (llvm::all_equal(arguments))
    return b.full(buildFolded(b, arguments[0], body), element, shape);
  SmallVector<Value> pieces;
  SmallVector<APInt> constants;
  for (ValueRange scalars : arguments) {
    Value scalar = buildFolded(b, scalars, body);
    pieces.push_back(b.full(scalar, element, {b.getIndexAttr(1)}));
    if (APInt value; matchPattern(scalar, m_ConstantInt(&value)))
      constants.push_back(value);
  }
  if (constants.size() == pieces.size())
    return b.constant(DenseElementsAttr::get(result, constants));
  return b.reshape(b.make<ConcatOp>(ValueRange(pieces), int64_t{0}), shape);
}

Value getScalar(PrimitiveBuilder &b, Value tensor) {
  if (Value constant = b.findUniformElement(tensor))
    return constant;
  if (Elements elements = getHostElements(b, tensor))
    return elements->front();
  return b.make<tensor::ExtractOp>(
      b.convertElements(tensor, getBodyType(tensor.getType())), ValueRange());
}

namespace {
/// JAX computes sizes in i32. Doing the same sums and products in `index` lets
/// later passes see which extents are equal.
struct IndexConverter {
  Value convert(Value scalar);

  PrimitiveBuilder &b;
  DenseMap<Value, Value> converted;
};
} // namespace

Value IndexConverter::convert(Value scalar) {
  if (scalar.getType().isIndex())
    return scalar;
  if (Value known = converted.lookup(scalar))
    return known;
  Operation *op = scalar.getDefiningOp();
  auto redo = [&]<typename Op>(Op binary) {
    Value lhs = convert(binary.getLhs());
    return b.createOrFold<Op>(lhs, convert(binary.getRhs()));
  };
  Value index;
  if (isa_and_present<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>(op))
    index = convert(op->getOperand(0));
  else if (auto add = dyn_cast_if_present<arith::AddIOp>(op))
    index = redo(add);
  else if (auto sub = dyn_cast_if_present<arith::SubIOp>(op))
    index = redo(sub);
  else if (auto mul = dyn_cast_if_present<arith::MulIOp>(op))
    index = redo(mul);
  else
    index = b.createOrFold<arith::IndexCastOp>(b.getIndexType(), scalar);
  return converted[scalar] = index;
}

/// The host waits for each.
static SmallVector<Value> readElements(PrimitiveBuilder &b, Value tensor) {
  int64_t count = typeOf(tensor).getNumElements();
  Value flat = b.reshape(b.convertElements(tensor, b.getI64Type()),
                         {b.getIndexAttr(count)});
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t i) -> Value {
    return b.make<tensor::ExtractOp>(flat, b.valueOf(b.getIndexAttr(i)));
  });
}

Shape getSizes(PrimitiveBuilder &b, HloOp &op, unsigned operand, size_t count) {
  Shape sizes(count, b.getIndexAttr(1));
  if (count == 0)
    return sizes;
  Value tensor = op.operand(operand);
  if (!op.require(isSmall(typeOf(tensor)) &&
                      std::cmp_equal(typeOf(tensor).getNumElements(), count),
                  "operand " + Twine(operand) + " to hold " + Twine(count) +
                      " sizes"))
    return sizes;
  Elements elements = getHostElements(b, tensor);
  if (!elements)
    elements = readElements(b, tensor);
  IndexConverter converter{b, DenseMap<Value, Value>()};
  for (auto [size, element] : llvm::zip_equal(sizes, *elements))
    size =
        b.compute<arith::AddIOp>(converter.convert(element), b.getIndexAttr(0));
  return sizes;
}

Integers getConstantSizes(PrimitiveBuilder &b, HloOp &op, unsigned operand,
                          size_t count) {
  std::optional<Integers> sizes =
      getConstantIntValues(getSizes(b, op, operand, count));
  op.require(sizes.has_value(), "constants in operand " + Twine(operand));
  return sizes.value_or(Integers(count, 1));
}

/// No type can hold a negative extent, so such a size stays a value.
Shape asShape(PrimitiveBuilder &b, ArrayRef<int64_t> sizes) {
  Shape shape;
  for (int64_t size : sizes) {
    OpFoldResult attribute = b.getIndexAttr(size);
    shape.push_back(size < 0 ? b.valueOf(attribute) : attribute);
  }
  return shape;
}

Shape refineShape(PrimitiveBuilder &b, Shape shape, RankedTensorType type) {
  for (auto [extent, declared] : llvm::zip(shape, type.getShape()))
    if (!getConstantIntValue(extent) && ShapedType::isStatic(declared))
      extent = b.getIndexAttr(declared);
  return shape;
}

} // namespace mlir::fuse::hlo
