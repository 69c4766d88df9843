// The loops of a kernel of rows. A workgroup takes a tile of rows, and sweeps
// along them once for each reduction that waits for another. Between sweeps a
// row stays in registers or in workgroup memory, or is loaded again.

#include "Transforms/Kernel/Sweeps.h"
#include "Transforms/Tile/LookBack.h"
#include "Transforms/Tile/SortedRows.h"
#include "Transforms/Tile/TileEmitter.h"
#include "Transforms/Tile/TileLayouts.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/MapVector.h"

#include <map>

namespace mlir::fuse::kernel {

namespace {

/// The running value of one reduction. An empty state stands for its identity.
struct Accumulator {
  ReduceOp reduce;
  Values state;
};
using Accumulators = SmallVector<Accumulator, 2>;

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

/// A row is whole vectors from `begin` to `end`, and scalar edges around them.
struct RowExtent {
  Number begin, end;
  /// Null if there are never any.
  Number edges;
};

/// The workgroups that share a row.
Index countParts(const Schedule &schedule, Index length) {
  return schedule.split || schedule.lookBack
             ? length.ceilDiv(schedule.partLength())
             : length.getSpace().constant(schedule.cluster);
}

bool isSideways(LoadOp load, const Schedule &schedule) {
  std::optional<WeightedDigit> lanes = layoutOf(load.getType()).getLaneDigit();
  return lanes && lanes->axis != schedule.vectorAxis;
}

/// Builds the work of the workgroups that take rows `first` to `last`, in tiles
/// of the layout `tile`.
class RowLoops {
public:
  RowLoops(LoopBuilder &loops, const Sweeps &sweeps, const Layout &tile,
           Index first, Index last, Number part)
      : loops(loops), s(loops.schedule), b(loops.b), sweeps(sweeps),
        rowLayout(tile.only(rowsBit)), first(first), last(last),
        length(loops.kernel.getExtents()[Inner]), innerLanes(s.lanes(Inner)),
        zero(loops.constant(0)), part(part),
        emitter(loops, sweeps.getScopes(),
                {zero.value, zero.value, part.value}),
        isInOrder(llvm::any_of(loops.body, llvm::IsaPred<ScanOp, SortOp>)) {
    emitter.emitRowOp = [this](Operation *op, Tile &place) {
      auto scan = dyn_cast<ScanOp>(op);
      return scan ? scanTile(scan, place) : sorted.at(op).load(place);
    };
  }

  void run(Number group);

private:
  int64_t innerStep() const { return s.threads[Inner] * innerLanes; }
  Layout innerLayout(int64_t count, int64_t lanes) const {
    return Layout().with(Inner, spread(count, s.threads[Inner],
                                       getThreadStride(s, Inner), lanes));
  }
  /// Null if there is only one thread along the axis of `layout`.
  Value isFirstThread(const Layout &layout) {
    return layout.getThreadBits() ? loops.threadOffset(layout).isZero()
                                  : Value();
  }

  // Where the tiles lie.
  Span rowsOf(Number tile);
  RowExtent extentOf(const Span *rows);
  Span edgesFrom(Number number, int64_t count, const RowExtent &extent);
  void placeHeldRow(const Span *rows);
  SmallVector<Tile, 2> heldTilesOf(Span &rows);

  // Reductions.
  Values identityOf(ArrayAttr identity, const Layout &layout);
  void accumulate(Accumulator &accumulator, Tile &tile);
  void narrow(Accumulator &accumulator, Digit::Kind kind,
              bool firstOnly = false);

  // Scans.
  Values startOf(ScanOp scan, Tile &perRow);
  Values scanTile(ScanOp scan, Tile &tile);

  // Sweeps.
  void finish(ArrayRef<Operation *> sinks, Tile &tile, bool isLastUse = false);
  void visit(Tile &tile);
  void stream(Span &rows, Number origin, Number begin, Number end);
  void streamEdges(Span &rows, const RowExtent &extent);
  void streamInOrder(Span &rows, const Layout &layout, Number begin,
                     Number end);
  void streamRow(Span &rows);
  void loadAhead(MutableArrayRef<Tile> heldTiles);
  void runRows(Span &rows, SmallVector<Tile, 2> heldTiles);
  void runPersistent(Number group, Number tiles, ArrayRef<Operation *> sinks);

