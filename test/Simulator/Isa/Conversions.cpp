// Conversions between number formats.

#include "Isa/Numbers.h"

#include "llvm/ADT/APFloat.h"

#include <cmath>

namespace hip_sim {

/// Rounds towards zero and saturates. NaN gives 0.
template <typename T>
static T toInteger(f64 x) {
  using Limits = std::numeric_limits<T>;
  return x != x ? 0 : T(std::clamp<f64>(x, Limits::min(), Limits::max()));
}

static f16 toHalfTowardsZero(f32 x) {
  f16 nearest = f16(x);
  bool isTooLarge = std::abs(f32(nearest)) > std::abs(x);
  return fromBits<f16>(bitsOf(nearest) - isTooLarge);
}

static u16 toBfloat(f32 x) {
  u32 bits = bitsOf(x);
  return (isNan(x) ? bitsOf(quieted(x)) : bits + 0x7fff + (bits >> 16 & 1)) >>
         16;
}

template <typename To, typename From>
static void addConversion(const char *types) {
  Table(types).add("v_cvt_# s_cvt_#", [](From x) -> To {
    if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>)
      return toInteger<To>(x);
    else
      return To(x);
  });
}

/// The result for a number that is too large is that of the wave's default
/// mode, which does not saturate.
template <llvm::APFloat::Semantics Kind>
static void addFloat8Conversions(const std::string &type,
                                 const std::string &variant) {
  using llvm::APFloat;
  static constexpr auto widen = [](u8 bits) {
    return bitsOf(APFloat(APFloat::EnumToSemantics(Kind), llvm::APInt(8, bits))
                      .convertToFloat());
  };
  static constexpr auto narrow = [](f32 x) {
    APFloat value(x);
    bool isInexact = false;
    value.convert(APFloat::EnumToSemantics(Kind), APFloat::rmNearestTiesToEven,
                  &isInexact);
    return u8(value.bitcastToAPInt().getZExtValue());
  };
  Table table;
  table.add("v_cvt_pk_f32_" + type + variant,
            [](u16 x) { return widen(x) | u64(widen(x >> 8)) << 32; });
  table.add("v_cvt_pk_" + type + "_f32" + variant,
            [](f32 a, f32 b, u32 old) -> u32 {
              return (old & 0xffff0000) | narrow(b) << 8 | narrow(a);
            });
}

void addConversions() {
  addConversion<f16, f32>("f16_f32");
  addConversion<f16, i16>("f16_i16");
  addConversion<f16, u16>("f16_u16");
  addConversion<f32, f16>("f32_f16");
  addConversion<f32, f64>("f32_f64");
  addConversion<f32, i32>("f32_i32");
  addConversion<f32, u32>("f32_u32");
  addConversion<f64, f32>("f64_f32");
  addConversion<f64, i32>("f64_i32");
  addConversion<f64, u32>("f64_u32");
  addConversion<i16, f16>("i16_f16");
  addConversion<u16, f16>("u16_f16");
  addConversion<i32, f32>("i32_f32");
  addConversion<u32, f32>("u32_f32");
  addConversion<i32, f64>("i32_f64");
  addConversion<u32, f64>("u32_f64");
  addConversion<i32, i16>("i32_i16");
  addConversion<u32, u16>("u32_u16");
  addFloat8Conversions<llvm::APFloat::S_Float8E4M3FN>("fp8", "");
  addFloat8Conversions<llvm::APFloat::S_Float8E5M2>("bf8", "");
  addFloat8Conversions<llvm::APFloat::S_Float8E4M3FNUZ>("fp8", "+fnuz");
  addFloat8Conversions<llvm::APFloat::S_Float8E5M2FNUZ>("bf8", "+fnuz");

  Table table;
  auto fromByte = [](u32 x, u32 byte) { return f32(u8(x >> byte * 8)); };
  table.add("v_cvt_f32_ubyte0", fromByte, 0);
  table.add("v_cvt_f32_ubyte1", fromByte, 1);
  table.add("v_cvt_f32_ubyte2", fromByte, 2);
  table.add("v_cvt_f32_ubyte3", fromByte, 3);
  table.add("v_cvt_flr_i32_f32 v_cvt_floor_i32_f32",
            [](f32 x) { return toInteger<i32>(std::floor(x)); });
  table.add("s_cvt_hi_f32_f16",
            [](u32 x) { return f32(fromBits<f16>(x >> 16)); });
  table.add("v_cvt_f32_bf16", [](u16 x) { return u32(x) << 16; });

  table.add("v_pack_b32_f16", [](f16 a, f16 b) { return pack(a, b); });
  table.add("v_cvt_pk_f16_f32",
            [](f32 a, f32 b) { return pack(f16(a), f16(b)); });
  table.add("v_cvt_pk_bf16_f32",
            [](f32 a, f32 b) { return pack(toBfloat(a), toBfloat(b)); });
  table.add("v_cvt_pkrtz_f16_f32 v_cvt_pk_rtz_f16_f32 s_cvt_pk_rtz_f16_f32",
            [](f32 a, f32 b) {
              return pack(toHalfTowardsZero(a), toHalfTowardsZero(b));
            });
  table.add("v_cvt_pk_i16_i32", [](i32 a, i32 b) {
    return pack(saturate<i16>(a), saturate<i16>(b));
  });
  table.add("v_cvt_pk_u16_u32", [](u32 a, u32 b) {
    return pack(saturate<u16>(a), saturate<u16>(b));
  });
  table.add("v_cvt_pk_i16_f32", [](f32 a, f32 b) {
    return pack(toInteger<i16>(a), toInteger<i16>(b));
  });
  table.add("v_cvt_pk_u16_f32", [](f32 a, f32 b) {
    return pack(toInteger<u16>(a), toInteger<u16>(b));
  });
  table.add("v_sat_pk_u8_i16", [](u32 x) -> u16 {
    return saturate<u8>(i16(x)) | saturate<u8>(i16(x >> 16)) << 8;
  });
  table.add("v_ashr_pk_i8_i32", [](i32 a, i32 b, u32 n) -> u16 {
    return u8(saturate<i8>(a >> n % 32)) | saturate<i8>(b >> n % 32) << 8;
  });
  table.add("v_ashr_pk_u8_i32", [](i32 a, i32 b, u32 n) -> u16 {
    return saturate<u8>(a >> n % 32) | saturate<u8>(b >> n % 32) << 8;
  });
}

} // namespace hip_sim
