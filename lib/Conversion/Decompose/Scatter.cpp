// A scatter sorts its indices, and leaves its updates where they are. It reads
// those in sorted order, scans each run of one index, and puts the run's total
// into the base. So it needs no atomics and gives the same bits on every run,
// and its time does not depend on how many indices collide. The CPU's few
// threads need no sort: each applies the updates of its own elements in turn.

#include "Conversion/Decompose/Scatter.h"

#include "Conversion/Decompose/Sorting.h"
#include "Dialect/Fuse/Attributes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::fuse {

/// Where the whole result is written anyway, each element may look at so many
/// updates. That needs no sort, and fuses with both neighbours.
constexpr int64_t kFewUpdates = 16;
/// The elements of updates that are sure to stay in a cache.
constexpr int64_t kCachedUpdates = 1 << 21;
/// With so few elements in reach of an index, each looks at all the updates,
/// which moves fewer bytes than the passes of a sort.
constexpr int64_t kFewTargets = 32;
/// The updates of a block that is scanned by itself. Two of them go through
/// memory once more.
constexpr int64_t kBlock = 64;
/// A shorter scan is one kernel. A longer one may be split, and is then no
/// fewer launches than blocks are.
constexpr int64_t kUpdatesWorthBlocks = 8 * kBlock;
/// With fewer elements for each index, the sort takes most of the time.
constexpr int64_t kWidthWorthBlocks = 8;

namespace {

class ScatterBuilder {
public:
  ScatterBuilder(PrimitiveBuilder &b, Value base, Value indices, int64_t axis,
                 std::optional<Combiner> combiner)
      : b(b), base(base), axis(axis), rank(rankOf(base)), combiner(combiner),
        count(b.extentOf(indices, axis)), targets(b.shapeOf(indices)),
        i32(b.getI32Type()), type(getComputeType(elementOf(base))) {
    targets[axis] = b.extentOf(base, axis);
    b.require(targets[axis], arith::CmpIPredicate::sle,
              b.getIndexAttr(INT32_MAX),
              "a scatter's axis has 2^31 elements or more");
    Value extent = b.convert(b.valueOf(targets[axis]), b.getI64Type());
    keys = b.map(indices, i32, [&](ScalarBuilder &s, ValueRange x) {
      return s.convert(s.make<arith::MinUIOp>(x[0], extent), i32);
    });
  }

  Value build(Value updates, bool areDistinct);

private:
  /// The elements of the base that one index stands for.
  double countWidth() const;
  /// Repeats a tensor along the axes that the indices lack.
  Value widen(Value tensor);
  Value join(ScalarBuilder &s, Value earlier, Value later) const {
    return arith::getReductionOp(*combiner, s, s.getLoc(), earlier, later);
  }

  /// Moves `axis` to the end, and puts the axis of the result in its place.
  Value beside(Value tensor);
  /// For each element and each update, whether the one goes to the other.
  Value findMatches();
  Value replaceMatches(Value updates);
  Value combineMatches(Value updates);

  /// `into` with `updates` at `indices`, which are distinct or dropped.
  Value put(Value into, Value updates, Value indices);
  Value putInTurn(Value updates);
  /// The last key of each run along `along`, and -1 for the others.
  Value keepRunEnds(Value sorted, int64_t along);
  /// Each term, combined with those before it in its run.
  Value scanRuns(Value sorted, Value terms, int64_t along);
  Value putRuns(Value into, Value sorted, Value terms);
  Value putRunsByBlocks(Value into, Sorted sorted, Value updates);

  PrimitiveBuilder &b;
  Value base;
  int64_t axis, rank;
  std::optional<Combiner> combiner;
  OpFoldResult count;
  /// The shape of the indices, with the result's extent along `axis`.
  Shape targets;
  /// `type` is that in which updates are combined.
  Type i32, type;
  /// The indices as i32. Those that are dropped are one past the end.
  Value keys;
};

} // namespace

/// Infinite if it is not known.
static double toNumber(OpFoldResult extent) {
  std::optional<int64_t> known = getConstantIntValue(extent);
  return known ? static_cast<double>(*known) : INFINITY;
}

