// Floating-point arithmetic. Where hardware approximates (reciprocal, root,
// exponential, logarithm, sine), the host's nearly exact result stands in.

#include "Isa/Numbers.h"

#include <cmath>
#include <numbers>
#include <string>

namespace hip_sim {
namespace {

/// A type that the host computes in, and from which rounding to `T` gives what
/// rounding the exact result would.
template <typename T>
using Native = std::conditional_t<sizeof(T) == 2, f32, T>;

template <typename T>
T fusedMultiplyAdd(T a, T b, T c) {
  if constexpr (sizeof(T) == 2)
    return T(f64(a) * f64(b) + f64(c));
  else
    return std::fma(a, b, c);
}

template <typename T>
T scale(T x, int exponent) {
  return T(std::ldexp(Native<T>(x), exponent));
}

/// Minimum and maximum differ only in what they do with NaN.
enum class OnNan {
  /// Up to gfx11: a quiet NaN is ignored, a signaling one is the result.
  IgnoreQuiet,
  /// `_num` on gfx12.
  Ignore,
  /// `minimum` and `maximum`.
  Propagate
};

template <OnNan onNan, bool isMax, typename T>
T extreme(T a, T b) {
  auto wins = [](T x) {
    return onNan == OnNan::Propagate
               ? isNan(x)
               : onNan == OnNan::IgnoreQuiet && isSignaling(x);
  };
  if (wins(a) || (isNan(a) && isNan(b)))
    return quieted(a);
  if (wins(b))
    return quieted(b);
  if (isNan(a) || isNan(b))
    return isNan(a) ? b : a;
  bool aIsLess = a < b || (a == b && isNegative(a));
  return aIsLess == isMax ? b : a;
}

template <OnNan onNan, typename T>
struct Extremes {
  static T min(T a, T b) { return extreme<onNan, false>(a, b); }
  static T max(T a, T b) { return extreme<onNan, true>(a, b); }

  /// `lesser` and `greater` are the stems of the opcodes.
  static void add(const std::string &suffix, const std::string &lesser,
                  const std::string &greater) {
    Table table(suffix);
    table.add("v_" + lesser + "_# s_" + lesser + "_#",
              [](T a, T b) { return min(a, b); });
    table.add("v_" + greater + "_# s_" + greater + "_#",
              [](T a, T b) { return max(a, b); });
    if constexpr (sizeof(T) < 8) {
      table.add("v_" + lesser + "3_#",
                [](T a, T b, T c) { return min(min(a, b), c); });
      table.add("v_" + greater + "3_#",
                [](T a, T b, T c) { return max(max(a, b), c); });
      table.add("v_" + lesser + greater + "_#",
                [](T a, T b, T c) { return max(min(a, b), c); });
      table.add("v_" + greater + lesser + "_#",
                [](T a, T b, T c) { return min(max(a, b), c); });
    }
    if constexpr (sizeof(T) < 8 && onNan != OnNan::Propagate)
      table.add("v_med3_#", [](T a, T b, T c) {
        return isNan(a) || isNan(b) || isNan(c)
                   ? min(min(a, b), c)
                   : max(min(a, b), min(max(a, b), c));
      });
  }
};

/// The steps of IEEE division. `v_div_scale` moves a numerator and denominator
/// to where Newton's iteration meets no denormal, and flags a quotient that
/// `v_div_fmas` must then move back. `v_div_fixup` handles the special cases.
template <typename T>
struct Division {
  static constexpr int shift = sizeof(T) == 4 ? 64 : 128;
  static constexpr int largeQuotient = sizeof(T) == 4 ? 96 : 768;

  static Flagged<T> prescale(T x, T denominator, T numerator) {
    if (numerator == 0 || denominator == 0)
      return {std::numeric_limits<T>::quiet_NaN(), false};
    auto scaleIf = [&](T which, int by) {
      return x == which ? scale(x, by) : x;
    };
    if (exponentOf(numerator) - exponentOf(denominator) >= largeQuotient)
      return {scaleIf(denominator, shift), true};
    if (isDenormal(denominator))
      return {scale(x, shift), false};
    bool isQuotientTiny = exponentOf(numerator / denominator) == 0;
    if (isDenormal(1 / denominator))
      return {isQuotientTiny ? scaleIf(denominator, -shift) : scale(x, -shift),
              isQuotientTiny};
    if (isQuotientTiny)
      return {scaleIf(numerator, shift), true};
    bool isNumeratorTiny = exponentOf(numerator) <= Format<T>::mantissaBits + 1;
    return {isNumeratorTiny ? scale(x, shift) : x, false};
  }

  static T finish(T a, T b, T c, bool wasScaled) {
    if (!wasScaled)
      return std::fma(a, b, c);
    // Wide enough that only the last step rounds, even to a denormal.
#ifdef __SIZEOF_FLOAT128__
    using Wide = __float128;
#else
    using Wide = long double;
#endif
    T factor = scale(T(1), exponentOf(c) > Format<T>::bias ? shift : -shift);
    return T((Wide(a) * b + c) * factor);
  }

