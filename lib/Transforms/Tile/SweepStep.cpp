// One tile of a sweep along N: its masks, its weights and its reductions.

#include "Analysis/Cost.h"
#include "Transforms/Kernel/Reductions.h"
#include "Transforms/Tile/ContractionLoops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

#include <numbers>

namespace mlir::fuse::kernel {

using namespace matmul;

static bool isMaximumOfWeight(ReduceOp reduce) {
  return llvm::any_of(
      reduce->getBlock()->getOps<WeightOp>(),
      [&](WeightOp weight) { return findMaximum(weight) == reduce; });
}

/// A constant in the layout of `like`.
static Value createLike(ImplicitLocOpBuilder &b, Value like, double value) {
  Type element = getElementTypeOrSelf(like);
  return conform(b,
                 arith::ConstantOp::create(b, b.getFloatAttr(element, value)),
                 layoutOf(like));
}

/// `value` with elements of the float type of `like`.
static Value convertLike(ImplicitLocOpBuilder &b, Value value, Value like) {
  Type type = getTileType(like.getType(), layoutOf(value));
  if (type == value.getType())
    return value;
  if (bytesOf(type) > bytesOf(value.getType()))
    return arith::ExtFOp::create(b, type, value);
  return arith::TruncFOp::create(b, type, value);
}

static double getLargest(Value like) {
  return APFloat::getLargest(
             cast<FloatType>(getElementTypeOrSelf(like)).getFloatSemantics())
      .convertToDouble();
}

//===- Weights ------------------------------------------------------------===//

namespace {

/// The value of each row from which a weight is taken: `offset + bias / scale`.
///
/// An approximate weight is `exp2(x * scale - bias)`, with one instruction for
/// its argument. A large bias would have lost its units to rounding, so such a
/// row subtracts an offset first.
class Reference {
public:
  Reference(ImplicitLocOpBuilder &b, WeightOp weight, Value value)
      : b(b), isApproximate(weight.getApproximate()),
        scale(weight.getScale().convertToDouble() *
              (isApproximate ? std::numbers::log2e : 1)),
        offset(value), bias(createLike(b, value, 0)) {
    if (!isApproximate)
      return;
    constexpr double largestBias = 1024;
    Value zero = bias, scaled = times(value);
    isLarge = arith::CmpFOp::create(b, arith::CmpFPredicate::OGT,
                                    math::AbsFOp::create(b, scaled),
                                    createLike(b, value, largestBias));
    offset = arith::SelectOp::create(b, isLarge, value, zero);
    bias = arith::SelectOp::create(b, isLarge, zero, scaled);
  }

  /// `x` may be narrow. Near a large offset it still subtracts exactly.
  Value weigh(Value x) const {
    if (!isApproximate)
      x = convertLike(b, x, offset);
    auto subtract = [&] {
      return Values{arith::SubFOp::create(
          b, x, conform(b, convertLike(b, offset, x), layoutOf(x)))};
    };
    Value gap =
        emitIf(b, isLarge ? AnyOp::create(b, b.getI1Type(), isLarge) : Value(),
               x, subtract)
            .front();
    return exponentiate(convertLike(b, gap, offset),
                        arith::NegFOp::create(b, bias));
  }
  /// The factor that takes a weight from here to `other`.
  Value getFactorTo(const Reference &other) const {
    return exponentiate(arith::SubFOp::create(b, offset, other.offset),
                        arith::SubFOp::create(b, bias, other.bias));
  }
  /// The same to a plain value.
  Value getFactorTo(Value value) const {
    return exponentiate(arith::SubFOp::create(b, offset, value), bias);
  }

private:
  Value times(Value x) const {
    return scale == 1 ? x
                      : arith::MulFOp::create(b, x, createLike(b, x, scale));
  }
  Value exponentiate(Value gap, Value addend) const {
    if (!isApproximate)
      return math::ExpOp::create(b, times(gap));
    return math::Exp2Op::create(
        b,
        math::FmaOp::create(b, gap, createLike(b, gap, scale),
                            conform(b, addend, layoutOf(gap))),
        getRoughMathFlags());
  }

