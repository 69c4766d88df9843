// One tile of a kernel with contractions, on a GPU. Its sums stay in the
// registers that the matrix instructions leave them in.

#include "Analysis/Cost.h"
#include "Dialect/Kernel/MatrixInstructions.h"
#include "Transforms/Tile/ContractionLoops.h"
#include "Transforms/Tile/TileLayouts.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

#include <deque>

namespace mlir::fuse::kernel {

using namespace matmul;

namespace {

class GpuTile {
public:
  explicit GpuTile(ContractionLoops &owner)
      : owner(owner), loops(owner.loops), b(owner.b), tiling(owner.tiling),
        slices(owner.slices), origin(owner.origin) {}

  void run();

private:
  using OperandValues = DenseMap<const OperandSlice *, Value>;

  Value createSums(unsigned depth) {
    return owner.createZeros(
        owner.sumType,
        getAccumulatorLayout(loops.schedule, owner.operandBytes, depth));
  }
  void loadOperands(AxisSet sides, Number left, Number step,
                    OperandValues &values);
  Values multiply(Number left);
  void addChained(SweepStep &step, OperandValues &operands, SweepState &state);
  void runSweeps();
  Span createSubtileSpan(const Layout &layout, unsigned axis, int64_t offset);
  bool loadsColumnsEarly() const;
  void startEpilogue();
  void runEpilogue(ArrayRef<ContractOp> contractions);

