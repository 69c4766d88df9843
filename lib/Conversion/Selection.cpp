// Reductions that pick one element: min, max, argmin and argmax.

#include "Conversion/Selection.h"

#include "Conversion/HostAttributes.h"
#include <cmath>

namespace mlir::fuse {

using Nan = Ranking::Nan;
using Tie = Ranking::Tie;

Combiner Ranking::getCombiner(Type type) const {
  if (isa<FloatType>(type))
    return largest ? Combiner::maximumf : Combiner::minimumf;
  if (isUnsigned)
    return largest ? Combiner::maxu : Combiner::minu;
  return largest ? Combiner::maxs : Combiner::mins;
}

//===- Building -----------------------------------------------------------===//

/// Whether the candidate `a` (key, position, index) is better than `b`.
static Value beats(ScalarBuilder &s, ValueRange a, ValueRange b,
                   const Ranking &ranking) {
  auto winsTie = [&](Tie tie) {
    Value byPosition =
        s.compare(a[1], tie == Tie::Last ? Relation::Gt : Relation::Lt, b[1]);
    if (tie == Tie::First || tie == Tie::Last)
      return byPosition;
    Relation better = tie == Tie::LowestIndex ? Relation::Lt : Relation::Gt;
    Value same = s.compare(a[2], Relation::Eq, b[2]);
    return s.select(same, byPosition, s.compare(a[2], better, b[2]));
  };
  Value better = s.compare(a[0], ranking.largest ? Relation::Gt : Relation::Lt,
                           b[0], ranking.isUnsigned);
  Value equal = s.compare(a[0], Relation::Eq, b[0]);
  Value wins = s.either(better, s.both(equal, winsTie(ranking.tie)));
  if (!s.isFloat(a[0]) || ranking.nan != Nan::Wins)
    return wins;
  Value isNumber = s.compare(b[0], Relation::Eq, b[0]);
  Value winsAsNan = s.either(isNumber, winsTie(ranking.nanTie));
  return s.either(wins, s.both(s.isNan(a[0]), winsAsNan));
}

Best reduceToBest(PrimitiveBuilder &b, Value keys, Value indices,
                  ArrayRef<int64_t> axes, const Ranking &ranking) {
  Shape shape = b.shapeOf(keys);
  Value positions = b.positions(shape, axes);
  Type positionType = elementOf(positions);
  TypedAttr last = b.identityOf(Combiner::mins, positionType);
  Best best;
  best.nowhere =
      ranking.tie == Tie::Last ? b.getIntegerAttr(positionType, -1) : last;
  SmallVector<Value> fields = {keys, positions};
  SmallVector<Attribute> identity = {
      b.identityOf(ranking.getCombiner(elementOf(keys)), elementOf(keys)),
      best.nowhere};
  if (indices) {
    fields.push_back(indices);
    identity.push_back(b.identityOf(
        ranking.tie == Tie::HighestIndex ? Combiner::maxs : Combiner::mins,
        elementOf(indices)));
  }

  // Elements that take no part are read as the identity.
  Value skipped;
  if (ranking.nan == Nan::Ignored) {
    skipped = b.map(keys, b.getI1Type(), [](ScalarBuilder &s, ValueRange x) {
      return s.isNan(x[0]);
    });
  } else if (ranking.nan == Nan::Stops) {
    Value nans = b.map({keys, positions}, positionType,
                       [&](ScalarBuilder &s, ValueRange x) {
                         Value isNan = s.isNan(x[0]);
                         return s.select(isNan, x[1], s.constant(last));
                       });
    best.firstNan = b.reduce(Combiner::mins, nans, axes);
    if (Operation *first = best.firstNan.getDefiningOp<ReduceOp>())
      first->setAttr(runningAttrName, b.getUnitAttr());
    Value stop = b.spread(best.firstNan, otherAxes(shape.size(), axes), shape);
    skipped = b.map({positions, stop}, b.getI1Type(),
                    [](ScalarBuilder &s, ValueRange x) {
                      return s.compare(x[0], Relation::Ge, x[1]);
                    });
  }
  for (size_t i = 0; skipped && i < fields.size(); ++i)
    fields[i] = b.map(
        {skipped, fields[i]}, elementOf(fields[i]),
        [&](ScalarBuilder &s, ValueRange x) {
          return s.select(x[0], s.constant(cast<TypedAttr>(identity[i])), x[1]);
        });

  auto combine = [&](OpBuilder &builder, Location loc, ValueRange x) {
    ScalarBuilder s(loc, builder);
    ValueRange kept = x.take_front(fields.size());
    ValueRange offered = x.drop_front(fields.size());
    Value takes = beats(s, offered, kept, ranking);
    SmallVector<Value> winner;
    for (auto [taken, otherwise] : llvm::zip_equal(offered, kept))
      winner.push_back(s.select(takes, taken, otherwise));
    return winner;
  };
  auto reduce = ReduceOp::create(b, ValueRange(fields), ValueRange(), axes,
                                 ArrayRef(identity), BodyBuilder(combine));
  if (ranking.nan == Nan::Stops && ranking.tie == Tie::First)
    reduce->setAttr(firstWinsAttrName, b.getUnitAttr());
  best.key = reduce.getResult(0);
  best.position = reduce.getResult(1);
  best.index = indices ? reduce.getResult(2) : Value();
  return best;
}

//===- Matching -----------------------------------------------------------===//

namespace {
/// What a value of the step turns out to be.
enum Token : uint8_t { Key, Kept, Index, KeptIndex, False, True, Unknown };

/// Runs a step on small numbers that stand for one order of its operands.
class Trial {
public:
  explicit Trial(std::array<Value, 4> operands) : operands(operands) {}

