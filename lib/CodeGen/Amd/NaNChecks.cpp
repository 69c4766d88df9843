// Before gfx950, a maximum and a rounding to bf16 each spend two instructions
// on NaN. These rewrites share or drop them.

#include "CodeGen/Amd/Rewrites.h"
#include "CodeGen/Closure.h"
#include "CodeGen/Math/Lanes.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;

namespace mlir_fuse::codegen {

static Intrinsic::ID getIntrinsic(const Value *value) {
  const auto *call = dyn_cast<IntrinsicInst>(value);
  return call ? call->getIntrinsicID() : Intrinsic::not_intrinsic;
}

//===- Maxima -------------------------------------------------------------===//

/// Whether `value` is an inner node of the tree that its user belongs to.
static bool isInner(Value *value) {
  auto *op = dyn_cast<Instruction>(value);
  if (!op || !op->hasOneUse())
    return false;
  auto *user = cast<Instruction>(op->user_back());
  return user->getParent() == op->getParent() &&
         getIntrinsic(user) == getIntrinsic(op);
}

static Value *mergeTree(IRBuilderBase &builder, Instruction &root) {
  Intrinsic::ID id = getIntrinsic(&root);
  if ((id != Intrinsic::maximum && id != Intrinsic::minimum) ||
      !root.getType()->isFloatTy() || isInner(&root))
    return nullptr;
  SmallVector<Value *> leaves;
  for (SmallVector<Value *> pending = {root.getOperand(1), root.getOperand(0)};
       !pending.empty();)
    if (Value *value = pending.pop_back_val(); isInner(value))
      pending.append(
          {cast<User>(value)->getOperand(1), cast<User>(value)->getOperand(0)});
    else
      leaves.push_back(value);
  if (leaves.size() == 2)
    return nullptr;

  // With the promise of no NaN, LLVM joins two steps into one `v_max3_f32`.
  // Where the promise is broken, the select drops the result.
  FastMathFlags noNaNs;
  noNaNs.setNoNaNs();
  Value *result = leaves.front(), *hasNaN = builder.getFalse();
  for (Value *leaf : drop_begin(leaves))
    result = builder.CreateBinaryIntrinsic(id, result, leaf, noNaNs);
  for (size_t first = 0; first < leaves.size(); first += 2)
    hasNaN = builder.CreateOr(
        builder.CreateFCmpUNO(leaves[first],
                              leaves[std::min(first + 1, leaves.size() - 1)]),
        hasNaN);
  return builder.CreateSelect(hasNaN, ConstantFP::getQNaN(root.getType()),
                              result);
}

void mergeNaNChecks(Function &kernel) {
  rewriteInstructions(kernel, mergeTree);
}

//===- Rounding to bf16 ---------------------------------------------------===//

constexpr int32_t kQuietNaN = 0x7fc00000;

namespace {

/// The f32 values that can be no NaN but one whose low half is zero. Arithmetic
/// gives the NaN of an operand or the chip's own, so that holds for all that is
/// computed from bf16, integers and constants. It can be made to hold for a
/// scalar that is spread over a vector, at the cost of one check.
class ShortNaNs {
public:
  explicit ShortNaNs(Function &kernel) {
    growToClosure(others, kernel, [&](Instruction &op) {
      return op.getType()->isFPOrFPVectorTy() && !follows(op);
    });
  }

  bool operator()(const Value *value) const {
    if (const auto *constant = dyn_cast<Constant>(value)) {
      const auto *number = dyn_cast_or_null<ConstantFP>(
          constant->getType()->isVectorTy() ? constant->getSplatValue()
                                            : constant);
      return isa<PoisonValue>(value) || (number && !number->isNaN());
    }
    return isa<Instruction>(value) && !others.contains(value);
  }

  /// Adds the checks of scalars on which the answer for `value` relies.
  void checkScalars(Value *value) {
    for (SmallVector<Value *> pending = {value}; !pending.empty();) {
      auto *op = dyn_cast<Instruction>(pending.pop_back_val());
      if (!op || !op->getType()->isFPOrFPVectorTy() || isa<CastInst>(op) ||
          !checked.insert(op).second)
        continue;
      for (Use &use : op->operands())
        if (Value *scalar = getSpreadScalar(use); scalar && !(*this)(use))
          use.set(getCheckedSplat(cast<Instruction>(use), scalar));
        else
          pending.push_back(use);
    }
  }

private:
  /// Only arithmetic may be given another NaN than the program's.
  static Value *getSpreadScalar(Use &use) {
    bool isArithmetic = isa<BinaryOperator>(use.getUser()) ||
                        getIntrinsic(use.getUser()) == Intrinsic::fma;
    return isArithmetic && isa<ShuffleVectorInst>(use) ? getSplatValue(use)
                                                       : nullptr;
  }

