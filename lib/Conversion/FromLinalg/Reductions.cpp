// Turns the accumulators of a foreign body into reductions.

#include "Conversion/FromLinalg/Reductions.h"

#include "Conversion/Selection.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/IntEqClasses.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

namespace mlir::fuse {
namespace {

/// A step that is `combiner(accumulator, element)`.
struct Combination {
  Combiner combiner;
  Value element;
};

class ReductionImporter {
public:
  ReductionImporter(ScalarBody &body, ArrayRef<Accumulator> group,
                    ArrayRef<int64_t> axes)
      : body(body), b(body.builder), s(body.scalars), group(group), axes(axes) {
  }

  SmallVector<Value> run();

private:
  bool isCarried(Value value);
  bool isAccumulator(Value value);
  std::optional<Combination> matchCombination(Value value);
  std::optional<Combination> matchTerm(Combiner combiner, Value rest,
                                       Value term);
  std::optional<Combination> matchMinOrMax();
  std::optional<Selection> matchStep(const Accumulator &best,
                                     const Accumulator &where);
  Value emitCombination(Combination found);
  SmallVector<Value> emitSelection(Selection selection, const Accumulator &best,
                                   const Accumulator &where);

  ScalarBody &body;
  PrimitiveBuilder &b;
  ScalarBuilder &s;
  ArrayRef<Accumulator> group;
  ArrayRef<int64_t> axes;
};

} // namespace

static std::optional<Combiner> getCombiner(Operation *op) {
  return llvm::TypeSwitch<Operation *, std::optional<Combiner>>(op)
      .Case([](arith::AddFOp) { return Combiner::addf; })
      .Case([](arith::AddIOp) { return Combiner::addi; })
      .Case([](arith::MulFOp) { return Combiner::mulf; })
      .Case([](arith::MulIOp) { return Combiner::muli; })
      .Case([](arith::AndIOp) { return Combiner::andi; })
      .Case([](arith::OrIOp) { return Combiner::ori; })
      .Case([](arith::XOrIOp) { return Combiner::xori; })
      .Case([](arith::MaximumFOp) { return Combiner::maximumf; })
      .Case([](arith::MinimumFOp) { return Combiner::minimumf; })
      .Case([](arith::MaxNumFOp) { return Combiner::maxnumf; })
      .Case([](arith::MinNumFOp) { return Combiner::minnumf; })
      .Case([](arith::MaxSIOp) { return Combiner::maxs; })
      .Case([](arith::MinSIOp) { return Combiner::mins; })
      .Case([](arith::MaxUIOp) { return Combiner::maxu; })
      .Case([](arith::MinUIOp) { return Combiner::minu; })
      .Default([](Operation *) { return std::nullopt; });
}

bool ReductionImporter::isCarried(Value value) {
  return llvm::any_of(group, [&](const Accumulator &accumulator) {
    return body.dependsOn(value, accumulator.current);
  });
}

/// A step may widen its accumulator, and round the result again.
bool ReductionImporter::isAccumulator(Value value) {
  auto widened = value.getDefiningOp<arith::ExtFOp>();
  return (widened ? widened.getIn() : value) == group.front().current;
}

std::optional<Combination>
ReductionImporter::matchTerm(Combiner combiner, Value rest, Value term) {
  if (isCarried(term))
    return std::nullopt;
  if (isAccumulator(rest))
    return Combination{combiner, term};
  std::optional<Combination> inner = matchCombination(rest);
  if (!inner || inner->combiner != combiner)
    return std::nullopt;
  return Combination{combiner, arith::getReductionOp(combiner, s, s.getLoc(),
                                                     inner->element, term)};
}

std::optional<Combination> ReductionImporter::matchCombination(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || !isCarried(value))
    return std::nullopt;
  ValueRange x = op->getOperands();
  if (std::optional<Combiner> combiner = getCombiner(op))
    return isCarried(x[0]) ? matchTerm(*combiner, x[0], x[1])
                           : matchTerm(*combiner, x[1], x[0]);
  if (isa<arith::SubFOp>(op))
    return matchTerm(Combiner::addf, x[0], s.make<arith::NegFOp>(x[1]));
  if (isa<arith::SubIOp>(op))
    return matchTerm(Combiner::addi, x[0], s.sub(s.like(x[1], 0), x[1]));
  if (isa<math::FmaOp>(op))
    return matchTerm(Combiner::addf, x[2], s.mul(x[0], x[1]));
  if (!isa<arith::SelectOp>(op) || isCarried(x[0]) ||
      isAccumulator(x[1]) == isAccumulator(x[2]))
    return std::nullopt;

  // A masked step combines with the identity.
  bool skipsIfTrue = isAccumulator(x[1]);
  std::optional<Combination> found = matchCombination(x[skipsIfTrue ? 2 : 1]);
  if (!found)
    return std::nullopt;
  Value skipped =
      found->combiner == Combiner::addf
          ? s.like(value, -0.0)
          : s.constant(b.identityOf(found->combiner, value.getType()));
  found->element = skipsIfTrue ? s.select(x[0], skipped, found->element)
                               : s.select(x[0], found->element, skipped);
  return found;
}

std::optional<Selection>
ReductionImporter::matchStep(const Accumulator &best,
                             const Accumulator &where) {
  return matchSelection(best.current, best.next, where.current, where.next,
                        [&](Value value) { return isCarried(value); });
}