  ContractionLoops &owner;
  LoopBuilder &loops;
  ImplicitLocOpBuilder &b;
  const Tiling &tiling;
  const Slices &slices;
  ArrayRef<Number> origin;
  /// The operands along M, if one tile is all of them.
  OperandValues resident;
  /// The results of the sums that are done.
  llvm::MapVector<Value, Value> totals;
  /// A subtile of the epilogue: as the instructions leave its sums, as its ops
  /// see them, and as its converted accesses do. Each of the last two has spans
  /// for the columns of each subtile.
  Layout accumulator;
  std::array<Layout, 2> layouts;
  std::deque<std::array<Span, 2>> columns;
};

} // namespace

/// Computes the tiles of the operands along `sides`, with all loads first.
void GpuTile::loadOperands(AxisSet sides, Number left, Number step,
                           OperandValues &values) {
  std::deque<ContractionLoops::Operand> operands;
  for (const OperandSlice &slice : slices.operands)
    if (sides & axisBit(slice.side))
      operands.emplace_back(owner, slice, layoutOf(slice.value),
                            slice.side == N ? left : origin[slice.side], step);
  for (ContractionLoops::Operand &operand : operands)
    values[&operand.slice] = operand.compute();
}

/// The sums of the first contractions, for the columns from `left` on.
Values GpuTile::multiply(Number left) {
  auto add = [&](Number number, ValueRange sums) {
    OperandValues operands = resident;
    loadOperands(resident.empty() ? mBit | nBit : nBit, left,
                 number * tiling.tile[K], operands);
    Values next;
    for (auto [contraction, own] : llvm::zip(slices.first, sums))
      next.push_back(ContractOp::create(
          b, own.getType(), operands.at(slices.find(contraction, 0)),
          operands.at(slices.find(contraction, 1)), own,
          /*intrinsic=*/nullptr));
    return next;
  };
  Values zeros(slices.first.size(), createSums(K));
  if (owner.isOneTile(K))
    return add(owner.zero, zeros);
  auto [begin, end] = owner.findStepsAlongK();
  return emitLoop(begin, end, 1, zeros, add);
}

/// The contractions stand side by side, so that they run as one group.
void GpuTile::addChained(SweepStep &step, OperandValues &operands,
                         SweepState &state) {
  SmallVector<std::pair<ContractOp, Value>> terms;
  for (ContractOp contraction : slices.chained)
    if (state.values.contains(contraction))
      terms.emplace_back(contraction, step.getTerms(contraction));
  for (auto [contraction, lhs] : terms) {
    Value &sums = state.values[contraction].front();
    sums = ContractOp::create(b, sums.getType(), lhs,
                              operands.at(slices.find(contraction, 1)), sums,
                              /*intrinsic=*/nullptr, /*chained=*/true);
  }
}

void GpuTile::runSweeps() {
  if (owner.isOneTile(K))
    loadOperands(mBit, owner.zero, owner.zero, resident);
  Layout rowLayout = owner.firstLayout.only(mBit);
  Span rows =
      owner.createSpan(rowLayout, M, origin[M] + loops.threadOffset(rowLayout));
  Number bottom = origin[M] + owner.inside(M, origin[M]) - 1;
  TileEmitter emitter = owner.createEmitter();
  Tile ofRows{{&rows}};
  // With one tile, all sweeps share it, and what they compute.
  Span onlyColumns;
  Tile onlyTile{{&rows, &onlyColumns}};
  auto start = [&](TileEmitter &own, Tile &tile, Number left) {
    *tile.spans[N] = owner.createColumns(left);
    for (auto [contraction, sums] : llvm::zip(slices.first, multiply(left)))
      own.set(ContractOp(contraction), tile,
              conform(b, sums, owner.firstLayout));
  };
  if (owner.isOneTile(N))
    start(emitter, onlyTile, owner.zero);

  for (const Slice &sweep : slices.sweeps) {
    auto sums = llvm::filter_to_vector(sweep.sinks,
                                       llvm::IsaPred<ReduceOp, ContractOp>);
    SweepState state(owner, sweep);
    for (auto &[op, own] : state.values)
      own = state.createIdentity(op);
    for (Operation *op : sums)
      if (isa<ContractOp>(op))
        state.values[op] = {createSums(N)};
    auto visit = [&](TileEmitter &own, Tile &tile, Number left) {
      SweepStep step(state, own, tile, origin[M], bottom, left);
      OperandValues operands;
      if (llvm::any_of(sums, llvm::IsaPred<ContractOp>))
        loadOperands(lBit, left, left, operands);
      step.run();
      addChained(step, operands, state);
    };
    for (AxisSet scope : {AxisSet{0}, mBit})
      emitter.prepare(sweep.ops, scope, ofRows);
    if (owner.isOneTile(N)) {
      visit(emitter, onlyTile, owner.zero);
    } else {
      auto [begin, end] = owner.findStepsAlongN(sweep);
      state.restore(emitLoop(begin, end, 1, state.flatten(),
                             [&](Number number, ValueRange carried) {
                               state.restore(carried);
                               TileEmitter own = emitter;
                               Span ownRows = rows, ownColumns;
                               Tile tile{{&ownRows, &ownColumns}};
                               Number left = number * tiling.tile[N];
                               start(own, tile, left);
                               visit(own, tile, left);
                               return state.flatten();
                             }));
    }
    state.settle();
    for (Operation *op : sums) {
      Values own = state.values[op];
      if (isa<ReduceOp>(op) && layoutOf(own.front()) != rowLayout)
        own = emitter.reduce(cast<ReduceOp>(op), own, {}, {}, rowLayout)
                  .getResults();
      for (auto [result, total] : llvm::zip(op->getResults(), own)) {
        totals[result] = total;
        if (isa<ReduceOp>(op))
          emitter.set(result, ofRows, total);
      }
    }
  }
  emitter.finish(slices.rows.sinks, ofRows);
}

/// Whether the load or store `op` works in a layout of its own.
static bool isConverted(Operation *op) {
  return isa<StoreOp>(op)
             ? op->getOperand(0).getDefiningOp<ConvertLayoutOp>() != nullptr
             : isa<LoadOp>(op) &&
                   llvm::any_of(op->getUsers(), llvm::IsaPred<ConvertLayoutOp>);
}

/// Waves lie apart as they do in the whole tile, and their threads as in the
/// subtile.
Span GpuTile::createSubtileSpan(const Layout &layout, unsigned axis,
                                int64_t offset) {
  auto isOfWave = [&](Digit digit) {
    return digit.stride >= loops.schedule.wave;
  };
  Digits waves(
      (slices.isSwept() ? owner.chainedLayout : owner.firstLayout)[axis]);
  Digits threads(layout[axis]);
  for (Digit &digit : waves)
    digit = isOfWave(digit) ? digit : Digit::reg(digit.size);
  llvm::erase_if(threads, isOfWave);
  return owner.createSpan(
      layout, axis,
      origin[axis] + loops.threadOffset(Layout().with(axis, waves)) +
          loops.threadOffset(Layout().with(axis, threads)) + offset);
}

/// The blocks along M share what is loaded for their columns.
void GpuTile::startEpilogue() {
  unsigned axis = slices.getLastAxis(), depth = slices.isSwept() ? N : K;
  Schedule subtile = getSubtileSchedule(loops.schedule, axis);
  accumulator = getAccumulatorLayout(subtile, owner.operandBytes, depth);
  layouts = {
      withNeighboursAsLanes(
          accumulator, axis,
          (depth == K ? owner.firstLayout : owner.chainedLayout).getNumLanes()),
      getAccessLayout(subtile, axis)};
  TileEmitter emitter = owner.createEmitter();
  auto loads = llvm::filter_to_vector(slices.epilogue.ops, [&](Operation *op) {
    return isa<LoadOp>(op) && slices.scopes.lookup(op) == axisBit(axis) &&
           op->getNumOperands() == 1;
  });
  int64_t width = tiling.tile[axis] / tiling.waves[axis];
  for (int64_t left = 0; left < width; left += width / tiling.subtiles) {
    columns.push_back({createSubtileSpan(layouts[0], axis, left),
                       createSubtileSpan(layouts[1], axis, left)});
    Tile tile;
    tile.spans[axis] = columns.back().data();
    if (loadsColumnsEarly())
      emitter.load(loads, tile);
  }
}

/// A workgroup that has its unit to itself has no other to hide the wait for
/// such loads. They must leave room for the sums.
bool GpuTile::loadsColumnsEarly() const {
  constexpr int64_t mostBytes = 128;
  int64_t bytes = 0;
  for (Operation *op : slices.epilogue.ops)
    if (isa<LoadOp>(op) && slices.scopes.lookup(op) == nBit) {
      const Layout &layout = layoutOf(op->getResult(0));
      bytes +=
          layout.getNumRegisters() *
          std::max<int64_t>(
              layout.getNumLanes() * bytesOf(op->getResult(0).getType()), 4);
    }
  return tiling.producer && bytes <= mostBytes;
}

/// Each wave runs it by itself, a subtile at a time.
void GpuTile::runEpilogue(ArrayRef<ContractOp> contractions) {
  unsigned axis = slices.getLastAxis();
  // By whether they are converted.
  std::array<SmallVector<Operation *>, 2> ops;
  for (Operation *op : slices.epilogue.ops)
    ops[isConverted(op)].push_back(op);
  auto cut = [&](Value tile, unsigned along, int64_t offset) -> Value {
    Layout part = layoutOf(tile).with(along, accumulator[along]);
    if (part == layoutOf(tile))
      return tile;
    return SliceOp::create(b, getTileType(tile.getType(), part), tile, along,
                           offset);
  };

  TileEmitter emitter = owner.createEmitter();
  int64_t step = tiling.tile[axis] / tiling.waves[axis] / tiling.subtiles;
  for (int64_t top = 0; top < tiling.tile[M]; top += accumulator.getExtent(M)) {
    std::array rows = {createSubtileSpan(layouts[0], M, top),
                       createSubtileSpan(layouts[1], M, top)};
    Tile ofRows{{rows.data()}};
    for (auto [result, total] : totals)
      if (result.getDefiningOp<ReduceOp>())
        emitter.set(result, ofRows, cut(total, M, top));
    for (int64_t subtile : llvm::seq(tiling.subtiles)) {
      std::array<Tile, 2> tiles;
      for (unsigned i : {0, 1}) {
        tiles[i].spans[M] = &rows[i];
        tiles[i].spans[axis] = &columns[subtile][i];
        tiles[i].twin = &tiles[1 - i];
      }
      for (ContractOp contraction : contractions)
        emitter.set(
            contraction, tiles[0],
            conform(b,
                    cut(cut(totals[contraction], M, top), axis, subtile * step),
                    layouts[0]));
      for (unsigned i : {1, 0})
        emitter.load(ops[i], tiles[i]);
      for (unsigned i : {0, 1})
        emitter.finish(ops[i], tiles[i]);
    }
  }
}

void GpuTile::run() {
  if (slices.isSwept()) {
    runSweeps();
    if (slices.chained.empty())
      return;
    startEpilogue();
    return runEpilogue(slices.chained);
  }
  if (loadsColumnsEarly())
    startEpilogue();
  for (auto [contraction, sums] : llvm::zip(slices.first, multiply(origin[N])))
    totals[contraction->getResult(0)] = sums;
  if (columns.empty())
    startEpilogue();
  runEpilogue(slices.first);
}

void buildTileOnGpu(ContractionLoops &owner) { GpuTile(owner).run(); }

} // namespace mlir::fuse::kernel