  static T fixUp(T quotient, T denominator, T numerator) {
    if (!isFinite(numerator) || !isFinite(denominator) || numerator == 0 ||
        denominator == 0)
      return numerator / denominator;
    bool underflows = exponentOf(numerator) - exponentOf(denominator) <
                      -Format<T>::bias - Format<T>::mantissaBits;
    Bits<T> magnitude =
        underflows ? 0 : std::min(magnitudeOf(quotient), Format<T>::infinity);
    Bits<T> sign = (bitsOf(numerator) ^ bitsOf(denominator)) & Format<T>::sign;
    return fromBits<T>(sign | magnitude);
  }
};

/// The f32 approximations neither take nor give denormals, in any mode.
template <typename T, typename Function>
void addApproximation(const Table &table, const char *names, Function) {
  table.add(names, [](T x) {
    if constexpr (sizeof(T) == 4)
      return flushDenormal(T(Function()(flushDenormal(x))));
    else
      return T(Function()(Native<T>(x)));
  });
}

template <typename T>
void addApproximations(const Table &table) {
  using N = Native<T>;
  addApproximation<T>(table, "v_rcp_# v_rcp_iflag_# v_s_rcp_#",
                      [](N x) { return 1 / x; });
  addApproximation<T>(table, "v_sqrt_# v_s_sqrt_#",
                      [](N x) { return std::sqrt(x); });
  addApproximation<T>(table, "v_rsq_# v_s_rsq_#",
                      [](f64 x) { return 1 / std::sqrt(x); });
  if constexpr (sizeof(T) < 8) {
    addApproximation<T>(table, "v_exp_# v_s_exp_#",
                        [](N x) { return std::exp2(x); });
    addApproximation<T>(table, "v_log_# v_s_log_#",
                        [](N x) { return std::log2(x); });
    // The angle is in turns.
    addApproximation<T>(table, "v_sin_#", [](f64 x) {
      return std::sin(std::remainder(x, 1) * 2 * std::numbers::pi);
    });
    addApproximation<T>(table, "v_cos_#", [](f64 x) {
      return std::cos(std::remainder(x, 1) * 2 * std::numbers::pi);
    });
  }
}

template <typename T>
void addRounding(const Table &table) {
  using N = Native<T>;
  using Exponent = std::conditional_t<sizeof(T) == 2, i16, i32>;
  table.add("v_floor_# s_floor_#", [](T x) { return T(std::floor(N(x))); });
  table.add("v_ceil_# s_ceil_#", [](T x) { return T(std::ceil(N(x))); });
  table.add("v_trunc_# s_trunc_#", [](T x) { return T(std::trunc(N(x))); });
  table.add("v_rndne_# s_rndne_#", [](T x) { return T(std::rint(N(x))); });
  table.add("v_fract_#", [](T x) {
    T fraction = T(N(x) - std::floor(N(x)));
    return fraction == 1 ? fromBits<T>(bitsOf(fraction) - 1) : fraction;
  });
  table.add("v_ldexp_#", [](T x, Exponent n) { return scale(x, n); });
  table.add("v_frexp_mant_#", [](T x) {
    int exponent;
    return T(std::frexp(N(x), &exponent));
  });
  table.add("v_frexp_exp_i16_# v_frexp_exp_i32_#", [](T x) -> Exponent {
    return isFinite(x) && x != 0 ? std::ilogb(N(x)) + 1 : 0;
  });
}

template <typename T>
void addArithmetic(const std::string &type) {
  Table table(type);
  table.add("v_add_# s_add_#", [](T a, T b) -> T { return a + b; });
  table.add("v_sub_# s_sub_#", [](T a, T b) -> T { return a - b; });
  table.add("v_subrev_#", [](T a, T b) -> T { return b - a; });
  table.add("v_mul_# s_mul_#", [](T a, T b) -> T { return a * b; });
  table.add("v_fma_# v_fma_legacy_# v_fmac_# v_fmaak_# v_fmamk_# s_fmac_# "
            "s_fmaak_# s_fmamk_#",
            [](T a, T b, T c) { return fusedMultiplyAdd(a, b, c); });
  if constexpr (sizeof(T) < 8)
    table.add("v_mad_# v_mad_legacy_# v_mac_# v_madak_# v_madmk_#", [](T a, T b,
                                                                       T c) {
      T product = flushDenormal(a) * flushDenormal(b);
      return flushDenormal(T(flushDenormal(product) + flushDenormal(c)));
    });

  using D = Division<T>;
  table.add("v_div_fixup_# v_div_fixup_legacy_#",
            [](T q, T d, T n) { return D::fixUp(q, d, n); });
  if constexpr (sizeof(T) > 2) {
    table.add("v_div_scale_#",
              [](T x, T d, T n) { return D::prescale(x, d, n); });
    table.add("v_div_fmas_#", [](T a, T b, T c, bool wasScaled) {
      return D::finish(a, b, c, wasScaled);
    });
  }

  Extremes<OnNan::IgnoreQuiet, T>::add(type, "min", "max");
  Extremes<OnNan::Ignore, T>::add("num_" + type, "min", "max");
  Extremes<OnNan::Propagate, T>::add(type, "minimum", "maximum");
  addRounding<T>(table);
  addApproximations<T>(table);
}

} // namespace

void addFloatOperations() {
  addArithmetic<f16>("f16");
  addArithmetic<f32>("f32");
  addArithmetic<f64>("f64");

  Table table;
  table.add("v_fma_mix_f32",
            [](f32 a, f32 b, f32 c) { return std::fma(a, b, c); });
  table.add("v_fma_mixlo_f16 v_fma_mixhi_f16",
            [](f32 a, f32 b, f32 c) { return f16(std::fma(a, b, c)); });
  table.add("v_mul_legacy_f32 v_mul_dx9_zero_f32",
            [](f32 a, f32 b) { return a == 0 || b == 0 ? 0 : a * b; });
}

} // namespace hip_sim
