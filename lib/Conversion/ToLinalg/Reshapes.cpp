// Reshapes as the ops of the tensor dialect.

#include "Conversion/ToLinalg/Reshapes.h"

#include "Conversion/PrimitiveBuilder.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"

namespace mlir::fuse {

using Groups = SmallVector<ReassociationIndices>;

/// Cuts both shapes wherever the axes so far hold equally many elements. Hosts
/// move a reshape past the ops that treat such groups as a whole.
static std::pair<Groups, Groups> findGroups(ArrayRef<Index> from,
                                            ArrayRef<Index> to) {
  if (from.empty() || to.empty())
    return {};
  IndexSpace &space = from.front().getSpace();
  Groups collapsed, expanded;
  int64_t i = 0, j = 0;
  auto cut = [&](int64_t nextI, int64_t nextJ) {
    collapsed.push_back(llvm::to_vector<2>(llvm::seq(i, nextI)));
    expanded.push_back(llvm::to_vector<2>(llvm::seq(j, nextJ)));
    i = nextI;
    j = nextJ;
  };
  for (int64_t nextI = 1; nextI < std::ssize(from); ++nextI)
    for (int64_t nextJ = j + 1; nextJ < std::ssize(to); ++nextJ)
      if (space.product(from.take_front(nextI)) ==
              space.product(to.take_front(nextJ)) &&
          space.product(from.drop_front(nextI)) ==
              space.product(to.drop_front(nextJ))) {
        cut(nextI, nextJ);
        break;
      }
  cut(std::ssize(from), std::ssize(to));
  return {collapsed, expanded};
}

Value buildReshape(ScalarBuilder &b, ScalarBuilder &host, Extents &extents,
                   Value tensor, ArrayRef<Index> from, Value like,
                   bool mayExpand) {
  RankedTensorType type = typeOf(like);
  auto castTo = [&](Type to) {
    return tensor.getType() == to ? tensor : b.make<tensor::CastOp>(to, tensor);
  };
  Indices to = extents.shapeOf(like);
  if (llvm::equal(from, to))
    return castTo(type);
  SmallVector<Value> dynamic = extents.buildSizes(host, b.getLoc(), like);
  if (extents.countOf(like).is(0))
    return b.make<tensor::EmptyOp>(type, ValueRange(dynamic));
  Shape shape = getMixedValues(type.getShape(), dynamic, b);

  auto [collapsed, expanded] = findGroups(from, to);
  if (!mayExpand &&
      llvm::any_of(expanded, [&](const ReassociationIndices &group) {
        return llvm::count_if(group, [&](int64_t axis) {
                 return type.isDynamicDim(axis);
               }) > 1;
      })) {
    auto sizes = llvm::map_to_vector(shape, [&](OpFoldResult size) {
      return getValueOrCreateCastToIndexLike(
          b, b.getLoc(), b.getI64Type(),
          getValueOrCreateConstantIndexOp(b, b.getLoc(), size));
    });
    tensor = b.make<tensor::ReshapeOp>(
        type.clone(SmallVector(sizes.size(), ShapedType::kDynamic)), tensor,
        b.make<tensor::FromElementsOp>(sizes));
    return castTo(type);
  }
  // One side has no axes, so the other's are all 1.
  if (expanded.empty()) {
    tensor = castTo(type.clone(SmallVector<int64_t>(from.size(), 1)));
    Type ones = type.clone(SmallVector<int64_t>(to.size(), 1));
    tensor = to.empty() ? b.make<tensor::CollapseShapeOp>(tensor, collapsed)
                        : b.make<tensor::ExpandShapeOp>(ones, tensor, expanded);
    return castTo(type);
  }
  if (collapsed.size() < from.size())
    tensor = b.make<tensor::CollapseShapeOp>(tensor, collapsed);
  tensor = castTo(tensor::CollapseShapeOp::inferCollapsedType(type, expanded));
  if (expanded.size() == to.size())
    return tensor;
  return b.make<tensor::ExpandShapeOp>(type, tensor, expanded, shape);
}

} // namespace mlir::fuse
