// StableHLO's scatter. One of rows is ours; in any other, each element of the
// result finds its updates. A window that does not fit is dropped.

#include "Conversion/Decompose/Scatter.h"
#include "Conversion/FromStablehlo/Indexing.h"

namespace mlir::fuse::hlo {

/// Whether each update is one element along the axes `indexed`, and along the
/// others spans the input or is one of a batch.
static bool scattersRows(const SliceAxes &axes, ArrayRef<int64_t> indexed) {
  return !indexed.empty() && llvm::all_of(indexed, [&](int64_t axis) {
    return axes.entry[axis] >= 0 && axes.window[axis] < 0;
  });
}

/// Brings such a scatter into the form (batch..., row, window...).
static Value scatterRows(PrimitiveBuilder &b, const SliceAxes &axes,
                         Value input, Value updates, ArrayRef<int64_t> indexed,
                         std::optional<Combiner> combiner, bool areDistinct) {
  Type i64 = b.getI64Type();
  SmallVector<Value> offsets, extents;
  for (int64_t axis : indexed) {
    offsets.push_back(
        b.convertElements(axes.getOffsets(b, axes.entry[axis]), i64));
    extents.push_back(b.convert(b.valueOf(b.extentOf(input, axis)), i64));
  }
  Value keys = b.map(offsets, i64, [&](ScalarBuilder &s, ValueRange x) {
    Value key = s.constant(i64, 0), fits = s.constant(s.getI1Type(), 1);
    for (auto [offset, extent] : llvm::zip_equal(x, extents)) {
      key = s.add(s.mul(key, extent), offset);
      fits = s.both(
          fits, s.compare(offset, Relation::Lt, extent, /*isUnsigned=*/true));
    }
    return s.select(fits, key, s.like(key, -1));
  });

  Integers batches, windows, updateBatches, updateWindows;
  for (int64_t axis : otherAxes(rankOf(input), indexed)) {
    bool isBatch = axes.batch[axis] >= 0;
    (isBatch ? batches : windows).push_back(axis);
    (isBatch ? updateBatches : updateWindows)
        .push_back(isBatch ? axes.batch[axis] : axes.window[axis]);
  }
  Integers listed = llvm::filter_to_vector(axes.positions, [&](int64_t axis) {
    return !llvm::is_contained(updateBatches, axis);
  });
  Integers keyOrder =
      llvm::map_to_vector(join(updateBatches, listed), [&](int64_t axis) {
        return llvm::find(axes.positions, axis) - axes.positions.begin();
      });
  Integers order = join(batches, indexed, windows);
  Value moved = b.transpose(input, order);
  int64_t row = std::ssize(batches);
  Shape unmerged = b.shapeOf(moved), shape = unmerged;
  shape.erase(shape.begin() + row + 1,
              shape.begin() + row + std::ssize(indexed));
  shape[row] = b.countOf(b.shapeOf(input), indexed);
  Value base = b.reshape(moved, shape);
  shape[row] = b.countOf(b.shapeOf(updates), listed);
  updates = b.reshape(
      b.transpose(updates, join(updateBatches, listed, updateWindows)), shape);
  std::fill(shape.begin() + row + 1, shape.end(), b.getIndexAttr(1));
  keys = b.reshape(b.transpose(keys, keyOrder), shape);
  return b.spread(b.reshape(buildScatter(b, base, keys, updates, row, combiner,
                                         areDistinct),
                            unmerged),
                  order, b.shapeOf(input));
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
  if (count == 1 && elementOf(input) == elementOf(update) &&
      scattersRows(axes, compared)) {
    std::optional<Combiner> combiner = matchCombiner(*body, elementOf(input));
    if (combiner || body->back().getOperand(0) == body->getArgument(1))
      return replaceWith(scatterRows(b, axes, input, update, compared, combiner,
                                     op.getText("unique_indices") == "true"));
  }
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
