// CDNA adds and multiplies two f32 in one instruction. Only those ops become
// pairs, since LLVM 22 miscompiles the negation of other vectors of words.

#include "CodeGen/Amd/Rewrites.h"
#include "CodeGen/Math/Lanes.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace mlir_fuse::codegen {

constexpr StringLiteral kAdd = "fuse.pair.add", kMultiply = "fuse.pair.mul",
                        kFma = "fuse.pair.fma";

/// The call that stands for `op`, or "".
static StringRef getPairName(Instruction &op) {
  using namespace PatternMatch;
  auto *type = dyn_cast<FixedVectorType>(op.getType());
  if (!type || !type->getElementType()->isFloatTy() ||
      type->getNumElements() % 2)
    return "";
  // A single instruction clamps its result for free.
  if (any_of(op.users(), [](User *user) {
        return match(user, m_FMaxNum(m_Value(), m_PosZeroFP()));
      }))
    return "";
  if (match(&op, m_Intrinsic<Intrinsic::fma>()))
    return kFma;
  if (op.getOpcode() == Instruction::FMul)
    return kMultiply;
  return is_contained({Instruction::FAdd, Instruction::FSub}, op.getOpcode())
             ? StringRef(kAdd)
             : "";
}

/// The scalarizer turns the shuffles and the negation into moves of scalars.
static Value *hide(IRBuilderBase &builder, Instruction &op) {
  StringRef name = getPairName(op);
  if (name.empty())
    return nullptr;
  SmallVector<Value *> operands(op.operand_values());
  operands.resize(name == kFma ? 3 : 2);
  if (op.getOpcode() == Instruction::FSub)
    operands[1] = builder.CreateFNeg(operands[1]);
  Type *pair = FixedVectorType::get(builder.getFloatTy(), 2);
  FunctionCallee callee = op.getModule()->getOrInsertFunction(
      name, FunctionType::get(pair, SmallVector<Type *>(operands.size(), pair),
                              /*isVarArg=*/false));
  Value *result = PoisonValue::get(op.getType());
  int count =
      static_cast<int>(cast<FixedVectorType>(op.getType())->getNumElements());
  for (int first = 0; first < count; first += 2) {
    SmallVector<Value *> pairs;
    for (Value *operand : operands)
      pairs.push_back(builder.CreateShuffleVector(operand, {first, first + 1}));
    CallInst *call = builder.CreateCall(callee, pairs);
    call->copyFastMathFlags(&op);
    call->setDoesNotAccessMemory();
    for (int lane : {0, 1})
      result = builder.CreateInsertElement(
          result, builder.CreateExtractElement(call, lane), first + lane);
  }
  return result;
}

void hideFloatPairs(Function &kernel) { rewriteInstructions(kernel, hide); }

void revealFloatPairs(Function &kernel) {
  rewriteInstructions(
      kernel, [](IRBuilderBase &builder, Instruction &op) -> Value * {
        auto *call = dyn_cast<CallInst>(&op);
        StringRef name = call ? call->getCalledOperand()->getName() : "";
        if (name == kAdd)
          return builder.CreateFAddFMF(op.getOperand(0), op.getOperand(1), &op);
        if (name == kMultiply)
          return builder.CreateFMulFMF(op.getOperand(0), op.getOperand(1), &op);
        return name == kFma
                   ? builder.CreateFMA(op.getOperand(0), op.getOperand(1),
                                       op.getOperand(2), &op)
                   : nullptr;
      });
}

} // namespace mlir_fuse::codegen
