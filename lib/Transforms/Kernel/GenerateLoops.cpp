// The one loop generator. It obeys a schedule by composing four steps:
// distribute points over workgroups and threads, accumulate within a thread,
// combine across threads, and hold a row for the next pass.

#include "Analysis/Cost.h"
#include "Transforms/Kernel/Folder.h"
#include "Transforms/Kernel/Lanes.h"
#include "Transforms/Kernel/Steps.h"
#include "Transforms/Matmul/Matmul.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse {
namespace {

using Coordinates = SmallVector<Coordinate, 4>;
using Accumulators = SmallVector<Accumulator>;
using Values = SmallVector<Value>;

Values flatten(ArrayRef<Accumulator> accumulators) {
  Values values;
  for (const Accumulator &accumulator : accumulators)
    llvm::append_range(values, accumulator.state);
  return values;
}

/// Takes the states from the front of `values`, and returns the rest.
ValueRange unflatten(MutableArrayRef<Accumulator> accumulators,
                     ValueRange values) {
  for (Accumulator &accumulator : accumulators) {
    size_t size = accumulator.state.size();
    accumulator.state = values.take_front(size);
    values = values.drop_front(size);
  }
  return values;
}

/// What all parts of one kernel share, and arithmetic on positions.
class Frame {
public:
  explicit Frame(Draft &draft);

  Value constant(int64_t value) {
    return arith::ConstantIntOp::create(b, indexType, value);
  }
  Value size(Index index, ValueRange with = {}, ValueRange at = {}) {
    if (std::optional<int64_t> known = index.getConstant())
      return constant(*known);
    return draft.evaluate<PositionOp>(b, indexType, {index}, with, at);
  }
  Value add(Value x, Value y) {
    return b.createOrFold<arith::AddIOp>(x, y, nsw);
  }
  Value add(Value x, int64_t y) { return add(x, constant(y)); }
  Value sub(Value x, Value y) {
    return b.createOrFold<arith::SubIOp>(x, y, nsw);
  }
  Value mul(Value x, int64_t y) {
    return b.createOrFold<arith::MulIOp>(x, constant(y), nsw);
  }
  Value min(Value x, Value y) { return arith::MinSIOp::create(b, x, y); }
  Value less(Value x, Value y) {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::slt, x, y);
  }
  Value select(Value c, Value x, Value y) {
    return arith::SelectOp::create(b, c, x, y);
  }
  /// Null if there is only one thread along the axis.
  Value isFirstThread(unsigned axis) {
    return threads[axis].count == 1 ? Value()
                                    : less(threads[axis].number, constant(1));
  }
  Values loop(Value begin, Value end, int64_t step, ValueRange carried,
              function_ref<Values(Value, ValueRange)> body) {
    return emitLoop(b, begin, end, step, carried, body);
  }
  Value workgroupMemory(int64_t count, Type element);

  Draft &draft;
  Phases phases;
  Schedule s;
  ImplicitLocOpBuilder b;
  Type indexType;
  std::array<ThreadAxis, 2> threads;
  Value part;
  DenseMap<Operation *, Value> held;
  /// The memory through which waves combine, and how many words it needs.
  Value exchange;
  int64_t exchangeWords = 0;

private:
  static constexpr auto nsw = arith::IntegerOverflowFlags::nsw;
};

Frame::Frame(Draft &draft)
    : draft(draft), phases(draft), s(*draft.schedule),
      b(draft.loc, draft.atEnd()), indexType(b.getIntegerType(s.indexBits)) {
  if (!draft.vectorized) {
    // The same tiles, of scalars. A held row then has no edge to fall back on.
    bool hasEdge =
        s.hold == Schedule::InRegisters && s.vectorAxis == Inner && s.width > 1;
    s.unroll[s.vectorAxis] = (s.unroll[s.vectorAxis] + hasEdge) * s.width;
    s.width = 1;
    s.peel = 0;
  }
  if (s.hold == Schedule::InWorkgroupMemory)
    for (Operation *op : phases.heldValues(s.wave > 1))
      held[op] = workgroupMemory(s.heldTiles * s.tile(Inner) * s.tile(Rows),
                                 getElementTypeOrSelf(op->getResult(0)));
  exchange = workgroupMemory(0, b.getI32Type());

  Value thread =
      s.workgroupSize() == 1
          ? constant(0)
          : arith::IndexCastOp::create(
                b, indexType, gpu::ThreadIdOp::create(b, gpu::Dimension::x));
  unsigned fast = s.vectorAxis, slow = 1 - fast;
  Value count = constant(s.threads[fast]);
  threads[fast] = {b.createOrFold<arith::RemUIOp>(thread, count),
                   s.threads[fast], 1};
  threads[slow] = {s.threads[slow] == 1
                       ? constant(0)
                       : b.createOrFold<arith::DivUIOp>(thread, count),
                   s.threads[slow], s.threads[fast]};
}

