// The f32 math functions that are written out inline.

#ifndef MLIR_FUSE_CODEGEN_MATH_FORMULAS_H
#define MLIR_FUSE_CODEGEN_MATH_FORMULAS_H

#include "CodeGen/Math/Lanes.h"
#include "CodeGen/Steps.h"

namespace mlir_fuse::codegen {

/// Calls the target's math library on each lane.
Lanes callLibrary(llvm::StringRef name, llvm::ArrayRef<Lanes> arguments,
                  const Target &target);

/// For GPUs: `x`, behind a call that the optimizer cannot see through.
/// `removeOptimizationBarriers` takes the call out again.
Lanes optimizationBarrier(Lanes x);

/// Takes f64 to the neighbouring f32 with an odd last bit, unless it is exact.
/// Rounding that to a narrower float is the same as rounding the f64 directly.
Lanes roundToOdd(Lanes x);

/// Each function is within 4 ulp on all of f32, and right for NaN, infinities,
/// signed zeros and denormals. No lane's result depends on another lane, so
/// the vector width does not change any bits.
class Formulas {
public:
  /// With `approximate`, GPUs use their instructions without any correction.
  Formulas(const Target &target, bool approximate)
      : target(target), isNvidia(target.kind == Target::Kind::Nvidia),
        isAmd(target.kind == Target::Kind::Amd),
        approximate(approximate && target.isGpu()) {}

  Lanes exp(Lanes x) const;
  Lanes exp2(Lanes x) const;
  Lanes expm1(Lanes x) const;
  Lanes log(Lanes x) const;
  Lanes log2(Lanes x) const;
  Lanes log10(Lanes x) const;
  Lanes log1p(Lanes x) const;
  Lanes tanh(Lanes x) const;
  Lanes erf(Lanes x) const;
  Lanes erfc(Lanes x) const;
  Lanes rsqrt(Lanes x) const;
  Lanes sin(Lanes x) const;
  Lanes cos(Lanes x) const;

private:
  /// One GPU instruction each, which may flush denormals.
  Lanes hardwareExp2(Lanes x) const;
  Lanes hardwareLog2(Lanes x) const;
  Lanes hardwareReciprocal(Lanes x) const;
  Lanes hardwareRsqrt(Lanes x) const;
  Lanes hardwareSaturate(Lanes x) const;
  Lanes onHardware(Lanes x, llvm::Intrinsic::ID amd,
                   llvm::Intrinsic::ID nvidia) const;

  const Target &target;
  bool isNvidia;
  bool isAmd;
  bool approximate;
};

} // namespace mlir_fuse::codegen

#endif // MLIR_FUSE_CODEGEN_MATH_FORMULAS_H