double ScatterBuilder::countWidth() const {
  double width = 1;
  for (int64_t own : otherAxes(rank, axis))
    if (isOneInteger(targets[own]))
      width *= toNumber(b.extentOf(base, own));
  return width;
}

Value ScatterBuilder::widen(Value tensor) {
  Shape shape = b.shapeOf(tensor);
  IndexMap map;
  for (int64_t own : llvm::seq(rankOf(tensor))) {
    bool repeats = own < rank && own != axis && isOneInteger(shape[own]);
    map.results.push_back(repeats ? b.getAffineConstantExpr(0)
                                  : b.getAffineDimExpr(own));
    if (repeats)
      shape[own] = b.extentOf(base, own);
  }
  return b.view(tensor, map, shape);
}

//===- Each element finds its updates -------------------------------------===//

Value ScatterBuilder::beside(Value tensor) {
  Shape shape = b.shapeOf(tensor);
  shape[axis] = targets[axis];
  shape.push_back(count);
  SmallVector<int64_t> axes = otherAxes(rank, {});
  axes[axis] = rank;
  return b.spread(tensor, axes, shape);
}

Value ScatterBuilder::findMatches() {
  Value offered = beside(keys);
  return b.map({offered, b.make<IotaOp>(axis, i32, b.shapeOf(offered))},
               b.getI1Type(), [](ScalarBuilder &s, ValueRange x) {
                 return s.compare(x[0], Relation::Eq, x[1]);
               });
}

Value ScatterBuilder::replaceMatches(Value updates) {
  Value matches = findMatches();
  Value last = b.map({matches, b.make<IotaOp>(rank, i32, b.shapeOf(matches))},
                     i32, [](ScalarBuilder &s, ValueRange x) {
                       return s.select(x[0], x[1], s.like(x[1], -1));
                     });
  last = widen(b.reduce(Combiner::maxs, last, rank));
  Value places = b.map(last, i32, [](ScalarBuilder &s, ValueRange x) {
    return s.make<arith::MaxSIOp>(x[0], s.like(x[0], 0));
  });
  return b.map({last, b.gatherAlong(updates, axis, places), base},
               elementOf(base), [](ScalarBuilder &s, ValueRange x) {
                 return s.select(s.compare(x[0], Relation::Ge, 0.0), x[1],
                                 x[2]);
               });
}

Value ScatterBuilder::combineMatches(Value updates) {
  TypedAttr identity = b.exactIdentityOf(*combiner, type);
  Value terms = b.map({widen(findMatches()), beside(updates)}, type,
                      [&](ScalarBuilder &s, ValueRange x) {
                        return s.select(x[0], s.convert(x[1], type),
                                        s.constant(identity));
                      });
  return b.convertElements(
      b.reduce(*combiner, terms, rank, b.convertElements(base, type)),
      elementOf(base));
}

//===- Each update finds its element --------------------------------------===//

Value ScatterBuilder::put(Value into, Value updates, Value indices) {
  // No element changes twice, so a fill need not be read.
  TypedAttr fill = getSplatConstant(base);
  return b.put(into, updates, widen(indices), targets[axis], axis,
               b.getAffineDimExpr(0), [&](ScalarBuilder &s, ValueRange x) {
                 if (!combiner)
                   return x[1];
                 Value old = fill ? s.constant(fill) : x[0];
                 return s.convert(join(s, s.convert(old, getBodyType(type)),
                                       s.convert(x[1], getBodyType(type))),
                                  x[0].getType());
               });
}

Value ScatterBuilder::putInTurn(Value updates) {
  Value result = b.put(
      combiner ? b.convertElements(base, type) : base, updates, widen(keys),
      targets[axis], axis, b.getAffineDimExpr(0),
      [&](ScalarBuilder &s, ValueRange x) {
        return combiner ? join(s, x[0], s.convert(x[1], x[0].getType())) : x[1];
      });
  result.getDefiningOp<PutOp>().setInOrder(axis);
  return b.convertElements(result, elementOf(base));
}

