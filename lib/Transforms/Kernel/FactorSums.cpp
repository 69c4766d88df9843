// Lets a sum along N run in the same sweep as the reductions that it needs.
//
// If its terms are `g * h`, where only `h` needs those reductions and is the
// same all along the row, `h` can wait until the sum is done. `exp(x - c)` is
// such a product: of a weight, `exp(x - max(x))`, and of `exp(max(x) - c)`.

#include "Analysis/Cost.h"
#include "Transforms/Kernel/Contractions.h"
#include "Transforms/Kernel/Reductions.h"
#include "Transforms/Kernel/Slices.h"
#include "Transforms/KernelPasses.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_FACTORSUMSPASS
#include "Transforms/KernelPasses.h.inc"

using namespace matmul;

static Value castTo(ImplicitLocOpBuilder &b, Value value, Type type) {
  return convertScalarToDtype(b, b.getLoc(), value, type, false);
}

static bool isCast(Operation *op) {
  return isa_and_present<arith::ExtFOp>(op) ||
         (isa_and_present<arith::TruncFOp>(op) &&
          !cast<arith::TruncFOp>(op).getRoundingmode());
}

namespace {

/// A term, taken apart.
struct Factors {
  /// What is done to the sum, with a value of its row.
  struct Step {
    enum Kind { Multiply, Divide, KeepIf, KeepUnless } kind;
    Value operand;
  };

  /// The part that stays in the sum.
  Value core;
  SmallVector<Step> steps;
  /// Whether `core` is proportional to a weight, and whether it is nothing but
  /// that, and so lies from 0 to 1.
  bool isWeighted = false, isBounded = false;
};

class Factorizer {
public:
  explicit Factorizer(IndexedKernel &kernel)
      : kernel(kernel), b(kernel.getLoc(), kernel.atEnd()) {}

  void run();

private:
  bool isLate(Value value) const {
    return late.contains(value.getDefiningOp());
  }
  bool isOfRow(Value value) const {
    return !(scopes.lookup(value.getDefiningOp()) & ~mBit);
  }
  std::optional<Factors> factor(Value term);
  std::optional<Factors> factorProduct(arith::MulFOp product);
  std::optional<Factors> factorExp(math::ExpOp exp);
  Value weigh(Value x);
  void rewrite(Operation *sum);

  IndexedKernel &kernel;
  ImplicitLocOpBuilder b;
  Variation scopes;
  /// The ops that need a reduction.
  DenseSet<Operation *> late;
  /// By their source, before it was extended.
  llvm::MapVector<Value, WeightOp> weights;
};

} // namespace

/// The weight of `x`. It stands right after `x`, so that it serves every sum.
Value Factorizer::weigh(Value x) {
  WeightOp &weight = weights[x];
  if (weight)
    return weight;
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointAfterValue(x);
  Value wide = bytesOf(x.getType()) < 4 ? castTo(b, x, b.getF32Type()) : x;
  ReduceOp maximum = createMaximum(b, wide, {N});
  return weight = WeightOp::create(b, wide.getType(), wide,
                                   maximum.getResult(0), APFloat(1.0));
}

/// The centre must come from a reduction of the same values, or infinities
/// among them could give another answer.
std::optional<Factors> Factorizer::factorExp(math::ExpOp exp) {
  Value argument = exp.getOperand();
  while (isCast(argument.getDefiningOp()))
    argument = argument.getDefiningOp()->getOperand(0);
  auto difference = argument.getDefiningOp<arith::SubFOp>();
  if (!difference || isLate(difference.getLhs()) ||
      isOfRow(difference.getLhs()) || !isOfRow(difference.getRhs()))
    return std::nullopt;
  Value x = narrowed(difference.getLhs()), centre = difference.getRhs();
  if (!downstreamOf(kernel.getBody(), [&](ReduceOp reduce) {
         return narrowed(reduce.getInputs().front()) == x;
       }).contains(centre.getDefiningOp()))
    return std::nullopt;
  Value weight = weigh(x);
  Value rest = math::ExpOp::create(
      b, arith::SubFOp::create(b, weights[x].getMaximum(),
                               castTo(b, centre, weight.getType())));
  return Factors{castTo(b, weight, exp.getType()),
                 {{Factors::Step::Multiply, rest}},
                 /*isWeighted=*/true,
                 /*isBounded=*/true};
}

