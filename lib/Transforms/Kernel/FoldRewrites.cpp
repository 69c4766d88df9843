// Rewrites of a loop-free kernel's arithmetic that its folds allow.

#include "Transforms/Kernel/FoldRewrites.h"

#include "Dialect/Fuse/Bodies.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse {

void mergeRepeats(Draft &draft) {
  DenseMap<unsigned, SmallVector<Operation *, 1>> byHash;
  for (Operation &op : llvm::make_early_inc_range(draft.getBody())) {
    if (isa<WriteOp>(op))
      continue;
    llvm::hash_code hash = OperationEquivalence::computeHash(
        &op, OperationEquivalence::directHashValue,
        OperationEquivalence::ignoreHashValue,
        OperationEquivalence::IgnoreLocations);
    auto &earlier = byHash[static_cast<unsigned>(hash) >> 1];
    auto *twin = llvm::find_if(earlier, [&](Operation *other) {
      return draft.indices.lookup(other) == draft.indices.lookup(&op) &&
             OperationEquivalence::isEquivalentTo(
                 other, &op, OperationEquivalence::IgnoreLocations);
    });
    if (twin == earlier.end()) {
      earlier.push_back(&op);
      continue;
    }
    op.replaceAllUsesWith(*twin);
    draft.erase(&op);
  }
}

static Value floatLike(ImplicitLocOpBuilder &b, Value like, APFloat value) {
  bool lost = false;
  value.convert(cast<FloatType>(getElementTypeOrSelf(like)).getFloatSemantics(),
                APFloat::rmNearestTiesToEven, &lost);
  return createScalarOrSplatConstant(b, b.getLoc(), like.getType(), value);
}

Value floatLike(ImplicitLocOpBuilder &b, Value like, double value) {
  return floatLike(b, like, APFloat(value));
}

Value finiteShift(ImplicitLocOpBuilder &b, Value x) {
  APFloat largest = APFloat::getLargest(
      cast<FloatType>(getElementTypeOrSelf(x)).getFloatSemantics());
  Value raised = arith::MaximumFOp::create(b, x, floatLike(b, x, -largest));
  return arith::MinimumFOp::create(b, raised, floatLike(b, x, largest));
}

/// Whether `fold` combines with just one op of type `Op`.
template <typename Op>
static bool isPlainFold(FoldOp fold) {
  Block &body = *fold.getBody();
  Operation *op = body.getTerminator()->getOperand(0).getDefiningOp();
  return !fold.isOrdered() && fold.getNumResults() == 1 &&
         isa_and_present<Op>(op) && op->getOperand(0) != op->getOperand(1) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return llvm::is_contained(body.getArguments(), operand);
         });
}

DenseSet<Operation *> downstreamOf(Block &body,
                                   function_ref<bool(FoldOp)> matches) {
  DenseSet<Operation *> found;
  for (Operation &op : body)
    if ((isa<FoldOp>(op) && matches(cast<FoldOp>(op))) ||
        llvm::any_of(op.getOperands(), [&](Value operand) {
          return found.contains(operand.getDefiningOp());
        }))
      found.insert(&op);
  return found;
}

void divideByReciprocals(Draft &draft) {
  DenseSet<Operation *> fromSums =
      downstreamOf(draft.getBody(), isPlainFold<arith::AddFOp>);
  DenseMap<Operation *, AxisSet> variation = draft.getVariation();
  for (auto division :
       llvm::make_early_inc_range(draft.getBody().getOps<arith::DivFOp>())) {
    Value divisor = division.getRhs();
    if (!divisor.getType().isF32() ||
        !fromSums.contains(divisor.getDefiningOp()) ||
        variation.lookup(divisor.getDefiningOp()) == variation.lookup(division))
      continue;
    // Scale a divisor whose reciprocal would overflow or be subnormal.
    ImplicitLocOpBuilder b(division.getLoc(), division);
    Value magnitude = math::AbsFOp::create(b, divisor);
    Value one = floatLike(b, divisor, 1), scale = one;
    for (auto [predicate, limit, factor] :
         {std::tuple(arith::CmpFPredicate::OLT, 0x1p-126, 0x1p32),
          std::tuple(arith::CmpFPredicate::OGT, 0x1p126, 0x1p-2)}) {
      Value beyond = arith::CmpFOp::create(b, predicate, magnitude,
                                           floatLike(b, divisor, limit));
      scale = arith::SelectOp::create(b, beyond, floatLike(b, divisor, factor),
                                      scale);
    }
    Value reciprocal =
        arith::DivFOp::create(b, one, arith::MulFOp::create(b, divisor, scale));
    Value scaled = arith::MulFOp::create(b, division.getLhs(), scale);
    division.replaceAllUsesWith(
        arith::MulFOp::create(b, scaled, reciprocal).getResult());
    draft.erase(division);
  }
}

