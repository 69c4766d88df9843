// A scatter only reads at its indices, so it needs no atomics and gives the
// same bits on every run. It sorts the updates by index, scans each run of one
// index, and lets each element of the result search for the end of its run. The
// time does not depend on how many indices collide.

#include "Conversion/Decompose/Scatter.h"

#include "Conversion/Decompose/Sorting.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

namespace mlir::fuse {

/// So few updates are not sorted: each element looks at them all.
constexpr int64_t kFewUpdates = 16;
/// The places that one round of the search for a run tries.
constexpr int64_t kSearchFan = 8;

namespace {

class ScatterBuilder {
public:
  ScatterBuilder(PrimitiveBuilder &b, Value base, Value indices, int64_t axis)
      : b(b), base(base), axis(axis), rank(rankOf(base)),
        count(b.extentOf(indices, axis)), targets(b.shapeOf(indices)),
        i32(b.getI32Type()) {
    targets[axis] = b.extentOf(base, axis);
    b.require(targets[axis], arith::CmpIPredicate::sle,
              b.getIndexAttr(INT32_MAX),
              "a scatter's axis has 2^31 elements or more");
    Value extent = b.convert(b.valueOf(targets[axis]), b.getI64Type());
    keys = b.map(indices, i32, [&](ScalarBuilder &s, ValueRange x) {
      return s.convert(s.make<arith::MinUIOp>(x[0], extent), i32);
    });
  }

  Value replace(Value updates);
  Value combine(Value updates, Combiner combiner);

private:
  bool hasFewUpdates() const {
    return getConstantIntValue(count).value_or(INT64_MAX) <= kFewUpdates;
  }
  /// Repeats a tensor along the axes that the indices lack.
  Value widen(Value tensor);
  /// Moves `axis` to the end, and puts the axis of the result in its place.
  Value beside(Value tensor);
  /// For each element and each update, whether the one goes to the other.
  Value findMatches();
  /// For each element, the last place of its index in `sorted`, or -1.
  Value findLast(Value sorted);
  /// `tensor` with one more element, so that it is safe to read at 0.
  Value neverEmpty(Value tensor);
  /// `table` at `places`, or at 0 where those are -1.
  Value follow(Value table, Value places);

