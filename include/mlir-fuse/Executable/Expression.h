// The arithmetic that the host does for its launches.

#ifndef MLIR_FUSE_EXECUTABLE_EXPRESSION_H
#define MLIR_FUSE_EXECUTABLE_EXPRESSION_H

#include <array>
#include <cstdint>

namespace mlir_fuse {

/// A position in an entry's table of expressions.
using ExprId = uint32_t;

enum class ExprOp : uint8_t {
  /// `value`.
  Constant,
  /// Of argument `argument`: the extent and the stride (in elements) of axis
  /// `value`, the address of the element whose indices are all 0, and the value
  /// of a scalar.
  Dim,
  Stride,
  Address,
  Scalar,
  /// What a step last assigned to it, or 0. That step also brings all the
  /// expressions that depend on it up to date.
  Variable,
  /// One operand. The casts extend or truncate to `bits`.
  SignedCast,
  UnsignedCast,
  CountLeadingZeros,
  /// Two operands, as in the `arith` dialect.
  Add,
  Sub,
  Mul,
  MulHighS,
  MulHighU,
  DivS,
  DivU,
  CeilDivS,
  CeilDivU,
  FloorDivS,
  RemS,
  RemU,
  MinS,
  MinU,
  MaxS,
  MaxU,
  And,
  Or,
  Xor,
  Shl,
  ShrS,
  ShrU,
  /// Two operands and a 1-bit result. For "greater", swap the operands.
  Eq,
  Ne,
  LtS,
  LeS,
  LtU,
  LeU,
  /// Three operands: the condition, then the values if true and if false.
  Select,
  /// From here on, 32 bits may stand for an f32 and 64 for an f64. One operand;
  /// on the way to an integer it saturates, and NaN gives 0.
  SignedToFloat,
  UnsignedToFloat,
  FloatToSigned,
  FloatToUnsigned,
  FloatCast,
  Floor,
  Ceil,
  RoundEven,
  Sqrt,
  /// Two operands. A comparison with NaN does not hold.
  AddF,
  SubF,
  MulF,
  DivF,
  LtF,
  LeF,
};

constexpr unsigned getOperandCount(ExprOp op) {
  if (op > ExprOp::Select)
    return op >= ExprOp::AddF ? 2 : 1;
  return (op >= ExprOp::SignedCast) + (op >= ExprOp::Add) +
         (op == ExprOp::Select);
}

/// An integer of `bits` bits, held sign-extended; a condition holds if it is
/// not 0. Evaluation never traps: overflow wraps, a division by 0 gives 0, and
/// a shift by `bits` or more shifts everything out.
struct Expr {
  ExprOp op = ExprOp::Constant;
  /// 1 to 64.
  uint8_t bits = 64;
  /// Earlier expressions.
  std::array<ExprId, 3> operands = {};
  uint32_t argument = 0;
  int64_t value = 0;

  auto operator<=>(const Expr &) const = default;
};

} // namespace mlir_fuse

#endif // MLIR_FUSE_EXECUTABLE_EXPRESSION_H