  LoopBuilder &loops;
  const Schedule &s;
  ImplicitLocOpBuilder &b;
  const Sweeps &sweeps;
  Layout rowLayout;
  Index first, last, length;
  int64_t innerLanes;
  Number zero, part;
  TileEmitter emitter;
  bool isInOrder;

  /// The vectors and edges of a row that is held in registers.
  std::optional<Span> heldVectors, heldEdges;
  /// The sweep under way, and its reductions along the inner axis.
  size_t sweep = 0;
  Accumulators rowSums;
  /// The reductions along the rows.
  Accumulators columnSums;
  /// For each scan of the sweep, the total of the tiles so far.
  llvm::MapVector<Operation *, Values> carries;
  std::map<Operation *, SortedRows> sorted;
};

//===- Where the tiles lie ------------------------------------------------===//

Span RowLoops::rowsOf(Number tile) {
  int64_t height = rowLayout.getExtent(Rows);
  Span rows =
      loops.createSpan(rowLayout, loops.evaluate(first) + tile * height +
                                      loops.threadOffset(rowLayout));
  rows.slots = zero.value;
  if ((last - first).getKnownDivisor() % height == 0 &&
      !(s.prefetch && s.groups))
    return rows;
  rows.active = rows.positions.isBelow(loops.evaluate(last));
  // Rows that are loaded sideways stay adjacent in an idle thread too.
  bool transposes = llvm::any_of(loops.body, [&](Operation *op) {
    return isa<LoadOp>(op) && isSideways(cast<LoadOp>(op), s);
  });
  Number spare =
      transposes
          ? loops.createSpan(rowLayout, loops.evaluate(last - s.unroll[Rows]))
                .positions
          : loops.evaluate(last - rowLayout.getNumLanes());
  rows.positions = rows.positions.where(rows.active, spare);
  return rows;
}

RowExtent RowLoops::extentOf(const Span *rows) {
  if (!s.peel) {
    Index edges = length.mod(innerLanes);
    return {zero, loops.evaluate(length - edges),
            edges.is(0) ? Number() : loops.evaluate(edges)};
  }
  // A thread that peels has one row. If it is idle, that is the last one.
  Number row =
      rows->active ? rows->first.min(loops.evaluate(last - 1)) : rows->first;
  Number start = loops.evaluate(loops.kernel.getRowStart(), {},
                                {row.value, zero.value, zero.value});
  Number all = loops.evaluate(length);
  Number head = ((zero - start) & (innerLanes - 1)).min(all);
  Number vectors = (all - head) & -innerLanes;
  return {head, head + vectors, all - vectors};
}

/// The edges are numbered as if the vectors between them were not there.
Span RowLoops::edgesFrom(Number number, int64_t count,
                         const RowExtent &extent) {
  Span edges = loops.createSpan(innerLayout(count, 1), number);
  Number numbers = edges.positions;
  edges.positions = numbers.where(numbers.isBelow(extent.begin),
                                  numbers + (extent.end - extent.begin));
  if (s.hold == Schedule::InRegisters) {
    edges.active = numbers.isBelow(extent.edges);
    edges.positions = edges.positions.where(edges.active, zero);
  }
  return edges;
}

void RowLoops::placeHeldRow(const Span *rows) {
  RowExtent extent = extentOf(rows);
  Layout layout = innerLayout(s.unroll[Inner], innerLanes);
  int64_t span = s.partLength();
  heldVectors = loops.createSpan(layout, extent.begin + part * span +
                                             loops.threadOffset(layout));
  // The points that even the last part is sure to have.
  int64_t sure = s.lookBack && length.getKnownDivisor() % span == 0 ? span
                 : s.lookBack ? 0
                              : length.getConstant().value_or(0) -
                                    (s.cluster - 1) * span -
                                    (s.peel ? innerLanes - 1 : 0);
  if (int64_t full = std::max<int64_t>(sure, 0) / innerStep();
      full < s.unroll[Inner]) {
    Number &positions = heldVectors->positions;
    heldVectors->active = positions.isBelow(extent.end, full);
    positions = positions.where(heldVectors->active, extent.end - innerLanes);
  }
  int64_t mostEdges = (innerLanes - 1) * (s.peel ? 2 : 1);
  if (!extent.edges.value)
    return;
  // In order, the edge comes last, and so it is the last part's.
  if (span)
    extent.edges =
        zero.where((part + 1).isBelow(loops.evaluate(countParts(s, length))),
                   extent.edges);
  heldEdges =
      edgesFrom(loops.threadOffset(innerLayout(1, 1)),
                llvm::divideCeilSigned(mostEdges, s.threads[Inner]), extent);
}

SmallVector<Tile, 2> RowLoops::heldTilesOf(Span &rows) {
  SmallVector<Tile, 2> tiles;
  for (std::optional<Span> *inner : {&heldVectors, &heldEdges})
    if (inner->has_value())
      tiles.push_back({{&rows, &inner->value()}});
  return tiles;
}

//===- Reductions ---------------------------------------------------------===//

Values RowLoops::identityOf(ArrayAttr identity, const Layout &layout) {
  Values state;
  for (TypedAttr value : identity.getAsRange<TypedAttr>())
    state.push_back(conform(b, arith::ConstantOp::create(b, value), layout));
  return state;
}

/// Adds the points of `tile`, each thread to a state of its own.
void RowLoops::accumulate(Accumulator &accumulator, Tile &tile) {
  auto &[reduce, state] = accumulator;
  unsigned axis = reduce.getAxis();
  Layout layout = tile.getLayout();
  Values inputs = llvm::map_to_vector(reduce.getInputs(), [&](Value input) {
    return emitter.get(input, tile, layout);
  });
  layout =
      state.empty()
          ? layout.without(axis, Digit::Register).without(axis, Digit::Lane)
          : layoutOf(state.front());
  state =
      emitter.reduce(reduce, inputs, state, tile.spans[axis]->active, layout)
          .getResults();
}

/// Combines the states of the lanes, or of the threads, along the axis.
void RowLoops::narrow(Accumulator &accumulator, Digit::Kind kind,
                      bool firstOnly) {
  auto &[reduce, state] = accumulator;
  Layout layout = layoutOf(state.front()).without(reduce.getAxis(), kind);
  if (layout == layoutOf(state.front()))
    return;
  ReduceOp merged = emitter.reduce(reduce, state, {}, {}, layout);
  merged.removeFormAttr();
  merged.setFirstOnly(firstOnly);
  state = merged.getResults();
}

//===- Scans --------------------------------------------------------------===//

Values RowLoops::startOf(ScanOp scan, Tile &perRow) {
  if (scan.getInits().empty())
    return identityOf(scan.getIdentity(), rowLayout);
  return llvm::map_to_vector(scan.getInits(), [&](Value init) {
    return emitter.get(init, perRow, rowLayout);
  });
}

/// Idle points count as the identity, so that the total is right.
Values RowLoops::scanTile(ScanOp scan, Tile &tile) {
  Layout layout = tile.getLayout();
  Values inputs = llvm::map_to_vector(scan.getInputs(), [&](Value input) {
    return emitter.get(input, tile, layout);
  });
  if (Value active = tile.spans[Inner]->active)
    for (auto [input, identity] :
         llvm::zip_equal(inputs, identityOf(scan.getIdentity(), layout)))
      input = arith::SelectOp::create(b, conform(b, active, layout), input,
                                      identity);
  Values &carry = carries[scan];
  SmallVector<Type> types(ValueRange(inputs).getTypes());
  llvm::append_range(types, ValueRange(carry).getTypes());
  Operation *copy = emitter.copyWithBody(scan);
  // An edge goes on from the vectors before it, which have looked back.
  Value mailbox, number;
  if (scan.getMailbox() && tile.spans[Inner] == &*heldVectors) {
    mailbox = emitter.get(scan.getMailbox(), tile);
    number =
        convertScalarToDtype(b, b.getLoc(), part.value, b.getI32Type(), true);
  }
  auto step = ScanOp::create(b, types, inputs, carry, mailbox, number, Inner,
                             scan.getIdentity());
  step.getRegion().takeBody(copy->getRegion(0));
  copy->erase();
  carry = step.getResults().drop_front(inputs.size());
  return step.getResults().take_front(inputs.size());
}

//===- Sweeps -------------------------------------------------------------===//

void RowLoops::finish(ArrayRef<Operation *> sinks, Tile &tile, bool isLastUse) {
  emitter.load(sweeps.needsOf(
                   sinks, [&](Operation *op) { return emitter.isStored(op); }),
               tile, isLastUse);
  emitter.commitLoads();
  emitter.finish(sinks, tile);
}

/// Does the work of the sweep at the points of `tile`.
void RowLoops::visit(Tile &tile) {
  ArrayRef<Operation *> sinks = sweeps.sinks[sweep];
  // A narrow load with a cache hint crashes LLVM's x86 back end.
  finish(sinks, tile,
         s.streaming && sweep + 1 == sweeps.sinks.size() &&
             loops.target.isGpu());
  for (Accumulator &own : llvm::concat<Accumulator>(rowSums, columnSums))
    if (llvm::is_contained(sinks, own.reduce))
      accumulate(own, tile);
  for (Operation *sink : sinks)
    if (isa<SortOp>(sink))
      sorted.at(sink).store(tile);
  if (s.hold == Schedule::InWorkgroupMemory)
    emitter.storeHeld(sweeps.needsOf(sinks), tile);
}

/// Visits the vectors from `begin` to `end`, a tile at a time. Each thread
/// loops for as long as all its vectors of the tile are there. What workgroup
/// memory holds starts at `origin`.
void RowLoops::stream(Span &rows, Number origin, Number begin, Number end) {
  int64_t unroll = s.unroll[Inner];
  // The end of the row is what the caches still hold.
  bool backwards = s.streaming && sweep > 0 && rowSums.empty();
  auto visitVectors = [&](Number start, int64_t count, bool isRagged,
                          ValueRange state) {
    unflatten(rowSums, state);
    Span inner = loops.createSpan(innerLayout(count, innerLanes), start);
    if (isRagged && count > 1) {
      inner.active = inner.positions.isBelow(end, /*known=*/1);
      inner.positions = inner.positions.where(inner.active, start);
    }
    if (backwards)
      inner.positions = begin + end - innerLanes - inner.positions;
    if (s.hold == Schedule::InWorkgroupMemory)
      inner.slots = (inner.positions - origin).value;
    Tile tile{{&rows, &inner}};
    visit(tile);
    return flatten(rowSums);
  };

  Number own = begin + loops.threadOffset(innerLayout(1, innerLanes));
  Values carried = flatten(rowSums);
  carried.push_back(own.value);
  carried = emitLoop(own, end + (1 - unroll) * innerStep(), s.tile(Inner),
                     carried, [&](Number start, ValueRange state) {
                       Values next = visitVectors(start, unroll, false, state);
                       next.push_back((start + s.tile(Inner)).value);
                       return next;
                     });
  // What is left of the last tile.
  Number left{&b, carried.pop_back_val()};
  bool mayBeLeft =
      unroll > 1 && (s.peel || length.getKnownDivisor() % s.tile(Inner) != 0);
  if (mayBeLeft && s.maskedTail)
    carried = emitIf(b, left.isBelow(end), carried, [&] {
      return visitVectors(left, unroll - 1, true, carried);
    });
  else if (mayBeLeft)
    carried = emitLoop(left, end, innerStep(), carried,
                       [&](Number start, ValueRange state) {
                         return visitVectors(start, 1, false, state);
                       });
  unflatten(rowSums, carried);
}

/// Of the workgroups that share a row, the first takes its edges.
void RowLoops::streamEdges(Span &rows, const RowExtent &extent) {
  Number count =
      s.partLength() ? extent.edges.where(part.isZero(), zero) : extent.edges;
  unflatten(rowSums, emitLoop(loops.threadOffset(innerLayout(1, 1)), count,
                              s.threads[Inner], flatten(rowSums),
                              [&](Number number, ValueRange state) {
                                unflatten(rowSums, state);
                                Span edges = edgesFrom(number, 1, extent);
                                Tile tile{{&rows, &edges}};
                                visit(tile);
                                return flatten(rowSums);
                              }));
}

/// Visits tiles of `layout` from `begin` to `end`. All threads make the same
/// trips, as they must to exchange values, and those past the end are idle.
void RowLoops::streamInOrder(Span &rows, const Layout &layout, Number begin,
                             Number end) {
  auto pack = [&] {
    Values values = flatten(rowSums);
    for (const Values &carry : llvm::make_second_range(carries))
      values.append(carry);
    return values;
  };
  auto unpack = [&](ValueRange values) {
    values = unflatten(rowSums, values);
    for (Values &carry : llvm::make_second_range(carries)) {
      carry = values.take_front(carry.size());
      values = values.drop_front(carry.size());
    }
  };
  int64_t step = layout.getExtent(Inner);
  bool isRagged =
      step > layout.getNumLanes() && length.getKnownDivisor() % step != 0;
  unpack(
      emitLoop(begin, end, step, pack(), [&](Number start, ValueRange state) {
        unpack(state);
        Span inner =
            loops.createSpan(layout, start + loops.threadOffset(layout));
        if (isRagged) {
          inner.active = inner.positions.isBelow(end);
          inner.positions = inner.positions.where(inner.active, start);
        }
        Tile tile{{&rows, &inner}};
        visit(tile);
        return pack();
      }));
}

/// One sweep over this workgroup's part of the rows, from memory.
void RowLoops::streamRow(Span &rows) {
  RowExtent extent = extentOf(&rows);
  Number begin = extent.begin, end = extent.end;
  int64_t span = s.partLength();
  if (span) {
    begin = begin + part * span;
    end = end.min(begin + span);
  }
  // Reducing lanes early saves a GPU registers; it would cost the CPU shuffles.
  Layout state = rowLayout.with(
      Inner, innerLayout(1, loops.target.isGpu() ? 1 : innerLanes)[Inner]);
  auto restart = [&] {
    for (Accumulator &own : rowSums)
      if (!own.reduce.isOrdered())
        own.state = identityOf(own.reduce.getIdentityAttr(), state);
  };
  restart();
  // A chunk is summed apart from the total, which keeps a long sum exact.
  int64_t chunk = s.chunk * s.tile(Inner);
  auto streamChunk = [&](Number start, ValueRange carried) {
    Accumulators totals = rowSums;
    unflatten(totals, carried);
    restart();
    stream(rows, begin, start, (start + chunk).min(end));
    for (auto [total, own] : llvm::zip(totals, rowSums)) {
      ReduceOp merged =
          emitter.reduce(own.reduce, own.state, total.state, {}, state);
      merged.removeFormAttr();
      total.state = merged.getResults();
    }
    return flatten(totals);
  };
  if (isInOrder)
    streamInOrder(rows, innerLayout(s.unroll[Inner], innerLanes), begin, end);
  else if (!chunk || rowSums.empty())
    stream(rows, begin, begin, end);
  else
    unflatten(rowSums,
              emitLoop(begin, end, chunk, flatten(rowSums), streamChunk));
  for (Accumulator &own : rowSums)
    narrow(own, Digit::Lane);
  if (!extent.edges.value)
    return;
  if (!isInOrder)
    return streamEdges(rows, extent);
  // In order, the edge comes last, and so it is the last part's.
  Number all = loops.evaluate(length);
  streamInOrder(rows, innerLayout(1, 1), extent.end,
                span ? all.min(begin + span) : all);
}

/// Issues the loads of all sweeps together, but for those that need data.
void RowLoops::loadAhead(MutableArrayRef<Tile> heldTiles) {
  for (ArrayRef<Operation *> sinks : sweeps.sinks) {
    auto loads =
        llvm::filter_to_vector(sweeps.needsOf(sinks), [](Operation *op) {
          return isa<LoadOp>(op) && op->getNumOperands() == 1;
        });
    for (Tile &tile : heldTiles)
      emitter.load(loads, tile);
  }
}

void RowLoops::runRows(Span &rows, SmallVector<Tile, 2> heldTiles) {
  Tile perRow{{&rows}};
  emitter.forgetStored();
  if (s.prefetch && !s.groups)
    loadAhead(heldTiles);
  for (sweep = 0; sweep < sweeps.sinks.size(); ++sweep) {
    ArrayRef<Operation *> sinks = sweeps.sinks[sweep];
    SmallVector<Operation *> needs = sweeps.needsOf(sinks);
    carries.clear();
    for (Operation *op : needs)
      if (auto scan = dyn_cast<ScanOp>(op))
        carries[op] = startOf(scan, perRow);
    for (Tile &tile : heldTiles)
      emitter.load(needs, tile);
    emitter.prepare(needs, rowsBit, perRow);
    rowSums.clear();
    for (Operation *sink : sinks)
      if (auto reduce = dyn_cast<ReduceOp>(sink);
          reduce && reduce.getAxis() == Inner)
        rowSums.push_back(
            {reduce, llvm::map_to_vector(reduce.getInits(), [&](Value init) {
               return emitter.get(init, perRow, rowLayout);
             })});
    if (heldTiles.empty())
      streamRow(rows);
    for (Tile &tile : heldTiles)
      visit(tile);
    emitter.markStored(needs);
    for (Operation *sink : sinks)
      if (isa<SortOp>(sink))
        sorted.at(sink).sort();

    for (Accumulator &own : rowSums) {
      narrow(own, Digit::Thread,
             /*firstOnly=*/sweep + 1 == sweeps.sinks.size());
      for (auto [result, total] : llvm::zip(own.reduce.getResults(), own.state))
        emitter.set(result, perRow, total);
    }
  }
  if (!sweeps.rowSinks.empty())
    emitIf(b,
           both(b, isFirstThread(innerLayout(1, 1)),
                s.cluster > 1 || s.lookBack ? part.isZero() : Value()),
           [&] { finish(sweeps.rowSinks, perRow); });
}

/// Takes every `groups`th tile, and keeps the sums of the columns meanwhile.
void RowLoops::runPersistent(Number group, Number tiles,
                             ArrayRef<Operation *> sinks) {
  SmallVector<Operation *> loads =
      llvm::filter_to_vector(sweeps.needsOf(sinks), llvm::IsaPred<LoadOp>);
  placeHeldRow(nullptr);
  Tile columns{{nullptr, &heldVectors.value()}};
  // What is only loaded stays in registers; the rest is cheaper to compute
  // again.
  emitter.prepare(loads, innerBit, columns);
  Layout state = rowLayout.without(Rows, Digit::Register)
                     .with(Inner, heldVectors->layout[Inner]);
  for (Operation *sink : sinks)
    if (auto reduce = dyn_cast<ReduceOp>(sink);
        reduce && reduce.getAxis() == Rows)
      columnSums.push_back(
          {reduce, identityOf(reduce.getIdentityAttr(), state)});

  auto prefetched = llvm::filter_to_vector(loads, [&](Operation *op) {
    return s.prefetch && op->getNumOperands() == 1 &&
           sweeps.scopeOf(op) & rowsBit && !isSideways(cast<LoadOp>(op), s);
  });
  auto prefetch = [&](Number number) {
    Span rows = rowsOf(number);
    Tile tile{{&rows, &heldVectors.value()}};
    return llvm::map_to_vector(prefetched, [&](Operation *op) {
      return emitter.get(op->getResult(0), tile);
    });
  };
  Values carried = flatten(columnSums);
  carried.append(prefetch(group));
  Instances outside = heldVectors->values;
  auto runTile = [&](Number number, ValueRange values) {
    ValueRange loaded = unflatten(columnSums, values);
    Values next = prefetch(number + s.groups);
    Span rows = rowsOf(number);
    SmallVector<Tile, 2> held = heldTilesOf(rows);
    for (auto [op, value] : llvm::zip(prefetched, loaded))
      emitter.set(op->getResult(0), held.front(), value);
    runRows(rows, std::move(held));
    Values yielded = flatten(columnSums);
    yielded.append(next);
    return yielded;
  };
  unflatten(columnSums, emitLoop(group, tiles, s.groups, carried, runTile));

  heldVectors->values = outside;
  for (Accumulator &own : columnSums) {
    narrow(own, Digit::Thread, /*firstOnly=*/true);
    for (auto [result, total] : llvm::zip(own.reduce.getResults(), own.state))
      emitter.set(result, columns, total);
  }
  emitIf(b, isFirstThread(rowLayout),
         [&] { finish(sweeps.columnSinks, columns); });
}

void RowLoops::run(Number group) {
  if (s.hold == Schedule::InWorkgroupMemory)
    for (Operation *op : sweeps.heldValues(loops.target)) {
      std::array<int64_t, 2> shape = {s.tile(Rows),
                                      s.heldTiles * s.tile(Inner)};
      unsigned fast = s.vectorAxis, slow = 1 - fast;
      emitter.hold(op, AllocOp::create(
                           b, SharedType::getPlain(op->getResult(0).getType(),
                                                   shape[slow], slow,
                                                   shape[fast], fast)));
    }
  for (Operation *op : loops.body)
    if (auto sort = dyn_cast<SortOp>(op))
      sorted.try_emplace(op, loops, emitter, sort, rowLayout,
                         innerLayout(s.unroll[Inner], 1));
  SmallVector<Operation *> sinks(sweeps.rowSinks);
  for (ArrayRef<Operation *> some : sweeps.sinks)
    llvm::append_range(sinks, some);
  Tile nowhere;
  emitter.prepare(sweeps.needsOf(sinks), 0, nowhere);
  emitter.prepare(sweeps.needsOf(sweeps.columnSinks), 0, nowhere);

  Number tiles =
      loops.evaluate((last - first).ceilDiv(rowLayout.getExtent(Rows)));
  if (s.groups)
    return runPersistent(group, tiles, sinks);
  auto runTile = [&](Number number) {
    Span rows = rowsOf(number);
    if (s.hold == Schedule::InRegisters)
      placeHeldRow(&rows);
    runRows(rows, heldTilesOf(rows));
  };
  Number begin = group * s.rowTiles;
  if (s.rowTiles == 1)
    runTile(begin);
  else
    emitLoop(begin, (begin + s.rowTiles).min(tiles), 1, runTile);
}

} // namespace

LogicalResult buildRowLoops(LoopBuilder &loops) {
  IndexedKernel &kernel = loops.kernel;
  const Schedule &s = loops.schedule;
  ImplicitLocOpBuilder &b = loops.b;
  Sweeps sweeps(kernel);
  Layout tile = getRowsLayout(
      s, llvm::any_of(kernel.getBody().getOps<LoadOp>(),
                      [&](LoadOp load) { return isSideways(load, s); }));
  if (failed(checkLayouts(loops.body, sweeps.getScopes(), tile)))
    return failure();

  // Rows that fill no whole vector go to workgroups of their own.
  Index rows = kernel.getExtents()[Rows], one = kernel.getSpace().constant(1);
  Index whole = rows - rows.mod(s.lanes(Rows));
  Layout narrowTile = tile.without(Rows, Digit::Lane);
  Index wideGroups = whole.ceilDiv(tile.getExtent(Rows) * s.rowTiles);
  Index narrowGroups =
      (rows - whole).ceilDiv(narrowTile.getExtent(Rows) * s.rowTiles);
  std::array<Index, 2> groups = {s.groups ? one * s.groups
                                          : wideGroups + narrowGroups,
                                 countParts(s, kernel.getExtents()[Inner])};

  // Workgroups that start together lie side by side in memory.
  unsigned fast = groups[Inner].is(1) || s.cluster > 1 || s.lookBack ? Inner
                  : groups[Rows].is(1) ? Rows
                                       : s.vectorAxis;
  Number id = s.lookBack ? drawTicket(loops) : loops.createWorkgroupId();
  std::array<Number, 2> group;
  group[fast] = loops.evaluate(kernel.subscript(0).mod(groups[fast]), id.value);
  group[1 - fast] =
      loops.evaluate(kernel.subscript(0).floorDiv(groups[fast]), id.value);
  Number part = s.groups ? id : group[Inner];

  scf::IfOp branch;
  if (whole != rows) {
    branch =
        scf::IfOp::create(b, group[Rows].isBelow(loops.evaluate(wideGroups)),
                          /*withElseRegion=*/true);
    b.setInsertionPointToStart(branch.thenBlock());
  }
  RowLoops(loops, sweeps, tile, one * 0, whole, part).run(group[Rows]);
  if (branch) {
    b.setInsertionPointToStart(branch.elseBlock());
    RowLoops(loops, sweeps, narrowTile, whole, rows, part)
        .run(group[Rows] - loops.evaluate(wideGroups));
  }
  loops.finish(groups[Rows] * groups[Inner]);
  return success();
}

} // namespace mlir::fuse::kernel
