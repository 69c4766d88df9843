// Ops that are made of several reductions over the same rows.

#ifndef MLIR_FUSE_CONVERSION_DECOMPOSE_STATISTICS_H
#define MLIR_FUSE_CONVERSION_DECOMPOSE_STATISTICS_H

#include "Conversion/PrimitiveBuilder.h"

namespace mlir::fuse {

/// The slices of a float tensor along some axes. All work is in f32 or f64, and
/// each result is rounded to the input's type once, unless said otherwise.
class Rows {
public:
  Rows(PrimitiveBuilder &builder, Value input, ArrayRef<int64_t> axes);

  Value mean();
  /// The mean as `variance` finds it, which is exact for a constant row.
  Value centre();
  Value variance(double correction);
  Value standardDeviation(double correction);
  Value logSumExp();
  Value softmax();
  Value logSoftmax();
  /// `x / sqrt(mean(x * x) + epsilon)`, not yet rounded. With `centered`, the
  /// mean is taken off first.
  Value normalized(bool centered, double epsilon);

private:
  Value round(Value tensor) { return b.convertElements(tensor, element); }
  /// `Op` on each element of `tensor` and the value of its row.
  template <typename Op>
  Value withRow(Value tensor, Value row);
  template <typename Op>
  Value each(Value tensor);
  Value sum(Value tensor) { return b.reduce(Combiner::addf, tensor, axes); }
  Value average(Value tensor, double correction = 0);
  Value meanSquare(Value tensor, double correction = 0);
  /// The first or the last element of each row; 0 if there is none.
  Value endOfRow(bool last);
  /// For each row, a value that is near all of its elements if any is.
  Value shift();
  /// False for short rows of a narrower type, whose sums have digits to spare.
  bool needsShift();
  Value deviations();
  Value belowMaximum();

  PrimitiveBuilder &b;
  SmallVector<int64_t> axes;
  Type element, type;
  Value input;
};

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_DECOMPOSE_STATISTICS_H
