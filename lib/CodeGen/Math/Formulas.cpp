// The f32 math functions that are written out inline. A function with two
// ranges computes both and selects, so its time does not depend on the data.
// Polynomials are minimax fits; docs/numerics.md has the measured errors.

#include "CodeGen/Math/Formulas.h"

#include "Target/CodeGenFeatures.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

#include <cmath>
#include <numbers>

namespace Intrinsic = llvm::Intrinsic;
using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::log2e;
using std::numbers::pi;

namespace mlir_fuse::codegen {

constexpr int kMantissaBits = 23;
constexpr int kExponentBias = 127;
constexpr double kSmallestNormal = 0x1p-126;
/// Adding this to a float below 2^22 rounds it to an integer, and leaves that
/// integer in the low bits of the sum.
constexpr double kRounder = 0x1.8p23;

/// What rounding `value` to f32 leaves out.
static constexpr double tail(double value) {
  return value - static_cast<float>(value);
}

/// 2^n, from n + 127 in the low bits of `biased`.
static Lanes fromExponent(Lanes biased) {
  return (biased << kMantissaBits).asFloat();
}

/// `magnitude`, which is not negative, with the sign of `x`.
static Lanes withSignOf(Lanes magnitude, Lanes x) {
  return (magnitude.bits() | (x.bits() & INT32_MIN)).asFloat();
}

//===----------------------------------------------------------------------===//
// GPU instructions
//===----------------------------------------------------------------------===//

Lanes Formulas::onHardware(Lanes x, Intrinsic::ID amd,
                           Intrinsic::ID nvidia) const {
  return mapLanes(x, [&](llvm::ArrayRef<llvm::Value *> lane) {
    return x.wrap(lane[0]).call(isAmd ? amd : nvidia).getValue();
  });
}

Lanes Formulas::hardwareExp2(Lanes x) const {
  return onHardware(x, Intrinsic::amdgcn_exp2, Intrinsic::nvvm_ex2_approx_ftz);
}

Lanes Formulas::hardwareLog2(Lanes x) const {
  return onHardware(x, Intrinsic::amdgcn_log, Intrinsic::nvvm_lg2_approx_ftz_f);
}

Lanes Formulas::hardwareReciprocal(Lanes x) const {
  return onHardware(x, Intrinsic::amdgcn_rcp, Intrinsic::nvvm_rcp_approx_ftz_f);
}

Lanes Formulas::hardwareRsqrt(Lanes x) const {
  return onHardware(x, Intrinsic::amdgcn_rsq,
                    Intrinsic::nvvm_rsqrt_approx_ftz_f);
}

/// Clamps to [0, 1], as a modifier of the instruction that made `x`.
Lanes Formulas::hardwareSaturate(Lanes x) const {
  if (isAmd)
    return x.call(Intrinsic::maxnum, {0}).call(Intrinsic::minnum, {1});
  return onHardware(x, Intrinsic::not_intrinsic, Intrinsic::nvvm_saturate_f);
}

//===----------------------------------------------------------------------===//
// Exponentials
//===----------------------------------------------------------------------===//

namespace {

/// (1 + fraction) * 2^n, with n in the low bits of `exponent`.
struct Power {
  Lanes fraction;
  Lanes exponent;

  /// The value times `factor`, for n from -252 to 254; two factors reach
  /// denormals and infinity. Where `vanishes`, the result is an exact zero,
  /// which unlike an underflow costs no microcode assist.
  Lanes evaluate(Lanes vanishes, std::optional<Lanes> factor = {}) const {
    Lanes half = exponent >> 1;
    Lanes first = fromExponent(half + kExponentBias);
    Lanes second = fromExponent(exponent - half + kExponentBias);
    if (factor)
      first = first * *factor;
    return fraction.fma(first, first) * second.unless(vanishes, 0);
  }