Value Frame::workgroupMemory(int64_t count, Type element) {
  auto space =
      gpu::AddressSpaceAttr::get(b.getContext(), gpu::AddressSpace::Workgroup);
  return memref::AllocaOp::create(
      b, MemRefType::get({count}, element, MemRefLayoutAttrInterface(), space));
}

/// A row is whole vectors from `begin` to `end`, and scalar edges around them.
struct RowExtent {
  Value begin, end;
  /// Null if there are never any.
  Value edges;
};

/// Generates the work of the workgroups that take rows `first` to `last`,
/// `rowLanes` at a time.
class RowWorker {
public:
  RowWorker(Frame &frame, Index first, Index last, int64_t rowLanes)
      : f(frame), s(frame.s), b(frame.b), phases(frame.phases), first(first),
        last(last), rowLanes(rowLanes), innerLanes(s.lanes(Inner)),
        length(frame.draft.extents[Inner]),
        points(frame.draft, phases, b, frame.part, frame.constant(0)),
        folder(points, b, s.wave) {}

  void run(Value group);

private:
  int64_t tileRows() const {
    return s.threads[Rows] * s.unroll[Rows] * rowLanes;
  }
  int64_t innerStep() const { return s.threads[Inner] * innerLanes; }
  bool holdsInRegisters() const { return s.hold == Schedule::InRegisters; }

  // Distribute.
  Coordinates rowsOf(Value tile);
  RowExtent extentOf(const Coordinate *row);
  Coordinate edgeAt(Value number, const RowExtent &extent);
  void placeHeldRow(const Coordinate *row);
  void runPersistent(Value group, Value tiles);

  // Accumulate and combine.
  void runRows(Coordinates &rows, SmallVector<Tile, 2> heldTiles = {});
  SmallVector<Tile, 2> heldTilesOf(Coordinates &rows);
  void stream(Coordinates &rows, const RowExtent &extent, Value begin,
              Value end);
  void streamRow(Coordinates &rows);
  void visit(Tile &tile, int64_t stateLanes);
  void combine(Accumulators &accumulators, unsigned axis, bool forAll);
  void finish(ArrayRef<Operation *> sinks, Tile &tile, bool lastUse = false);

  Frame &f;
  const Schedule &s;
  ImplicitLocOpBuilder &b;
  const Phases &phases;
  Index first, last;
  int64_t rowLanes, innerLanes;
  Index length;
  PointEmitter points;
  Folder folder;
  int64_t exchangeUsed = 0;

  /// The vectors and edges of a row that is held in registers.
  Coordinates heldVectors, heldEdges;
  /// The pass under way, and its folds along the inner axis, row by row.
  size_t pass = 0;
  Accumulators rowFolds;
  /// The folds along the rows, vector by vector.
  Accumulators columnFolds;
};

//===- Distribute ---------------------------------------------------------===//

Coordinates RowWorker::rowsOf(Value tile) {
  // A thread that reads across its rows needs them side by side.
  bool adjacent = llvm::any_of(f.draft.getBody().getOps<ReadOp>(),
                               std::mem_fn(&ReadOp::getAcross));
  int64_t unroll = s.unroll[Rows];
  bool ragged =
      (last - first).getKnownDivisor() % tileRows() != 0 || s.prefetch;
  Value own = f.mul(f.threads[Rows].number, rowLanes * (adjacent ? unroll : 1));
  Value start = f.add(f.add(f.size(first), f.mul(tile, tileRows())), own);
  Coordinates rows;
  for (int64_t i : llvm::seq(unroll)) {
    int64_t offset = i * rowLanes * (adjacent ? 1 : s.threads[Rows]);
    Coordinate &row =
        rows.emplace_back(Coordinate{f.add(start, offset), {}, rowLanes});
    if (ragged) {
      row.active = f.less(row.position, f.size(last));
      row.position =
          f.select(row.active, row.position,
                   f.size(last - (adjacent ? unroll - i : rowLanes)));
    }
    if (!f.held.empty())
      row.slot = f.mul(f.add(own, offset),
                       s.vectorAxis == Inner ? s.heldTiles * s.tile(Inner) : 1);
  }
  return rows;
}

