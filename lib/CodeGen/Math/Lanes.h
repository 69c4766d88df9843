// Arithmetic notation for building LLVM IR on scalars and vectors alike.

#ifndef MLIR_FUSE_CODEGEN_MATH_LANES_H
#define MLIR_FUSE_CODEGEN_MATH_LANES_H

#include "llvm/IR/IRBuilder.h"

#include <variant>

namespace mlir_fuse::codegen {

struct Operand;

/// A scalar or a vector of floats or signed integers. Each operation is one
/// instruction that rounds once, and a number beside it takes its type.
class Lanes {
public:
  Lanes(llvm::IRBuilderBase &builder, llvm::Value *value)
      : builder(&builder), value(value) {}

  llvm::IRBuilderBase &getBuilder() const { return *builder; }
  llvm::Value *getValue() const { return value; }
  llvm::Type *getType() const { return value->getType(); }
  llvm::Type *getElementType() const { return getType()->getScalarType(); }
  /// This many lanes of `element`.
  llvm::Type *getTypeOf(llvm::Type *element) const {
    return getType()->getWithNewType(element);
  }

  Lanes wrap(llvm::Value *other) const { return {*builder, other}; }
  /// `operand`, as a constant of this type if it is a number.
  Lanes like(Operand operand) const;

  Lanes operator+(Operand other) const;
  Lanes operator-(Operand other) const;
  Lanes operator*(Operand other) const;
  Lanes operator/(Operand other) const;
  Lanes operator&(Operand other) const;
  Lanes operator|(Operand other) const;
  Lanes operator^(Operand other) const;
  Lanes operator<<(Operand other) const;
  Lanes operator>>(Operand other) const;
  Lanes operator-() const { return wrap(builder->CreateFNeg(value)); }
  Lanes operator!() const { return wrap(builder->CreateNot(value)); }
  /// A comparison with NaN is false.
  Lanes operator<(Operand other) const;
  Lanes operator>(Operand other) const;
  Lanes operator>=(Operand other) const;
  Lanes operator==(Operand other) const;
  Lanes isNaN() const { return wrap(builder->CreateFCmpUNO(value, value)); }

  /// `replacement` where `condition` holds, and this elsewhere.
  Lanes unless(Lanes condition, Operand replacement) const;
  /// Bounds that let NaN through.
  Lanes atMost(Operand bound) const;
  Lanes atLeast(Operand bound) const;

  /// The same bits as integers, and integers' bits as f32.
  Lanes bits() const;
  Lanes asFloat() const;
  /// Converts a float or a signed integer to the float type `element`.
  Lanes convert(llvm::Type *element) const;

  /// Calls an intrinsic that is overloaded on this type, with this first.
  Lanes call(llvm::Intrinsic::ID id, llvm::ArrayRef<Operand> rest = {}) const;
  Lanes abs() const;
  /// this * factor + addend, rounded once.
  Lanes fma(Operand factor, Operand addend) const;
  /// Horner's rule on this, from the highest degree down.
  Lanes polynomial(llvm::ArrayRef<double> coefficients) const;

private:
  Lanes binary(llvm::Instruction::BinaryOps onIntegers,
               llvm::Instruction::BinaryOps onFloats, Operand other) const;
  Lanes compare(llvm::CmpInst::Predicate onIntegers,
                llvm::CmpInst::Predicate onFloats, Operand other) const;

  llvm::IRBuilderBase *builder;
  llvm::Value *value;
};

struct Operand : std::variant<Lanes, double> {
  Operand(Lanes lanes) : variant(lanes) {}
  Operand(double number) : variant(number) {}
};

/// Applies a function of scalars to each lane; the result is of the first
/// argument's type.
Lanes mapLanes(
    llvm::ArrayRef<Lanes> arguments,
    llvm::function_ref<llvm::Value *(llvm::ArrayRef<llvm::Value *>)> function);

/// The same with one copy of the function, in a loop, unless there are only one
/// or two lanes.
Lanes mapLanesInLoop(
    llvm::ArrayRef<Lanes> arguments,
    llvm::function_ref<llvm::Value *(llvm::ArrayRef<llvm::Value *>)> function);

/// As `usual.unless(condition, rare())`, but behind a branch that skips `rare`
/// when no lane needs it.
Lanes withRareCase(Lanes usual, Lanes condition,
                   llvm::function_ref<Lanes()> rare);

/// Whether `condition` holds in any lane.
llvm::Value *anyLane(Lanes condition);

/// `assembly` must give its one operand back.
llvm::Value *passThroughAssembly(llvm::IRBuilderBase &builder,
                                 llvm::Value *value, llvm::StringRef assembly,
                                 llvm::StringRef constraints);

/// `x`, behind an empty AMD instruction that no fold sees through. LLVM 22
/// cannot select `llvm.arithmetic.fence` on a value that all threads share.
Lanes pinToRegisters(Lanes x);

/// Offers `rewrite` each instruction of `function` with a builder before it,
/// and replaces those for which it returns a value.
void rewriteInstructions(llvm::Function &function,
                         llvm::function_ref<llvm::Value *(llvm::IRBuilderBase &,
                                                          llvm::Instruction &)>
                             rewrite);

} // namespace mlir_fuse::codegen

#endif // MLIR_FUSE_CODEGEN_MATH_LANES_H
