// Matrix instructions on 16x16 tiles: MFMA on CDNA and WMMA on RDNA.
//
// D = A * B + C is spread over the wave. Lane l holds a run of row l % 16 of A,
// the same run of column l % 16 of B, and some rows of that column of C and D.

#include "Isa/Numbers.h"
#include "Isa/Operand.h"
#include "Machine/Violation.h"

using llvm::StringRef;

namespace hip_sim {
namespace {

constexpr unsigned tile = 16, maxDepth = 32;

enum class MatrixElement { F16, Bf16, I8, U8 };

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
    {"v_wmma_f32_16x16x16_f16", MatrixElement::F16, 16},
    {"v_wmma_f32_16x16x16_bf16", MatrixElement::Bf16, 16},
    {"v_wmma_i32_16x16x16_iu8", MatrixElement::U8, 16},
};

bool isByte(MatrixElement element) {
  return element == MatrixElement::I8 || element == MatrixElement::U8;
}

/// By k, then by row of A or column of B. An f64 holds every element, every
/// product and every integer sum exactly.
using Factor = std::array<std::array<f64, tile>, maxDepth>;

class MultiplyAccumulate {
public:
  MultiplyAccumulate(const Shape &shape, Syntax &syntax)
      : depth(shape.depth), aElement(shape.element), bElement(shape.element),
        isGfx11(syntax.context.chip->generation == 11), d(takeOperand(syntax)),
        a(takeOperand(syntax)), b(takeOperand(syntax)), c(takeOperand(syntax)) {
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
  static f64 readElement(const Row *rows, unsigned lane, unsigned index,
                         MatrixElement element) {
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
  bool isGfx11;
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