RowExtent RowWorker::extentOf(const Coordinate *row) {
  Value zero = f.constant(0);
  if (!s.peel) {
    Index edges = length.mod(innerLanes);
    return {zero, f.size(length - edges),
            edges.is(0) ? Value() : f.size(edges)};
  }
  Value start = f.size(f.draft.rowStart, {}, {row->position, zero, zero});
  Value head =
      f.min(arith::AndIOp::create(b, arith::SubIOp::create(b, zero, start),
                                  f.constant(innerLanes - 1)),
            f.size(length));
  Value body = arith::AndIOp::create(b, f.sub(f.size(length), head),
                                     f.constant(-innerLanes));
  return {head, f.add(head, body), f.sub(f.size(length), body)};
}

Coordinate RowWorker::edgeAt(Value number, const RowExtent &extent) {
  return {f.select(f.less(number, extent.begin), number,
                   f.add(number, f.sub(extent.end, extent.begin)))};
}

void RowWorker::placeHeldRow(const Coordinate *row) {
  RowExtent extent = extentOf(row);
  int64_t mostEdges = (innerLanes - 1) * (s.peel ? 2 : 1);
  int64_t sure =
      length.getConstant().value_or(0) - (s.peel ? innerLanes - 1 : 0);
  Value start = f.add(extent.begin, f.mul(f.threads[Inner].number, innerLanes));
  heldVectors.clear();
  heldEdges.clear();
  for (int64_t i : llvm::seq(s.unroll[Inner])) {
    Coordinate &own = heldVectors.emplace_back(
        Coordinate{f.add(start, i * innerStep()), {}, innerLanes});
    if ((i + 1) * innerStep() <= sure)
      continue;
    own.active = f.less(own.position, extent.end);
    own.position =
        f.select(own.active, own.position, f.add(extent.end, -innerLanes));
  }
  for (int64_t i = 0; extent.edges && i < mostEdges; i += s.threads[Inner]) {
    Value number = f.add(f.threads[Inner].number, i);
    Coordinate &edge = heldEdges.emplace_back(edgeAt(number, extent));
    edge.active = f.less(number, extent.edges);
    edge.position = f.select(edge.active, edge.position, f.constant(0));
  }
}

/// Takes every `groups`th tile, and keeps the folds along the rows meanwhile.
void RowWorker::runPersistent(Value group, Value tiles) {
  SmallVector<Operation *> sinks(phases.rowSinks);
  for (ArrayRef<Operation *> some : phases.passes)
    llvm::append_range(sinks, some);
  SmallVector<Operation *> needs = phases.needsOf(sinks);
  placeHeldRow(nullptr);
  Tile columns({}, heldVectors);
  // What is only read stays in registers; the rest is cheaper to compute again.
  points.prepare(llvm::filter_to_vector(needs, llvm::IsaPred<ReadOp>), innerBit,
                 columns);
  for (Operation *sink : sinks)
    if (auto fold = dyn_cast<FoldOp>(sink); fold && axisOf(fold) == Rows)
      columnFolds.append(heldVectors.size(),
                         {fold, folder.identity(fold, innerLanes)});

  auto ahead = llvm::filter_to_vector(needs, [&](Operation *op) {
    return s.prefetch && isa<ReadOp>(op) && op->getNumOperands() == 1 &&
           phases.scopeOf(op) & rowsBit && !cast<ReadOp>(op).getAcross();
  });
  auto loadAhead = [&](Value tile) {
    Coordinates rows = rowsOf(tile);
    Values loaded;
    for (Point &point : Tile(rows, heldVectors).points)
      for (Operation *op : ahead)
        loaded.push_back(points.get(op->getResult(0), point));
    return loaded;
  };
  Values carried = flatten(columnFolds);
  llvm::append_range(carried, loadAhead(group));
  Coordinates outside = heldVectors;
  unflatten(columnFolds,
            f.loop(group, tiles, s.groups, carried,
                   [&](Value tile, ValueRange state) {
                     ValueRange loaded = unflatten(columnFolds, state);
                     Values next = loadAhead(f.add(tile, s.groups));
                     Coordinates rows = rowsOf(tile);
                     SmallVector<Tile, 2> held = heldTilesOf(rows);
                     auto value = loaded.begin();
                     for (Point &point : held.front().points)
                       for (Operation *op : ahead)
                         points.instancesOf(op, point)[op->getResult(0)] =
                             *value++;
                     runRows(rows, std::move(held));
                     Values yielded = flatten(columnFolds);
                     llvm::append_range(yielded, next);
                     return yielded;
                   }));

  llvm::copy(outside, heldVectors.begin());
  combine(columnFolds, Rows, /*forAll=*/false);
  for (auto [number, sum] : llvm::enumerate(columnFolds))
    for (auto [result, value] : llvm::zip(sum.fold.getResults(), sum.state))
      heldVectors[number % heldVectors.size()].values[result] = value;
  emitIf(b, f.isFirstThread(Rows),
         [&] { finish(phases.columnSinks, columns); });
}

