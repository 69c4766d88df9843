// Matrix instructions on 16x16 tiles: MFMA on CDNA and WMMA on RDNA.
//
// D = A * B + C is spread over the wave. Lane l holds a run of row l % 16 of A,
// the same run of column l % 16 of B, and some rows of that column of C and D.

#include "Isa/Numbers.h"
#include "Isa/Operand.h"
#include "Machine/Violation.h"

#include "llvm/ADT/APFloat.h"

#include <cmath>

using llvm::StringRef;

namespace hip_sim {
namespace {

constexpr unsigned tile = 16, maxDepth = 64;

enum class MatrixElement { F16, Bf16, F32, F64, Fp8, Bf8, I8, U8 };

struct Shape {
  StringRef name;
  MatrixElement element;
  /// K, the length of each dot product.
  unsigned depth;
};

constexpr Shape shapes[] = {
    {"v_mfma_f32_16x16x16f16", MatrixElement::F16, 16},
    {"v_mfma_f32_16x16x16_f16", MatrixElement::F16, 16},
    {"v_mfma_f32_16x16x16bf16_1k", MatrixElement::Bf16, 16},
    {"v_mfma_f32_16x16x16_bf16", MatrixElement::Bf16, 16},
    {"v_mfma_i32_16x16x16i8", MatrixElement::I8, 16},
    {"v_mfma_i32_16x16x32_i8", MatrixElement::I8, 32},
    {"v_mfma_i32_16x16x64_i8", MatrixElement::I8, 64},
    {"v_mfma_f32_16x16x32_f16", MatrixElement::F16, 32},
    {"v_mfma_f32_16x16x32_bf16", MatrixElement::Bf16, 32},
    {"v_mfma_f32_16x16x32_fp8_fp8", MatrixElement::Fp8, 32},
    {"v_mfma_f32_16x16x32_bf8_bf8", MatrixElement::Bf8, 32},
    {"v_mfma_f32_16x16x4f32", MatrixElement::F32, 4},
    {"v_mfma_f32_16x16x4_f32", MatrixElement::F32, 4},
    {"v_mfma_f64_16x16x4f64", MatrixElement::F64, 4},
    {"v_mfma_f64_16x16x4_f64", MatrixElement::F64, 4},
    {"v_wmma_f32_16x16x16_fp8_fp8", MatrixElement::Fp8, 16},
    {"v_wmma_f32_16x16x16_bf8_bf8", MatrixElement::Bf8, 16},
    {"v_wmma_f32_16x16x16_f16", MatrixElement::F16, 16},
    {"v_wmma_f32_16x16x16_bf16", MatrixElement::Bf16, 16},
    {"v_wmma_i32_16x16x16_iu8", MatrixElement::U8, 16},
};

bool isByte(MatrixElement element) {
  return element == MatrixElement::I8 || element == MatrixElement::U8;
}

/// By k, then by row of A or column of B. An f64 holds every element, and every
/// narrower one's product and integer sum, exactly.
using Factor = std::array<std::array<f64, tile>, maxDepth>;

class MultiplyAccumulate {
public:
  MultiplyAccumulate(const Shape &shape, Syntax &syntax)
      : depth(shape.depth), aElement(shape.element), bElement(shape.element),
        isGfx11(syntax.context.chip->generation == 11),
        hasFnuzFloats(syntax.context.chip->hasFnuzFloats()),
        d(takeOperand(syntax)), a(takeOperand(syntax)), b(takeOperand(syntax)),
        c(takeOperand(syntax, shape.element == MatrixElement::F64
                                  ? typeOf<f64>
                                  : typeOf<u32>)) {
    if (shape.element != MatrixElement::U8)
      return;
    unsigned signs = syntax.takeBits("neg_lo");
    aElement = signs & 1 ? MatrixElement::I8 : MatrixElement::U8;
    bElement = signs & 2 ? MatrixElement::I8 : MatrixElement::U8;
  }

