// The loops of a tiled product. Factors are computed on their way into
// workgroup memory, a unit multiplies them, and the sums pass through the same
// memory, so that the epilogue sees whole vectors whatever the unit's layout.

#include "Transforms/Kernel/Lanes.h"
#include "Transforms/Kernel/Points.h"
#include "Transforms/Matmul/Unit.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::fuse::matmul {
namespace {

/// Brings some vectors of one factor's tile into workgroup memory, in two
/// halves, so that other work can hide the wait for the loads.
class Transfer {
public:
  /// The vectors lie at `own` plus each of `places`, in tile `step` along K. A
  /// thread stores them if `stores` holds or is null.
  Transfer(Workgroup &group, unsigned side, Number step, Place<Number> own,
           SmallVector<Place<int64_t>> places, Value stores = {});

  /// Copies are dropped unless `isNeeded` holds or is null.
  void start(Unit &unit, Number slot, Value isNeeded = {});
  void finish(Number slot);

private:
  Values compute();
  void store(Values vectors, Number slot);

  Workgroup &group;
  unsigned side;
  const Panels &panels;
  Value factor;
  int64_t lanes;
  bool transposes, isCopied = false;
  Place<Number> own;
  SmallVector<Place<int64_t>> places;
  Value stores;
  /// Past the end of M or N the last line is taken again, since its sums are
  /// dropped. Past the end of K, where `valid` fails, zeros are stored.
  SmallVector<Point> points;
  Values valid;
  Instances instances;
};

Transfer::Transfer(Workgroup &group, unsigned side, Number step,
                   Place<Number> own, SmallVector<Place<int64_t>> places,
                   Value stores)
    : group(group), side(side), panels(group.panels[side]),
      factor(group.contraction.getOperand(side)),
      lanes(group.tiling.lanes[side]),
      transposes(lanes > 1 && panels.alongK != !!group.tiling.alongK[side]),
      own(own), places(std::move(places)), stores(stores), instances(group) {
  const Indices &extents = group.draft.extents;
  Place<Number> first = {group.origin[side] + own.line,
                         group.origin[K] + step * group.tiling.tile[K] + own.k};
  for (Place<int64_t> place : this->places) {
    Point point = {group.zero, group.zero, first.k + place.k};
    point[side] = first.line + place.line;
    if (group.isRagged(side))
      point[side] = point[side].min(
          group.size(extents[side] - (group.tiling.alongK[side] ? 1 : lanes)));
    valid.push_back(group.isRagged(K) && group.schedule.wave > 1
                        ? point[K].isBelow(group.size(extents[K]))
                        : Value());
    point[K] = point[K].onlyIf(valid.back());
    points.push_back(point);
  }
}

void Transfer::start(Unit &unit, Number slot, Value isNeeded) {
  instances.load(group.slices[side], points);
  isCopied = SourceOp::isOneLoad(factor) && lanesOf(factor) == lanes &&
             !transposes && lanes * group.factorBytes >= unit.leastCopyBytes();
  if (isCopied)
    emitIf(group.b, stores, [&] {
      for (auto [place, point, inside] : llvm::zip(places, points, valid))
        unit.copy(instances.get(factor, point),
                  slot + panels.offset(own, place),
                  both(group.b, isNeeded, inside));
    });
}

Values Transfer::compute() {
  ImplicitLocOpBuilder &b = group.b;
  Values vectors;
  for (auto [point, inside] : llvm::zip(points, valid)) {
    Value value = widen(b, b.getLoc(), instances.get(factor, point), lanes);
    if (inside)
      value = arith::SelectOp::create(
          b, inside, value,
          arith::ConstantOp::create(b, b.getZeroAttr(value.getType())));
    vectors.push_back(value);
  }
  return vectors;
}

void Transfer::store(Values vectors, Number slot) {
  ImplicitLocOpBuilder &b = group.b;
  auto storeAt = [&](Value value, Place<int64_t> place, int64_t lane) {
    (group.tiling.alongK[side] ? place.k : place.line) += lane;
    group.store(value, slot + panels.offset(own, place));
  };
  // The CPU's one thread has a whole square, and turns it in registers.
  if (transposes && group.schedule.wave == 1) {
    transpose(b, vectors);
    for (auto [lane, vector] : llvm::enumerate(vectors))
      storeAt(vector, places.front(), lane);
    return;
  }
  for (auto [place, vector] : llvm::zip(places, vectors))
    for (int64_t lane : llvm::seq(transposes ? lanes : 1))
      storeAt(transposes ? laneOf(b, b.getLoc(), vector, lane) : vector, place,
              lane);
}

void Transfer::finish(Number slot) {
  for (const Point &point : points)
    instances.finish(group.slices[side], point);
  if (!isCopied)
    emitIf(group.b, stores, [&] { store(compute(), slot); });
}

class Generator {
public:
  explicit Generator(Draft &draft)
      : group(draft), tiling(group.tiling), b(group.b),
        unit(Unit::create(group)) {}

