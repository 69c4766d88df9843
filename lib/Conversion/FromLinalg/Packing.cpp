// `linalg.pack` and `linalg.unpack`, as views. An axis that is cut into tiles
// of `t` has its position `p` at `(p floordiv t, p mod t)`.

#include "Conversion/FromLinalg/Packing.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::fuse {

/// For each axis of the unpacked tensor, the packed one's axis of its tiles.
static SmallVector<int64_t> outerAxes(ArrayRef<int64_t> permutation,
                                      int64_t rank) {
  return permutation.empty() ? otherAxes(rank, {})
                             : invertPermutationVector(permutation);
}

static Value importPack(PrimitiveBuilder &b, linalg::PackOp op) {
  Value source = op.getSource();
  int64_t rank = rankOf(source);
  Shape shape = b.shapeOf(op.getDest()), padded;
  IndexMap map;
  for (int64_t axis : outerAxes(op.getOuterDimsPerm(), rank)) {
    map.results.push_back(b.getAffineDimExpr(axis));
    padded.push_back(shape[axis]);
  }
  for (auto [i, axis] : llvm::enumerate(op.getInnerDimsPos())) {
    OpFoldResult tile = shape[rank + i];
    map.results[axis] =
        map.results[axis] * map(tile) + b.getAffineDimExpr(rank + i);
    padded[axis] = b.compute<arith::MulIOp>(padded[axis], tile);
  }
  if (Value fill = op.getPaddingValue())
    source = b.update(b.full(fill, elementOf(source), padded), source,
                      Shape(rank, b.getIndexAttr(0)));
  return b.view(source, map, shape);
}

static Value importUnpack(PrimitiveBuilder &b, linalg::UnPackOp op) {
  Value source = op.getSource();
  int64_t rank = rankOf(op.getDest());
  SmallVector<int64_t> outer = outerAxes(op.getOuterDimsPerm(), rank);
  IndexMap map;
  map.results.resize(rankOf(source));
  for (auto [axis, packed] : llvm::enumerate(outer))
    map.results[packed] = b.getAffineDimExpr(axis);
  for (auto [i, axis] : llvm::enumerate(op.getInnerDimsPos())) {
    AffineExpr tile = map(b.extentOf(source, rank + i));
    map.results[outer[axis]] = b.getAffineDimExpr(axis).floorDiv(tile);
    map.results[rank + i] = b.getAffineDimExpr(axis) % tile;
  }
  return b.view(source, map, b.shapeOf(op.getDest()));
}

Replacement importPacking(PrimitiveBuilder &b, Operation *op) {
  if (!hasPrimitiveTensors(op))
    return std::nullopt;
  auto pack = dyn_cast<linalg::PackOp>(op);
  if (!pack)
    return replaceWith(importUnpack(b, cast<linalg::UnPackOp>(op)));
  Value fill = pack.getPaddingValue();
  if (fill && fill.getType() != getBodyType(fill.getType()))
    return std::nullopt;
  return replaceWith(importPack(b, pack));
}

} // namespace mlir::fuse
