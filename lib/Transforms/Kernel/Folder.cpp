// Accumulates a fold within a thread, and combines it across threads.

#include "Transforms/Kernel/Folder.h"

#include "Transforms/Kernel/FoldRewrites.h"
#include "Transforms/Kernel/Lanes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse {

using State = Folder::State;

//===- Within a thread ----------------------------------------------------===//

State Folder::identity(FoldOp fold, int64_t lanes) {
  State state;
  for (TypedAttr value : fold.getIdentityAttr().getAsRange<TypedAttr>())
    state.push_back(
        widen(b, b.getLoc(), arith::ConstantOp::create(b, value), lanes));
  return state;
}

State Folder::merge(FoldOp fold, ValueRange first, ValueRange second) {
  if (first.empty())
    return State(second);
  Block &body = *fold.getBody();
  Instances locals;
  for (auto [argument, value] :
       llvm::zip_equal(body.getArguments(), llvm::concat<Value>(first, second)))
    locals[argument] = value;
  for (Operation &op : body.without_terminator())
    points.cloneWithLanes(&op, locals);
  Point nowhere;
  return llvm::map_to_vector<3>(
      body.getTerminator()->getOperands(), [&](Value yielded) {
        Value local = locals.lookup(yielded);
        return widen(b, b.getLoc(),
                     local ? local : points.get(yielded, nowhere),
                     lanesOf(first.front()));
      });
}

State Folder::tree(SmallVector<State> states,
                   function_ref<State(ValueRange, ValueRange)> join) {
  for (size_t step = 1; step < states.size(); step *= 2)
    for (size_t i = 0; i + step < states.size(); i += 2 * step)
      states[i] = join(states[i], states[i + step]);
  return states.front();
}

/// Joins the halves of the vectors until `lanes` are left.
State Folder::halve(State state, int64_t lanes,
                    function_ref<State(ValueRange, ValueRange)> join) {
  for (int64_t half = lanesOf(state.front()) / 2; half >= lanes; half /= 2) {
    auto part = [&](int64_t first) {
      return llvm::map_to_vector<3>(state, [&](Value vector) -> Value {
        if (half == 1)
          return laneOf(b, b.getLoc(), vector, first);
        return vector::ShuffleOp::create(
            b, vector, vector, llvm::to_vector(llvm::seq(first, first + half)));
      });
    };
    State low = part(0);
    state = join(low, part(half));
  }
  return state;
}

State Folder::select(Value active, State state, ValueRange otherwise) {
  if (active)
    for (auto [value, other] : llvm::zip(state, otherwise))
      value = arith::SelectOp::create(b, active, value, other);
  return state;
}

void Folder::foldLanes(Accumulator &accumulator) {
  accumulator.state =
      halve(accumulator.state, 1, [&](ValueRange x, ValueRange y) {
        return merge(accumulator.fold, x, y);
      });
}

