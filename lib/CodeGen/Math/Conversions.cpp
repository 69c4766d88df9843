// Conversions that LLVM leaves undefined, rounds twice or does through a call.

#include "CodeGen/Math/Formulas.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/KnownBits.h"

#include <cmath>

using namespace llvm;

namespace mlir_fuse::codegen {

/// Out of range gives the nearest integer of the type, and NaN gives 0.
static Lanes convertToInteger(Lanes x, Type *type, bool isSigned) {
  IRBuilderBase &builder = x.getBuilder();
  if (x.getElementType()->is16bitFPTy())
    x = x.convert(builder.getFloatTy());
  int width = type->getScalarSizeInBits();
  double limit = std::ldexp(1, width - isSigned);
  APInt largest =
      isSigned ? APInt::getSignedMaxValue(width) : APInt::getMaxValue(width);
  Value *bounded =
      x.unless(x.isNaN(), 0).atLeast(isSigned ? -limit : 0).getValue();
  Lanes result = x.wrap(isSigned ? builder.CreateFPToSI(bounded, type)
                                 : builder.CreateFPToUI(bounded, type));
  return result.unless(x >= limit, x.wrap(ConstantInt::get(type, largest)));
}

Lanes roundToOdd(Lanes x) {
  Lanes nearest = x.convert(x.getBuilder().getFloatTy());
  Lanes error = nearest.convert(x.getElementType()).abs() - x.abs();
  Lanes bits = nearest.bits();
  Lanes truncated = bits.unless(error > 0, bits - 1);
  return bits.unless(error.abs() > 0, truncated | 1).asFloat();
}

/// Narrows `x` to `element` in a rounding mode that not every chip has: it
/// rounds to nearest, and steps to the neighbour if that went the wrong way.
static Lanes narrow(Lanes x, Type *element, RoundingMode mode) {
  Lanes nearest = x.convert(element), bits = nearest.bits();
  auto asNarrow = [&](Lanes integer) {
    return x.wrap(
        x.getBuilder().CreateBitCast(integer.getValue(), nearest.getType()));
  };
  Lanes wanted = x.abs(), found = nearest.convert(x.getElementType()).abs();
  Lanes inward = bits.unless(found > wanted, bits - 1);
  Lanes outward = bits.unless(found < wanted, bits + 1);
  switch (mode) {
  case RoundingMode::TowardZero:
    return asNarrow(inward);
  case RoundingMode::TowardPositive:
    return asNarrow(outward.unless(x < 0, inward));
  case RoundingMode::TowardNegative:
    return asNarrow(inward.unless(x < 0, outward));
  case RoundingMode::NearestTiesToAway: {
    Lanes beyond = asNarrow(outward).convert(x.getElementType()).abs();
    Lanes isTie = (beyond - wanted) - (wanted - found) == 0;
    return asNarrow(bits.unless(isTie, outward));
  }
  default:
    return nearest;
  }
}

void expandConversions(Function &kernel, const Target &target) {
  rewriteInstructions(
      kernel, [](IRBuilderBase &builder, Instruction &instruction) -> Value * {
        auto *op = dyn_cast<ConstrainedFPIntrinsic>(&instruction);
        if (!op ||
            op->getIntrinsicID() != Intrinsic::experimental_constrained_fptrunc)
          return nullptr;
        return narrow({builder, op->getOperand(0)},
                      op->getType()->getScalarType(),
                      op->getRoundingMode().value_or(RoundingMode::Dynamic))
            .getValue();
      });
  rewriteInstructions(
      kernel, [&](IRBuilderBase &builder, Instruction &instruction) -> Value * {
        auto *op = dyn_cast<CastInst>(&instruction);
        if (!op)
          return nullptr;
        Lanes x(builder, op->getOperand(0));
        Type *element = op->getType()->getScalarType();
        if (isa<FPToSIInst, FPToUIInst>(op))
          return convertToInteger(x, op->getType(), isa<FPToSIInst>(op))
              .getValue();
        if (isa<FPTruncInst>(op) && x.getElementType()->isDoubleTy() &&
            element->is16bitFPTy())
          return roundToOdd(x).convert(element).getValue();
        // AMD would fold the operand's multiply or FMA into a mixed-precision
        // instruction, which skips a rounding and turns -0 into +0.
        if (isa<FPTruncInst>(op) && element->isHalfTy() &&
            target.kind == Target::Kind::Amd)
          return pinToRegisters(x).convert(element).getValue();
        // InstCombine makes invalid code of a comparison after a cast between
        // f16 and bf16 bits, taking the source for an integer.
        if (isa<BitCastInst>(op) && element->is16bitFPTy() &&
            x.getType()->getScalarSizeInBits() == 16 && target.isGpu())
          return builder.CreateBitCast(optimizationBarrier(x.bits()).getValue(),
                                       op->getType());
        if (isa<SIToFPInst, UIToFPInst>(op) && element->is16bitFPTy()) {
          Value *wide = builder.CreateCast(op->getOpcode(), x.getValue(),
                                           x.getTypeOf(builder.getFloatTy()));
          return builder.CreateFPTrunc(wide, op->getType());
        }
        return nullptr;
      });
}

/// `x` has at most `bits` bits, which the fraction of `element` has room for.
static Lanes convertByAddition(Lanes x, int bits, bool isSigned,
                               Type *element) {
  IRBuilderBase &builder = x.getBuilder();
  // From this number on, neighbouring floats differ by 1.
  Lanes base = x.wrap(ConstantFP::get(
      x.getTypeOf(element), std::ldexp(1, element->getFPMantissaWidth() - 1)));
  Lanes word = x.wrap(
      builder.CreateIntCast(x.getValue(), base.bits().getType(), isSigned));
  // Flipping the sign bit adds its weight, and leaves no number negative.
  int bias = isSigned ? 1 << (bits - 1) : 0;
  Lanes sum = (word & ((1 << bits) - 1)) ^ (base.bits() | bias);
  return x.wrap(builder.CreateBitCast(sum.getValue(), base.getType())) -
         (base + bias);
}

void convertSmallIntegersByAddition(Function &kernel) {
  constexpr int kMostBits = 8;
  const DataLayout &layout = kernel.getDataLayout();
  rewriteInstructions(
      kernel, [&](IRBuilderBase &builder, Instruction &op) -> Value * {
        Type *element = op.getType()->getScalarType();
        if (!isa<SIToFPInst, UIToFPInst>(op) || element->isDoubleTy())
          return nullptr;
        Value *x = op.getOperand(0);
        KnownBits known = computeKnownBits(x, layout);
        bool isSigned = isa<SIToFPInst>(op) && !known.isNonNegative();
        auto bits =
            static_cast<int>(isSigned ? ComputeMaxSignificantBits(x, layout)
                                      : known.countMaxActiveBits());
        if (bits <= 1 || bits > kMostBits)
          return nullptr;
        Type *room = bits < element->getFPMantissaWidth()
                         ? element
                         : builder.getFloatTy();
        return convertByAddition({builder, x}, bits, isSigned, room)
            .convert(element)
            .getValue();
      });
}

static bool isBFloat16(const Value *value) {
  return value->getType()->getScalarType()->isBFloatTy();
}

static Value *widenBFloat16(Lanes x) {
  IRBuilderBase &builder = x.getBuilder();
  Value *bits = builder.CreateZExt(x.bits().getValue(),
                                   x.getTypeOf(builder.getInt32Ty()));
  return (x.wrap(bits) << 16).asFloat().getValue();
}

static Value *widenPairs(Lanes x, unsigned count) {
  IRBuilderBase &builder = x.getBuilder();
  Value *pairs = builder.CreateBitCast(
      x.getValue(), FixedVectorType::get(builder.getInt32Ty(), count / 2));
  Value *result = PoisonValue::get(x.getTypeOf(builder.getFloatTy()));
  for (unsigned lane = 0; lane < count; ++lane) {
    Lanes pair = x.wrap(builder.CreateExtractElement(pairs, lane / 2));
    Lanes bits = lane % 2 ? pair & -0x10000 : pair << 16;
    result =
        builder.CreateInsertElement(result, bits.asFloat().getValue(), lane);
  }
  return result;
}

void widenBFloat16InPairs(Function &kernel) {
  rewriteInstructions(
      kernel, [](IRBuilderBase &builder, Instruction &op) -> Value * {
        if (!isa<FPExtInst>(op) || !isBFloat16(op.getOperand(0)))
          return nullptr;
        Lanes x(builder, op.getOperand(0));
        auto *vector = dyn_cast<FixedVectorType>(x.getType());
        unsigned count = vector ? vector->getNumElements() : 1;
        return builder.CreateFPCast(
            count % 2 ? widenBFloat16(x) : widenPairs(x, count), op.getType());
      });
}

/// To the nearest, with ties to even.
static Value *roundToBFloat16(Lanes x) {
  constexpr int32_t kQuietNaN = 0x7fc00000;
  IRBuilderBase &builder = x.getBuilder();
  Lanes bits = x.bits();
  Lanes rounded = bits + 0x7fff + ((bits >> 16) & 1);
  Lanes high = rounded.unless(x.isNaN(), kQuietNaN) >> 16;
  return builder.CreateBitCast(
      builder.CreateTrunc(high.getValue(), x.getTypeOf(builder.getInt16Ty())),
      x.getTypeOf(builder.getBFloatTy()));
}

static Value *computeInFloat(IRBuilderBase &builder, Instruction &op) {
  if (isa<FPTruncInst>(op) && isBFloat16(&op))
    return roundToBFloat16({builder, op.getOperand(0)});
  if (!isa<UnaryOperator, BinaryOperator, FCmpInst, FPExtInst, IntrinsicInst>(
          op) ||
      !isBFloat16(op.getOperand(0)))
    return nullptr;

  SmallVector<Value *> operands;
  for (Value *operand : op.operands())
    if (isBFloat16(operand))
      operands.push_back(widenBFloat16({builder, operand}));
  if (isa<FPExtInst>(op))
    return builder.CreateFPCast(operands[0], op.getType());
  if (auto *compare = dyn_cast<FCmpInst>(&op))
    return builder.CreateFCmp(compare->getPredicate(), operands[0],
                              operands[1]);
  auto *intrinsic = dyn_cast<IntrinsicInst>(&op);
  Value *result =
      intrinsic ? builder.CreateIntrinsic(operands[0]->getType(),
                                          intrinsic->getIntrinsicID(), operands)
                : builder.CreateNAryOp(op.getOpcode(), operands);
  return roundToBFloat16({builder, result});
}

void emulateBFloat16(Function &kernel) {
  rewriteInstructions(kernel, computeInFloat);

  // What is left only moves bf16 around, and does the same on i16.
  auto getStorageType = [](Value *value) {
    return value->getType()->getWithNewType(
        Type::getInt16Ty(value->getContext()));
  };
  for (Instruction &op : instructions(kernel)) {
    for (Use &use : op.operands())
      if (auto *constant = dyn_cast<Constant>(use); constant && isBFloat16(use))
        use = ConstantExpr::getBitCast(constant, getStorageType(constant));
    if (isBFloat16(&op)) {
      op.dropPoisonGeneratingFlags();
      op.mutateType(getStorageType(&op));
    }
  }
}

} // namespace mlir_fuse::codegen
