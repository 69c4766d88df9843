// Lets a put into a view change the tensor behind it.

#include "Transforms/Fusion/PutThroughViews.h"

#include "Analysis/IterationSpace.h"

namespace mlir::fuse {

static Indices axesOf(Value tensor, Extents &extents) {
  Indices axes;
  for (auto [axis, extent] : llvm::enumerate(extents.shapeOf(tensor)))
    axes.push_back(extents.getSpace().axis(axis, extent));
  return axes;
}

/// Where `position` of `view` lies in `source`, which is behind it.
static std::optional<Indices> follow(Value view, Value source, Indices position,
                                     Extents &extents) {
  for (; view != source; view = view.getDefiningOp()->getOperand(0)) {
    position = sourcePosition(view.getDefiningOp(), position, extents);
    if (exceedsIndexBudget(position))
      return std::nullopt;
  }
  return position;
}

/// Whether the check of a put's bounds will pass, as those of the views did.
/// It can find the ends of an index only roughly if that has a quotient.
static bool staysInside(ArrayRef<Index> position, ArrayRef<Index> shape) {
  return llvm::all_of(llvm::zip_equal(position, shape), [](auto pair) {
    auto [index, extent] = pair;
    bool divides = false;
    index.walk(
        [&](const Atom &atom) { divides |= atom.dividend && atom.varies; });
    return divides
               ? index.isNonNegative() && (extent - 1 - index).isNonNegative()
               : index.getLowerBound() && index.getUpperBound();
  });
}

static void setPosition(PutOp put, ArrayRef<Index> position, Extents &extents) {
  OpBuilder builder(put);
  SetVector<Value> symbols;
  auto variable = [&](const Atom &atom) {
    if (atom.kind == Atom::Kind::Axis)
      return builder.getAffineDimExpr(atom.number);
    Value symbol = extents.build(builder, put.getLoc(), atom.self);
    symbols.insert(symbol);
    return builder.getAffineSymbolExpr(llvm::find(symbols, symbol) -
                                       symbols.begin());
  };
  auto exprs = llvm::map_to_vector(position, [&](Index index) {
    return index.toAffine(put.getContext(), variable);
  });
  put.setMap(AffineMap::get(put.getMap().getNumDims(), symbols.size(), exprs,
                            put.getContext()));
  put.getSymbolsMutable().assign(symbols.getArrayRef());
}

/// Makes `puts`, each of which changes the result of the one before, change
/// `source` instead of a view of it. They then stand before `last`.
static LogicalResult redirect(ArrayRef<PutOp> puts, Value source,
                              Operation *last, Extents &extents) {
  IndexSpace &space = extents.getSpace();
  Value view = PutOp(puts.front()).getBase();
  SmallVector<Indices> positions;
  for (PutOp put : puts) {
    Indices own;
    for (auto [axis, extent] :
         llvm::enumerate(extents.shapeOf(put.getUpdates())))
      own.push_back(space.axis(axis + 1, extent));
    Index index = space.axis(0, extents.valueOf(put.getLimit()));
    std::optional<Indices> position =
        follow(view, source, positionInBase(put, index, own, extents), extents);
    if (!position || !staysInside(*position, extents.shapeOf(source)))
      return failure();
    positions.push_back(*position);
  }
  for (auto [number, position] : llvm::enumerate(positions)) {
    PutOp put = puts[number];
    put->moveBefore(last);
    extents.forget(put);
    setPosition(put, position, extents);
    put.getBaseMutable().assign(source);
    put.getResult().setType(cast<RankedTensorType>(source.getType()));
    source = put.getResult();
  }
  last->getResult(0).replaceAllUsesWith(source);
  return success();
}

/// Erases `last` if it is the way back from puts into a view.
static void tryWayBack(Operation *last, Extents &extents) {
  auto update = dyn_cast<UpdateSliceOp>(last);
  Value result = last->getResult(0),
        changed = update ? update.getUpdate() : result;
  auto isPrivate = [&](Value value) {
    return value.hasOneUse() && value.getParentBlock() == last->getBlock();
  };
  SmallVector<Operation *> way = {last};
  Value value = last->getOperand(0);
  for (; isPrivate(value) && isView(value.getDefiningOp());
       value = way.back()->getOperand(0))
    way.push_back(value.getDefiningOp());
  SmallVector<PutOp> puts;
  for (; isPrivate(value) && value.getDefiningOp<PutOp>();
       value = puts.front().getBase())
    puts.insert(puts.begin(), value.getDefiningOp<PutOp>());
  if (puts.empty() || extents.countOf(value) != extents.countOf(changed))
    return;

  Indices home = axesOf(changed, extents);
  std::optional<Indices> position =
      follow(changed, puts.back().getResult(), home, extents);
  if (update)
    for (auto [index, offset, step] : llvm::zip_equal(
             home, extents.valuesOf(update.getOffsets()), update.getSteps()))
      index = offset + index * step;
  auto isHome = [&](Value source) {
    if (update ? source != update.getBase()
               : source.getType() != result.getType() ||
                     extents.shapeOf(source) != extents.shapeOf(result))
      return false;
    return follow(value, source, *position, extents) == home;
  };
  Value source = value;
  while (position && !isHome(source) && isView(source.getDefiningOp()))
    source = source.getDefiningOp()->getOperand(0);
  if (!position || !isHome(source) ||
      failed(redirect(puts, source, last, extents)))
    return;
  for (Operation *op : way) {
    extents.forget(op);
    op->erase();
  }
}

void putThroughViews(Block &block) {
  if (block.getOps<PutOp>().empty())
    return;
  Extents extents;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    extents.visit(&op);
    if (isView(&op) || isa<UpdateSliceOp>(op))
      tryWayBack(&op, extents);
  }
  // One more fill is cheaper than a copy of one that is shared.
  for (PutOp put : block.getOps<PutOp>())
    if (auto fill = put.getBase().getDefiningOp<FullOp>();
        fill && !fill->hasOneUse())
      put.getBaseMutable().assign(OpBuilder(put).clone(*fill)->getResult(0));
}

} // namespace mlir::fuse
