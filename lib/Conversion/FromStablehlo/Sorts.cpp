// Sorting by counting: an element's place is the number of those that come
// before it. That is stable, needs no control flow, and takes n^2 comparisons.

#include "Conversion/FromStablehlo/Importers.h"

namespace mlir::fuse::hlo {

SmallVector<Value> buildSort(PrimitiveBuilder &b, HloOp &op, ValueRange inputs,
                             int64_t axis, OpFoldResult length, Less less) {
  // A pair is an element along `axis` and another along a new last axis.
  int64_t rank = rankOf(inputs[0]);
  Shape pairs = b.shapeOf(inputs[0]);
  pairs.push_back(pairs[axis]);
  warnIfQuadratic(b, op, pairs);
  Integers own = otherAxes(rank, {}), other = own;
  other[axis] = rank;
  SmallVector<Value> operands = {b.positions(pairs, axis),
                                 b.positions(pairs, rank)};
  for (ArrayRef<int64_t> axes : {own, other})
    for (Value input : inputs)
      operands.push_back(b.spread(input, axes, pairs));
  Type type = elementOf(operands[0]);
  Value precedes = b.map(operands, type, [&](ScalarBuilder &s, ValueRange x) {
    ValueRange element = x.slice(2, inputs.size());
    ValueRange another = x.take_back(inputs.size());
    Value isLess = less(s, another, element);
    Value isNoMore = s.invert(less(s, element, another));
    Value wasBefore = s.compare(x[1], Relation::Lt, x[0]);
    return s.convert(s.select(wasBefore, isNoMore, isLess), type);
  });
  Value places = b.reduce(Combiner::addi, precedes, rank);

  // Inverts the permutation. A comparator that is no order gives none, and the
  // origins are then still within the input.
  pairs[axis] = length;
  Value candidates =
      b.map({b.spread(places, other, pairs), b.make<IotaOp>(axis, type, pairs),
             b.make<IotaOp>(rank, type, pairs)},
            type, [](ScalarBuilder &s, ValueRange x) {
              Value matches = s.compare(x[0], Relation::Eq, x[1]);
              return s.select(matches, x[2], s.like(x[2], 0));
            });
  Value origins = b.reduce(Combiner::maxu, candidates, rank);

  IndexMap map;
  for (int64_t index : own)
    map.results.push_back(index == axis ? AffineExpr()
                                        : b.getAffineDimExpr(index));
  SmallVector<Value> results;
  for (Value input : inputs)
    results.push_back(b.gather(input, map, origins));
  results.push_back(origins);
  return results;
}

/// The first `length` elements by the op's comparator; all if that is null.
static Replacement sortByComparator(PrimitiveBuilder &b, HloOp &op,
                                    ValueRange inputs, int64_t axis,
                                    OpFoldResult length = {}) {
  Block *body = op.getBody(2 * inputs.size(), 1);
  if (!op.require(areAxes(axis, rankOf(inputs[0])) &&
                      succeeded(verifyCompatibleShapes(inputs.getTypes())),
                  "inputs of one shape, and one of their axes"))
    return std::nullopt;
  auto less = [&](ScalarBuilder &s, ValueRange lhs, ValueRange rhs) {
    SmallVector<Value> arguments;
    SmallVector<Type> types;
    for (auto [input, first, second] : llvm::zip_equal(inputs, lhs, rhs)) {
      arguments.append({first, second});
      types.append(2, elementOf(input));
    }
    return s.convert(evaluateBody(s, op, *body, arguments, types)[0],
                     s.getI1Type());
  };
  SmallVector<Value> results = buildSort(
      b, op, inputs, axis, length ? length : b.extentOf(inputs[0], axis), less);
  results.pop_back();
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
  auto isLarger = [&](ScalarBuilder &s, ValueRange lhs, ValueRange rhs) {
    Value first = getTotalOrderKey(s, lhs[0]);
    return s.compare(first, Relation::Gt, getTotalOrderKey(s, rhs[0]),
                     isUnsignedElement(elementOf(input)));
  };
  SmallVector<Value> results = buildSort(b, op, input, axis, length, isLarger);
  results[1] = b.convertElements(results[1], b.getI32Type());
  return results;
}

} // namespace mlir::fuse::hlo
