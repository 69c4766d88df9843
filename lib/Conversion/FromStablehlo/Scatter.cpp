// StableHLO's scatter, as reads: each element of the result finds its updates,
// so no two threads write one element. A window that does not fit is dropped.

#include "Conversion/FromStablehlo/Indexing.h"

namespace mlir::fuse::hlo {
namespace {

/// A scatter of whole rows, such as an embedding's gradient, that compares
/// indices once for each row and not for each element. It sorts the updates by
/// their row, scans each run of one row, and applies the end of each run.
struct RowScatter {
  static bool isBetter(Block &body, const SliceAxes &axes, Value input,
                       Value updates, ArrayRef<int64_t> indexed);
  Value build(Value input, Value updates);

  /// For each update, the number of its row, or -1.
  Value buildKeys(Value input, OpFoldResult count);
  /// For each of so many rows, the last update with that key, or -1.
  Value findLast(Value keys, OpFoldResult rows);
  /// `table[max(at, 0), ...]`. The other axes of `table` lie along `windows`.
  Value follow(Value table, Value at, ArrayRef<int64_t> windows);

  PrimitiveBuilder &b;
  HloOp &op;
  Block &body;
  const SliceAxes &axes;
  /// The axes of the input that the indices choose along.
  ArrayRef<int64_t> indexed;
};

} // namespace

static bool isAssociative(Block &body) {
  Value result = body.back().getOperand(0);
  Operation *op = result.getDefiningOp();
  if (!op)
    return result == body.getArgument(1);
  return llvm::is_contained<StringRef>({"stablehlo.add", "stablehlo.multiply",
                                        "stablehlo.maximum",
                                        "stablehlo.minimum"},
                                       op->getName().getStringRef()) &&
         llvm::equal(op->getOperands(), body.getArguments());
}

bool RowScatter::isBetter(Block &body, const SliceAxes &axes, Value input,
                          Value updates, ArrayRef<int64_t> indexed) {
  RankedTensorType type = typeOf(input);
  if (!isAssociative(body) || !type.hasStaticShape() ||
      !typeOf(updates).hasStaticShape() || indexed.empty() ||
      elementOf(input) != elementOf(updates))
    return false;
  double rows = 1, width = 1, count = 1;
  for (auto [axis, extent] : llvm::enumerate(type.getShape())) {
    bool isIndexed = llvm::is_contained(indexed, static_cast<int64_t>(axis));
    if (isIndexed ? axes.entry[axis] < 0 || axes.window[axis] >= 0
                  : axes.window[axis] < 0)
      return false;
    (isIndexed ? rows : width) *= static_cast<double>(extent);
  }
  for (int64_t axis : axes.positions)
    count *= static_cast<double>(typeOf(updates).getDimSize(axis));
  // The comparisons for each update. The scan's few steps each look at 15 other
  // updates, which is taken to cost as much as so many rows.
  constexpr double scanCost = 128;
  return count > 1 && 2 * count + rows + scanCost * width < rows * width;
}

Value RowScatter::buildKeys(Value input, OpFoldResult count) {
  Type i64 = b.getI64Type();
  SmallVector<Value> offsets;
  for (int64_t axis : indexed)
    offsets.push_back(b.reshape(
        b.convertElements(axes.getOffsets(b, axes.entry[axis]), i64), count));
  return b.map(offsets, i64, [&](ScalarBuilder &s, ValueRange x) {
    Value key = s.constant(i64, 0), fits = s.constant(s.getI1Type(), 1);
    for (auto [offset, axis] : llvm::zip_equal(x, indexed)) {
      Value extent =
          s.constant(s.getI64IntegerAttr(typeOf(input).getDimSize(axis)));
      key = s.add(s.mul(key, extent), offset);
      fits = s.both(
          fits, s.compare(offset, Relation::Lt, extent, /*isUnsigned=*/true));
    }
    return s.select(fits, key, s.like(key, -1));
  });
}

Value RowScatter::findLast(Value keys, OpFoldResult rows) {
  Shape pairs = {rows, b.extentOf(keys, 0)};
  warnIfQuadratic(b, op, pairs);
  Value position = b.positions(pairs, 1);
  Value row = b.make<IotaOp>(int64_t{0}, elementOf(keys), pairs);
  Value found = b.map({row, b.spread(keys, 1, pairs), position},
                      elementOf(position), [](ScalarBuilder &s, ValueRange x) {
                        Value matches = s.compare(x[0], Relation::Eq, x[1]);
                        return s.select(matches, x[2], s.like(x[2], -1));
                      });
  return b.reduce(Combiner::maxs, found, 1);
}

Value RowScatter::follow(Value table, Value at, ArrayRef<int64_t> windows) {
  IndexMap map{{AffineExpr()}};
  for (int64_t axis : windows)
    map.results.push_back(b.getAffineDimExpr(axis));
  return b.gather(table, map,
                  b.map(at, elementOf(at), [](ScalarBuilder &s, ValueRange x) {
                    return s.make<arith::MaxSIOp>(x[0], s.like(x[0], 0));
                  }));
}

Value RowScatter::build(Value input, Value updates) {
  Shape shape = b.shapeOf(input), table, rows;
  OpFoldResult count = b.countOf(b.shapeOf(updates), axes.positions);
  Integers spanned = otherAxes(rankOf(input), indexed), order = axes.positions;
  table.push_back(count);
  for (int64_t axis : spanned) {
    order.push_back(axes.window[axis]);
    table.push_back(shape[axis]);
  }
  for (int64_t axis : indexed)
    rows.push_back(shape[axis]);
  Value sums = b.reshape(b.transpose(updates, order), table);
  Value keys = buildKeys(input, count);

  // A body that only keeps the update needs just the last one.
  if (body.back().getOperand(0).getDefiningOp()) {
    SmallVector<Value> sorted =
        buildSort(b, op, keys, 0, count,
                  [](ScalarBuilder &s, ValueRange x, ValueRange y) {
                    return s.compare(x[0], Relation::Lt, y[0]);
                  });
    keys = sorted[0];
    sums =
        follow(sums, b.spread(sorted[1], 0, table), otherAxes(rankOf(sums), 0));
    sums = buildScan(b, op, body, sums, 0, /*reverse=*/false, keys);
  }
  Value last = findLast(keys, b.countOf(shape, indexed));
  last = b.spread(b.reshape(last, rows), indexed, shape);
  Type type = elementOf(input);
  return b.map({input, follow(sums, last, spanned), last}, type,
               [&](ScalarBuilder &s, ValueRange x) {
                 Value updated = evaluateBody(s, op, body, x.take_front(2),
                                              SmallVector<Type>(2, type))[0];
                 Value exists = s.compare(x[2], Relation::Ge, 0.0);
                 return s.select(exists, s.convert(updated, type), x[0]);
               });
}

/// In general, each element of the result looks through the updates that could
/// land on it, in order:
///
///   result[v, j] = reduce updates[n, j] over [n] where indices[n] == v
Replacement importScatter(PrimitiveBuilder &b, HloOp &op) {
  size_t count = op->getNumResults();
  Block *body = op.getBody(2 * count, count);
  if (!op.require(op->getNumOperands() == 2 * count + 1,
                  "an input and updates for each result, and the indices"))
    return std::nullopt;
  ValueRange inputs = op->getOperands().take_front(count);
  SmallVector<Value> updates(op->getOperands().take_back(count));
  Value input = inputs[0], update = updates[0];
  SliceAxes axes(op,
                 {"scatter_dimension_numbers", "update_window_dims",
                  "inserted_window_dims", "input_batching_dims",
                  "scatter_indices_batching_dims",
                  "scatter_dims_to_operand_dims"},
                 input, op.operand(count), rankOf(update));
  if (!op.require(succeeded(verifyCompatibleShapes(inputs.getTypes())) &&
                      succeeded(verifyCompatibleShapes(ValueRange(updates))),
                  "inputs of one shape, and updates of one shape"))
    return std::nullopt;

  // A batch axis of the updates, or a window that spans the input, lies along
  // the input's own axis. The others come after those, and are reduced.
  Shape shape = b.shapeOf(input), sizes;
  Integers places(rankOf(update), -1), reduced, compared;
  for (int64_t axis = 0; axis < rankOf(input); ++axis) {
    int64_t window = axes.window[axis];
    sizes.push_back(window < 0 ? b.getIndexAttr(1)
                               : b.extentOf(update, window));
    if (axes.batch[axis] >= 0)
      places[axes.batch[axis]] = axis;
    else if (window >= 0 && axes.entry[axis] < 0 &&
             isEqualConstantIntOrValue(sizes[axis], shape[axis]))
      places[window] = axis;
    else
      compared.push_back(axis);
  }
  for (auto [axis, place] : llvm::enumerate(places))
    if (place < 0) {
      reduced.push_back(place = std::ssize(shape));
      shape.push_back(b.extentOf(update, axis));
    }
  if (count == 1 && RowScatter::isBetter(*body, axes, input, update, compared))
    return replaceWith(
        RowScatter{b, op, *body, axes, compared}.build(input, update));
  warnIfQuadratic(b, op, shape);

  Type i1 = b.getI1Type(), i64 = b.getI64Type();
  Integers positions = llvm::map_to_vector(
      axes.positions, [&](int64_t axis) { return places[axis]; });
  Value lands;
  for (int64_t axis : compared) {
    Value last = getLastOffset(b, op, input, axis, sizes[axis]);
    Value offsets =
        axes.entry[axis] < 0
            ? b.zeros(i64, shape)
            : b.spread(
                  b.convertElements(axes.getOffsets(b, axes.entry[axis]), i64),
                  positions, shape);
    int64_t window = axes.window[axis];
    SmallVector<Value> operands = {
        addPosition(b, offsets, window < 0 ? -1 : places[window]),
        b.make<IotaOp>(axis, i64, shape), offsets};
    if (lands)
      operands.push_back(lands);
    lands = b.map(operands, i1, [&](ScalarBuilder &s, ValueRange x) {
      Value holds = s.compare(x[0], Relation::Eq, x[1]);
      if (window >= 0)
        holds = s.both(
            holds, s.compare(x[2], Relation::Le, last, /*isUnsigned=*/true));
      return x.size() > 3 ? s.both(holds, x[3]) : holds;
    });
  }
  for (Value &tensor : updates)
    tensor = b.spread(tensor, places, shape);
  return buildReduce(b, op, *body, updates, inputs, reduced, lands);
}

} // namespace mlir::fuse::hlo