Value ScatterBuilder::keepRunEnds(Value sorted, int64_t along) {
  Shape offsets(rankOf(sorted), b.getIndexAttr(0));
  offsets[along] = b.getIndexAttr(-1);
  Value next = b.update(b.full(b.constant(i32, -1), i32, b.shapeOf(sorted)),
                        sorted, offsets);
  return b.map({sorted, next}, i32, [](ScalarBuilder &s, ValueRange x) {
    return s.select(s.compare(x[0], Relation::Ne, x[1]), x[0],
                    s.like(x[0], -1));
  });
}

/// A segmented scan. The keys ascend, so the later of two parts goes on from
/// the earlier one only if both end in the same key. Padding has the key -1.
Value ScatterBuilder::scanRuns(Value sorted, Value terms, int64_t along) {
  return b.scan({widen(sorted), b.convertElements(terms, type)}, along,
                {b.getI32IntegerAttr(-1), b.exactIdentityOf(*combiner, type)},
                [&](ScalarBuilder &s, ValueRange x) {
                  Value restarts = s.compare(x[2], Relation::Gt, x[0]);
                  return SmallVector<Value>{
                      s.make<arith::MaxSIOp>(x[0], x[2]),
                      s.select(restarts, x[3], join(s, x[1], x[3]))};
                })[1];
}

Value ScatterBuilder::putRuns(Value into, Value sorted, Value terms) {
  return put(into, combiner ? scanRuns(sorted, terms, axis) : terms,
             keepRunEnds(sorted, axis));
}

/// A long scan reads its terms twice. Here each block is scanned by itself and
/// puts its inner runs. Its first and last run may go on in a neighbour, so
/// their totals are the updates of a second, much smaller scatter.
Value ScatterBuilder::putRunsByBlocks(Value into, Sorted sorted,
                                      Value updates) {
  OpFoldResult length = b.extentOf(sorted.values, axis);
  OpFoldResult size = b.getIndexAttr(kBlock), two = b.getIndexAttr(2);
  OpFoldResult blocks = b.compute<arith::DivUIOp>(
      b.compute<arith::AddIOp>(length, b.getIndexAttr(kBlock - 1)), size);
  Shape padded = targets, tiled = targets, ends = targets;
  padded[axis] = b.compute<arith::MulIOp>(blocks, size);
  tiled[axis] = blocks;
  tiled.push_back(size);
  ends[axis] = b.compute<arith::MulIOp>(blocks, two);
  if (!isEqualConstantIntOrValue(length, padded[axis]))
    for (auto [tensor, padding] : {std::pair(&sorted.values, INT32_MAX),
                                   std::pair(&sorted.positions, 0)})
      *tensor = b.update(b.full(b.constant(i32, padding), i32, padded), *tensor,
                         Shape(rank, b.getIndexAttr(0)));
  AffineExpr outer = b.getAffineDimExpr(axis), start = outer * kBlock;
  auto read = [&](Value tensor, AffineExpr place, const Shape &shape) {
    IndexMap map;
    for (int64_t own : llvm::seq(rank))
      map.results.push_back(own == axis ? place : b.getAffineDimExpr(own));
    return b.view(tensor, map, shape);
  };

  AffineExpr each = start + b.getAffineDimExpr(rank);
  Value blockKeys = read(sorted.values, each, tiled);
  Value totals = scanRuns(
      blockKeys,
      b.gatherAlong(updates, axis, widen(read(sorted.positions, each, tiled))),
      rank);
  SmallVector<Value> places = b.mapMany(
      {keepRunEnds(blockKeys, rank), read(sorted.values, start, tiled),
       read(sorted.values, start + (kBlock - 1), tiled)},
      {i32, i32}, [&](ScalarBuilder &s, ValueRange x) {
        Value isFirst = s.compare(x[0], Relation::Eq, x[1]);
        Value isLast = s.compare(x[0], Relation::Eq, x[2]);
        Value none = s.constant(i32, -1);
        return SmallVector<Value>{
            s.select(s.either(isFirst, isLast), none, x[0]),
            s.select(isFirst, s.constant(i32, 0),
                     s.select(isLast, s.constant(i32, 1), none))};
      });

  Shape wide = b.shapeOf(updates);
  wide[axis] = ends[axis];
  Value rest =
      b.full(b.constant(b.exactIdentityOf(*combiner, type)), type, wide);
  rest = b.put(rest, totals, widen(places[1]), two, axis,
               b.getAffineDimExpr(axis + 1) * 2 + b.getAffineDimExpr(0),
               [](ScalarBuilder &, ValueRange x) { return x[1]; });
  into = put(into, totals, places[0]);
  Value endKeys =
      read(sorted.values, outer.floorDiv(2) * kBlock + outer % 2 * (kBlock - 1),
           ends);
  if (getConstantIntValue(ends[axis]).value_or(0) < kUpdatesWorthBlocks)
    return putRuns(into, endKeys, rest);
  return putRunsByBlocks(into, {endKeys, b.make<IotaOp>(axis, i32, ends)},
                         rest);
}

