// How an index changes from one lane of a vector to the next.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_LANES_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_LANES_H

#include "Analysis/Index.h"
#include "mlir/IR/Builders.h"

namespace mlir::fuse {

struct LanePattern {
  enum Kind { Uniform, Ascending, Descending, Scattered };
  Kind kind = Scattered;
  /// Divides the lowest lane's value; at most the width.
  int64_t alignment = 1;
  bool isContiguous() const { return kind == Ascending || kind == Descending; }
  bool operator==(const LanePattern &) const = default;
};

/// Vectors of `width` lanes along the variable `axis`. They start at multiples
/// of the width or, given `rowStart`, where that plus the axis is one.
class Lanes {
public:
  Lanes(Index axis, int64_t width, Index rowStart = {});
  LanePattern classify(Index index);
  /// Whether `condition >= 0` has one answer in all lanes.
  bool agreeOn(Index condition);

private:
  int64_t width;
  Index lane, aligned;
  Substitution toLanes;
};

/// `type`, or its element type, with `width` lanes; a scalar for 1.
Type withLanes(Type type, int64_t width);
int64_t lanesOf(Value value);
/// Broadcasts a scalar to `width` lanes.
Value widen(OpBuilder &builder, Location loc, Value value, int64_t width);
/// One lane of a vector; a scalar is the same in all.
Value laneOf(OpBuilder &builder, Location loc, Value value, int64_t lane);

} // namespace mlir::fuse

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_LANES_H
