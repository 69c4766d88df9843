// Integer and bit operations of the vector unit, and those of the scalar unit
// that compute the same and leave SCC alone.

#include "Isa/Numbers.h"

#include "llvm/Support/MathExtras.h"

#include <string>

namespace hip_sim {
namespace {

/// Any function of three bits, from its truth table.
u32 applyTruthTable(u32 a, u32 b, u32 c, u32 truths) {
  u32 result = 0;
  for (unsigned row = 0; row < 8; ++row)
    if (truths >> row & 1)
      result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return result;
}

/// Each byte of `selectors` picks a byte or a sign of `bytes`, or a constant.
u32 permuteBytes(u64 bytes, u32 selectors) {
  u32 result = 0;
  for (unsigned shift = 0; shift < 32; shift += 8) {
    u8 selector = selectors >> shift;
    u8 byte = selector < 8    ? bytes >> selector * 8
              : selector < 12 ? -(bytes >> ((selector - 8) * 16 + 15) & 1)
                              : -(selector > 12);
    result |= u32(byte) << shift;
  }
  return result;
}

template <typename Element>
i64 dotProduct(u32 a, u32 b) {
  i64 sum = 0;
  for (unsigned shift = 0; shift < 32; shift += sizeof(Element) * 8)
    sum += i64(Element(a >> shift)) * Element(b >> shift);
  return sum;
}

template <typename T>
void addBitwise(const char *type) {
  constexpr unsigned bits = sizeof(T) * 8;
  using Count = std::conditional_t<bits == 16, u16, u32>;
  Table table(type);
  table.add("v_mov_# s_mov_# v_accvgpr_read_# v_accvgpr_write_# "
            "v_accvgpr_mov_#",
            [](T a) { return a; });
  table.add("v_lshlrev_#", [](Count n, T a) -> T { return a << n % bits; });
  table.add("v_lshrrev_#", [](Count n, T a) -> T { return a >> n % bits; });
  table.add(
      "v_ashrrev_i" + std::to_string(bits),
      [](Count n, std::make_signed_t<T> a) -> T { return a >> n % bits; });
  if constexpr (bits < 64) {
    table.add("v_cndmask_#", [](T a, T b, bool isB) { return isB ? b : a; });
    table.add("v_not_#", [](T a) -> T { return ~a; });
    table.add("v_and_#", [](T a, T b) -> T { return a & b; });
    table.add("v_or_#", [](T a, T b) -> T { return a | b; });
    table.add("v_xor_#", [](T a, T b) -> T { return a ^ b; });
    table.add("v_bitop3_#", [](T a, T b, T c, u32 truths) -> T {
      return applyTruthTable(a, b, c, truths);
    });
  }
}

template <typename T>
void addArithmetic(const char *type) {
  using std::max, std::min;
  Table table(type);
  table.add("v_add_# v_add_nc_#", [](T a, T b) -> T { return u32(a) + b; });
  table.add("v_sub_# v_sub_nc_#", [](T a, T b) -> T { return u32(a) - b; });
  table.add("v_subrev_# v_subrev_nc_#",
            [](T a, T b) -> T { return u32(b) - a; });
  table.add("v_mul_lo_# s_mul_#", [](T a, T b) -> T { return u32(a) * b; });
  table.add("v_mad_# v_mad_legacy_#",
            [](T a, T b, T c) -> T { return u32(a) * b + c; });
  table.add("v_add_#+clamp v_add_nc_#+clamp",
            [](T a, T b) { return saturate<T>(i64(a) + b); });
  table.add("v_sub_#+clamp v_sub_nc_#+clamp",
            [](T a, T b) { return saturate<T>(i64(a) - b); });
  table.add("v_subrev_#+clamp v_subrev_nc_#+clamp",
            [](T a, T b) { return saturate<T>(i64(b) - a); });
  table.add("v_min_#", [](T a, T b) { return min(a, b); });
  table.add("v_max_#", [](T a, T b) { return max(a, b); });
  table.add("v_min3_#", [](T a, T b, T c) { return min(min(a, b), c); });
  table.add("v_max3_#", [](T a, T b, T c) { return max(max(a, b), c); });
  table.add("v_minmax_#", [](T a, T b, T c) { return max(min(a, b), c); });
  table.add("v_maxmin_#", [](T a, T b, T c) { return min(max(a, b), c); });
  table.add("v_med3_#",
            [](T a, T b, T c) { return max(min(a, b), min(max(a, b), c)); });
}

/// `letter` is `u` or `i`, as the three types are unsigned or signed.
template <typename Narrow, typename T, typename Wide>
void addWidening(const std::string &letter) {
  Table table(letter);
  table.add("v_mul_hi_#32 s_mul_hi_#32",
            [](T a, T b) -> T { return Wide(a) * b >> 32; });
  table.add("v_mul_#32_" + letter + "24",
            [](T a, T b) -> T { return u32(lowBits(a, 24)) * lowBits(b, 24); });
  table.add("v_mul_hi_#32_" + letter + "24", [](T a, T b) -> T {
    return Wide(lowBits(a, 24)) * lowBits(b, 24) >> 32;
  });
  table.add("v_mad_#32_" + letter + "24", [](T a, T b, T c) -> T {
    return u32(lowBits(a, 24)) * lowBits(b, 24) + c;
  });
  table.add("v_mad_#32_" + letter + "16",
            [](Narrow a, Narrow b, T c) -> T { return u32(a) * b + c; });
  table.add("v_mad_#64_" + letter + "32 v_mad_co_#64_" + letter + "32",
            [](T a, T b, Wide c) -> Flagged<Wide> {
              // The flag is bit 64 of the exact result.
              __int128 exact = __int128(Wide(a) * b) + c;
              return {Wide(exact), bool(exact >> 64 & 1)};
            });
  table.add("v_bfe_#32", [](T a, u32 offset, u32 width) {
    return lowBits<T>(a >> offset % 32, width % 32);
  });
  table.add(
      "v_dot2_#32_" + letter + "16 v_dot2c_#32_" + letter + "16",
      [](u32 a, u32 b, T c) -> T { return dotProduct<Narrow>(a, b) + c; });
  table.add("v_dot4_#32_" + letter + "8 v_dot4c_#32_" + letter + "8",
            [](u32 a, u32 b, T c) -> T {
              using Byte = std::conditional_t<std::is_signed_v<T>, i8, u8>;
              return dotProduct<Byte>(a, b) + c;
            });
}

Flagged<u32> withCarry(u64 exact) { return {u32(exact), bool(exact >> 32)}; }

void addCarrying(const Table &table) {
  table.add("v_add_co_u32 s_add_u32 s_add_co_u32",
            [](u32 a, u32 b) { return withCarry(u64(a) + b); });
  table.add("v_sub_co_u32 s_sub_u32 s_sub_co_u32",
            [](u32 a, u32 b) { return withCarry(u64(a) - b); });
  table.add("v_subrev_co_u32",
            [](u32 a, u32 b) { return withCarry(u64(b) - a); });
  table.add("v_addc_co_u32 v_add_co_ci_u32 s_addc_u32 s_add_co_ci_u32",
            [](u32 a, u32 b, bool c) { return withCarry(u64(a) + b + c); });
  table.add("v_subb_co_u32 v_sub_co_ci_u32 s_subb_u32 s_sub_co_ci_u32",
            [](u32 a, u32 b, bool c) { return withCarry(u64(a) - b - c); });
  table.add("v_subbrev_co_u32 v_subrev_co_ci_u32",
            [](u32 a, u32 b, bool c) { return withCarry(u64(b) - a - c); });
}

void addCombined(const Table &table) {
  table.add("v_xnor_b32", [](u32 a, u32 b) { return ~(a ^ b); });
  table.add("v_or3_b32", [](u32 a, u32 b, u32 c) { return a | b | c; });
  table.add("v_xor3_b32", [](u32 a, u32 b, u32 c) { return a ^ b ^ c; });
  table.add("v_and_or_b32", [](u32 a, u32 b, u32 c) { return (a & b) | c; });
  table.add("v_add3_u32", [](u32 a, u32 b, u32 c) { return a + b + c; });
  table.add("v_xad_u32", [](u32 a, u32 b, u32 c) { return (a ^ b) + c; });
  table.add("v_sad_u32",
            [](u32 a, u32 b, u32 c) { return (a > b ? a - b : b - a) + c; });
  table.add("v_lshl_or_b32",
            [](u32 a, u32 n, u32 c) { return a << n % 32 | c; });
  table.add("v_lshl_add_u32",
            [](u32 a, u32 n, u32 c) { return (a << n % 32) + c; });
  table.add("v_lshl_add_u64",
            [](u64 a, u32 n, u64 c) { return (a << n % 8) + c; });
  table.add("v_add_lshl_u32",
            [](u32 a, u32 b, u32 n) { return (a + b) << n % 32; });
}

void addFields(const Table &table) {
  table.add("v_bfi_b32",
            [](u32 mask, u32 a, u32 b) { return (mask & a) | (~mask & b); });
  table.add("v_bfm_b32 s_bfm_b32", [](u32 width, u32 offset) {
    return ((1u << width % 32) - 1) << offset % 32;
  });
  table.add("v_alignbit_b32", [](u32 high, u32 low, u32 n) -> u32 {
    return llvm::Make_64(high, low) >> n % 32;
  });
  table.add("v_alignbyte_b32", [](u32 high, u32 low, u32 n) -> u32 {
    return llvm::Make_64(high, low) >> n % 4 * 8;
  });
  table.add("v_perm_b32", [](u32 high, u32 low, u32 selectors) {
    return permuteBytes(llvm::Make_64(high, low), selectors);
  });
  table.add("v_bcnt_u32_b32",
            [](u32 a, u32 b) { return std::popcount(a) + b; });
  table.add("v_mbcnt_lo_u32_b32", [](u32 mask, u32 b, LaneId lane) {
    return std::popcount(mask & ~(~u64(0) << u32(lane))) + b;
  });
  table.add("v_mbcnt_hi_u32_b32", [](u32 mask, u32 b, LaneId lane) {
    return std::popcount(u64(mask) << 32 & ~(~u64(0) << u32(lane))) + b;
  });
}

/// A search that finds no bit gives -1.
template <typename T>
void addSearches(const char *width) {
  Table table(width);
  table.add("v_bfrev_b# s_brev_b#", [](T a) { return llvm::reverseBits(a); });
  table.add("v_ffbh_u# v_clz_i32_u# s_flbit_i32_b# s_clz_i32_u#",
            [](T a) { return a ? std::countl_zero(a) : -1; });
  table.add("v_ffbl_b# v_ctz_i32_b# s_ff1_i32_b# s_ctz_i32_b#",
            [](T a) { return a ? std::countr_zero(a) : -1; });
}

} // namespace

void addIntegerOperations() {
  addBitwise<u16>("b16");
  addBitwise<u32>("b32");
  addBitwise<u64>("b64");
  addArithmetic<i16>("i16");
  addArithmetic<u16>("u16");
  addArithmetic<i32>("i32");
  addArithmetic<u32>("u32");
  addWidening<i16, i32, i64>("i");
  addWidening<u16, u32, u64>("u");
  addSearches<u32>("32");
  addSearches<u64>("64");

  Table table;
  table.add("v_ffbh_i32 v_cls_i32 s_flbit_i32 s_cls_i32", [](i32 a) {
    u32 differing = a ^ a >> 31;
    return differing ? std::countl_zero(differing) : -1;
  });
  addCarrying(table);
  addCombined(table);
  addFields(table);
}

} // namespace hip_sim