  PrimitiveBuilder &b;
  Value base;
  int64_t axis, rank;
  OpFoldResult count;
  /// The shape of the indices, with the result's extent along `axis`.
  Shape targets;
  Type i32;
  /// The indices as i32. Those that are dropped are one past the end.
  Value keys;
};

} // namespace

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

Value ScatterBuilder::neverEmpty(Value tensor) {
  if (getConstantIntValue(count).value_or(0) > 0)
    return tensor;
  Shape low(rank, b.getIndexAttr(0)), high = low;
  high[axis] = b.getIndexAttr(1);
  return b.pad(tensor, b.constant(elementOf(tensor), 0), low, high);
}

Value ScatterBuilder::follow(Value table, Value places) {
  places = b.map(places, elementOf(places), [](ScalarBuilder &s, ValueRange x) {
    return s.make<arith::MaxSIOp>(x[0], s.like(x[0], 0));
  });
  return b.gatherAlong(neverEmpty(table), axis, places);
}

Value ScatterBuilder::findLast(Value sorted) {
  Type i64 = b.getI64Type();
  Value length = b.convert(b.valueOf(count), i64);
  Value end = countLeading(b, targets, count, kSearchFan, [&](Value tried) {
    Value inside = b.map(tried, i64, [&](ScalarBuilder &s, ValueRange x) {
      return s.make<arith::MinSIOp>(x[0], s.sub(length, s.like(length, 1)));
    });
    return b.map({tried, b.gatherAlong(sorted, axis, inside),
                  b.make<IotaOp>(axis, i32, b.shapeOf(tried))},
                 b.getI1Type(), [&](ScalarBuilder &s, ValueRange x) {
                   return s.both(s.compare(x[0], Relation::Lt, length),
                                 s.compare(x[1], Relation::Le, x[2]));
                 });
  });
  Value last = b.map(end, i32, [&](ScalarBuilder &s, ValueRange x) {
    return s.sub(s.convert(x[0], i32), s.constant(i32, 1));
  });
  return b.map({last, follow(sorted, last), b.make<IotaOp>(axis, i32, targets)},
               i32, [](ScalarBuilder &s, ValueRange x) {
                 return s.select(s.compare(x[1], Relation::Eq, x[2]), x[0],
                                 s.like(x[0], -1));
               });
}

Value ScatterBuilder::replace(Value updates) {
  auto orNone = [](ScalarBuilder &s, Value exists, Value place) {
    return s.select(exists, place, s.like(place, -1));
  };
  Value last;
  if (hasFewUpdates()) {
    Value matches = findMatches();
    last = b.map(
        {matches, b.make<IotaOp>(rank, i32, b.shapeOf(matches))}, i32,
        [&](ScalarBuilder &s, ValueRange x) { return orNone(s, x[0], x[1]); });
    last = b.reduce(Combiner::maxs, last, rank);
  } else {
    Sorted sorted = buildSort(b, keys, axis);
    last = findLast(sorted.values);
    last = b.map({last, follow(sorted.positions, last)}, i32,
                 [&](ScalarBuilder &s, ValueRange x) {
                   return orNone(s, s.compare(x[0], Relation::Ge, 0.0), x[1]);
                 });
  }
  last = widen(last);
  return b.map({last, follow(updates, last), base}, elementOf(base),
               [](ScalarBuilder &s, ValueRange x) {
                 return s.select(s.compare(x[0], Relation::Ge, 0.0), x[1],
                                 x[2]);
               });
}

Value ScatterBuilder::combine(Value updates, Combiner combiner) {
  Type element = elementOf(base), type = getComputeType(element);
  TypedAttr identity = b.exactIdentityOf(combiner, type);
  auto join = [&](ScalarBuilder &s, Value earlier, Value later) {
    return arith::getReductionOp(combiner, s, s.getLoc(), earlier, later);
  };
  auto orIdentity = [&](ScalarBuilder &s, Value exists, Value value) {
    return s.select(exists, s.convert(value, type), s.constant(identity));
  };
  if (hasFewUpdates()) {
    Value terms = b.map({widen(findMatches()), beside(updates)}, type,
                        [&](ScalarBuilder &s, ValueRange x) {
                          return orIdentity(s, x[0], x[1]);
                        });
    return b.convertElements(
        b.reduce(combiner, terms, rank, b.convertElements(base, type)),
        element);
  }

  Sorted sorted = buildSort(b, keys, axis);
  Value terms = b.gatherAlong(updates, axis, widen(sorted.positions));
  // A segmented scan. The keys ascend, so the later of two parts goes on from
  // the earlier one only if both end in the same key. Padding has the key -1.
  Value sums = b.scan({widen(sorted.values), b.convertElements(terms, type)},
                      axis, {b.getI32IntegerAttr(-1), identity},
                      [&](ScalarBuilder &s, ValueRange x) {
                        Value restarts = s.compare(x[2], Relation::Gt, x[0]);
                        return SmallVector<Value>{
                            s.make<arith::MaxSIOp>(x[0], x[2]),
                            s.select(restarts, x[3], join(s, x[1], x[3]))};
                      })[1];
  Value last = widen(findLast(sorted.values));
  return b.map({last, follow(sums, last), base}, element,
               [&](ScalarBuilder &s, ValueRange x) {
                 Value total = join(s, s.convert(x[2], type), x[1]);
                 return s.select(s.compare(x[0], Relation::Ge, 0.0),
                                 s.convert(total, element), x[2]);
               });
}

Value buildScatter(PrimitiveBuilder &b, Value base, Value indices,
                   Value updates, int64_t axis,
                   std::optional<Combiner> combiner) {
  ScatterBuilder builder(b, base, indices, axis);
  return combiner ? builder.combine(updates, *combiner)
                  : builder.replace(updates);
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