template <typename Op>
Value Folder::total(ArrayRef<Contribution> contributions, int64_t lanes,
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
State Folder::addExpSum(ValueRange state, ArrayRef<Contribution> contributions,
                        int64_t lanes) {
  Value maximum = arith::MaximumFOp::create(
      b, state[0],
      total<arith::MaximumFOp>(contributions, lanes, {},
                               [](Value x) { return x; }));
  Value shift = finiteShift(b, maximum);
  auto shiftedExp = [&](Value x) -> Value {
    return math::ExpOp::create(
        b,
        arith::SubFOp::create(b, x, widen(b, b.getLoc(), shift, lanesOf(x))));
  };
  Value rescaled = arith::MulFOp::create(b, state[1], shiftedExp(state[0]));
  return {maximum,
          arith::AddFOp::create(
              b, rescaled,
              total<arith::AddFOp>(contributions, lanes, 0, shiftedExp))};
}

/// Two passes over the points, which are in registers. The first is active.
State Folder::momentsOf(ArrayRef<Contribution> contributions, int64_t lanes) {
  auto sum = [&](function_ref<Value(Value)> term) {
    return total<arith::AddFOp>(contributions, lanes, 0, term);
  };
  Value count = sum([&](Value x) { return floatLike(b, x, 1); });
  Value mean = arith::DivFOp::create(b, sum([](Value x) { return x; }), count);
  return {count, mean, sum([&](Value x) -> Value {
            Value gap = arith::SubFOp::create(
                b, x, widen(b, b.getLoc(), mean, lanesOf(x)));
            return arith::MulFOp::create(b, gap, gap);
          })};
}

void Folder::accumulate(Accumulator &accumulator, ArrayRef<Point *> line,
                        int64_t lanes) {
  FoldOp fold = accumulator.fold;
  State &state = accumulator.state;
  SmallVector<Contribution> contributions;
  for (Point *point : line)
    contributions.push_back(
        {llvm::map_to_vector<3>(
             fold.getInputs(),
             [&](Value input) { return points.get(input, *point); }),
         (axisOf(fold) == Inner ? point->inner : point->row)->active});

  auto join = [&](ValueRange x, ValueRange y) { return merge(fold, x, y); };
  if (fold.isOrdered()) {
    for (const Contribution &own : contributions)
      state = emitIf(b, own.active, state, [&] {
        return SmallVector<Value>(join(state, own.elements));
      });
  } else if (fold.getForm() == FoldOp::expSum) {
    state = addExpSum(state, contributions, lanes);
  } else if (fold.getForm() == FoldOp::moments) {
    state = join(state, momentsOf(contributions, lanes));
  } else {
    SmallVector<State> states;
    for (const Contribution &own : contributions)
      states.push_back(select(own.active, halve(own.elements, lanes, join),
                              identity(fold, lanes)));
    state = join(state, tree(states, join));
  }
}

//===- Across threads -----------------------------------------------------===//

static int64_t bitsOf(Type type) {
  return type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
}

/// Each scalar as one i32, or as two.
SmallVector<Value> Folder::toWords(ValueRange state) {
  SmallVector<Value> words;
  Type word = b.getI32Type();
  for (Value vector : state)
    for (int64_t lane : llvm::seq(lanesOf(vector))) {
      Value scalar = laneOf(b, b.getLoc(), vector, lane);
      int64_t bits = bitsOf(scalar.getType());
      scalar = b.createOrFold<arith::BitcastOp>(b.getIntegerType(bits), scalar);
      if (bits <= 32) {
        words.push_back(bits == 32 ? scalar
                                   : arith::ExtUIOp::create(b, word, scalar));
        continue;
      }
      Value high = arith::ShRUIOp::create(
          b, scalar, arith::ConstantIntOp::create(b, 32, 64));
      words.push_back(arith::TruncIOp::create(b, word, scalar));
      words.push_back(arith::TruncIOp::create(b, word, high));
    }
  return words;
}

State Folder::fromWords(ArrayRef<Value> words, TypeRange types) {
  State state;
  for (Type type : types) {
    Type element = getElementTypeOrSelf(type);
    int64_t bits = bitsOf(element);
    Type integer = b.getIntegerType(bits);
    auto vector = dyn_cast<VectorType>(type);
    SmallVector<Value> scalars(vector ? vector.getNumElements() : 1);
    for (Value &scalar : scalars) {
      scalar = words.consume_front();
      if (bits < 32)
        scalar = arith::TruncIOp::create(b, integer, scalar);
      if (bits > 32) {
        Value low = arith::ExtUIOp::create(b, integer, scalar);
        Value high = arith::ExtUIOp::create(b, integer, words.consume_front());
        scalar = arith::OrIOp::create(
            b, low,
            arith::ShLIOp::create(b, high,
                                  arith::ConstantIntOp::create(b, 32, 64)));
      }
      scalar = b.createOrFold<arith::BitcastOp>(element, scalar);
    }
    state.push_back(vector ? vector::FromElementsOp::create(b, vector, scalars)
                           : scalars.front());
  }
  return state;
}

void Folder::butterfly(Accumulator &accumulator, int64_t threads,
                       int64_t stride) {
  State &state = accumulator.state;
  for (int64_t distance = 1; distance < threads; distance *= 2) {
    auto words = llvm::map_to_vector(toWords(state), [&](Value word) -> Value {
      return gpu::ShuffleOp::create(b, word, distance * stride, wave,
                                    gpu::ShuffleMode::XOR)
          .getShuffleResult();
    });
    state = merge(accumulator.fold, state,
                  fromWords(words, ValueRange(state).getTypes()));
  }
}

int64_t Folder::combine(MutableArrayRef<Accumulator> accumulators,
                        const ThreadAxis &along, const ThreadAxis &across,
                        bool forAll, Value memory, int64_t offset) {
  int64_t inWave = std::clamp<int64_t>(wave / along.stride, 1, along.count);
  int64_t waves = along.count / inWave;
  for (Accumulator &accumulator : accumulators)
    butterfly(accumulator, inWave, along.stride);
  if (waves == 1 || accumulators.empty())
    return 0;

  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIntOp::create(b, along.number.getType(), value);
  };
  auto isZero = [&](Value value) -> Value {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, value,
                                 constant(0));
  };
  // Word by word, each wave has a row with a place for each line of threads.
  auto place = [&](size_t word, Value ofWave, int64_t wavesOn) -> Value {
    auto nsw = arith::IntegerOverflowFlags::nsw;
    Value own = arith::AddIOp::create(
        b, arith::MulIOp::create(b, ofWave, constant(across.count), nsw),
        across.number, nsw);
    int64_t first = offset + (word * waves + wavesOn) * across.count;
    return arith::IndexCastOp::create(
        b, b.getIndexType(),
        arith::AddIOp::create(b, own, constant(first), nsw));
  };
  Value ownWave = arith::DivUIOp::create(b, along.number, constant(inWave));
  SmallVector<Value> before, words;
  SmallVector<size_t> wordCounts;
  for (Accumulator &accumulator : accumulators) {
    llvm::append_range(before, accumulator.state);
    SmallVector<Value> own = toWords(accumulator.state);
    wordCounts.push_back(own.size());
    llvm::append_range(words, own);
  }
  emitIf(b, isZero(arith::RemUIOp::create(b, along.number, constant(inWave))),
         [&] {
           for (auto [number, word] : llvm::enumerate(words))
             memref::StoreOp::create(b, word, memory,
                                     place(number, ownWave, 0));
         });
  gpu::BarrierOp::create(b);

  // The lanes of a wave share out the partial results, and combine again.
  int64_t readers = std::min(inWave, waves);
  SmallVector<Value> after =
      emitIf(b, forAll ? Value() : isZero(ownWave), before, [&] {
        Value reader =
            arith::RemUIOp::create(b, along.number, constant(readers));
        SmallVector<Value> totals;
        size_t firstWord = 0;
        for (auto [accumulator, count] : llvm::zip(accumulators, wordCounts)) {
          Accumulator sum{accumulator.fold, {}};
          for (int64_t wavesOn = 0; wavesOn < waves; wavesOn += readers) {
            SmallVector<Value> read;
            for (size_t word : llvm::seq(firstWord, firstWord + count))
              read.push_back(memref::LoadOp::create(
                  b, memory, place(word, reader, wavesOn)));
            sum.state = merge(
                sum.fold, sum.state,
                fromWords(read, ValueRange(accumulator.state).getTypes()));
          }
          butterfly(sum, readers, along.stride);
          llvm::append_range(totals, sum.state);
          firstWord += count;
        }
        return totals;
      });
  ArrayRef<Value> rest = after;
  for (Accumulator &accumulator : accumulators)
    for (Value &value : accumulator.state)
      value = rest.consume_front();
  return words.size() * waves * across.count;
}

} // namespace mlir::fuse