/// Whether a put could leave most of `base` untouched in memory. It cannot if
/// that has yet to be computed, or belongs to the caller.
static bool mayStayInPlace(Value base) {
  base = skipViews(base);
  Operation *op = base.getDefiningOp();
  if (auto update = dyn_cast_if_present<UpdateSliceOp>(op))
    return mayStayInPlace(update.getBase());
  if (auto reduce = dyn_cast_if_present<ReduceOp>(op))
    return reduce.getInits().empty();
  if (op)
    return !isa<MapOp, GatherOp, ConcatOp, FullOp, IotaOp, arith::ConstantOp>(
        op);
  auto argument = cast<BlockArgument>(base);
  auto function = dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp());
  if (!function || !function.isPublic() || !argument.getOwner()->isEntryBlock())
    return true;
  return function.getArgAttr(argument.getArgNumber(), signature::donated) ||
         llvm::any_of(llvm::seq(function.getNumResults()),
                      [&](unsigned result) {
                        auto into = function.getResultAttrOfType<IntegerAttr>(
                            result, signature::into);
                        return into && into.getInt() == argument.getArgNumber();
                      });
}

Value ScatterBuilder::build(Value updates, bool areDistinct) {
  double length = toNumber(count), width = countWidth();
  if (length == 0)
    return base;
  // Narrow floats are summed in a wider copy, which costs all their elements.
  if (isOnlyForCpu(b.getInsertionBlock()->getParentOp()) && !areDistinct &&
      length > 1 &&
      (!combiner || type == elementOf(base) || !mayStayInPlace(base)))
    return putInTurn(updates);
  bool isFew = length <= kFewUpdates && !mayStayInPlace(base);
  // Each place along the axis reads all the updates, so wide ones must be
  // cached.
  isFew &= !combiner || length == 1 || length * width <= kCachedUpdates ||
           std::isinf(width);
  if (isFew && !combiner)
    return replaceMatches(updates);
  if (!isFew && (areDistinct || length == 1))
    return put(base, updates, keys);
  if (double reach = toNumber(targets[axis]);
      combiner && (isFew || (reach * width <= kFewTargets && reach <= length)))
    return combineMatches(updates);

  Sorted sorted =
      buildSort(b, keys, axis, {.largest = getConstantIntValue(targets[axis])});
  if (combiner && width >= kWidthWorthBlocks && length >= kUpdatesWorthBlocks)
    return putRunsByBlocks(base, sorted, updates);
  return putRuns(base, sorted.values,
                 b.gatherAlong(updates, axis, widen(sorted.positions)));
}

Value buildScatter(PrimitiveBuilder &b, Value base, Value indices,
                   Value updates, int64_t axis,
                   std::optional<Combiner> combiner, bool areDistinct) {
  return ScatterBuilder(b, base, indices, axis, combiner)
      .build(updates, areDistinct);
}

Value checkScatterIndices(PrimitiveBuilder &b, Value indices, Value base,
                          int64_t axis) {
  Type i64 = b.getI64Type();
  Value extent = b.convert(b.valueOf(b.extentOf(base, axis)), i64);
  return b.map(indices, i64, [&](ScalarBuilder &s, ValueRange x) {
    Value index = s.convert(x[0], elementOf(indices), i64);
    cf::AssertOp::create(
        s, s.compare(index, Relation::Lt, extent, /*isUnsigned=*/true),
        "scatter index out of range");
    return index;
  });
}

} // namespace mlir::fuse
