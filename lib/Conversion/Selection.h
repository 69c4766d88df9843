// Reductions that pick one element: min, max, argmin and argmax.

#ifndef MLIR_FUSE_CONVERSION_SELECTION_H
#define MLIR_FUSE_CONVERSION_SELECTION_H

#include "Conversion/PrimitiveBuilder.h"

#include <optional>

namespace mlir::fuse {

/// Which element is the best.
struct Ranking {
  enum class Nan : uint8_t {
    Wins,
    Ignored,
    /// The value becomes NaN, and the index stays what it was until then.
    Stops,
  };
  enum class Tie : uint8_t { First, Last, LowestIndex, HighestIndex };

  bool largest = true;
  bool isUnsigned = false;
  Nan nan = Nan::Wins;
  Tie tie = Tie::First;
  /// Between NaNs, where they win.
  Tie nanTie = Tie::First;

  /// The min or max of keys of `type` that lets a NaN through.
  Combiner getCombiner(Type type) const;
};

struct Best {
  Value key, position;
  /// Null unless indices were given.
  Value index;
  /// The position where no element took part.
  TypedAttr nowhere;
  /// With `Nan::Stops`: where the first NaN is, or the largest integer.
  Value firstNan;
};

/// The best of `keys` along `axes`. `indices` is optional, and is needed only
/// for ties that it decides.
Best reduceToBest(PrimitiveBuilder &builder, Value keys, Value indices,
                  ArrayRef<int64_t> axes, const Ranking &ranking);

/// A step that either keeps its accumulators or takes `key` and `index`.
struct Selection {
  Ranking ranking;
  Value key, index;
  /// Whether an accumulator that starts as NaN stays so.
  bool keepsNan = true;
};

/// Decides whether the step from `best` to `nextBest`, and from the optional
/// `where` to `nextWhere`, is a selection. Such a step only compares, so
/// running it on each possible order of its operands shows all that it does,
/// however a front end spelled it. `isCarried` tells what depends on the
/// accumulators.
std::optional<Selection> matchSelection(Value best, Value nextBest, Value where,
                                        Value nextWhere,
                                        function_ref<bool(Value)> isCarried);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_SELECTION_H
