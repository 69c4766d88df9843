// Copies of a kernel's loop-free body, at the tiles that its loops visit.

#include "Transforms/Tile/TileEmitter.h"

#include "Transforms/Tile/TileLayouts.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::fuse::kernel {

Layout Tile::getLayout() const {
  Layout layout;
  for (auto [axis, span] : llvm::enumerate(spans))
    if (span)
      layout = layout.with(axis, span->layout[axis]);
  return layout;
}

//===- LoopBuilder --------------------------------------------------------===//

LoopBuilder::LoopBuilder(IndexedKernel &kernel, const Target &target)
    : kernel(kernel), target(target), schedule(getTileSchedule(kernel.getOp())),
      body(llvm::make_pointer_range(kernel.getBody())),
      b(kernel.getLoc(), kernel.atEnd()) {}

Number LoopBuilder::evaluate(Index index, ValueRange with, ValueRange at) {
  if (std::optional<int64_t> known = index.getConstant())
    return constant(*known);
  return {&b, kernel.evaluate<PositionOp>(
                  b, b.getIntegerType(schedule.indexBits), index, with, at)};
}

Number LoopBuilder::createWorkgroupId() {
  return {&b, arith::IndexCastOp::create(
                  b, b.getIntegerType(schedule.indexBits),
                  gpu::BlockIdOp::create(b, gpu::Dimension::x))};
}

Number LoopBuilder::threadOffset(const Layout &layout) {
  if (!layout.getThreadBits())
    return constant(0);
  return {&b, ThreadOffsetOp::create(b, b.getIntegerType(schedule.indexBits),
                                     LayoutAttr::get(b.getContext(), layout))};
}

Span LoopBuilder::createSpan(const Layout &layout, Number first) {
  if (!layout.getAxes())
    return {layout, first, first};
  Type type = getTileType(first.value.getType(),
                          layout.replacing(Digit::Lane, Digit::Splat));
  return {layout, first, {&b, PositionsOp::create(b, type, first.value)}};
}

void LoopBuilder::finish(Index grid) {
  for (Operation *op : llvm::reverse(body))
    op->erase();
  kernel->setGridAttr(AffineMapAttr::get(kernel.toMap(grid)));
  kernel->setLevel(Level::Loops);
}

//===- TileEmitter --------------------------------------------------------===//

/// The layout of `op` in a tile of other digits than those that it was given,
/// such as the scalars at the edge of a row. It keeps its kind: a splat, lanes,
/// or lanes along the other axis.
static Layout layoutIn(Operation *op, AxisSet scope, const Layout &tile) {
  Layout layout = tile.only(scope);
  std::optional<WeightedDigit> lanes =
      layoutOf(op->getNumResults() ? op->getResult(0) : op->getOperand(0))
          .getLaneDigit();
  if (!lanes && !isa<ReduceOp, StoreOp, WeightOp, ConvertLayoutOp>(op))
    return layout.replacing(Digit::Lane, Digit::Splat);
  std::optional<WeightedDigit> usual = layout.getLaneDigit();
  return isa<LoadOp>(op) && usual && usual->axis != lanes->axis
             ? layout.withLanesAlong(lanes->axis)
             : layout;
}

LogicalResult checkLayouts(ArrayRef<Operation *> ops, const Variation &scopes,
                           const Layout &tile) {
  for (Operation *op : ops) {
    if (isa<BroadcastOp>(op))
      continue;
    Value own = op->getNumResults() ? op->getResult(0) : op->getOperand(0);
    Layout expected = layoutIn(op, scopes.lookup(op), tile);
    if (layoutOf(own) != expected)
      return op->emitOpError() << "expected the layout of its schedule, "
                               << LayoutAttr::get(op->getContext(), expected);
  }
  return success();
}

Instances &TileEmitter::instancesOf(Operation *op, Tile &tile) {
  AxisSet scope = scopes.lookup(op);
  return !scope ? uniform
         : llvm::has_single_bit(scope)
             ? tile.spans[llvm::countr_zero(scope)]->values
             : tile.values;
}

Operation *TileEmitter::instantiate(Operation *op, Tile &tile) {
  AxisSet scope = scopes.lookup(op);
  Layout layout = layoutIn(op, scope, tile.getLayout());
  // Subscripts and masks stay as narrow as they are.
  bool isIndexed = IndexedOp::get(op).has_value();
  Values operands;
  for (Value operand : op->getOperands())
    operands.push_back(isIndexed && !(isa<StoreOp>(op) && operands.empty())
                           ? get(operand, tile)
                           : get(operand, tile, layout));
  Operation *copy = b.clone(*op);
  copy->setOperands(operands);
  for (Value result : copy->getResults())
    result.setType(getTileType(result.getType(), layout));
  hasOpenLoads |= isa<LoadOp>(op);
  if (isIndexed) {
    Values at = origin;
    for (int64_t axis : toAxisList(scope))
      at[axis] = tile.spans[axis]->positions.value;
    IndexedOp::get(copy)->at.assign(at);
  }
  return copy;
}

/// Empty if `op` is not held, or this tile has no place in its buffer.
Values TileEmitter::slotsOf(Operation *op, const Tile &tile) const {
  Value buffer = buffers.lookup(op);
  if (!buffer || !tile.spans[Inner]->slots)
    return {};
  auto type = cast<SharedType>(buffer.getType());
  return {tile.spans[type.getSlow()]->slots, tile.spans[type.getFast()]->slots};
}