void RowWorker::run(Value group) {
  for (auto [op, memory] : f.held)
    points.hold(op, memory);
  SmallVector<Operation *> sinks(phases.rowSinks);
  llvm::append_range(sinks, phases.columnSinks);
  for (ArrayRef<Operation *> some : phases.passes)
    llvm::append_range(sinks, some);
  Tile nowhere({}, {});
  points.prepare(phases.needsOf(sinks), 0, nowhere);

  Value tiles = f.size((last - first).ceilDiv(tileRows()));
  if (s.groups)
    return runPersistent(group, tiles);
  auto runTile = [&](Value tile, ValueRange = {}) {
    Coordinates rows = rowsOf(tile);
    if (holdsInRegisters())
      placeHeldRow(&rows.front());
    runRows(rows, heldTilesOf(rows));
    return Values();
  };
  Value begin = f.mul(group, s.rowTiles);
  if (s.rowTiles == 1)
    runTile(begin);
  else
    f.loop(begin, f.min(f.add(begin, s.rowTiles), tiles), 1, {}, runTile);
}

//===- Accumulate and combine ---------------------------------------------===//

void RowWorker::finish(ArrayRef<Operation *> sinks, Tile &tile, bool lastUse) {
  points.load(
      phases.needsOf(sinks, [&](Operation *op) { return points.isStored(op); }),
      tile, lastUse);
  for (Point &point : tile.points) {
    Value active = both(b, point.row ? point.row->active : Value(),
                        point.inner ? point.inner->active : Value());
    for (Operation *sink : sinks)
      if (!isa<FoldOp>(sink))
        points.finish(sink, point, active);
  }
}

/// Does the work of the pass at the points of `tile`.
void RowWorker::visit(Tile &tile, int64_t stateLanes) {
  ArrayRef<Operation *> sinks = phases.passes[pass];
  finish(sinks, tile, s.streaming && pass + 1 == phases.passes.size());
  for (auto [number, own] : llvm::enumerate(rowFolds))
    folder.accumulate(own, tile.along(Inner, number % tile.height), stateLanes);
  for (auto [number, own] : llvm::enumerate(columnFolds))
    if (llvm::is_contained(sinks, own.fold))
      folder.accumulate(own, tile.along(Rows, number % tile.width), innerLanes);
  points.store(phases.needsOf(sinks), tile);
}

