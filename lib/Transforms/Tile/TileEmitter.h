// Copies of a kernel's loop-free body, at the tiles that its loops visit.

#ifndef MLIR_FUSE_TRANSFORMS_TILE_TILEEMITTER_H
#define MLIR_FUSE_TRANSFORMS_TILE_TILEEMITTER_H

#include "Transforms/Kernel/IndexedKernel.h"
#include "Transforms/Tile/Builders.h"

namespace mlir::fuse::kernel {

/// From the body's values to those made for one place.
using Instances = DenseMap<Value, Value>;
/// From an instance and a wider type to its broadcast.
using Broadcasts = DenseMap<std::pair<Value, Type>, Value>;

/// The stretch of one axis that a tile covers, with the values that vary along
/// that axis alone.
struct Span {
  /// The digits of that axis, and no others.
  Layout layout;
  /// Where this thread's first vector lies, even if it is idle, and the
  /// positions at which it works.
  Number first, positions;
  /// Which positions count; null if all do. An idle thread works on a valid
  /// position too, so that its loads need no branch. Only what it would store
  /// or accumulate is dropped.
  Value active;
  /// Its place in the buffers that hold values between sweeps; null for none.
  Value slots;
  Instances values = Instances();
};

/// Every pairing of the positions of some spans.
struct Tile {
  Layout getLayout() const;

  /// By axis; null where the tile does not extend.
  std::array<Span *, maxTileAxes> spans = {};
  Instances values = Instances();
  Broadcasts broadcasts = Broadcasts();
  /// The same points in other threads, from which conversions take their
  /// sources. Null if no conversion crosses threads.
  Tile *twin = nullptr;
};

/// Builds the loops of one kernel at the end of its body. The ops that were
/// there describe one tile, and are erased when it is done.
class LoopBuilder {
public:
  LoopBuilder(IndexedKernel &kernel, const Target &target);

  Number constant(int64_t value) {
    return createNumber(b, schedule.indexBits, value);
  }
  /// An index of the sizes, of the subscripts `with`, and of the axes `at`.
  Number evaluate(Index index, ValueRange with = {}, ValueRange at = {});
  Number createWorkgroupId();
  /// The offset of this thread's first element in a layout of one axis.
  Number threadOffset(const Layout &layout);
  /// A span in which this thread's first vector lies at `first`.
  Span createSpan(const Layout &layout, Number first);
  /// Records the number of workgroups, and erases the loop-free body.
  void finish(Index grid);

  IndexedKernel &kernel;
  const Target &target;
  Schedule schedule;
  SmallVector<Operation *> body;
  ImplicitLocOpBuilder b;
};

/// Makes each value once in the widest scope that it is the same throughout. It
/// emits where the builder stands, so a caller must ask for outer values before
/// it opens a loop or a branch.
class TileEmitter {
public:
  /// `origin` has the position along each axis that no span covers.
  TileEmitter(LoopBuilder &loops, const Variation &scopes, ValueRange origin)
      : loops(loops), b(loops.b), scopes(scopes), origin(origin) {}

  /// `value` at `tile`, along those of its axes that it varies over.
  Value get(Value value, Tile &tile);
  /// The same, repeated to fill `layout`.
  Value get(Value value, Tile &tile, const Layout &layout);
  /// Gives `value` an instance that was made elsewhere.
  void set(Value value, Tile &tile, Value instance);
  /// Makes those of `ops` whose scope is `scope`, the loads first.
  void prepare(ArrayRef<Operation *> ops, AxisSet scope, Tile &tile);
  /// Issues all loads of `ops`, so that they are in flight together.
  void load(ArrayRef<Operation *> ops, Tile &tile, bool isLastUse = false);
  /// Ends the group of the loads made since the last call, if there are any.
  void commitLoads();
  /// Emits the stores and checks among `sinks`.
  void finish(ArrayRef<Operation *> sinks, Tile &tile);
  /// A copy of an op with a body, which has yet to be given its operands.
  Operation *copyWithBody(Operation *op);
  /// A copy of `reduce` that takes `inputs` to the layout `result`.
  ReduceOp reduce(ReduceOp reduce, ValueRange inputs, ValueRange inits,
                  Value mask, const Layout &result);

  /// Lets later sweeps take the value of `op` from `buffer`.
  void hold(Operation *op, Value buffer) { buffers[op] = buffer; }
  bool isStored(Operation *op) const { return stored.contains(op); }
  /// Stores those of `ops` that are held, and notes that they now are.
  void storeHeld(ArrayRef<Operation *> ops, Tile &tile);
  void markStored(ArrayRef<Operation *> ops);
  void forgetStored() { stored.clear(); }

  /// Makes the results of a scan or a sort at a tile. They depend on the tiles
  /// that were visited before.
  std::function<Values(Operation *, Tile &)> emitRowOp;

private:
  Instances &instancesOf(Operation *op, Tile &tile);
  Operation *instantiate(Operation *op, Tile &tile);
  Values slotsOf(Operation *op, const Tile &tile) const;

  LoopBuilder &loops;
  ImplicitLocOpBuilder &b;
  const Variation &scopes;
  Values origin;
  Instances uniform;
  DenseMap<Operation *, Value> buffers;
  DenseSet<Operation *> stored;
  bool hasOpenLoads = false;
};

/// Checks that each of `ops` has the digits of `tile` along its scope.
LogicalResult checkLayouts(ArrayRef<Operation *> ops, const Variation &scopes,
                           const Layout &tile);

/// The two orders in which loops visit tiles: sweeps along rows, and the steps
/// of contractions.
LogicalResult buildRowLoops(LoopBuilder &loops);
LogicalResult buildContractionLoops(LoopBuilder &loops);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_TILE_TILEEMITTER_H