Value TileEmitter::get(Value value, Tile &tile) {
  Operation *op = value.getDefiningOp();
  if (!op)
    return value;
  // Each user broadcasts as its own tile needs.
  if (auto broadcast = dyn_cast<BroadcastOp>(op))
    return get(broadcast.getSource(), tile);
  if (Value known = instancesOf(op, tile).lookup(value))
    return known;

  Values results;
  auto layout = [&] {
    return layoutIn(op, scopes.lookup(op), tile.getLayout());
  };
  if (Values slots = isStored(op) ? slotsOf(op, tile) : Values();
      !slots.empty())
    results = {LoadSharedOp::create(b, getTileType(value.getType(), layout()),
                                    buffers.at(op), slots)};
  else if (auto conversion = dyn_cast<ConvertLayoutOp>(op))
    results = {tile.twin ? conform(b,
                                   get(conversion.getSource(), *tile.twin,
                                       tile.twin->getLayout()),
                                   layout())
                         : get(conversion.getSource(), tile, layout())};
  else if (isa<ScanOp, SortOp>(op))
    results = emitRowOp(op, tile);
  else
    results = instantiate(op, tile)->getResults();
  for (auto [original, instance] : llvm::zip(op->getResults(), results))
    set(original, tile, instance);
  return instancesOf(op, tile).at(value);
}

Value TileEmitter::get(Value value, Tile &tile, const Layout &layout) {
  Value instance = get(value, tile);
  if (layoutOf(instance) == layout)
    return instance;
  Value &wide =
      tile.broadcasts[{instance, getTileType(instance.getType(), layout)}];
  if (!wide)
    wide = conform(b, instance, layout);
  return wide;
}

void TileEmitter::set(Value value, Tile &tile, Value instance) {
  instancesOf(value.getDefiningOp(), tile)[value] = instance;
}

void TileEmitter::prepare(ArrayRef<Operation *> ops, AxisSet scope,
                          Tile &tile) {
  auto wanted = llvm::filter_to_vector(ops, [&](Operation *op) {
    return scopes.lookup(op) == scope && op->getNumResults() &&
           !isa<BroadcastOp>(op);
  });
  load(wanted, tile);
  for (Operation *op : wanted)
    get(op->getResult(0), tile);
}

void TileEmitter::load(ArrayRef<Operation *> ops, Tile &tile, bool isLastUse) {
  for (Operation *op : ops) {
    if (!isa<LoadOp>(op))
      continue;
    auto instance = get(op->getResult(0), tile).getDefiningOp<LoadOp>();
    if (instance && isLastUse && llvm::popcount(scopes.lookup(op)) > 1)
      instance.setNontemporal(true);
  }
}

void TileEmitter::commitLoads() {
  if (std::exchange(hasOpenLoads, false))
    CommitCopiesOp::create(b);
}

void TileEmitter::finish(ArrayRef<Operation *> sinks, Tile &tile) {
  // The operands come first, so that the sinks stand side by side.
  auto isFinished = llvm::IsaPred<StoreOp, RequireOp>;
  SmallVector<std::pair<Operation *, Value>> masked;
  for (Operation *sink : llvm::make_filter_range(sinks, isFinished)) {
    Value active;
    // An idle thread's sums do not go with what it loads, so they may fail a
    // check that no real point does.
    if (isa<StoreOp>(sink) || loops.schedule.tiling.enabled ||
        llvm::any_of(loops.body, llvm::IsaPred<ScanOp>))
      for (int64_t axis : toAxisList(scopes.lookup(sink)))
        active = both(b, active, tile.spans[axis]->active);
    masked.emplace_back(instantiate(sink, tile), active);
  }
  for (auto [instance, active] : masked) {
    instance->moveBefore(b.getBlock(), b.getInsertionPoint());
    if (auto check = dyn_cast<RequireOp>(instance); check && active) {
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPoint(check);
      const Layout &layout = layoutOf(check.getCondition());
      Value holds = conform(b, arith::ConstantIntOp::create(b, 1, 1), layout);
      check.getConditionMutable().assign(arith::SelectOp::create(
          b, conform(b, active, layout), check.getCondition(), holds));
    }
    auto store = dyn_cast<StoreOp>(instance);
    if (store && active) {
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPoint(store);
      store.getMaskMutable().assign(both(b, active, store.getMask()));
    }
    // On x86 a hinted store would need a fence.
    if (store && loops.schedule.streaming && loops.target.isGpu())
      store.setNontemporal(layoutOf(store.getValue()).getNumLanes() > 1);
  }
}

Operation *TileEmitter::copyWithBody(Operation *op) {
  IRMapping captured;
  Tile nowhere;
  visitUsedValuesDefinedAbove(op->getRegions(), [&](OpOperand *use) {
    captured.map(use->get(), get(use->get(), nowhere));
  });
  return b.clone(*op, captured);
}

ReduceOp TileEmitter::reduce(ReduceOp reduce, ValueRange inputs,
                             ValueRange inits, Value mask,
                             const Layout &result) {
  auto copy = cast<ReduceOp>(copyWithBody(reduce));
  copy.getInputsMutable().assign(inputs);
  copy.getInitsMutable().assign(inits);
  if (mask)
    copy.getMaskMutable().assign(mask);
  for (Value own : copy.getResults())
    own.setType(getTileType(own.getType(), result));
  return copy;
}

void TileEmitter::storeHeld(ArrayRef<Operation *> ops, Tile &tile) {
  for (Operation *op : ops)
    if (Values slots = slotsOf(op, tile); !slots.empty() && !isStored(op))
      StoreSharedOp::create(b, get(op->getResult(0), tile), buffers.at(op),
                            slots);
}

void TileEmitter::markStored(ArrayRef<Operation *> ops) {
  for (Operation *op : ops)
    if (buffers.contains(op))
      stored.insert(op);
}

} // namespace mlir::fuse::kernel