/// Visits the vectors from `begin` to `end`, a tile at a time.
void RowWorker::stream(Coordinates &rows, const RowExtent &extent, Value begin,
                       Value end) {
  int64_t unroll = s.unroll[Inner];
  bool backwards = s.streaming && pass > 0 && rowFolds.empty();
  auto visitVectors = [&](Value start, int64_t count, bool ragged,
                          ValueRange state) {
    unflatten(rowFolds, state);
    Coordinates inners;
    for (int64_t i : llvm::seq(count)) {
      Coordinate &own = inners.emplace_back(
          Coordinate{f.add(start, i * innerStep()), {}, innerLanes});
      if (ragged && i > 0) {
        own.active = f.less(own.position, end);
        own.position = f.select(own.active, own.position, start);
      }
      if (backwards)
        own.position =
            f.sub(f.add(f.add(begin, end), -innerLanes), own.position);
      if (!f.held.empty())
        own.slot = f.mul(f.sub(own.position, extent.begin),
                         s.vectorAxis == Inner ? 1 : s.tile(Rows));
    }
    Tile tile(rows, inners);
    visit(tile, rowFolds.empty() ? 1 : lanesOf(rowFolds.front().state.front()));
    return flatten(rowFolds);
  };

  Values carried = flatten(rowFolds);
  carried.push_back(f.add(begin, f.mul(f.threads[Inner].number, innerLanes)));
  carried = f.loop(carried.back(), f.add(end, (1 - unroll) * innerStep()),
                   s.tile(Inner), carried, [&](Value start, ValueRange state) {
                     Values next = visitVectors(start, unroll, false, state);
                     next.push_back(f.add(start, s.tile(Inner)));
                     return next;
                   });
  // What is left of the last tile.
  Value left = carried.pop_back_val();
  if (unroll > 1 && (s.peel || length.getKnownDivisor() % s.tile(Inner) != 0))
    carried =
        s.maskedTail
            ? emitIf(
                  b, f.less(left, end), carried,
                  [&] { return visitVectors(left, unroll - 1, true, carried); })
            : f.loop(left, end, innerStep(), carried,
                     [&](Value start, ValueRange state) {
                       return visitVectors(start, 1, false, state);
                     });
  unflatten(rowFolds, carried);
}

/// One pass over this workgroup's part of the rows, from memory.
void RowWorker::streamRow(Coordinates &rows) {
  RowExtent extent = extentOf(&rows.front());
  Value begin = extent.begin, end = extent.end;
  if (s.split) {
    begin = f.add(begin, f.mul(f.part, s.split * s.tile(Inner)));
    end = f.min(end, f.add(begin, s.split * s.tile(Inner)));
  }
  // Folding lanes early saves a GPU registers; it would cost the CPU shuffles.
  int64_t lanes = rowLanes * (s.wave == 1 ? innerLanes : 1);
  auto restart = [&] {
    for (Accumulator &own : rowFolds)
      if (!own.fold.isOrdered())
        own.state = folder.identity(own.fold, lanes);
  };
  restart();
  int64_t chunk = s.chunk * s.tile(Inner);
  if (!chunk || rowFolds.empty())
    stream(rows, extent, begin, end);
  else
    unflatten(
        rowFolds,
        f.loop(begin, end, chunk, flatten(rowFolds),
               [&](Value start, ValueRange state) {
                 Accumulators totals = rowFolds;
                 unflatten(totals, state);
                 restart();
                 stream(rows, extent, start, f.min(f.add(start, chunk), end));
                 for (auto [total, own] : llvm::zip(totals, rowFolds))
                   total.state = folder.merge(own.fold, total.state, own.state);
                 return flatten(totals);
               }));
  if (lanes > rowLanes)
    for (Accumulator &own : rowFolds)
      folder.foldLanes(own);

  if (!extent.edges)
    return;
  Value edges = s.split ? f.select(f.less(f.part, f.constant(1)), extent.edges,
                                   f.constant(0))
                        : extent.edges;
  unflatten(rowFolds,
            f.loop(f.threads[Inner].number, edges, s.threads[Inner],
                   flatten(rowFolds), [&](Value number, ValueRange state) {
                     unflatten(rowFolds, state);
                     Coordinate edge = edgeAt(number, extent);
                     Tile tile(rows, edge);
                     visit(tile, rowLanes);
                     return flatten(rowFolds);
                   }));
}

void RowWorker::combine(Accumulators &accumulators, unsigned axis,
                        bool forAll) {
  exchangeUsed +=
      folder.combine(accumulators, f.threads[axis], f.threads[1 - axis], forAll,
                     f.exchange, exchangeUsed);
  f.exchangeWords = std::max(f.exchangeWords, exchangeUsed);
}

SmallVector<Tile, 2> RowWorker::heldTilesOf(Coordinates &rows) {
  SmallVector<Tile, 2> tiles;
  for (Coordinates *inners : {&heldVectors, &heldEdges})
    if (!inners->empty())
      tiles.emplace_back(rows, *inners);
  return tiles;
}

