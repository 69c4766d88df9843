// Cumulative ops, in a number of steps that grows with the logarithm of the
// length (the Hillis-Steele scan).

#include "Conversion/FromStablehlo/Importers.h"

namespace mlir::fuse::hlo {

/// How many partial results a step combines. Each step is one pass over memory.
constexpr int64_t kRadix = 16;

/// Each step is a reduction, which fusion does not repeat for each of its uses:
///
///   sum[i] += reduce sum[i - (k + 1) * distance] over [k]
Value buildScan(PrimitiveBuilder &b, HloOp &op, Block &body, Value input,
                int64_t axis, bool reverse, Value segments) {
  int64_t rank = rankOf(input), extent = typeOf(input).getDimSize(axis);
  Type element = elementOf(input), i1 = b.getI1Type();
  Shape line = {b.getIndexAttr(extent)};
  for (int64_t distance = 1; distance < extent && op.ok();
       distance = std::min(distance, extent / kRadix + 1) * kRadix) {
    int64_t count = std::min(kRadix - 1, (extent - 1) / distance);
    Shape shape = b.shapeOf(input);
    shape.push_back(b.getIndexAttr(count));
    // `tensor` at the earlier positions; its axes lie along `axes`.
    auto lookBack = [&](Value tensor, ArrayRef<int64_t> axes) {
      Shape none(axes.size(), b.getIndexAttr(0)), margin = none;
      IndexMap map;
      for (auto [to, amount] : llvm::zip_equal(axes, margin)) {
        AffineExpr index = b.getAffineDimExpr(to);
        if (to == axis) {
          amount = b.getIndexAttr(count * distance);
          AffineExpr gap = (b.getAffineDimExpr(rank) + 1) * distance;
          index = reverse ? index + gap : index + count * distance - gap;
        }
        map.results.push_back(index);
      }
      Value zero = b.constant(elementOf(tensor), 0);
      return b.view(
          b.pad(tensor, zero, reverse ? none : margin, reverse ? margin : none),
          map, shape);
    };
    Value exists = lookBack(b.full(b.constant(i1, 1), i1, line), axis);
    if (segments)
      exists = b.map(
          {exists, lookBack(segments, axis), b.spread(segments, axis, shape)},
          i1, [](ScalarBuilder &s, ValueRange x) {
            return s.both(x[0], s.compare(x[1], Relation::Eq, x[2]));
          });
    if (Replacement sums =
            buildReduce(b, op, body, lookBack(input, otherAxes(rank, {})),
                        input, rank, exists))
      input = b.convertElements(sums->front(), element);
  }
  return input;
}

/// The region takes slices of the inputs and the carries, and returns slices of
/// the outputs and the next carries. In a cumulative op these two are the same.
Replacement importScan(PrimitiveBuilder &b, HloOp &op) {
  Block *body = op.getBody(2, 2);
  int64_t axis = op.getInteger("dimension");
  bool reverse = op.getText("is_reverse") == "true";
  if (!op.require(op.ok() && op.getText("is_associative") == "true" &&
                      llvm::all_equal(body->back().getOperands()),
                  "an associative scan that returns its carry"))
    return std::nullopt;
  Value input = op.operand(0), init = op.operand(1);
  int64_t rank = rankOf(input);
  if (!op.require(areAxes(axis, rank) && rankOf(init) == rank - 1 &&
                      elementOf(init) == elementOf(input) &&
                      typeOf(input).getDimSize(axis) > 0,
                  "an axis of static length, and an init like a slice"))
    return std::nullopt;

  Value sums = buildScan(b, op, *body, input, axis, reverse);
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
