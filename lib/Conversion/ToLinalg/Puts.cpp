// Puts for hosts that have none: a linalg op cannot store at an index.

#include "Conversion/ToLinalg/Puts.h"

#include "Conversion/PrimitiveBuilder.h"
#include "Transforms/Fusion/Grouping.h"
#include "Transforms/Fusion/ResolveSizes.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::fuse {

/// Adds or drops the signedness of an element.
static Value castElement(ScalarBuilder &s, Value value, Type type) {
  if (value.getType() == type)
    return value;
  return UnrealizedConversionCastOp::create(s, type, value).getResult(0);
}

/// `tensor` with the update at `position` put in by `index`, which is in range.
static Value insertUpdate(ScalarBuilder &s, PutOp put, Value tensor,
                          Value index, ValueRange position) {
  SmallVector<Value> dimensions = {s.convert(index, s.getIndexType())};
  llvm::append_range(dimensions, position);
  auto place =
      llvm::map_to_vector(put.getMap().getResults(), [&](AffineExpr expr) {
        return affine::expandAffineExpr(s, s.getLoc(), expr, dimensions,
                                        put.getSymbols());
      });
  auto read = [&](Value from, ValueRange at) {
    return castElement(s, s.make<tensor::ExtractOp>(from, at),
                       getBodyType(from.getType()));
  };
  Block &body = *put.getBody();
  IRMapping mapping;
  mapping.map(body.getArgument(0), read(tensor, place));
  mapping.map(body.getArgument(1), read(put.getUpdates(), position));
  for (Operation &op : body.without_terminator())
    s.clone(op, mapping);
  Value element = mapping.lookupOrDefault(body.back().getOperand(0));
  return s.make<tensor::InsertOp>(castElement(s, element, elementOf(tensor)),
                                  tensor, place);
}

static void expand(PutOp put) {
  PrimitiveBuilder b(put.getLoc(), OpBuilder(put));
  auto ends = llvm::map_to_vector(
      b.shapeOf(put.getUpdates()),
      [&](OpFoldResult extent) { return b.valueOf(extent); });
  SmallVector<Value> zeros(ends.size(), b.valueOf(b.getIndexAttr(0))),
      ones(ends.size(), b.valueOf(b.getIndexAttr(1)));
  Value limit = b.convert(put.getLimit(), b.getI64Type());
  auto step = [&](OpBuilder &builder, Location loc, ValueRange position,
                  ValueRange carried) -> scf::ValueVector {
    ScalarBuilder s(loc, builder);
    Value index = s.convert(
        s.make<tensor::ExtractOp>(put.getIndices(), position), limit.getType());
    auto branch = scf::IfOp::create(
        s, carried.getTypes(),
        s.compare(index, Relation::Lt, limit, /*isUnsigned=*/true),
        /*withElseRegion=*/true);
    s.setInsertionPointToStart(branch.thenBlock());
    scf::YieldOp::create(s, insertUpdate(s, put, carried[0], index, position));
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