void RowWorker::runRows(Coordinates &rows, SmallVector<Tile, 2> heldTiles) {
  Tile perRow(rows, {});
  points.forgetStored();
  for (pass = 0; pass < phases.passes.size(); ++pass) {
    ArrayRef<Operation *> sinks = phases.passes[pass];
    SmallVector<Operation *> needs = phases.needsOf(sinks);
    for (Tile &tile : heldTiles)
      points.load(needs, tile);
    points.prepare(needs, rowsBit, perRow);
    rowFolds.clear();
    for (Operation *sink : sinks)
      if (auto fold = dyn_cast<FoldOp>(sink); fold && axisOf(fold) == Inner)
        for (Point &row : perRow.points)
          rowFolds.push_back(
              {fold, llvm::map_to_vector<3>(fold.getInits(), [&](Value init) {
                 return points.get(init, row);
               })});
    if (heldTiles.empty())
      streamRow(rows);
    for (Tile &tile : heldTiles)
      visit(tile, rowLanes);
    points.markStored(needs);

    combine(rowFolds, Inner, /*forAll=*/pass + 1 < phases.passes.size());
    for (auto [number, sum] : llvm::enumerate(rowFolds))
      for (auto [result, value] : llvm::zip(sum.fold.getResults(), sum.state))
        rows[number % rows.size()].values[result] = value;
  }
  if (!phases.rowSinks.empty())
    emitIf(b, f.isFirstThread(Inner), [&] { finish(phases.rowSinks, perRow); });
  // The next tile must not overwrite what a slower wave has yet to read.
  if (exchangeUsed && (s.groups || s.rowTiles > 1))
    gpu::BarrierOp::create(b);
}

//===- The grid -----------------------------------------------------------===//

void generate(Draft &draft) {
  if (draft.schedule->tiling.enabled)
    return matmul::generateLoops(draft);
  auto body = llvm::to_vector(llvm::make_pointer_range(draft.getBody()));
  Frame f(draft);
  const Schedule &s = f.s;
  Value block = arith::IndexCastOp::create(
      f.b, f.indexType, gpu::BlockIdOp::create(f.b, gpu::Dimension::x));

  // Rows that fill no whole vector go to workgroups of their own.
  Index rows = draft.extents[Rows], one = draft.getSpace().constant(1);
  Index whole = rows - rows.mod(s.lanes(Rows));
  auto countGroups = [&](Index count, int64_t lanes) {
    return count.ceilDiv(s.threads[Rows] * s.unroll[Rows] * lanes * s.rowTiles);
  };
  Index wideGroups = countGroups(whole, s.lanes(Rows));
  std::array<Index, 2> groups = {
      s.groups ? one * s.groups : wideGroups + countGroups(rows - whole, 1),
      s.split ? draft.extents[Inner].ceilDiv(s.split * s.tile(Inner)) : one};
  draft.grid = groups[Rows] * groups[Inner];

  // Workgroups that start together lie side by side in memory.
  unsigned fast = groups[Inner].is(1)  ? Inner
                  : groups[Rows].is(1) ? Rows
                                       : s.vectorAxis;
  std::array<Value, 2> group;
  group[fast] = f.size(draft.subscript(0).mod(groups[fast]), block);
  group[1 - fast] = f.size(draft.subscript(0).floorDiv(groups[fast]), block);
  f.part = s.groups ? block : group[Inner];

  auto runWide = [&] {
    RowWorker(f, one * 0, whole, s.lanes(Rows)).run(group[Rows]);
  };
  auto runNarrow = [&] {
    RowWorker(f, whole, rows, 1).run(f.sub(group[Rows], f.size(wideGroups)));
  };
  if (whole == rows) {
    runWide();
  } else {
    auto branch =
        scf::IfOp::create(f.b, f.less(group[Rows], f.size(wideGroups)),
                          /*withElseRegion=*/true);
    f.b.setInsertionPointToStart(branch.thenBlock());
    runWide();
    f.b.setInsertionPointToStart(branch.elseBlock());
    runNarrow();
  }
  f.exchange.setType(
      cast<MemRefType>(f.exchange.getType()).clone({f.exchangeWords}));
  for (Operation *op : llvm::reverse(body))
    draft.erase(op);
}

} // namespace

LogicalResult generateLoops(ModuleOp module) {
  return forEachWithExtents<KernelOp>(module,
                                      [](KernelOp kernel, Extents &host) {
                                        if (kernel.getGrid())
                                          return success();
                                        Draft draft(kernel, host);
                                        generate(draft);
                                        replaceKernel(kernel, draft);
                                        return success();
                                      });
}

} // namespace mlir::fuse
