// Puts for hosts that have none: a linalg op cannot store at an index.

#include "Conversion/ToLinalg/Puts.h"

#include "Conversion/PrimitiveBuilder.h"
#include "Transforms/Fusion/Grouping.h"
#include "Transforms/Fusion/ResolveSizes.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::fuse {

/// Adds or drops the signedness of an element.
static Value castElement(ScalarBuilder &s, Value value, Type type) {
  if (value.getType() == type)
    return value;
  return UnrealizedConversionCastOp::create(s, type, value).getResult(0);
}

/// How many of the last axes of the updates go, all by one index, to the last
/// axes of the base. One trip of the loops moves such a slice. The first axis
/// always has a loop.
static int64_t countSliceAxes(PutOp put) {
  auto spread = put.getIndices().getDefiningOp<ViewOp>();
  if (!spread)
    return 0;
  AffineMap map = put.getMap();
  int64_t count = 0;
  for (int64_t axis = rankOf(put.getUpdates()) - 1;
       axis > 0 && map.getNumResults() > 0; --axis, ++count) {
    bool staysLast =
        map.getResults().back() == getAffineDimExpr(axis + 1, put.getContext());
    map = map.dropResult(map.getNumResults() - 1);
    if (!staysLast || map.isFunctionOfDim(axis + 1) ||
        spread.getMap().isFunctionOfDim(axis))
      break;
  }
  return count;
}

/// The slice of `tensor` from `position` on, whose last axes have `extents`.
static tensor::ExtractSliceOp sliceAt(ScalarBuilder &s, Value tensor,
                                      ValueRange position,
                                      ArrayRef<OpFoldResult> extents) {
  SmallVector<OpFoldResult> ones(position.size(), s.getIndexAttr(1));
  SmallVector<OpFoldResult> sizes(ArrayRef(ones).drop_back(extents.size()));
  llvm::append_range(sizes, extents);
  auto type = RankedTensorType::get(
      decomposeMixedValues(llvm::to_vector(extents)).first, elementOf(tensor));
  return tensor::ExtractSliceOp::create(
      s, type, tensor, getAsOpFoldResult(position), sizes, ones);
}

/// `tensor` with the slice of updates at `position` put in by `index`, which is
/// in range.
static Value insertUpdates(ScalarBuilder &s, PutOp put, Value tensor,
                           Value index, ValueRange position,
                           ArrayRef<OpFoldResult> extents) {
  SmallVector<Value> dimensions = {s.convert(index, s.getIndexType())};
  llvm::append_range(dimensions, position);
  auto place =
      llvm::map_to_vector(put.getMap().getResults(), [&](AffineExpr expr) {
        return affine::expandAffineExpr(s, s.getLoc(), expr, dimensions,
                                        put.getSymbols());
      });
  tensor::ExtractSliceOp old = sliceAt(s, tensor, place, extents);
  Value updates = sliceAt(s, put.getUpdates(), position, extents);
  auto combine = [&](OpBuilder &builder, Location loc, ValueRange elements) {
    ScalarBuilder inner(loc, builder);
    Block &body = *put.getBody();
    std::array oldAndNew = {elements[1], elements[0]};
    IRMapping mapping;
    for (auto [argument, element] :
         llvm::zip_equal(body.getArguments(), oldAndNew))
      mapping.map(argument, castElement(inner, element, argument.getType()));
    for (Operation &op : body.without_terminator())
      inner.clone(op, mapping);
    Value element = mapping.lookupOrDefault(body.back().getOperand(0));
    linalg::YieldOp::create(inner,
                            castElement(inner, element, elementOf(tensor)));
  };
  AffineMap identity = s.getMultiDimIdentityMap(extents.size());
  auto combined = linalg::GenericOp::create(
      s, old.getType(), updates, old.getResult(),
      ArrayRef<AffineMap>{identity, identity},
      SmallVector<utils::IteratorType>(extents.size(),
                                       utils::IteratorType::parallel),
      combine);
  return tensor::InsertSliceOp::create(
      s, combined.getResult(0), tensor, old.getMixedOffsets(),
      old.getMixedSizes(), old.getMixedStrides());
}

static void expand(PutOp put) {
  PrimitiveBuilder b(put.getLoc(), OpBuilder(put));
  Shape shape = b.shapeOf(put.getUpdates());
  ArrayRef<OpFoldResult> extents =
      ArrayRef(shape).take_back(countSliceAxes(put));
  auto ends = llvm::map_to_vector(
      ArrayRef(shape).drop_back(extents.size()),
      [&](OpFoldResult extent) { return b.valueOf(extent); });
  Value zero = b.valueOf(b.getIndexAttr(0));
  SmallVector<Value> zeros(ends.size(), zero),
      ones(ends.size(), b.valueOf(b.getIndexAttr(1)));
  // An empty slice has no index to read.
  for (OpFoldResult extent : extents)
    ends[0] = b.createOrFold<arith::SelectOp>(
        b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq,
                                      b.valueOf(extent), zero),
        zero, ends[0]);
  Value limit = b.convert(put.getLimit(), b.getI64Type());
  auto step = [&](OpBuilder &builder, Location loc, ValueRange counters,
                  ValueRange carried) -> scf::ValueVector {
    ScalarBuilder s(loc, builder);
    SmallVector<Value> position(counters);
    position.resize(shape.size(), zero);
    Value index = s.convert(
        s.make<tensor::ExtractOp>(put.getIndices(), position), limit.getType());
    auto branch = scf::IfOp::create(
        s, carried.getTypes(),
        s.compare(index, Relation::Lt, limit, /*isUnsigned=*/true),
        /*withElseRegion=*/true);
    s.setInsertionPointToStart(branch.thenBlock());
    scf::YieldOp::create(
        s, insertUpdates(s, put, carried[0], index, position, extents));
    s.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(s, carried);
    return {branch.getResult(0)};
  };
  put.replaceAllUsesWith(
      scf::buildLoopNest(b, b.getLoc(), zeros, ends, ones, put.getBase(), step)
          .results.front());
  put.erase();
}

LogicalResult expandPuts(Operation *root) {
  SetVector<Operation *> parents;
  root->walk([&](PutOp put) { parents.insert(put->getParentOp()); });
  if (parents.empty())
    return success();
  Extents extents;
  for (Operation *parent : parents)
    if (auto trace = dyn_cast<TraceOp>(parent))
      dissolve(trace, extents);
  for (Block *block : findBlocksOfPrimitives(root))
    if (failed(resolveSizes(*block)))
      return failure();
  root->walk(expand);
  return success();
}

} // namespace mlir::fuse
