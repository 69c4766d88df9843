// A reduction follows the digits of its axis: lanes, then registers, and then
// threads, for which it leaves an `all_reduce`.

#include "Analysis/Cost.h"
#include "Transforms/Kernel/Reductions.h"
#include "Transforms/Tile/Distributor.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse::kernel {

namespace {

using State = Values;

/// What one vector adds, and whether it counts.
struct Contribution {
  State elements;
  Value active;
};

/// Reduces what one thread holds.
class ThreadReducer {
public:
  ThreadReducer(ImplicitLocOpBuilder &b, ReduceOp reduce)
      : b(b), reduce(reduce) {}

  /// Adds to `state`, which has `lanes` lanes. If the contributions have more,
  /// those are reduced too. An empty state stands for the identity.
  State accumulate(State state, ArrayRef<Contribution> contributions,
                   int64_t lanes);

private:
  State identity(int64_t lanes);
  State merge(ValueRange first, ValueRange second);
  State tree(SmallVector<State> states,
             function_ref<State(ValueRange, ValueRange)> join);
  State halve(State state, int64_t lanes,
              function_ref<State(ValueRange, ValueRange)> join);
  State select(Value active, State state, ValueRange otherwise);
  /// Joins `term(x)` over all contributions, with `neutral` for an idle one.
  template <typename Op>
  Value total(ArrayRef<Contribution> contributions, int64_t lanes,
              std::optional<double> neutral, function_ref<Value(Value)> term);
  State addExpSum(ValueRange state, ArrayRef<Contribution> contributions,
                  int64_t lanes);
  State momentsOf(ArrayRef<Contribution> contributions, int64_t lanes);

  ImplicitLocOpBuilder &b;
  ReduceOp reduce;
};

State ThreadReducer::identity(int64_t lanes) {
  State state;
  for (TypedAttr value : reduce.getIdentityAttr().getAsRange<TypedAttr>())
    state.push_back(widen(b, arith::ConstantOp::create(b, value), lanes));
  return state;
}

State ThreadReducer::merge(ValueRange first, ValueRange second) {
  if (first.empty())
    return second;
  return applyCombiner(b, *reduce.getBody(),
                       llvm::to_vector(llvm::concat<Value>(first, second)));
}

State ThreadReducer::tree(SmallVector<State> states,
                          function_ref<State(ValueRange, ValueRange)> join) {
  for (size_t step = 1; step < states.size(); step *= 2)
    for (size_t i = 0; i + step < states.size(); i += 2 * step)
      states[i] = join(states[i], states[i + step]);
  return states.front();
}

/// Joins the halves of the vectors until `lanes` are left.
State ThreadReducer::halve(State state, int64_t lanes,
                           function_ref<State(ValueRange, ValueRange)> join) {
  for (int64_t half = lanesOf(state.front()) / 2; half >= lanes; half /= 2) {
    auto part = [&](int64_t first) {
      return llvm::map_to_vector(state, [&](Value vector) -> Value {
        if (half == 1)
          return laneOf(b, vector, first);
        return vector::ShuffleOp::create(
            b, vector, vector, llvm::to_vector(llvm::seq(first, first + half)));
      });
    };
    State low = part(0);
    state = join(low, part(half));
  }
  return state;
}

State ThreadReducer::select(Value active, State state, ValueRange otherwise) {
  if (active)
    for (auto [value, other] : llvm::zip(state, otherwise))
      value = arith::SelectOp::create(b, active, value, other);
  return state;
}

template <typename Op>
Value ThreadReducer::total(ArrayRef<Contribution> contributions, int64_t lanes,
                           std::optional<double> neutral,
                           function_ref<Value(Value)> term) {
  auto join = [&](ValueRange x, ValueRange y) {
    return State{Op::create(b, x.front(), y.front())};
  };
  SmallVector<State> terms;
  for (const Contribution &own : contributions) {
    State value = halve({term(own.elements.front())}, lanes, join);
    terms.push_back(neutral ? select(own.active, value,
                                     floatLike(b, value.front(), *neutral))
                            : value);
  }
  return tree(terms, join).front();
}

/// One new maximum serves all the points, so each costs one exponential. An
/// idle point repeats an element of the row, which does its maximum no harm.
State ThreadReducer::addExpSum(ValueRange state,
                               ArrayRef<Contribution> contributions,
                               int64_t lanes) {
  Value maximum = arith::MaximumFOp::create(
      b, state[0],
      total<arith::MaximumFOp>(contributions, lanes, {},
                               [](Value x) { return x; }));
  Value shift = finiteShift(b, maximum);
  auto shiftedExp = [&](Value x) -> Value {
    return math::ExpOp::create(
        b, arith::SubFOp::create(b, x, widen(b, shift, lanesOf(x))));
  };
  Value rescaled = arith::MulFOp::create(b, state[1], shiftedExp(state[0]));
  return {maximum,
          arith::AddFOp::create(
              b, rescaled,
              total<arith::AddFOp>(contributions, lanes, 0, shiftedExp))};
}

/// Two passes over the points, which are in registers.
State ThreadReducer::momentsOf(ArrayRef<Contribution> contributions,
                               int64_t lanes) {
  auto sum = [&](function_ref<Value(Value)> term) {
    return total<arith::AddFOp>(contributions, lanes, 0, term);
  };
  Value count = sum([&](Value x) { return floatLike(b, x, 1); });
  Value divisor =
      contributions.front().active
          ? arith::MaximumFOp::create(b, count, floatLike(b, count, 1))
          : count;
  Value mean =
      arith::DivFOp::create(b, sum([](Value x) { return x; }), divisor);
  return {count, mean, sum([&](Value x) -> Value {
            Value gap = arith::SubFOp::create(b, x, widen(b, mean, lanesOf(x)));
            return arith::MulFOp::create(b, gap, gap);
          })};
}

State ThreadReducer::accumulate(State state,
                                ArrayRef<Contribution> contributions,
                                int64_t lanes) {
  if (reduce.isOrdered()) {
    for (const Contribution &own : contributions)
      state = emitIf(b, own.active, state,
                     [&] { return merge(state, own.elements); });
    return state;
  }
  if (reduce.getForm() == OnlineForm::ExpSum)
    return addExpSum(state.empty() ? identity(lanes) : state, contributions,
                     lanes);
  if (reduce.getForm() == OnlineForm::Moments)
    return merge(state, momentsOf(contributions, lanes));
  auto join = [&](ValueRange x, ValueRange y) { return merge(x, y); };
  // One instruction takes two lanes of 16 bits, so those stay to the last.
  Value first = contributions.front().elements.front();
  int64_t kept = isa<FloatType>(getElementTypeOrSelf(first)) &&
                         bytesOf(first.getType()) == 2
                     ? std::max(lanes, std::min<int64_t>(lanesOf(first), 2))
                     : lanes;
  SmallVector<State> states;
  for (const Contribution &own : contributions) {
    states.push_back(halve(own.elements, kept, join));
    if (own.active)
      states.back() = select(own.active, states.back(), identity(kept));
  }
  return merge(state, halve(tree(states, join), lanes, join));
}

} // namespace

