// How an index changes from one lane of a vector to the next.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_LANES_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_LANES_H

#include "Analysis/Index.h"

namespace mlir::fuse::kernel {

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

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_LANES_H
