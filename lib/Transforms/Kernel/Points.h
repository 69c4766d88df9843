// Instances of a kernel's loop-free body at the points that a thread visits.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_POINTS_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_POINTS_H

#include "Transforms/Kernel/Phases.h"

namespace mlir::fuse {

/// From the body's values to those made for one place.
using Instances = DenseMap<Value, Value>;

/// A place along one axis, with the values that vary along that axis alone.
struct Coordinate {
  Value position;
  /// Null if always. An idle thread works on a valid position too, so that its
  /// loads need no branch; only what it would store or accumulate is dropped.
  Value active;
  int64_t lanes = 1;
  /// Its place in workgroup memory; null if it has none.
  Value slot;
  Instances values = Instances();
};

struct Point {
  Coordinate *row = nullptr, *inner = nullptr;
  Instances values = Instances();
};

/// Every pairing of some rows with some inner coordinates.
struct Tile {
  Tile(MutableArrayRef<Coordinate> rows, MutableArrayRef<Coordinate> inners);
  Point &at(size_t row, size_t inner) { return points[row * width + inner]; }
  /// The points that share coordinate `index` of the axis other than `axis`.
  SmallVector<Point *> along(unsigned axis, size_t index);

  size_t height, width;
  SmallVector<Point> points;
};

/// Makes each value once in the widest scope that it is the same throughout.
/// It emits where the builder stands, so a caller must ask for outer values
/// before it opens a loop or a branch.
class PointEmitter {
public:
  PointEmitter(Draft &draft, const Phases &phases, ImplicitLocOpBuilder &b,
               Value part, Value zero);

  Value get(Value value, Point &point);
  /// Makes those of `ops` whose scope is `scope` at each point of `tile`.
  void prepare(ArrayRef<Operation *> ops, AxisSet scope, Tile &tile);
  /// Issues all loads of `ops`, so that they are in flight together.
  void load(ArrayRef<Operation *> ops, Tile &tile, bool lastUse = false);
  /// Emits a write, if `active` holds or is null, or a check.
  void finish(Operation *sink, Point &point, Value active);
  /// Copies a scalar op of a fold's body, with as many lanes as its operands.
  void cloneWithLanes(Operation *op, Instances &locals);

  /// Lets later passes take the value of `op` from `memory`.
  void hold(Operation *op, Value memory) { memories[op] = memory; }
  bool isStored(Operation *op) const { return stored.contains(op); }
  /// Stores those of `ops` that are held, and notes that they now are.
  void store(ArrayRef<Operation *> ops, Tile &tile);
  void markStored(ArrayRef<Operation *> ops);
  void forgetStored() { stored.clear(); }

  /// Where the instance of `op` at `point` is kept.
  Instances &instancesOf(Operation *op, Point &point);

private:
  Operation *instantiate(Operation *op, Point &point);
  void loadAcross(ReadOp read, Tile &tile);
  int64_t lanesAt(const Point &point) const;
  Value slotOf(const Point &point);

  Draft &draft;
  const Phases &phases;
  ImplicitLocOpBuilder &b;
  Value part, zero;
  Instances uniform;
  DenseMap<Operation *, Value> memories;
  DenseSet<Operation *> stored;
};

/// Runs `body` under `condition`, or at once if that is null.
void emitIf(ImplicitLocOpBuilder &b, Value condition,
            function_ref<void()> body);
/// The same with results, which are `otherwise` if the condition fails.
SmallVector<Value> emitIf(ImplicitLocOpBuilder &b, Value condition,
                          ValueRange otherwise,
                          function_ref<SmallVector<Value>()> body);
/// A loop whose body takes the position and the carried values.
SmallVector<Value>
emitLoop(ImplicitLocOpBuilder &b, Value begin, Value end, int64_t step,
         ValueRange carried,
         function_ref<SmallVector<Value>(Value, ValueRange)> body);
/// Transposes a square of vectors by perfect shuffles.
void transpose(ImplicitLocOpBuilder &b, SmallVector<Value> &square);
/// Both conditions; null stands for true.
Value both(ImplicitLocOpBuilder &b, Value first, Value second);

} // namespace mlir::fuse

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_POINTS_H
