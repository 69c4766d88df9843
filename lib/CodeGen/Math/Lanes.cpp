// Arithmetic notation for building LLVM IR on scalars and vectors alike.

#include "CodeGen/Math/Lanes.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

#include <numeric>

using namespace llvm;

namespace mlir_fuse::codegen {

Lanes Lanes::like(Operand operand) const {
  if (auto *lanes = std::get_if<Lanes>(&operand))
    return *lanes;
  double number = std::get<double>(operand);
  if (getType()->isFPOrFPVectorTy())
    return wrap(ConstantFP::get(getType(), number));
  return wrap(ConstantInt::getSigned(getType(), static_cast<int64_t>(number),
                                     /*ImplicitTrunc=*/true));
}

Lanes Lanes::binary(Instruction::BinaryOps onIntegers,
                    Instruction::BinaryOps onFloats, Operand other) const {
  return wrap(builder->CreateBinOp(getType()->isFPOrFPVectorTy() ? onFloats
                                                                 : onIntegers,
                                   value, like(other).value));
}

Lanes Lanes::compare(CmpInst::Predicate onIntegers, CmpInst::Predicate onFloats,
                     Operand other) const {
  return wrap(
      builder->CreateCmp(getType()->isFPOrFPVectorTy() ? onFloats : onIntegers,
                         value, like(other).value));
}

Lanes Lanes::operator+(Operand other) const {
  return binary(Instruction::Add, Instruction::FAdd, other);
}
Lanes Lanes::operator-(Operand other) const {
  return binary(Instruction::Sub, Instruction::FSub, other);
}
Lanes Lanes::operator*(Operand other) const {
  return binary(Instruction::Mul, Instruction::FMul, other);
}
Lanes Lanes::operator/(Operand other) const {
  return binary(Instruction::SDiv, Instruction::FDiv, other);
}
Lanes Lanes::operator&(Operand other) const {
  return wrap(builder->CreateAnd(value, like(other).value));
}
Lanes Lanes::operator|(Operand other) const {
  return wrap(builder->CreateOr(value, like(other).value));
}
Lanes Lanes::operator^(Operand other) const {
  return wrap(builder->CreateXor(value, like(other).value));
}
Lanes Lanes::operator<<(Operand other) const {
  return wrap(builder->CreateShl(value, like(other).value));
}
Lanes Lanes::operator>>(Operand other) const {
  return wrap(builder->CreateAShr(value, like(other).value));
}
Lanes Lanes::operator<(Operand other) const {
  return compare(CmpInst::ICMP_SLT, CmpInst::FCMP_OLT, other);
}
Lanes Lanes::operator>(Operand other) const {
  return compare(CmpInst::ICMP_SGT, CmpInst::FCMP_OGT, other);
}
Lanes Lanes::operator>=(Operand other) const {
  return compare(CmpInst::ICMP_SGE, CmpInst::FCMP_OGE, other);
}
Lanes Lanes::operator==(Operand other) const {
  return compare(CmpInst::ICMP_EQ, CmpInst::FCMP_OEQ, other);
}

Lanes Lanes::unless(Lanes condition, Operand replacement) const {
  return wrap(
      builder->CreateSelect(condition.value, like(replacement).value, value));
}
Lanes Lanes::atMost(Operand bound) const {
  return unless(*this > bound, bound);
}
Lanes Lanes::atLeast(Operand bound) const {
  return unless(*this < bound, bound);
}

Lanes Lanes::bits() const {
  return wrap(builder->CreateBitCast(
      value, getTypeOf(builder->getIntNTy(getType()->getScalarSizeInBits()))));
}

Lanes Lanes::asFloat() const {
  return wrap(builder->CreateBitCast(value, getTypeOf(builder->getFloatTy())));
}

Lanes Lanes::convert(Type *element) const {
  if (getType()->isIntOrIntVectorTy())
    return wrap(builder->CreateSIToFP(value, getTypeOf(element)));
  return wrap(builder->CreateFPCast(value, getTypeOf(element)));
}

Lanes Lanes::call(Intrinsic::ID id, ArrayRef<Operand> rest) const {
  SmallVector<Value *> arguments = {value};
  for (const Operand &operand : rest)
    arguments.push_back(like(operand).value);
  return wrap(builder->CreateIntrinsic(getType(), id, arguments));
}

Lanes Lanes::abs() const { return call(Intrinsic::fabs); }

Lanes Lanes::fma(Operand factor, Operand addend) const {
  return call(Intrinsic::fma, {factor, addend});
}

Lanes Lanes::polynomial(ArrayRef<double> coefficients) const {
  Lanes sum = like(coefficients.front());
  for (double coefficient : coefficients.drop_front())
    sum = sum.fma(*this, coefficient);
  return sum;
}

Lanes mapLanes(ArrayRef<Lanes> arguments,
               function_ref<Value *(ArrayRef<Value *>)> function) {
  const Lanes &first = arguments.front();
  IRBuilderBase &builder = first.getBuilder();
  auto *type = dyn_cast<FixedVectorType>(first.getType());
  if (!type)
    return first.wrap(
        function(map_to_vector(arguments, std::mem_fn(&Lanes::getValue))));
  Value *result = PoisonValue::get(type);
  for (unsigned lane = 0; lane < type->getNumElements(); ++lane) {
    auto scalars = map_to_vector(arguments, [&](const Lanes &argument) {
      return builder.CreateExtractElement(argument.getValue(), lane);
    });
    result = builder.CreateInsertElement(result, function(scalars), lane);
  }
  return first.wrap(result);
}

/// Each trip takes the first lanes, and shifts the vectors down by one. Its
/// result enters the first vector from the top, so no lane is indexed.
Lanes mapLanesInLoop(ArrayRef<Lanes> arguments,
                     function_ref<Value *(ArrayRef<Value *>)> function) {
  const Lanes &first = arguments.front();
  auto *type = dyn_cast<FixedVectorType>(first.getType());
  if (!type || type->getNumElements() <= 2)
    return mapLanes(arguments, function);
  unsigned count = type->getNumElements();
  IRBuilderBase &builder = first.getBuilder();
  Instruction *next = &*builder.GetInsertPoint();
  BasicBlock *before = next->getParent();
  auto [body, trip] = SplitBlockAndInsertSimpleForLoop(builder.getInt32(count),
                                                       next->getIterator());
  builder.SetInsertPoint(cast<PHINode>(trip));
  SmallVector<PHINode *> carried;
  for (const Lanes &argument : arguments) {
    carried.push_back(builder.CreatePHI(argument.getType(), 2));
    carried.back()->addIncoming(argument.getValue(), before);
  }
  builder.SetInsertPoint(body);
  Value *result = function(map_to_vector(carried, [&](Value *vector) {
    return builder.CreateExtractElement(vector, uint64_t{0});
  }));
  SmallVector<int> rotation(count);
  std::iota(rotation.begin(), rotation.end() - 1, 1);
  for (PHINode *vector : reverse(carried)) {
    Value *shifted = builder.CreateShuffleVector(vector, rotation);
    if (vector == carried.front())
      shifted = result =
          builder.CreateInsertElement(shifted, result, count - 1);
    vector->addIncoming(shifted, body->getParent());
  }
  builder.SetInsertPoint(next);
  return first.wrap(result);
}

Value *anyLane(Lanes condition) {
  if (!condition.getType()->isVectorTy())
    return condition.getValue();
  return condition.getBuilder().CreateOrReduce(condition.getValue());
}

Lanes withRareCase(Lanes usual, Lanes condition, function_ref<Lanes()> rare) {
  IRBuilderBase &builder = usual.getBuilder();
  Value *needed = anyLane(condition);
  BasicBlock *before = builder.GetInsertBlock();
  Instruction *next = &*builder.GetInsertPoint();
  Instruction *rareEnd = SplitBlockAndInsertIfThen(
      needed, next->getIterator(), /*Unreachable=*/false,
      MDBuilder(builder.getContext()).createUnlikelyBranchWeights());
  builder.SetInsertPoint(rareEnd);
  Lanes mixed = usual.unless(condition, rare());
  builder.SetInsertPoint(next);
  PHINode *result = builder.CreatePHI(usual.getType(), 2);
  result->addIncoming(usual.getValue(), before);
  result->addIncoming(mixed.getValue(), rareEnd->getParent());
  return usual.wrap(result);
}

Value *passThroughAssembly(IRBuilderBase &builder, Value *value,
                           StringRef assembly, StringRef constraints) {
  Type *type = value->getType();
  CallInst *call = builder.CreateCall(
      InlineAsm::get(FunctionType::get(type, type, false), assembly,
                     constraints, /*hasSideEffects=*/false),
      value);
  call->setDoesNotAccessMemory();
  call->addFnAttr(Attribute::WillReturn);
  return call;
}

Lanes pinToRegisters(Lanes x) {
  return mapLanes(x, [&](ArrayRef<Value *> scalar) {
    return passThroughAssembly(x.getBuilder(), scalar.front(), "", "=v,0");
  });
}

void rewriteInstructions(
    Function &function,
    function_ref<Value *(IRBuilderBase &, Instruction &)> rewrite) {
  for (Instruction *instruction :
       to_vector(make_pointer_range(instructions(function)))) {
    IRBuilder<> builder(instruction);
    if (Value *replacement = rewrite(builder, *instruction)) {
      instruction->replaceAllUsesWith(replacement);
      instruction->eraseFromParent();
    }
  }
}

} // namespace mlir_fuse::codegen
