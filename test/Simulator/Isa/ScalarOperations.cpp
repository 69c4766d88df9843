// Operations that only the scalar unit has. Most of them set SCC.

#include "Isa/Numbers.h"

namespace hip_sim {
namespace {

template <typename T>
Flagged<T> ifNonzero(T value) {
  return {value, value != 0};
}

Flagged<i32> ifOverflow(i64 exact) { return {i32(exact), exact != i32(exact)}; }

template <typename T>
void addBitwise(const char *type) {
  constexpr unsigned bits = sizeof(T) * 8;
  Table table(type);
  table.add("s_not_#", [](T a) { return ifNonzero(~a); });
  table.add("s_and_#", [](T a, T b) { return ifNonzero(a & b); });
  table.add("s_or_#", [](T a, T b) { return ifNonzero(a | b); });
  table.add("s_xor_#", [](T a, T b) { return ifNonzero(a ^ b); });
  table.add("s_nand_#", [](T a, T b) { return ifNonzero(~(a & b)); });
  table.add("s_nor_#", [](T a, T b) { return ifNonzero(~(a | b)); });
  table.add("s_xnor_#", [](T a, T b) { return ifNonzero(~(a ^ b)); });
  table.add("s_andn2_# s_and_not1_#",
            [](T a, T b) { return ifNonzero(a & ~b); });
  table.add("s_orn2_# s_or_not1_#", [](T a, T b) { return ifNonzero(a | ~b); });
  table.add("s_lshl_#", [](T a, u32 n) { return ifNonzero(a << n % bits); });
  table.add("s_lshr_#", [](T a, u32 n) { return ifNonzero(a >> n % bits); });
  table.add("s_bcnt0_i32_#", [](T a) { return ifNonzero(std::popcount(~a)); });
  table.add("s_bcnt1_i32_#", [](T a) { return ifNonzero(std::popcount(a)); });
  table.add("s_bitcmp0_#", [](T a, u32 n) { return (a >> n % bits & 1) == 0; });
  table.add("s_bitcmp1_#", [](T a, u32 n) { return (a >> n % bits & 1) != 0; });
  table.add("s_bitset0_#", [](u32 n, T a) { return a & ~(T(1) << n % bits); });
  table.add("s_bitset1_#", [](u32 n, T a) { return a | T(1) << n % bits; });
  table.add("s_cselect_# s_cmov_#",
            [](T a, T b, bool isA) { return isA ? a : b; });
}

template <typename T>
void addSignDependent(const char *type) {
  constexpr unsigned bits = sizeof(T) * 8;
  Table table(type);
  table.add("s_bfe_#", [](T a, u32 field) {
    unsigned width = std::min(field >> 16 & 0x7f, unsigned(bits));
    return ifNonzero(lowBits<T>(a >> field % bits, width));
  });
  if constexpr (std::is_signed_v<T>)
    table.add("s_ashr_#", [](T a, u32 n) { return ifNonzero(a >> n % bits); });
  if constexpr (bits == 32) {
    table.add("s_min_#",
              [](T a, T b) { return Flagged<T>{std::min(a, b), a < b}; });
    table.add("s_max_#",
              [](T a, T b) { return Flagged<T>{std::max(a, b), a > b}; });
  }
}

void addArithmetic(const Table &table) {
  table.add("s_add_i32 s_add_co_i32",
            [](i32 a, i32 b) { return ifOverflow(i64(a) + b); });
  table.add("s_sub_i32 s_sub_co_i32",
            [](i32 a, i32 b) { return ifOverflow(i64(a) - b); });
  table.add("s_addk_i32 s_addk_co_i32",
            [](i16 k, i32 a) { return ifOverflow(i64(a) + k); });
  table.add("s_mulk_i32", [](i16 k, u32 a) { return a * k; });
  table.add("s_abs_i32",
            [](i32 a) { return ifNonzero(a < 0 ? -u32(a) : u32(a)); });
  table.add("s_absdiff_i32", [](u32 a, u32 b) {
    return ifNonzero(i32(a - b) < 0 ? b - a : a - b);
  });
  table.add("s_add_nc_u64", [](u64 a, u64 b) { return a + b; });
  table.add("s_sub_nc_u64", [](u64 a, u64 b) { return a - b; });
  table.add("s_mul_u64", [](u64 a, u64 b) { return a * b; });

  auto shiftAdd = [](u32 a, u32 b, u32 n) {
    u64 exact = (u64(a) << n) + b;
    return Flagged<u32>{u32(exact), exact > UINT32_MAX};
  };
  table.add("s_lshl1_add_u32", shiftAdd, 1);
  table.add("s_lshl2_add_u32", shiftAdd, 2);
  table.add("s_lshl3_add_u32", shiftAdd, 3);
  table.add("s_lshl4_add_u32", shiftAdd, 4);
}

void addMoves(const Table &table) {
  table.add("s_sext_i32_i8", [](u32 a) -> i32 { return i8(a); });
  table.add("s_sext_i32_i16 s_movk_i32", [](u32 a) -> i32 { return i16(a); });
  table.add("s_cmovk_i32",
            [](i16 k, i32 a, bool isK) -> i32 { return isK ? k : a; });
  table.add("s_bfm_b64", [](u32 width, u32 offset) {
    return ((u64(1) << width % 64) - 1) << offset % 64;
  });
  table.add("s_pack_ll_b32_b16", [](u32 a, u32 b) { return pack<u16>(a, b); });
  table.add("s_pack_lh_b32_b16",
            [](u32 a, u32 b) { return pack<u16>(a, b >> 16); });
  table.add("s_pack_hl_b32_b16",
            [](u32 a, u32 b) { return pack<u16>(a >> 16, b); });
  table.add("s_pack_hh_b32_b16",
            [](u32 a, u32 b) { return pack<u16>(a >> 16, b >> 16); });
}

} // namespace

void addScalarOperations() {
  addBitwise<u32>("b32");
  addBitwise<u64>("b64");
  addSignDependent<i32>("i32");
  addSignDependent<u32>("u32");
  addSignDependent<i64>("i64");
  addSignDependent<u64>("u64");
  addArithmetic(Table());
  addMoves(Table());
}

} // namespace hip_sim
