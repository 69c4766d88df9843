// The loops of a kernel with contractions. A workgroup takes one tile of the
// result, and steps along K. If the kernel reduces N, it sweeps along that too.

#ifndef MLIR_FUSE_TRANSFORMS_TILE_CONTRACTIONLOOPS_H
#define MLIR_FUSE_TRANSFORMS_TILE_CONTRACTIONLOOPS_H

#include "Transforms/Kernel/Masks.h"
#include "Transforms/Tile/TileEmitter.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::fuse::kernel {

/// What the loops on a GPU and on the CPU have in common.
class ContractionLoops {
public:
  explicit ContractionLoops(LoopBuilder &loops);
  LogicalResult run();

  /// A part of one operand's tile, from its loads to its value.
  struct Operand {
    /// Issues the loads of the elements from `line` and `step` on.
    Operand(ContractionLoops &owner, const OperandSlice &slice,
            const Layout &layout, Number line, Number step);
    Operand(const Operand &) = delete;
    Value compute();

    ContractionLoops &owner;
    const OperandSlice &slice;
    TileEmitter emitter;
    Span lines, depth;
    Tile tile;
  };

  /// The tiles of an axis that a workgroup visits, by their numbers.
  struct Steps {
    Number begin, end;
  };

  TileEmitter createEmitter();
  bool isRagged(unsigned axis) const {
    return extents[axis].getKnownDivisor() % tiling.tile[axis] != 0;
  }
  /// Whether a sweep's one tile is all of `axis`, which then needs no loop.
  bool isOneTile(unsigned axis) const;
  /// How much of the tile along `axis`, from `start` on, lies inside the
  /// extent.
  Number inside(unsigned axis, Number start);
  /// A span from this thread's position `first` on. What lies past the end of
  /// `axis` is idle.
  Span createSpan(const Layout &layout, unsigned axis, Number first);
  /// That of a sweep's tile along N, which starts at `left`.
  Span createColumns(Number left);
  Value createZeros(Type element, const Layout &layout);
  Steps findStepsAlongK();
  /// It leaves out the tiles that add nothing to any sum.
  Steps findStepsAlongN(const Slice &sweep);
  /// The value of `plane` at a point.
  Number evaluate(const HalfPlane &plane, Number m, Number n);

  LoopBuilder &loops;
  ImplicitLocOpBuilder &b;
  const Tiling &tiling;
  Indices extents;
  Slices slices;
  int64_t operandBytes;
  Type sumType;
  /// Of the ops that follow the first contractions, and the chained ones.
  Layout firstLayout, chainedLayout;
  Number zero;
  /// Where the workgroup starts along each axis.
  std::array<Number, matmul::SplitK + 1> origin;

private:
  LogicalResult checkAllLayouts();
  Index countTiles(unsigned axis) const {
    return extents[axis].ceilDiv(tiling.tile[axis]);
  }
  HalfPlanes findLimits() const;
  void placeWorkgroup(Number id, Index count);
  Steps share(Steps all);
};

/// The work of one workgroup, once it is placed.
void buildTileOnGpu(ContractionLoops &owner);
void buildTileOnCpu(ContractionLoops &owner);

/// What the sums of a sweep have found so far.
struct SweepState {
  SweepState(ContractionLoops &owner, const Slice &sweep);

  /// The values with which a reduction or a weight starts.
  Values createIdentity(Operation *op) const;
  /// Multiplies each row of the sums that depend on `weight` by `factor`.
  void rescale(WeightOp weight, Value factor);
  /// Makes the sums count from their maximum, as the program has them.
  void settle();
  /// All values in one list, as a loop or a branch carries them, and back.
  Values flatten() const;
  void restore(ValueRange all);

  ContractionLoops &owner;
  const Slice &sweep;
  /// The sweep's reductions and weights, and the chained contractions whose
  /// sums are in registers. A thread keeps its own part of each reduction, but
  /// a weight's maximum is that of all threads. A weight has the value of each
  /// row from which it is taken.
  llvm::MapVector<Operation *, Values> values;
  /// For a contraction that is not among those.
  std::function<void(ContractOp, Value factor)> rescaleInMemory;
};

/// One tile of a sweep, from the sums of the first contractions on.
class SweepStep {
public:
  /// `tile` covers the rows from `top` to `bottom`, and the columns from `left`
  /// on.
  SweepStep(SweepState &state, TileEmitter &emitter, Tile &tile, Number top,
            Number bottom, Number left)
      : state(state), owner(state.owner), b(owner.b), emitter(emitter),
        tile(tile), layout(tile.getLayout()), top(top), bottom(bottom),
        left(left) {}

  /// Runs the stores, checks and reductions of the sweep.
  void run();
  /// After that: the `lhs` of a chained contraction.
  Value getTerms(ContractOp contraction);

private:
  void applyMask(Operation *select, const HalfPlanes &planes);
  void weigh(WeightOp weight);
  Values getInputs(ValueRange inputs, ArrayRef<Attribute> identity);

  SweepState &state;
  ContractionLoops &owner;
  ImplicitLocOpBuilder &b;
  TileEmitter &emitter;
  Tile &tile;
  Layout layout;
  Number top, bottom, left;
};

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_TILE_CONTRACTIONLOOPS_H
