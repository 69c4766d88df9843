// StableHLO's reductions and matrix products.

#include "Conversion/FromLinalg/Reductions.h"
#include "Analysis/Cost.h"
#include "Conversion/Decompose/Decompose.h"
#include "Conversion/FromStablehlo/Importers.h"

namespace mlir::fuse::hlo {

Replacement buildReduce(PrimitiveBuilder &b, HloOp &op, Block &region,
                        ValueRange inputs, ValueRange inits,
                        ArrayRef<int64_t> axes, Value mask) {
  TypeRange yielded = region.back().getOperandTypes();
  ScalarBody body(b, b.shapeOf(inputs[0]));
  SmallVector<Accumulator> accumulators;
  SmallVector<Value> arguments;
  SmallVector<Type> types;
  for (auto [init, type] : llvm::zip(inits, yielded)) {
    Value start = b.convertElements(init, getElementTypeOrSelf(type));
    Value current = axes.empty() ? body.element(start) : body.accumulator(type);
    accumulators.push_back({current, {}, start});
    arguments.push_back(current);
    types.push_back(elementOf(start));
  }
  for (Value input : inputs) {
    arguments.push_back(body.element(input));
    types.push_back(elementOf(input));
  }
  SmallVector<Value> next =
      evaluateBody(body.scalars, op, region, arguments, types);
  if (!op.ok())
    return std::nullopt;
  // The region of a scan returns each value twice.
  next.truncate(inits.size());
  Value takesPart = mask ? body.element(mask) : Value();
  for (auto [accumulator, value] : llvm::zip_equal(accumulators, next)) {
    if (mask)
      value = body.scalars.select(takesPart, value, accumulator.current);
    accumulator.next = value;
  }
  if (axes.empty())
    return body.materialize(next, ArrayRef(types).take_front(next.size()));
  return reduceAccumulators(body, accumulators, axes);
}

Replacement importReduce(PrimitiveBuilder &b, HloOp &op) {
  size_t count = op->getNumResults();
  Block *body = op.getBody(2 * count, count);
  Integers axes = op.getList("dimensions");
  llvm::sort(axes);
  if (!op.require(op->getNumOperands() == 2 * count,
                  "an input and an init for each result"))
    return std::nullopt;
  ValueRange inputs = op->getOperands().take_front(count);
  op.require(areAxes(axes, rankOf(inputs[0])), "distinct axes of the inputs");
  op.require(succeeded(verifyCompatibleShapes(inputs.getTypes())),
             "inputs of one shape");
  Shape shape;
  for (int64_t axis : otherAxes(rankOf(inputs[0]), axes))
    shape.push_back(b.extentOf(inputs[0], axis));
  SmallVector<Value> inits;
  for (Value init : op->getOperands().take_back(count))
    if (op.require(rankOf(init) == 0, "0-d inits"))
      inits.push_back(b.spread(init, {}, shape));
  return op.ok() ? buildReduce(b, op, *body, inputs, inits, axes)
                 : std::nullopt;
}

void warnIfQuadratic(PrimitiveBuilder &b, HloOp &op,
                     ArrayRef<OpFoldResult> shape) {
  // At a billion comparisons a second, this is a minute of one CPU core.
  constexpr double mostComparisons = 6e10;
  double comparisons = 1;
  for (OpFoldResult extent : shape)
    comparisons *= static_cast<double>(getConstantIntValue(extent).value_or(1));
  if (comparisons > mostComparisons)
    b.emitWarning() << "'" << op.getName() << "' compares all pairs, which is "
                    << static_cast<int64_t>(std::min(comparisons / 1e9, 1e18))
                    << " billion comparisons here";
}

Value buildContraction(PrimitiveBuilder &b, Value lhs, Value rhs,
                       ArrayRef<int64_t> axes, Type result) {
  Type type = isa<FloatType>(result) ? getComputeType(result)
              : result.isInteger(64) ? b.getI64Type()
                                     : b.getI32Type();
  // A narrow result does not make the operands narrow.
  for (Type operand : {elementOf(lhs), elementOf(rhs)})
    if (isa<FloatType>(operand) && !type.isF64())
      type = getComputeType(operand);
  return b.convertElements(buildSumOfProducts(b, {lhs, rhs}, type, axes),
                           result);
}

/// Rounds the operand `name` if the op's algorithm asks for 16-bit floats, as
/// JAX's gradient of attention does. Any other algorithm gets exact products.
static Value roundOperand(PrimitiveBuilder &b, HloOp &op, Value operand,
                          const std::string &name) {
  std::string algorithm = op.getText("algorithm");
  auto says = [&](const std::string &field) {
    return StringRef(algorithm).contains(field + ",");
  };
  if (!isa<FloatType>(elementOf(operand)) || bytesOf(operand.getType()) <= 2 ||
      !says("num_primitive_operations=1"))
    return operand;
  if (says(name + "_precision_type=bf16"))
    return b.convertElements(operand, b.getBF16Type());
  if (says(name + "_precision_type=f16"))
    return b.convertElements(operand, b.getF16Type());
  return operand;
}

/// Both operands are viewed over (batch..., rows..., columns..., inner...).
Replacement importDot(PrimitiveBuilder &b, HloOp &op) {
  struct Side {
    Value tensor;
    Integers batch, inner, free;
  };
  auto read = [&](unsigned operand, const std::string &name) {
    constexpr StringLiteral numbers = "dot_dimension_numbers";
    Side side{roundOperand(b, op, op.operand(operand), name),
              op.getField(numbers, name + "_batching_dimensions"),
              op.getField(numbers, name + "_contracting_dimensions")};
    Integers named = join(side.batch, side.inner);
    op.require(areAxes(named, rankOf(side.tensor)), "distinct axes of " + name);
    side.free = otherAxes(rankOf(side.tensor), named);
    return side;
  };
  Side lhs = read(0, "lhs"), rhs = read(1, "rhs");
  if (!op.require(lhs.batch.size() == rhs.batch.size() &&
                      lhs.inner.size() == rhs.inner.size(),
                  "as many batch and contracting axes in lhs as in rhs"))
    return std::nullopt;

  Shape shape;
  auto addAxes = [&](const Side &side, ArrayRef<int64_t> axes) {
    return llvm::map_to_vector(axes, [&](int64_t axis) {
      shape.push_back(b.extentOf(side.tensor, axis));
      return std::ssize(shape) - 1;
    });
  };
  Integers batch = addAxes(lhs, lhs.batch), rows = addAxes(lhs, lhs.free);
  Integers columns = addAxes(rhs, rhs.free), inner = addAxes(lhs, lhs.inner);
  auto view = [&](const Side &side, ArrayRef<int64_t> free) {
    Integers places(rankOf(side.tensor));
    for (auto [axis, place] : llvm::zip_equal(
             join(side.batch, side.free, side.inner), join(batch, free, inner)))
      places[axis] = place;
    return b.spread(side.tensor, places, shape);
  };
  Value left = view(lhs, rows);
  return replaceWith(buildContraction(b, left, view(rhs, columns), inner,
                                      op.getType().getElementType()));
}

} // namespace mlir::fuse::hlo