  Value *getCheckedSplat(Instruction *splat, Value *scalar) {
    Value *&known = splats[splat];
    if (!known) {
      IRBuilder<> builder(splat);
      Lanes x(builder, scalar);
      known = builder.CreateVectorSplat(
          cast<VectorType>(splat->getType())->getElementCount(),
          x.bits().unless(x.isNaN(), kQuietNaN).asFloat().getValue());
    }
    return known;
  }

  bool follows(Instruction &op) const {
    if (!op.getType()->getScalarType()->isFloatTy())
      return false;
    if (isa<SIToFPInst, UIToFPInst>(op))
      return true;
    if (isa<FPExtInst>(op))
      return op.getOperand(0)->getType()->getScalarType()->isBFloatTy();
    if (isa<BitCastInst>(op))
      return op.getOperand(0)->getType()->isIntOrIntVectorTy(32) &&
             computeKnownBits(op.getOperand(0), op.getDataLayout())
                     .countMinTrailingZeros() >= 16;
    bool passesNaNs =
        isa<UnaryOperator, BinaryOperator, SelectInst, PHINode, FreezeInst,
            ExtractElementInst, InsertElementInst, ShuffleVectorInst>(op) ||
        is_contained({Intrinsic::fma, Intrinsic::fabs, Intrinsic::copysign,
                      Intrinsic::maxnum, Intrinsic::minnum, Intrinsic::maximum,
                      Intrinsic::minimum},
                     getIntrinsic(&op)) ||
        is_contained({Intrinsic::amdgcn_exp2, Intrinsic::amdgcn_log,
                      Intrinsic::amdgcn_rcp, Intrinsic::amdgcn_rsq},
                     getIntrinsic(&op));
    return passesNaNs && all_of(op.operands(), [&](Use &use) {
             return !use->getType()->isFPOrFPVectorTy() || (*this)(use) ||
                    getSpreadScalar(use);
           });
  }

  DenseSet<const Value *> others, checked;
  DenseMap<Value *, Value *> splats;
};

} // namespace

void roundToBFloat16WithIntegers(Function &kernel) {
  auto isRounding = [](Instruction &op) {
    return isa<FPTruncInst>(op) &&
           op.getType()->getScalarType()->isBFloatTy() &&
           op.getOperand(0)->getType()->getScalarType()->isFloatTy();
  };
  // A sum or a product of bf16 is computed in f32, and rounded.
  rewriteInstructions(
      kernel, [](IRBuilderBase &builder, Instruction &op) -> Value * {
        if (!isa<BinaryOperator>(op) ||
            !op.getType()->getScalarType()->isBFloatTy())
          return nullptr;
        Type *wide = op.getType()->getWithNewType(builder.getFloatTy());
        Value *lhs = builder.CreateFPExt(op.getOperand(0), wide);
        Value *rhs = builder.CreateFPExt(op.getOperand(1), wide);
        return builder.CreateFPTrunc(
            builder.CreateBinOpFMF(cast<BinaryOperator>(op).getOpcode(), lhs,
                                   rhs, &op),
            op.getType());
      });
  ShortNaNs hasShortNaNs(kernel);
  SmallVector<std::pair<Instruction *, bool>> roundings;
  for (Instruction &op : instructions(kernel))
    if (isRounding(op))
      roundings.emplace_back(&op, !hasShortNaNs(op.getOperand(0)));
  for (auto [op, needsCheck] : roundings)
    if (!needsCheck)
      hasShortNaNs.checkScalars(op->getOperand(0));
  for (auto [op, needsCheck] : roundings) {
    IRBuilder<> builder(op);
    Lanes x(builder, op->getOperand(0)), bits = x.bits();
    // To the nearest, with ties to even. The result is the upper half.
    Lanes rounded =
        bits + (x.wrap(builder.CreateLShr(bits.getValue(), 16)) & 1) + 0x7fff;
    if (needsCheck)
      rounded = rounded.unless(x.isNaN(), kQuietNaN);
    for (User *user : op->users())
      if (isa<FPExtInst>(user) && user->getType() == x.getType())
        user->replaceAllUsesWith((rounded & -0x10000).asFloat().getValue());
    Value *upper =
        builder.CreateTrunc(builder.CreateLShr(rounded.getValue(), 16),
                            x.getTypeOf(builder.getInt16Ty()));
    op->replaceAllUsesWith(builder.CreateBitCast(upper, op->getType()));
    op->eraseFromParent();
  }
}

} // namespace mlir_fuse::codegen
