// StableHLO's dynamic slices and gathers, which clamp their offsets.

#include "Conversion/FromStablehlo/Indexing.h"

namespace mlir::fuse::hlo {

static bool isIndexTensor(Value tensor) {
  return isa<IntegerType>(elementOf(tensor)) && !elementOf(tensor).isInteger(1);
}

Value getLastOffset(PrimitiveBuilder &b, HloOp &op, Value tensor, int64_t axis,
                    OpFoldResult size) {
  OpFoldResult last = b.compute<arith::SubIOp>(b.extentOf(tensor, axis), size);
  op.require(getConstantIntValue(last).value_or(0) >= 0,
             "a window that is no larger than the operand");
  return b.createOrFold<arith::IndexCastOp>(b.getI64Type(), b.valueOf(last));
}

/// `offsets` as i64, each moved to the nearest of 0 to `last`.
static Value clampOffsets(PrimitiveBuilder &b, Value offsets, Value last) {
  Type type = elementOf(offsets);
  auto clamp = [&](ScalarBuilder &s, ValueRange x) {
    Value offset = s.convert(x[0], type, s.getI64Type());
    if (type.isUnsignedInteger())
      return s.make<arith::MinUIOp>(offset, last);
    offset = s.make<arith::MaxSIOp>(offset, s.like(offset, 0));
    return s.make<arith::MinSIOp>(offset, last);
  };
  Value known =
      mapOnHost(b, offsets, typeOf(offsets).clone(b.getI64Type()), clamp);
  return known ? known : b.map(offsets, b.getI64Type(), clamp);
}

/// The offsets of a window of `sizes` in the first operand, which the last
/// operands give. Those that are data later become gathers (`liftScalars`).
static Shape getOffsets(PrimitiveBuilder &b, HloOp &op, unsigned first,
                        ArrayRef<OpFoldResult> sizes) {
  Shape offsets;
  op.require(op->getNumOperands() == first + sizes.size() &&
                 std::ssize(sizes) == rankOf(op.operand(0)),
             "a size and an offset for each axis");
  for (auto [axis, size] : llvm::enumerate(sizes)) {
    if (!op.ok() || !op.require(isIndexTensor(op.operand(first + axis)) &&
                                    rankOf(op.operand(first + axis)) == 0,
                                "offsets that are 0-d integers"))
      break;
    Value last = getLastOffset(b, op, op.operand(0), axis, size);
    Value offset =
        isZeroInteger(last)
            ? last
            : getScalar(b, clampOffsets(b, op.operand(first + axis), last));
    offsets.push_back(
        b.createOrFold<arith::IndexCastOp>(b.getIndexType(), offset));
  }
  return offsets;
}

Replacement importDynamicSlice(PrimitiveBuilder &b, HloOp &op) {
  Shape sizes = asShape(b, op.getList("slice_sizes"));
  Shape offsets = getOffsets(b, op, 1, sizes);
  if (!op.ok())
    return std::nullopt;
  return replaceWith(b.slice(op.operand(0), offsets, sizes,
                             Shape(sizes.size(), b.getIndexAttr(1))));
}

Replacement importDynamicUpdateSlice(PrimitiveBuilder &b, HloOp &op) {
  Shape offsets = getOffsets(b, op, 2, b.shapeOf(op.operand(1)));
  if (!op.ok())
    return std::nullopt;
  return replaceWith(b.update(op.operand(0), op.operand(1), offsets));
}

//===- Gathers ------------------------------------------------------------===//

SliceAxes::SliceAxes(HloOp &op, const FieldNames &names, Value operand,
                     Value indices, int64_t rank)
    : indices(indices), window(rankOf(operand), -1), batch(window),
      entry(window) {
  auto get = [&](StringRef key) { return op.getField(names.attribute, key); };
  Integers windows = get(names.window), indexed = get(names.indexed);
  Integers batches = get(names.operandBatch),
           partners = get(names.indicesBatch);
  Integers windowless = join(get(names.collapsed), batches);
  for (int64_t axis : get("index_vector_dim"))
    vectorAxis = axis;
  positions = otherAxes(rank, windows);
  Integers spanned = otherAxes(rankOf(operand), windowless);
  Integers listed = otherAxes(rankOf(indices), vectorAxis);
  op.require(isIndexTensor(indices), "indices that are integers");
  if (!op.require(areAxes(windows, rank) &&
                      areAxes(windowless, rankOf(operand)) &&
                      areAxes(join(indexed, batches), rankOf(operand)) &&
                      areAxes(join(partners, ArrayRef(vectorAxis)),
                              rankOf(indices) + 1) &&
                      areAxes(partners, rankOf(indices)) &&
                      spanned.size() == windows.size() &&
                      listed.size() == positions.size() &&
                      batches.size() == partners.size(),
                  "dimension numbers that fit the operands") ||
      !op.require(std::ssize(indexed) ==
                      (vectorAxis < rankOf(indices)
                           ? typeOf(indices).getDimSize(vectorAxis)
                           : 1),
                  "an axis for each entry of an index vector"))
    return;
  for (auto [axis, to] : llvm::zip_equal(spanned, windows))
    window[axis] = to;
  for (auto [axis, partner] : llvm::zip_equal(batches, partners))
    batch[axis] = positions[partner - (partner > vectorAxis)];
  for (auto [number, axis] : llvm::enumerate(indexed))
    entry[axis] = static_cast<int64_t>(number);
}

Value SliceAxes::getOffsets(PrimitiveBuilder &b, int64_t entry) const {
  IndexMap map;
  Shape shape;
  for (int64_t axis = 0; axis < rankOf(indices); ++axis) {
    map.results.push_back(axis == vectorAxis
                              ? b.getAffineConstantExpr(entry)
                              : b.getAffineDimExpr(shape.size()));
    if (axis != vectorAxis)
      shape.push_back(b.extentOf(indices, axis));
  }
  return b.view(indices, map, shape);
}

Value addPosition(PrimitiveBuilder &b, Value offsets, int64_t axis) {
  if (axis < 0)
    return offsets;
  Type type = elementOf(offsets);
  return b.map(
      {offsets, b.make<IotaOp>(axis, type, b.shapeOf(offsets))}, type,
      [](ScalarBuilder &s, ValueRange x) { return s.add(x[0], x[1]); });
}

Replacement importGather(PrimitiveBuilder &b, HloOp &op) {
  Value table = op.operand(0), indices = op.operand(1);
  int64_t rank = rankOf(table);
  SliceAxes axes(op,
                 {"dimension_numbers", "offset_dims", "collapsed_slice_dims",
                  "operand_batching_dims", "start_indices_batching_dims",
                  "start_index_map"},
                 table, indices, op.getType().getRank());
  Shape sizes = op.is("stablehlo.gather")
                    ? asShape(b, op.getList("slice_sizes", rank))
                    : getSizes(b, op, 2, rank);
  if (!op.ok())
    return std::nullopt;
  Shape shape(op.getType().getRank());
  for (auto [axis, to] : llvm::enumerate(axes.positions))
    shape[to] = b.extentOf(
        indices, axis + std::cmp_greater_equal(axis, axes.vectorAxis));
  for (auto [to, size] : llvm::zip_equal(axes.window, sizes))
    if (to >= 0)
      shape[to] = size;
  shape = refineShape(b, shape, op.getType());
  if (llvm::any_of(shape, isZeroInteger))
    return replaceWith(b.zeros(elementOf(table), shape));

  IndexMap map;
  SmallVector<Value> computed;
  for (int64_t axis = 0; axis < rank; ++axis) {
    int64_t along = std::max(axes.window[axis], axes.batch[axis]);
    AffineExpr &index = map.results.emplace_back(
        along < 0 ? b.getAffineConstantExpr(0) : b.getAffineDimExpr(along));
    if (axes.entry[axis] < 0)
      continue;
    Value offsets =
        clampOffsets(b, axes.getOffsets(b, axes.entry[axis]),
                     getLastOffset(b, op, table, axis, sizes[axis]));
    if (auto known = getHostElements(b, offsets); known && known->size() == 1) {
      index = index + map(b.createOrFold<arith::IndexCastOp>(b.getIndexType(),
                                                             known->front()));
      continue;
    }
    index = {};
    computed.push_back(
        addPosition(b, b.spread(offsets, axes.positions, shape), along));
  }
  return replaceWith(computed.empty() ? b.view(table, map, shape)
                                      : b.gather(table, map, computed));
}

} // namespace mlir::fuse::hlo