  void run() { group.schedule.wave > 1 ? runOnGpu() : runOnCpu(); }

private:
  Transfer shareTile(unsigned side, Number step);
  Values multiplyTile(Number slot, Corner corner, ValueRange sums);
  Values runPipeline(Corner corner, ValueRange zeros);
  void runOnGpu();

  void packTile(unsigned side, Number step, Number depth);
  void runOnCpu();

  Number sumAt(Number row, Number column) const {
    return row * group.footprint.sumsPitch + column * group.sumBytes +
           group.footprint.sumsStart;
  }
  Number sumAt(Number first, const Unit::Run &run) const {
    return first +
           (run.row * group.footprint.sumsPitch + run.column * group.sumBytes);
  }
  void finishSums(int64_t strip, ArrayRef<Number> rows, Number column);
  void finishStrip(int64_t strip);

  Workgroup group;
  const Tiling &tiling;
  ImplicitLocOpBuilder &b;
  std::unique_ptr<Unit> unit;
};

//===- On a GPU -----------------------------------------------------------===//

/// This thread's vectors of a tile. Neighbouring threads follow memory.
Transfer Generator::shareTile(unsigned side, Number step) {
  bool alongK = tiling.alongK[side];
  int64_t lanes = tiling.lanes[side], threads = group.schedule.workgroupSize();
  int64_t vectors = tiling.tile[alongK ? K : side] / lanes;
  int64_t rows = tiling.tile[alongK ? side : K];
  int64_t across = std::min(vectors, threads);
  // Those that transpose store to the same banks, so they take just a sector.
  if (alongK != group.panels[side].alongK)
    across = std::min(
        across, std::max(32 / (lanes * group.factorBytes), threads / rows));
  int64_t down = std::min(threads / across, rows);
  auto place = [&]<typename T>(T row, T vector) {
    return alongK ? Place<T>{row, vector * lanes}
                  : Place<T>{vector * lanes, row};
  };
  SmallVector<Place<int64_t>> places;
  for (int64_t row = 0; row < rows; row += down)
    for (int64_t vector = 0; vector < vectors; vector += across)
      places.push_back(place(row, vector));
  return {group,
          side,
          step,
          place(group.thread / across % down, group.thread % across),
          places,
          across * down < threads
              ? group.thread.isBelow(group.constant(across * down))
              : Value()};
}

Values Generator::multiplyTile(Number slot, Corner corner, ValueRange sums) {
  Values next(sums);
  unit->beginProducts();
  for (int64_t k = 0; k < tiling.tile[K]; k += unit->step[K])
    next = unit->multiply(slot, corner, group.zero, k, next);
  unit->commitProducts();
  return next;
}

/// The stages form a ring. While one tile is multiplied, a later one goes into
/// a stage that all waves had left by the last barrier. Past the end, the last
/// tile is asked for again, which keeps branches out of the loop.
Values Generator::runPipeline(Corner corner, ValueRange zeros) {
  int64_t lag = unit->isAsynchronous() && tiling.stages > 3;
  int64_t ahead = tiling.stages - 1 - lag;
  auto slotOf = [&](Number step) {
    return step % tiling.stages * group.footprint.stage;
  };
  auto transfer = [&](Number step, function_ref<void()> meanwhile) {
    Number taken = step.min(group.steps - 1);
    std::array transfers = {shareTile(M, taken), shareTile(N, taken)};
    for (Transfer &one : transfers)
      one.start(*unit, slotOf(step), step.isBelow(group.steps));
    unit->commitCopies();
    meanwhile();
    for (Transfer &one : transfers)
      one.finish(slotOf(step));
  };
  auto awaitTile = [&](int64_t pending) {
    unit->awaitCopies(pending);
    gpu::BarrierOp::create(b);
  };

  if (ahead)
    group.loop(group.zero, group.constant(ahead), 1,
               [&](Number step) { transfer(step, [] {}); });
  Values sums = group.loop(group.zero, group.steps, 1, zeros,
                           [&](Number step, ValueRange state) {
                             Values next;
                             auto multiply = [&] {
                               next = multiplyTile(slotOf(step), corner, state);
                             };
                             if (!ahead)
                               transfer(step, [] {});
                             awaitTile(ahead ? ahead - 1 : 0);
                             if (!ahead || unit->isAsynchronous())
                               multiply();
                             if (ahead)
                               transfer(step + ahead, [&] {
                                 if (next.empty())
                                   multiply();
                               });
                             unit->awaitProducts(lag);
                             if (!ahead)
                               gpu::BarrierOp::create(b);
                             return next;
                           });
  unit->awaitProducts(0);
  unit->awaitCopies(0);
  return sums;
}

void Generator::runOnGpu() {
  Number wave = group.thread / group.schedule.wave;
  Number waveRow = wave % tiling.waves[M];
  Corner corner = {waveRow * group.waveSize(M),
                   wave / tiling.waves[M] * group.waveSize(N)};
  Values zeros = unit->zeros();
  Values sums = emitIf(b, group.zero.isBelow(group.steps), zeros,
                       [&] { return runPipeline(corner, zeros); });

  int64_t height = group.waveSize(M) / tiling.strips;
  Number first = sumAt(waveRow * height + unit->firstSum[M],
                       corner[N] + unit->firstSum[N]);
  SmallVector<Unit::Run> runs = unit->runsOf(sums);
  for (int64_t strip : llvm::seq(tiling.strips)) {
    gpu::BarrierOp::create(b);
    for (Unit::Run run : runs) {
      run.row -= strip * height;
      if (run.row >= 0 && run.row < height)
        group.store(run.sums, sumAt(first, run));
    }
    gpu::BarrierOp::create(b);
    finishStrip(strip);
  }
}

//===- On the CPU ---------------------------------------------------------===//

void Generator::packTile(unsigned side, Number step, Number depth) {
  int64_t lanes = tiling.lanes[side], block = group.waveSize(side);
  Number lines = (group.inside(side) + (block - 1)) / block * block;
  bool alongK = tiling.alongK[side];
  int64_t rows = alongK == group.panels[side].alongK ? 1 : lanes;
  SmallVector<Place<int64_t>> places;
  for (int64_t line : llvm::seq(rows))
    places.push_back({line, 0});
  group.loop(group.zero, alongK ? lines : depth, rows, [&](Number row) {
    group.loop(group.zero, alongK ? depth : lines, lanes, [&](Number along) {
      Transfer transfer(group, side, step,
                        {alongK ? row : along, alongK ? along : row}, places);
      transfer.start(*unit, group.zero);
      transfer.finish(group.zero);
    });
  });
}

/// A block starts each tile from zero and adds to its total in memory, which
/// also keeps long sums exact.
void Generator::runOnCpu() {
  auto forEachBlock = [&](function_ref<void(Corner, Number)> body) {
    group.loop(group.zero, group.inside(N), group.waveSize(N), [&](Number n) {
      group.loop(group.zero, group.inside(M), group.waveSize(M),
                 [&](Number m) { body({m, n}, sumAt(m, n)); });
    });
  };
  forEachBlock([&](Corner, Number first) {
    for (const Unit::Run &run : unit->runsOf(unit->zeros()))
      group.store(run.sums, sumAt(first, run));
  });
  group.loop(group.zero, group.steps, 1, [&](Number step) {
    Number depth = group.constant(tiling.tile[K]);
    if (group.isRagged(K))
      depth = depth.min(group.size(group.draft.extents[K]) - group.origin[K] -
                        step * tiling.tile[K]);
    packTile(M, step, depth);
    packTile(N, step, depth);
    forEachBlock([&](Corner corner, Number first) {
      Values sums = group.loop(
          group.zero, depth, 1, unit->zeros(), [&](Number k, ValueRange state) {
            return unit->multiply(group.zero, corner, k, 0, state);
          });
      for (const Unit::Run &run : unit->runsOf(sums)) {
        Value total = group.load(run.sums.getType(), sumAt(first, run));
        if (isa<FloatType>(group.sumType))
          total = arith::AddFOp::create(b, total, run.sums);
        else
          total = arith::AddIOp::create(b, total, run.sums);
        group.store(total, sumAt(first, run));
      }
    });
  });
  finishStrip(0);
}

//===- The epilogue -------------------------------------------------------===//

/// Runs it on the vectors at `column` of some rows of the strip.
void Generator::finishSums(int64_t strip, ArrayRef<Number> rows,
                           Number column) {
  int64_t height = group.waveSize(M) / tiling.strips;
  Number n = group.origin[N] + column;
  Instances instances(group);
  SmallVector<Point> points;
  Values active;
  for (Number row : rows) {
    Number m = group.origin[M] + (tiling.strips == 1
                                      ? row
                                      : row / height * group.waveSize(M) +
                                            row % height + strip * height);
    active.push_back(group.isRagged(M)
                         ? m.isBelow(group.size(group.draft.extents[M]))
                         : Value());
    points.push_back({m.onlyIf(active.back()), n, group.zero});
    instances.set(group.contraction, points.back(),
                  group.load(group.contraction.getType(), sumAt(row, column)));
  }
  instances.load(group.slices[epilogue], points);
  for (auto [point, isActive] : llvm::zip(points, active))
    instances.finish(group.slices[epilogue], point, isActive);
}

/// A GPU's thread keeps its column, and so what it has read for that.
void Generator::finishStrip(int64_t strip) {
  constexpr int64_t rowsInFlight = 4;
  int64_t width = group.schedule.width,
          threads = group.schedule.workgroupSize();
  if (threads == 1)
    return group.loop(group.zero, group.inside(M), 1, [&](Number row) {
      group.loop(group.zero, group.inside(N), width,
                 [&](Number column) { finishSums(strip, row, column); });
    });
  int64_t across = std::min(threads, tiling.tile[N] / width);
  int64_t down = threads / across, height = tiling.tile[M] / tiling.strips;
  int64_t unroll = std::clamp<int64_t>(height / down, 1, rowsInFlight);
  Number end = tiling.strips == 1 ? group.inside(M) : group.constant(height);
  group.loop(group.thread % across * width, group.inside(N), across * width,
             [&](Number column) {
               group.loop(group.thread / across, end, down * unroll,
                          [&](Number row) {
                            SmallVector<Number> rows;
                            for (int64_t i : llvm::seq(unroll))
                              rows.push_back(row + i * down);
                            finishSums(strip, rows, column);
                          });
             });
}

} // namespace

void generateLoops(Draft &draft) {
  auto body = llvm::to_vector(llvm::make_pointer_range(draft.getBody()));
  Generator(draft).run();
  for (Operation *op : llvm::reverse(body))
    draft.erase(op);
}

} // namespace mlir::fuse::matmul
