// CHLO's special functions that the math dialect lacks.

#include "Conversion/FromStablehlo/Importers.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>
#include <numbers>

namespace mlir::fuse::hlo {

using std::numbers::pi;

static Value divide(ScalarBuilder &s, Value x, Value y) {
  return s.make<arith::DivFOp>(x, y);
}

static Value scale(ScalarBuilder &s, Value x, double factor) {
  return s.mul(x, s.like(x, factor));
}

static Value offset(ScalarBuilder &s, Value x, double term) {
  return s.add(x, s.like(x, term));
}

/// Horner's rule; the first coefficient is the constant one.
static Value evaluatePolynomial(ScalarBuilder &s, Value x,
                                ArrayRef<double> coefficients) {
  Value sum = s.like(x, coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = offset(s, s.mul(sum, x), coefficient);
  return sum;
}

/// Winitzki's closed form is within 0.4%, and each step of Halley's method
/// nearly triples the digits that are right.
Value buildErfInv(ScalarBuilder &s, Value input) {
  Value x = s.convert(input, getComputeType(input.getType()));
  Value size = s.make<math::AbsFOp>(x);
  Value rest = s.sub(s.like(x, 1), size);
  Value isLarge = s.compare(size, Relation::Gt, 0.5);

  constexpr double a = 0.147;
  Value log = s.make<math::LogOp>(s.mul(rest, offset(s, size, 1)));
  Value t = offset(s, scale(s, log, 0.5), 2 / (pi * a));
  Value u = s.make<math::AbsFOp>(scale(s, log, 1 / a));
  Value root = s.make<math::SqrtOp>(s.add(s.mul(t, t), u));
  Value y = s.make<math::SqrtOp>(divide(s, u, s.add(root, t)));
  // Near 0 the logarithm has lost its digits, and the tangent is better.
  constexpr double slope = 0.5 / std::numbers::inv_sqrtpi;
  y = s.select(s.compare(size, Relation::Lt, 0.1), scale(s, size, slope), y);

  for (int step = x.getType().isF64() ? 3 : 2; step > 0; --step) {
    Value above = s.sub(rest, s.make<math::ErfcOp>(y));
    Value below = s.sub(s.make<math::ErfOp>(y), size);
    Value growth = scale(s, s.make<math::ExpOp>(s.mul(y, y)), slope);
    Value newton = s.mul(s.select(isLarge, above, below), growth);
    y = s.sub(y, divide(s, newton, offset(s, s.mul(y, newton), 1)));
  }
  y = s.select(s.compare(rest, Relation::Eq, 0.0), s.like(x, INFINITY), y);
  return s.convert(s.make<math::CopySignOp>(y, x), input.getType());
}

namespace {
/// The argument of a gamma function, moved to where Stirling's series is exact.
/// The work is in f64, since the terms cancel near the function's zeros.
struct GammaArgument {
  /// At 16, the first term that the series leave out is below 1e-16.
  static constexpr int kShift = 16;

  GammaArgument(ScalarBuilder &s, Value input)
      : x(s.convert(input, s.getF64Type())),
        isReflected(s.compare(x, Relation::Le, 0.0)) {
    Value positive = s.select(isReflected, s.sub(s.like(x, 1), x), x);
    isShifted = s.compare(positive, Relation::Lt, kShift);
    product = positive;
    derivative = s.like(x, 1);
    for (int i = 1; i < kShift; ++i) {
      Value factor = offset(s, positive, i);
      derivative = s.add(s.mul(derivative, factor), product);
      product = s.mul(product, factor);
    }
    large = s.select(isShifted, offset(s, positive, kShift), positive);
    inverse = divide(s, s.like(x, 1), large);
    angle = scale(s, s.sub(x, s.make<math::RoundEvenOp>(x)), pi);
  }

  Value x, isReflected, isShifted;
  /// `z (z + 1) ... (z + kShift - 1)` at `z = x` or `1 - x`.
  Value product, derivative;
  Value large, inverse;
  /// `pi x`, less a multiple of pi.
  Value angle;
};
} // namespace

Value buildLogGamma(ScalarBuilder &s, Value input) {
  GammaArgument z(s, input);
  Value series = evaluatePolynomial(
      s, s.mul(z.inverse, z.inverse),
      {1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188});
  Value y = s.mul(offset(s, z.large, -0.5),
                  offset(s, s.make<math::LogOp>(z.large), -1));
  y = s.add(y, offset(s, s.mul(series, z.inverse), (std::log(2 * pi) - 1) / 2));
  y = s.select(z.isShifted, s.sub(y, s.make<math::LogOp>(z.product)), y);
  for (double zero : {1, 2})
    y = s.select(s.compare(z.x, Relation::Eq, zero), s.like(y, 0), y);

  Value sine = s.make<math::AbsFOp>(s.make<math::SinOp>(z.angle));
  Value mirrored =
      s.sub(s.like(y, std::log(pi)), s.add(s.make<math::LogOp>(sine), y));
  y = s.select(z.isReflected, mirrored, y);
  Value size = s.make<math::AbsFOp>(z.x);
  y = s.select(s.compare(size, Relation::Eq, INFINITY), size, y);
  return s.convert(y, input.getType());
}

Value buildDigamma(ScalarBuilder &s, Value input) {
  GammaArgument z(s, input);
  Value series = evaluatePolynomial(s, s.mul(z.inverse, z.inverse),
                                    {0, 1.0 / 12, -1.0 / 120, 1.0 / 252,
                                     -1.0 / 240, 1.0 / 132, -691.0 / 32760});
  Value y = s.sub(s.make<math::LogOp>(z.large),
                  s.add(scale(s, z.inverse, 0.5), series));
  y = s.select(z.isShifted, s.sub(y, divide(s, z.derivative, z.product)), y);

  Value mirrored =
      s.sub(y, divide(s, s.like(y, pi), s.make<math::TanOp>(z.angle)));
  Value isPole = s.compare(z.angle, Relation::Eq, 0.0);
  mirrored = s.select(isPole, s.like(y, NAN), mirrored);
  return s.convert(s.select(z.isReflected, mirrored, y), input.getType());
}

static Value isWhole(ScalarBuilder &s, Value x) {
  return s.compare(x, Relation::Eq, s.make<math::FloorOp>(x));
}

static Value isEven(ScalarBuilder &s, Value x) {
  return isWhole(s, scale(s, x, 0.5));
}

/// Adds the first terms, and takes the rest from the Euler-Maclaurin formula.
Value buildZeta(ScalarBuilder &s, Value power, Value start) {
  constexpr int directTerms = 12;
  // The Bernoulli numbers B2, B4, ...
  constexpr double bernoulli[] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                  5.0 / 66, -691.0 / 2730, 7.0 / 6};
  Value x = s.convert(power, s.getF64Type());
  Value q = s.convert(start, s.getF64Type());
  Value exponent = s.make<arith::NegFOp>(x), sum = s.like(x, 0);
  for (int k = 0; k < directTerms; ++k)
    sum = s.add(sum, s.make<math::PowFOp>(offset(s, q, k), exponent));
  Value next = offset(s, q, directTerms), square = s.mul(next, next);
  Value tail = offset(s, divide(s, next, offset(s, x, -1)), 0.5);
  Value factor = divide(s, scale(s, x, 0.5), next);
  for (auto [index, number] : llvm::enumerate(bernoulli)) {
    tail = s.add(tail, scale(s, factor, number));
    double n = 2 * static_cast<double>(index) + 2;
    Value rising = s.mul(offset(s, x, n - 1), offset(s, x, n));
    factor =
        s.mul(factor, divide(s, rising, scale(s, square, (n + 1) * (n + 2))));
  }
  sum = s.add(sum, s.mul(tail, s.make<math::PowFOp>(next, exponent)));

  // At a pole of odd order the two sides disagree.
  Value infinity = s.like(x, INFINITY), nan = s.like(x, NAN);
  Value isPole = s.both(s.compare(q, Relation::Le, 0.0), isWhole(s, q));
  sum = s.select(isPole, s.select(isEven(s, x), infinity, nan), sum);
  sum = s.select(s.compare(x, Relation::Eq, 1), infinity, sum);
  return s.convert(s.select(s.compare(x, Relation::Lt, 1), nan, sum),
                   power.getType());
}

/// For `n > 0` it is `(-1) ^ (n + 1) * n! * zeta(n + 1, x)`.
Value buildPolygamma(ScalarBuilder &s, Value order, Value input) {
  Value n = s.convert(order, s.getF64Type()), power = offset(s, n, 1);
  Value x = s.convert(input, s.getF64Type());
  Value factorial = s.make<math::ExpOp>(buildLogGamma(s, power));
  Value y = s.mul(factorial, buildZeta(s, power, x));
  y = s.select(isEven(s, n), scale(s, y, -1), y);
  y = s.select(s.compare(n, Relation::Eq, 0.0), buildDigamma(s, x), y);
  Value isDefined = s.both(isWhole(s, n), s.compare(n, Relation::Ge, 0.0));
  return s.convert(s.select(isDefined, y, s.like(y, NAN)), input.getType());
}

/// The power series of I1 below 20, and its asymptotic series from there on.
Value buildBesselI1e(ScalarBuilder &s, Value input) {
  constexpr double boundary = 20;
  // At the boundary, so many terms of each are exact in f64.
  constexpr int terms = 36;
  SmallVector<double> near = {0.5}, far = {1 / std::sqrt(2 * pi)};
  for (int k = 1; k < terms; ++k) {
    near.push_back(near.back() / (4.0 * k * (k + 1)));
    far.push_back(far.back() * (2 * k - 3) * (2 * k + 1) / (8.0 * k));
  }
  Value x = s.convert(input, s.getF64Type()), size = s.make<math::AbsFOp>(x);
  Value small = s.mul(s.mul(size, s.make<math::ExpOp>(scale(s, size, -1))),
                      evaluatePolynomial(s, s.mul(x, x), near));
  Value large =
      divide(s, evaluatePolynomial(s, divide(s, s.like(x, 1), size), far),
             s.make<math::SqrtOp>(size));
  Value y = s.select(s.compare(size, Relation::Lt, boundary), small, large);
  return s.convert(s.make<math::CopySignOp>(y, x), input.getType());
}

} // namespace mlir::fuse::hlo
