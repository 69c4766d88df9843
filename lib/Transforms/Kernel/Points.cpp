// Instances of a kernel's loop-free body at the points that a thread visits.

#include "Transforms/Kernel/Points.h"

#include "Analysis/Cost.h"
#include "Transforms/Kernel/Lanes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::fuse {

void emitIf(ImplicitLocOpBuilder &b, Value condition,
            function_ref<void()> body) {
  OpBuilder::InsertionGuard guard(b);
  if (condition)
    b.setInsertionPointToStart(
        scf::IfOp::create(b, condition, /*withElseRegion=*/false).thenBlock());
  body();
}

SmallVector<Value> emitIf(ImplicitLocOpBuilder &b, Value condition,
                          ValueRange otherwise,
                          function_ref<SmallVector<Value>()> body) {
  if (!condition)
    return body();
  if (otherwise.empty()) {
    emitIf(b, condition, [&] { body(); });
    return {};
  }
  auto branch = scf::IfOp::create(b, otherwise.getTypes(), condition,
                                  /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, body());
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, otherwise);
  return branch.getResults();
}

SmallVector<Value>
emitLoop(ImplicitLocOpBuilder &b, Value begin, Value end, int64_t step,
         ValueRange carried,
         function_ref<SmallVector<Value>(Value, ValueRange)> body) {
  auto op = scf::ForOp::create(
      b, begin, end, arith::ConstantIntOp::create(b, begin.getType(), step),
      carried, [](OpBuilder &, Location, Value, ValueRange) {});
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(op.getBody());
  scf::YieldOp::create(b, body(op.getInductionVar(), op.getRegionIterArgs()));
  return op.getResults();
}

Value both(ImplicitLocOpBuilder &b, Value first, Value second) {
  if (!first || !second)
    return first ? first : second;
  return arith::AndIOp::create(b, first, second);
}

Tile::Tile(MutableArrayRef<Coordinate> rows, MutableArrayRef<Coordinate> inners)
    : height(std::max<size_t>(rows.size(), 1)),
      width(std::max<size_t>(inners.size(), 1)) {
  for (size_t row : llvm::seq(height))
    for (size_t inner : llvm::seq(width))
      points.push_back({rows.empty() ? nullptr : &rows[row],
                        inners.empty() ? nullptr : &inners[inner]});
}

SmallVector<Point *> Tile::along(unsigned axis, size_t index) {
  SmallVector<Point *> line;
  for (size_t i : llvm::seq(axis == Inner ? width : height))
    line.push_back(axis == Inner ? &at(index, i) : &at(i, index));
  return line;
}

PointEmitter::PointEmitter(Draft &draft, const Phases &phases,
                           ImplicitLocOpBuilder &b, Value part, Value zero)
    : draft(draft), phases(phases), b(b), part(part), zero(zero) {}

int64_t PointEmitter::lanesAt(const Point &point) const {
  return (point.row ? point.row->lanes : 1) *
         (point.inner ? point.inner->lanes : 1);
}

Instances &PointEmitter::instancesOf(Operation *op, Point &point) {
  switch (phases.scopeOf(op)) {
  case 0:
    return uniform;
  case rowsBit:
    return point.row->values;
  case innerBit:
    return point.inner->values;
  default:
    return point.values;
  }
}

Operation *PointEmitter::instantiate(Operation *op, Point &point) {
  auto operands = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return get(operand, point); });
  Operation *copy = b.clone(*op);
  copy->setOperands(operands);
  int64_t lanes = lanesAt(point);
  for (Value result : copy->getResults())
    if (lanesOf(result) > 1)
      result.setType(withLanes(result.getType(), lanes));
  if (std::optional<IndexedOp> indexed = IndexedOp::get(copy)) {
    AxisSet scope = phases.scopeOf(op);
    indexed->at.assign({scope & rowsBit ? point.row->position : zero,
                        scope & innerBit ? point.inner->position : zero, part});
    if (lanes == 1)
      indexed->setLaneAxis(std::nullopt);
    Indices exprs = draft.indices.at(op);
    draft.indices[copy] = std::move(exprs);
  }
  return copy;
}

Value PointEmitter::slotOf(const Point &point) {
  return arith::IndexCastOp::create(
      b, b.getIndexType(),
      arith::AddIOp::create(b, point.row->slot, point.inner->slot));
}

Value PointEmitter::get(Value value, Point &point) {
  Operation *op = value.getDefiningOp();
  if (!op)
    return value;
  // Edges have fewer lanes than the rest of their row, so this is not kept.
  if (auto broadcast = dyn_cast<vector::BroadcastOp>(op))
    return widen(b, b.getLoc(), get(broadcast.getSource(), point),
                 lanesAt(point));
  if (Value known = instancesOf(op, point).lookup(value))
    return known;

  SmallVector<Value> results;
  if (!isStored(op) || !point.inner->slot)
    results = instantiate(op, point)->getResults();
  else if (lanesOf(value) == 1 || lanesAt(point) == 1)
    results = {memref::LoadOp::create(b, memories.at(op), slotOf(point))};
  else
    results = {vector::LoadOp::create(
        b, cast<VectorType>(value.getType()), memories.at(op), slotOf(point),
        false,
        llvm::Align(
            std::min<int64_t>(16, lanesOf(value) * bytesOf(value.getType()))))};
  for (auto [original, instance] : llvm::zip(op->getResults(), results))
    instancesOf(op, point)[original] = instance;
  return instancesOf(op, point).at(value);
}

