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

/// Lanes that lie at constant distances from an aligned element: shifted,
/// strided, repeated or reversed ones. Whole pieces of memory cover them.
struct Cover {
  /// The number of the piece that holds `lane`, which may be negative.
  int64_t pieceOf(int64_t lane) const {
    return llvm::divideFloorSigned(distances[lane], pieceLanes);
  }
  int64_t countPieces() const;

  /// A multiple of `pieceLanes`, in terms of the vector's number.
  Index base;
  int64_t pieceLanes;
  SmallVector<int64_t> distances;
};

/// Vectors of `width` lanes along the variable `axis`. They start at multiples
/// of the width or, given `rowStart`, where that plus the axis is one.
class Lanes {
public:
  Lanes(Index axis, int64_t width, Index rowStart = {});
  LanePattern classify(Index index);
  /// Whether `condition >= 0` has one answer in all lanes.
  bool agreeOn(Index condition);
  /// `index` at one lane, in terms of the vector's number. This simplifies what
  /// divides the axis.
  Index at(Index index, int64_t number);
  /// Whether `atom` is that number.
  static bool isVectorNumber(const Atom &atom);
  /// With pieces of a divisor of `mostLanes`.
  std::optional<Cover> cover(Index offset, int64_t mostLanes);

private:
  int64_t width;
  Index lane, aligned;
  Substitution toLanes;
};

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_LANES_H
