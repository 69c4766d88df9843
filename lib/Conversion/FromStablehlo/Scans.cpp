// Cumulative ops.

#include "Conversion/Decompose/Decompose.h"
#include "Conversion/FromStablehlo/Importers.h"
#include "Conversion/Selection.h"

namespace mlir::fuse::hlo {

std::optional<Combiner> matchCombiner(Block &body, Type element) {
  Operation *op = body.back().getOperand(0).getDefiningOp();
  if (!op || body.getNumArguments() != 2 ||
      elementOf(op->getResult(0)) != element ||
      !std::ranges::is_permutation(llvm::to_vector(op->getOperands()),
                                   SmallVector<Value>(body.getArguments())))
    return std::nullopt;
  bool isFloat = isa<FloatType>(element), isBool = element.isInteger(1);
  if (isNamed(op, "stablehlo.add"))
    return isFloat ? Combiner::addf : isBool ? Combiner::ori : Combiner::addi;
  if (isNamed(op, "stablehlo.multiply"))
    return isFloat ? Combiner::mulf : Combiner::muli;
  Ranking ranking{.largest = isNamed(op, "stablehlo.maximum"),
                  .isUnsigned = isUnsignedElement(element)};
  if (ranking.largest || isNamed(op, "stablehlo.minimum"))
    return ranking.getCombiner(element);
  return std::nullopt;
}

/// A body whose identity is not known gets one: a flag says that a value is
/// there.
static Value scanWithFlags(PrimitiveBuilder &b, HloOp &op, Block &body,
                           Value input, int64_t axis) {
  Type element = elementOf(input), i1 = b.getI1Type();
  auto combine = [&](ScalarBuilder &s, ValueRange x) {
    Value both = evaluateBody(s, op, body, {x[3], x[1]},
                              SmallVector<Type>(2, element))[0];
    Value later = s.select(x[0], s.convert(both, element), x[3]);
    return SmallVector<Value>{s.either(x[0], x[2]),
                              s.select(x[2], later, x[1])};
  };
  return b.scan({b.full(b.constant(i1, 1), i1, b.shapeOf(input)), input}, axis,
                {b.getZeroAttr(i1), b.getZeroAttr(getBodyType(element))},
                combine)[1];
}

Value buildScan(PrimitiveBuilder &b, HloOp &op, Block &body, Value input,
                int64_t axis, bool reverse) {
  Type element = elementOf(input);
  ArrayRef<int64_t> flipped = ArrayRef(axis).take_front(reverse);
  input = buildFlip(b, input, flipped);
  std::optional<Combiner> combiner = matchCombiner(body, element);
  Value sums =
      combiner ? b.scan(*combiner,
                        b.convertElements(input, getComputeType(element)), axis)
               : scanWithFlags(b, op, body, input, axis);
  return buildFlip(b, b.convertElements(sums, element), flipped);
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
