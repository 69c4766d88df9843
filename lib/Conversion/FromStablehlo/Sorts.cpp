// StableHLO's sorts, and top-k.

#include "Conversion/Decompose/Sorting.h"
#include "Conversion/FromStablehlo/Importers.h"

namespace mlir::fuse::hlo {

static Value takeFirst(PrimitiveBuilder &b, Value tensor, int64_t axis,
                       OpFoldResult length) {
  Shape shape = b.shapeOf(tensor);
  shape[axis] = length;
  return b.slice(tensor, Shape(shape.size(), b.getIndexAttr(0)), shape,
                 Shape(shape.size(), b.getIndexAttr(1)));
}

/// The type in which `fuse.sort_by` moves an element.
static Type getFieldType(Type element) {
  return isa<IntegerType>(element) && element.getIntOrFloatBitWidth() < 32
             ? IntegerType::get(element.getContext(), 32)
             : getComputeType(element);
}

/// The first `length` elements by the op's comparator; all if that is null.
/// Each item has its position, which breaks ties, and the inputs that the
/// comparator looks at. The others are gathered afterwards.
static Replacement sortByComparator(PrimitiveBuilder &b, HloOp &op,
                                    ValueRange inputs, int64_t axis,
                                    OpFoldResult length = {}) {
  Block *body = op.getBody(2 * inputs.size(), 1);
  if (!op.require(op.ok() && areAxes(axis, rankOf(inputs[0])) &&
                      succeeded(verifyCompatibleShapes(inputs.getTypes())),
                  "inputs of one shape, and one of their axes"))
    return std::nullopt;
  Shape shape = b.shapeOf(inputs[0]);
  b.require(shape[axis], arith::CmpIPredicate::sle, b.getIndexAttr(INT32_MAX),
            "a sorted row has 2^31 elements or more");
  SmallVector<Value> fields = {b.make<IotaOp>(axis, b.getI32Type(), shape)};
  // For each input its field, or 0 if it has none.
  SmallVector<size_t> numbers;
  for (auto [number, input] : llvm::enumerate(inputs)) {
    bool isKey = !body->getArgument(2 * number).use_empty() ||
                 !body->getArgument(2 * number + 1).use_empty();
    numbers.push_back(isKey ? fields.size() : 0);
    if (isKey)
      fields.push_back(
          b.convertElements(input, getFieldType(elementOf(input))));
  }

  auto compare = [&](ScalarBuilder &s, ValueRange lhs, ValueRange rhs) {
    SmallVector<Value> arguments;
    SmallVector<Type> types;
    for (auto [input, number] : llvm::zip_equal(inputs, numbers))
      for (Value field : {lhs[number], rhs[number]}) {
        types.push_back(elementOf(input));
        arguments.push_back(
            s.convert(field, elementOf(fields[number]), types.back()));
      }
    return s.convert(evaluateBody(s, op, *body, arguments, types)[0],
                     s.getI1Type());
  };
  // Padding has the position -1.
  auto less = [&](ScalarBuilder &s, ValueRange lhs, ValueRange rhs) {
    Value wasBefore = s.compare(lhs[0], Relation::Lt, rhs[0], true);
    Value isLess = compare(s, lhs, rhs);
    Value isFirst = s.select(wasBefore, s.invert(compare(s, rhs, lhs)), isLess);
    Value hasPadding = s.compare(s.either(lhs[0], rhs[0]), Relation::Lt, 0.0);
    return s.select(hasPadding, wasBefore, isFirst);
  };
  Order order{less, {b.getI32IntegerAttr(-1)}};
  for (Value field : ArrayRef(fields).drop_front())
    order.padding.push_back(b.getZeroAttr(getBodyType(field.getType())));
  SmallVector<Value> sorted = sortItems(b, fields, axis, order);
  for (Value &field : sorted)
    field = takeFirst(b, field, axis, length ? length : shape[axis]);

  SmallVector<Value> results;
  for (auto [input, number] : llvm::zip_equal(inputs, numbers))
    results.push_back(number
                          ? b.convertElements(sorted[number], elementOf(input))
                          : b.gatherAlong(input, axis, sorted[0]));
  return results;
}

Replacement importSort(PrimitiveBuilder &b, HloOp &op) {
  int64_t axis = op.getInteger("dimension", -1);
  return sortByComparator(b, op, op->getOperands(),
                          axis < 0 ? axis + rankOf(op.operand(0)) : axis);
}

/// The exact answer meets any target for the recall.
Replacement importApproxTopK(PrimitiveBuilder &b, HloOp &op) {
  auto config =
      dyn_cast_if_present<DictionaryAttr>(op.get("mhlo.backend_config"));
  auto dimension =
      config ? config.getAs<IntegerAttr>("reduction_dim") : nullptr;
  int64_t axis =
      dimension ? dimension.getValue().trySExtValue().value_or(-1) : -1;
  RankedTensorType type = op.getType();
  if (!op.require(areAxes(axis, type.getRank()) && !type.isDynamicDim(axis),
                  "a 'reduction_dim' along which the result is static"))
    return std::nullopt;
  return sortByComparator(b, op, op->getOperands().take_front(2), axis,
                          b.getIndexAttr(type.getDimSize(axis)));
}

Replacement importTopK(PrimitiveBuilder &b, HloOp &op) {
  Value input = op.operand(0);
  int64_t axis = rankOf(input) - 1;
  OpFoldResult length = op->getNumOperands() > 1
                            ? getSizes(b, op, 1, 1)[0]
                            : asShape(b, op.getInteger("k"))[0];
  if (!op.require(axis >= 0, "an operand with an axis"))
    return std::nullopt;
  Type type = elementOf(input);
  Value keys = input;
  if (isa<FloatType>(type))
    keys = b.map(input, b.getIntegerType(type.isF64() ? 64 : 32),
                 [&](ScalarBuilder &s, ValueRange x) {
                   return getTotalOrderKey(
                       s, s.convert(x[0], getComputeType(type)));
                 });
  std::optional<int64_t> known = getConstantIntValue(length);
  if (!op.require(known.value_or(0) >= 0, "a 'k' that is not negative"))
    return std::nullopt;
  Value positions = takeFirst(
      b, buildSort(b, keys, axis, {true, known, {}}).positions, axis, length);
  return SmallVector<Value>{b.gatherAlong(input, axis, positions), positions};
}

} // namespace mlir::fuse::hlo