std::optional<Factors> Factorizer::factorProduct(arith::MulFOp product) {
  for (unsigned number : {0, 1}) {
    Value outer = product.getOperand(number);
    if (!isLate(outer) || !isOfRow(outer))
      continue;
    std::optional<Factors> rest = factor(product.getOperand(1 - number));
    if (rest)
      rest->steps.push_back({Factors::Step::Multiply, outer});
    return rest;
  }
  std::optional<Factors> lhs = factor(product.getLhs()),
                         rhs = factor(product.getRhs());
  if (!lhs || !rhs || (lhs->isWeighted && rhs->isWeighted))
    return std::nullopt;
  lhs->steps.append(rhs->steps);
  return Factors{arith::MulFOp::create(b, lhs->core, rhs->core), lhs->steps,
                 lhs->isWeighted || rhs->isWeighted};
}

std::optional<Factors> Factorizer::factor(Value term) {
  if (!isLate(term))
    return Factors{term};
  Operation *op = term.getDefiningOp();
  if (auto exp = dyn_cast<math::ExpOp>(op))
    return factorExp(exp);
  if (auto product = dyn_cast<arith::MulFOp>(op))
    return factorProduct(product);

  auto then = [&](Value inner, Factors::Step step) -> std::optional<Factors> {
    std::optional<Factors> rest =
        isOfRow(step.operand) ? factor(inner) : std::nullopt;
    if (rest)
      rest->steps.push_back(step);
    return rest;
  };
  if (isa<arith::DivFOp>(op))
    return then(op->getOperand(0), {Factors::Step::Divide, op->getOperand(1)});
  if (auto select = dyn_cast<arith::SelectOp>(op)) {
    if (matchPattern(select.getFalseValue(), m_AnyZeroFloat()))
      return then(select.getTrueValue(),
                  {Factors::Step::KeepIf, select.getCondition()});
    if (matchPattern(select.getTrueValue(), m_AnyZeroFloat()))
      return then(select.getFalseValue(),
                  {Factors::Step::KeepUnless, select.getCondition()});
  }
  if (!isCast(op))
    return std::nullopt;
  // Without its factors, a term may be too large for a type of less range.
  std::optional<Factors> rest = factor(op->getOperand(0));
  bool keepsRange =
      isa<arith::ExtFOp>(op) ||
      (term.getType().isBF16() && op->getOperand(0).getType().isF32());
  if (!rest || bytesOf(term.getType()) < 2 || !(keepsRange || rest->isBounded))
    return std::nullopt;
  rest->core = castTo(b, rest->core, term.getType());
  return rest;
}

void Factorizer::rewrite(Operation *sum) {
  scopes = computeTileScopes(kernel.getBody(), kernel.getVariation());
  late = downstreamOf(kernel.getBody(), [](ReduceOp) { return true; });
  Value total = sum->getResult(0);
  b.setInsertionPoint(sum);
  std::optional<Factors> factors =
      isLate(sum->getOperand(0)) && bytesOf(total.getType()) >= 4
          ? factor(sum->getOperand(0))
          : std::nullopt;
  if (!factors)
    return;
  sum->setOperand(0, factors->core);

  auto uses = llvm::to_vector(llvm::make_pointer_range(total.getUses()));
  b.setInsertionPointAfter(sum);
  Value zero = floatLike(b, total, 0);
  // What a weight leaves over is near 1, and can join the next factor.
  if (ArrayRef<Factors::Step> steps = factors->steps;
      factors->isBounded && steps.size() > 1 &&
      steps[1].kind == Factors::Step::Multiply) {
    factors->steps[1].operand =
        arith::MulFOp::create(b, castTo(b, steps[0].operand, zero.getType()),
                              castTo(b, steps[1].operand, zero.getType()));
    factors->steps.erase(factors->steps.begin());
  }
  for (auto [kind, operand] : factors->steps) {
    if (kind == Factors::Step::Multiply)
      total =
          arith::MulFOp::create(b, total, castTo(b, operand, zero.getType()));
    else if (kind == Factors::Step::Divide)
      total =
          arith::DivFOp::create(b, total, castTo(b, operand, zero.getType()));
    else if (kind == Factors::Step::KeepIf)
      total = arith::SelectOp::create(b, operand, total, zero);
    else
      total = arith::SelectOp::create(b, operand, zero, total);
  }
  // An empty row has no terms, whatever their factors.
  if (Index rest = kernel.getExtents()[N] - 1; !rest.isNonNegative())
    total = arith::SelectOp::create(
        b, kernel.evaluate<WithinOp>(b, b.getI1Type(), rest), total, zero);
  for (OpOperand *use : uses)
    use->set(total);
}

/// Whether all that needs the f32 `value` first rounds it to 16 bits or, with
/// `orSums`, adds it up.
static bool isRoundedOff(Value value, bool orSums) {
  if (!value.getType().isF32())
    return false;
  llvm::SetVector<Operation *> users(llvm::from_range, value.getUsers());
  for (size_t i = 0; i < users.size(); ++i) {
    Operation *op = users[i];
    if (isa<arith::TruncFOp>(op) || (orSums && isa<ReduceOp>(op)))
      continue;
    if (!isa<arith::MulFOp, arith::DivFOp, arith::SelectOp>(op))
      return false;
    users.insert_range(op->getUsers());
  }
  return true;
}