  ImplicitLocOpBuilder &b;
  bool isApproximate;
  double scale;
  Value offset, bias, isLarge;
};

} // namespace

/// The maximum of `weight` so far, as a finite value of the weight's type.
static Value getFiniteMaximum(SweepState &state, WeightOp weight) {
  ImplicitLocOpBuilder &b = state.owner.b;
  Value maximum =
      convertLike(b, state.values[findMaximum(weight)].front(), weight);
  double largest = getLargest(weight.getSource());
  return arith::MinimumFOp::create(
      b,
      arith::MaximumFOp::create(b, maximum, createLike(b, maximum, -largest)),
      createLike(b, maximum, largest));
}

//===- SweepState ---------------------------------------------------------===//

SweepState::SweepState(ContractionLoops &owner, const Slice &sweep)
    : owner(owner), sweep(sweep) {
  for (Operation *op : llvm::concat<Operation *const>(sweep.sinks, sweep.ops))
    if (isa<ReduceOp, WeightOp>(op))
      values[op] = {};
}

Values SweepState::createIdentity(Operation *op) const {
  ImplicitLocOpBuilder &b = owner.b;
  auto reduce = dyn_cast<ReduceOp>(op);
  Layout layout = !reduce || isMaximumOfWeight(reduce)
                      ? owner.firstLayout.only(mBit)
                      : owner.firstLayout.without(N, Digit::Register)
                            .without(N, Digit::Lane);
  Value result = op->getResult(0);
  ArrayAttr identity =
      reduce ? reduce.getIdentityAttr()
             : b.getArrayAttr(b.getFloatAttr(getElementTypeOrSelf(result),
                                             -getLargest(op->getOperand(0))));
  return llvm::map_to_vector(
      identity.getAsRange<TypedAttr>(), [&](TypedAttr value) {
        return conform(b, arith::ConstantOp::create(b, value), layout);
      });
}

void SweepState::rescale(WeightOp weight, Value factor) {
  ImplicitLocOpBuilder &b = owner.b;
  for (Operation *op : sweep.sinks) {
    if (!isa<ReduceOp, ContractOp>(op) || findWeight(op) != weight)
      continue;
    Value own = convertLike(b, factor, op->getResult(0));
    if (!values.contains(op)) {
      rescaleInMemory(cast<ContractOp>(op), own);
      continue;
    }
    Value &sums = values[op].front();
    sums = arith::MulFOp::create(b, sums, conform(b, own, layoutOf(sums)));
  }
}

void SweepState::settle() {
  for (Operation *op : sweep.ops)
    if (auto weight = dyn_cast<WeightOp>(op))
      rescale(weight, Reference(owner.b, weight, values[op].front())
                          .getFactorTo(getFiniteMaximum(*this, weight)));
}

Values SweepState::flatten() const {
  Values all;
  for (const Values &own : llvm::make_second_range(values))
    all.append(own);
  return all;
}

void SweepState::restore(ValueRange all) {
  for (auto &[op, own] : values) {
    own = all.take_front(op->getNumResults());
    all = all.drop_front(op->getNumResults());
  }
}

//===- SweepStep ----------------------------------------------------------===//

/// Most tiles lie wholly inside a mask, and branch around it.
void SweepStep::applyMask(Operation *select, const HalfPlanes &planes) {
  Number right = left + owner.inside(N, left) - 1, least = owner.zero;
  for (const HalfPlane &plane : planes)
    least = least.min(owner.evaluate(plane, plane.m > 0 ? top : bottom,
                                     plane.n > 0 ? left : right));
  Value kept = emitter.get(select->getOperand(1), tile, layout);
  Values masked = emitIf(b, least.isBelow(owner.zero), kept, [&] {
    // What is made in the branch must not be remembered outside it.
    TileEmitter inner = emitter;
    Span rows = *tile.spans[M], columns = *tile.spans[N];
    Tile copy = tile;
    copy.spans = {&rows, &columns};
    return Values{inner.get(select->getResult(0), copy, layout)};
  });
  emitter.set(select->getResult(0), tile, masked.front());
}

/// `inputs`, with `identity` past the end of N. Only the last tile needs that.
Values SweepStep::getInputs(ValueRange inputs, ArrayRef<Attribute> identity) {
  Values all = llvm::map_to_vector(
      inputs, [&](Value input) { return emitter.get(input, tile, layout); });
  // A weight is 0 there already.
  Operation *source = inputs.front().getDefiningOp();
  while (isa_and_present<BroadcastOp, arith::ExtFOp, arith::TruncFOp>(source))
    source = source->getOperand(0).getDefiningOp();
  if (!owner.isRagged(N) || isa_and_present<WeightOp>(source))
    return all;
  LoopBuilder &loops = owner.loops;
  Value isLast =
      loops.evaluate(owner.extents[N]).isBelow(left + owner.tiling.tile[N]);
  return emitIf(b, isLast, all, [&] {
    Span columns = loops.createSpan(layout.only(nBit), tile.spans[N]->first);
    Values at(owner.origin.size(), owner.zero.value);
    at[N] = columns.positions.value;
    Value isInside =
        conform(b,
                loops.kernel.evaluate<WithinOp>(
                    b, getTileType(b.getI1Type(), columns.layout),
                    owner.extents[N] - 1 - loops.kernel.axis(N), {}, at),
                layout);
    Values masked;
    for (auto [value, other] : llvm::zip(all, identity))
      masked.push_back(arith::SelectOp::create(
          b, isInside, value,
          conform(b, arith::ConstantOp::create(b, cast<TypedAttr>(other)),
                  layout)));
    return masked;
  });
}

/// The reference follows the maximum only once that has left it far behind. So
/// weights stay within the range of f16, and few tiles have to rescale.
void SweepStep::weigh(WeightOp weight) {
  constexpr double largestExponent = 5.5;
  ReduceOp maximum = findMaximum(weight);
  Value x = getInputs(weight.getSource(), maximum.getIdentityAttr().getValue())
                .front();
  Value before = state.values[maximum].front();
  Value current = arith::MaximumFOp::create(
      b, before,
      emitter.reduce(maximum, x, {}, {}, layoutOf(before)).getResult(0));
  state.values[maximum] = {current};

  Value old = state.values[weight].front();
  Value isBehind = arith::CmpFOp::create(
      b, arith::CmpFPredicate::OGT,
      arith::SubFOp::create(b, convertLike(b, current, old), old),
      createLike(b, old,
                 largestExponent / weight.getScale().convertToDouble()));
  state.restore(emitIf(
      b, AnyOp::create(b, b.getI1Type(), isBehind), state.flatten(), [&] {
        Value moved = arith::SelectOp::create(
            b, isBehind, getFiniteMaximum(state, weight), old);
        state.values[weight] = {moved};
        Reference from(b, weight, old);
        state.rescale(weight, from.getFactorTo(Reference(b, weight, moved)));
        return state.flatten();
      }));
  emitter.set(weight, tile,
              Reference(b, weight, state.values[weight].front()).weigh(x));
}

Value SweepStep::getTerms(ContractOp contraction) {
  Value lhs = contraction.getLhs();
  return getInputs(lhs, b.getZeroAttr(getElementTypeOrSelf(lhs))).front();
}

void SweepStep::run() {
  const Slice &sweep = state.sweep;
  emitter.load(sweep.ops, tile);
  for (Operation *op : sweep.ops) {
    if (auto weight = dyn_cast<WeightOp>(op))
      weigh(weight);
    if (!isa<arith::SelectOp>(op) ||
        owner.slices.scopes.lookup(op) != (mBit | nBit) ||
        layoutOf(op->getResult(0)).getNumLanes() != layout.getNumLanes() ||
        tile.values.contains(op->getResult(0)))
      continue;
    if (std::optional<HalfPlanes> planes =
            findHalfPlanes(owner.loops.kernel, op->getOperand(0)))
      applyMask(op, *planes);
  }
  emitter.finish(sweep.sinks, tile);
  for (Operation *op : sweep.sinks) {
    auto reduce = dyn_cast<ReduceOp>(op);
    if (!reduce || isMaximumOfWeight(reduce))
      continue;
    Values inputs =
        getInputs(reduce.getInputs(), reduce.getIdentityAttr().getValue());
    Values &own = state.values[op];
    own = emitter.reduce(reduce, inputs, own, {}, layoutOf(own.front()))
              .getResults();
  }
}

} // namespace mlir::fuse::kernel
