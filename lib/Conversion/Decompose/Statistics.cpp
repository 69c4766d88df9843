// Ops that are made of several reductions over the same rows.

#include "Conversion/Decompose/Statistics.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

namespace mlir::fuse {

Rows::Rows(PrimitiveBuilder &builder, Value input, ArrayRef<int64_t> axes)
    : b(builder), axes(axes), element(elementOf(input)),
      type(getComputeType(element)), input(b.convertElements(input, type)) {}

template <typename Op>
Value Rows::withRow(Value tensor, Value row) {
  Value spread =
      b.spread(row, otherAxes(rankOf(input), axes), b.shapeOf(input));
  return b.map({tensor, spread}, type, [](ScalarBuilder &s, ValueRange x) {
    return s.make<Op>(x[0], x[1]);
  });
}

template <typename Op>
Value Rows::each(Value tensor) {
  return b.map(tensor, type,
               [](ScalarBuilder &s, ValueRange x) { return s.make<Op>(x[0]); });
}

Value Rows::average(Value tensor, double correction) {
  OpFoldResult count = b.countOf(b.shapeOf(input), axes);
  return b.map(sum(tensor), type, [&](ScalarBuilder &s, ValueRange x) {
    Value divisor;
    if (std::optional<int64_t> known = getConstantIntValue(count)) {
      divisor = s.constant(
          type, std::max(static_cast<double>(*known) - correction, 0.0));
    } else {
      divisor = s.convert(cast<Value>(count), type);
      if (correction != 0) {
        divisor = s.sub(divisor, s.constant(type, correction));
        divisor = s.make<arith::MaximumFOp>(divisor, s.constant(type, 0));
      }
    }
    return s.make<arith::DivFOp>(x[0], divisor);
  });
}

Value Rows::meanSquare(Value tensor, double correction) {
  Value squares = b.map(tensor, type, [](ScalarBuilder &s, ValueRange x) {
    return s.mul(x[0], x[0]);
  });
  return average(squares, correction);
}

Value Rows::endOfRow(bool last) {
  Shape shape = b.shapeOf(input), offsets(shape.size(), b.getIndexAttr(0));
  for (int64_t axis : axes) {
    if (last)
      offsets[axis] = b.compute<arith::SubIOp>(b.getIndexAttr(1), shape[axis]);
    shape[axis] = b.getIndexAttr(1);
  }
  // Unlike a slice, an update allows the row to be empty.
  Value end = b.update(b.zeros(type, shape), input, offsets);
  Shape rows;
  for (int64_t axis : otherAxes(rankOf(input), axes))
    rows.push_back(shape[axis]);
  return b.reshape(end, rows);
}

/// The "shifted data" algorithm. A sum of values far from zero loses the digits
/// in which they differ, and even the mean of equal values is off. Their
/// differences from one of them are exact, and small.
///
/// The shift is the median of 0 and the two ends of the row, so that one
/// outlier does not become it and cost the other elements their digits.
Value Rows::shift() {
  Value ends[] = {endOfRow(/*last=*/false), endOfRow(/*last=*/true)};
  return b.map(ends, type, [&](ScalarBuilder &s, ValueRange x) {
    auto choose = [&](Value first, Relation relation, Value second) {
      return s.select(s.compare(first, relation, second), first, second);
    };
    Value zero = s.constant(type, 0);
    Value low = choose(x[0], Relation::Lt, x[1]);
    Value high = choose(x[0], Relation::Gt, x[1]);
    Value median = choose(low, Relation::Gt, choose(high, Relation::Lt, zero));
    // An infinite shift would make NaN of an infinite mean.
    return s.select(
        s.compare(s.make<math::AbsFOp>(median), Relation::Lt, INFINITY), median,
        zero);
  });
}

bool Rows::needsShift() {
  auto precisionOf = [](Type number) {
    return APFloat::semanticsPrecision(
        cast<FloatType>(number).getFloatSemantics());
  };
  Type original = type;
  if (auto map = input.getDefiningOp<MapOp>()) {
    Value yielded = map.getBody()->back().getOperand(
        cast<OpResult>(input).getResultNumber());
    if (auto widened = yielded.getDefiningOp<arith::ExtFOp>())
      original = widened.getIn().getType();
  }
  std::optional<int64_t> count =
      getConstantIntValue(b.countOf(b.shapeOf(input), axes));
  return !count || *count > int64_t{1}
                                << (precisionOf(type) - precisionOf(original));
}

Value Rows::deviations() {
  Value shifted = needsShift() ? withRow<arith::SubFOp>(input, shift()) : input;
  return withRow<arith::SubFOp>(shifted, average(shifted));
}

Value Rows::belowMaximum() {
  return withRow<arith::SubFOp>(input,
                                b.reduce(Combiner::maximumf, input, axes));
}

Value Rows::mean() { return round(average(input)); }

Value Rows::centre() {
  if (!needsShift())
    return mean();
  Value by = shift();
  Value terms[] = {by, average(withRow<arith::SubFOp>(input, by))};
  return round(b.map(terms, type, [](ScalarBuilder &s, ValueRange x) {
    return s.add(x[0], x[1]);
  }));
}

Value Rows::variance(double correction) {
  return round(meanSquare(deviations(), correction));
}

Value Rows::standardDeviation(double correction) {
  return round(each<math::SqrtOp>(meanSquare(deviations(), correction)));
}

Value Rows::logSumExp() {
  Value maximum = b.reduce(Combiner::maximumf, input, axes);
  Value total = sum(each<math::ExpOp>(withRow<arith::SubFOp>(input, maximum)));
  // An infinite maximum is the answer, and would make the sum NaN.
  return round(
      b.map({maximum, total}, type, [](ScalarBuilder &s, ValueRange x) {
        Value infinite =
            s.compare(s.make<math::AbsFOp>(x[0]), Relation::Eq, INFINITY);
        return s.select(infinite, x[0], s.add(s.make<math::LogOp>(x[1]), x[0]));
      }));
}

Value Rows::softmax() {
  Value weights = each<math::ExpOp>(belowMaximum());
  return round(withRow<arith::DivFOp>(weights, sum(weights)));
}

Value Rows::logSoftmax() {
  Value shifted = belowMaximum();
  Value total = sum(each<math::ExpOp>(shifted));
  return round(withRow<arith::SubFOp>(shifted, each<math::LogOp>(total)));
}

Value Rows::normalized(bool centered, double epsilon) {
  Value values = centered ? deviations() : input;
  Value scale =
      b.map(meanSquare(values), type, [&](ScalarBuilder &s, ValueRange x) {
        return s.make<math::RsqrtOp>(s.add(x[0], s.constant(type, epsilon)));
      });
  return withRow<arith::MulFOp>(values, scale);
}

} // namespace mlir::fuse
