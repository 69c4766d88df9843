// What the parts of a tiled kernel's code share: arithmetic on positions, the
// workgroup's place in the grid, and its memory.

#ifndef MLIR_FUSE_TRANSFORMS_MATMUL_WORKGROUP_H
#define MLIR_FUSE_TRANSFORMS_MATMUL_WORKGROUP_H

#include "Analysis/TileChoice.h"
#include "Transforms/Matmul/Matmul.h"

namespace mlir::fuse::matmul {

using Values = SmallVector<Value>;

/// An integer of the kernel; its operators emit code. Dividends are not
/// negative.
struct Number {
  Number constant(int64_t other) const;
  Number operator+(Number other) const;
  Number operator-(Number other) const;
  Number operator*(Number other) const;
  Number operator/(Number other) const;
  Number operator%(Number other) const;
  Number operator^(Number other) const;
  Number operator+(int64_t other) const { return *this + constant(other); }
  Number operator-(int64_t other) const { return *this + -other; }
  Number operator*(int64_t other) const { return *this * constant(other); }
  Number operator/(int64_t other) const { return *this / constant(other); }
  Number operator%(int64_t other) const { return *this % constant(other); }
  Number min(Number other) const;
  Value isBelow(Number other) const;
  /// This if `condition` holds or is null, and else 0.
  Number onlyIf(Value condition) const;

  ImplicitLocOpBuilder *b = nullptr;
  Value value;
};

/// An element of a factor's tile: along M or N, and along K.
template <typename T>
struct Place {
  T line, k;
};

/// How a factor's tile lies in memory. It is cut into panels whose rows have
/// `run` adjacent elements. If `swizzle` is above 1, the 16-byte pieces of a
/// row are permuted by the number of its 128-byte line, so that a column meets
/// every bank. That is the layout that `wgmma` reads.
struct Panels {
  /// In bytes. The two places are added, and must have no bit in common.
  Number offset(Place<Number> own, Place<int64_t> fixed) const;
  int64_t distanceTo(Place<int64_t> fixed) const;

  bool alongK;
  int64_t rows, run, swizzle, elementBytes, start;
};

class Workgroup {
public:
  explicit Workgroup(Draft &draft);

  Number constant(int64_t value) { return zero.constant(value); }
  Number size(Index index);
  /// How much of the tile along M or N lies inside the extent.
  Number inside(unsigned side);
  bool isRagged(unsigned axis) const;
  int64_t waveSize(unsigned side) const {
    return tiling.tile[side] / tiling.waves[side];
  }
  Values loop(Number begin, Number end, int64_t step, ValueRange carried,
              function_ref<Values(Number, ValueRange)> body);
  void loop(Number begin, Number end, int64_t step,
            function_ref<void(Number)> body);

  /// Workgroup memory, at offsets in bytes.
  Value load(Type type, Number offset);
  void store(Value value, Number offset);
  /// The 32-bit address of a byte of a GPU's workgroup memory.
  Value addressOf(Number offset);

  Draft &draft;
  ImplicitLocOpBuilder b;
  Schedule schedule;
  const Tiling &tiling = schedule.tiling;
  ContractOp contraction;
  std::array<Slice, 3> slices;
  DenseMap<Operation *, AxisSet> variation;
  Type factorType, sumType;
  int64_t factorBytes, sumBytes;
  Footprint footprint;
  std::array<Panels, 2> panels;

  Number zero, thread;
  /// Where the workgroup starts along each axis, and its tiles along K.
  std::array<Number, Shares + 1> origin;
  Number steps;

private:
  Panels arrange(unsigned side) const;
  void allocate();
  void locate();
  Value pointerTo(Number offset);
  unsigned alignmentOf(Type type) const;

  Value memory;
};

/// A position along M, N and K; the others are the workgroup's.
using Point = std::array<Number, 3>;

/// Instances of the body's ops at some points. Each value is made once for the
/// positions that it varies over, where the builder then stands.
class Instances {
public:
  explicit Instances(Workgroup &group) : group(group) {}

  Value get(Value value, const Point &point);
  void set(Value value, const Point &point, Value instance);
  /// Issues the reads of `slice`, so that they are in flight together.
  void load(const Slice &slice, ArrayRef<Point> points);
  /// Emits the writes and checks of `slice`, if `active` holds or is null.
  void finish(const Slice &slice, const Point &point, Value active = {});

private:
  using Key = std::tuple<Value, Value, Value, Value>;
  Key keyOf(Value value, const Point &point) const;
  Operation *instantiate(Operation *op, const Point &point);

  Workgroup &group;
  DenseMap<Key, Value> known;
};

} // namespace mlir::fuse::matmul

#endif // MLIR_FUSE_TRANSFORMS_MATMUL_WORKGROUP_H