void PointEmitter::prepare(ArrayRef<Operation *> ops, AxisSet scope,
                           Tile &tile) {
  auto wanted = llvm::filter_to_vector(ops, [&](Operation *op) {
    return phases.scopeOf(op) == scope && !isa<vector::BroadcastOp>(op);
  });
  load(wanted, tile);
  for (Point &point : tile.points)
    for (Operation *op : wanted)
      get(op->getResult(0), point);
}

void transpose(ImplicitLocOpBuilder &b, SmallVector<Value> &square) {
  int64_t size = square.size();
  for (int64_t done = 1; done < size; done *= 2) {
    SmallVector<Value> next;
    for (int64_t i : llvm::seq(size)) {
      SmallVector<int64_t> mask;
      for (int64_t lane : llvm::seq(size / 2))
        mask.append({i % 2 * size / 2 + lane, i % 2 * size / 2 + lane + size});
      next.push_back(vector::ShuffleOp::create(b, square[i / 2],
                                               square[i / 2 + size / 2], mask));
    }
    square = next;
  }
}

void PointEmitter::loadAcross(ReadOp read, Tile &tile) {
  for (size_t column : llvm::seq(tile.width)) {
    Point &corner = tile.at(0, column);
    if (corner.inner->lanes == 1 || corner.values.contains(read))
      continue;
    SmallVector<Value> square;
    for (int64_t lane : llvm::seq(corner.inner->lanes)) {
      Value position = arith::AddIOp::create(
          b, corner.inner->position,
          arith::ConstantIntOp::create(b, zero.getType(), lane),
          arith::IntegerOverflowFlags::nsw);
      auto sideways = cast<ReadOp>(instantiate(read, corner));
      sideways.getAtMutable()[Inner].set(position);
      sideways.setLaneAxis(Rows);
      sideways.setAcross(false);
      square.push_back(sideways);
    }
    transpose(b, square);
    for (auto [row, vector] : llvm::enumerate(square))
      tile.at(row, column).values[read] = vector;
  }
}

void PointEmitter::load(ArrayRef<Operation *> ops, Tile &tile, bool lastUse) {
  for (Operation *op : ops) {
    auto read = dyn_cast<ReadOp>(op);
    if (!read)
      continue;
    if (read.getAcross())
      loadAcross(read, tile);
    for (Point &point : tile.points)
      if (auto instance = get(read, point).getDefiningOp<ReadOp>();
          instance && lastUse && phases.scopeOf(op) == (rowsBit | innerBit))
        instance.setLastUse(true);
  }
}

void PointEmitter::store(ArrayRef<Operation *> ops, Tile &tile) {
  for (Operation *op : ops)
    for (Point &point : tile.points) {
      if (!memories.contains(op) || isStored(op) || !point.inner->slot)
        continue;
      Value value = get(op->getResult(0), point);
      if (lanesOf(value) == 1)
        memref::StoreOp::create(b, value, memories.at(op), slotOf(point));
      else
        vector::StoreOp::create(
            b, value, memories.at(op), slotOf(point), false,
            llvm::Align(std::min<int64_t>(16, lanesOf(value) *
                                                  bytesOf(value.getType()))));
    }
}

void PointEmitter::markStored(ArrayRef<Operation *> ops) {
  for (Operation *op : ops)
    if (memories.contains(op))
      stored.insert(op);
}

void PointEmitter::finish(Operation *sink, Point &point, Value active) {
  // The operands come first, since other sinks may share them.
  Operation *instance = instantiate(sink, point);
  if (isa<WriteOp>(sink) && active)
    emitIf(b, active,
           [&] { instance->moveBefore(b.getBlock(), b.getInsertionPoint()); });
}

void PointEmitter::cloneWithLanes(Operation *op, Instances &locals) {
  Point nowhere;
  int64_t lanes = 1;
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    Value local = locals.lookup(operand);
    local = local ? local : get(operand, nowhere);
    lanes = std::max(lanes, lanesOf(local));
    return local;
  });
  for (Value &operand : operands)
    operand = widen(b, b.getLoc(), operand, lanes);
  if (auto assertion = dyn_cast<cf::AssertOp>(op)) {
    RequireOp::create(b, operands.front(), assertion.getMsg());
    return;
  }
  Operation *copy = b.clone(*op);
  copy->setOperands(operands);
  for (auto [original, result] :
       llvm::zip(op->getResults(), copy->getResults())) {
    result.setType(withLanes(result.getType(), lanes));
    locals[original] = result;
  }
}

} // namespace mlir::fuse