static State reduceOverThreads(Distributor &threads, ReduceOp op,
                               ValueRange state, Digit digit) {
  ImplicitLocOpBuilder &b = threads.b;
  Value scratch;
  if (SharedType type = AllReduceOp::getScratchType(
          state.getTypes(), digit.size, digit.stride, threads.schedule))
    scratch = AllocOp::create(b, type, type.getElementBytes());
  auto all = AllReduceOp::create(b, state.getTypes(), state, scratch,
                                 digit.size, digit.stride, op.getFirstOnly());
  IRMapping mapping;
  op.getRegion().cloneInto(&all.getRegion(), mapping);
  return all.getResults();
}

void distributeReduce(Distributor &threads, ReduceOp op) {
  const Layout &from = layoutOf(op.getInputs().front());
  const Layout &to = layoutOf(op.getResult(0));
  // The registers of the input that add to each of the result.
  SmallVector<SmallVector<int64_t>> lines(to.getNumRegisters());
  for (int64_t reg : llvm::seq(from.getNumRegisters())) {
    Offsets offsets = from.getOffsets({reg});
    if (op.getAxis() < maxTileAxes)
      offsets[op.getAxis()] = 0;
    lines[to.locate(offsets).reg].push_back(reg);
  }
  auto readEach = [&](ValueRange tiles, int64_t reg) {
    return llvm::map_to_vector(
        tiles, [&](Value tile) { return threads.read(tile, reg); });
  };

  ThreadReducer reducer(threads.b, op);
  SmallVector<State> states;
  for (auto [reg, line] : llvm::enumerate(lines)) {
    auto contributions = llvm::map_to_vector(line, [&](int64_t own) {
      return Contribution{readEach(op.getInputs(), own),
                          threads.gatherMask(op.getMask(), from, own)};
    });
    states.push_back(reducer.accumulate(readEach(op.getInits(), reg),
                                        contributions, to.getNumLanes()));
  }
  for (WeightedDigit digit : from.getDigits(Digit::Thread))
    if (digit.axis == op.getAxis() && to[digit.axis].empty())
      for (State &state : states)
        state = reduceOverThreads(threads, op, state, digit);
  for (OpResult result : op.getResults())
    threads.define(result, llvm::map_to_vector(states, [&](const State &state) {
                     return state[result.getResultNumber()];
                   }));
}

} // namespace mlir::fuse::kernel
