// Cumulative ops, in a number of steps that grows with the logarithm of the
// length (the Hillis-Steele scan).

#include "Conversion/FromLinalg/ScalarBody.h"
#include "Conversion/FromStablehlo/Importers.h"

namespace mlir::fuse::hlo {

/// How many partial results a step combines. Each step is one pass over memory.
constexpr int64_t kRadix = 8;

/// After the step of `distance`, each element has combined those less than
/// `distance * kRadix` before it.
static SmallVector<Value> buildStep(PrimitiveBuilder &b, HloOp &op,
                                    Block &region, ValueRange inputs,
                                    int64_t axis, bool reverse,
                                    int64_t distance) {
  Shape shape = b.shapeOf(inputs[0]);
  int64_t extent = typeOf(inputs[0]).getDimSize(axis);
  ScalarBody body(b, shape);
  ScalarBuilder &s = body.scalars;
  SmallVector<Value> sums;
  SmallVector<Type> types;
  for (Value input : inputs) {
    sums.push_back(body.element(input));
    types.push_back(elementOf(input));
  }
  SmallVector<Type> twice = llvm::to_vector(llvm::concat<Type>(types, types));
  Value position = body.element(b.positions(shape, axis));
  for (int64_t i = 1; i < kRadix && i <= (extent - 1) / distance; ++i) {
    int64_t gap = i * distance;
    Shape offsets(shape.size(), b.getIndexAttr(0));
    offsets[axis] = b.getIndexAttr(reverse ? -gap : gap);
    SmallVector<Value> arguments;
    for (Value input : inputs)
      arguments.push_back(body.element(
          b.update(b.zeros(elementOf(input), shape), input, offsets)));
    arguments.insert(reverse ? arguments.begin() : arguments.end(),
                     sums.begin(), sums.end());
    SmallVector<Value> next = evaluateBody(s, op, region, arguments, twice);
    Value exists = reverse ? s.compare(position, Relation::Lt, extent - gap)
                           : s.compare(position, Relation::Ge, gap);
    for (auto [sum, value] : llvm::zip(sums, next))
      sum = s.select(exists, s.convert(value, sum.getType()), sum);
  }
  return body.materialize(sums, types);
}

Replacement buildScan(PrimitiveBuilder &b, HloOp &op, Block &body,
                      ValueRange inputs, int64_t axis, bool reverse) {
  SmallVector<Value> sums(inputs);
  int64_t extent = typeOf(inputs[0]).getDimSize(axis);
  for (int64_t distance = 1; distance < extent;
       distance = std::min(distance, extent / kRadix + 1) * kRadix)
    sums = buildStep(b, op, body, sums, axis, reverse, distance);
  return sums;
}

/// The region takes slices of the inputs and the carries, and returns slices of
/// the outputs and the next carries. In a cumulative op these two are the same.
Replacement importScan(PrimitiveBuilder &b, HloOp &op) {
  size_t count = op->getNumOperands() / 2;
  Block *body = op.getBody(op->getRegion(0), 2 * count, 2 * count);
  int64_t axis = op.getInteger("dimension");
  bool reverse = op.getText("is_reverse") == "true";
  if (!op.require(count == 1 && op->getNumOperands() == 2 &&
                      op->getNumResults() == 2 &&
                      op.getText("is_associative") == "true" && op.ok() &&
                      llvm::all_equal(body->back().getOperands()),
                  "an associative scan of one input that returns its carry"))
    return std::nullopt;
  Value input = op.operand(0), init = op.operand(1);
  int64_t rank = rankOf(input);
  if (!op.require(areAxes(axis, rank) && rankOf(init) == rank - 1 &&
                      elementOf(init) == elementOf(input) &&
                      typeOf(input).getDimSize(axis) > 0,
                  "an axis of static length, and an init like a slice"))
    return std::nullopt;

  Value sums = buildScan(b, op, *body, input, axis, reverse)->front();
  Shape shape = b.shapeOf(input);
  Type type = elementOf(input);
  Value output = b.map({sums, b.spread(init, otherAxes(rank, axis), shape)},
                       type, [&](ScalarBuilder &s, ValueRange x) {
                         Value sum = evaluateBody(
                             s, op, *body, x, SmallVector<Type>(2, type))[0];
                         return s.convert(sum, type);
                       });
  Shape offsets(rank, b.getIndexAttr(0)), steps(rank, b.getIndexAttr(1));
  if (!reverse)
    offsets[axis] = b.getIndexAttr(typeOf(input).getDimSize(axis) - 1);
  shape[axis] = b.getIndexAttr(1);
  Value last = b.slice(output, offsets, shape, steps);
  shape.erase(shape.begin() + axis);
  return SmallVector<Value>{output, b.reshape(last, shape)};
}

} // namespace mlir::fuse::hlo