//===- One pass -----------------------------------------------------------===//

static SmallVector<Value> mergeExpSums(OpBuilder &builder, Location loc,
                                       ValueRange states) {
  ImplicitLocOpBuilder b(loc, builder);
  Value maximum = arith::MaximumFOp::create(b, states[0], states[2]);
  Value shift = finiteShift(b, maximum);
  auto rescaled = [&](Value ownMaximum, Value sum) -> Value {
    return arith::MulFOp::create(
        b, sum,
        math::ExpOp::create(b, arith::SubFOp::create(b, ownMaximum, shift)));
  };
  Value first = rescaled(states[0], states[1]);
  return {maximum,
          arith::AddFOp::create(b, first, rescaled(states[2], states[3]))};
}

/// The pairwise update of Chan, Golub and LeVeque.
static SmallVector<Value> mergeMoments(OpBuilder &builder, Location loc,
                                       ValueRange states) {
  ImplicitLocOpBuilder b(loc, builder);
  ValueRange first = states.take_front(3), second = states.take_back(3);
  Value count = arith::AddFOp::create(b, first[0], second[0]);
  Value share = arith::DivFOp::create(
      b, second[0],
      arith::MaximumFOp::create(b, count, floatLike(b, count, 1)));
  Value gap = arith::SubFOp::create(b, second[1], first[1]);
  Value step = arith::MulFOp::create(b, gap, share);
  // In this order an empty side gives 0, however large the gap.
  Value between =
      arith::MulFOp::create(b, arith::MulFOp::create(b, step, first[0]), gap);
  Value within = arith::AddFOp::create(b, first[2], second[2]);
  Value mean = arith::AddFOp::create(b, first[1], step);
  return {count, mean, arith::AddFOp::create(b, within, between)};
}

static ValueRange makeFold(ImplicitLocOpBuilder &b, FoldOp like, Value input,
                           StringRef form, ArrayRef<double> identity,
                           BodyBuilder merge) {
  SmallVector<Type> state(identity.size(), input.getType());
  OperationState op(b.getLoc(), FoldOp::getOperationName());
  FoldOp::build(b, op, state, input, ValueRange(), like.getOver(),
                b.getArrayAttr(llvm::map_to_vector(
                    identity,
                    [&](double value) -> Attribute {
                      return b.getFloatAttr(input.getType(), value);
                    })),
                b.getStringAttr(form));
  op.regions.clear();
  state.resize(2 * identity.size(), input.getType());
  buildBody(b, op, state, merge);
  return static_cast<OpBuilder &>(b).create(op)->getResults();
}

void foldInOnePass(Draft &draft) {
  Block &body = draft.getBody();
  for (FoldOp sum : llvm::to_vector(body.getOps<FoldOp>())) {
    Operation *term = sum.getInputs().front().getDefiningOp();
    bool isExp = isa_and_present<math::ExpOp>(term);
    bool isSquare = isa_and_present<arith::MulFOp>(term) &&
                    term->getOperand(0) == term->getOperand(1);
    if (!isPlainFold<arith::AddFOp>(sum) || (!isExp && !isSquare) ||
        sum.getType(0).getIntOrFloatBitWidth() < 32)
      continue;
    auto difference = term->getOperand(0).getDefiningOp<arith::SubFOp>();
    if (!difference)
      continue;
    // The centre must come from the maximum or the sum of the same values, or
    // infinities among them could give another answer. A maximum may have been
    // taken before they were widened.
    Value x = difference.getLhs(), centre = difference.getRhs();
    auto widened = x.getDefiningOp<arith::ExtFOp>();
    DenseSet<Operation *> fromSame = downstreamOf(body, [&](FoldOp fold) {
      Value input = fold.getInputs().front();
      return fold.getOver() == sum.getOver() &&
             (input == x || (widened && input == widened.getIn()));
    });
    if (!fromSame.contains(centre.getDefiningOp()) ||
        draft.getVariation().lookup(centre.getDefiningOp()) &
            toAxisSet(sum.getOver()))
      continue;

    ImplicitLocOpBuilder b(sum.getLoc(), sum);
    Value total;
    if (isExp) {
      ValueRange state =
          makeFold(b, sum, x, FoldOp::expSum, {-INFINITY, 0}, mergeExpSums);
      total = arith::MulFOp::create(
          b, state[1],
          math::ExpOp::create(b, arith::SubFOp::create(b, state[0], centre)));
      // An empty row has no terms, whatever its centre.
      Index negatedCount = draft.getSpace().constant(-1);
      for (int64_t axis : sum.getOver())
        negatedCount = negatedCount * draft.extents[axis];
      Value isEmpty =
          draft.evaluate<WithinOp>(b, b.getI1Type(), {negatedCount});
      total = arith::SelectOp::create(b, isEmpty, state[1], total);
    } else {
      ValueRange state =
          makeFold(b, sum, x, FoldOp::moments, {0, 0, 0}, mergeMoments);
      Value gap = arith::SubFOp::create(b, state[1], centre);
      total = arith::AddFOp::create(
          b, state[2],
          arith::MulFOp::create(b, arith::MulFOp::create(b, gap, gap),
                                state[0]));
      Value isEmpty = arith::CmpFOp::create(b, arith::CmpFPredicate::OEQ,
                                            state[0], floatLike(b, gap, 0));
      total = arith::SelectOp::create(b, isEmpty, state[0], total);
    }
    sum.getResult(0).replaceAllUsesWith(total);
  }
  draft.prune();
}