  Token run(Value value, std::array<double, 4> order) {
    numbers = order;
    tokens.clear();
    return evaluate(value);
  }

  /// Whether keys were compared as signed, and as unsigned, integers.
  bool sawSigned = false, sawUnsigned = false;

private:
  Token evaluate(Value value);
  Token evaluate(Operation *op, ArrayRef<Token> in);
  Token compare(Operation *op, Token lhs, Token rhs);

  std::array<Value, 4> operands;
  std::array<double, 4> numbers{};
  DenseMap<Value, Token> tokens;
};
} // namespace

Token Trial::evaluate(Value value) {
  if (const auto *found = llvm::find(operands, value); found != operands.end())
    return static_cast<Token>(found - operands.begin());
  if (value.getType().isInteger(1) && getConstantIntValue(value))
    return isZeroInteger(value) ? False : True;
  if (auto found = tokens.find(value); found != tokens.end())
    return found->second;
  Operation *op = value.getDefiningOp();
  if (!op || op->getBlock() != operands[Kept].getParentBlock())
    return Unknown;
  auto in = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return evaluate(operand); });
  Token token = llvm::is_contained(in, Unknown) ? Unknown : evaluate(op, in);
  return tokens[value] = token;
}

Token Trial::evaluate(Operation *op, ArrayRef<Token> in) {
  auto isBit = [](Token token) { return token >= False; };
  if (isa<arith::SelectOp>(op) && isBit(in[0]))
    return in[0] == True ? in[1] : in[2];
  if (op->getName().getStringRef() == "math.isnan" && !isBit(in[0]))
    return std::isnan(numbers[in[0]]) ? True : False;
  if (in.size() != 2)
    return Unknown;
  if (!isBit(in[0]) && !isBit(in[1]))
    return compare(op, in[0], in[1]);
  if (!isBit(in[0]) || !isBit(in[1]))
    return Unknown;
  if (isa<arith::AndIOp>(op))
    return std::min(in[0], in[1]);
  if (isa<arith::OrIOp>(op))
    return std::max(in[0], in[1]);
  if (isa<arith::XOrIOp>(op))
    return in[0] != in[1] ? True : False;
  return Unknown;
}

