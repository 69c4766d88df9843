// Online softmax and Welford's variance: reductions that need not wait for the
// maximum or the mean of their row.

#include "Transforms/Kernel/MakeOnline.h"

#include "Transforms/Kernel/Reductions.h"
#include "Transforms/KernelPasses.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_MAKEONLINEPASS
#include "Transforms/KernelPasses.h.inc"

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

static ValueRange createOnline(ImplicitLocOpBuilder &b, ReduceOp like,
                               Value input, OnlineForm form,
                               ArrayRef<double> identity, BodyBuilder merge) {
  auto toAttribute = [&](double value) -> Attribute {
    return b.getFloatAttr(input.getType(), value);
  };
  ReduceOp online =
      createReduction(b, input, like.getOver(),
                      llvm::map_to_vector(identity, toAttribute), merge);
  online.setForm(form);
  return online.getResults();
}

void makeOnline(IndexedKernel &kernel) {
  // An online form lets idle points in, which must then be like real ones.
  if (goesInOrder(kernel.getOp()))
    return;
  Block &body = kernel.getBody();
  for (ReduceOp sum : llvm::to_vector(body.getOps<ReduceOp>())) {
    Operation *term = sum.getInputs().front().getDefiningOp();
    bool isExp = isa_and_present<math::ExpOp>(term);
    bool isSquare = isa_and_present<arith::MulFOp>(term) &&
                    term->getOperand(0) == term->getOperand(1);
    if (!isPlainReduction<arith::AddFOp>(sum) || (!isExp && !isSquare) ||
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
    DenseSet<Operation *> fromSame = downstreamOf(body, [&](ReduceOp reduce) {
      Value input = reduce.getInputs().front();
      return reduce.getOver() == sum.getOver() &&
             (input == x || (widened && input == widened.getIn()));
    });
    if (!fromSame.contains(centre.getDefiningOp()) ||
        kernel.getVariation().lookup(centre.getDefiningOp()) &
            toAxisSet(sum.getOver()))
      continue;

    ImplicitLocOpBuilder b(sum.getLoc(), sum);
    Value total;
    if (isExp) {
      ValueRange state = createOnline(b, sum, x, OnlineForm::ExpSum,
                                      {-INFINITY, 0}, mergeExpSums);
      total = arith::MulFOp::create(
          b, state[1],
          math::ExpOp::create(b, arith::SubFOp::create(b, state[0], centre)));
      // An empty row has no terms, whatever its centre.
      Index negatedCount = kernel.getSpace().constant(-1);
      for (int64_t axis : sum.getOver())
        negatedCount = negatedCount * kernel.getExtents()[axis];
      Value isEmpty = kernel.evaluate<WithinOp>(b, b.getI1Type(), negatedCount);
      total = arith::SelectOp::create(b, isEmpty, state[1], total);
    } else {
      ValueRange state =
          createOnline(b, sum, x, OnlineForm::Moments, {0, 0, 0}, mergeMoments);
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
  kernel.eraseDeadOps();
}

namespace {
struct MakeOnlinePass final : impl::MakeOnlinePassBase<MakeOnlinePass> {
  using Base::Base;
  void runOnOperation() override {
    // A row that is held is swept again for nothing.
    auto isStreamed = [](KernelOp kernel) {
      return kernel.getLevel() == Level::Points && kernel.getSchedule() &&
             !kernel.getSchedule()->tiling.enabled &&
             kernel.getSchedule()->hold == Schedule::Nowhere &&
             !llvm::hasNItemsOrLess(kernel.getOps<ReduceOp>(), 1);
    };
    if (failed(forEachKernel(getOperation(), isStreamed,
                             [](IndexedKernel &kernel, const Target &) {
                               makeOnline(kernel);
                               return success();
                             })))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