  /// (the value - 1) * 2^-shift, for normal 2^(n - shift).
  Lanes evaluateMinusOne(int shift) const {
    Lanes scale = fromExponent(exponent + (kExponentBias - shift));
    return fraction.fma(scale, scale - std::ldexp(1, -shift));
  }
};

} // namespace

/// Of e^(x + `low`), where `low` is below the last place of `x`.
static Power reduceExp(Lanes x, std::optional<Lanes> low = {}) {
  Lanes rounded = x.fma(log2e, kRounder);
  Lanes n = rounded - kRounder;
  Lanes r = n.fma(-tail(ln2), n.fma(-ln2, x));
  if (low)
    r = r + *low;
  Lanes p = r.polynomial({1.387067488e-03, 8.366265334e-03, 4.166743532e-02,
                          1.666654646e-01, 4.999999702e-01});
  return {p.fma(r * r, r), rounded.bits()};
}

static Power reduceExp2(Lanes x) {
  Lanes rounded = x + kRounder;
  Lanes r = x - (rounded - kRounder);
  Lanes p = r.polynomial({1.532931055e-04, 1.339097042e-03, 9.618499316e-03,
                          5.550359562e-02, 2.402264774e-01, 6.931471825e-01});
  return {p * r, rounded.bits()};
}

Lanes Formulas::exp(Lanes x) const {
  if (!target.isGpu())
    return reduceExp(x.atLeast(-104).atMost(89)).evaluate(x < -104);
  if (approximate)
    return hardwareExp2(x * log2e);
  // Takes out the nearest normal power of two, found through a free clamp.
  // What is left over carries overflow, denormals and NaN through exp2.
  constexpr double kSteps = 253;
  Lanes position = hardwareSaturate(x.fma(log2e / kSteps, 126 / kSteps));
  Lanes biased = position.fma(kSteps, kRounder + 1);
  Lanes n = biased - (kRounder + kExponentBias);
  Lanes rest = x.fma(tail(log2e), x.fma(log2e, -n));
  return hardwareExp2(rest) * fromExponent(biased.bits());
}

Lanes Formulas::exp2(Lanes x) const {
  if (!target.isGpu())
    return reduceExp2(x.atLeast(-151).atMost(129)).evaluate(x < -151);
  if (approximate)
    return hardwareExp2(x);
  return onHardware(x, Intrinsic::exp2, Intrinsic::nvvm_ex2_approx);
}

Lanes Formulas::expm1(Lanes x) const {
  Lanes result = reduceExp(x.atLeast(-20).atMost(89)).evaluateMinusOne(1) * 2;
  return result.unless(x.abs() < 0x1p-24, x);
}

Lanes Formulas::tanh(Lanes x) const {
  Lanes a = x.abs();
  if (!target.isGpu()) {
    Lanes t = reduceExp(a.atMost(10) * 2).evaluateMinusOne(0);
    return withSignOf(t / (t + 2), x);
  }
  if (approximate && getCodeGenFeatures(target).hasTanh) {
    llvm::IRBuilderBase::FastMathFlagGuard guard(x.getBuilder());
    llvm::FastMathFlags flags;
    flags.setApproxFunc();
    x.getBuilder().setFastMathFlags(flags);
    return onHardware(x, Intrinsic::not_intrinsic, Intrinsic::tanh);
  }
  Lanes z = x * x;
  Lanes p = z.polynomial({-4.793282971e-02, 1.328067333e-01, -3.333202302e-01});
  Lanes near = (p * z).fma(a, a);
  Lanes far = hardwareReciprocal(hardwareExp2(a * (2 * log2e)) + 1).fma(-2, 1);
  return withSignOf(far.unless(a < 0.4, near), x);
}

Lanes Formulas::erf(Lanes x) const {
  Lanes a = x.abs();
  Lanes near =
      (x * x)
          .polynomial({4.182704724e-03, -2.638830058e-02, 1.127475873e-01,
                       -3.761204481e-01, 1.283791065e-01})
          .fma(a, a);
  // The base-two logarithm of 1 - erf.
  Lanes q = a.polynomial({-2.034459030e-03, 2.417345904e-02, -1.363318712e-01,
                          -9.320028424e-01, -1.620744824, -1.476627309e-03});
  Lanes far = target.isGpu() ? x.like(1) - hardwareExp2(q)
                             : -reduceExp2(q.atLeast(-30)).evaluateMinusOne(0);
  return withSignOf(far.unless(a < 0.75, near), x);
}

Lanes Formulas::erfc(Lanes x) const {
  constexpr double kVanishes = 10.125;
  Lanes a = x.abs().atMost(kVanishes);
  // erfc(a) = e^(-a^2) * (1 + p) / (1 + 2a), where p is small and smooth.
  Lanes p =
      ((a - 2) / (a + 2))
          .polynomial({-4.007991520e-04, -1.233744086e-03, 1.308997860e-03,
                       8.634605445e-03, -8.055256680e-03, -5.420479923e-02,
                       1.640539318e-01, -1.660314649e-01, -9.276385605e-02,
                       2.769784033e-01});
  // A step of refinement takes out the roundings of both sums.
  Lanes reciprocal = x.like(1) / a.fma(2, 1);
  Lanes rough = p.fma(reciprocal, reciprocal);
  Lanes residue = (a * -2).fma(rough, x.like(1) - rough) + p;
  Lanes square = a * a;
  Lanes result = reduceExp(-square, a.fma(-a, square))
                     .evaluate(a == kVanishes, residue.fma(reciprocal, rough));
  return result.unless(x < 0, x.like(2) - result);
}

//===----------------------------------------------------------------------===//
// Logarithms
//===----------------------------------------------------------------------===//

/// The logarithm to the base e^`lnBase`, with no help from the hardware.
static Lanes polynomialLog(Lanes x, double lnBase) {
  constexpr int32_t kBitsOfRootHalf = 0x3f3504f3;
  Lanes isDenormal = x < kSmallestNormal;
  Lanes bits = x.unless(isDenormal, x * 0x1p24).bits();
  // x = (1 + f) * 2^n, with 1 + f between the roots of 1/2 and 2.
  Lanes exponent = (bits - kBitsOfRootHalf) >> kMantissaBits;
  Lanes f = (bits - (exponent << kMantissaBits)).asFloat() - 1;
  Lanes n = exponent.convert(x.getElementType());
  n = n.unless(isDenormal, n - 24);
  Lanes p = f.polynomial({8.740537614e-02, -1.430986822e-01, 1.491676271e-01,
                          -1.657003015e-01, 1.996215731e-01, -2.500178516e-01,
                          3.333394825e-01, -4.999999106e-01});
  Lanes result = n.fma(ln2 / lnBase, p.fma(f * f, f) * (1 / lnBase));
  return result.unless(!(x < HUGE_VAL), x)
      .unless(x < 0, std::nan(""))
      .unless(x == 0, -HUGE_VAL);
}

Lanes Formulas::log(Lanes x) const {
  if (approximate)
    return hardwareLog2(x) * ln2;
  if (isAmd) {
    // The product with ln 2 in two parts is rounded once. Both parts are
    // positive, so infinities pass.
    constexpr double kLn2High = 0x1.62e42ep-1;
    Lanes isDenormal = x < kSmallestNormal;
    Lanes l = hardwareLog2(x * x.like(1).unless(isDenormal, 0x1p24));
    Lanes offset = x.like(0).unless(isDenormal, -24 * ln2);
    return l.fma(kLn2High, l.fma(ln2 - kLn2High, offset));
  }
  if (!isNvidia)
    return polynomialLog(x, 1);
  // NVIDIA's lg2 has an absolute error, which is too large next to 1.
  Lanes l =
      onHardware(x, Intrinsic::not_intrinsic, Intrinsic::nvvm_lg2_approx_f);
  Lanes f = x - 1;
  Lanes p = f.polynomial({-5.574324727e-02, 1.315078437e-01, -1.483199447e-01,
                          1.440731138e-01, -1.636404097e-01, 1.996190101e-01,
                          -2.501365244e-01, 3.333474398e-01, -4.999984503e-01});
  return (l * ln2).unless(l.abs() < 0.73, (p * f).fma(f, f));
}

Lanes Formulas::log2(Lanes x) const {
  if (approximate)
    return hardwareLog2(x);
  return isAmd ? x.call(Intrinsic::log2) : polynomialLog(x, ln2);
}

Lanes Formulas::log10(Lanes x) const {
  if (approximate)
    return hardwareLog2(x) * (ln2 / ln10);
  return isAmd ? x.call(Intrinsic::log10) : polynomialLog(x, ln10);
}

Lanes Formulas::log1p(Lanes x) const {
  Lanes u = x + 1;
  Lanes lost = x - (u - 1);
  Lanes correction = target.isGpu() ? lost * hardwareReciprocal(u) : lost / u;
  // The correction is NaN where u is 0 or infinite, and the logarithm is right.
  Lanes result = polynomialLog(u, 1) + correction.unless(correction.isNaN(), 0);
  return result.unless(u == 1, x);
}

//===----------------------------------------------------------------------===//
// Roots and circular functions
//===----------------------------------------------------------------------===//

Lanes Formulas::rsqrt(Lanes x) const {
  if (!target.isGpu())
    return x.like(1) / x.call(Intrinsic::sqrt);
  if (approximate)
    return hardwareRsqrt(x);
  Lanes isDenormal = x < kSmallestNormal;
  Lanes root = hardwareRsqrt(x.unless(isDenormal, x * 0x1p24));
  return root.unless(isDenormal, root * 0x1p12);
}

/// Above this, three floats do not hold enough of pi, and the library is used.
constexpr double kLargestInlineAngle = 0x1p14;

/// sin(x - turns * pi), negated where the low bit of `parity` is set.
static Lanes reducedSin(Lanes x, Lanes turns, Lanes parity) {
  Lanes r = x;
  for (double part : {0x1.921fb6p+1, -0x1.777a5cp-24, -0x1.ee59dap-49})
    r = turns.fma(-part, r);
  r = (r.bits() ^ (parity << 31)).asFloat();
  Lanes z = r * r;
  Lanes p = z.polynomial(
      {2.605140480e-06, -1.980944071e-04, 8.333066478e-03, -1.666665971e-01});
  return (p * z).fma(r, r);
}

Lanes Formulas::sin(Lanes x) const {
  Lanes rounded = x.fma(1 / pi, kRounder);
  Lanes result = reducedSin(x, rounded - kRounder, rounded.bits());
  return withRareCase(result.unless(x == 0, x), x.abs() > kLargestInlineAngle,
                      [&] { return callLibrary("sin", x, target); });
}

Lanes Formulas::cos(Lanes x) const {
  Lanes rounded = x.fma(1 / pi, 0.5) + kRounder;
  Lanes result = reducedSin(x, rounded - kRounder - 0.5, rounded.bits());
  // The polynomial must not leave [-1, 1], nor miss 1 at zero.
  return withRareCase(result.unless(x.abs() < 0x1p-12, 1),
                      x.abs() > kLargestInlineAngle,
                      [&] { return callLibrary("cos", x, target); });
}

} // namespace mlir_fuse::codegen