//===- Positions ----------------------------------------------------------===//

/// The values of a fold's body that hold its result `number`, if the body only
/// compares them and chooses among them.
static SmallVector<Value> findCarriers(FoldOp fold, unsigned number) {
  Block &body = *fold.getBody();
  llvm::SmallSetVector<Value, 8> carriers;
  carriers.insert(body.getArgument(number));
  carriers.insert(body.getArgument(number + fold.getNumResults()));
  auto carries = [&](Value value) { return carriers.contains(value); };
  for (Operation &op : body.without_terminator()) {
    if (llvm::none_of(op.getOperands(), carries))
      continue;
    if (!isa<arith::CmpIOp, arith::SelectOp, arith::MinSIOp, arith::MaxSIOp>(
            op) ||
        !llvm::all_of(op.getOperands().take_back(2), carries))
      return {};
    if (!isa<arith::CmpIOp>(op))
      carriers.insert(op.getResult(0));
  }
  for (OpOperand &yielded : body.getTerminator()->getOpOperands())
    if (carries(yielded.get()) != (yielded.getOperandNumber() == number))
      return {};
  return SmallVector<Value>(carriers.getArrayRef());
}

void narrowPositions(Draft &draft) {
  constexpr int64_t largest = INT32_MAX;
  for (FoldOp fold : draft.getBody().getOps<FoldOp>()) {
    if (fold.isOrdered())
      continue;
    SmallVector<Attribute> identity(fold.getIdentityAttr().getValue());
    for (OpOperand &input : fold.getInputsMutable()) {
      unsigned number = input.getOperandNumber();
      auto position = input.get().getDefiningOp<PositionOp>();
      if (!position || !position.getType().isInteger(64))
        continue;
      int64_t start = cast<IntegerAttr>(identity[number]).getInt();
      SmallVector<Value> carriers = findCarriers(fold, number);
      if (carriers.empty() || start < INT32_MIN || start == largest)
        continue;

      // No position reaches the largest i32, which stands for a larger start.
      ImplicitLocOpBuilder b(fold.getLoc(), fold);
      Type narrow = b.getI32Type();
      input.set(arith::TruncIOp::create(b, narrow, position));
      identity[number] = b.getI32IntegerAttr(std::min(start, largest));
      for (Value carrier : carriers)
        carrier.setType(narrow);
      Value result = fold.getResult(number);
      auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
      result.setType(narrow);
      b.setInsertionPointAfter(fold);
      Value wide = arith::ExtSIOp::create(b, b.getI64Type(), result);
      Value isStart =
          arith::CmpIOp::create(b, arith::CmpIPredicate::eq, result,
                                arith::ConstantIntOp::create(b, largest, 32));
      wide = arith::SelectOp::create(
          b, isStart, arith::ConstantIntOp::create(b, start, 64), wide);
      for (OpOperand *use : uses)
        use->set(wide);
    }
    fold.setIdentityAttr(ArrayAttr::get(fold.getContext(), identity));
  }
}

} // namespace mlir::fuse