  void operator()(Wave &wave) const {
    if (unsigned(std::popcount(wave.exec())) != wave.lanes)
      throw Violation("a matrix instruction needs all lanes active");
    Factor left = readFactor(wave, a, aElement);
    Factor right = readFactor(wave, b, bElement);
    if (aElement == MatrixElement::F64)
      return accumulateF64(wave, left, right);
    f64 products[tile][tile] = {};
    for (unsigned k = 0; k < depth; ++k)
      for (unsigned row = 0; row < tile; ++row)
        for (unsigned column = 0; column < tile; ++column)
          products[row][column] += left[k][row] * right[k][column];

    unsigned groups = wave.lanes / tile, registers = tile / groups;
    for (unsigned lane = 0; lane < wave.lanes; ++lane) {
      unsigned group = lane / tile;
      // The result may overlap the addends in part.
      std::array<u32, tile> addends = {};
      for (unsigned i = 0; i < registers; ++i)
        addends[i] = c.kind == Operand::Vector ? wave.vgprs[c.index + i][lane]
                                               : readScalar(wave, c);
      for (unsigned i = 0; i < registers; ++i) {
        unsigned row = isGfx11 ? i * groups + group : group * registers + i;
        u32 addend = addends[i];
        f64 sum = products[row][lane % tile];
        wave.vgprs[d.index + i][lane] =
            isByte(aElement) ? addend + i32(sum)
                             : bitsOf(f32(sum + fromBits<f32>(addend)));
      }
    }
  }

private:
  /// Unlike the others, it takes every fourth row, and rounds each step.
  void accumulateF64(Wave &wave, const Factor &left,
                     const Factor &right) const {
    constexpr unsigned registers = 4;
    for (unsigned lane = 0; lane < wave.lanes; ++lane) {
      std::array<f64, registers> sums;
      for (unsigned i = 0; i < registers; ++i) {
        sums[i] = c.kind == Operand::Vector
                      ? readElement(&wave.vgprs[c.index], lane, i, aElement)
                      : fromBits<f64>(readScalar(wave, c));
        for (unsigned k = 0; k < depth; ++k)
          sums[i] = std::fma(left[k][i * registers + lane / tile],
                             right[k][lane % tile], sums[i]);
      }
      for (unsigned i = 0; i < 2 * registers; ++i)
        wave.vgprs[d.index + i][lane] = bitsOf(sums[i / 2]) >> i % 2 * 32;
    }
  }

  f64 readElement(const Row *rows, unsigned lane, unsigned index,
                  MatrixElement element) const {
    using llvm::APFloat;
    if (element == MatrixElement::F64)
      return fromBits<f64>(rows[2 * index][lane] |
                           u64(rows[2 * index + 1][lane]) << 32);
    if (element == MatrixElement::F32)
      return fromBits<f32>(rows[index][lane]);
    if (element == MatrixElement::Fp8 || element == MatrixElement::Bf8) {
      const llvm::fltSemantics &format =
          element == MatrixElement::Fp8
              ? (hasFnuzFloats ? APFloat::Float8E4M3FNUZ()
                               : APFloat::Float8E4M3FN())
              : (hasFnuzFloats ? APFloat::Float8E5M2FNUZ()
                               : APFloat::Float8E5M2());
      u8 byte = rows[index / 4][lane] >> index % 4 * 8;
      return APFloat(format, llvm::APInt(8, byte)).convertToDouble();
    }
    if (isByte(element)) {
      u8 byte = rows[index / 4][lane] >> index % 4 * 8;
      return element == MatrixElement::I8 ? i8(byte) : byte;
    }
    u16 half = rows[index / 2][lane] >> index % 2 * 16;
    return element == MatrixElement::F16 ? f32(fromBits<f16>(half))
                                         : fromBits<f32>(u32(half) << 16);
  }

  /// Each group of 16 lanes has its share of K, except on gfx11: there the
  /// first has all of it, and the second must hold a copy.
  Factor readFactor(const Wave &wave, const Operand &operand,
                    MatrixElement element) const {
    const Row *rows = &wave.vgprs[operand.index];
    unsigned run = isGfx11 ? depth : depth / (wave.lanes / tile);
    for (unsigned i = 0; isGfx11 && i < operand.registers; ++i)
      if (!std::equal(&rows[i][0], &rows[i][tile], &rows[i][tile]))
        throw Violation("lanes 16 to 31 of a factor differ from lanes 0 to 15");
    Factor factor;
    for (unsigned k = 0; k < depth; ++k)
      for (unsigned i = 0; i < tile; ++i)
        factor[k][i] = readElement(rows, k / run * tile + i, k % run, element);
    return factor;
  }

  unsigned depth;
  MatrixElement aElement, bElement;
  bool isGfx11, hasFnuzFloats;
  /// In the order of the text.
  Operand d, a, b, c;
};

} // namespace

Action decodeMatrix(Syntax &syntax) {
  for (const Shape &shape : shapes)
    if (shape.name == syntax.name)
      return MultiplyAccumulate(shape, syntax);
  return {};
}

} // namespace hip_sim