std::optional<Combination> ReductionImporter::matchMinOrMax() {
  std::optional<Selection> selection = matchStep(group.front(), {});
  if (!selection)
    return std::nullopt;
  Value key = selection->key;
  const Ranking &ranking = selection->ranking;
  Combiner combiner = ranking.getCombiner(key.getType());
  if (ranking.nan == Ranking::Nan::Wins)
    return Combination{combiner, key};
  if (!selection->keepsNan)
    return Combination{ranking.largest ? Combiner::maxnumf : Combiner::minnumf,
                       key};
  Value worst = s.constant(b.identityOf(combiner, key.getType()));
  return Combination{combiner, s.select(s.isNan(key), worst, key)};
}

Value ReductionImporter::emitCombination(Combination found) {
  Value init = group.front().init;
  Type result = elementOf(init), type = found.element.getType();
  if (found.combiner == Combiner::addf || found.combiner == Combiner::mulf)
    type = getComputeType(type);
  if (type == getBodyType(result)) {
    type = result;
  } else if (auto start =
                 dyn_cast_if_present<FloatAttr>(getSplatConstant(init))) {
    init = b.full(b.constant(type, start.getValueAsDouble()), type,
                  b.shapeOf(init));
  }
  Value input = body.materialize(s.convert(found.element, type), type);
  return b.convertElements(b.reduce(found.combiner, input, axes, init), result);
}

/// Finds the best element, and then takes the body's own step once, from the
/// inits to that element.
SmallVector<Value> ReductionImporter::emitSelection(Selection selection,
                                                    const Accumulator &best,
                                                    const Accumulator &where) {
  using Tie = Ranking::Tie;
  Ranking &ranking = selection.ranking;
  Value keys = body.materialize(selection.key), indices;
  if (axes.size() == 1 &&
      body.forms.get(selection.index) == b.getAffineDimExpr(axes.front())) {
    for (Tie *tie : {&ranking.tie, &ranking.nanTie})
      *tie = *tie == Tie::First || *tie == Tie::LowestIndex ? Tie::First
                                                            : Tie::Last;
  } else {
    indices = body.materialize(selection.index);
  }
  Best found = reduceToBest(b, keys, indices, axes, ranking);

  ScalarBody finish(b, b.shapeOf(found.key));
  ScalarBuilder &f = finish.scalars;
  Value position = finish.element(found.position);
  Value starts[] = {finish.element(best.init), finish.element(where.init)};
  IRMapping mapping;
  mapping.map(best.current, starts[0]);
  mapping.map(where.current, starts[1]);
  mapping.map(selection.key, finish.element(found.key));
  mapping.map(selection.index,
              indices ? finish.element(found.index)
                      : f.convert(position, selection.index.getType()));
  SmallVector<Value> results = body.replay(f, {best.next, where.next}, mapping);
  Value none = f.compare(position, Relation::Eq, f.constant(found.nowhere));
  for (auto [result, start] : llvm::zip_equal(results, starts))
    result = f.select(none, start, result);
  if (found.firstNan) {
    Value stop = finish.element(found.firstNan);
    Value never = f.constant(b.identityOf(Combiner::mins, stop.getType()));
    Value clean = f.compare(stop, Relation::Eq, never);
    results[0] = f.select(clean, results[0], f.like(results[0], NAN));
  }
  return {finish.materialize(results[0], elementOf(best.init)),
          finish.materialize(results[1], elementOf(where.init))};
}

SmallVector<Value> ReductionImporter::run() {
  if (group.size() == 1) {
    Value next = group.front().next;
    auto rounded = next.getDefiningOp<arith::TruncFOp>();
    // A directed rounding at each step is asked for, and has to stay.
    if (rounded && rounded.getRoundingmode())
      rounded = nullptr;
    std::optional<Combination> found =
        matchCombination(rounded ? rounded.getIn() : next);
    if (found || (found = matchMinOrMax()))
      return {emitCombination(*found)};
  }
  for (unsigned first = 0; group.size() == 2 && first < 2; ++first) {
    const Accumulator &best = group[first], &where = group[1 - first];
    if (std::optional<Selection> selection = matchStep(best, where)) {
      SmallVector<Value> results = emitSelection(*selection, best, where);
      return {results[first], results[1 - first]};
    }
  }
  SmallVector<Value> current, next, inits;
  for (const Accumulator &accumulator : group) {
    current.push_back(accumulator.current);
    next.push_back(accumulator.next);
    inits.push_back(accumulator.init);
  }
  return body.reduceInOrder(current, next, inits, axes);
}

SmallVector<Value> reduceAccumulators(ScalarBody &body,
                                      ArrayRef<Accumulator> accumulators,
                                      ArrayRef<int64_t> axes) {
  unsigned count = accumulators.size();
  SetVector<unsigned> needed;
  for (unsigned i = 0; i < count; ++i)
    if (accumulators[i].live)
      needed.insert(i);
  llvm::IntEqClasses groups(count);
  for (size_t next = 0; next < needed.size(); ++next)
    for (unsigned i = needed[next], j = 0; j < count; ++j)
      if (body.dependsOn(accumulators[i].next, accumulators[j].current)) {
        groups.join(i, j);
        needed.insert(j);
      }

  SmallVector<Value> results(count);
  for (unsigned leader = 0; leader < count; ++leader) {
    if (!needed.contains(leader) || groups.findLeader(leader) != leader)
      continue;
    SmallVector<unsigned> members;
    SmallVector<Accumulator> group;
    for (unsigned i = leader; i < count; ++i)
      if (groups.findLeader(i) == leader) {
        members.push_back(i);
        group.push_back(accumulators[i]);
      }
    for (auto [i, result] :
         llvm::zip_equal(members, ReductionImporter(body, group, axes).run()))
      results[i] = result;
  }
  return results;
}

} // namespace mlir::fuse