Token Trial::compare(Operation *op, Token lhs, Token rhs) {
  using P = arith::CmpIPredicate;
  bool areKeys = lhs < Index;
  if (areKeys != (rhs < Index))
    return Unknown;
  auto test = dyn_cast<arith::CmpIOp>(op);
  bool isUnsigned = isa<arith::MaxUIOp, arith::MinUIOp>(op) ||
                    (test && test.getPredicate() >= P::ult);
  bool isEquality = test && test.getPredicate() <= P::ne;
  if (isUnsigned && !areKeys)
    return Unknown;
  if (areKeys && !isEquality)
    (isUnsigned ? sawUnsigned : sawSigned) = true;

  double a = numbers[lhs], b = numbers[rhs];
  if (test)
    return arith::applyCmpPredicate(test.getPredicate(), APInt(8, a > 0),
                                    APInt(8, b > 0))
               ? True
               : False;
  if (auto floats = dyn_cast<arith::CmpFOp>(op))
    return arith::applyCmpPredicate(floats.getPredicate(), APFloat(a),
                                    APFloat(b))
               ? True
               : False;
  bool skipsNan = isa<arith::MaxNumFOp, arith::MinNumFOp>(op);
  bool isMax =
      isa<arith::MaximumFOp, arith::MaxNumFOp, arith::MaxSIOp, arith::MaxUIOp>(
          op);
  if (!isMax &&
      !isa<arith::MinimumFOp, arith::MinNumFOp, arith::MinSIOp, arith::MinUIOp>(
          op))
    return Unknown;
  if (std::isnan(a) || std::isnan(b))
    return std::isnan(a) != skipsNan ? lhs : rhs;
  return (a > b) == isMax ? lhs : rhs;
}

/// The value that the step offers in place of `accumulator`.
static Value findOffer(Value accumulator, function_ref<bool(Value)> isCarried) {
  for (Operation *user : accumulator.getUsers())
    for (Value operand : user->getOperands().take_back(2))
      if (operand.getType() == accumulator.getType() && !isCarried(operand))
        return operand;
  return {};
}

std::optional<Selection> matchSelection(Value best, Value nextBest, Value where,
                                        Value nextWhere,
                                        function_ref<bool(Value)> isCarried) {
  Selection found;
  found.key = findOffer(best, isCarried);
  found.index = where ? findOffer(where, isCarried) : Value();
  if (!found.key || found.key == found.index ||
      (where && (!found.index || !isa<IntegerType>(where.getType()))))
    return std::nullopt;
  Trial trial({found.key, best, found.index, where});

  // An outcome has a bit for each order of the indices (lower, equal, higher)
  // in which the step takes what is offered.
  constexpr unsigned never = 0, always = 7;
  bool valid = true;
  auto outcome = [&](Value next, Token offered, double key, double kept) {
    unsigned takes = never;
    for (unsigned order : {0, 1, 2}) {
      Token token = trial.run(
          next, {key, kept, order == 2 ? 1.0 : 0.0, order == 0 ? 1.0 : 0.0});
      valid &= token == offered || token == offered + 1;
      takes |= static_cast<unsigned>(token == offered) << order;
    }
    return takes;
  };
  auto takesKey = [&](double key, double kept) {
    unsigned takes = outcome(nextBest, Key, key, kept);
    valid &= takes == never || takes == always;
    return takes == always;
  };
  // Between equal indices, either will do.
  auto tieBetween = [&](double key, double kept) {
    unsigned takes = where ? outcome(nextWhere, Index, key, kept) & 5 : never;
    return takes == never ? Tie::First
           : takes == 1   ? Tie::LowestIndex
           : takes == 4   ? Tie::HighestIndex
                          : Tie::Last;
  };
  auto indexFollows = [&](double key, double kept) {
    return !where || tieBetween(key, kept) ==
                         (takesKey(key, kept) ? Tie::Last : Tie::First);
  };

  Ranking &ranking = found.ranking;
  ranking.largest = takesKey(1, 0);
  ranking.tie = tieBetween(0, 0);
  outcome(nextBest, Key, 0, 0);
  bool matches = takesKey(0, 1) != ranking.largest && indexFollows(1, 0) &&
                 indexFollows(0, 1);
  if (isa<FloatType>(best.getType())) {
    for (auto [key, kept] : {std::pair(NAN, 0.F), {0.F, NAN}, {NAN, NAN}})
      outcome(nextBest, Key, key, kept);
    found.keepsNan = !takesKey(0, NAN);
    ranking.nanTie = tieBetween(NAN, NAN);
    ranking.nan = !takesKey(NAN, 0)      ? Nan::Ignored
                  : indexFollows(NAN, 0) ? Nan::Wins
                                         : Nan::Stops;
    matches &= indexFollows(0, NAN) &&
               (found.keepsNan || ranking.nan == Nan::Ignored) &&
               (ranking.nan == Nan::Wins || (ranking.nanTie == Tie::First &&
                                             tieBetween(NAN, 0) == Tie::First));
  }
  ranking.isUnsigned = trial.sawUnsigned;
  if (!valid || !matches || (trial.sawSigned && trial.sawUnsigned))
    return std::nullopt;
  return found;
}

} // namespace mlir::fuse
