// Which code computes each math op: an instruction, a formula or the library.

#include "CodeGen/Math/Formulas.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/IntrinsicInst.h"

#include <cmath>

using namespace llvm;

namespace mlir_fuse::codegen {

namespace {

struct Call {
  SmallVector<Lanes> arguments;
  const Target &target;
  Formulas formulas;
  /// Whether its bits must not depend on who evaluates it.
  bool isRepeatable;

  Lanes operator[](size_t index) const { return arguments[index]; }
  Lanes evaluate(Lanes (Formulas::*formula)(Lanes) const) const {
    return (formulas.*formula)(target.isGpu() && isRepeatable
                                   ? optimizationBarrier(arguments[0])
                                   : arguments[0]);
  }
};

struct MathFunction {
  std::function<Lanes(const Call &)> expand;
  /// Rounds nothing, so f16 and bf16 need not go through f32.
  bool exact = false;
};

} // namespace

static MathFunction instruction(Intrinsic::ID id, bool exact = false) {
  return {[id](const Call &call) {
            return call[0].call(
                id, to_vector_of<Operand>(drop_begin(call.arguments)));
          },
          exact};
}

/// For the integer intrinsics that ask whether an edge case is poison.
static MathFunction totalInstruction(Intrinsic::ID id) {
  return {[id](const Call &call) {
    return call[0].call(id, {call[0].wrap(call[0].getBuilder().getFalse())});
  }};
}

static MathFunction library(StringRef name) {
  return {[name](const Call &call) {
    return callLibrary(name, call.arguments, call.target);
  }};
}

/// `formula` for f32, and the library's function `name` for f64.
static MathFunction formula(Lanes (Formulas::*formula)(Lanes) const,
                            StringRef name) {
  return {[=](const Call &call) {
    if (call[0].getElementType()->isFloatTy())
      return call.evaluate(formula);
    return callLibrary(name, call.arguments, call.target);
  }};
}

static MathFunction exactly(Lanes (*expand)(const Call &)) {
  return {expand, /*exact=*/true};
}

static Lanes rsqrt(const Call &call) {
  if (call[0].getElementType()->isFloatTy())
    return call.evaluate(&Formulas::rsqrt);
  return call[0].like(1) / call[0].call(Intrinsic::sqrt);
}

/// The usual exponents are told apart at run time, not here, so that the bits
/// are the same whether or not fusion has made the exponent a constant. When it
/// has, all but one case folds away.
static Lanes power(Lanes x, Lanes y, const Target &target) {
  Lanes root = x.call(Intrinsic::sqrt).unless(x == 0, 0);
  std::pair<double, Lanes> cases[] = {
      {1, x},
      {2, x * x},
      {3, x * x * x},
      {-1, x.like(1) / x},
      {0.5, root.unless(x == -HUGE_VAL, HUGE_VAL)}};
  Lanes result = x, isUsual = y == 1;
  for (auto [exponent, value] : cases) {
    result = result.unless(y == exponent, value);
    isUsual = isUsual | (y == exponent);
  }
  return withRareCase(result, !isUsual,
                      [&] { return callLibrary("pow", {x, y}, target); });
}

static Lanes floatPower(const Call &call) {
  return power(call[0], call[1], call.target);
}

/// A large exponent loses its parity as a float, so the sign is set apart.
static Lanes floatIntegerPower(const Call &call) {
  Lanes x = call[0], n = call[1];
  Lanes magnitude = power(x.abs(), n.convert(x.getElementType()), call.target);
  return magnitude.unless((n & 1) == 1,
                          magnitude.call(Intrinsic::copysign, {x}));
}

/// Squares and multiplies until no lane has exponent bits left. A negative
/// exponent gives the quotient rounded toward zero, and 0 for a base of 0.
static Lanes integerPower(const Call &call) {
  Lanes x = call[0], n = call[1];
  IRBuilderBase &builder = x.getBuilder();
  Lanes firstBits = n.unless(n < 0, n & 1);
  Instruction *next = &*builder.GetInsertPoint();
  BasicBlock *before = next->getParent();
  BasicBlock *loop = before->splitBasicBlock(next);
  BasicBlock *after = loop->splitBasicBlock(next);
  loop->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(loop);

  auto carry = [&](Lanes initial) {
    PHINode *phi = builder.CreatePHI(x.getType(), 2);
    phi->addIncoming(initial.getValue(), before);
    return x.wrap(phi);
  };
  auto update = [&](Lanes carried, Lanes value) {
    cast<PHINode>(carried.getValue())->addIncoming(value.getValue(), loop);
    return value;
  };
  Lanes product = carry(x.like(1)), square = carry(x), bits = carry(firstBits);
  Lanes result =
      update(product, product.unless((bits & 1) == 1, product * square));
  update(square, square * square);
  builder.CreateCondBr(anyLane(update(bits, bits >> 1) > 0), loop, after);

  builder.SetInsertPoint(next);
  return result.unless((n < 0) & !((x == 1) | (x == -1)), 0);
}

/// A narrow integer is counted at the top of a word. LLVM's AMD back end would
/// count it at the bottom, where a select gives -1 for zero.
static Lanes leadingZeros(const Call &call) {
  Lanes x = call[0];
  IRBuilderBase &builder = x.getBuilder();
  int spare = 32 - static_cast<int>(x.getType()->getScalarSizeInBits());
  if (spare > 0) {
    x = x.wrap(
        builder.CreateZExt(x.getValue(), x.getTypeOf(builder.getInt32Ty())));
    x = x << spare | 1 << (spare - 1);
  }
  Lanes count = x.call(Intrinsic::ctlz, {x.wrap(builder.getFalse())});
  return x.wrap(builder.CreateTrunc(count.getValue(), call[0].getType()));
}

static Lanes isFinite(const Call &call) { return call[0].abs() < HUGE_VAL; }

static Lanes isNormal(const Call &call) {
  Lanes x = call[0];
  APFloat smallest =
      APFloat::getSmallestNormalized(x.getElementType()->getFltSemantics());
  return isFinite(call) & (x.abs() >= smallest.convertToDouble());
}

static const StringMap<MathFunction> &getMathFunctions() {
  static const StringMap<MathFunction> functions = {
      {"arith.maxnumf", instruction(Intrinsic::maximumnum, /*exact=*/true)},
      {"arith.minnumf", instruction(Intrinsic::minimumnum, /*exact=*/true)},
      {"arith.remf", library("fmod")},
      {"math.absf", instruction(Intrinsic::fabs, /*exact=*/true)},
      {"math.absi", totalInstruction(Intrinsic::abs)},
      {"math.acos", library("acos")},
      {"math.acosh", library("acosh")},
      {"math.asin", library("asin")},
      {"math.asinh", library("asinh")},
      {"math.atan", library("atan")},
      {"math.atan2", library("atan2")},
      {"math.atanh", library("atanh")},
      {"math.cbrt", library("cbrt")},
      {"math.ceil", instruction(Intrinsic::ceil)},
      {"math.clampf", exactly([](const Call &call) {
         return call[0].atLeast(call[1]).atMost(call[2]);
       })},
      {"math.copysign", instruction(Intrinsic::copysign, /*exact=*/true)},
      {"math.cos", formula(&Formulas::cos, "cos")},
      {"math.cosh", library("cosh")},
      {"math.ctlz", {leadingZeros}},
      {"math.ctpop", instruction(Intrinsic::ctpop)},
      {"math.cttz", totalInstruction(Intrinsic::cttz)},
      {"math.erf", formula(&Formulas::erf, "erf")},
      {"math.erfc", formula(&Formulas::erfc, "erfc")},
      {"math.exp", formula(&Formulas::exp, "exp")},
      {"math.exp2", formula(&Formulas::exp2, "exp2")},
      {"math.expm1", formula(&Formulas::expm1, "expm1")},
      {"math.floor", instruction(Intrinsic::floor)},
      {"math.fma", instruction(Intrinsic::fma)},
      {"math.fpowi", {floatIntegerPower}},
      {"math.ipowi", {integerPower}},
      {"math.isfinite", exactly(isFinite)},
      {"math.isinf",
       exactly([](const Call &call) { return call[0].abs() == HUGE_VAL; })},
      {"math.isnan", exactly([](const Call &call) { return call[0].isNaN(); })},
      {"math.isnormal", exactly(isNormal)},
      {"math.log", formula(&Formulas::log, "log")},
      {"math.log10", formula(&Formulas::log10, "log10")},
      {"math.log1p", formula(&Formulas::log1p, "log1p")},
      {"math.log2", formula(&Formulas::log2, "log2")},
      {"math.powf", {floatPower}},
      {"math.round", instruction(Intrinsic::round)},
      {"math.roundeven", instruction(Intrinsic::roundeven)},
      {"math.rsqrt", {rsqrt}},
      {"math.sin", formula(&Formulas::sin, "sin")},
      {"math.sinh", library("sinh")},
      {"math.sqrt", instruction(Intrinsic::sqrt)},
      {"math.tan", library("tan")},
      {"math.tanh", formula(&Formulas::tanh, "tanh")},
      {"math.trunc", instruction(Intrinsic::trunc)},
  };
  return functions;
}

bool isMathFunction(StringRef opName) {
  return getMathFunctions().contains(opName);
}

static Value *expandPlaceholder(IRBuilderBase &builder, CallInst &placeholder,
                                const MathFunction &function,
                                const Target &target) {
  FastMathFlags flags;
  if (isa<FPMathOperator>(placeholder))
    flags = placeholder.getFastMathFlags();
  Call call{
      {}, target, Formulas(target, flags.approxFunc()), !flags.allowReassoc()};
  Type *element = placeholder.getType()->getScalarType();
  bool widen = !function.exact && element->is16bitFPTy();
  for (Value *value : placeholder.args()) {
    Lanes argument(builder, value);
    if (widen && argument.getElementType() == element)
      argument = argument.convert(builder.getFloatTy());
    call.arguments.push_back(argument);
  }
  // Formulas rely on exact rounding, so only a lone instruction gets the flags.
  Lanes result = function.expand(call);
  if (auto *root = dyn_cast<IntrinsicInst>(result.getValue());
      root && root->getIntrinsicID() == Intrinsic::sqrt)
    root->setFastMathFlags(flags);
  return (widen ? result.convert(element) : result).getValue();
}

void expandMath(Function &kernel, const Target &target) {
  rewriteInstructions(
      kernel, [&](IRBuilderBase &builder, Instruction &instruction) -> Value * {
        auto *call = dyn_cast<CallInst>(&instruction);
        if (!call || !call->getCalledFunction())
          return nullptr;
        StringRef callee = call->getCalledFunction()->getName();
        auto function =
            getMathFunctions().find(callee.split(kPlaceholderSeparator).first);
        if (function == getMathFunctions().end())
          return nullptr;
        return expandPlaceholder(builder, *call, function->second, target);
      });
}

} // namespace mlir_fuse::codegen