/// `x` without the multiplication or division by a positive constant that gives
/// all its values but minus infinity, and that op. Null if there is none.
static std::pair<Value, Operation *> findUnscaled(ImplicitLocOpBuilder &b,
                                                  Value x) {
  Operation *op = x.getDefiningOp();
  APFloat constant(0.0F);
  if (auto select = dyn_cast_if_present<arith::SelectOp>(op);
      select && matchPattern(select.getFalseValue(), m_NegInfFloat())) {
    auto [inner, scaling] = findUnscaled(b, select.getTrueValue());
    if (inner)
      return {arith::SelectOp::create(b, select.getCondition(), inner,
                                      select.getFalseValue()),
              scaling};
  }
  if (isa_and_present<arith::MulFOp, arith::DivFOp>(op) &&
      matchPattern(op->getOperand(1), m_ConstantFloat(&constant)) &&
      constant.convertToFloat() > 0x1p-32F &&
      constant.convertToFloat() < 0x1p32F)
    return {op->getOperand(0), op};
  return {};
}

/// The scale then costs nothing, since it joins that of the exponential.
static void foldScale(WeightOp weight) {
  ReduceOp maximum = findMaximum(weight);
  ImplicitLocOpBuilder b(weight.getLoc(), maximum);
  auto [unscaled, scaling] = findUnscaled(b, weight.getSource());
  if (!unscaled)
    return;
  APFloat constant(0.0F);
  matchPattern(scaling->getOperand(1), m_ConstantFloat(&constant));
  double scale = constant.convertToFloat();
  weight.setScale(APFloat(isa<arith::DivFOp>(scaling) ? 1 / scale : scale));
  weight.getSourceMutable().assign(unscaled);
  maximum.getInputsMutable().assign(unscaled);
  b.setInsertionPointAfter(weight);
  Operation *scaled = b.clone(*scaling);
  maximum.getResult(0).replaceUsesWithIf(
      scaled->getResult(0),
      [&](OpOperand &use) { return use.getOwner() != weight; });
  scaled->setOperand(0, maximum.getResult(0));
}

void Factorizer::run() {
  Block &body = kernel.getBody();
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(body)))
    if (isa<ReduceOp>(op)
            ? isPlainReduction<arith::AddFOp>(cast<ReduceOp>(op))
            : isa<ContractOp>(op) && isa<FloatType>(op->getResultTypes()[0]))
      rewrite(op);

  // A weight's own maximum serves for the program's.
  for (auto [x, weight] : weights)
    for (ReduceOp reduce : body.getOps<ReduceOp>())
      if (reduce != findMaximum(weight) &&
          isPlainReduction<arith::MaximumFOp>(reduce) &&
          narrowed(reduce.getInputs().front()) == x &&
          matchPattern(reduce.getIdentityAttr()[0], m_NegInfFloat())) {
        b.setInsertionPoint(reduce);
        reduce.getResult(0).replaceAllUsesWith(
            castTo(b, weight.getMaximum(), reduce.getType(0)));
      }
  kernel.eraseDeadOps();

  for (WeightOp weight : body.getOps<WeightOp>())
    if (!weight.getApproximate() && isRoundedOff(weight, /*orSums=*/true)) {
      weight.setApproximate(true);
      foldScale(weight);
    }
  kernel.eraseDeadOps();
  Slices slices(kernel);
  for (const Slice &sweep : slices.sweeps)
    if (llvm::none_of(sweep.sinks, llvm::IsaPred<StoreOp>))
      for (Operation *op : sweep.ops)
        if (auto exp = dyn_cast<math::ExpOp>(op);
            exp && slices.scopes.lookup(op) == (mBit | nBit) &&
            isRoundedOff(exp, /*orSums=*/false))
          exp.setFastmath(exp.getFastmath() | getRoughMathFlags());
}

namespace {
struct FactorSumsPass final : impl::FactorSumsPassBase<FactorSumsPass> {
  using Base::Base;
  void runOnOperation() override {
    auto isReady = [](KernelOp kernel) {
      return !kernel.getSchedule() && findContraction(kernel) &&
             isSwept(kernel) && kernel.getOps<WeightOp>().empty();
    };
    if (failed(forEachKernel(getOperation(), isReady,
                             [](IndexedKernel &kernel, const Target &) {
                               Factorizer(kernel).run();
                               return success();
                             })))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
